package chip

import (
	"errors"
	"os"
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// maxPackets bounds the SMPs that wait for the driver.
const maxPackets = 1024

// The longest that Wait waits for a driver that rings no doorbell, and for one
// that does, or for none: the next may be of the first kind.
const (
	quickPoll = time.Millisecond
	slowPoll  = time.Second
)

// Wait blocks until the driver may have written something. Call Step then. It
// returns false once Stop has been called.
func (c *Chip) Wait() bool {
	limit := slowPoll
	if c.polling.Load() {
		limit = quickPoll
	}
	var rings [512]byte
	_ = c.doorbell.SetReadDeadline(time.Now().Add(limit)) // if it is closed, Read says so
	_, err := c.doorbell.Read(rings[:])
	return (err == nil || errors.Is(err, os.ErrDeadlineExceeded)) && !c.stopped.Load()
}

// Stop ends Wait.
func (c *Chip) Stop() {
	c.stopped.Store(true)
	c.doorbell.Ring()
}

// Deliver queues a copy of an SMP for the driver. It drops one that finds 1024
// waiting, or that the mailbox cannot carry.
func (c *Chip) Deliver(p *hw.Packet) {
	if len(c.packets) < maxPackets && len(p.MAD) <= c.m.ReceiveMAD.Size && (!p.Local || c.m.Receive.Has("Local")) {
		queued := *p
		queued.MAD, c.spare = append(c.spare[:0], p.MAD...), nil
		c.packets = append(c.packets, queued)
		c.offer()
	}
}

// Raise queues an event for the driver. It drops one that finds 1024 waiting, or
// that the map has no code for.
func (c *Chip) Raise(e hw.Event) {
	c.inner.Raise(e)
	c.offer()
}

// NextEvent implements hw.Device. There is none: events go to the driver.
func (c *Chip) NextEvent() (hw.Event, bool) { return hw.Event{}, false }

// Step does what the driver has asked for, and tells commanded of each command
// that it has carried out. It reports whether it put a packet to send into p,
// whose MAD needs a capacity of attrs.MaxMADSize. Send that before the next
// Step, and call Step until it returns false.
func (c *Chip) Step(p *hw.Packet, commanded func(attrs.PortNum, hw.Command)) bool {
	m := c.m
	if m.Transmit.Start.IsSet(c.w, 0) {
		layout.Unseal(c.w, &m.Transmit.Block, &m.TransmitMAD, p)
		m.Transmit.Start.Set(c.w, 0, false)
		return true
	}
	if m.Indirect.Start.IsSet(c.w, 0) {
		finish(c, &m.Indirect, 0, c.access())
	}
	for n := range c.info.NumPorts + 1 {
		if m.Command.Covers(n) && m.Command.Start.IsSet(c.w, n) {
			finish(c, &m.Command, n, c.command(n, commanded))
		}
	}
	c.offer()
	return false
}

func finish[T any](c *Chip, q *layout.Request[T], n attrs.PortNum, err error) {
	q.Failed.Set(c.w, n, err != nil)
	q.Start.Set(c.w, n, false)
}

func (c *Chip) access() error {
	var a layout.Access
	if err := c.m.Indirect.Read(c.w, 0, &a); err != nil {
		return err
	}
	if a.Write {
		return c.indirect.Store(a.Select, a.Address, a.Data)
	}
	a.Data, _ = c.indirect.Load(a.Select, a.Address)
	return c.m.Indirect.Write(c.w, 0, &a, layout.All)
}

func (c *Chip) command(n attrs.PortNum, commanded func(attrs.PortNum, hw.Command)) error {
	order := layout.Command{Port: max(n, c.info.FirstPort())}
	if err := c.m.Command.Read(c.w, n, &order); err != nil {
		return err
	}
	if err := c.Control(order.Port, order.Code); err != nil {
		return err
	}
	commanded(order.Port, order.Code)
	return nil
}

// offer fills the event and receive registers if the driver has given them back.
func (c *Chip) offer() {
	m, news := c.m, false
	for reclaim(c, &m.Event) {
		e, ok := c.inner.NextEvent()
		if !ok {
			break
		}
		news = present(c, &m.Event, &e) || news
	}
	for reclaim(c, &m.Receive) && len(c.packets) > 0 {
		p := &c.packets[0]
		envelope := layout.Seal(p)
		_ = m.ReceiveMAD.Write(layout.Direct{W: c.w}, 0, p.MAD) // the window has no errors
		news = present(c, &m.Receive, &envelope) || news
		c.spare = p.MAD
		c.packets = slices.Delete(c.packets, 0, 1)
	}
	if news {
		c.interrupt.Ring()
	}

	var chip layout.Chip
	_ = m.Chip.Read(c.w, 0, &chip)
	served := chip.Session != 0 || !m.Chip.Has("Session")
	if polling := served && !m.Interrupt.Enable.IsSet(c.w, 0); c.polling.Swap(polling) != polling {
		c.doorbell.Ring() // so that Wait takes the new pace
	}
}

// reclaim reports whether the registers are the chip's to fill.
func reclaim[T any](c *Chip, o *layout.Offer[T]) bool {
	if o.Done.IsSet(c.w, 0) {
		o.Ready.Set(c.w, 0, false)
		o.Done.Set(c.w, 0, false)
	}
	return !o.Ready.IsSet(c.w, 0)
}

func present[T any](c *Chip, o *layout.Offer[T], v *T) bool {
	if o.Write(c.w, 0, v, layout.All) != nil {
		return false
	}
	o.Ready.Set(c.w, 0, true)
	return true
}
