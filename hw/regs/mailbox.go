package regs

import (
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// complaintInterval is the least time between two errors of a mailbox that is polled.
const complaintInterval = time.Second

// Mailbox returns the transport in the chip's [receive] and [transmit] registers.
// With [receive-general] it implements hw.GeneralServices. The agent steps
// directed routes itself, those in transit too.
//
// A packet stays in the chip until the agent asks for the next, so one that a
// killed process had in hand is carried out in full by its successor.
func (d *Device) Mailbox() (hw.Transport, error) {
	if !d.m.HasMailbox() {
		return nil, d.m.NoMailbox()
	}
	if d.m.General.Ready.Exists() {
		return generalMailbox{&mailbox{d: d}}, nil
	}
	return &mailbox{d: d}, nil
}

type mailbox struct {
	d          *Device
	complained time.Time
}

func (b *mailbox) Ready() <-chan struct{} { return b.d.Ready() }

func (b *mailbox) Receive(p *hw.Packet) (bool, error) { return b.receive(&b.d.m.Receive, p) }

// generalMailbox is the mailbox of a chip with a queue for QP 1.
type generalMailbox struct{ *mailbox }

func (b generalMailbox) ReceiveGeneral(p *hw.Packet) (bool, error) {
	return b.receive(&b.d.m.General, p)
}

func (b *mailbox) receive(inbox *layout.Inbox, p *hw.Packet) (bool, error) {
	d := b.d
	received := false
	err := d.Do(func() error {
		d.releasePacket()
		received = inbox.Waiting(d.io)
		if received {
			layout.ReadPacket(d.io, &inbox.Block, &inbox.MAD, p)
		}
		return nil
	})
	if err != nil {
		return false, b.complain(err)
	}
	if received {
		d.held = inbox
	}
	return received, nil
}

// complain keeps polling from repeating an error a thousand times a second.
func (b *mailbox) complain(err error) error {
	if time.Since(b.complained) < complaintInterval {
		return nil
	}
	b.complained = time.Now()
	return err
}

// releasePacket gives back the registers of the packet that the agent has had.
func (d *Device) releasePacket() {
	if d.held != nil {
		d.held.Release(d.io)
		d.held = nil
		d.signal.ringDoorbell()
	}
}

func (b *mailbox) Send(p *hw.Packet) error {
	d := b.d
	outbox := &d.m.Transmit
	hasRoom := len(p.MAD) <= outbox.MAD.Size && (len(p.MAD) == attrs.MADSize || outbox.Has("Length"))
	switch {
	case p.Local && !outbox.Has("Local"):
		return nil // the chip has no software of its own to hand it to
	case !hasRoom:
		return fmt.Errorf("the mailbox cannot carry a MAD of %d bytes", len(p.MAD))
	case layout.IsGeneral(p.MAD) && !outbox.Has("QP"):
		return fmt.Errorf("the mailbox cannot carry class %v: [transmit] has no QP", p.MAD.Class())
	}
	return d.Do(func() error {
		if err := d.await(&outbox.Asking, 0); err != nil {
			return err
		}
		if err := outbox.MAD.Write(d.io, 0, p.MAD); err != nil {
			return err
		}
		envelope := layout.EnvelopeOf(p)
		err := outbox.Post(d.io, 0, &envelope)
		d.signal.ringDoorbell()
		return err
	})
}
