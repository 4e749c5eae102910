package fabric

import (
	"encoding/binary"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

const (
	pkeySize      = 2
	pkeysPerBlock = 32
)

// PKeys yields the port's P_Key table, empty slots included.
func (p *Port) PKeys(yield func(int, attrs.PKey) bool) {
	table := hw.Table{Kind: hw.PKeys, Port: p.Num}
	count := p.Node.Info.TableSize(table) / pkeySize
	for first := 0; first < count; first += pkeysPerBlock {
		inBlock := min(pkeysPerBlock, count-first)
		block := p.Node.Fabric.scratch[:inBlock*pkeySize]
		_ = p.Node.Chip.ReadTable(table, first*pkeySize, block) // the table has this range
		for i := range inBlock {
			key := attrs.PKey(binary.BigEndian.Uint16(block[i*pkeySize:]))
			if !yield(first+i, key) {
				return
			}
		}
	}
}

// DefaultPKey returns the key that the port sends with unless told otherwise:
// its best in the default partition, or else its first.
func (p *Port) DefaultPKey() (best attrs.PKey) {
	for i, key := range p.PKeys {
		if key == attrs.DefaultPKey {
			return key
		}
		if i == 0 || key == attrs.LimitedPKey {
			best = key
		}
	}
	return best
}

// matchingPKey returns the entry of p's table that takes a packet with this key, or 0.
func (p *Port) matchingPKey(key attrs.PKey) attrs.PKey {
	for _, entry := range p.PKeys {
		if entry.Admits(key) {
			return entry
		}
	}
	return 0
}

// neighborMaySend reports whether a switch port lets its neighbour send with
// this key: a limited member may not claim to be a full one.
func (p *Port) neighborMaySend(key attrs.PKey) bool {
	if key&^attrs.FullMember == 0 {
		return false
	}
	for _, entry := range p.PKeys {
		if entry == key || entry == key|attrs.FullMember {
			return true
		}
	}
	return false
}

// checkKeys is an end port's check of a packet that is not an SMP. Only QP 1
// has a known Q_Key.
func (p *Port) checkKeys(packet *Packet) Reason {
	key := packet.PKey
	if packet.Local && len(packet.MAD) > 0 {
		key |= attrs.FullMember // a port may always ask itself
	}
	if p.matchingPKey(key) == 0 {
		p.Update(func(s *hw.Port) { countViolation(&s.PKeyViolations) })
		p.raiseBadKey(hw.BadPKey, packet)
		return BadPKey
	}
	if packet.DestQP == generalQP && packet.QKey != attrs.GeneralQKey {
		p.Update(func(s *hw.Port) { countViolation(&s.QKeyViolations) })
		p.raiseBadKey(hw.BadQKey, packet)
		return BadQKey
	}
	return ""
}

func countViolation(count *uint16) {
	if *count < math.MaxUint16 {
		*count++
	}
}

func (p *Port) raiseBadKey(kind hw.EventKind, packet *Packet) {
	bad := hw.BadPacket{
		SLID:     packet.SLID,
		DLID:     packet.DLID,
		SourceQP: packet.SourceQP,
		DestQP:   packet.DestQP,
		PKey:     packet.PKey,
		QKey:     packet.QKey,
		SL:       packet.SL,
	}
	if packet.GRH != nil {
		bad.SourceGID, bad.DestGID = packet.GRH.Source, packet.GRH.Dest
	}
	p.Node.Raise(hw.Event{Kind: kind, Port: p.Num, Packet: bad})
}
