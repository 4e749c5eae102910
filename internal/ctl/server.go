package ctl

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/smad/smad/internal/sock"

	"github.com/smad/smad/hw"
)

const (
	maxConnections = 512
	maxRequest     = 8192
	requestTimeout = 10 * time.Second
	// closeGrace lets the answer to Quit leave before the process does.
	closeGrace = time.Second
)

// Server serves one control socket.
type Server struct {
	target      Target
	listener    *net.UnixListener
	closing     context.Context
	cancel      context.CancelFunc
	running     sync.WaitGroup
	connections atomic.Int32

	mu       sync.Mutex // for changes to watchers
	watchers atomic.Pointer[[]*watcher]
}

// Listen serves a target at a path, or at an abstract name that starts with @.
// Only the same user and root may connect.
func Listen(address string, target Target) (*Server, error) {
	l, err := sock.Listen(address)
	if err != nil {
		return nil, err
	}
	s := &Server{target: target, listener: l}
	s.closing, s.cancel = context.WithCancel(context.Background())
	s.watchers.Store(new([]*watcher))
	s.running.Go(s.accept)
	return s, nil
}

// Close stops the server, and gives running commands a moment to answer.
func (s *Server) Close() {
	s.cancel()
	_ = s.listener.Close()
	finished := make(chan struct{})
	go func() {
		s.running.Wait()
		close(finished)
	}()
	select {
	case <-finished:
	case <-time.After(closeGrace):
	}
}

func (s *Server) accept() {
	for {
		conn, err := s.listener.AcceptUnix()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(100 * time.Millisecond) // out of descriptors, most likely
		case !sock.Trusted(conn):
			finish(conn, errors.New("it belongs to another user"))
		case s.connections.Load() >= maxConnections:
			finish(conn, fmt.Errorf("%d clients are connected already", maxConnections))
		default:
			s.connections.Add(1)
			s.running.Go(func() {
				defer s.connections.Add(-1)
				finish(conn, s.serve(conn))
			})
		}
	}
}

func finish(conn net.Conn, err error) {
	last := message{OK: true}
	if err != nil {
		last = message{Error: err.Error()}
	}
	_ = json.NewEncoder(conn).Encode(last)
	_ = conn.Close()
}

func (s *Server) serve(conn net.Conn) error {
	_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
	line, err := bufio.NewReader(io.LimitReader(conn, maxRequest)).ReadString('\n')
	if err != nil {
		return fmt.Errorf("want one line of at most %d bytes", maxRequest)
	}
	_ = conn.SetReadDeadline(time.Time{})
	line = strings.TrimSpace(line)
	out := json.NewEncoder(conn)
	word, node, _ := strings.Cut(line, " ")
	node = strings.TrimSpace(node)
	// With more than a node after it, Status is the console command.
	quoted := len(node) > 1 && node[0] == '"' && strings.IndexByte(node[1:], '"') == len(node)-2
	switch {
	case strings.EqualFold(line, "watch"):
		return s.watch(conn, out)
	case strings.EqualFold(word, "status") && (quoted || !strings.Contains(node, " ")):
		return s.status(strings.Trim(node, `"`), out)
	}
	return s.target.Run(line, output{out})
}

// output sends what a command prints.
type output struct{ *json.Encoder }

func (o output) Write(text []byte) (int, error) {
	return len(text), o.Encode(message{Output: string(text)})
}

func (s *Server) status(only string, out *json.Encoder) error {
	names := []string{only}
	if only == "" {
		names = s.target.Nodes()
	}
	for _, name := range names {
		var node *Node
		var readErr error
		err := s.target.Inspect(name, func(dev hw.Device) { node, readErr = describe(name, dev) })
		if err = errors.Join(err, readErr); err != nil {
			return err
		}
		if err := out.Encode(message{Node: node}); err != nil {
			return err
		}
	}
	return nil
}
