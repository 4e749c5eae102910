package umadsock

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/smad/smad/testbench/internal/fabric"
)

const (
	// maxFiles bounds the connections. A client needs about three.
	maxFiles = 8192
	// A connection has openTimeout to send a first request of at most maxOpening bytes.
	openTimeout = 10 * time.Second
	maxOpening  = 4096
)

// Server serves the files of every node of a fabric.
type Server struct {
	fabric   *fabric.Fabric
	listener *net.UnixListener
	running  sync.WaitGroup

	// Guarded by the fabric's lock.
	conns   map[*conn]struct{} // nil once closed
	ports   map[*fabric.Port]*host
	scratch map[*fabric.Node]string
}

// Listen starts a server for clients with this IBSIM_SOCKNAME.
func Listen(f *fabric.Fabric, socketName string) (*Server, error) {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: Address(socketName)})
	if err != nil {
		return nil, fmt.Errorf("the socket for smad exec: %w", err)
	}
	s := &Server{
		fabric: f, listener: listener,
		conns: map[*conn]struct{}{}, ports: map[*fabric.Port]*host{}, scratch: map[*fabric.Node]string{},
	}
	s.running.Go(s.accept)
	return s, nil
}

// Close hangs up on every client. Call it without the fabric's lock.
func (s *Server) Close() {
	s.listener.Close()
	var conns map[*conn]struct{}
	s.fabric.Do(func() { conns, s.conns = s.conns, nil })
	for c := range conns {
		c.socket.Close()
	}
	s.running.Wait()
	for _, dir := range s.scratch {
		os.RemoveAll(dir)
	}
}

func (s *Server) accept() {
	for {
		socket, err := s.listener.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(10 * time.Millisecond) // out of descriptors, until a client leaves
			continue
		}
		c := &conn{server: s, socket: socket, news: make(chan struct{}, 1)}
		welcome := trusted(socket)
		s.fabric.Do(func() {
			if welcome = welcome && s.conns != nil && len(s.conns) < maxFiles; welcome {
				s.conns[c] = struct{}{}
			}
		})
		if !welcome {
			socket.Close()
			continue
		}
		s.running.Go(c.serve)
		s.running.Go(c.announce)
	}
}

func trusted(socket *net.UnixConn) (ok bool) {
	raw, err := socket.SyscallConn()
	return err == nil && raw.Control(func(fd uintptr) {
		user, err := peerUser(int(fd))
		ok = err == nil && admits(os.Geteuid(), user)
	}) == nil && ok
}

// conn is one open file. It never writes under the fabric's lock, so a client
// that stops reading blocks only its own goroutines.
type conn struct {
	server *Server
	socket *net.UnixConn
	news   chan struct{} // the file may have become readable

	// turn keeps the frames in the order of the states that they report.
	turn sync.Mutex

	// Guarded by the fabric's lock.
	file file
	told bool // the client knows that the file is readable, or is about to be told
}

func (c *conn) serve() {
	defer c.socket.Close()
	defer close(c.news)
	defer c.server.fabric.Do(func() {
		if delete(c.server.conns, c); c.file != nil {
			c.file.Close()
			c.file = nil
		}
	})
	in := bufio.NewReader(c.socket)
	_ = c.socket.SetReadDeadline(time.Now().Add(openTimeout)) // if it is closed, the read will say so
	request, err := readFrame(in, maxOpening)
	if err != nil || request.op != opOpen || c.reply(request) != nil || c.file == nil {
		return
	}
	_ = c.socket.SetReadDeadline(time.Time{})
	for {
		request, err := readFrame(in, MaxMessage)
		if err != nil || request.op < opRead || request.op > opIoctl || c.reply(request) != nil {
			return
		}
	}
}

func (c *conn) reply(request frame) error {
	c.turn.Lock()
	defer c.turn.Unlock()
	reply := frame{op: opReply}
	c.server.fabric.Do(func() {
		c.told = true
		var err error
		if reply.body, err = c.execute(request); err != nil {
			errno, _ := errors.AsType[syscall.Errno](err)
			reply.arg = uint32(errno)
		}
		c.told = c.file != nil && c.file.Readable()
		reply.readable = c.told
	})
	return reply.write(c.socket)
}

// execute fails only with errors that wrap an errno.
func (c *conn) execute(request frame) (body []byte, err error) {
	switch request.op {
	case opRead:
		return c.file.Read(int(min(request.arg, MaxMessage)))
	case opWrite:
		if err := c.file.Write(request.body); err != nil {
			return nil, err
		}
		if body, err := c.file.Read(int(min(request.arg, MaxMessage))); err == nil {
			return body, nil
		}
		return nil, nil
	case opIoctl:
		return request.body, c.file.Ioctl(request.arg, request.body)
	}
	if c.file, body, err = c.server.open(request.body, c.onReadable); err != nil {
		return []byte(err.Error()), err
	}
	return body, nil
}

func (c *conn) onReadable() {
	if c.told {
		return
	}
	select {
	case c.news <- struct{}{}:
	default:
	}
}

// announce tells the client of arrivals that no request of its own has caused.
func (c *conn) announce() {
	for range c.news {
		c.turn.Lock()
		tell := false
		c.server.fabric.Do(func() {
			tell = !c.told && c.file != nil && c.file.Readable()
			c.told = c.told || tell
		})
		if tell {
			_ = frame{op: opNotice, readable: true}.write(c.socket) // serve sees the same failure
		}
		c.turn.Unlock()
	}
}
