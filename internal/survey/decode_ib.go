package survey

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

type infiniBand struct{}

func (infiniBand) nodeInfo(attribute []byte) nodeInfo {
	in := (*attrs.NodeInfo)(attribute)
	return nodeInfo{
		Info: hw.Info{
			Type:         in.NodeType(),
			NumPorts:     in.NumPorts(),
			DeviceID:     in.DeviceID(),
			VendorID:     in.VendorID(),
			Revision:     in.Revision(),
			PartitionCap: in.PartitionCap(),
		},
		baseVersion:     in.BaseVersion(),
		classVersion:    in.ClassVersion(),
		guid:            in.NodeGUID(),
		portGUID:        in.PortGUID(),
		systemImageGUID: in.SystemImageGUID(),
		arrival:         in.LocalPortNum(),
	}
}

func (infiniBand) switchInfo(node *Node, attribute []byte) {
	in := (*attrs.SwitchInfo)(attribute)
	info := &node.Info
	info.LinearCap = uint32(in.LinearFDBCap())
	info.RandomCap = uint32(in.RandomFDBCap())
	info.MulticastCap = uint32(in.MulticastFDBCap())
	info.LIDsPerPort = in.LIDsPerPort()
	info.PartitionEnforcementCap = in.PartitionEnforcementCap()
	addFeature(info, hw.EnhancedPort0, in.EnhancedPort0())
	addFeature(info, hw.EnforceInbound, in.InboundEnforcementCap())
	addFeature(info, hw.EnforceOutbound, in.OutboundEnforcementCap())
	addFeature(info, hw.FilterRawInbound, in.FilterRawInboundCap())
	addFeature(info, hw.FilterRawOutbound, in.FilterRawOutboundCap())

	state := &node.State
	state.PortStateChange = in.PortStateChange()
	state.LinearTop = in.LinearFDBTop()
	state.MulticastTop = in.MulticastFDBTop()
	state.DefaultPort = in.DefaultPort()
	state.DefaultMulticastPrimaryPort = in.DefaultMulticastPrimaryPort()
	state.DefaultMulticastNotPrimaryPort = in.DefaultMulticastNotPrimaryPort()
	state.LifeTime = in.LifeTimeValue()
}

// portInfo leaves the M_Key out, so that nothing built on a survey can store it.
func (infiniBand) portInfo(p *Port, attribute []byte) {
	in := (*attrs.PortInfo)(attribute)
	p.CapMask = in.CapabilityMask()
	if p.CapMask&attrs.CapMask2Valid != 0 {
		p.CapMask2 = in.CapabilityMask2()
	}
	p.LocalPortNum = in.LocalPortNum()
	p.GUIDCap = in.GUIDCap()
	p.VLArbHighCap = in.VLArbitrationHighCap()
	p.VLArbLowCap = in.VLArbitrationLowCap()
	p.RespTimeValue = in.RespTimeValue()
	p.VLCount = in.VLCap().Count()
	p.OperationalVLCount = in.OperationalVLs().Count()

	p.WidthSupported = in.LinkWidthSupported()
	p.WidthActive = in.LinkWidthActive()
	p.MTUCap = in.MTUCap()
	p.VLCap = in.VLCap()
	p.State = in.PortState()
	p.Phys = in.PhysState()
	p.DiagCode = in.DiagCode()
	p.PKeyViolations = in.PKeyViolations()
	p.QKeyViolations = in.QKeyViolations()
	p.Services = p.CapMask
	p.PortConfig = hw.PortConfig{
		Prefix:                       in.GIDPrefix(),
		LID:                          in.LID(),
		SMLID:                        in.MasterSMLID(),
		MKeyLease:                    in.MKeyLeasePeriod(),
		MKeyProtect:                  in.MKeyProtectBits(),
		LMC:                          in.LMC(),
		SMSL:                         in.MasterSMSL(),
		SubnetTimeout:                in.SubnetTimeOut(),
		InitTypeReply:                in.InitTypeReply(),
		MulticastPKeyTrapSuppression: in.MulticastPKeyTrapSuppression(),
		WidthEnabled:                 in.LinkWidthEnabled(),
		DownDefault:                  in.LinkDownDefaultState(),
		NeighborMTU:                  in.NeighborMTU(),
		OperationalVLs:               in.OperationalVLs(),
		VLHighLimit:                  in.VLHighLimit(),
		PhyErrorLimit:                in.LocalPhyErrors(),
		OverrunLimit:                 in.OverrunErrors(),
		HOQLife:                      in.HOQLife(),
		VLStallCount:                 in.VLStallCount(),
		EnforceInbound:               in.PartitionEnforcementInbound(),
		EnforceOutbound:              in.PartitionEnforcementOutbound(),
		FilterRawInbound:             in.FilterRawInbound(),
		FilterRawOutbound:            in.FilterRawOutbound(),
	}
	readSpeeds(p, in)
}

// extendedSpeedsOff is the code of LinkSpeedExtEnabled for none.
const extendedSpeedsOff = 30

// readSpeeds joins PortInfo's three generations of speed fields. The later two
// count only if the end port says so. See ibnd_get_agg_linkspeedext in rdma-core.
func readSpeeds(p *Port, in *attrs.PortInfo) {
	p.SpeedSupported = attrs.Speed(in.LinkSpeedSupported())
	p.SpeedEnabled = attrs.Speed(in.LinkSpeedEnabled())
	p.SpeedActive = attrs.Speed(in.LinkSpeedActive())

	end := p.Node.EndPort(p.Number)
	if end.CapMask&attrs.CapExtendedSpeeds == 0 {
		return
	}
	p.SpeedSupported |= attrs.FDR * attrs.Speed(in.LinkSpeedExtSupported())
	if in.LinkSpeedExtEnabled() != extendedSpeedsOff {
		p.SpeedEnabled |= attrs.FDR * attrs.Speed(in.LinkSpeedExtEnabled())
	}
	if in.LinkSpeedExtActive() != 0 {
		p.SpeedActive = attrs.FDR * attrs.Speed(in.LinkSpeedExtActive())
	}

	if end.CapMask2&attrs.Cap2ExtendedSpeeds2 == 0 {
		return
	}
	p.SpeedSupported |= attrs.XDR * attrs.Speed(in.LinkSpeedExtSupported2())
	p.SpeedEnabled |= attrs.XDR * attrs.Speed(in.LinkSpeedExtEnabled2())
	if in.LinkSpeedExtActive2() != 0 {
		p.SpeedActive = attrs.XDR * attrs.Speed(in.LinkSpeedExtActive2())
	}
}
