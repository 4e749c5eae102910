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
	putGeneric(out, n, a.info.Type, end.LID)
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
		d := (*attrs.BadKeyDetails)(details)
		putBadPacket(d, n)
		d.SetKey(badKey(n))
	case attrs.TrapSwitchBadPKey:
		d := (*attrs.SwitchPKeyDetails)(details)
		putBadPacket(d, n)
		d.SetDataValid(switchPKeyValid(n))
		d.SetPKey(n.PKey)
		d.SetSwitchLID(end.LID)
		d.SetPort(n.Port)
	}
	return nil
}
