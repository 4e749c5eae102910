package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

func (a *Agent) ibTrap(p *hw.Packet, n traps.Notice, end hw.Port) error {
	return a.putNotice((*attrs.Notice)(p.MAD.Data()), &n, &end)
}

// getNotice shows the oldest notice, and leaves it queued.
func (a *Agent) getNotice(r *request) error {
	n, count, toggle := a.end(r.end).notices.Head()
	out := (*attrs.Notice)(r.data)
	out.SetCount(uint16(count))
	out.SetToggle(toggle)
	if count == 0 {
		out.SetType(attrs.NoticeEmpty)
		return nil
	}
	if r.hideKey {
		n.SMP.MKey = 0 // a key that was wrong here may be right later, or elsewhere
	}
	end, err := a.dev.Port(r.end)
	if err != nil {
		return err
	}
	return a.putNotice(out, &n, &end)
}

func (a *Agent) setNotice(r *request) error {
	in := (*attrs.Notice)(r.data)
	a.end(r.end).notices.Remove(int(in.Count()), in.Toggle())
	return nil
}

func (a *Agent) putNotice(out *attrs.Notice, n *traps.Notice, end *hw.Port) error {
	out.SetIsGeneric(true)
	out.SetType(n.Trap.Type())
	out.SetProducer(a.info.Type)
	out.SetTrap(n.Trap)
	out.SetIssuerLID(end.LID)
	switch details := out.Details(); n.Trap {
	case attrs.TrapGIDInService, attrs.TrapGIDOutOfService, attrs.TrapMulticastCreated, attrs.TrapMulticastDeleted:
		(*attrs.GIDDetails)(details).SetGID(n.GID)
	case attrs.TrapLinkState:
		(*attrs.LinkStateDetails)(details).SetLID(end.LID)
	case attrs.TrapLinkIntegrity, attrs.TrapBufferOverrun, attrs.TrapFlowWatchdog:
		d := (*attrs.PortErrorDetails)(details)
		d.SetLID(end.LID)
		d.SetPort(n.Port)
	case attrs.TrapLocalChange:
		d := (*attrs.LocalChangeDetails)(details)
		d.SetLID(end.LID)
		d.SetOtherLocalChanges(n.Changes != 0)
		d.SetChanges(n.Changes)
		d.SetCapabilityMask(a.capMask(end))
		d.SetCapabilityMask2(a.caps2)
	case attrs.TrapSystemImageGUID:
		node, err := a.dev.Node()
		d := (*attrs.SystemImageDetails)(details)
		d.SetLID(end.LID)
		d.SetSystemImageGUID(node.SystemImageGUID)
		return err
	case attrs.TrapBadMKey:
		putBadMKey((*attrs.BadMKeyDetails)(details), n)
	case attrs.TrapBadPKey, attrs.TrapBadQKey:
		putBadKey((*attrs.BadKeyDetails)(details), n)
	case attrs.TrapSwitchBadPKey:
		putSwitchPKey((*attrs.SwitchPKeyDetails)(details), n, end.LID)
	}
	return nil
}

func putBadMKey(d *attrs.BadMKeyDetails, n *traps.Notice) {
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

func putBadKey(d *attrs.BadKeyDetails, n *traps.Notice) {
	d.SetSLID(n.SLID)
	d.SetDLID(n.DLID)
	d.SetKey(uint32(n.PKey) | uint32(n.QKey)) // only one of them is set
	d.SetSL(n.SL)
	d.SetSourceQP(n.SourceQP)
	d.SetDestQP(n.DestQP)
	d.SetSourceGID(n.GID)
	d.SetDestGID(n.DestGID)
}

// switchPKeyValid returns trap 259's validity flags, one per field from the
// most significant bit down. Omni-Path's headers give that order; no public
// source gives InfiniBand's.
func switchPKeyValid(n *traps.Notice) uint16 {
	const lidsToQPs, gids = 0xfc00, 0x0300
	return lidsToQPs | when[uint16](n.GID != attrs.GID{}, gids)
}

func putSwitchPKey(d *attrs.SwitchPKeyDetails, n *traps.Notice, switchLID attrs.LID) {
	d.SetDataValid(switchPKeyValid(n))
	d.SetSLID(n.SLID)
	d.SetDLID(n.DLID)
	d.SetPKey(n.PKey)
	d.SetSL(n.SL)
	d.SetSourceQP(n.SourceQP)
	d.SetDestQP(n.DestQP)
	d.SetSourceGID(n.GID)
	d.SetDestGID(n.DestGID)
	d.SetSwitchLID(switchLID)
	d.SetPort(n.Port)
}
