package umadhost

import (
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
	"github.com/smad/smad/testbench/internal/fabric"
)

// passUp is the driver of an external adapter. On a port where a program has
// registered as the SMA it passes MADs up, and steps directed routes as the
// kernel does; on any other they go to the register mailbox. It implements fabric.SMA.
type passUp struct {
	fabric.SMA // the mailbox
	provider   *provider
	node       *fabric.Node
	outbox     []hw.Packet // from the SMA, until the Poll that follows at once
}

func canPassUp(n *fabric.Node) bool { return n.External && !n.IsSwitch() }

// installDriver gives an external adapter its driver, once.
func (p *provider) installDriver(n *fabric.Node) {
	_, installed := n.SMA.(*passUp)
	if !installed && canPassUp(n) {
		n.SMA = &passUp{SMA: n.SMA, provider: p, node: n}
	}
}

func (p *port) hasSMA() bool { return p != nil && p.layer != nil && p.layer.HasSMA() }

// step moves a directed-route SMP through the adapter.
func (p *port) step(m attrs.MAD, sends bool) directed.Hop {
	hop, _ := directed.Step(m, directed.Node{NumPorts: p.end.Node.Info.NumPorts, Port: p.end.Num, Sends: sends})
	return hop
}

func (d *passUp) Handle(now time.Duration, packet *hw.Packet) bool {
	p := d.provider.ports[d.node.Port(packet.Port)]
	m := packet.MAD
	if !p.hasSMA() {
		return d.SMA.Handle(now, packet)
	}
	if m.IsDirected() {
		hop := p.step(m, packet.Local && packet.DLID == attrs.PermissiveLID)
		if hop != directed.Here {
			packet.Local = false
			return hop == directed.ByPort
		}
	} else if packet.SLID == attrs.PermissiveLID || packet.DLID == attrs.PermissiveLID {
		return false
	}
	if p.layer.Deliver(packet) {
		return false
	}
	packet.Local = true // for the port's other listeners, or else to be refused
	return true
}

// take reports whether a packet is a reply or a trap of the SMA's. Those enter the
// fabric as any agent's do, so that Mute and Status work on them.
func (d *passUp) take(p *port, from *hw.Packet) bool {
	method := from.MAD.Method()
	if !p.hasSMA() || !from.MAD.Class().IsSMP() || (method != attrs.MethodGetResp && method != attrs.MethodTrap) {
		return false
	}
	packet := *from
	packet.MAD = slices.Clone(from.MAD)
	packet.Local = false
	if packet.MAD.IsDirected() && directed.StartsDirected(packet.MAD) {
		hop := p.step(packet.MAD, true)
		if hop == directed.Discard {
			return true
		}
		packet.Local = hop == directed.Here
	}
	d.outbox = append(d.outbox, packet)
	d.node.Wake()
	return true
}

func (d *passUp) Poll(now time.Duration, p *hw.Packet) bool {
	if len(d.outbox) == 0 {
		return d.SMA.Poll(now, p)
	}
	next := d.outbox[0]
	d.outbox = d.outbox[1:]
	next.MAD = append(p.MAD[:0], next.MAD...)
	*p = next
	return true
}
