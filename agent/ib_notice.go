package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

func (a *Agent) putIBTrap(p *hw.Packet, n traps.Notice, end hw.Port) error {
	return a.putNotice((*attrs.Notice)(p.MAD.Data()), &n, p.Port, &end)
}

func (a *Agent) getNotice(r *request) error { return a.showNotice(r, &a.backlogOf(r.end).notices) }

func (a *Agent) setNotice(r *request) error {
	removeNotices(r, &a.backlogOf(r.end).notices)
	return nil
}

// showNotice answers with the oldest notice of a log, and leaves it there.
func (a *Agent) showNotice(r *request, log *traps.Log) error {
	n, count, toggle := log.Head()
	out := (*attrs.Notice)(r.data)
	out.SetCount(uint16(count))
	out.SetToggle(toggle)
	if count == 0 {
		out.SetType(attrs.NoticeEmpty)
		return nil
	}
	// A key that was wrong here may be right elsewhere, so only this port's manager sees it.
	if r.hasKey {
		n.SMP.MKey = a.showableKey(n.SMP.MKey)
	} else {
		n.SMP.MKey = 0
	}
	end, err := a.dev.Port(r.end)
	if err != nil {
		return err
	}
	return a.putNotice(out, &n, r.end, &end)
}

// removeNotices does what a Set(Notice) asks. Neither Linux nor opensm has this
// queue; opa-ff's ib_mad.h describes its toggle.
func removeNotices(r *request, log *traps.Log) {
	in := (*attrs.Notice)(r.data)
	log.Remove(int(in.Count()), in.Toggle())
}

// putNotice writes a notice of the end port with this number and state.
func (a *Agent) putNotice(out *attrs.Notice, n *traps.Notice, number attrs.PortNum, end *hw.Port) error {
	putGeneric(out, n, a.info.Type, end.LID)
	details := out.Details()
	switch n.Trap {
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
		d.SetCapabilityMask(a.capMask(number, end))
		d.SetCapabilityMask2(a.caps2)
	case attrs.TrapSystemImageGUID:
		return a.putSystemImage((*attrs.SystemImageDetails)(details), end.LID)
	case attrs.TrapBadMKey:
		putBadMKey((*attrs.BadMKeyDetails)(details), n)
	case attrs.TrapBadCCKey:
		putBadCCKey((*attrs.BadCCKeyDetails)(details), n)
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
