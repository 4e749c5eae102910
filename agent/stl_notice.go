package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

func (a *Agent) putSTLTrap(p *hw.Packet, n traps.Notice, end hw.Port) error {
	p.PKey = a.sendingKey(p.Port)
	out := (*stl.Notice)(p.MAD.Data())
	putGeneric(out, &n, a.info.Type, end.LID)
	out.SetIssuerGID(end.Prefix.GID(end.GUID))
	widenLIDs(&n, &end)
	details := out.Details()
	switch n.Trap {
	case attrs.TrapGIDInService, attrs.TrapGIDOutOfService, attrs.TrapMulticastCreated, attrs.TrapMulticastDeleted:
		(*stl.GIDDetails)(details).SetGID(n.GID)
	case attrs.TrapLinkState, attrs.TrapLinkIntegrity, attrs.TrapBufferOverrun, attrs.TrapFlowWatchdog, attrs.TrapLinkWidth:
		d := (*stl.LinkDetails)(details)
		d.SetLID(end.LID)
		d.SetPort(n.Port)
	case attrs.TrapLocalChange:
		d := (*stl.LocalChangeDetails)(details)
		d.SetLID(end.LID)
		d.SetChanges(n.Changes)
		d.SetCapabilityMask(a.stlCapMask(p.Port, &end))
		d.SetCapabilityMask3(a.capMask3())
	case attrs.TrapSystemImageGUID:
		return a.putSystemImage((*stl.SystemImageDetails)(details), end.LID)
	case attrs.TrapBadMKey:
		putBadMKey((*stl.BadMKeyDetails)(details), &n)
	case attrs.TrapBadPKey, attrs.TrapBadQKey:
		d := (*stl.BadKeyDetails)(details)
		putBadPacket(d, &n)
		d.SetKey(badKey(&n))
	case attrs.TrapSwitchBadPKey:
		d := (*stl.SwitchPKeyDetails)(details)
		putBadPacket(d, &n)
		d.SetDataValid(switchPKeyValid(&n))
		d.SetPKey(n.PKey)
	}
	return nil
}

// widenLIDs gives a notice's LIDs their 32-bit forms. A LID from 0xc000 on is a
// multicast one only as a destination, and only if the port does not own it.
func widenLIDs(n *traps.Notice, end *hw.Port) {
	if n.SLID == attrs.PermissiveLID {
		n.SLID = stl.PermissiveLID
	}
	if n.SMP.DrSLID == attrs.PermissiveLID {
		n.SMP.DrSLID = stl.PermissiveLID
	}
	if !end.OwnsLID(n.DLID) {
		n.DLID = stl.WideLID(n.DLID)
	}
}
