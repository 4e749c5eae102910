package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/traps"
)

// The two dialects put the same fields of a notice in different places.
type (
	noticeView interface {
		SetIsGeneric(bool)
		SetType(attrs.NoticeType)
		SetProducer(attrs.NodeType)
		SetTrap(attrs.Trap)
		SetIssuerLID(attrs.LID)
	}
	badMKeyView interface {
		SetLID(attrs.LID)
		SetDrSLID(attrs.LID)
		SetMethod(attrs.Method)
		SetAttributeID(attrs.ID)
		SetModifier(uint32)
		SetMKey(attrs.MKey)
		SetDirected(bool)
		SetTruncated(bool)
		SetHopCount(uint8)
		ReturnPath() []byte
	}
	systemImageView interface {
		SetLID(attrs.LID)
		SetSystemImageGUID(attrs.GUID)
	}
	badPacketView interface {
		SetSLID(attrs.LID)
		SetDLID(attrs.LID)
		SetSL(uint8)
		SetSourceQP(attrs.QP)
		SetDestQP(attrs.QP)
		SetSourceGID(attrs.GID)
		SetDestGID(attrs.GID)
	}
)

func putGeneric(out noticeView, n *traps.Notice, producer attrs.NodeType, issuer attrs.LID) {
	out.SetIsGeneric(true)
	out.SetType(n.Trap.Type())
	out.SetProducer(producer)
	out.SetTrap(n.Trap)
	out.SetIssuerLID(issuer)
}

func (a *Agent) putSystemImage(d systemImageView, issuer attrs.LID) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	d.SetLID(issuer)
	d.SetSystemImageGUID(node.SystemImageGUID)
	return nil
}

func putBadMKey(d badMKeyView, n *traps.Notice) {
	smp := &n.SMP
	room := uint8(len(smp.ReturnPath))
	d.SetLID(n.SLID)
	d.SetDrSLID(smp.DrSLID)
	d.SetMethod(smp.Method)
	d.SetAttributeID(smp.Attribute)
	d.SetModifier(smp.Modifier)
	d.SetMKey(smp.MKey)
	d.SetDirected(smp.Directed)
	d.SetTruncated(smp.HopCount > room)
	d.SetHopCount(min(smp.HopCount, room))
	copy(d.ReturnPath(), smp.ReturnPath[:])
}

func putBadPacket(d badPacketView, n *traps.Notice) {
	d.SetSLID(n.SLID)
	d.SetDLID(n.DLID)
	d.SetSL(n.SL)
	d.SetSourceQP(n.SourceQP)
	d.SetDestQP(n.DestQP)
	d.SetSourceGID(n.GID)
	d.SetDestGID(n.DestGID)
}

// badKey returns the key of trap 257 or 258; only one of the two is set.
func badKey(n *traps.Notice) uint32 { return uint32(n.PKey) | uint32(n.QKey) }

// switchPKeyValid returns trap 259's validity flags, one per field from the
// most significant bit down. Omni-Path's headers give that order; no public
// source gives InfiniBand's.
func switchPKeyValid(n *traps.Notice) uint16 {
	const lidsToQPs = 0xfc00
	const gids = 0x0300
	if n.GID == (attrs.GID{}) {
		return lidsToQPs
	}
	return lidsToQPs | gids
}
