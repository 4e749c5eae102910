package testbench

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// ErrNoReply is returned for a request that was dropped or went unanswered.
var ErrNoReply = errors.New("no reply")

const (
	// patience is how long Request waits, on a real clock, for an agent that is
	// another program.
	patience = 5 * time.Second
	maxInbox = 1024
	// A TID's upper half names its sender. hostTID sets hosts apart from socket clients.
	hostTID     = 0xffff << 48
	senderShift = 32
)

// Host is a test's own software on one end port, in place of a manager or a tool.
// Use it from one goroutine at a time.
type Host struct {
	fabric *fabric.Fabric
	port   *fabric.Port
	stop   func()
	inbox  chan attrs.MAD

	// Guarded by the fabric's lock.
	isSM     bool
	sender   uint64         // the upper half of its TIDs, in place
	sequence uint32         // the lower half, of the last Request
	awaited  chan attrs.MAD // gets the reply to that
}

// Attach puts a host on a node, named by id, description or GUID: "H0", or
// "H0[2]" to pick a port. "" is the topology's first node.
func (b *Bench) Attach(node string) (h *Host, err error) {
	b.fabric.Do(func() { h, err = b.service.newHost(node) })
	return h, err
}

func (s *service) newHost(node string) (*Host, error) {
	port, err := s.fabric.HostPort(node)
	if err != nil {
		return nil, err
	}
	s.hosts++
	h := &Host{
		fabric: s.fabric,
		port:   port,
		inbox:  make(chan attrs.MAD, maxInbox),
		sender: hostTID | uint64(s.hosts)<<senderShift,
	}
	h.stop = port.Listen(h.receive)
	return h, nil
}

// Close leaves the port.
func (h *Host) Close() {
	h.SetSM(false)
	h.fabric.Do(h.stop)
}

// SetSM sets or clears the port's IsSM bit, as a manager does. While it is set,
// the host takes the requests that the port gets for software, such as SMInfo.
func (h *Host) SetSM(on bool) {
	h.fabric.Do(func() {
		if h.isSM != on {
			h.isSM = on
			h.port.SetSM(on)
		}
	})
}

func (h *Host) receive(p *fabric.Packet) bool {
	m := p.MAD
	if !h.takes(m) {
		return false
	}
	box := h.inbox
	if h.awaited != nil && m.Method().IsResponse() && uint32(m.TID()) == h.sequence {
		box = h.awaited
	}
	select {
	case box <- slices.Clone(m):
	default:
	}
	return true
}

func (h *Host) takes(m attrs.MAD) bool {
	if m.Method().IsResponse() {
		return m.TID()>>senderShift == h.sender>>senderShift
	}
	return h.isSM || m.Method() == attrs.MethodTrap
}

// Inbox holds what has reached the host unasked, oldest first: traps, requests
// for a manager, and late replies. It keeps 1024 and drops the rest.
func (h *Host) Inbox() <-chan attrs.MAD { return h.inbox }

// Send sends a MAD to a LID, which is attrs.PermissiveLID for a purely directed
// route. A request's upper 32 TID bits are replaced, and its reply goes to the
// Inbox. The error matches ErrNoReply if the MAD or its reply was dropped.
func (h *Host) Send(to attrs.LID, m attrs.MAD) (err error) {
	h.fabric.Do(func() { err = h.send(to, m) })
	return err
}

func (h *Host) send(to attrs.LID, m attrs.MAD) error {
	if !m.Valid() {
		return fmt.Errorf("%w: %s", ErrNoReply, fabric.Malformed)
	}
	out := fabric.NewPacket(hw.Packet{MAD: m, DLID: to, PKey: h.port.DefaultPKey()})
	if !m.Method().IsResponse() {
		out.MAD.SetTID(h.sender | uint64(uint32(m.TID())))
	}
	if outcome := h.fabric.Send(h.port, out); outcome.Dropped != "" {
		return fmt.Errorf("%w: dropped at %v: %s", ErrNoReply, outcome.At, outcome.Dropped)
	}
	return nil
}

// Request is Send with a fresh TID, and returns the reply, whatever its status.
// On a manual clock it does not wait: a delayed reply goes to the Inbox.
func (h *Host) Request(to attrs.LID, m attrs.MAD) (attrs.MAD, error) {
	reply := make(chan attrs.MAD, 1)
	var err error
	h.fabric.Do(func() {
		h.sequence++
		h.awaited = reply
		request := slices.Clone(m)
		if request.Valid() {
			request.SetTID(uint64(h.sequence))
		}
		err = h.send(to, request)
	})
	defer h.fabric.Do(func() { h.awaited = nil })
	if err != nil {
		return nil, err
	}
	if len(reply) == 0 && !h.fabric.RealTime() {
		return nil, ErrNoReply
	}
	select {
	case m := <-reply:
		return m, nil
	case <-time.After(patience):
		return nil, ErrNoReply
	}
}
