package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// setSTLPortInfo follows __subn_set_opa_portinfo in hfi1: it applies every valid
// field, even if another is invalid, and the state change last. Fields that do
// not apply to the port are ignored. Unlike hfi1, it does so for a LID of more than 24 bits too.
func (a *Agent) setSTLPortInfo(r *request, port int, data []byte) error {
	n := attrs.PortNum(port)
	before, err := a.portAfterReply(n)
	if err != nil {
		return err
	}
	in := (*stl.PortInfo)(data)
	p := before
	a.takeSTLPortInfo(r, n, &p, in)
	if err := a.storeLinkSettings(r, n, &p, in); err != nil {
		return err
	}
	if err := a.storePort(r, n, &before.PortConfig, &p.PortConfig); err != nil {
		return err
	}
	if a.isEndPort(n) {
		asks := endPortAsks{
			clearMKeyViolations: in.MKeyViolations() == 0,
			clearPKeyViolations: in.PKeyViolations() == 0,
			clearQKeyViolations: in.QKeyViolations() == 0,
			reregister:          in.ClientReregister(),
		}
		if err := a.finishEndPort(r, &before, asks); err != nil {
			return err
		}
	}
	if err := a.clearDownReasons(r, n, &p, in); err != nil {
		return err
	}
	change, err := a.stlStateCommand(r, n, &p, (*stl.PortStates)(in.States()))
	if err != nil {
		return err
	}
	if isTooNarrow(&p) && change != hw.Disable {
		change = hw.Poll
	}
	_, err = a.changeState(r, n, change)
	return err
}

// isTooNarrow reports whether a link has lost more lanes than it now may. It must
// train again: see apply_link_downgrade_policy in hfi1.
func isTooNarrow(p *hw.Port) bool {
	inUse := p.TxWidth | p.RxWidth
	allowed := p.WidthActive | p.DowngradeEnabled
	return inUse&^allowed != 0
}

// clearDownReasons clears each reason that is written as 0.
func (a *Agent) clearDownReasons(r *request, n attrs.PortNum, p *hw.Port, in *stl.PortInfo) error {
	if in.LinkDownReason() == 0 && p.DownReason != 0 {
		if err := a.command(r, n, hw.ClearDownReason, "LinkDownReason"); err != nil {
			return err
		}
	}
	if in.NeighborLinkDownReason() == 0 && p.NeighborDownReason != 0 {
		return a.command(r, n, hw.ClearNeighborDownReason, "NeighborLinkDownReason")
	}
	return nil
}

// takeSTLPortInfo copies into p the settings that are valid and apply to port n.
func (a *Agent) takeSTLPortInfo(r *request, n attrs.PortNum, p *hw.Port, in *stl.PortInfo) {
	if a.isEndPort(n) {
		a.takeSTLEndPort(r, p, in)
	} else {
		a.takeSTLExternalPort(r, p, in)
	}
	if in.LinkInitReason() != 0 {
		p.InitReason = in.LinkInitReason()
	}
	if a.info.HasLink(n) {
		takeSTLLink(r, p, in)
	}
}

// assignable reports whether a port can take a LID. It may give up its LID until it is Armed.
func assignable(lid attrs.LID, p *hw.Port) bool {
	if lid == 0 {
		return p.State < attrs.Armed
	}
	return isSTLUnicast(lid)
}

func (a *Agent) takeSTLEndPort(r *request, p *hw.Port, in *stl.PortInfo) {
	p.MKey = in.MKey()
	p.MKeyProtect = in.MKeyProtectBits()
	p.MKeyLease = in.MKeyLeasePeriod()
	p.Prefix = in.SubnetPrefix()
	if r.check(assignable(in.LID(), p), "LID") {
		p.LID = in.LID()
		p.LMC = a.usableLMC(r.end, in.LMC())
	}
	if r.check(assignable(in.MasterSMLID(), p), "MasterSMLID") {
		p.SMLID = in.MasterSMLID()
		p.SMSL = in.MasterSMSL()
	}
	p.SubnetTimeout = in.SubnetTimeout()
	p.MulticastPKeyTrapSuppression = in.MulticastPKeyTrapSuppression()
}

// takeSTLExternalPort takes the LID that the port's neighbour may send with.
func (a *Agent) takeSTLExternalPort(r *request, p *hw.Port, in *stl.PortInfo) {
	lid := in.LID()
	if r.check(lid == 0 || lid == stl.PermissiveLID || isSTLUnicast(lid), "LID") {
		p.LID = lid
		p.LMC = in.LMC()
	}
	p.EnforceInbound = in.PartitionEnforcementInbound() && a.info.Has(hw.EnforceInbound)
	p.EnforceOutbound = in.PartitionEnforcementOutbound() && a.info.Has(hw.EnforceOutbound)
}

func takeSTLLink(r *request, p *hw.Port, in *stl.PortInfo) {
	speeds := in.LinkSpeedEnabled().Decode() & p.SpeedSupported
	if in.LinkSpeedEnabled() != 0 && r.check(speeds != 0, "LinkSpeedEnabled") {
		p.SpeedEnabled = speeds
	}
	widths, supported := widthsOf(in.LinkWidthEnabled(), p)
	if r.check(supported, "LinkWidthEnabled") && widths != 0 {
		p.WidthEnabled = widths
	}
	widths, supported = widthsOf(in.DowngradeEnabled(), p)
	if r.check(supported, "LinkWidthDowngradeEnabled") {
		p.DowngradeEnabled = widths // 0 allows none
	}
	p.ActiveOptimize = in.IsActiveOptimizeEnabled()
}

// Either of these, in an enabled mask, asks for all supported widths.
const (
	allSTLWidths    = 0xffff
	allSTLWidthsOld = 0x0fff
)

// widthsOf decodes an enabled mask, and reports whether p supports all of it.
func widthsOf(w stl.Width, p *hw.Port) (attrs.Width, bool) {
	if w == allSTLWidths || w == allSTLWidthsOld {
		return p.WidthSupported, true
	}
	return w.Decode(), w&^stl.NewWidth(p.WidthSupported) == 0
}
