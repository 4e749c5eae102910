package fabric

import "time"

// flap is a cable whose signal comes and goes. Both of its ends point to it.
type flap struct {
	port      *Port // either end
	half      time.Duration
	dropsLeft uint64
	isDark    bool
	timer     *Timer
}

// Flap makes the link of p's cable to another node drop now, and once each
// period until it has dropped count times. It is down for half of each period.
func (p *Port) Flap(period time.Duration, count uint64) {
	p.StopFlapping()
	x := &flap{port: p, half: period / 2, dropsLeft: count}
	p.extra().flap = x
	p.peer.extra().flap = x
	x.darken()
}

// StopFlapping leaves p's cable with a steady signal.
func (p *Port) StopFlapping() {
	if p.rare == nil || p.rare.flap == nil {
		return
	}
	p.rare.flap.timer.Stop()
	p.rare.flap = nil
	p.peer.rare.flap = nil
	p.trainSoon()
}

// isDark reports whether p's cable carries no signal at the moment.
func (p *Port) isDark() bool { return p.rare != nil && p.rare.flap != nil && p.rare.flap.isDark }

func (x *flap) darken() {
	x.isDark = true
	x.dropsLeft--
	x.port.loseBothEnds()
	x.timer = x.port.Node.Fabric.After(x.half, x.light)
}

func (x *flap) light() {
	if x.dropsLeft == 0 {
		x.port.StopFlapping()
		return
	}
	x.isDark = false
	x.port.trainSoon()
	x.timer = x.port.Node.Fabric.After(x.half, x.darken)
}
