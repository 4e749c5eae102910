package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// startsConfiguration, in the modifier of PortInfo and PortStateInfo, marks the
// link as the one that the manager is configuring. A link that trains again
// loses the mark, so it cannot be armed with the settings of another.
const startsConfiguration = 1 << 9

var stlPortStates = series{
	size: len(stl.PortStateInfo{}), units: (*Agent).portUnits,
	get: func(a *Agent, r *request, port int, data []byte) error {
		p, err := a.observe(r, attrs.PortNum(port))
		out := (*stl.PortStateInfo)(data)
		putStates((*stl.PortStates)(out.States()), &p)
		out.SetDowngradeTxActive(stl.NewWidth(p.TxWidth))
		out.SetDowngradeRxActive(stl.NewWidth(p.RxWidth))
		return err
	},
	set: func(a *Agent, r *request, port int, data []byte) error {
		p, err := a.portAfterReply(attrs.PortNum(port))
		if err != nil {
			return err
		}
		var v verdict
		return v.or(a.requestStates(&v, r, attrs.PortNum(port), &p, (*stl.PortStates)(data)))
	},
}

// observe reads a port for a reply, after a Get's mark.
func (a *Agent) observe(r *request, n attrs.PortNum) (hw.Port, error) {
	p, err := a.portAfterReply(n)
	if err == nil && !r.isSet {
		err = a.mark(r, n, &p)
	}
	return p, err
}

// mark starts the configuration of port n if the request asks for that.
func (a *Agent) mark(r *request, n attrs.PortNum, p *hw.Port) error {
	if r.modifier&startsConfiguration == 0 || p.State != attrs.Init || p.ConfigurationStarted {
		return nil
	}
	p.Apply(hw.StartConfiguration)
	return a.dev.Control(n, hw.StartConfiguration)
}

func putStates(out *stl.PortStates, p *hw.Port) {
	out.SetPortState(p.State)
	out.SetPhysState(p.Phys)
	out.SetLEDEnabled(p.LED)
	out.SetIsSMConfigurationStarted(p.ConfigurationStarted)
	out.SetNeighborNormal(p.NeighborNormal)
	reason := p.OfflineReason
	if reason == 0 && p.Phys == attrs.Disabled {
		reason = stl.OfflineDisabled
	}
	out.SetOfflineDisabledReason(reason)
}

// requestStates does what the two state fields of a Set ask of port n.
func (a *Agent) requestStates(v *verdict, r *request, n attrs.PortNum, p *hw.Port, in *stl.PortStates) error {
	state, phys := in.PortState(), in.PhysState()
	if state == attrs.Init || state == attrs.Armed {
		if err := a.mark(r, n, p); err != nil {
			return err
		}
	}
	var c hw.Command
	switch {
	case state == p.State && phys == p.Phys: // an echo
	case phys == 0 || phys == attrs.LinkUp && p.Phys == attrs.LinkUp:
		c = logicalCommand(v, p, state, n != 0)
	case v.check(a.info.HasLink(n), "PortPhysicalState") && v.check(state == 0 || state == attrs.Down && p.State == attrs.Down, "PortState"):
		c = physicalCommand(v, p, phys)
	}
	if c == 0 {
		return nil
	}
	return a.changeState(r, n, c)
}

// logicalCommand differs from InfiniBand's rules in that a port with a cable
// waits for its partner, and that only a physical state takes a link down.
func logicalCommand(v *verdict, p *hw.Port, state attrs.PortState, hasPartner bool) hw.Command {
	switch {
	case state == attrs.Down && p.Phys == attrs.Polling:
		return hw.Poll
	case state == attrs.Armed && p.State == attrs.Init:
		return when(v.check(p.ConfigurationStarted || !hasPartner, "IsSMConfigurationStarted"), hw.Arm)
	case state == attrs.Active && p.State == attrs.Armed:
		return when(v.check(p.NeighborNormal || !hasPartner, "NeighborNormal"), hw.Activate)
	}
	// A port that was armed may have followed its partner to Active since.
	v.check(state == 0 || state == p.State || state == attrs.Armed && p.State == attrs.Active, "PortState")
	return 0
}

func physicalCommand(v *verdict, p *hw.Port, phys attrs.PhysState) hw.Command {
	settled := p.Phys != attrs.Training && p.Phys != attrs.ErrorRecovery
	switch {
	case !v.check(settled && (phys == attrs.Polling || phys == attrs.Disabled), "PortPhysicalState"):
		return 0
	case phys == attrs.Disabled:
		return hw.Disable
	}
	return when(p.Phys != attrs.Offline, hw.Poll) // only the hardware can end Offline
}
