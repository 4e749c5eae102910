package fabric

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// Peer returns the port at the other end of p's cable, or nil.
func (p *Port) Peer() *Port { return p.peer }

// Former returns the peer that p had before its cable was pulled, or nil.
func (p *Port) Former() *Port {
	if p.rare == nil || p.rare.former == nil || p.rare.former.Node.Removed() {
		return nil
	}
	return p.rare.former
}

// Cabled reports whether anything is plugged into p.
func (p *Port) Cabled() bool { return p.peer != nil || p.wire() != nil }

// Up reports whether p's link is trained.
func (p *Port) Up() bool { return p.up }

func (p *Port) setUp(up bool) {
	p.up = up
	if t, ok := p.trainer(); ok && !up {
		t.LinkDown()
	}
	p.reviewLink()
}

// Link cables two free ports.
func (p *Port) Link(to *Port) error {
	for _, end := range []*Port{p, to} {
		if end.Num == 0 || p == to {
			return fmt.Errorf("%v cannot take this cable", end)
		}
		if end.Cabled() {
			return fmt.Errorf("%v is already connected", end)
		}
	}
	p.peer, to.peer = to, p
	p.forgetPeer()
	to.forgetPeer()
	p.trainSoon()
	return nil
}

func (p *Port) forgetPeer() {
	if p.rare != nil {
		p.rare.former = nil
		p.rare.peerUnknown = false
	}
}

// Unlink pulls p's cable to another node, if it has one.
func (p *Port) Unlink() {
	peer := p.peer
	if peer == nil {
		return
	}
	p.StopFlapping()
	p.loseBothEnds()
	p.peer, peer.peer = nil, nil
	p.extra().former, peer.extra().former = peer, p
	p.detectCable()
	peer.detectCable()
}

// Commanded carries a command that p's chip has taken out to the cable.
func (p *Port) Commanded(c hw.Command) {
	p.signalNeighbor(c)
	if c == hw.Reregister && p.rare != nil {
		runAll(p.rare.onReregister)
	}
	if c == hw.Activate {
		p.noteActive()
	}
	if c.DropsLink() && p.Num != 0 {
		p.dropLink(c)
	}
	p.Node.Changed()
}

// dropLink follows a command that has taken p's own side of the link down.
func (p *Port) dropLink(c hw.Command) {
	if p.up {
		p.setUp(false)
		p.count(hw.LinkDowned)
		if p.peer != nil {
			p.peer.loseLink()
		}
	}
	if w := p.wire(); w != nil {
		w.SetEnabled(c != hw.Disable)
	}
	p.trainSoon()
}

func (p *Port) trainSoon() { p.Node.Fabric.retrain = append(p.Node.Fabric.retrain, p) }

// train brings the link up at the best width and speed that both ends enable.
func (p *Port) train() {
	if p.up || p.Node.off {
		return
	}
	p.detectCable()
	if !p.Cabled() || p.isDark() {
		return
	}
	near := p.State()
	far := near
	if p.peer != nil {
		if p.peer.Node.off {
			return
		}
		p.peer.detectCable()
		far = p.peer.State()
	} else if !p.wire().Carrier() {
		return
	} else if t, ok := p.trainer(); ok {
		far = t.Partner()
	}
	width := (near.WidthEnabled & far.WidthEnabled).Best()
	speed := (near.SpeedEnabled & far.SpeedEnabled).Best()
	if width == 0 || speed == 0 {
		p.noteNoCommonRate(width)
		return
	}
	if !canTrain(near.Phys, far.Phys) {
		return
	}
	p.gainLink(width, speed)
	if p.peer != nil {
		p.peer.gainLink(width, speed)
	}
}

// canTrain reports whether one end of a link polls, while the other polls or sleeps.
func canTrain(near, far attrs.PhysState) bool { return max(near, far) == attrs.Polling }

// reedSolomon is the error correction that links from HDR up cannot do without.
const reedSolomon = 2

func (p *Port) gainLink(width attrs.Width, speed attrs.Speed) {
	p.setUp(true)
	p.Update(func(s *hw.Port) {
		s.State, s.Phys = attrs.Init, attrs.LinkUp
		s.WidthActive, s.SpeedActive = width, speed
		s.FECActive = 0
		if speed >= attrs.HDR {
			s.FECActive = reedSolomon
		}
	})
	if t, ok := p.trainer(); ok {
		t.LinkUp(width, speed)
	}
	p.meetNeighbor()
	p.announceLink()
}

func (p *Port) loseBothEnds() {
	p.loseLink()
	if p.peer != nil {
		p.peer.loseLink()
	}
}

func (p *Port) loseLink() {
	if !p.up {
		return
	}
	p.setUp(false)
	p.count(hw.LinkDowned)
	p.Update(func(s *hw.Port) {
		s.State, s.Phys = attrs.Down, s.DownDefault
		s.Lose(stl.DownNeighborUnknown, 0)
	})
	p.announceLink()
}

func (p *Port) announceLink() {
	if p.Node.IsSwitch() {
		p.Node.Chip.UpdateNode(func(s *hw.Node) { s.PortStateChange = true })
	}
	p.Node.Raise(hw.Event{Kind: hw.LinkChanged, Port: p.Num})
}
