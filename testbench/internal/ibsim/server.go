// Package ibsim serves ibsim's socket protocol, so that programs run under
// ibsim-run reach the bench as they are.
package ibsim

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/testbench/internal/fabric"
)

const (
	maxClients = 1024
	// probeInterval is how often clients are checked for life, while there are any.
	probeInterval = 500 * time.Millisecond
)

// Server's methods run under the fabric's lock, except Wait.
type Server struct {
	fabric  *fabric.Fabric
	network network
	note    func(message string, args ...any)

	control *controlSocket
	slots   [maxClients]*client
	prober  *prober
	probe   *fabric.Timer
	running sync.WaitGroup
	closed  bool
}

// Listen binds the control socket: on udp if it is valid, and otherwise under
// the abstract name. note is told of clients that come and go.
func Listen(f *fabric.Fabric, name string, udp netip.AddrPort, note func(string, ...any)) (*Server, error) {
	s := &Server{fabric: f, network: abstract(name), note: note}
	if udp.IsValid() {
		s.network = internet{udp}
	}
	fd, err := s.network.listen()
	if errors.Is(err, unix.EADDRINUSE) {
		return nil, fmt.Errorf("another simulator serves %v; choose another IBSIM_SOCKNAME or port", s.network)
	}
	if err != nil {
		return nil, fmt.Errorf("listen on %v: %w", s.network, err)
	}
	s.control = newControlSocket(fd)
	s.prober = newProber(s.network)
	s.running.Go(s.serveControl)
	return s, nil
}

// Close stops the server. Wait for it afterwards.
func (s *Server) Close() {
	s.closed = true
	s.control.close()
	s.prober.close()
	s.probe.Stop()
	for _, c := range s.slots {
		c.close("the bench stopped")
	}
}

// Wait returns once the server's sockets are closed. Call it without the lock.
func (s *Server) Wait() { s.running.Wait() }

// Clients describes each client on one line.
func (s *Server) Clients() (lines []string) {
	for _, c := range s.slots {
		if !c.live() {
			continue
		}
		state := c.port.State()
		line := fmt.Sprintf("Client %d: pid %d connected at %q port 0x%x, lid %d, qp 0",
			c.slot, c.name, c.port.Node.ID, uint64(state.GUID), state.LID)
		if c.isSM {
			line += " SM"
		}
		lines = append(lines, line)
	}
	return lines
}

// Disconnect drops a client.
func (s *Server) Disconnect(slot int) error {
	if slot >= maxClients || !s.slots[slot].live() {
		return fmt.Errorf("no client is in slot %d", slot)
	}
	s.slots[slot].close("disconnected from the console")
	return nil
}

// reap drops the clients whose sockets are gone. A killed one says no goodbye,
// and its pid may be from another namespace.
func (s *Server) reap() {
	s.probe.Stop()
	for _, c := range s.slots {
		if c.live() && s.prober.gone(c.address) {
			c.close("its socket is gone")
		}
	}
	s.probe = nil
	if slices.ContainsFunc(s.slots[:], (*client).live) {
		s.probe = s.fabric.After(probeInterval, s.reap)
	}
}

// freeSlot returns the lowest free slot. A client on another host cannot be
// probed, so when all are taken the longest silent of those makes room.
func (s *Server) freeSlot() (int, error) {
	var idlest *client
	for slot, c := range s.slots {
		if c == nil {
			return slot, nil
		}
		canGo := c.live() && c.remote && !c.isSM
		if canGo && (idlest == nil || c.lastHeard < idlest.lastHeard) {
			idlest = c
		}
	}
	idlest.close("its slot was needed")
	return 0, fmt.Errorf("all %d slots are taken", maxClients)
}
