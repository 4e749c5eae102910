package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// ErrorRate is the share of packets that a port loses. With neither a class nor
// an attribute it damages any that come in by the cable; otherwise it loses
// such requests that end at the node.
type ErrorRate struct {
	Percent   uint8
	Class     attrs.Class
	Attribute attrs.ID
}

func (r ErrorRate) isSelective() bool { return r.Class != AnyClass || r.Attribute != 0 }

func (r ErrorRate) selects(m attrs.MAD) bool {
	classMatches := r.Class == AnyClass || faultClass(r.Class) == faultClass(m.Class())
	return classMatches && (r.Attribute == 0 || r.Attribute == m.AttributeID())
}

// Errors returns the port's error rate.
func (p *Port) Errors() ErrorRate {
	if p.rare == nil {
		return ErrorRate{}
	}
	return p.rare.errors
}

// SetErrors sets the port's error rate.
func (p *Port) SetErrors(rate ErrorRate) {
	p.extra().errors = rate
	p.extra().badRun = 0
	p.Node.Fabric.lossy = true
	if p.peer != nil {
		p.peer.reviewLink()
	}
}

// drawLoss decides by the port's error rate whether one packet is lost.
func (p *Port) drawLoss() bool {
	percent := p.Errors().Percent
	return percent > 0 && p.Node.Fabric.random.UintN(100) < uint(percent)
}

// damages decides the fate of a packet on p's cable. Bad packets that outrun
// the good ones by the manager's threshold are a link integrity error.
func (p *Port) damages() bool {
	r := p.rare
	if r.errors.isSelective() || !p.drawLoss() {
		if r.badRun > 0 {
			r.badRun--
		}
		return false
	}
	p.count(hw.LocalPhysicalErrors)
	limit := p.State().PhyErrorLimit
	if limit == 0 {
		return true
	}
	r.badRun++
	if r.badRun >= limit {
		r.badRun = 0
		p.Inject(hw.Event{Kind: hw.LinkIntegrity})
	}
	return true
}

// losesRequest decides the fate of a MAD that came in by p and ends at its
// node. A switch's port 0 stands in for a port that has no rate of its own.
func (p *Port) losesRequest(packet *Packet) bool {
	m := packet.MAD
	if m.Method().IsResponse() || packet.isSMP() && !isRequestForNode(m) {
		return false
	}
	lossy := p
	if p.Errors().Percent == 0 {
		lossy = p.End()
	}
	if rate := lossy.Errors(); rate.isSelective() {
		return rate.selects(m) && lossy.drawLoss()
	}
	drawnOnCable := lossy == p && !packet.Local
	return !drawnOnCable && lossy.drawLoss()
}
