package chip

import (
	"errors"
	"os"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
)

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
	isOpen := err == nil || errors.Is(err, os.ErrDeadlineExceeded)
	return isOpen && !c.stopped.Load()
}

// Stop ends Wait.
func (c *Chip) Stop() {
	c.stopped.Store(true)
	c.doorbell.Ring()
}

// Step does what the driver has asked for, and tells commanded of each command
// that it has carried out. It reports whether it put a packet to send into p,
// whose MAD needs a capacity of attrs.MaxMADSize. Send that before the next
// Step, and call Step until it returns false.
func (c *Chip) Step(p *hw.Packet, commanded func(attrs.PortNum, hw.Command)) bool {
	m := c.m
	if m.Transmit.Start.IsSet(c.io, 0) {
		layout.ReadPacket(c.io, &m.Transmit.Block, &m.Transmit.MAD, p)
		m.Transmit.Start.Set(c.io, 0, false)
		return true
	}
	if m.Indirect.Start.IsSet(c.io, 0) {
		c.finish(&m.Indirect.Asking, 0, c.access())
	}
	for n := range c.id.NumPorts + 1 {
		if m.Command.Covers(n) && (m.Command.Start.IsSet(c.io, n) || m.Command.Code.IsSet(c.io, n)) {
			c.finish(&m.Command.Asking, n, c.command(n, commanded))
		}
	}
	c.offer()
	c.followDriver()
	return false
}

// finish tells the driver how a request has ended.
func (c *Chip) finish(q *layout.Asking, n attrs.PortNum, err error) {
	isUnsupported := errors.Is(err, hw.ErrUnsupported) && q.Unsupported.Exists()
	q.Unsupported.Set(c.io, n, isUnsupported)
	q.Failed.Set(c.io, n, err != nil && !isUnsupported)
	q.Start.Set(c.io, n, false)
	q.Code.Set(c.io, n, false)
}

func (c *Chip) access() error {
	var a layout.Access
	if err := c.m.Indirect.Read(c.io, 0, &a); err != nil {
		return err
	}
	address := layout.Address{Select: a.Select, At: a.Address}
	if a.Write {
		return c.indirect.StoreWord(address, uint64(a.Data))
	}
	data, _ := c.indirect.LoadWord(address)
	a.Data = uint32(data)
	return c.m.Indirect.Write(c.io, 0, &a, layout.All)
}

func (c *Chip) command(n attrs.PortNum, commanded func(attrs.PortNum, hw.Command)) error {
	order := layout.Command{Port: max(n, c.id.FirstPort())}
	if c.m.Command.Read(c.io, n, &order) != nil {
		return hw.ErrUnsupported
	}
	if err := c.Control(order.Port, order.Code); err != nil {
		return err
	}
	commanded(order.Port, order.Code)
	return nil
}

// followDriver makes Wait poll while a driver without an interrupt serves the chip.
func (c *Chip) followDriver() {
	polling := c.m.Chip.Mark(c.io) != 0 && !c.m.Interrupt.IsEnabled(c.io)
	if c.polling.Swap(polling) != polling {
		c.doorbell.Ring() // so that Wait takes the new pace
	}
}
