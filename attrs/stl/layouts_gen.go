// Code generated from layouts.txt. DO NOT EDIT.

package stl

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
)

// NodeInfo identifies a node and the port that was asked.
type NodeInfo [44]byte

func (p *NodeInfo) BaseVersion() uint8              { return uint8(p[0]) }
func (p *NodeInfo) SetBaseVersion(v uint8)          { p[0] = uint8(v) }
func (p *NodeInfo) ClassVersion() uint8             { return uint8(p[1]) }
func (p *NodeInfo) SetClassVersion(v uint8)         { p[1] = uint8(v) }
func (p *NodeInfo) NodeType() attrs.NodeType        { return attrs.NodeType(p[2]) }
func (p *NodeInfo) SetNodeType(v attrs.NodeType)    { p[2] = uint8(v) }
func (p *NodeInfo) NumPorts() attrs.PortNum         { return attrs.PortNum(p[3]) }
func (p *NodeInfo) SetNumPorts(v attrs.PortNum)     { p[3] = uint8(v) }
func (p *NodeInfo) SystemImageGUID() attrs.GUID     { return attrs.GUID(binary.BigEndian.Uint64(p[8:])) }
func (p *NodeInfo) SetSystemImageGUID(v attrs.GUID) { binary.BigEndian.PutUint64(p[8:], uint64(v)) }
func (p *NodeInfo) NodeGUID() attrs.GUID            { return attrs.GUID(binary.BigEndian.Uint64(p[16:])) }
func (p *NodeInfo) SetNodeGUID(v attrs.GUID)        { binary.BigEndian.PutUint64(p[16:], uint64(v)) }
func (p *NodeInfo) PortGUID() attrs.GUID            { return attrs.GUID(binary.BigEndian.Uint64(p[24:])) }
func (p *NodeInfo) SetPortGUID(v attrs.GUID)        { binary.BigEndian.PutUint64(p[24:], uint64(v)) }
func (p *NodeInfo) PartitionCap() uint16            { return uint16(binary.BigEndian.Uint16(p[32:])) }
func (p *NodeInfo) SetPartitionCap(v uint16)        { binary.BigEndian.PutUint16(p[32:], uint16(v)) }
func (p *NodeInfo) DeviceID() uint16                { return uint16(binary.BigEndian.Uint16(p[34:])) }
func (p *NodeInfo) SetDeviceID(v uint16)            { binary.BigEndian.PutUint16(p[34:], uint16(v)) }
func (p *NodeInfo) Revision() uint32                { return uint32(binary.BigEndian.Uint32(p[36:])) }
func (p *NodeInfo) SetRevision(v uint32)            { binary.BigEndian.PutUint32(p[36:], uint32(v)) }
func (p *NodeInfo) LocalPortNum() attrs.PortNum     { return attrs.PortNum(p[40]) }
func (p *NodeInfo) SetLocalPortNum(v attrs.PortNum) { p[40] = uint8(v) }
func (p *NodeInfo) VendorID() uint32                { return uint32(binary.BigEndian.Uint32(p[40:]) >> 0 & 0xffffff) }
func (p *NodeInfo) SetVendorID(v uint32) {
	binary.BigEndian.PutUint32(p[40:], binary.BigEndian.Uint32(p[40:])&^0xffffff|uint32(v)&0xffffff<<0)
}

// Fields decodes every field, for display.
func (p *NodeInfo) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "BaseVersion", Value: p.BaseVersion()},
		{Name: "ClassVersion", Value: p.ClassVersion()},
		{Name: "NodeType", Value: p.NodeType()},
		{Name: "NumPorts", Value: p.NumPorts()},
		{Name: "SystemImageGUID", Value: p.SystemImageGUID()},
		{Name: "NodeGUID", Value: p.NodeGUID()},
		{Name: "PortGUID", Value: p.PortGUID()},
		{Name: "PartitionCap", Value: p.PartitionCap()},
		{Name: "DeviceID", Value: p.DeviceID()},
		{Name: "Revision", Value: p.Revision()},
		{Name: "LocalPortNum", Value: p.LocalPortNum()},
		{Name: "VendorID", Value: p.VendorID()},
	}
}

// SwitchInfo holds a switch's capacities and forwarding settings.
type SwitchInfo [84]byte

func (p *SwitchInfo) LinearFDBCap() uint32           { return uint32(binary.BigEndian.Uint32(p[0:])) }
func (p *SwitchInfo) SetLinearFDBCap(v uint32)       { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *SwitchInfo) PortGroupFDBCap() uint32        { return uint32(binary.BigEndian.Uint32(p[4:])) }
func (p *SwitchInfo) SetPortGroupFDBCap(v uint32)    { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *SwitchInfo) MulticastFDBCap() uint32        { return uint32(binary.BigEndian.Uint32(p[8:])) }
func (p *SwitchInfo) SetMulticastFDBCap(v uint32)    { binary.BigEndian.PutUint32(p[8:], uint32(v)) }
func (p *SwitchInfo) LinearFDBTop() attrs.LID        { return attrs.LID(binary.BigEndian.Uint32(p[12:])) }
func (p *SwitchInfo) SetLinearFDBTop(v attrs.LID)    { binary.BigEndian.PutUint32(p[12:], uint32(v)) }
func (p *SwitchInfo) MulticastFDBTop() attrs.LID     { return attrs.LID(binary.BigEndian.Uint32(p[16:])) }
func (p *SwitchInfo) SetMulticastFDBTop(v attrs.LID) { binary.BigEndian.PutUint32(p[16:], uint32(v)) }
func (p *SwitchInfo) LifeTimeValue() uint8           { return uint8(p[67] >> 3 & 0x1f) }
func (p *SwitchInfo) SetLifeTimeValue(v uint8)       { p[67] = p[67]&^0xf8 | uint8(v)&0x1f<<3 }
func (p *SwitchInfo) PortStateChange() bool          { return p[67]&0x4 != 0 }
func (p *SwitchInfo) SetPortStateChange(v bool) {
	p[67] &^= 0x4
	if v {
		p[67] |= 0x4
	}
}
func (p *SwitchInfo) PartitionEnforcementCap() uint16 { return uint16(binary.BigEndian.Uint16(p[70:])) }
func (p *SwitchInfo) SetPartitionEnforcementCap(v uint16) {
	binary.BigEndian.PutUint16(p[70:], uint16(v))
}
func (p *SwitchInfo) PortGroupCap() uint8             { return uint8(p[72]) }
func (p *SwitchInfo) SetPortGroupCap(v uint8)         { p[72] = uint8(v) }
func (p *SwitchInfo) PortGroupTop() uint8             { return uint8(p[73]) }
func (p *SwitchInfo) SetPortGroupTop(v uint8)         { p[73] = uint8(v) }
func (p *SwitchInfo) RoutingModeSupported() uint8     { return uint8(p[74]) }
func (p *SwitchInfo) SetRoutingModeSupported(v uint8) { p[74] = uint8(v) }
func (p *SwitchInfo) RoutingModeEnabled() uint8       { return uint8(p[75]) }
func (p *SwitchInfo) SetRoutingModeEnabled(v uint8)   { p[75] = uint8(v) }
func (p *SwitchInfo) EnhancedPort0() bool             { return p[76]&0x8 != 0 }
func (p *SwitchInfo) SetEnhancedPort0(v bool) {
	p[76] &^= 0x8
	if v {
		p[76] |= 0x8
	}
}
func (p *SwitchInfo) CollectiveMask() uint8           { return uint8(p[77] >> 3 & 0x7) }
func (p *SwitchInfo) SetCollectiveMask(v uint8)       { p[77] = p[77]&^0x38 | uint8(v)&0x7<<3 }
func (p *SwitchInfo) MulticastMask() uint8            { return uint8(p[77] >> 0 & 0x7) }
func (p *SwitchInfo) SetMulticastMask(v uint8)        { p[77] = p[77]&^0x7 | uint8(v)&0x7<<0 }
func (p *SwitchInfo) AdaptiveRouting() uint16         { return uint16(binary.BigEndian.Uint16(p[78:])) }
func (p *SwitchInfo) SetAdaptiveRouting(v uint16)     { binary.BigEndian.PutUint16(p[78:], uint16(v)) }
func (p *SwitchInfo) IsExtendedSCtoSCSupported() bool { return p[81]&0x8 != 0 }
func (p *SwitchInfo) SetIsExtendedSCtoSCSupported(v bool) {
	p[81] &^= 0x8
	if v {
		p[81] |= 0x8
	}
}
func (p *SwitchInfo) IsAdaptiveRoutingSupported() bool { return p[81]&0x1 != 0 }
func (p *SwitchInfo) SetIsAdaptiveRoutingSupported(v bool) {
	p[81] &^= 0x1
	if v {
		p[81] |= 0x1
	}
}

// Fields decodes every field, for display.
func (p *SwitchInfo) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LinearFDBCap", Value: p.LinearFDBCap()},
		{Name: "PortGroupFDBCap", Value: p.PortGroupFDBCap()},
		{Name: "MulticastFDBCap", Value: p.MulticastFDBCap()},
		{Name: "LinearFDBTop", Value: p.LinearFDBTop()},
		{Name: "MulticastFDBTop", Value: p.MulticastFDBTop()},
		{Name: "LifeTimeValue", Value: p.LifeTimeValue()},
		{Name: "PortStateChange", Value: p.PortStateChange()},
		{Name: "PartitionEnforcementCap", Value: p.PartitionEnforcementCap()},
		{Name: "PortGroupCap", Value: p.PortGroupCap()},
		{Name: "PortGroupTop", Value: p.PortGroupTop()},
		{Name: "RoutingModeSupported", Value: p.RoutingModeSupported()},
		{Name: "RoutingModeEnabled", Value: p.RoutingModeEnabled()},
		{Name: "EnhancedPort0", Value: p.EnhancedPort0()},
		{Name: "CollectiveMask", Value: p.CollectiveMask()},
		{Name: "MulticastMask", Value: p.MulticastMask()},
		{Name: "AdaptiveRouting", Value: p.AdaptiveRouting()},
		{Name: "IsExtendedSCtoSCSupported", Value: p.IsExtendedSCtoSCSupported()},
		{Name: "IsAdaptiveRoutingSupported", Value: p.IsAdaptiveRoutingSupported()},
	}
}

// PortInfo holds one port's abilities, state and settings. States is a [PortStates].
type PortInfo [242]byte

func (p *PortInfo) LID() attrs.LID                    { return attrs.LID(binary.BigEndian.Uint32(p[0:])) }
func (p *PortInfo) SetLID(v attrs.LID)                { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *PortInfo) FlowControlMask() uint32           { return uint32(binary.BigEndian.Uint32(p[4:])) }
func (p *PortInfo) SetFlowControlMask(v uint32)       { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *PortInfo) VLPreemptCap() uint8               { return uint8(p[8]) }
func (p *PortInfo) SetVLPreemptCap(v uint8)           { p[8] = uint8(v) }
func (p *PortInfo) VLCap() uint8                      { return uint8(p[9] >> 0 & 0x1f) }
func (p *PortInfo) SetVLCap(v uint8)                  { p[9] = p[9]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) VLHighLimit() uint16               { return uint16(binary.BigEndian.Uint16(p[10:])) }
func (p *PortInfo) SetVLHighLimit(v uint16)           { binary.BigEndian.PutUint16(p[10:], uint16(v)) }
func (p *PortInfo) VLPreemptingLimit() uint16         { return uint16(binary.BigEndian.Uint16(p[12:])) }
func (p *PortInfo) SetVLPreemptingLimit(v uint16)     { binary.BigEndian.PutUint16(p[12:], uint16(v)) }
func (p *PortInfo) VLArbitrationHighCap() uint8       { return uint8(p[14]) }
func (p *PortInfo) SetVLArbitrationHighCap(v uint8)   { p[14] = uint8(v) }
func (p *PortInfo) VLArbitrationLowCap() uint8        { return uint8(p[15]) }
func (p *PortInfo) SetVLArbitrationLowCap(v uint8)    { p[15] = uint8(v) }
func (p *PortInfo) States() []byte                    { return p[16:20] }
func (p *PortInfo) PortType() PortType                { return PortType(p[20] >> 0 & 0xf) }
func (p *PortInfo) SetPortType(v PortType)            { p[20] = p[20]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) CollectiveMask() uint8             { return uint8(p[21] >> 3 & 0x7) }
func (p *PortInfo) SetCollectiveMask(v uint8)         { p[21] = p[21]&^0x38 | uint8(v)&0x7<<3 }
func (p *PortInfo) MulticastMask() uint8              { return uint8(p[21] >> 0 & 0x7) }
func (p *PortInfo) SetMulticastMask(v uint8)          { p[21] = p[21]&^0x7 | uint8(v)&0x7<<0 }
func (p *PortInfo) MKeyProtectBits() uint8            { return uint8(p[22] >> 6 & 0x3) }
func (p *PortInfo) SetMKeyProtectBits(v uint8)        { p[22] = p[22]&^0xc0 | uint8(v)&0x3<<6 }
func (p *PortInfo) LMC() uint8                        { return uint8(p[22] >> 0 & 0xf) }
func (p *PortInfo) SetLMC(v uint8)                    { p[22] = p[22]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) MasterSMSL() uint8                 { return uint8(p[23] >> 0 & 0x1f) }
func (p *PortInfo) SetMasterSMSL(v uint8)             { p[23] = p[23]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) LinkInitReason() InitReason        { return InitReason(p[24] >> 4 & 0xf) }
func (p *PortInfo) SetLinkInitReason(v InitReason)    { p[24] = p[24]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) PartitionEnforcementInbound() bool { return p[24]&0x8 != 0 }
func (p *PortInfo) SetPartitionEnforcementInbound(v bool) {
	p[24] &^= 0x8
	if v {
		p[24] |= 0x8
	}
}
func (p *PortInfo) PartitionEnforcementOutbound() bool { return p[24]&0x4 != 0 }
func (p *PortInfo) SetPartitionEnforcementOutbound(v bool) {
	p[24] &^= 0x4
	if v {
		p[24] |= 0x4
	}
}
func (p *PortInfo) OperationalVL() uint8       { return uint8(p[25] >> 0 & 0x1f) }
func (p *PortInfo) SetOperationalVL(v uint8)   { p[25] = p[25]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) PKey8B() attrs.PKey         { return attrs.PKey(binary.BigEndian.Uint16(p[26:])) }
func (p *PortInfo) SetPKey8B(v attrs.PKey)     { binary.BigEndian.PutUint16(p[26:], uint16(v)) }
func (p *PortInfo) PKey10B() attrs.PKey        { return attrs.PKey(binary.BigEndian.Uint16(p[28:])) }
func (p *PortInfo) SetPKey10B(v attrs.PKey)    { binary.BigEndian.PutUint16(p[28:], uint16(v)) }
func (p *PortInfo) MKeyViolations() uint16     { return uint16(binary.BigEndian.Uint16(p[30:])) }
func (p *PortInfo) SetMKeyViolations(v uint16) { binary.BigEndian.PutUint16(p[30:], uint16(v)) }
func (p *PortInfo) PKeyViolations() uint16     { return uint16(binary.BigEndian.Uint16(p[32:])) }
func (p *PortInfo) SetPKeyViolations(v uint16) { binary.BigEndian.PutUint16(p[32:], uint16(v)) }
func (p *PortInfo) QKeyViolations() uint16     { return uint16(binary.BigEndian.Uint16(p[34:])) }
func (p *PortInfo) SetQKeyViolations(v uint16) { binary.BigEndian.PutUint16(p[34:], uint16(v)) }
func (p *PortInfo) SMTrapQP() attrs.QP {
	return attrs.QP(binary.BigEndian.Uint32(p[36:]) >> 0 & 0xffffff)
}
func (p *PortInfo) SetSMTrapQP(v attrs.QP) {
	binary.BigEndian.PutUint32(p[36:], binary.BigEndian.Uint32(p[36:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *PortInfo) SAQP() attrs.QP { return attrs.QP(binary.BigEndian.Uint32(p[40:]) >> 0 & 0xffffff) }
func (p *PortInfo) SetSAQP(v attrs.QP) {
	binary.BigEndian.PutUint32(p[40:], binary.BigEndian.Uint32(p[40:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *PortInfo) NeighborPortNum() attrs.PortNum         { return attrs.PortNum(p[44]) }
func (p *PortInfo) SetNeighborPortNum(v attrs.PortNum)     { p[44] = uint8(v) }
func (p *PortInfo) LinkDownReason() DownReason             { return DownReason(p[45]) }
func (p *PortInfo) SetLinkDownReason(v DownReason)         { p[45] = uint8(v) }
func (p *PortInfo) NeighborLinkDownReason() DownReason     { return DownReason(p[46]) }
func (p *PortInfo) SetNeighborLinkDownReason(v DownReason) { p[46] = uint8(v) }
func (p *PortInfo) ClientReregister() bool                 { return p[47]&0x80 != 0 }
func (p *PortInfo) SetClientReregister(v bool) {
	p[47] &^= 0x80
	if v {
		p[47] |= 0x80
	}
}
func (p *PortInfo) MulticastPKeyTrapSuppression() uint8     { return uint8(p[47] >> 5 & 0x3) }
func (p *PortInfo) SetMulticastPKeyTrapSuppression(v uint8) { p[47] = p[47]&^0x60 | uint8(v)&0x3<<5 }
func (p *PortInfo) SubnetTimeout() uint8                    { return uint8(p[47] >> 0 & 0x1f) }
func (p *PortInfo) SetSubnetTimeout(v uint8)                { p[47] = p[47]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) LinkSpeedSupported() Speed               { return Speed(binary.BigEndian.Uint16(p[48:])) }
func (p *PortInfo) SetLinkSpeedSupported(v Speed)           { binary.BigEndian.PutUint16(p[48:], uint16(v)) }
func (p *PortInfo) LinkSpeedEnabled() Speed                 { return Speed(binary.BigEndian.Uint16(p[50:])) }
func (p *PortInfo) SetLinkSpeedEnabled(v Speed)             { binary.BigEndian.PutUint16(p[50:], uint16(v)) }
func (p *PortInfo) LinkSpeedActive() Speed                  { return Speed(binary.BigEndian.Uint16(p[52:])) }
func (p *PortInfo) SetLinkSpeedActive(v Speed)              { binary.BigEndian.PutUint16(p[52:], uint16(v)) }
func (p *PortInfo) LinkWidthSupported() Width               { return Width(binary.BigEndian.Uint16(p[54:])) }
func (p *PortInfo) SetLinkWidthSupported(v Width)           { binary.BigEndian.PutUint16(p[54:], uint16(v)) }
func (p *PortInfo) LinkWidthEnabled() Width                 { return Width(binary.BigEndian.Uint16(p[56:])) }
func (p *PortInfo) SetLinkWidthEnabled(v Width)             { binary.BigEndian.PutUint16(p[56:], uint16(v)) }
func (p *PortInfo) LinkWidthActive() Width                  { return Width(binary.BigEndian.Uint16(p[58:])) }
func (p *PortInfo) SetLinkWidthActive(v Width)              { binary.BigEndian.PutUint16(p[58:], uint16(v)) }
func (p *PortInfo) DowngradeSupported() Width               { return Width(binary.BigEndian.Uint16(p[60:])) }
func (p *PortInfo) SetDowngradeSupported(v Width)           { binary.BigEndian.PutUint16(p[60:], uint16(v)) }
func (p *PortInfo) DowngradeEnabled() Width                 { return Width(binary.BigEndian.Uint16(p[62:])) }
func (p *PortInfo) SetDowngradeEnabled(v Width)             { binary.BigEndian.PutUint16(p[62:], uint16(v)) }
func (p *PortInfo) DowngradeTxActive() Width                { return Width(binary.BigEndian.Uint16(p[64:])) }
func (p *PortInfo) SetDowngradeTxActive(v Width)            { binary.BigEndian.PutUint16(p[64:], uint16(v)) }
func (p *PortInfo) DowngradeRxActive() Width                { return Width(binary.BigEndian.Uint16(p[66:])) }
func (p *PortInfo) SetDowngradeRxActive(v Width)            { binary.BigEndian.PutUint16(p[66:], uint16(v)) }
func (p *PortInfo) LinkModeSupported() uint8                { return uint8(p[68] >> 2 & 0x1f) }
func (p *PortInfo) SetLinkModeSupported(v uint8)            { p[68] = p[68]&^0x7c | uint8(v)&0x1f<<2 }
func (p *PortInfo) LinkModeEnabled() uint8                  { return uint8(binary.BigEndian.Uint16(p[68:]) >> 5 & 0x1f) }
func (p *PortInfo) SetLinkModeEnabled(v uint8) {
	binary.BigEndian.PutUint16(p[68:], binary.BigEndian.Uint16(p[68:])&^0x3e0|uint16(v)&0x1f<<5)
}
func (p *PortInfo) LinkModeActive() uint8         { return uint8(p[69] >> 0 & 0x1f) }
func (p *PortInfo) SetLinkModeActive(v uint8)     { p[69] = p[69]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) CRCModeSupported() uint8       { return uint8(p[70] >> 0 & 0xf) }
func (p *PortInfo) SetCRCModeSupported(v uint8)   { p[70] = p[70]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) CRCModeEnabled() uint8         { return uint8(p[71] >> 4 & 0xf) }
func (p *PortInfo) SetCRCModeEnabled(v uint8)     { p[71] = p[71]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortInfo) CRCModeActive() uint8          { return uint8(p[71] >> 0 & 0xf) }
func (p *PortInfo) SetCRCModeActive(v uint8)      { p[71] = p[71]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) IsActiveOptimizeEnabled() bool { return p[73]&0x40 != 0 }
func (p *PortInfo) SetIsActiveOptimizeEnabled(v bool) {
	p[73] &^= 0x40
	if v {
		p[73] |= 0x40
	}
}
func (p *PortInfo) IsPassThroughEnabled() bool { return p[73]&0x20 != 0 }
func (p *PortInfo) SetIsPassThroughEnabled(v bool) {
	p[73] &^= 0x20
	if v {
		p[73] |= 0x20
	}
}
func (p *PortInfo) IsVLMarkerEnabled() bool { return p[73]&0x10 != 0 }
func (p *PortInfo) SetIsVLMarkerEnabled(v bool) {
	p[73] &^= 0x10
	if v {
		p[73] |= 0x10
	}
}
func (p *PortInfo) Is16BTrapQueryEnabled() bool { return p[73]&0x2 != 0 }
func (p *PortInfo) SetIs16BTrapQueryEnabled(v bool) {
	p[73] &^= 0x2
	if v {
		p[73] |= 0x2
	}
}
func (p *PortInfo) PacketFormatsSupported() uint16     { return uint16(binary.BigEndian.Uint16(p[74:])) }
func (p *PortInfo) SetPacketFormatsSupported(v uint16) { binary.BigEndian.PutUint16(p[74:], uint16(v)) }
func (p *PortInfo) PacketFormatsEnabled() uint16       { return uint16(binary.BigEndian.Uint16(p[76:])) }
func (p *PortInfo) SetPacketFormatsEnabled(v uint16)   { binary.BigEndian.PutUint16(p[76:], uint16(v)) }
func (p *PortInfo) DistanceSupported() uint8           { return uint8(p[78] >> 4 & 0x3) }
func (p *PortInfo) SetDistanceSupported(v uint8)       { p[78] = p[78]&^0x30 | uint8(v)&0x3<<4 }
func (p *PortInfo) DistanceEnabled() uint8             { return uint8(p[78] >> 2 & 0x3) }
func (p *PortInfo) SetDistanceEnabled(v uint8)         { p[78] = p[78]&^0xc | uint8(v)&0x3<<2 }
func (p *PortInfo) MaxNestLevelTxEnabled() uint8 {
	return uint8(binary.BigEndian.Uint16(p[78:]) >> 5 & 0x1f)
}
func (p *PortInfo) SetMaxNestLevelTxEnabled(v uint8) {
	binary.BigEndian.PutUint16(p[78:], binary.BigEndian.Uint16(p[78:])&^0x3e0|uint16(v)&0x1f<<5)
}
func (p *PortInfo) MaxNestLevelRxSupported() uint8           { return uint8(p[79] >> 0 & 0x1f) }
func (p *PortInfo) SetMaxNestLevelRxSupported(v uint8)       { p[79] = p[79]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) PreemptionMinInitial() uint16             { return uint16(binary.BigEndian.Uint16(p[80:])) }
func (p *PortInfo) SetPreemptionMinInitial(v uint16)         { binary.BigEndian.PutUint16(p[80:], uint16(v)) }
func (p *PortInfo) PreemptionMinTail() uint16                { return uint16(binary.BigEndian.Uint16(p[82:])) }
func (p *PortInfo) SetPreemptionMinTail(v uint16)            { binary.BigEndian.PutUint16(p[82:], uint16(v)) }
func (p *PortInfo) LargePacketLimit() uint8                  { return uint8(p[84]) }
func (p *PortInfo) SetLargePacketLimit(v uint8)              { p[84] = uint8(v) }
func (p *PortInfo) SmallPacketLimit() uint8                  { return uint8(p[85]) }
func (p *PortInfo) SetSmallPacketLimit(v uint8)              { p[85] = uint8(v) }
func (p *PortInfo) MaxSmallPacketLimit() uint8               { return uint8(p[86]) }
func (p *PortInfo) SetMaxSmallPacketLimit(v uint8)           { p[86] = uint8(v) }
func (p *PortInfo) PreemptionLimit() uint8                   { return uint8(p[87]) }
func (p *PortInfo) SetPreemptionLimit(v uint8)               { p[87] = uint8(v) }
func (p *PortInfo) MaxLID() attrs.LID                        { return attrs.LID(binary.BigEndian.Uint32(p[88:])) }
func (p *PortInfo) SetMaxLID(v attrs.LID)                    { binary.BigEndian.PutUint32(p[88:], uint32(v)) }
func (p *PortInfo) PortErrorAction() uint32                  { return uint32(binary.BigEndian.Uint32(p[92:])) }
func (p *PortInfo) SetPortErrorAction(v uint32)              { binary.BigEndian.PutUint32(p[92:], uint32(v)) }
func (p *PortInfo) PassThroughEgressPort() attrs.PortNum     { return attrs.PortNum(p[96]) }
func (p *PortInfo) SetPassThroughEgressPort(v attrs.PortNum) { p[96] = uint8(v) }
func (p *PortInfo) PassThroughDRControl() bool               { return p[97]&0x1 != 0 }
func (p *PortInfo) SetPassThroughDRControl(v bool) {
	p[97] &^= 0x1
	if v {
		p[97] |= 0x1
	}
}
func (p *PortInfo) MKeyLeasePeriod() uint16     { return uint16(binary.BigEndian.Uint16(p[98:])) }
func (p *PortInfo) SetMKeyLeasePeriod(v uint16) { binary.BigEndian.PutUint16(p[98:], uint16(v)) }
func (p *PortInfo) VL15Init() uint16            { return uint16(binary.BigEndian.Uint16(p[101:]) >> 3 & 0xfff) }
func (p *PortInfo) SetVL15Init(v uint16) {
	binary.BigEndian.PutUint16(p[101:], binary.BigEndian.Uint16(p[101:])&^0x7ff8|uint16(v)&0xfff<<3)
}
func (p *PortInfo) VL15CreditRate() uint8 { return uint8(binary.BigEndian.Uint16(p[102:]) >> 6 & 0x1f) }
func (p *PortInfo) SetVL15CreditRate(v uint8) {
	binary.BigEndian.PutUint16(p[102:], binary.BigEndian.Uint16(p[102:])&^0x7c0|uint16(v)&0x1f<<6)
}
func (p *PortInfo) CreditAck() uint8               { return uint8(p[103] >> 3 & 0x7) }
func (p *PortInfo) SetCreditAck(v uint8)           { p[103] = p[103]&^0x38 | uint8(v)&0x7<<3 }
func (p *PortInfo) BufferAlloc() uint8             { return uint8(p[103] >> 0 & 0x7) }
func (p *PortInfo) SetBufferAlloc(v uint8)         { p[103] = p[103]&^0x7 | uint8(v)&0x7<<0 }
func (p *PortInfo) MasterSMLID() attrs.LID         { return attrs.LID(binary.BigEndian.Uint32(p[108:])) }
func (p *PortInfo) SetMasterSMLID(v attrs.LID)     { binary.BigEndian.PutUint32(p[108:], uint32(v)) }
func (p *PortInfo) MKey() attrs.MKey               { return attrs.MKey(binary.BigEndian.Uint64(p[112:])) }
func (p *PortInfo) SetMKey(v attrs.MKey)           { binary.BigEndian.PutUint64(p[112:], uint64(v)) }
func (p *PortInfo) SubnetPrefix() attrs.Prefix     { return attrs.Prefix(binary.BigEndian.Uint64(p[120:])) }
func (p *PortInfo) SetSubnetPrefix(v attrs.Prefix) { binary.BigEndian.PutUint64(p[120:], uint64(v)) }
func (p *PortInfo) NeighborMTU(i int) attrs.MTU    { return attrs.MTU(p[128+i/2] >> (4 - i%2*4) & 0xf) }
func (p *PortInfo) SetNeighborMTU(i int, v attrs.MTU) {
	p[128+i/2] = p[128+i/2]&^(0xf<<(4-i%2*4)) | uint8(v)&0xf<<(4-i%2*4)
}
func (p *PortInfo) XmitQ() []byte                    { return p[144:176] }
func (p *PortInfo) NeighborNodeGUID() attrs.GUID     { return attrs.GUID(binary.BigEndian.Uint64(p[208:])) }
func (p *PortInfo) SetNeighborNodeGUID(v attrs.GUID) { binary.BigEndian.PutUint64(p[208:], uint64(v)) }
func (p *PortInfo) CapabilityMask() attrs.CapMask {
	return attrs.CapMask(binary.BigEndian.Uint32(p[216:]))
}
func (p *PortInfo) SetCapabilityMask(v attrs.CapMask) { binary.BigEndian.PutUint32(p[216:], uint32(v)) }
func (p *PortInfo) CapabilityMask3() CapMask3         { return CapMask3(binary.BigEndian.Uint16(p[222:])) }
func (p *PortInfo) SetCapabilityMask3(v CapMask3)     { binary.BigEndian.PutUint16(p[222:], uint16(v)) }
func (p *PortInfo) OverallBufferSpace() uint16        { return uint16(binary.BigEndian.Uint16(p[228:])) }
func (p *PortInfo) SetOverallBufferSpace(v uint16)    { binary.BigEndian.PutUint16(p[228:], uint16(v)) }
func (p *PortInfo) DiagCode() uint16                  { return uint16(binary.BigEndian.Uint16(p[232:])) }
func (p *PortInfo) SetDiagCode(v uint16)              { binary.BigEndian.PutUint16(p[232:], uint16(v)) }
func (p *PortInfo) ReplayBufferDepth() uint8          { return uint8(p[234]) }
func (p *PortInfo) SetReplayBufferDepth(v uint8)      { p[234] = uint8(v) }
func (p *PortInfo) ReplayWireDepth() uint8            { return uint8(p[235]) }
func (p *PortInfo) SetReplayWireDepth(v uint8)        { p[235] = uint8(v) }
func (p *PortInfo) MgmtAllowed() bool                 { return p[236]&0x8 != 0 }
func (p *PortInfo) SetMgmtAllowed(v bool) {
	p[236] &^= 0x8
	if v {
		p[236] |= 0x8
	}
}
func (p *PortInfo) NeighborIsSwitch() bool { return p[236]&0x1 != 0 }
func (p *PortInfo) SetNeighborIsSwitch(v bool) {
	p[236] &^= 0x1
	if v {
		p[236] |= 0x1
	}
}
func (p *PortInfo) MTUCap() attrs.MTU               { return attrs.MTU(p[237] >> 0 & 0xf) }
func (p *PortInfo) SetMTUCap(v attrs.MTU)           { p[237] = p[237]&^0xf | uint8(v)&0xf<<0 }
func (p *PortInfo) RespTimeValue() uint8            { return uint8(p[238] >> 0 & 0x1f) }
func (p *PortInfo) SetRespTimeValue(v uint8)        { p[238] = p[238]&^0x1f | uint8(v)&0x1f<<0 }
func (p *PortInfo) LocalPortNum() attrs.PortNum     { return attrs.PortNum(p[239]) }
func (p *PortInfo) SetLocalPortNum(v attrs.PortNum) { p[239] = uint8(v) }

// Fields decodes every field, for display.
func (p *PortInfo) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "FlowControlMask", Value: p.FlowControlMask()},
		{Name: "VLPreemptCap", Value: p.VLPreemptCap()},
		{Name: "VLCap", Value: p.VLCap()},
		{Name: "VLHighLimit", Value: p.VLHighLimit()},
		{Name: "VLPreemptingLimit", Value: p.VLPreemptingLimit()},
		{Name: "VLArbitrationHighCap", Value: p.VLArbitrationHighCap()},
		{Name: "VLArbitrationLowCap", Value: p.VLArbitrationLowCap()},
		{Name: "States", Value: p.States()},
		{Name: "PortType", Value: p.PortType()},
		{Name: "CollectiveMask", Value: p.CollectiveMask()},
		{Name: "MulticastMask", Value: p.MulticastMask()},
		{Name: "MKeyProtectBits", Value: p.MKeyProtectBits()},
		{Name: "LMC", Value: p.LMC()},
		{Name: "MasterSMSL", Value: p.MasterSMSL()},
		{Name: "LinkInitReason", Value: p.LinkInitReason()},
		{Name: "PartitionEnforcementInbound", Value: p.PartitionEnforcementInbound()},
		{Name: "PartitionEnforcementOutbound", Value: p.PartitionEnforcementOutbound()},
		{Name: "OperationalVL", Value: p.OperationalVL()},
		{Name: "PKey8B", Value: p.PKey8B()},
		{Name: "PKey10B", Value: p.PKey10B()},
		{Name: "MKeyViolations", Value: p.MKeyViolations()},
		{Name: "PKeyViolations", Value: p.PKeyViolations()},
		{Name: "QKeyViolations", Value: p.QKeyViolations()},
		{Name: "SMTrapQP", Value: p.SMTrapQP()},
		{Name: "SAQP", Value: p.SAQP()},
		{Name: "NeighborPortNum", Value: p.NeighborPortNum()},
		{Name: "LinkDownReason", Value: p.LinkDownReason()},
		{Name: "NeighborLinkDownReason", Value: p.NeighborLinkDownReason()},
		{Name: "ClientReregister", Value: p.ClientReregister()},
		{Name: "MulticastPKeyTrapSuppression", Value: p.MulticastPKeyTrapSuppression()},
		{Name: "SubnetTimeout", Value: p.SubnetTimeout()},
		{Name: "LinkSpeedSupported", Value: p.LinkSpeedSupported()},
		{Name: "LinkSpeedEnabled", Value: p.LinkSpeedEnabled()},
		{Name: "LinkSpeedActive", Value: p.LinkSpeedActive()},
		{Name: "LinkWidthSupported", Value: p.LinkWidthSupported()},
		{Name: "LinkWidthEnabled", Value: p.LinkWidthEnabled()},
		{Name: "LinkWidthActive", Value: p.LinkWidthActive()},
		{Name: "DowngradeSupported", Value: p.DowngradeSupported()},
		{Name: "DowngradeEnabled", Value: p.DowngradeEnabled()},
		{Name: "DowngradeTxActive", Value: p.DowngradeTxActive()},
		{Name: "DowngradeRxActive", Value: p.DowngradeRxActive()},
		{Name: "LinkModeSupported", Value: p.LinkModeSupported()},
		{Name: "LinkModeEnabled", Value: p.LinkModeEnabled()},
		{Name: "LinkModeActive", Value: p.LinkModeActive()},
		{Name: "CRCModeSupported", Value: p.CRCModeSupported()},
		{Name: "CRCModeEnabled", Value: p.CRCModeEnabled()},
		{Name: "CRCModeActive", Value: p.CRCModeActive()},
		{Name: "IsActiveOptimizeEnabled", Value: p.IsActiveOptimizeEnabled()},
		{Name: "IsPassThroughEnabled", Value: p.IsPassThroughEnabled()},
		{Name: "IsVLMarkerEnabled", Value: p.IsVLMarkerEnabled()},
		{Name: "Is16BTrapQueryEnabled", Value: p.Is16BTrapQueryEnabled()},
		{Name: "PacketFormatsSupported", Value: p.PacketFormatsSupported()},
		{Name: "PacketFormatsEnabled", Value: p.PacketFormatsEnabled()},
		{Name: "DistanceSupported", Value: p.DistanceSupported()},
		{Name: "DistanceEnabled", Value: p.DistanceEnabled()},
		{Name: "MaxNestLevelTxEnabled", Value: p.MaxNestLevelTxEnabled()},
		{Name: "MaxNestLevelRxSupported", Value: p.MaxNestLevelRxSupported()},
		{Name: "PreemptionMinInitial", Value: p.PreemptionMinInitial()},
		{Name: "PreemptionMinTail", Value: p.PreemptionMinTail()},
		{Name: "LargePacketLimit", Value: p.LargePacketLimit()},
		{Name: "SmallPacketLimit", Value: p.SmallPacketLimit()},
		{Name: "MaxSmallPacketLimit", Value: p.MaxSmallPacketLimit()},
		{Name: "PreemptionLimit", Value: p.PreemptionLimit()},
		{Name: "MaxLID", Value: p.MaxLID()},
		{Name: "PortErrorAction", Value: p.PortErrorAction()},
		{Name: "PassThroughEgressPort", Value: p.PassThroughEgressPort()},
		{Name: "PassThroughDRControl", Value: p.PassThroughDRControl()},
		{Name: "MKeyLeasePeriod", Value: p.MKeyLeasePeriod()},
		{Name: "VL15Init", Value: p.VL15Init()},
		{Name: "VL15CreditRate", Value: p.VL15CreditRate()},
		{Name: "CreditAck", Value: p.CreditAck()},
		{Name: "BufferAlloc", Value: p.BufferAlloc()},
		{Name: "MasterSMLID", Value: p.MasterSMLID()},
		{Name: "MKey", Value: p.MKey()},
		{Name: "SubnetPrefix", Value: p.SubnetPrefix()},
		{Name: "NeighborMTU", Value: func() (v [32]attrs.MTU) {
			for i := range v {
				v[i] = p.NeighborMTU(i)
			}
			return v
		}()},
		{Name: "XmitQ", Value: p.XmitQ()},
		{Name: "NeighborNodeGUID", Value: p.NeighborNodeGUID()},
		{Name: "CapabilityMask", Value: p.CapabilityMask()},
		{Name: "CapabilityMask3", Value: p.CapabilityMask3()},
		{Name: "OverallBufferSpace", Value: p.OverallBufferSpace()},
		{Name: "DiagCode", Value: p.DiagCode()},
		{Name: "ReplayBufferDepth", Value: p.ReplayBufferDepth()},
		{Name: "ReplayWireDepth", Value: p.ReplayWireDepth()},
		{Name: "MgmtAllowed", Value: p.MgmtAllowed()},
		{Name: "NeighborIsSwitch", Value: p.NeighborIsSwitch()},
		{Name: "MTUCap", Value: p.MTUCap()},
		{Name: "RespTimeValue", Value: p.RespTimeValue()},
		{Name: "LocalPortNum", Value: p.LocalPortNum()},
	}
}

// PortStates is the word of states in PortInfo and PortStateInfo.
type PortStates [4]byte

func (p *PortStates) LEDEnabled() bool { return p[1]&0x40 != 0 }
func (p *PortStates) SetLEDEnabled(v bool) {
	p[1] &^= 0x40
	if v {
		p[1] |= 0x40
	}
}
func (p *PortStates) IsSMConfigurationStarted() bool { return p[1]&0x20 != 0 }
func (p *PortStates) SetIsSMConfigurationStarted(v bool) {
	p[1] &^= 0x20
	if v {
		p[1] |= 0x20
	}
}
func (p *PortStates) NeighborNormal() bool { return p[1]&0x10 != 0 }
func (p *PortStates) SetNeighborNormal(v bool) {
	p[1] &^= 0x10
	if v {
		p[1] |= 0x10
	}
}
func (p *PortStates) OfflineDisabledReason() OfflineReason     { return OfflineReason(p[1] >> 0 & 0xf) }
func (p *PortStates) SetOfflineDisabledReason(v OfflineReason) { p[1] = p[1]&^0xf | uint8(v)&0xf<<0 }
func (p *PortStates) PhysState() attrs.PhysState               { return attrs.PhysState(p[3] >> 4 & 0xf) }
func (p *PortStates) SetPhysState(v attrs.PhysState)           { p[3] = p[3]&^0xf0 | uint8(v)&0xf<<4 }
func (p *PortStates) PortState() attrs.PortState               { return attrs.PortState(p[3] >> 0 & 0xf) }
func (p *PortStates) SetPortState(v attrs.PortState)           { p[3] = p[3]&^0xf | uint8(v)&0xf<<0 }

// Fields decodes every field, for display.
func (p *PortStates) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LEDEnabled", Value: p.LEDEnabled()},
		{Name: "IsSMConfigurationStarted", Value: p.IsSMConfigurationStarted()},
		{Name: "NeighborNormal", Value: p.NeighborNormal()},
		{Name: "OfflineDisabledReason", Value: p.OfflineDisabledReason()},
		{Name: "PhysState", Value: p.PhysState()},
		{Name: "PortState", Value: p.PortState()},
	}
}

// PortStateInfo is the part of PortInfo that a sweep needs of every port. States is a [PortStates].
type PortStateInfo [8]byte

func (p *PortStateInfo) States() []byte               { return p[0:4] }
func (p *PortStateInfo) DowngradeTxActive() Width     { return Width(binary.BigEndian.Uint16(p[4:])) }
func (p *PortStateInfo) SetDowngradeTxActive(v Width) { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *PortStateInfo) DowngradeRxActive() Width     { return Width(binary.BigEndian.Uint16(p[6:])) }
func (p *PortStateInfo) SetDowngradeRxActive(v Width) { binary.BigEndian.PutUint16(p[6:], uint16(v)) }

// Fields decodes every field, for display.
func (p *PortStateInfo) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "States", Value: p.States()},
		{Name: "DowngradeTxActive", Value: p.DowngradeTxActive()},
		{Name: "DowngradeRxActive", Value: p.DowngradeRxActive()},
	}
}

// Map is any of the tables from an SL or SC to an SC, SL or VL.
type Map [32]byte

func (p *Map) To(i int) uint8       { return uint8(p[0+1*i] >> 0 & 0x1f) }
func (p *Map) SetTo(i int, v uint8) { p[0+1*i] = p[0+1*i]&^0x1f | uint8(v)&0x1f<<0 }

// Fields decodes every field, for display.
func (p *Map) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "To", Value: func() (v [32]uint8) {
			for i := range v {
				v[i] = p.To(i)
			}
			return v
		}()},
	}
}

// SCtoSCMultiSet is one map for many pairs of ports. The masks are [PortMask]s.
type SCtoSCMultiSet [96]byte

func (p *SCtoSCMultiSet) Ingress() []byte { return p[0:32] }
func (p *SCtoSCMultiSet) Egress() []byte  { return p[32:64] }
func (p *SCtoSCMultiSet) Map() []byte     { return p[64:96] }

// Fields decodes every field, for display.
func (p *SCtoSCMultiSet) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "Ingress", Value: p.Ingress()},
		{Name: "Egress", Value: p.Egress()},
		{Name: "Map", Value: p.Map()},
	}
}

// VLArbitration is the low, high or preempting section of a port's arbitration table.
type VLArbitration [256]byte

func (p *VLArbitration) VL(i int) uint8           { return uint8(p[0+2*i] >> 0 & 0x1f) }
func (p *VLArbitration) SetVL(i int, v uint8)     { p[0+2*i] = p[0+2*i]&^0x1f | uint8(v)&0x1f<<0 }
func (p *VLArbitration) Weight(i int) uint8       { return uint8(p[1+2*i]) }
func (p *VLArbitration) SetWeight(i int, v uint8) { p[1+2*i] = uint8(v) }

// Fields decodes every field, for display.
func (p *VLArbitration) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "VL", Value: func() (v [128]uint8) {
			for i := range v {
				v[i] = p.VL(i)
			}
			return v
		}()},
		{Name: "Weight", Value: func() (v [128]uint8) {
			for i := range v {
				v[i] = p.Weight(i)
			}
			return v
		}()},
	}
}

// PortMasks is a block of the multicast forwarding table or of the port group table.
type PortMasks [64]byte

func (p *PortMasks) Mask(i int) uint64       { return uint64(binary.BigEndian.Uint64(p[0+8*i:])) }
func (p *PortMasks) SetMask(i int, v uint64) { binary.BigEndian.PutUint64(p[0+8*i:], uint64(v)) }

// Fields decodes every field, for display.
func (p *PortMasks) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "Mask", Value: func() (v [8]uint64) {
			for i := range v {
				v[i] = p.Mask(i)
			}
			return v
		}()},
	}
}

// BufferControlTable shares out the neighbour's receive buffer.
type BufferControlTable [132]byte

func (p *BufferControlTable) OverallSharedLimit() uint16 {
	return uint16(binary.BigEndian.Uint16(p[2:]))
}
func (p *BufferControlTable) SetOverallSharedLimit(v uint16) {
	binary.BigEndian.PutUint16(p[2:], uint16(v))
}
func (p *BufferControlTable) DedicatedLimit(i int) uint16 {
	return uint16(binary.BigEndian.Uint16(p[4+4*i:]))
}
func (p *BufferControlTable) SetDedicatedLimit(i int, v uint16) {
	binary.BigEndian.PutUint16(p[4+4*i:], uint16(v))
}
func (p *BufferControlTable) SharedLimit(i int) uint16 {
	return uint16(binary.BigEndian.Uint16(p[6+4*i:]))
}
func (p *BufferControlTable) SetSharedLimit(i int, v uint16) {
	binary.BigEndian.PutUint16(p[6+4*i:], uint16(v))
}

// Fields decodes every field, for display.
func (p *BufferControlTable) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "OverallSharedLimit", Value: p.OverallSharedLimit()},
		{Name: "DedicatedLimit", Value: func() (v [32]uint16) {
			for i := range v {
				v[i] = p.DedicatedLimit(i)
			}
			return v
		}()},
		{Name: "SharedLimit", Value: func() (v [32]uint16) {
			for i := range v {
				v[i] = p.SharedLimit(i)
			}
			return v
		}()},
	}
}

// LEDInfo is a port's beacon.
type LEDInfo [8]byte

func (p *LEDInfo) On() bool { return p[0]&0x80 != 0 }
func (p *LEDInfo) SetOn(v bool) {
	p[0] &^= 0x80
	if v {
		p[0] |= 0x80
	}
}

// Fields decodes every field, for display.
func (p *LEDInfo) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "On", Value: p.On()},
	}
}

// SMInfo is a manager's state.
type SMInfo [26]byte

func (p *SMInfo) PortGUID() attrs.GUID        { return attrs.GUID(binary.BigEndian.Uint64(p[0:])) }
func (p *SMInfo) SetPortGUID(v attrs.GUID)    { binary.BigEndian.PutUint64(p[0:], uint64(v)) }
func (p *SMInfo) SMKey() attrs.MKey           { return attrs.MKey(binary.BigEndian.Uint64(p[8:])) }
func (p *SMInfo) SetSMKey(v attrs.MKey)       { binary.BigEndian.PutUint64(p[8:], uint64(v)) }
func (p *SMInfo) ActCount() uint32            { return uint32(binary.BigEndian.Uint32(p[16:])) }
func (p *SMInfo) SetActCount(v uint32)        { binary.BigEndian.PutUint32(p[16:], uint32(v)) }
func (p *SMInfo) ElapsedTime() uint32         { return uint32(binary.BigEndian.Uint32(p[20:])) }
func (p *SMInfo) SetElapsedTime(v uint32)     { binary.BigEndian.PutUint32(p[20:], uint32(v)) }
func (p *SMInfo) Priority() uint8             { return uint8(p[24] >> 4 & 0xf) }
func (p *SMInfo) SetPriority(v uint8)         { p[24] = p[24]&^0xf0 | uint8(v)&0xf<<4 }
func (p *SMInfo) ElevatedPriority() uint8     { return uint8(p[24] >> 0 & 0xf) }
func (p *SMInfo) SetElevatedPriority(v uint8) { p[24] = p[24]&^0xf | uint8(v)&0xf<<0 }
func (p *SMInfo) InitialPriority() uint8      { return uint8(p[25] >> 4 & 0xf) }
func (p *SMInfo) SetInitialPriority(v uint8)  { p[25] = p[25]&^0xf0 | uint8(v)&0xf<<4 }
func (p *SMInfo) State() uint8                { return uint8(p[25] >> 0 & 0xf) }
func (p *SMInfo) SetState(v uint8)            { p[25] = p[25]&^0xf | uint8(v)&0xf<<0 }

// Fields decodes every field, for display.
func (p *SMInfo) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "PortGUID", Value: p.PortGUID()},
		{Name: "SMKey", Value: p.SMKey()},
		{Name: "ActCount", Value: p.ActCount()},
		{Name: "ElapsedTime", Value: p.ElapsedTime()},
		{Name: "Priority", Value: p.Priority()},
		{Name: "ElevatedPriority", Value: p.ElevatedPriority()},
		{Name: "InitialPriority", Value: p.InitialPriority()},
		{Name: "State", Value: p.State()},
	}
}

// Segment is the header of one attribute in an Aggregate. Words counts the 8-byte units that follow it.
type Segment [8]byte

func (p *Segment) AttributeID() attrs.ID     { return attrs.ID(binary.BigEndian.Uint16(p[0:])) }
func (p *Segment) SetAttributeID(v attrs.ID) { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *Segment) Failed() bool              { return p[2]&0x80 != 0 }
func (p *Segment) SetFailed(v bool) {
	p[2] &^= 0x80
	if v {
		p[2] |= 0x80
	}
}
func (p *Segment) Words() uint8         { return uint8(p[3] >> 0 & 0x7f) }
func (p *Segment) SetWords(v uint8)     { p[3] = p[3]&^0x7f | uint8(v)&0x7f<<0 }
func (p *Segment) Modifier() uint32     { return uint32(binary.BigEndian.Uint32(p[4:])) }
func (p *Segment) SetModifier(v uint32) { binary.BigEndian.PutUint32(p[4:], uint32(v)) }

// Fields decodes every field, for display.
func (p *Segment) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "AttributeID", Value: p.AttributeID()},
		{Name: "Failed", Value: p.Failed()},
		{Name: "Words", Value: p.Words()},
		{Name: "Modifier", Value: p.Modifier()},
	}
}

// CongestionInfo holds a node's congestion control capacities.
type CongestionInfo [4]byte

func (p *CongestionInfo) CreditStarvation() bool { return p[1]&0x1 != 0 }
func (p *CongestionInfo) SetCreditStarvation(v bool) {
	p[1] &^= 0x1
	if v {
		p[1] |= 0x1
	}
}
func (p *CongestionInfo) ControlTableCap() uint8     { return uint8(p[2]) }
func (p *CongestionInfo) SetControlTableCap(v uint8) { p[2] = uint8(v) }
func (p *CongestionInfo) LogLength() uint8           { return uint8(p[3]) }
func (p *CongestionInfo) SetLogLength(v uint8)       { p[3] = uint8(v) }

// Fields decodes every field, for display.
func (p *CongestionInfo) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "CreditStarvation", Value: p.CreditStarvation()},
		{Name: "ControlTableCap", Value: p.ControlTableCap()},
		{Name: "LogLength", Value: p.LogLength()},
	}
}

// SwitchCongestionLog lists the packets that a switch marked last.
type SwitchCongestionLog [1576]byte

func (p *SwitchCongestionLog) LogType() uint8         { return uint8(p[0]) }
func (p *SwitchCongestionLog) SetLogType(v uint8)     { p[0] = uint8(v) }
func (p *SwitchCongestionLog) Flags() uint8           { return uint8(p[1]) }
func (p *SwitchCongestionLog) SetFlags(v uint8)       { p[1] = uint8(v) }
func (p *SwitchCongestionLog) EventCount() uint16     { return uint16(binary.BigEndian.Uint16(p[2:])) }
func (p *SwitchCongestionLog) SetEventCount(v uint16) { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *SwitchCongestionLog) Timestamp() uint32      { return uint32(binary.BigEndian.Uint32(p[4:])) }
func (p *SwitchCongestionLog) SetTimestamp(v uint32)  { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *SwitchCongestionLog) PortMap() []byte        { return p[8:40] }
func (p *SwitchCongestionLog) Entries() []byte        { return p[40:1576] }

// Fields decodes every field, for display.
func (p *SwitchCongestionLog) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LogType", Value: p.LogType()},
		{Name: "Flags", Value: p.Flags()},
		{Name: "EventCount", Value: p.EventCount()},
		{Name: "Timestamp", Value: p.Timestamp()},
		{Name: "PortMap", Value: p.PortMap()},
		{Name: "Entries", Value: p.Entries()},
	}
}

// SwitchCongestionSetting says when a switch marks packets. ControlMap picks the fields that a Set applies.
type SwitchCongestionSetting [76]byte

func (p *SwitchCongestionSetting) ControlMap() uint32 { return uint32(binary.BigEndian.Uint32(p[0:])) }
func (p *SwitchCongestionSetting) SetControlMap(v uint32) {
	binary.BigEndian.PutUint32(p[0:], uint32(v))
}
func (p *SwitchCongestionSetting) VictimMask() []byte         { return p[4:36] }
func (p *SwitchCongestionSetting) CreditMask() []byte         { return p[36:68] }
func (p *SwitchCongestionSetting) Threshold() uint8           { return uint8(p[68] >> 4 & 0xf) }
func (p *SwitchCongestionSetting) SetThreshold(v uint8)       { p[68] = p[68]&^0xf0 | uint8(v)&0xf<<4 }
func (p *SwitchCongestionSetting) PacketSize() uint8          { return uint8(p[69]) }
func (p *SwitchCongestionSetting) SetPacketSize(v uint8)      { p[69] = uint8(v) }
func (p *SwitchCongestionSetting) StarvationThreshold() uint8 { return uint8(p[70] >> 4 & 0xf) }
func (p *SwitchCongestionSetting) SetStarvationThreshold(v uint8) {
	p[70] = p[70]&^0xf0 | uint8(v)&0xf<<4
}
func (p *SwitchCongestionSetting) StarvationReturnDelay() uint16 {
	return uint16(binary.BigEndian.Uint16(p[72:]))
}
func (p *SwitchCongestionSetting) SetStarvationReturnDelay(v uint16) {
	binary.BigEndian.PutUint16(p[72:], uint16(v))
}
func (p *SwitchCongestionSetting) MarkingRate() uint16 {
	return uint16(binary.BigEndian.Uint16(p[74:]))
}
func (p *SwitchCongestionSetting) SetMarkingRate(v uint16) {
	binary.BigEndian.PutUint16(p[74:], uint16(v))
}

// Fields decodes every field, for display.
func (p *SwitchCongestionSetting) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "ControlMap", Value: p.ControlMap()},
		{Name: "VictimMask", Value: p.VictimMask()},
		{Name: "CreditMask", Value: p.CreditMask()},
		{Name: "Threshold", Value: p.Threshold()},
		{Name: "PacketSize", Value: p.PacketSize()},
		{Name: "StarvationThreshold", Value: p.StarvationThreshold()},
		{Name: "StarvationReturnDelay", Value: p.StarvationReturnDelay()},
		{Name: "MarkingRate", Value: p.MarkingRate()},
	}
}

// SwitchPortCongestionSetting says when one port marks packets.
type SwitchPortCongestionSetting [4]byte

func (p *SwitchPortCongestionSetting) Valid() bool { return p[0]&0x80 != 0 }
func (p *SwitchPortCongestionSetting) SetValid(v bool) {
	p[0] &^= 0x80
	if v {
		p[0] |= 0x80
	}
}
func (p *SwitchPortCongestionSetting) IsStarvation() bool { return p[0]&0x40 != 0 }
func (p *SwitchPortCongestionSetting) SetIsStarvation(v bool) {
	p[0] &^= 0x40
	if v {
		p[0] |= 0x40
	}
}
func (p *SwitchPortCongestionSetting) Threshold() uint8      { return uint8(p[0] >> 0 & 0xf) }
func (p *SwitchPortCongestionSetting) SetThreshold(v uint8)  { p[0] = p[0]&^0xf | uint8(v)&0xf<<0 }
func (p *SwitchPortCongestionSetting) PacketSize() uint8     { return uint8(p[1]) }
func (p *SwitchPortCongestionSetting) SetPacketSize(v uint8) { p[1] = uint8(v) }
func (p *SwitchPortCongestionSetting) MarkingRate() uint16 {
	return uint16(binary.BigEndian.Uint16(p[2:]))
}
func (p *SwitchPortCongestionSetting) SetMarkingRate(v uint16) {
	binary.BigEndian.PutUint16(p[2:], uint16(v))
}

// Fields decodes every field, for display.
func (p *SwitchPortCongestionSetting) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "Valid", Value: p.Valid()},
		{Name: "IsStarvation", Value: p.IsStarvation()},
		{Name: "Threshold", Value: p.Threshold()},
		{Name: "PacketSize", Value: p.PacketSize()},
		{Name: "MarkingRate", Value: p.MarkingRate()},
	}
}

// HFICongestionLog lists the flows that were throttled last.
type HFICongestionLog [1548]byte

func (p *HFICongestionLog) LogType() uint8         { return uint8(p[0]) }
func (p *HFICongestionLog) SetLogType(v uint8)     { p[0] = uint8(v) }
func (p *HFICongestionLog) Flags() uint8           { return uint8(p[1]) }
func (p *HFICongestionLog) SetFlags(v uint8)       { p[1] = uint8(v) }
func (p *HFICongestionLog) EventCount() uint16     { return uint16(binary.BigEndian.Uint16(p[2:])) }
func (p *HFICongestionLog) SetEventCount(v uint16) { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *HFICongestionLog) Timestamp() uint32      { return uint32(binary.BigEndian.Uint32(p[4:])) }
func (p *HFICongestionLog) SetTimestamp(v uint32)  { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *HFICongestionLog) SLMap() uint32          { return uint32(binary.BigEndian.Uint32(p[8:])) }
func (p *HFICongestionLog) SetSLMap(v uint32)      { binary.BigEndian.PutUint32(p[8:], uint32(v)) }
func (p *HFICongestionLog) Entries() []byte        { return p[12:1548] }

// Fields decodes every field, for display.
func (p *HFICongestionLog) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LogType", Value: p.LogType()},
		{Name: "Flags", Value: p.Flags()},
		{Name: "EventCount", Value: p.EventCount()},
		{Name: "Timestamp", Value: p.Timestamp()},
		{Name: "SLMap", Value: p.SLMap()},
		{Name: "Entries", Value: p.Entries()},
	}
}

// HFICongestionSetting says how each SL is throttled. ControlMap has a bit for each.
type HFICongestionSetting [198]byte

func (p *HFICongestionSetting) ControlMap() uint32         { return uint32(binary.BigEndian.Uint32(p[0:])) }
func (p *HFICongestionSetting) SetControlMap(v uint32)     { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *HFICongestionSetting) PortControl() uint16        { return uint16(binary.BigEndian.Uint16(p[4:])) }
func (p *HFICongestionSetting) SetPortControl(v uint16)    { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *HFICongestionSetting) Increase(i int) uint8       { return uint8(p[6+6*i]) }
func (p *HFICongestionSetting) SetIncrease(i int, v uint8) { p[6+6*i] = uint8(v) }
func (p *HFICongestionSetting) Timer(i int) uint16         { return uint16(binary.BigEndian.Uint16(p[8+6*i:])) }
func (p *HFICongestionSetting) SetTimer(i int, v uint16) {
	binary.BigEndian.PutUint16(p[8+6*i:], uint16(v))
}
func (p *HFICongestionSetting) TriggerThreshold(i int) uint8       { return uint8(p[10+6*i]) }
func (p *HFICongestionSetting) SetTriggerThreshold(i int, v uint8) { p[10+6*i] = uint8(v) }
func (p *HFICongestionSetting) Min(i int) uint8                    { return uint8(p[11+6*i]) }
func (p *HFICongestionSetting) SetMin(i int, v uint8)              { p[11+6*i] = uint8(v) }

// Fields decodes every field, for display.
func (p *HFICongestionSetting) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "ControlMap", Value: p.ControlMap()},
		{Name: "PortControl", Value: p.PortControl()},
		{Name: "Increase", Value: func() (v [32]uint8) {
			for i := range v {
				v[i] = p.Increase(i)
			}
			return v
		}()},
		{Name: "Timer", Value: func() (v [32]uint16) {
			for i := range v {
				v[i] = p.Timer(i)
			}
			return v
		}()},
		{Name: "TriggerThreshold", Value: func() (v [32]uint8) {
			for i := range v {
				v[i] = p.TriggerThreshold(i)
			}
			return v
		}()},
		{Name: "Min", Value: func() (v [32]uint8) {
			for i := range v {
				v[i] = p.Min(i)
			}
			return v
		}()},
	}
}

// Notice is the payload of a trap.
type Notice [96]byte

func (p *Notice) IsGeneric() bool { return p[0]&0x80 != 0 }
func (p *Notice) SetIsGeneric(v bool) {
	p[0] &^= 0x80
	if v {
		p[0] |= 0x80
	}
}
func (p *Notice) Type() attrs.NoticeType     { return attrs.NoticeType(p[0] >> 0 & 0x7f) }
func (p *Notice) SetType(v attrs.NoticeType) { p[0] = p[0]&^0x7f | uint8(v)&0x7f<<0 }
func (p *Notice) Producer() attrs.NodeType {
	return attrs.NodeType(binary.BigEndian.Uint32(p[0:]) >> 0 & 0xffffff)
}
func (p *Notice) SetProducer(v attrs.NodeType) {
	binary.BigEndian.PutUint32(p[0:], binary.BigEndian.Uint32(p[0:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *Notice) Trap() attrs.Trap     { return attrs.Trap(binary.BigEndian.Uint16(p[4:])) }
func (p *Notice) SetTrap(v attrs.Trap) { binary.BigEndian.PutUint16(p[4:], uint16(v)) }
func (p *Notice) Toggle() bool         { return p[6]&0x80 != 0 }
func (p *Notice) SetToggle(v bool) {
	p[6] &^= 0x80
	if v {
		p[6] |= 0x80
	}
}
func (p *Notice) Count() uint16 { return uint16(binary.BigEndian.Uint16(p[6:]) >> 0 & 0x7fff) }
func (p *Notice) SetCount(v uint16) {
	binary.BigEndian.PutUint16(p[6:], binary.BigEndian.Uint16(p[6:])&^0x7fff|uint16(v)&0x7fff<<0)
}
func (p *Notice) IssuerLID() attrs.LID     { return attrs.LID(binary.BigEndian.Uint32(p[8:])) }
func (p *Notice) SetIssuerLID(v attrs.LID) { binary.BigEndian.PutUint32(p[8:], uint32(v)) }
func (p *Notice) IssuerGID() attrs.GID     { return attrs.GID(p[16:]) }
func (p *Notice) SetIssuerGID(v attrs.GID) { copy(p[16:], v[:]) }
func (p *Notice) Details() []byte          { return p[32:96] }

// Fields decodes every field, for display.
func (p *Notice) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "IsGeneric", Value: p.IsGeneric()},
		{Name: "Type", Value: p.Type()},
		{Name: "Producer", Value: p.Producer()},
		{Name: "Trap", Value: p.Trap()},
		{Name: "Toggle", Value: p.Toggle()},
		{Name: "Count", Value: p.Count()},
		{Name: "IssuerLID", Value: p.IssuerLID()},
		{Name: "IssuerGID", Value: p.IssuerGID()},
		{Name: "Details", Value: p.Details()},
	}
}

// GIDDetails is the Details of traps 0x40 to 0x43.
type GIDDetails [64]byte

func (p *GIDDetails) GID() attrs.GID     { return attrs.GID(p[0:]) }
func (p *GIDDetails) SetGID(v attrs.GID) { copy(p[0:], v[:]) }

// Fields decodes every field, for display.
func (p *GIDDetails) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "GID", Value: p.GID()},
	}
}

// LinkDetails is the Details of traps 0x80 to 0x83 and 0x800. Trap 0x80 names no port.
type LinkDetails [64]byte

func (p *LinkDetails) LID() attrs.LID          { return attrs.LID(binary.BigEndian.Uint32(p[0:])) }
func (p *LinkDetails) SetLID(v attrs.LID)      { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *LinkDetails) Port() attrs.PortNum     { return attrs.PortNum(p[4]) }
func (p *LinkDetails) SetPort(v attrs.PortNum) { p[4] = uint8(v) }

// Fields decodes every field, for display.
func (p *LinkDetails) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "Port", Value: p.Port()},
	}
}

// LocalChangeDetails is the Details of trap 0x90.
type LocalChangeDetails [64]byte

func (p *LocalChangeDetails) LID() attrs.LID     { return attrs.LID(binary.BigEndian.Uint32(p[0:])) }
func (p *LocalChangeDetails) SetLID(v attrs.LID) { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *LocalChangeDetails) CapabilityMask() attrs.CapMask {
	return attrs.CapMask(binary.BigEndian.Uint32(p[4:]))
}
func (p *LocalChangeDetails) SetCapabilityMask(v attrs.CapMask) {
	binary.BigEndian.PutUint32(p[4:], uint32(v))
}
func (p *LocalChangeDetails) CapabilityMask3() CapMask3 {
	return CapMask3(binary.BigEndian.Uint16(p[10:]))
}
func (p *LocalChangeDetails) SetCapabilityMask3(v CapMask3) {
	binary.BigEndian.PutUint16(p[10:], uint16(v))
}
func (p *LocalChangeDetails) Changes() attrs.LocalChanges {
	return attrs.LocalChanges(binary.BigEndian.Uint16(p[12:]))
}
func (p *LocalChangeDetails) SetChanges(v attrs.LocalChanges) {
	binary.BigEndian.PutUint16(p[12:], uint16(v))
}

// Fields decodes every field, for display.
func (p *LocalChangeDetails) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "CapabilityMask", Value: p.CapabilityMask()},
		{Name: "CapabilityMask3", Value: p.CapabilityMask3()},
		{Name: "Changes", Value: p.Changes()},
	}
}

// SystemImageDetails is the Details of trap 0x91.
type SystemImageDetails [64]byte

func (p *SystemImageDetails) SystemImageGUID() attrs.GUID {
	return attrs.GUID(binary.BigEndian.Uint64(p[0:]))
}
func (p *SystemImageDetails) SetSystemImageGUID(v attrs.GUID) {
	binary.BigEndian.PutUint64(p[0:], uint64(v))
}
func (p *SystemImageDetails) LID() attrs.LID     { return attrs.LID(binary.BigEndian.Uint32(p[8:])) }
func (p *SystemImageDetails) SetLID(v attrs.LID) { binary.BigEndian.PutUint32(p[8:], uint32(v)) }

// Fields decodes every field, for display.
func (p *SystemImageDetails) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "SystemImageGUID", Value: p.SystemImageGUID()},
		{Name: "LID", Value: p.LID()},
	}
}

// BadMKeyDetails is the Details of trap 0x100.
type BadMKeyDetails [64]byte

func (p *BadMKeyDetails) LID() attrs.LID           { return attrs.LID(binary.BigEndian.Uint32(p[0:])) }
func (p *BadMKeyDetails) SetLID(v attrs.LID)       { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *BadMKeyDetails) DrSLID() attrs.LID        { return attrs.LID(binary.BigEndian.Uint32(p[4:])) }
func (p *BadMKeyDetails) SetDrSLID(v attrs.LID)    { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *BadMKeyDetails) Method() attrs.Method     { return attrs.Method(p[8]) }
func (p *BadMKeyDetails) SetMethod(v attrs.Method) { p[8] = uint8(v) }
func (p *BadMKeyDetails) Directed() bool           { return p[9]&0x80 != 0 }
func (p *BadMKeyDetails) SetDirected(v bool) {
	p[9] &^= 0x80
	if v {
		p[9] |= 0x80
	}
}
func (p *BadMKeyDetails) Truncated() bool { return p[9]&0x40 != 0 }
func (p *BadMKeyDetails) SetTruncated(v bool) {
	p[9] &^= 0x40
	if v {
		p[9] |= 0x40
	}
}
func (p *BadMKeyDetails) HopCount() uint8           { return uint8(p[9] >> 0 & 0x3f) }
func (p *BadMKeyDetails) SetHopCount(v uint8)       { p[9] = p[9]&^0x3f | uint8(v)&0x3f<<0 }
func (p *BadMKeyDetails) AttributeID() attrs.ID     { return attrs.ID(binary.BigEndian.Uint16(p[10:])) }
func (p *BadMKeyDetails) SetAttributeID(v attrs.ID) { binary.BigEndian.PutUint16(p[10:], uint16(v)) }
func (p *BadMKeyDetails) Modifier() uint32          { return uint32(binary.BigEndian.Uint32(p[12:])) }
func (p *BadMKeyDetails) SetModifier(v uint32)      { binary.BigEndian.PutUint32(p[12:], uint32(v)) }
func (p *BadMKeyDetails) MKey() attrs.MKey          { return attrs.MKey(binary.BigEndian.Uint64(p[16:])) }
func (p *BadMKeyDetails) SetMKey(v attrs.MKey)      { binary.BigEndian.PutUint64(p[16:], uint64(v)) }
func (p *BadMKeyDetails) ReturnPath() []byte        { return p[24:54] }

// Fields decodes every field, for display.
func (p *BadMKeyDetails) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "LID", Value: p.LID()},
		{Name: "DrSLID", Value: p.DrSLID()},
		{Name: "Method", Value: p.Method()},
		{Name: "Directed", Value: p.Directed()},
		{Name: "Truncated", Value: p.Truncated()},
		{Name: "HopCount", Value: p.HopCount()},
		{Name: "AttributeID", Value: p.AttributeID()},
		{Name: "Modifier", Value: p.Modifier()},
		{Name: "MKey", Value: p.MKey()},
		{Name: "ReturnPath", Value: p.ReturnPath()},
	}
}

// BadKeyDetails is the Details of traps 0x101 and 0x102.
type BadKeyDetails [64]byte

func (p *BadKeyDetails) SLID() attrs.LID          { return attrs.LID(binary.BigEndian.Uint32(p[0:])) }
func (p *BadKeyDetails) SetSLID(v attrs.LID)      { binary.BigEndian.PutUint32(p[0:], uint32(v)) }
func (p *BadKeyDetails) DLID() attrs.LID          { return attrs.LID(binary.BigEndian.Uint32(p[4:])) }
func (p *BadKeyDetails) SetDLID(v attrs.LID)      { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *BadKeyDetails) Key() uint32              { return uint32(binary.BigEndian.Uint32(p[8:])) }
func (p *BadKeyDetails) SetKey(v uint32)          { binary.BigEndian.PutUint32(p[8:], uint32(v)) }
func (p *BadKeyDetails) SL() uint8                { return uint8(p[12] >> 3 & 0x1f) }
func (p *BadKeyDetails) SetSL(v uint8)            { p[12] = p[12]&^0xf8 | uint8(v)&0x1f<<3 }
func (p *BadKeyDetails) SourceGID() attrs.GID     { return attrs.GID(p[16:]) }
func (p *BadKeyDetails) SetSourceGID(v attrs.GID) { copy(p[16:], v[:]) }
func (p *BadKeyDetails) DestGID() attrs.GID       { return attrs.GID(p[32:]) }
func (p *BadKeyDetails) SetDestGID(v attrs.GID)   { copy(p[32:], v[:]) }
func (p *BadKeyDetails) SourceQP() attrs.QP {
	return attrs.QP(binary.BigEndian.Uint32(p[48:]) >> 0 & 0xffffff)
}
func (p *BadKeyDetails) SetSourceQP(v attrs.QP) {
	binary.BigEndian.PutUint32(p[48:], binary.BigEndian.Uint32(p[48:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *BadKeyDetails) DestQP() attrs.QP {
	return attrs.QP(binary.BigEndian.Uint32(p[52:]) >> 0 & 0xffffff)
}
func (p *BadKeyDetails) SetDestQP(v attrs.QP) {
	binary.BigEndian.PutUint32(p[52:], binary.BigEndian.Uint32(p[52:])&^0xffffff|uint32(v)&0xffffff<<0)
}

// Fields decodes every field, for display.
func (p *BadKeyDetails) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "SLID", Value: p.SLID()},
		{Name: "DLID", Value: p.DLID()},
		{Name: "Key", Value: p.Key()},
		{Name: "SL", Value: p.SL()},
		{Name: "SourceGID", Value: p.SourceGID()},
		{Name: "DestGID", Value: p.DestGID()},
		{Name: "SourceQP", Value: p.SourceQP()},
		{Name: "DestQP", Value: p.DestQP()},
	}
}

// SwitchPKeyDetails is the Details of trap 0x103.
type SwitchPKeyDetails [64]byte

func (p *SwitchPKeyDetails) DataValid() uint16        { return uint16(binary.BigEndian.Uint16(p[0:])) }
func (p *SwitchPKeyDetails) SetDataValid(v uint16)    { binary.BigEndian.PutUint16(p[0:], uint16(v)) }
func (p *SwitchPKeyDetails) PKey() attrs.PKey         { return attrs.PKey(binary.BigEndian.Uint16(p[2:])) }
func (p *SwitchPKeyDetails) SetPKey(v attrs.PKey)     { binary.BigEndian.PutUint16(p[2:], uint16(v)) }
func (p *SwitchPKeyDetails) SLID() attrs.LID          { return attrs.LID(binary.BigEndian.Uint32(p[4:])) }
func (p *SwitchPKeyDetails) SetSLID(v attrs.LID)      { binary.BigEndian.PutUint32(p[4:], uint32(v)) }
func (p *SwitchPKeyDetails) DLID() attrs.LID          { return attrs.LID(binary.BigEndian.Uint32(p[8:])) }
func (p *SwitchPKeyDetails) SetDLID(v attrs.LID)      { binary.BigEndian.PutUint32(p[8:], uint32(v)) }
func (p *SwitchPKeyDetails) SL() uint8                { return uint8(p[12] >> 3 & 0x1f) }
func (p *SwitchPKeyDetails) SetSL(v uint8)            { p[12] = p[12]&^0xf8 | uint8(v)&0x1f<<3 }
func (p *SwitchPKeyDetails) SourceGID() attrs.GID     { return attrs.GID(p[16:]) }
func (p *SwitchPKeyDetails) SetSourceGID(v attrs.GID) { copy(p[16:], v[:]) }
func (p *SwitchPKeyDetails) DestGID() attrs.GID       { return attrs.GID(p[32:]) }
func (p *SwitchPKeyDetails) SetDestGID(v attrs.GID)   { copy(p[32:], v[:]) }
func (p *SwitchPKeyDetails) SourceQP() attrs.QP {
	return attrs.QP(binary.BigEndian.Uint32(p[47:]) >> 0 & 0xffffff)
}
func (p *SwitchPKeyDetails) SetSourceQP(v attrs.QP) {
	binary.BigEndian.PutUint32(p[47:], binary.BigEndian.Uint32(p[47:])&^0xffffff|uint32(v)&0xffffff<<0)
}
func (p *SwitchPKeyDetails) DestQP() attrs.QP {
	return attrs.QP(binary.BigEndian.Uint32(p[51:]) >> 0 & 0xffffff)
}
func (p *SwitchPKeyDetails) SetDestQP(v attrs.QP) {
	binary.BigEndian.PutUint32(p[51:], binary.BigEndian.Uint32(p[51:])&^0xffffff|uint32(v)&0xffffff<<0)
}

// Fields decodes every field, for display.
func (p *SwitchPKeyDetails) Fields() attrs.Fields {
	return attrs.Fields{
		{Name: "DataValid", Value: p.DataValid()},
		{Name: "PKey", Value: p.PKey()},
		{Name: "SLID", Value: p.SLID()},
		{Name: "DLID", Value: p.DLID()},
		{Name: "SL", Value: p.SL()},
		{Name: "SourceGID", Value: p.SourceGID()},
		{Name: "DestGID", Value: p.DestGID()},
		{Name: "SourceQP", Value: p.SourceQP()},
		{Name: "DestQP", Value: p.DestQP()},
	}
}
