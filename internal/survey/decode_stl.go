package survey

import (
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// omniPath reads what the checks need, which is less than a whole hw.Port.
type omniPath struct{}

func (omniPath) nodeInfo(attribute []byte) nodeInfo {
	in := (*stl.NodeInfo)(attribute)
	return nodeInfo{
		Info: hw.Info{
			Type:         in.NodeType(),
			NumPorts:     in.NumPorts(),
			DeviceID:     in.DeviceID(),
			VendorID:     in.VendorID(),
			Revision:     in.Revision(),
			PartitionCap: in.PartitionCap(),
			Features:     hw.OmniPath,
		},
		baseVersion:     in.BaseVersion(),
		classVersion:    in.ClassVersion(),
		guid:            in.NodeGUID(),
		portGUID:        in.PortGUID(),
		systemImageGUID: in.SystemImageGUID(),
		arrival:         in.LocalPortNum(),
	}
}

func (omniPath) switchInfo(node *Node, attribute []byte) {
	in := (*stl.SwitchInfo)(attribute)
	node.Info.LinearCap = in.LinearFDBCap()
	node.Info.MulticastCap = in.MulticastFDBCap()
	node.Info.PartitionEnforcementCap = in.PartitionEnforcementCap()
	addFeature(&node.Info, hw.EnhancedPort0, in.EnhancedPort0())
	node.State.LinearTop = in.LinearFDBTop()
}

func (omniPath) portInfo(p *Port, attribute []byte) {
	in := (*stl.PortInfo)(attribute)
	states := (*stl.PortStates)(in.States())
	p.CapMask = in.CapabilityMask()
	p.LocalPortNum = in.LocalPortNum()
	p.VLArbHighCap = in.VLArbitrationHighCap()
	p.VLArbLowCap = in.VLArbitrationLowCap()
	p.RespTimeValue = in.RespTimeValue()
	p.VLCount = int(in.VLCap())
	p.OperationalVLCount = int(in.OperationalVL())

	p.State = states.PortState()
	p.Phys = states.PhysState()
	p.WidthSupported = in.LinkWidthSupported().Decode()
	p.WidthEnabled = in.LinkWidthEnabled().Decode()
	p.WidthActive = in.LinkWidthActive().Decode()
	p.SpeedSupported = in.LinkSpeedSupported().Decode()
	p.SpeedEnabled = in.LinkSpeedEnabled().Decode()
	p.SpeedActive = in.LinkSpeedActive().Decode()
	p.MTUCap = in.MTUCap()
	p.NeighborMTU = in.NeighborMTU(0)
	p.LID = in.LID()
	p.LMC = in.LMC()
	p.SMLID = in.MasterSMLID()
	p.NeighborGUID = in.NeighborNodeGUID()
	p.NeighborPort = in.NeighborPortNum()
}
