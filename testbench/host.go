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
	// hostTID marks the TIDs of Request, apart from those of socket clients.
	hostTID = 0xffff << 48
)

// Host is a test's seat on one end port, where a manager or a tool would sit.
// Use it from one goroutine at a time.
type Host struct {
	fabric *fabric.Fabric
	port   *fabric.Port
	stop   func()
	inbox  chan attrs.MAD

	// Guarded by the fabric's lock.
	isSM   bool
	tid    uint64
	awaits chan attrs.MAD // the reply to tid
}

// Attach sits down at a node, named by id or description: "H0", or "H0[2]" to
// pick a port. "" is the topology's first node.
func (b *Bench) Attach(node string) (h *Host, err error) {
	b.fabric.Do(func() {
		var port *fabric.Port
		if port, err = b.fabric.HostPort(node); err == nil {
			b.service.hosts++
			h = &Host{fabric: b.fabric, port: port, inbox: make(chan attrs.MAD, maxInbox), tid: hostTID | uint64(b.service.hosts)<<32}
			h.stop = port.Listen(h.receive)
		}
	})
	return h, err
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
	m, box := p.MAD, h.inbox
	switch {
	case m.Method().IsResponse() && m.TID() == h.tid && h.awaits != nil:
		box = h.awaits
	case m.Method().IsResponse() && m.TID()>>32 != h.tid>>32:
		return false
	case !m.Method().IsResponse() && m.Method() != attrs.MethodTrap && !h.isSM:
		return false
	}
	select {
	case box <- slices.Clone(m):
	default:
	}
	return true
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
		out.MAD.SetTID(h.tid>>32<<32 | uint64(uint32(m.TID())))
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
		h.tid = h.tid>>32<<32 | uint64(uint32(h.tid)+1)
		if h.awaits, m = reply, slices.Clone(m); m.Valid() {
			m.SetTID(h.tid)
		}
		err = h.send(to, m)
	})
	defer h.fabric.Do(func() { h.awaits = nil })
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
