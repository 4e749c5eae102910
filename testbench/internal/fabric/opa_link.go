package fabric

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

func (p *Port) isOmniPath() bool { return p.Node.Info.Has(hw.OmniPath) }

// meetNeighbor is the exchange that ends the training of an Omni-Path link.
// Every switch port allows its adapter to manage the fabric.
func (p *Port) meetNeighbor() {
	if !p.isOmniPath() || p.peer == nil {
		return
	}
	far := p.peer.Node
	guid := far.State().GUID
	hasAdapter := !p.Node.IsSwitch() || !far.IsSwitch()
	if hasAdapter {
		p.setPKey(managementIndex, attrs.DefaultPKey)
	}
	p.Update(func(s *hw.Port) {
		s.NeighborGUID = guid
		s.NeighborPort = p.peer.Num
		s.NeighborType = far.Info.Type
		s.MgmtAllowed = hasAdapter
		s.TxWidth, s.RxWidth = s.WidthActive, s.WidthActive
		s.DowngradeEnabled = s.WidthSupported
		s.ActiveOptimize = false
		if s.InitReason >= stl.InitOutsidePolicy {
			s.InitReason = stl.InitLinkUp
		}
		if p.Node.IsSwitch() {
			s.LID, s.LMC = 0, 0
			s.EnforceInbound, s.EnforceOutbound = hasAdapter, hasAdapter
		}
	})
}

// noteNoCommonRate notes at both ends of an Omni-Path cable that they enable no common
// width or speed. They go on polling, so that a manager can mend that.
func (p *Port) noteNoCommonRate(commonWidth attrs.Width) {
	if !p.isOmniPath() || p.peer == nil {
		return
	}
	why := stl.OfflineSpeedPolicy
	if commonWidth == 0 {
		why = stl.OfflineWidthPolicy
	}
	for _, end := range []*Port{p, p.peer} {
		end.Update(func(s *hw.Port) { s.OfflineReason = why })
	}
}

// managementIndex is where a P_Key table holds the full management key.
const managementIndex = 2

func (p *Port) setPKey(index int, key attrs.PKey) {
	entry := binary.BigEndian.AppendUint16(nil, uint16(key))
	_ = p.Node.Chip.WriteTable(hw.Table{Kind: hw.PKeys, Port: p.Num}, index*pkeySize, entry) // every Omni-Path port has it
}

// signalNeighbor tells the partner on an Omni-Path link of a command that p has taken.
func (p *Port) signalNeighbor(c hw.Command) {
	if !p.up || p.peer == nil || !p.isOmniPath() {
		return
	}
	far := p.peer
	switch c {
	case hw.Arm:
		far.Update(func(s *hw.Port) { s.NeighborNormal = true })
	case hw.Activate:
		if s := far.State(); s.ActiveOptimize && s.State == attrs.Armed {
			far.Update(func(s *hw.Port) { s.Apply(hw.Activate) })
			far.Node.Raise(hw.Event{Kind: hw.LinkActivated, Port: far.Num})
			far.noteActive()
		}
	case hw.Poll:
		far.Update(func(s *hw.Port) { s.Lose(0, stl.DownBounce) })
	case hw.Disable:
		far.Update(func(s *hw.Port) { s.Lose(0, stl.DownDisabled) })
	}
}

// bounce is a port's own decision to train its link again.
func (p *Port) bounce(why stl.DownReason) {
	p.Update(func(s *hw.Port) { s.Lose(why, 0) })
	p.peer.Update(func(s *hw.Port) { s.Lose(0, why) })
	p.loseBothEnds()
	p.trainSoon()
}

var oneLaneLess = map[attrs.Width]attrs.Width{
	attrs.Width4x: attrs.Width3x,
	attrs.Width3x: attrs.Width2x,
	attrs.Width2x: attrs.Width1x,
}

// CanLoseLane reports whether p is one end of a trained Omni-Path link.
func (p *Port) CanLoseLane() bool { return p.isOmniPath() && p.up && p.peer != nil }

// loseLane breaks one of the lanes that p receives on. The link trains again,
// with all of them, unless both ends allow the width that is left.
func (p *Port) loseLane() {
	left := oneLaneLess[p.State().RxWidth]
	for _, end := range []*Port{p, p.peer} {
		if end.State().DowngradeEnabled&left == 0 {
			end.bounce(stl.DownWidthPolicy)
			return
		}
	}
	p.Update(func(s *hw.Port) { s.RxWidth = left })
	p.peer.Update(func(s *hw.Port) { s.TxWidth = left })
	for _, end := range []*Port{p, p.peer} {
		end.Node.Raise(hw.Event{Kind: hw.WidthDowngraded, Port: end.Num})
	}
}

// takeErrorAction bounces an Omni-Path link if its PortErrorAction names the error.
func (p *Port) takeErrorAction(why stl.DownReason) {
	actionBit := uint32(1) << (why - 1)
	if p.CanLoseLane() && p.linkSettings().PortErrorAction()&actionBit != 0 {
		p.bounce(why)
	}
}

func (p *Port) linkSettings() *stl.PortInfo {
	settings := new(stl.PortInfo)
	_ = p.Node.Chip.ReadTable(hw.Table{Kind: hw.LinkSettings, Port: p.Num}, 0, settings[:])
	return settings
}

// admitsSMP is an Omni-Path node's check of an SMP that ends there: only a full
// member of the management partition may ask anything of another node.
func (p *Port) admitsSMP(packet *Packet) bool {
	if packet.Local || !isRequestForNode(packet.MAD) {
		return true
	}
	if packet.PKey == attrs.DefaultPKey && p.End().matchingPKey(packet.PKey) != 0 {
		return true
	}
	p.End().count(hw.RcvConstraintErrors)
	return false
}

// isForOwnPort reports whether a packet from p's software names no LID, which is
// how Omni-Path's tools read the counters of a port that is not Active.
func (p *Port) isForOwnPort(packet *Packet) bool {
	return packet.DLID == attrs.PermissiveLID && p.isOmniPath()
}
