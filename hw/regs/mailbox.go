package regs

import (
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// Mailbox returns the transport in the chip's [receive] and [transmit] registers.
// The agent steps directed routes itself, those in transit too.
//
// A packet stays in the chip until the agent asks for the next, so one that a
// killed process had in hand is carried out in full by its successor.
func (d *Device) Mailbox() (hw.Transport, error) {
	if d.m.ReceiveMAD.Size == 0 {
		return nil, fmt.Errorf("%s has no mailbox: it lacks [receive] and [transmit]", d.m.Name)
	}
	return &mailbox{d: d}, nil
}

type mailbox struct {
	d          *Device
	complained time.Time
}

func (b *mailbox) Ready() <-chan struct{} { return b.d.Ready() }

func (b *mailbox) Receive(p *hw.Packet) (bool, error) {
	d := b.d
	if err := d.enter(); err != nil {
		// Polling would repeat this a thousand times a second.
		if time.Since(b.complained) < time.Second {
			return false, nil
		}
		b.complained = time.Now()
		return false, err
	}
	if d.release(); !d.m.Receive.Waiting(d.w) {
		return false, nil
	}
	layout.Unseal(d.w, &d.m.Receive.Block, &d.m.ReceiveMAD, p)
	err := d.leave(nil)
	d.holding = err == nil
	return d.holding, err
}

// release gives the receive registers back, if the agent has had their packet.
func (d *Device) release() {
	if d.holding && !d.lost {
		d.holding = false
		d.m.Receive.Release(d.w)
		d.signal.ring()
	}
}

func (b *mailbox) Send(p *hw.Packet) error {
	d, q, buffer := b.d, &b.d.m.Transmit, &b.d.m.TransmitMAD
	switch {
	case p.Local && !q.Has("Local"):
		return nil // the chip has no software of its own to hand it to
	case len(p.MAD) > buffer.Size || len(p.MAD) != attrs.MADSize && !q.Has("Length"):
		return fmt.Errorf("the mailbox cannot carry a MAD of %d bytes", len(p.MAD))
	}
	if err := d.enter(); err != nil {
		return err
	}
	if err := await(d, q, 0); err != nil {
		return d.leave(err)
	}
	envelope := layout.Seal(p)
	_ = buffer.Write(layout.Direct{W: d.w}, 0, p.MAD) // the window has no errors
	err := q.Post(d.w, 0, &envelope, q.Start)
	d.signal.ring()
	return d.leave(err)
}
