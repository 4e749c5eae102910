package fabric

import (
	"fmt"

	"github.com/smad/smad/hw"
)

// Wire is a cable that leaves the bench. Its methods run under the lock, and
// must not block.
type Wire interface {
	// Transmit sends p, and keeps no reference to it.
	Transmit(p *Packet)
	// Carrier reports whether the far end is there.
	Carrier() bool
	// SetEnabled follows a manager that disables or restarts the near port.
	SetEnabled(on bool)
}

func (p *Port) wire() Wire {
	if p.rare == nil {
		return nil
	}
	return p.rare.wire
}

// CheckFree returns an error unless Plug would succeed.
func (p *Port) CheckFree() error {
	if p.Num == 0 || p.Cabled() {
		return fmt.Errorf("%v is not free for a cable", p)
	}
	return nil
}

// Plug puts a wire into a free port.
func (p *Port) Plug(w Wire) error {
	if err := p.CheckFree(); err != nil {
		return err
	}
	p.extra().wire = w
	p.trainSoon()
	return nil
}

// CarrierChanged makes the link follow its wire's carrier.
func (p *Port) CarrierChanged() {
	if p.wire().Carrier() {
		p.trainSoon()
	} else {
		p.loseLink()
	}
}

// Receive takes a packet that came in on p's wire.
func (p *Port) Receive(packet *Packet) {
	if p.up {
		p.Node.Fabric.runToCompletion(func() Outcome { return p.receiveFromWire(packet) })
	}
}

func (p *Port) receiveFromWire(packet *Packet) Outcome {
	f := p.Node.Fabric
	if packet.isSMP() && !packet.MAD.Valid() {
		p.count(hw.LocalPhysicalErrors)
		return Outcome{}
	}
	f.tap(p, packet, "")
	if why := p.ingress(packet); why != "" {
		return f.drop(p, packet, why)
	}
	if !packet.isMulticast() {
		return f.routeFromIngress(p, packet)
	}
	if p.Node.IsSwitch() {
		return f.replicate(p, packet)[0]
	}
	outcome, _ := p.receive(packet)
	return outcome
}
