package agent

import (
	"cmp"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// setSTLPortInfo applies every valid field, even if another is invalid, and the
// state change last. Fields that do not apply to the port are ignored.
func (a *Agent) setSTLPortInfo(r *request, port int, data []byte) error {
	n, in := attrs.PortNum(port), (*stl.PortInfo)(data)
	p, err := a.portAfterReply(n)
	if err != nil {
		return err
	}
	var v verdict
	before, isEnd := p, n == a.info.EndPort(n)
	if isEnd {
		takeSTLEndPort(&v, &p, in, a.info.HasLink(n))
	} else {
		a.takeSTLExternalPort(&v, &p, in)
	}
	p.InitReason = cmp.Or(in.LinkInitReason(), p.InitReason)
	if a.info.HasLink(n) {
		takeSTLLink(&v, &p, in)
	}
	if err := a.storeLinkSettings(&v, n, &p, in); err != nil {
		return err
	}
	if err := a.dev.SetPort(n, p.PortConfig); err != nil {
		return err
	}
	if isEnd {
		r.reregistered = in.ClientReregister()
		if err := a.finishEndPort(r, &before, &p, in.MKeyViolations(), in.PKeyViolations(), in.QKeyViolations()); err != nil {
			return err
		}
	}
	if err := a.controlAll(n,
		when(in.LinkDownReason() == 0 && p.DownReason != 0, hw.ClearDownReason),
		when(in.NeighborLinkDownReason() == 0 && p.NeighborDownReason != 0, hw.ClearNeighborDownReason),
	); err != nil {
		return err
	}
	states, tooNarrow := (*stl.PortStates)(in.States()), (p.TxWidth|p.RxWidth)&^p.WidthActive&^p.DowngradeEnabled != 0
	if tooNarrow && states.PhysState() != attrs.Disabled {
		return v.or(a.changeState(r, n, hw.Poll)) // it has lost more lanes than it now may
	}
	return v.or(a.requestStates(&v, r, n, &p, states))
}

// assignable reports whether a port can take a LID: one of 24 bits, below the
// multicast range of that width. A port may give up its LID until it is Armed.
func assignable(lid attrs.LID, p *hw.Port) bool {
	return lid < 0xf00000 && (lid != 0 || p.State < attrs.Armed)
}

func takeSTLEndPort(v *verdict, p *hw.Port, in *stl.PortInfo, hasLMC bool) {
	p.MKey, p.MKeyProtect, p.MKeyLease = in.MKey(), in.MKeyProtectBits(), in.MKeyLeasePeriod()
	p.Prefix = in.SubnetPrefix()
	if v.check(assignable(in.LID(), p), "LID") {
		p.LID, p.LMC = in.LID(), when(hasLMC, in.LMC())
	}
	if v.check(assignable(in.MasterSMLID(), p), "MasterSMLID") {
		p.SMLID, p.SMSL = in.MasterSMLID(), in.MasterSMSL()
	}
	p.SubnetTimeout = in.SubnetTimeout()
	p.MulticastPKeyTrapSuppression = in.MulticastPKeyTrapSuppression()
}

// takeSTLExternalPort takes the LID that the port's neighbour may send with.
func (a *Agent) takeSTLExternalPort(v *verdict, p *hw.Port, in *stl.PortInfo) {
	if lid := in.LID(); v.check(lid == 0 || lid == stl.PermissiveLID || assignable(lid, p), "LID") {
		p.LID, p.LMC = lid, in.LMC()
	}
	p.EnforceInbound = in.PartitionEnforcementInbound() && a.info.Has(hw.EnforceInbound)
	p.EnforceOutbound = in.PartitionEnforcementOutbound() && a.info.Has(hw.EnforceOutbound)
}

func takeSTLLink(v *verdict, p *hw.Port, in *stl.PortInfo) {
	if s := in.LinkSpeedEnabled(); s != 0 && v.check(s.Decode()&p.SpeedSupported != 0, "LinkSpeedEnabled") {
		p.SpeedEnabled = s.Decode() & p.SpeedSupported
	}
	if w, ok := widthsOf(in.LinkWidthEnabled(), p); v.check(ok, "LinkWidthEnabled") && w != 0 {
		p.WidthEnabled = w
	}
	if w, ok := widthsOf(in.DowngradeEnabled(), p); v.check(ok, "LinkWidthDowngradeEnabled") {
		p.DowngradeEnabled = w // 0 allows none
	}
	p.ActiveOptimize = in.IsActiveOptimizeEnabled()
}

// widthsOf decodes an enabled mask, and reports whether p supports all of it.
func widthsOf(w stl.Width, p *hw.Port) (attrs.Width, bool) {
	if w == 0xffff || w == 0x0fff {
		return p.WidthSupported, true
	}
	return w.Decode(), w&^stl.NewWidth(p.WidthSupported) == 0
}

// storeLinkSettings takes the fields that only the link layer reads.
func (a *Agent) storeLinkSettings(v *verdict, n attrs.PortNum, p *hw.Port, in *stl.PortInfo) error {
	s, err := a.linkSettings(n)
	if err != nil {
		return err
	}
	s.SetPacketFormatsEnabled(enable(v, "PortPacketFormats", in.PacketFormatsEnabled(), s.PacketFormatsEnabled(), s.PacketFormatsSupported()))
	if n == a.info.EndPort(n) {
		s.SetIs16BTrapQueryEnabled(in.Is16BTrapQueryEnabled())
	} else {
		s.SetFlowControlMask(in.FlowControlMask())
		copy(s.XmitQ(), in.XmitQ())
	}
	if a.info.HasLink(n) {
		takeLanes(v, s, in, p)
		takeLinkLayer(v, s, in)
	}
	return a.writeAll(hw.Table{Kind: hw.LinkSettings, Port: n}, s[:])
}

// enable returns a mask's new value. 0 asks for no change, and a mask with no
// supported bit is invalid.
func enable[T uint8 | uint16](v *verdict, field string, asked, old, supported T) T {
	if asked == 0 || !v.check(asked&supported != 0, field) {
		return old
	}
	return asked & supported
}

func takeLanes(v *verdict, s, in *stl.PortInfo, p *hw.Port) {
	if count := in.OperationalVL(); count != 0 && v.check(count <= laneCount(p.VLCap), "OperationalVL") {
		s.SetOperationalVL(count)
	}
	for vl := range 32 {
		mtu := in.NeighborMTU(vl)
		if vl == attrs.ManagementVL {
			mtu = max(mtu, attrs.MTU2048) // the largest SMP must pass
		}
		if v.check(mtu <= p.MTUCap, "NeighborMTU") {
			s.SetNeighborMTU(vl, mtu)
		}
	}
	s.SetVLHighLimit(in.VLHighLimit())
	s.SetVLPreemptingLimit(in.VLPreemptingLimit())
	s.SetVL15CreditRate(in.VL15CreditRate())
}

func takeLinkLayer(v *verdict, s, in *stl.PortInfo) {
	s.SetLinkModeEnabled(enable(v, "PortLinkMode", in.LinkModeEnabled(), s.LinkModeEnabled(), s.LinkModeSupported()))
	s.SetCRCModeEnabled(enable(v, "PortLTPCRCMode", in.CRCModeEnabled(), s.CRCModeEnabled(), s.CRCModeSupported()))
	if mode := in.DistanceEnabled(); mode != 0 && v.check(mode <= s.DistanceSupported(), "DistanceEnabled") {
		s.SetDistanceEnabled(mode)
	}
	s.SetMaxNestLevelTxEnabled(in.MaxNestLevelTxEnabled())
	s.SetPreemptionMinInitial(in.PreemptionMinInitial())
	s.SetPreemptionMinTail(in.PreemptionMinTail())
	s.SetLargePacketLimit(in.LargePacketLimit())
	s.SetSmallPacketLimit(in.SmallPacketLimit())
	s.SetPreemptionLimit(in.PreemptionLimit())
	s.SetPKey8B(in.PKey8B())
	s.SetPKey10B(in.PKey10B() &^ 0xf)
	s.SetSMTrapQP(in.SMTrapQP())
	s.SetSAQP(in.SAQP())
	s.SetPortErrorAction(in.PortErrorAction())
}
