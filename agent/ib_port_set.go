package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// setPortInfo follows subn_set_portinfo in qib: it applies every valid field,
// even if another is invalid, and the state change last. Fields that do not
// apply to the port are ignored, since link_mgr_set_physp_pi in opensm echoes them.
func (a *Agent) setPortInfo(r *request) error {
	n, before, err := a.addressedPort(r)
	if err != nil {
		return err
	}
	in := (*attrs.PortInfo)(r.data)
	p := before
	a.takePortInfo(r, n, &p, in)
	var change hw.Command
	if a.info.HasLink(n) {
		change = stateCommand(r, &p, in.PortState(), in.PhysState())
	}
	if err := a.storePort(r, n, &before.PortConfig, &p.PortConfig); err != nil {
		return err
	}
	if a.isEndPort(n) {
		asks := endPortAsks{
			clearMKeyViolations: in.MKeyViolations() == 0,
			clearPKeyViolations: in.PKeyViolations() == 0,
			clearQKeyViolations: in.QKeyViolations() == 0,
			reregister:          in.ClientReregister() && a.caps&attrs.CapClientReregistration != 0,
		}
		if err := a.finishEndPort(r, &before, asks); err != nil {
			return err
		}
	}
	if change == 0 {
		return nil
	}
	changed, err := a.changeState(r, n, change)
	// lid_mgr_set_physp_pi in opensm adds Down to the Set that gives an adapter its LID,
	// if that Set changes its MTU or VLs. opensm discards the LID if the reply says Down.
	bareDown := change == hw.Poll && in.PhysState() == 0
	r.retraining = changed && bareDown && a.isEndPort(n) && before.State != attrs.Down
	return err
}

// takePortInfo copies into p the settings that are valid and apply to port n.
func (a *Agent) takePortInfo(r *request, n attrs.PortNum, p *hw.Port, in *attrs.PortInfo) {
	if a.isEndPort(n) {
		a.takeEndPort(r, p, in)
	} else {
		a.takeExternalPort(p, in)
	}
	if a.info.Type == attrs.Router {
		p.HOQLife = in.HOQLife()
	}
	if a.info.HasLink(n) {
		takeLink(r, p, in)
		a.takeSpeeds(r, p, in)
	}
}

// initTypeReplyBits are the three bits of InitTypeReply that are not reserved.
const initTypeReplyBits = 0b111

// takeEndPort follows subn_set_portinfo in qib, which skips the LMC along with an
// invalid LID, and the manager's SL along with its LID.
func (a *Agent) takeEndPort(r *request, p *hw.Port, in *attrs.PortInfo) {
	p.MKey = in.MKey()
	p.MKeyProtect = in.MKeyProtectBits()
	p.MKeyLease = in.MKeyLeasePeriod()
	p.Prefix = in.GIDPrefix()
	if r.check(in.LID().IsUnicast(), "LID") {
		p.LID = in.LID()
		p.LMC = a.usableLMC(r.end, in.LMC())
	}
	if r.check(in.MasterSMLID().IsUnicast(), "MasterSMLID") {
		p.SMLID = in.MasterSMLID()
		p.SMSL = in.MasterSMSL()
	}
	p.SubnetTimeout = in.SubnetTimeOut()
	p.InitTypeReply = in.InitTypeReply() & initTypeReplyBits
	p.MulticastPKeyTrapSuppression = in.MulticastPKeyTrapSuppression()
}

// allWidths, in LinkWidthEnabled, enables whatever is supported.
const allWidths = 0xff

// takeLink follows subn_set_portinfo in qib. 0 asks for no change, but in NeighborMTU.
func takeLink(r *request, p *hw.Port, in *attrs.PortInfo) {
	widths := in.LinkWidthEnabled()
	if widths == allWidths {
		widths = p.WidthSupported
	}
	if widths != 0 && r.check(widths&^p.WidthSupported == 0, "LinkWidthEnabled") {
		p.WidthEnabled = widths
	}
	downDefault := in.LinkDownDefaultState()
	if downDefault != 0 && r.check(downDefault <= attrs.Polling, "LinkDownDefaultState") {
		p.DownDefault = downDefault
	}
	mtu := in.NeighborMTU()
	if r.check(mtu != 0 && mtu <= p.MTUCap, "NeighborMTU") {
		p.NeighborMTU = mtu
	}
	vls := in.OperationalVLs()
	if vls != 0 && r.check(vls <= p.VLCap, "OperationalVLs") {
		p.OperationalVLs = vls
	}
	p.VLHighLimit = in.VLHighLimit()
	p.PhyErrorLimit = in.LocalPhyErrors()
	p.OverrunLimit = in.OverrunErrors()
}

// takeExternalPort ignores a check that the switch lacks:
// pkey_mgr_enforce_partition in opensm turns both directions on without looking.
func (a *Agent) takeExternalPort(p *hw.Port, in *attrs.PortInfo) {
	p.HOQLife = in.HOQLife()
	p.VLStallCount = in.VLStallCount()
	p.EnforceInbound = in.PartitionEnforcementInbound() && a.info.Has(hw.EnforceInbound)
	p.EnforceOutbound = in.PartitionEnforcementOutbound() && a.info.Has(hw.EnforceOutbound)
	p.FilterRawInbound = in.FilterRawInbound() && a.info.Has(hw.FilterRawInbound)
	p.FilterRawOutbound = in.FilterRawOutbound() && a.info.Has(hw.FilterRawOutbound)
}

// stateCommand returns what the two state fields of a Set ask of p, or 0. It
// follows subn_set_portinfo in qib, but refuses the changes that qib skips in silence.
func stateCommand(r *request, p *hw.Port, state attrs.PortState, phys attrs.PhysState) hw.Command {
	if phys != 0 && !r.check(state <= attrs.Down && phys <= attrs.Disabled, "PortPhysicalState") {
		return 0
	}
	if phys == 0 && state == attrs.Down && p.Phys != attrs.Disabled {
		phys = p.DownDefault
	}
	switch {
	case phys == attrs.Sleep:
		return hw.Sleep
	case phys == attrs.Disabled:
		return hw.Disable
	case phys != 0:
		return hw.Poll
	case state == attrs.Armed && p.State == attrs.Init:
		return hw.Arm
	case state == attrs.Active && p.State == attrs.Armed:
		return hw.Activate
	}
	// Only training leads to Init. Repeating Armed or Active is a harmless retry.
	isRetry := state == p.State && state != attrs.Init
	r.check(state == 0 || isRetry, "PortState")
	return 0
}
