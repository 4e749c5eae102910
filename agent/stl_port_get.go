package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

var stlPortInfo = series{
	size:    len(stl.PortInfo{}),
	repeats: allPorts,
	units:   (*Agent).portUnits,
	get:     (*Agent).getSTLPortInfo,
	set:     (*Agent).setSTLPortInfo,
}

// linkSettings reads a port's settings into the scratch buffer.
func (a *Agent) linkSettings(n attrs.PortNum) (*stl.PortInfo, error) {
	settings, err := a.peekAll(hw.Table{Kind: hw.LinkSettings, Port: n})
	return (*stl.PortInfo)(settings), err
}

// getSTLPortInfo lays what a hw.Port holds over the link's settings.
func (a *Agent) getSTLPortInfo(r *request, port int, data []byte) error {
	n := attrs.PortNum(port)
	p, err := a.portForReply(r, n)
	if err != nil {
		return err
	}
	if err := a.readAll(portTable(hw.LinkSettings, port), data); err != nil {
		return err
	}
	out := (*stl.PortInfo)(data)
	out.SetLocalPortNum(r.packet.Port)
	out.SetLID(p.LID)
	out.SetLMC(p.LMC)
	out.SetCapabilityMask3(a.capMask3())
	if a.info.HasLink(n) {
		out.SetVLPreemptCap(a.info.VLArbPreemptCap)
		out.SetVLArbitrationHighCap(a.info.VLArbHighCap)
		out.SetVLArbitrationLowCap(a.info.VLArbLowCap)
	}
	putSTLLink(out, &p)
	if n == r.end {
		a.putSTLEndPort(out, r, &p)
		return nil
	}
	// opa-fm expects a switch's key at every port.
	end, err := a.dev.Port(r.end)
	if err != nil {
		return err
	}
	out.SetMKey(r.shownKey(end.MKey))
	return nil
}

func (a *Agent) capMask3() stl.CapMask3 {
	if a.info.Has(hw.ReceiveVLMapping) {
		return stl.Cap3SharedSpace | stl.Cap3VLr
	}
	return stl.Cap3SharedSpace
}

func (a *Agent) putSTLEndPort(out *stl.PortInfo, r *request, p *hw.Port) {
	out.SetMKey(r.shownKey(p.MKey))
	out.SetMKeyLeasePeriod(p.MKeyLease)
	out.SetMKeyProtectBits(p.MKeyProtect)
	out.SetMKeyViolations(a.end(r.end).guard.Violations())
	pkeys, qkeys := a.violations(r.end, p)
	out.SetPKeyViolations(pkeys)
	out.SetQKeyViolations(qkeys)
	out.SetSubnetPrefix(p.Prefix)
	out.SetMasterSMLID(p.SMLID)
	out.SetMasterSMSL(p.SMSL)
	out.SetCapabilityMask(a.stlCapMask(r.end, p))
	out.SetDiagCode(p.DiagCode)
	out.SetClientReregister(r.reregistered)
	out.SetMulticastPKeyTrapSuppression(p.MulticastPKeyTrapSuppression)
	out.SetSubnetTimeout(p.SubnetTimeout)
	out.SetRespTimeValue(a.info.RespTimeValue)
	out.SetCollectiveMask(collectiveBits)
	out.SetMulticastMask(multicastBits)
}

// stlCapMask returns the few bits of InfiniBand's mask that Omni-Path kept.
func (a *Agent) stlCapMask(n attrs.PortNum, p *hw.Port) attrs.CapMask {
	const kept = attrs.CapIsSM | attrs.CapAutomaticMigration | attrs.CapCommunicationManagement |
		attrs.CapDeviceManagement | attrs.CapVendorClass | attrs.CapMaskNotice
	return a.capMask(n, p) & kept
}

func putSTLLink(out *stl.PortInfo, p *hw.Port) {
	if p.State == attrs.Down {
		p.SpeedActive = 0
		p.WidthActive = 0
	}
	putStates((*stl.PortStates)(out.States()), p)
	out.SetLinkInitReason(p.InitReason)
	out.SetLinkDownReason(p.DownReason)
	out.SetNeighborLinkDownReason(p.NeighborDownReason)
	out.SetNeighborNodeGUID(p.NeighborGUID)
	out.SetNeighborPortNum(p.NeighborPort)
	out.SetNeighborIsSwitch(p.NeighborType == attrs.Switch)
	out.SetMgmtAllowed(p.MgmtAllowed)
	out.SetLinkSpeedSupported(stl.NewSpeed(p.SpeedSupported))
	out.SetLinkSpeedEnabled(stl.NewSpeed(p.SpeedEnabled))
	out.SetLinkSpeedActive(stl.NewSpeed(p.SpeedActive))
	out.SetLinkWidthSupported(stl.NewWidth(p.WidthSupported))
	out.SetLinkWidthEnabled(stl.NewWidth(p.WidthEnabled))
	out.SetLinkWidthActive(stl.NewWidth(p.WidthActive))
	out.SetDowngradeSupported(stl.NewWidth(p.WidthSupported))
	out.SetDowngradeEnabled(stl.NewWidth(p.DowngradeEnabled))
	out.SetDowngradeTxActive(stl.NewWidth(p.TxWidth))
	out.SetDowngradeRxActive(stl.NewWidth(p.RxWidth))
	out.SetVLCap(uint8(p.VLCap.Count()))
	out.SetMTUCap(p.MTUCap)
	out.SetIsActiveOptimizeEnabled(p.ActiveOptimize)
	out.SetPartitionEnforcementInbound(p.EnforceInbound)
	out.SetPartitionEnforcementOutbound(p.EnforceOutbound)
}
