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
	size:  len(stl.PortStateInfo{}),
	units: (*Agent).portUnits,
	get:   (*Agent).getPortStateInfo,
	set:   (*Agent).setPortStateInfo,
}

func (a *Agent) getPortStateInfo(r *request, port int, data []byte) error {
	p, err := a.portForReply(r, attrs.PortNum(port))
	if err != nil {
		return err
	}
	out := (*stl.PortStateInfo)(data)
	putStates((*stl.PortStates)(out.States()), &p)
	out.SetDowngradeTxActive(stl.NewWidth(p.TxWidth))
	out.SetDowngradeRxActive(stl.NewWidth(p.RxWidth))
	return nil
}

// setPortStateInfo follows __subn_set_opa_psi in hfi1.
func (a *Agent) setPortStateInfo(r *request, port int, data []byte) error {
	n := attrs.PortNum(port)
	p, err := a.portAfterReply(n)
	if err != nil {
		return err
	}
	change, err := a.stlStateCommand(r, n, &p, (*stl.PortStates)(data))
	if err != nil {
		return err
	}
	_, err = a.changeState(r, n, change)
	return err
}

// portForReply reads a port for a reply. A Get may start its configuration, as
// in __subn_get_opa_portinfo in hfi1.
func (a *Agent) portForReply(r *request, n attrs.PortNum) (hw.Port, error) {
	p, err := a.portAfterReply(n)
	if err == nil && !r.isSet {
		err = a.startConfiguration(r, n, &p)
	}
	return p, err
}

// startConfiguration marks port n, whose state is p, if the request asks for that.
func (a *Agent) startConfiguration(r *request, n attrs.PortNum, p *hw.Port) error {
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

// stlStateCommand returns what the two state fields of a Set ask of port n, or 0.
// It follows port_states_transition_allowed and set_port_states in hfi1, but takes
// an echo of the present states as no change, where hfi1 refuses some.
func (a *Agent) stlStateCommand(r *request, n attrs.PortNum, p *hw.Port, in *stl.PortStates) (hw.Command, error) {
	state := in.PortState()
	phys := in.PhysState()
	if state == attrs.Init || state == attrs.Armed {
		if err := a.startConfiguration(r, n, p); err != nil {
			return 0, err
		}
	}
	if state == p.State && phys == p.Phys {
		return 0, nil // an echo
	}
	if phys == 0 || phys == attrs.LinkUp && p.Phys == attrs.LinkUp {
		return logicalCommand(r, n, p, state), nil
	}
	if !r.check(a.info.HasLink(n), "PortPhysicalState") {
		return 0, nil
	}
	staysDown := state == attrs.Down && p.State == attrs.Down
	if !r.check(state == 0 || staysDown, "PortState") {
		return 0, nil
	}
	return physicalCommand(r, p, phys), nil
}

// logicalCommand follows logical_transition_allowed in hfi1. Unlike on InfiniBand, a
// port with a cable waits for its partner, and only a physical state takes a link down.
func logicalCommand(r *request, n attrs.PortNum, p *hw.Port, state attrs.PortState) hw.Command {
	hasPartner := n != 0
	switch {
	case state == attrs.Down && p.Phys == attrs.Polling:
		return hw.Poll
	case state == attrs.Armed && p.State == attrs.Init:
		if r.check(p.ConfigurationStarted || !hasPartner, "IsSMConfigurationStarted") {
			return hw.Arm
		}
	case state == attrs.Active && p.State == attrs.Armed:
		if r.check(p.NeighborNormal || !hasPartner, "NeighborNormal") {
			return hw.Activate
		}
	case state == attrs.Armed && p.State == attrs.Active:
		// The port has followed its partner to Active since it was armed.
	default:
		r.check(state == 0 || state == p.State, "PortState")
	}
	return 0
}

// physicalCommand follows physical_transition_allowed in hfi1.
func physicalCommand(r *request, p *hw.Port, phys attrs.PhysState) hw.Command {
	settled := p.Phys != attrs.Training && p.Phys != attrs.ErrorRecovery
	settable := phys == attrs.Polling || phys == attrs.Disabled
	if !r.check(settled && settable, "PortPhysicalState") {
		return 0
	}
	switch {
	case phys == attrs.Disabled:
		return hw.Disable
	case p.Phys == attrs.Offline:
		return 0 // only the hardware can end Offline
	}
	return hw.Poll
}
