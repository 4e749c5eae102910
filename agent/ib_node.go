package agent

import (
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

func (a *Agent) getNodeInfo(r *request) error {
	return a.putNodeInfo((*attrs.NodeInfo)(r.data), r)
}

func (a *Agent) putNodeInfo(out *attrs.NodeInfo, r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	end, err := a.dev.Port(r.end)
	if err != nil {
		return err
	}
	out.SetBaseVersion(a.dialect.subnet.baseVersion)
	out.SetClassVersion(a.dialect.subnet.version)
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
	return nil
}

func (a *Agent) getDescription(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	copy(r.data, node.Description[:])
	return nil
}

// setDescription takes any 64 bytes. No driver in Linux has this Set; opensm's
// ib_types.h names its capability bit.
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
	if err != nil {
		return err
	}
	(*attrs.LedInfo)(r.data).SetOn(node.LED)
	return nil
}

// setLED follows __subn_set_opa_led_info in hfi1, with one LED for the node.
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
	diagnoser, hasRecords := hw.As[hw.Diagnoser](a.dev)
	if !hasRecords && r.modifier == 0 {
		return nil
	}
	if !hasRecords || r.modifier > math.MaxUint16 {
		return errModifier
	}
	out := (*attrs.VendorDiag)(r.data)
	next, found := diagnoser.VendorDiag(uint16(r.modifier), out.Data())
	if !found {
		return errModifier
	}
	out.SetNextIndex(next)
	return nil
}

// slToVLWildcards, in OptimizedSLtoVLMappingProgramming, offers Sets for all ports at once.
const slToVLWildcards = 1

func (a *Agent) getSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	info := &a.info
	out := (*attrs.SwitchInfo)(r.data)
	out.SetLinearFDBCap(uint16(info.LinearCap))
	out.SetRandomFDBCap(uint16(info.RandomCap))
	out.SetMulticastFDBCap(uint16(info.MulticastCap))
	out.SetLinearFDBTop(node.LinearTop)
	out.SetDefaultPort(node.DefaultPort)
	out.SetDefaultMulticastPrimaryPort(node.DefaultMulticastPrimaryPort)
	out.SetDefaultMulticastNotPrimaryPort(node.DefaultMulticastNotPrimaryPort)
	out.SetLifeTimeValue(node.LifeTime)
	out.SetPortStateChange(node.PortStateChange || a.localStateChange)
	if info.Has(hw.SLMapping) {
		out.SetOptimizedSLtoVL(slToVLWildcards)
	}
	out.SetLIDsPerPort(info.LIDsPerPort)
	out.SetPartitionEnforcementCap(info.PartitionEnforcementCap)
	out.SetInboundEnforcementCap(info.Has(hw.EnforceInbound))
	out.SetOutboundEnforcementCap(info.Has(hw.EnforceOutbound))
	out.SetFilterRawInboundCap(info.Has(hw.FilterRawInbound))
	out.SetFilterRawOutboundCap(info.Has(hw.FilterRawOutbound))
	out.SetEnhancedPort0(info.Has(hw.EnhancedPort0))
	out.SetMulticastFDBTop(node.MulticastTop)
	return nil
}

// setSwitchInfo takes what ucast_mgr_set_fwd_top and mcast_mgr_set_mfttop in
// opensm send. Linux has no switch's agent to follow.
func (a *Agent) setSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	in := (*attrs.SwitchInfo)(r.data)
	if a.info.LinearCap > 0 && r.check(uint32(in.LinearFDBTop()) < a.info.LinearCap, "LinearFDBTop") {
		node.LinearTop = in.LinearFDBTop()
	}
	if a.info.MulticastCap > 0 && r.check(a.isMulticastTop(in.MulticastFDBTop()), "MulticastFDBTop") {
		node.MulticastTop = in.MulticastFDBTop()
	}
	node.DefaultPort = in.DefaultPort()
	node.DefaultMulticastPrimaryPort = in.DefaultMulticastPrimaryPort()
	node.DefaultMulticastNotPrimaryPort = in.DefaultMulticastNotPrimaryPort()
	node.LifeTime = in.LifeTimeValue()
	return a.storeSwitch(r, &node, in.PortStateChange())
}

// isMulticastTop takes an entry of the table, 0 for "not used" and 0xbfff for "no groups".
func (a *Agent) isMulticastTop(top attrs.LID) bool {
	end := attrs.FirstMulticastLID + attrs.LID(a.info.MulticastCap)
	return top == 0 || top >= attrs.MaxUnicastLID && top < end
}

// storeSwitch ends a Set of SwitchInfo. A 1 clears PortStateChange, as
// state_mgr_reset_state_change_bit in opensm expects.
func (a *Agent) storeSwitch(r *request, node *hw.Node, clearStateChange bool) error {
	if err := r.note(a.dev.SetNode(node.NodeConfig)); err != nil {
		return err
	}
	if !clearStateChange {
		return nil
	}
	a.localStateChange = false
	return a.command(r, 0, hw.ClearPortStateChange, "PortStateChange")
}
