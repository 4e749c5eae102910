package kernelhost

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// passUp stands in for the mailbox of an external node, whose agent is now above
// the kernel. MADs go up as they arrive, and the kernel steps directed routes. It
// implements fabric.SMA.
type passUp struct {
	fabric.SMA // the mailbox, which still works the registers
	adapter    *adapter
	removed    bool
	outbox     []hw.Packet // from the kernel, until the Poll that follows at once
}

func installPassUp(a *adapter) *passUp {
	d := &passUp{SMA: a.node.SMA, adapter: a}
	a.node.SMA = d
	return d
}

// remove leaves d in place, with nothing to do, if another has been put over it since.
func (d *passUp) remove() {
	d.removed = true
	if n := d.adapter.node; n.SMA == fabric.SMA(d) {
		n.SMA = d.SMA
	}
}

func (d *passUp) Handle(now time.Duration, p *hw.Packet) bool {
	// The kernel's own directed routes do not come this way, only those of the bench's other clients.
	startsHere := p.Local && p.DLID == attrs.PermissiveLID
	if d.removed || startsHere {
		return d.SMA.Handle(now, p)
	}
	p.Local = true
	return true
}

// send has an SMP enter the fabric as any agent's does, so that Mute and Status work on it.
func (d *passUp) send(port attrs.PortNum, p hw.Packet) {
	p.Port = port
	if p.DLID == attrs.PermissiveLID {
		p.SLID = attrs.PermissiveLID
	}
	d.outbox = append(d.outbox, p)
	d.adapter.node.Wake()
}

func (d *passUp) Poll(now time.Duration, p *hw.Packet) bool {
	if !d.removed {
		d.adapter.noteChange() // the agent may have written a register
	}
	if len(d.outbox) == 0 {
		return d.SMA.Poll(now, p)
	}
	next := d.outbox[0]
	d.outbox = d.outbox[1:]
	next.MAD = append(p.MAD[:0], next.MAD...)
	*p = next
	return true
}
