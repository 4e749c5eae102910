package fabric

import (
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// admitting returns the entry of p's table that takes a packet with this key, or 0.
func (p *Port) admitting(key attrs.PKey) attrs.PKey {
	for _, entry := range p.PKeys {
		if entry.Admits(key) {
			return entry
		}
	}
	return 0
}

// maySend reports whether a switch port lets its neighbour send with this key:
// a limited member may not claim to be a full one.
func (p *Port) maySend(key attrs.PKey) bool {
	for _, entry := range p.PKeys {
		if key&^attrs.FullMember != 0 && (entry == key || entry == key|attrs.FullMember) {
			return true
		}
	}
	return false
}

// checkKeys is an end port's check of a packet that is not an SMP. Only QP 1
// has a known Q_Key.
func (p *Port) checkKeys(packet *Packet) Reason {
	switch {
	case p.admitting(packet.PKey) == 0:
		p.Update(func(s *hw.Port) { s.PKeyViolations = saturate(s.PKeyViolations) })
		p.raiseBadKey(hw.BadPKey, packet)
		return BadPKey
	case packet.DestQP == 1 && packet.QKey != attrs.GeneralQKey:
		p.Update(func(s *hw.Port) { s.QKeyViolations = saturate(s.QKeyViolations) })
		p.raiseBadKey(hw.BadQKey, packet)
		return BadQKey
	}
	return ""
}

func saturate(count uint16) uint16 { return min(count, math.MaxUint16-1) + 1 }

func (p *Port) raiseBadKey(kind hw.EventKind, packet *Packet) {
	p.Node.Raise(hw.Event{Kind: kind, Port: p.Num, Packet: hw.BadPacket{
		SLID: packet.SLID, DLID: packet.DLID, SourceQP: packet.SourceQP, DestQP: packet.DestQP,
		PKey: packet.PKey, QKey: packet.QKey, SL: packet.SL,
	}})
}
