package ibsim

import (
	"cmp"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/ibsimmsg"
	"github.com/smad/smad/testbench/internal/fabric"
)

// The client has no timer, so the server must fail every request that gets no reply.
const (
	// replyTimeout is above opensm's four tries of 200 ms. It is clear of the
	// tools' own time-outs of whole seconds, because a message that arrives as a
	// program exits can hang the preload library.
	replyTimeout = 830 * time.Millisecond
	maxWaiting   = 4096
)

type message = ibsimmsg.Data

// requestKey matches a reply to its request.
type requestKey struct {
	tid   uint64
	class attrs.Class
}

// A request carries its client's slot in the top of its TID.
const slotShift = 48

// send puts a client's message into the fabric.
func (c *client) send(m *message) {
	mad := m.MAD()
	method := mad.Method()
	if !method.IsResponse() {
		mad.SetTID(mad.TID()&(1<<slotShift-1) | uint64(c.slot)<<slotShift)
	}
	c.unpack(m)
	c.asking = requestKey{tid: mad.TID(), class: mad.Class()}
	c.replied = false
	outcome := c.server.fabric.Send(c.port, &c.packet)
	if c.replied || c.closed || method.IsResponse() {
		return
	}
	if outcome.Dropped != "" || len(c.waiting) == maxWaiting {
		c.timeOut(m)
		return
	}
	if method != attrs.MethodSend {
		c.await(*m, replyTimeout+outcome.Delay)
	}
}

// unpack makes the client's packet of a message.
func (c *client) unpack(m *message) {
	p := &c.packet
	p.MAD = append(p.MAD[:0], m.MAD()...)
	header := m.Header()
	p.DLID = header.DLID
	p.SLID = header.SLID
	p.DestQP = header.DestQP
	p.SourceQP = header.SourceQP
	p.SL = 0
	if p.DestQP == 0 {
		p.PKey = attrs.DefaultPKey
		p.QKey = 0
		p.Unpadded = 0
	} else {
		p.PKey = c.port.DefaultPKey()
		p.QKey = attrs.GeneralQKey
		p.Unpadded = int(min(header.Length, attrs.MADSize))
		clear(p.MAD[max(p.Unpadded, attrs.HeaderSize):])
	}
	if !p.MAD.IsDirected() {
		return
	}
	c.routes = true
	p.MAD.ReturnPath()[0] = byte(c.port.Num)
	if p.MAD.Returning() { // ibsim keeps the hop pointer at 0 in both directions
		p.MAD.SetHopPointer(p.MAD.HopCount() + 1)
	}
}

func (c *client) await(request message, patience time.Duration) {
	key := c.asking
	c.waiting[key].Stop()
	c.waiting[key] = c.server.fabric.After(patience, func() {
		delete(c.waiting, key)
		c.timeOut(&request)
	})
}

// timeOut hands a request back. The client reads the peer from the source fields.
func (c *client) timeOut(request *message) {
	out := c.outbox.add()
	if out == nil {
		return
	}
	*out = *request
	header := request.Header()
	header.SLID = header.DLID
	header.SourceQP = header.DestQP
	header.Status = ibsimmsg.TimedOut
	out.SetHeader(header)
	c.flush()
}

// receive takes the replies to this client, and the requests that it can handle.
func (c *client) receive(p *fabric.Packet) bool {
	mad := p.MAD
	if len(mad) != attrs.MADSize {
		return false
	}
	if mad.Method().IsResponse() {
		if mad.TID()>>slotShift != uint64(c.slot) {
			return false
		}
		c.noteReply(requestKey{tid: mad.TID(), class: mad.Class()})
	} else if !c.takes(mad.Class()) {
		return false
	}
	if out := c.outbox.add(); out != nil {
		pack(out, p)
		c.flush()
	}
	return true
}

// noteReply ends the wait for a request.
func (c *client) noteReply(key requestKey) {
	if key == c.asking {
		c.replied = true
	}
	if timer := c.waiting[key]; timer != nil {
		timer.Stop()
		delete(c.waiting, key)
	}
}

// pack makes m the message that gives a client a packet.
func pack(m *message, p *fabric.Packet) {
	m.SetHeader(ibsimmsg.Header{
		DLID:     p.DLID,
		SLID:     p.SLID,
		DestQP:   p.DestQP,
		SourceQP: p.SourceQP,
		Length:   uint64(cmp.Or(p.Unpadded, attrs.MADSize)),
	})
	copy(m.MAD(), p.MAD)
	if p.MAD.IsDirected() {
		m.MAD().SetHopPointer(0)
	}
	if p.MAD.Class() == attrs.ClassPerformance {
		hideExtendedErrors(m.MAD())
	}
}

// hideExtendedErrors keeps tools to the error counters of PortCounters. The
// preload library turns the last 32 bytes of every MAD into junk, and those of
// PortCountersExtended reach that far: ibqueryerrors would find every port bad.
func hideExtendedErrors(m attrs.MAD) {
	const (
		dataOffset     = 64
		extendedErrors = 1 << 1 // in CapabilityMask2
	)
	if m.Method() == attrs.MethodGetResp && m.AttributeID() == attrs.IDClassPortInfo {
		info := (*attrs.ClassPortInfo)(m[dataOffset:])
		info.SetCapabilityMask2(info.CapabilityMask2() &^ extendedErrors)
	}
}

// takes reports whether the client gets requests of a class. One that it has
// not registered crashes the preload library, and registrations are not sent to
// the server. So a manager gets only what every manager registers, and other
// classes go only to a program such as "ibping -S" that asked with SIM_SET_ISSM.
func (c *client) takes(class attrs.Class) bool {
	if !c.isSM {
		return false
	}
	isPlainServer := c.askedForMADs && !c.routes
	return class.IsSMP() || class == attrs.ClassSubnAdm || isPlainServer
}
