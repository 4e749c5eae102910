package umadhost

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
	"github.com/smad/smad/testbench/internal/fabric"
)

// port is an end port of the fabric. It implements umadsock.Port.
type port struct {
	provider *provider
	end      *fabric.Port
	layer    *madlayer.Port // nil until a program opens the port
	holdsSM  bool           // a program of the layer has issm open
	spare    *outgoing      // that no Send is using, or nil
}

// outgoing is a packet, with room for its reply.
type outgoing struct {
	packet fabric.Packet
	room   [attrs.MaxMADSize]byte
}

func (p *port) Device() hw.Device     { return p.end.Node.Chip }
func (p *port) Number() attrs.PortNum { return p.end.Num }

// Query gives no counters for an adapter whose driver may pass MADs up, as Linux
// gives none. That is how its daemon knows to answer for them.
func (p *port) Query(get attrs.MAD) attrs.MAD {
	if canPassUp(p.end.Node) && get.Class() == attrs.ClassPerformance {
		return nil
	}
	return p.end.Query(get)
}

func (p *port) SetSM(on bool) {
	p.holdsSM = on
	p.end.SetSM(on)
}

func (p *port) Attach(layer *madlayer.Port) {
	p.layer = layer
	p.provider.installDriver(p.end.Node)
	p.end.Listen(p.deliver)
}

// deliver also takes a program's zero-hop request that nobody wants, so that the
// fabric does not refuse it. A manager under ibsim-run would want it.
func (p *port) deliver(packet *fabric.Packet) bool {
	if p.layer.Deliver(&packet.Packet) {
		return true
	}
	otherManager := p.end.HasManager() && !p.holdsSM
	return p.layer.IsLocalRequest(packet.MAD) && !otherManager
}

func (p *port) Send(from *hw.Packet) {
	if driver, ok := p.end.Node.SMA.(*passUp); ok && driver.take(p, from) {
		return
	}
	out := p.spare
	p.spare = nil
	if out == nil {
		out = new(outgoing)
	}
	out.packet = fabric.Packet{Packet: *from, SourceQP: from.QP, DestQP: from.QP}
	out.packet.QKey = from.QKey
	out.packet.MAD = append(out.room[:0], from.MAD...)
	p.end.Node.Fabric.Send(p.end, &out.packet)
	p.spare = out
}

func (p *port) Watch(fn func(reregister bool)) (stop func()) {
	stopChanges := p.end.Node.OnChange(func() { fn(false) })
	stopReregister := p.end.OnReregister(func() { fn(true) })
	return func() {
		stopChanges()
		stopReregister()
	}
}
