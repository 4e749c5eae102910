package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// extendedSpeedsBit, in PortInfo's modifier, says that the sender knows the
// extended speed fields.
const extendedSpeedsBit = 1 << 31

// addressedNumber returns the port that a modifier names. An adapter reads 0 as
// the arrival port, and takes a Set only for that port. See subn_set_portinfo in
// qib, which ignores a Set for another port; we refuse it, as ibsim does.
func (a *Agent) addressedNumber(r *request) (attrs.PortNum, error) {
	number := r.modifier &^ extendedSpeedsBit
	if number == 0 {
		number = uint32(r.end)
	}
	if number > uint32(a.info.NumPorts) {
		return 0, errModifier
	}
	n := attrs.PortNum(number)
	if r.isSet && a.info.EndPort(n) != r.end {
		return 0, errModifier
	}
	return n, nil
}

// addressedPort returns the port that a modifier names, and its state after the reply.
func (a *Agent) addressedPort(r *request) (attrs.PortNum, hw.Port, error) {
	n, err := a.addressedNumber(r)
	if err != nil {
		return 0, hw.Port{}, err
	}
	p, err := a.portAfterReply(n)
	return n, p, err
}

// getPortInfo does not call addressedPort, since each return copies the port:
// that would add 5% to the instructions of BenchmarkSMP/GetPortInfo.
func (a *Agent) getPortInfo(r *request) error {
	n, err := a.addressedNumber(r)
	if err != nil {
		return err
	}
	p, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	a.anticipateDrops(n, &p)
	out := (*attrs.PortInfo)(r.data)
	out.SetLocalPortNum(r.packet.Port)
	if a.isEndPort(n) {
		a.putEndPort(out, r, n, &p)
	}
	if r.retraining {
		p.State = attrs.Init
		p.Phys = attrs.LinkUp
	}
	if a.info.HasLink(n) {
		out.SetVLArbitrationHighCap(a.info.VLArbHighCap)
		out.SetVLArbitrationLowCap(a.info.VLArbLowCap)
	} else {
		// A base port 0 has no states. With these, opensm leaves it alone.
		p.State = attrs.Active
		p.Phys = attrs.LinkUp
		p.DownDefault = attrs.Polling
	}
	putLink(out, &p)
	putSpeeds(out, &p)
	return nil
}

func (a *Agent) putEndPort(out *attrs.PortInfo, r *request, n attrs.PortNum, p *hw.Port) {
	out.SetMKey(r.shownKey(p.MKey))
	out.SetGIDPrefix(p.Prefix)
	out.SetLID(p.LID)
	out.SetLMC(p.LMC)
	out.SetMasterSMLID(p.SMLID)
	out.SetMasterSMSL(p.SMSL)
	out.SetCapabilityMask(a.capMask(n, p))
	out.SetCapabilityMask2(a.caps2)
	out.SetDiagCode(p.DiagCode)
	out.SetMKeyLeasePeriod(p.MKeyLease)
	out.SetMKeyProtectBits(p.MKeyProtect)
	out.SetMKeyViolations(a.end(n).guard.Violations())
	pkeys, qkeys := a.violations(n, p)
	out.SetPKeyViolations(pkeys)
	out.SetQKeyViolations(qkeys)
	out.SetInitTypeReply(p.InitTypeReply)
	out.SetGUIDCap(a.info.GUIDCap)
	out.SetClientReregister(r.reregistered)
	out.SetMulticastPKeyTrapSuppression(p.MulticastPKeyTrapSuppression)
	out.SetSubnetTimeOut(p.SubnetTimeout)
	out.SetRespTimeValue(a.info.RespTimeValue)
}

func putLink(out *attrs.PortInfo, p *hw.Port) {
	out.SetPortState(p.State)
	out.SetPhysState(p.Phys)
	out.SetLinkDownDefaultState(p.DownDefault)
	out.SetLinkWidthSupported(p.WidthSupported)
	out.SetLinkWidthEnabled(p.WidthEnabled)
	out.SetLinkWidthActive(p.WidthActive)
	out.SetMTUCap(p.MTUCap)
	out.SetNeighborMTU(p.NeighborMTU)
	out.SetVLCap(p.VLCap)
	out.SetOperationalVLs(p.OperationalVLs)
	out.SetVLHighLimit(p.VLHighLimit)
	out.SetLocalPhyErrors(p.PhyErrorLimit)
	out.SetOverrunErrors(p.OverrunLimit)
	out.SetHOQLife(p.HOQLife)
	out.SetVLStallCount(p.VLStallCount)
	out.SetPartitionEnforcementInbound(p.EnforceInbound)
	out.SetPartitionEnforcementOutbound(p.EnforceOutbound)
	out.SetFilterRawInbound(p.FilterRawInbound)
	out.SetFilterRawOutbound(p.FilterRawOutbound)
}
