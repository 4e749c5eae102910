package ibsim

import (
	"encoding/binary"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

// The client has no timer, so the server must fail every request that gets no reply.
const (
	statusTimedOut = 110
	replyTimeout   = time.Second // opensm's four tries of 200 ms, rounded up
	maxWaiting     = 4096
)

// message is a data message: big-endian DLID, SLID, destination QP, source QP,
// status and length, then the MAD.
type message [288]byte

var wire = binary.BigEndian

func (m *message) mad() attrs.MAD { return m[32:] }

// requestKey matches a reply to its request.
type requestKey struct {
	tid   uint64
	class attrs.Class
}

// A request carries its client's slot in the top of its TID.
const slotShift = 48

// send puts a client's message into the fabric.
func (c *client) send(m *message) {
	p, mad := &c.packet, m.mad()
	method := mad.Method()
	if !method.IsResponse() {
		mad.SetTID(mad.TID()&(1<<slotShift-1) | uint64(c.slot)<<slotShift)
	}
	p.SourceQP, p.DestQP, p.QKey, p.Unpadded = attrs.QP(wire.Uint32(m[12:])), attrs.QP(wire.Uint32(m[8:])), 0, 0
	p.MAD, p.SL, p.PKey = append(p.MAD[:0], mad...), 0, attrs.DefaultPKey
	p.DLID, p.SLID = attrs.LID(wire.Uint16(m[0:])), attrs.LID(wire.Uint16(m[4:]))
	if p.DestQP != 0 {
		p.PKey, p.QKey = c.port.DefaultPKey(), attrs.GeneralQKey
		p.Unpadded = int(min(wire.Uint64(m[24:]), attrs.MADSize))
		clear(p.MAD[max(p.Unpadded, attrs.HeaderSize):])
	}
	// ibsim keeps the hop pointer at 0 in both directions.
	if mad.IsDirected() {
		c.routes = true
		p.MAD.ReturnPath()[0] = byte(c.port.Num)
		if mad.Returning() {
			p.MAD.SetHopPointer(mad.HopCount() + 1)
		}
	}

	c.asking, c.replied = requestKey{mad.TID(), mad.Class()}, false
	outcome := c.server.fabric.Send(c.port, p)
	switch {
	case c.replied || c.closed || method.IsResponse():
	case outcome.Dropped != "" || len(c.waiting) == maxWaiting:
		c.timeOut(m)
	case method != attrs.MethodSend:
		c.await(*m, replyTimeout+outcome.Delay)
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
	if out := c.outbox.add(); out != nil {
		*out = *request
		copy(out[4:8], request[0:4])
		copy(out[12:16], request[8:12])
		wire.PutUint32(out[16:], statusTimedOut)
		c.flush()
	}
}

// receive takes the replies to this client, and the requests that it can handle.
func (c *client) receive(p *fabric.Packet) bool {
	mad := p.MAD
	switch key := (requestKey{mad.TID(), mad.Class()}); {
	case len(mad) != attrs.MADSize:
		return false
	case !mad.Method().IsResponse():
		if !c.takes(key.class) {
			return false
		}
	case key.tid>>slotShift != uint64(c.slot):
		return false
	default:
		c.replied = c.replied || key == c.asking
		if timer := c.waiting[key]; timer != nil {
			timer.Stop()
			delete(c.waiting, key)
		}
	}
	out := c.outbox.add()
	if out == nil {
		return true
	}
	clear(out[:32])
	wire.PutUint16(out[0:], uint16(p.DLID))
	wire.PutUint16(out[4:], uint16(p.SLID))
	wire.PutUint32(out[8:], uint32(p.DestQP))
	wire.PutUint32(out[12:], uint32(p.SourceQP))
	wire.PutUint64(out[24:], attrs.MADSize)
	if p.Unpadded > 0 {
		wire.PutUint64(out[24:], uint64(p.Unpadded))
	}
	if copy(out.mad(), mad); mad.IsDirected() {
		out.mad().SetHopPointer(0)
	}
	c.flush()
	return true
}

// takes reports whether the client gets requests of a class. One that it has
// not registered crashes the preload library, and registrations are not sent to
// the server. So a manager gets only what every manager registers, and other
// classes go only to a program such as "ibping -S" that asked with SIM_SET_ISSM.
func (c *client) takes(class attrs.Class) bool {
	return c.isSM && (class.IsSMP() || class == attrs.ClassSubnAdm || c.askedForMADs && !c.routes)
}
