package agent

import (
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// onEvent raises the traps that a device event calls for.
func (a *Agent) onEvent(e *hw.Event) error {
	switch e.Kind {
	case hw.DescriptionChanged:
		return a.raiseEverywhere(traps.Notice{Trap: attrs.TrapLocalChange, Changes: attrs.ChangedDescription})
	case hw.SystemImageGUIDChanged:
		return a.raiseEverywhere(traps.Notice{Trap: attrs.TrapSystemImageGUID})
	}
	if !a.info.HasPort(e.Port) {
		return fmt.Errorf("event %d names port %d, which does not exist", e.Kind, e.Port)
	}
	var n traps.Notice
	switch e.Kind {
	case hw.LinkChanged:
		return a.onLinkChange(e.Port)
	case hw.BadPKey, hw.BadQKey:
		return a.onBadKey(e)
	case hw.LinkIntegrity:
		n = traps.Notice{Trap: attrs.TrapLinkIntegrity, Port: e.Port}
	case hw.BufferOverrun:
		n = traps.Notice{Trap: attrs.TrapBufferOverrun, Port: e.Port}
	case hw.FlowWatchdog:
		n = when(a.isSwitch(), traps.Notice{Trap: attrs.TrapFlowWatchdog, Port: e.Port})
	case hw.ServicesChanged:
		n = traps.Notice{Trap: attrs.TrapLocalChange}
	case hw.WidthEnabledChanged:
		n = traps.Notice{Trap: attrs.TrapLocalChange, Changes: attrs.ChangedWidthEnabled}
	case hw.SpeedEnabledChanged:
		n = traps.Notice{Trap: attrs.TrapLocalChange, Changes: attrs.ChangedSpeedEnabled}
	case hw.DowngradeEnabledChanged:
		n = when(a.isOmniPath(), traps.Notice{Trap: attrs.TrapLocalChange, Changes: stl.ChangedDowngradeEnabled})
	case hw.WidthDowngraded:
		n = when(a.isOmniPath() && a.isSwitch(), traps.Notice{Trap: attrs.TrapLinkWidth, Port: e.Port})
	case hw.LinkActivated:
		return a.stateChanged(e.Port)
	case hw.GIDAdded:
		n = traps.Notice{Trap: attrs.TrapGIDInService, GID: e.GID}
	case hw.GIDRemoved:
		n = traps.Notice{Trap: attrs.TrapGIDOutOfService, GID: e.GID}
	case hw.MulticastCreated:
		n = traps.Notice{Trap: attrs.TrapMulticastCreated, GID: e.GID}
	case hw.MulticastDeleted:
		n = traps.Notice{Trap: attrs.TrapMulticastDeleted, GID: e.GID}
	}
	if n.Trap == 0 {
		return nil
	}
	return a.raise(a.info.EndPort(e.Port), n)
}

func (a *Agent) raiseEverywhere(n traps.Notice) (err error) {
	for i := range a.ends {
		err = errors.Join(err, a.raise(a.endNum(i), n))
	}
	return err
}

func (a *Agent) onLinkChange(n attrs.PortNum) error {
	err := a.stateChanged(n)
	if a.isSwitch() {
		return errors.Join(err, a.raise(0, traps.Notice{Trap: attrs.TrapLinkState}))
	}
	return err
}

func (a *Agent) onBadKey(e *hw.Event) error {
	bad, end := &e.Packet, a.info.EndPort(e.Port)
	n := traps.Notice{
		Trap: attrs.TrapBadQKey, SLID: bad.SLID, DLID: bad.DLID, SL: bad.SL,
		SourceQP: bad.SourceQP, DestQP: bad.DestQP, GID: bad.SourceGID, DestGID: bad.DestGID,
	}
	if e.Kind == hw.BadQKey {
		n.QKey = bad.QKey
		return a.raise(end, n)
	}
	n.Trap, n.PKey = attrs.TrapBadPKey, bad.PKey
	if e.Port != end {
		n.Trap, n.Port = attrs.TrapSwitchBadPKey, e.Port
	}
	if bad.DLID.IsMulticast() {
		if p, err := a.dev.Port(end); err != nil || p.MulticastPKeyTrapSuppression != 0 {
			return err
		}
	}
	return a.raise(end, n)
}
