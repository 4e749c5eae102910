package ibsim

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/timeslice"
	"github.com/smad/smad/testbench/internal/fabric"
)

// client is one attached program. Its fields are guarded by the fabric's lock.
type client struct {
	server  *Server
	slot    int
	port    *fabric.Port
	name    uint32 // its pid, or its UDP port
	control string // the address of its control socket
	address unix.Sockaddr
	remote  bool

	isSM         bool
	askedForMADs bool // it connected with SIM_SET_ISSM
	routes       bool // it has sent a directed-route SMP, as every manager does
	closed       bool
	lastHeard    time.Duration
	stopListen   func()

	fd      int
	packet  fabric.Packet
	asking  requestKey // the request now in the fabric
	replied bool       // and whether its reply has come
	waiting map[requestKey]*fabric.Timer
	outbox  outbox
	inBatch bool // the outbox will be flushed anyway
	retry   *fabric.Timer
}

func (s *Server) newClient(port *fabric.Port, name uint32, from sender) (*client, error) {
	slot, err := s.freeSlot()
	if err != nil {
		return nil, err
	}
	c := &client{
		server:    s,
		slot:      slot,
		port:      port,
		name:      name,
		control:   from.key,
		address:   s.network.dataAddress(from.address, name),
		remote:    isRemote(from.address),
		lastHeard: s.fabric.Now(),
		waiting:   map[requestKey]*fabric.Timer{},
	}
	c.fd, err = s.network.dial(slot, c.address)
	if err != nil {
		return nil, fmt.Errorf("cannot reach its data socket: %w", err)
	}
	c.packet.MAD = make(attrs.MAD, attrs.MADSize, attrs.MaxMADSize)
	c.stopListen = port.ListenLast(c.receive)
	s.slots[slot] = c
	if s.probe == nil {
		s.probe = s.fabric.After(probeInterval, s.reap)
	}
	s.note("client attached", "slot", slot, "pid", name, "node", port.Node.ID, "port", port.Num)
	s.running.Go(c.serve)
	return c, nil
}

func (c *client) live() bool { return c != nil && !c.closed }

func (c *client) setSM(on bool) {
	if on != c.isSM {
		c.isSM = on
		c.port.SetSM(on)
	}
}

// close ends the client's part in the fabric, and wakes serve to free its slot.
func (c *client) close(why string) {
	if !c.live() {
		return
	}
	c.closed = true
	c.stopListen()
	c.setSM(false)
	c.retry.Stop()
	for _, timer := range c.waiting {
		timer.Stop()
	}
	_ = unix.Shutdown(c.fd, unix.SHUT_RD)
	c.server.note("client detached", "slot", c.slot, "why", why)
}

// serve answers the client's MADs, a batch at a time. It blocks a thread in the
// kernel: that wakes sooner than the runtime's poller.
func (c *client) serve() {
	in := newInbox()
	var err error
	open := true
	handle := func() { open = c.handleBatch(in, err) } // made once, since it escapes
	var slice timeslice.Slice
	for open {
		err = in.receive(c.fd)
		c.server.fabric.Do(handle)
		slice.Renew()
	}
}

// handleBatch takes the result of one receive. Once the client is closed it
// frees the socket and the slot, and returns false.
func (c *client) handleBatch(in *inbox, receiveErr error) bool {
	if receiveErr != nil {
		c.close(receiveErr.Error())
	}
	if c.closed {
		_ = unix.Close(c.fd)
		c.server.slots[c.slot] = nil
		return false
	}
	c.lastHeard = c.server.fabric.Now()
	c.inBatch = in.count > smallBatch
	for m := range in.messages {
		c.send(m)
	}
	c.inBatch = false
	c.flush()
	return true
}

// maxRetryDoublings bounds the pause before a flush at 256 ms.
const maxRetryDoublings = 8

// flush sends what the client's socket will take, and comes back for the rest.
// The pause grows with the backlog, so a client that has stopped costs little.
func (c *client) flush() {
	if c.inBatch || c.closed {
		return
	}
	c.retry.Stop()
	if err := c.outbox.flush(c.fd); err != nil {
		c.close(err.Error())
		return
	}
	if c.outbox.stalls > 0 {
		pause := time.Millisecond << min(c.outbox.stalls-1, maxRetryDoublings)
		c.retry = c.server.fabric.After(pause, c.flush)
	}
}
