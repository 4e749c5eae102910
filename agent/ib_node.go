package agent

import (
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

func (a *Agent) getNodeInfo(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	end, err := a.dev.Port(r.end)
	out := (*attrs.NodeInfo)(r.data)
	out.SetBaseVersion(a.dialect.version)
	out.SetClassVersion(a.dialect.version)
	out.SetNodeType(a.info.Type)
	out.SetNumPorts(a.info.NumPorts)
	out.SetSystemImageGUID(node.SystemImageGUID)
	out.SetNodeGUID(node.GUID)
	out.SetPortGUID(end.GUID)
	out.SetPartitionCap(a.info.PartitionCap)
	out.SetDeviceID(a.info.DeviceID)
	out.SetRevision(a.info.Revision)
	out.SetLocalPortNum(r.packet.Port)
	out.SetVendorID(a.info.VendorID)
	return err
}

func (a *Agent) getDescription(r *request) error {
	node, err := a.dev.Node()
	copy(r.data, node.Description[:])
	return err
}

func (a *Agent) setDescription(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	node.Description = attrs.NodeDescription(r.data)
	return a.dev.SetNode(node.NodeConfig)
}

func (a *Agent) getLED(r *request) error {
	node, err := a.dev.Node()
	(*attrs.LedInfo)(r.data).SetOn(node.LED)
	return err
}

func (a *Agent) setLED(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	node.LED = (*attrs.LedInfo)(r.data).On()
	return a.dev.SetNode(node.NodeConfig)
}

// getVendorDiag reads one record. A device with none has an empty record 0.
func (a *Agent) getVendorDiag(r *request) error {
	out := (*attrs.VendorDiag)(r.data)
	next, ok := uint16(0), r.modifier == 0
	if d, has := a.dev.(hw.Diagnoser); has && r.modifier <= math.MaxUint16 {
		next, ok = d.VendorDiag(uint16(r.modifier), out.Data())
	}
	if !ok {
		return errModifier
	}
	out.SetNextIndex(next)
	return nil
}

func (a *Agent) getSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	info, out := &a.info, (*attrs.SwitchInfo)(r.data)
	out.SetLinearFDBCap(uint16(info.LinearCap))
	out.SetRandomFDBCap(uint16(info.RandomCap))
	out.SetMulticastFDBCap(uint16(info.MulticastCap))
	out.SetLinearFDBTop(node.LinearTop)
	out.SetDefaultPort(node.DefaultPort)
	out.SetDefaultMulticastPrimaryPort(node.DefaultMulticastPrimaryPort)
	out.SetDefaultMulticastNotPrimaryPort(node.DefaultMulticastNotPrimaryPort)
	out.SetLifeTimeValue(node.LifeTime)
	out.SetPortStateChange(node.PortStateChange)
	out.SetOptimizedSLtoVL(when[uint8](info.Has(hw.SLMapping), 1))
	out.SetLIDsPerPort(info.LIDsPerPort)
	out.SetPartitionEnforcementCap(info.PartitionEnforcementCap)
	out.SetInboundEnforcementCap(info.Has(hw.EnforceInbound))
	out.SetOutboundEnforcementCap(info.Has(hw.EnforceOutbound))
	out.SetFilterRawInboundCap(info.Has(hw.FilterRawInbound))
	out.SetFilterRawOutboundCap(info.Has(hw.FilterRawOutbound))
	out.SetEnhancedPort0(info.Has(hw.EnhancedPort0))
	out.SetMulticastFDBTop(node.MulticastTop)
	return err
}

func (a *Agent) setSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	var v verdict
	in := (*attrs.SwitchInfo)(r.data)
	if top := in.LinearFDBTop(); a.info.LinearCap > 0 && v.check(uint32(top) < a.info.LinearCap, "LinearFDBTop") {
		node.LinearTop = top
	}
	// 0 means that the top is not used, and 0xbfff that there are no groups.
	top, end := in.MulticastFDBTop(), attrs.FirstMulticastLID+attrs.LID(a.info.MulticastCap)
	if a.info.MulticastCap > 0 && v.check(top == 0 || top >= attrs.MaxUnicastLID && top < end, "MulticastFDBTop") {
		node.MulticastTop = top
	}
	node.DefaultPort = in.DefaultPort()
	node.DefaultMulticastPrimaryPort = in.DefaultMulticastPrimaryPort()
	node.DefaultMulticastNotPrimaryPort = in.DefaultMulticastNotPrimaryPort()
	node.LifeTime = in.LifeTimeValue()
	return v.or(a.storeSwitch(&node, in.PortStateChange()))
}

// storeSwitch ends a Set of SwitchInfo, in which a 1 clears PortStateChange.
func (a *Agent) storeSwitch(node *hw.Node, portStateChange bool) error {
	if err := a.dev.SetNode(node.NodeConfig); err != nil || !portStateChange {
		return err
	}
	return a.dev.Control(0, hw.ClearPortStateChange)
}
