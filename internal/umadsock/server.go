package umadsock

import (
	"net"
	"sync"

	"github.com/smad/smad/internal/madlayer"
)

const (
	// MaxMessage is the longest read or write.
	MaxMessage = madlayer.MaxMessage
	// maxOpen bounds connections and open files together. A client needs about three.
	maxOpen = 8192
)

// Options adjusts a Server.
type Options struct {
	// Leases lets clients hand over their programs' reads and writes, which is
	// several times as fast. The server then reaches into those programs'
	// memory, which a service's sandbox may punish.
	Leases bool
}

// Server serves the files of a provider's nodes.
type Server struct {
	provider Provider
	options  Options
	layers   map[Port]*madlayer.Port // used in Provider.Do
	running  sync.WaitGroup

	mu      sync.Mutex
	sockets map[*net.UnixConn]bool // nil once closed
	open    int
}

// NewServer returns a server that has no connections yet.
func NewServer(provider Provider, options Options) *Server {
	return &Server{
		provider: provider,
		options:  options,
		layers:   map[Port]*madlayer.Port{},
		sockets:  map[*net.UnixConn]bool{},
	}
}

// ServeConn serves a client that the caller trusts until either side hangs up,
// and closes the socket.
func (s *Server) ServeConn(socket *net.UnixConn) {
	defer socket.Close()
	if !s.admit(socket) {
		return
	}
	defer s.dismiss(socket)
	newSession(s, socket).serve()
}

// Close hangs up on every client. Do not call it inside Provider.Do.
func (s *Server) Close() {
	s.mu.Lock()
	for socket := range s.sockets {
		socket.Close()
	}
	s.sockets = nil
	s.mu.Unlock()
	s.running.Wait()
}

func (s *Server) admit(socket *net.UnixConn) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sockets == nil || s.open == maxOpen {
		return false
	}
	s.open++
	s.sockets[socket] = true
	s.running.Add(1)
	return true
}

func (s *Server) dismiss(socket *net.UnixConn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
	delete(s.sockets, socket)
	s.running.Done()
}

// reserveFile counts one more open file, if there is room.
func (s *Server) reserveFile() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == maxOpen {
		return false
	}
	s.open++
	return true
}

func (s *Server) releaseFile() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open--
}
