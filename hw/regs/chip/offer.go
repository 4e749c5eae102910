package chip

import (
	"slices"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// maxPackets bounds each queue of packets that wait for the driver.
const maxPackets = 1024

type queue struct {
	packets []hw.Packet
	spare   []byte // the buffer of the last one, for the next
}

// Deliver queues a copy of an SMP, or of a MAD for QP 1, for the driver. It drops
// one that the mailbox cannot carry, and counts and drops one that finds 1024 waiting.
func (c *Chip) Deliver(p *hw.Packet) {
	inbox := &c.m.Receive
	waiting := &c.smps
	dropped := hw.VL15Dropped
	if layout.IsGeneral(p.MAD) {
		dropped = hw.QP1Dropped
		if c.m.General.Ready.Exists() {
			inbox = &c.m.General
			waiting = &c.general
		}
		if !inbox.Has("QP") {
			return
		}
	}
	if len(p.MAD) > inbox.MAD.Size || p.Local && !inbox.Has("Local") {
		return
	}
	if len(waiting.packets) >= maxPackets {
		c.Count(p.Port, hw.Counter{Kind: dropped}, 1)
		return
	}
	queued := *p
	queued.MAD = append(waiting.spare[:0], p.MAD...)
	waiting.spare = nil
	waiting.packets = append(waiting.packets, queued)
	c.offer()
}

// Raise sets the causes that stand for an event, and queues it for the driver if
// the map has a code for it.
func (c *Chip) Raise(e hw.Event) {
	if c.m.HasEvent(e.Kind) {
		c.inner.Raise(e)
		c.offer()
	}
	isSignalled := e.Kind == hw.LinkChanged && !c.m.Event.Ready.Exists()
	for i := range c.m.Interrupt.Causes {
		cause := &c.m.Interrupt.Causes[i]
		if cause.Event == e.Kind && c.id.HasPort(e.Port) && cause.Serves(e.Port) {
			cause.Raise(c.io, e.Port)
			isSignalled = true
		}
	}
	if isSignalled {
		c.raiseInterrupt()
	}
}

// raiseInterrupt also sets the causes of the whole chip that stand for no event:
// they sum up the others, or announce a packet.
func (c *Chip) raiseInterrupt() {
	for i := range c.m.Interrupt.Causes {
		cause := &c.m.Interrupt.Causes[i]
		if cause.Event == 0 && cause.PortOf(1) == 0 {
			cause.Raise(c.io, 0)
		}
	}
	c.interrupt.Ring()
}

// NextEvent implements hw.Device. There is none: events go to the driver.
func (c *Chip) NextEvent() (hw.Event, bool) { return hw.Event{}, false }

// offer fills the event and receive registers if the driver has given them back.
func (c *Chip) offer() {
	event := c.offerEvent()
	smp := c.offerPacket(&c.m.Receive, &c.smps)
	general := c.offerPacket(&c.m.General, &c.general)
	if event || smp || general {
		c.raiseInterrupt()
	}
}

// offerEvent passes over an event that the registers have no room for.
func (c *Chip) offerEvent() bool {
	for c.reclaim(&c.m.Event.Offering) {
		e, ok := c.inner.NextEvent()
		if !ok {
			break
		}
		if c.m.Event.Write(c.io, 0, &e, layout.All) == nil {
			c.m.Event.Ready.Set(c.io, 0, true)
			return true
		}
	}
	return false
}

// offerPacket passes over a packet that the registers have no room for.
func (c *Chip) offerPacket(inbox *layout.Inbox, waiting *queue) bool {
	for c.reclaim(&inbox.Offering) && len(waiting.packets) > 0 {
		p := waiting.packets[0]
		waiting.packets = slices.Delete(waiting.packets, 0, 1)
		waiting.spare = p.MAD
		envelope := layout.EnvelopeOf(&p)
		if inbox.Write(c.io, 0, &envelope, layout.All) == nil && inbox.MAD.Write(c.io, 0, p.MAD) == nil {
			inbox.Ready.Set(c.io, 0, true)
			return true
		}
	}
	return false
}

// reclaim reports whether the registers are the chip's to fill.
func (c *Chip) reclaim(o *layout.Offering) bool {
	if o.IsGivenBack(c.io) {
		o.Ready.Set(c.io, 0, false)
		o.Done.Set(c.io, 0, false)
	}
	return !o.Ready.IsSet(c.io, 0)
}
