package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// setPortInfo applies every valid field, even if another is invalid, and the
// state change last. Fields that do not apply to the port are ignored, since
// managers echo them.
func (a *Agent) setPortInfo(r *request) error {
	n, p, err := a.addressedPort(r)
	if err != nil {
		return err
	}
	var v verdict
	in, before, isEnd := (*attrs.PortInfo)(r.data), p, n == a.info.EndPort(n)
	if isEnd {
		takeEndPort(&v, &p, in, a.info.HasLink(n))
	}
	var change hw.Command
	if a.info.HasLink(n) {
		takeLink(&v, &p, in)
		takeSpeeds(&v, &p, in, when(r.modifier&extendedSpeedsBit != 0, a.caps), a.caps2)
		change = stateCommand(&v, &p, in.PortState(), in.PhysState())
	}
	if !isEnd || a.info.Type == attrs.Router {
		p.HOQLife = in.HOQLife()
	}
	if !isEnd {
		a.takeExternalPort(&p, in)
	}
	if err := a.dev.SetPort(n, p.PortConfig); err != nil {
		return err
	}
	if isEnd {
		r.reregistered = in.ClientReregister() && a.caps&attrs.CapClientReregistration != 0
		if err := a.finishEndPort(r, &before, &p, in.MKeyViolations(), in.PKeyViolations(), in.QKeyViolations()); err != nil {
			return err
		}
	}
	if change != 0 {
		// opensm adds Down to the Set that gives an adapter its LID, if that Set
		// changes its MTU or VLs. It discards the LID if the reply says Down.
		r.retraining = isEnd && change == hw.Poll && in.PhysState() == 0 && p.State != attrs.Down
		err = a.changeState(r, n, change)
	}
	return v.or(err)
}

func takeEndPort(v *verdict, p *hw.Port, in *attrs.PortInfo, hasLMC bool) {
	p.MKey, p.MKeyProtect, p.MKeyLease = in.MKey(), in.MKeyProtectBits(), in.MKeyLeasePeriod()
	p.Prefix = in.GIDPrefix()
	if v.check(in.LID().IsUnicast(), "LID") {
		p.LID, p.LMC = in.LID(), when(hasLMC, in.LMC())
	}
	if v.check(in.MasterSMLID().IsUnicast(), "MasterSMLID") {
		p.SMLID, p.SMSL = in.MasterSMLID(), in.MasterSMSL()
	}
	p.SubnetTimeout = in.SubnetTimeOut()
	p.InitTypeReply = in.InitTypeReply() & 7
	p.MulticastPKeyTrapSuppression = in.MulticastPKeyTrapSuppression()
}

// finishEndPort does what a Set of an end port asks beyond storing values. A
// violation count that is written as 0 is cleared.
func (a *Agent) finishEndPort(r *request, before, after *hw.Port, mkeys, pkeys, qkeys uint16) error {
	if mkeys == 0 {
		a.end(r.end).guard.ClearViolations()
	}
	if err := a.controlAll(r.end,
		when(pkeys == 0 && before.PKeyViolations != 0, hw.ClearPKeyViolations),
		when(qkeys == 0 && before.QKeyViolations != 0, hw.ClearQKeyViolations),
		when(r.reregistered, hw.Reregister),
	); err != nil {
		return err
	}
	return a.reconfigured(r.end, before, after)
}

// allWidths, in LinkWidthEnabled, enables whatever is supported.
const allWidths = 0xff

func takeLink(v *verdict, p *hw.Port, in *attrs.PortInfo) {
	switch w := in.LinkWidthEnabled(); {
	case w == allWidths:
		p.WidthEnabled = p.WidthSupported
	case w != 0 && v.check(w&^p.WidthSupported == 0, "LinkWidthEnabled"):
		p.WidthEnabled = w
	}
	if s := in.LinkDownDefaultState(); s != 0 && v.check(s <= attrs.Polling, "LinkDownDefaultState") {
		p.DownDefault = s
	}
	if mtu := in.NeighborMTU(); v.check(mtu != 0 && mtu <= p.MTUCap, "NeighborMTU") {
		p.NeighborMTU = mtu
	}
	if vls := in.OperationalVLs(); vls != 0 && v.check(vls <= p.VLCap, "OperationalVLs") {
		p.OperationalVLs = vls
	}
	p.VLHighLimit = in.VLHighLimit()
	p.PhyErrorLimit, p.OverrunLimit = in.LocalPhyErrors(), in.OverrunErrors()
}

// takeExternalPort ignores a check that the switch lacks: opensm turns both
// directions on without looking.
func (a *Agent) takeExternalPort(p *hw.Port, in *attrs.PortInfo) {
	p.VLStallCount = in.VLStallCount()
	p.EnforceInbound = in.PartitionEnforcementInbound() && a.info.Has(hw.EnforceInbound)
	p.EnforceOutbound = in.PartitionEnforcementOutbound() && a.info.Has(hw.EnforceOutbound)
	p.FilterRawInbound = in.FilterRawInbound() && a.info.Has(hw.FilterRawInbound)
	p.FilterRawOutbound = in.FilterRawOutbound() && a.info.Has(hw.FilterRawOutbound)
}

// stateCommand returns what the two state fields of a Set ask of p, or 0.
func stateCommand(v *verdict, p *hw.Port, state attrs.PortState, phys attrs.PhysState) hw.Command {
	if phys != 0 && !v.check(state <= attrs.Down && phys <= attrs.Disabled, "PortPhysicalState") {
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
	v.check(state == 0 || state == p.State && state != attrs.Init, "PortState")
	return 0
}
