package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

func (a *Agent) stlTrap(p *hw.Packet, n traps.Notice, end hw.Port) error {
	p.PKey = a.sendingKey(p.Port)
	out := (*stl.Notice)(p.MAD.Data())
	putGeneric(out, &n, a.info.Type, end.LID)
	out.SetIssuerGID(end.Prefix.GID(end.GUID))
	n.SLID, n.DLID, n.SMP.DrSLID = stl.WideLID(n.SLID), stl.WideLID(n.DLID), stl.WideLID(n.SMP.DrSLID)
	switch details := out.Details(); n.Trap {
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
		d.SetCapabilityMask(a.stlCapMask(&end))
		d.SetCapabilityMask3(a.capMask3())
	case attrs.TrapSystemImageGUID:
		node, err := a.dev.Node()
		d := (*stl.SystemImageDetails)(details)
		d.SetSystemImageGUID(node.SystemImageGUID)
		d.SetLID(end.LID)
		return err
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
