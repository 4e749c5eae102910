package ctl

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/sock"
)

const (
	maxConnections = 512
	requestTimeout = 10 * time.Second
	// closeGrace lets the answer to Quit, and the last events, leave before the
	// process does.
	closeGrace = time.Second
)

// Server serves one control socket.
type Server struct {
	target      Target
	listener    *net.UnixListener
	running     sync.WaitGroup
	connections atomic.Int32

	closeOnce sync.Once
	closing   chan struct{}
	commands  context.Context // ends when the grace is over
	cancel    context.CancelFunc

	mu       sync.Mutex // for changes to watchers
	watchers atomic.Pointer[[]*watcher]
}

// Listen serves a target at a path, or at an abstract name that starts with @.
// Only the same user and root may connect.
func Listen(address string, target Target) (*Server, error) {
	listener, err := sock.Listen(address)
	if err != nil {
		return nil, err
	}
	s := &Server{target: target, listener: listener, closing: make(chan struct{})}
	s.commands, s.cancel = context.WithCancel(context.Background())
	s.watchers.Store(new([]*watcher))
	s.running.Go(func() { sock.AcceptAll(listener.AcceptUnix, s.welcome) })
	return s, nil
}

// Close stops the server. It gives running commands a moment to answer, and
// watchers a moment to take the events that were published before.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		defer s.cancel()
		_ = s.listener.Close()
		close(s.closing)
		finished := make(chan struct{})
		go func() {
			s.running.Wait()
			close(finished)
		}()
		select {
		case <-finished:
		case <-time.After(closeGrace):
		}
	})
}

func (s *Server) welcome(conn *net.UnixConn) {
	if !sock.Trusted(conn) {
		finish(conn, errors.New("it belongs to another user"))
		return
	}
	if s.connections.Load() >= maxConnections {
		finish(conn, fmt.Errorf("%d clients are connected already", maxConnections))
		return
	}
	s.connections.Add(1)
	s.running.Go(func() {
		defer s.connections.Add(-1)
		s.serve(conn)
	})
}

// finish sends the last line of an answer, and hangs up.
func finish(conn net.Conn, err error) {
	last := message{OK: true}
	if err != nil {
		last = message{Error: err.Error()}
	}
	_ = last.send(json.NewEncoder(conn)) // the client may have gone
	_ = conn.Close()
}

func (s *Server) serve(conn *net.UnixConn) {
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout)) // on a closed socket the read fails too
	r, err := readRequest(conn)
	if err != nil {
		finish(conn, err)
		return
	}
	_ = conn.SetReadDeadline(time.Time{})
	if r.line == umadCommand {
		s.handOver(conn)
		return
	}

	ctx, cancel := context.WithCancel(s.commands)
	defer cancel()
	context.AfterFunc(ctx, func() { _ = conn.Close() }) // frees a write that the client does not take
	go func() {
		awaitHangUp(conn)
		cancel()
	}()
	finish(conn, s.answer(ctx, &r, json.NewEncoder(conn)))
}

// awaitHangUp returns when either side has closed conn. A client that has only
// shut down its writing, as socat does, is still waiting for the answer.
func awaitHangUp(conn *net.UnixConn) {
	raw, err := conn.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Read(func(fd uintptr) bool { // it fails once our side is closed
		files := []unix.PollFd{{Fd: int32(fd)}}
		for {
			_, err := unix.Poll(files, 0)
			if !errors.Is(err, unix.EINTR) {
				return files[0].Revents&unix.POLLHUP != 0
			}
		}
	})
}

func (s *Server) answer(ctx context.Context, r *request, out *json.Encoder) error {
	if r.isWatch() {
		return s.watch(ctx, out)
	}
	if node, isStatus := r.statusOf(); isStatus {
		return s.status(node, out)
	}
	switch target := s.target.(type) {
	case Commander:
		return target.Command(ctx, r.args, output{out})
	case Console:
		return runOnConsole(ctx, target, r, out)
	}
	return errors.New("the only commands here are status and watch")
}

func runOnConsole(ctx context.Context, console Console, r *request, out *json.Encoder) error {
	if !r.wantResult {
		return console.PrintContext(ctx, r.line, r.dir, output{out})
	}
	// A failed verdict has both a result and an error.
	result, verdict := console.RunContext(ctx, r.line, r.dir, output{out})
	if result == nil {
		return verdict
	}
	data, err := json.Marshal(result)
	if err != nil {
		return errors.Join(verdict, err)
	}
	return errors.Join(verdict, message{Result: data}.send(out))
}

// output sends what a command prints.
type output struct{ encoder *json.Encoder }

func (o output) Write(text []byte) (int, error) {
	err := message{Output: string(text)}.send(o.encoder)
	if err != nil {
		return 0, err
	}
	return len(text), nil
}

// status describes one node or, if only is empty, all.
func (s *Server) status(only string, out *json.Encoder) error {
	names := []string{only}
	if only == "" {
		names = s.target.Nodes()
	}
	for _, name := range names {
		node, err := s.inspect(name)
		if err != nil {
			return err
		}
		if err := (message{Node: node}).send(out); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) inspect(name string) (*Node, error) {
	var node *Node
	var readErr error
	err := s.target.Inspect(name, func(device hw.Device) {
		node, readErr = readNode(name, device)
		if view, ok := s.target.(AgentView); ok && readErr == nil {
			node.addAgentView(view)
		}
	})
	if err != nil {
		return nil, err
	}
	return node, readErr
}
