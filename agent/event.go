package agent

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
	"github.com/smad/smad/traps"
)

// onEvent does what a device event calls for.
func (a *Agent) onEvent(e hw.Event) {
	switch e.Kind {
	case hw.Reset:
		a.onReset()
	case hw.DescriptionChanged:
		a.raiseEverywhere(traps.Notice{Trap: attrs.TrapLocalChange, Changes: attrs.ChangedDescription})
	case hw.SystemImageGUIDChanged:
		a.raiseEverywhere(traps.Notice{Trap: attrs.TrapSystemImageGUID})
	default:
		if a.info.HasPort(e.Port) {
			a.onPortEvent(&e)
		} else {
			a.fail(fmt.Errorf("event %d names port %d, which does not exist", e.Kind, e.Port))
		}
	}
}

func (a *Agent) onPortEvent(e *hw.Event) {
	switch e.Kind {
	case hw.PortReset:
		a.onPortReset(e.Port)
	case hw.MKeyChanged:
		a.onMKeyChange(e.Port)
	case hw.LinkChanged:
		a.onLinkChange(e.Port)
	case hw.LinkActivated:
		a.stateChanged(e.Port)
	case hw.BadPKey:
		a.onBadPKey(e.Port, e.Packet)
	case hw.BadQKey:
		a.onBadQKey(e.Port, e.Packet)
	case hw.WidthEnabledChanged:
		a.onLinkAbilityChange(e.Port, attrs.ChangedWidthEnabled)
	case hw.SpeedEnabledChanged:
		a.onLinkAbilityChange(e.Port, attrs.ChangedSpeedEnabled)
	default:
		if notice, ok := a.noticeOf(e); ok {
			a.raise(a.info.EndPort(e.Port), notice)
		}
	}
}

// noticeOf returns the notice of an event that calls for nothing else, and
// whether this kind of node raises it.
func (a *Agent) noticeOf(e *hw.Event) (traps.Notice, bool) {
	switch e.Kind {
	case hw.LinkIntegrity:
		return traps.Notice{Trap: attrs.TrapLinkIntegrity, Port: e.Port}, true
	case hw.BufferOverrun:
		return traps.Notice{Trap: attrs.TrapBufferOverrun, Port: e.Port}, true
	case hw.FlowWatchdog:
		return traps.Notice{Trap: attrs.TrapFlowWatchdog, Port: e.Port}, a.isSwitch()
	case hw.ServicesChanged:
		return traps.Notice{Trap: attrs.TrapLocalChange}, true
	case hw.DowngradeEnabledChanged:
		return traps.Notice{Trap: attrs.TrapLocalChange, Changes: stl.ChangedDowngradeEnabled}, a.isOmniPath()
	case hw.WidthDowngraded:
		return traps.Notice{Trap: attrs.TrapLinkWidth, Port: e.Port}, a.isOmniPath() && a.isSwitch()
	case hw.GIDAdded:
		return traps.Notice{Trap: attrs.TrapGIDInService, GID: e.GID}, true
	case hw.GIDRemoved:
		return traps.Notice{Trap: attrs.TrapGIDOutOfService, GID: e.GID}, true
	case hw.MulticastCreated:
		return traps.Notice{Trap: attrs.TrapMulticastCreated, GID: e.GID}, true
	case hw.MulticastDeleted:
		return traps.Notice{Trap: attrs.TrapMulticastDeleted, GID: e.GID}, true
	}
	return traps.Notice{}, false
}

func (a *Agent) raiseEverywhere(n traps.Notice) {
	for i := range a.ends {
		a.raise(a.endNum(i), n)
	}
}

// onReset forgets all that belonged to the device's life before its reset.
func (a *Agent) onReset() {
	if a.perf != nil {
		a.perf.Reset()
	}
	a.localStateChange = false
	for n := range a.info.Ports() {
		a.onPortReset(n)
	}
}

func (a *Agent) onPortReset(n attrs.PortNum) {
	a.cancelLinkDrop(n)
	if !a.isEndPort(n) {
		return
	}
	a.onMKeyChange(n)
	end := a.end(n)
	if end.backlog != nil {
		end.backlog.traps.Clear()
		end.backlog.notices = traps.Log{}
	}
	end.congestion = nil
	end.dropped.badPKeys = 0
	end.dropped.badQKeys = 0
	a.updateService(n)
}

// onMKeyChange forgets the old key's lease timer and violations.
func (a *Agent) onMKeyChange(n attrs.PortNum) {
	end := a.end(n)
	end.guard = mkey.Guard{}
	if end.backlog != nil {
		end.backlog.undo = undo{} // the key that it would bring back has been replaced too
	}
}

func (a *Agent) onLinkChange(n attrs.PortNum) {
	a.stateChanged(n)
	if a.isSwitch() {
		a.raise(0, traps.Notice{Trap: attrs.TrapLinkState})
	}
}

// onLinkAbilityChange derives the masks again, since what a port supports may
// have changed with what it has enabled. The trap carries them.
func (a *Agent) onLinkAbilityChange(n attrs.PortNum, changes attrs.LocalChanges) {
	if err := a.deriveCapabilities(); err != nil {
		a.fail(err)
	}
	a.raise(a.info.EndPort(n), traps.Notice{Trap: attrs.TrapLocalChange, Changes: changes})
}

func (a *Agent) onBadQKey(n attrs.PortNum, bad hw.BadPacket) {
	notice := badPacketNotice(attrs.TrapBadQKey, &bad)
	notice.QKey = bad.QKey
	a.raise(a.info.EndPort(n), notice)
}

func (a *Agent) onBadPKey(n attrs.PortNum, bad hw.BadPacket) {
	end := a.info.EndPort(n)
	if a.suppressesPKeyTrap(end, bad.DLID) {
		return
	}
	notice := badPacketNotice(attrs.TrapBadPKey, &bad)
	notice.PKey = bad.PKey
	if n != end {
		notice.Trap = attrs.TrapSwitchBadPKey
		notice.Port = n
	}
	a.raise(end, notice)
}

// suppressesPKeyTrap reports whether end port n keeps quiet about a packet to this LID.
func (a *Agent) suppressesPKeyTrap(n attrs.PortNum, to attrs.LID) bool {
	if !to.IsMulticast() {
		return false
	}
	p, err := a.dev.Port(n)
	if err != nil {
		a.fail(err)
		return false
	}
	// On Omni-Path a port may own a LID that looks like a 16-bit multicast one.
	return p.MulticastPKeyTrapSuppression != 0 && !p.OwnsLID(to)
}

func badPacketNotice(trap attrs.Trap, bad *hw.BadPacket) traps.Notice {
	return traps.Notice{
		Trap: trap, SLID: bad.SLID, DLID: bad.DLID, SL: bad.SL,
		SourceQP: bad.SourceQP, DestQP: bad.DestQP, GID: bad.SourceGID, DestGID: bad.DestGID,
	}
}
