package umadsock

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
	"github.com/smad/smad/testbench/internal/fabric"
)

// passUp is the driver of an external adapter. On a port where a program has
// registered as the SMA it passes SMPs up, and the MAD layer steps directed
// routes; on any other they go to the register mailbox. It implements fabric.SMA.
type passUp struct {
	fabric.SMA // the mailbox
	server     *Server
	node       *fabric.Node
	outbox     []hw.Packet // from the SMA, until the Poll that follows at once
}

// installDriver gives an external adapter its driver, once.
func (s *Server) installDriver(n *fabric.Node) {
	if _, installed := n.SMA.(*passUp); !installed && n.External && !n.IsSwitch() {
		n.SMA = &passUp{SMA: n.SMA, server: s, node: n}
	}
}

func (d *passUp) Handle(now time.Duration, p *hw.Packet) bool {
	h := d.server.ports[d.node.Port(p.Port)]
	if h == nil || !h.layer.HasSMA() {
		return d.SMA.Handle(now, p)
	}
	m, step := p.MAD, h.layer.StepIn
	switch {
	case !m.IsDirected() && (p.SLID == attrs.PermissiveLID || p.DLID == attrs.PermissiveLID):
		return false
	case p.Local && p.DLID == attrs.PermissiveLID:
		step = h.layer.StepOut
	}
	switch hop := step(m); {
	case hop != madlayer.Up:
		p.Local = false
		return hop == madlayer.Cable
	case h.layer.Deliver(p):
		return false
	}
	p.Local = true // for the port's other listeners, or else to be refused
	return true
}

// take reports whether p is a reply or a trap of the SMA's. Those enter the
// fabric as any agent's do, so that Mute and Status work on them.
func (d *passUp) take(layer *madlayer.Port, p *hw.Packet) bool {
	m := p.MAD
	if !layer.HasSMA() || !m.Class().IsSMP() || m.Method() != attrs.MethodGetResp && m.Method() != attrs.MethodTrap {
		return false
	}
	if hop := layer.StepOut(m); hop != madlayer.Discard {
		p.Local = hop == madlayer.Up
		d.outbox = append(d.outbox, *p)
		d.node.Wake()
	}
	return true
}

func (d *passUp) Poll(now time.Duration, p *hw.Packet) bool {
	if len(d.outbox) == 0 {
		return d.SMA.Poll(now, p)
	}
	buffer := p.MAD[:0]
	*p, d.outbox = d.outbox[0], d.outbox[1:]
	p.MAD = append(buffer, p.MAD...)
	return true
}
