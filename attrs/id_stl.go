package attrs

import "fmt"

var stlSMPAttributes = map[ID]string{
	IDNodeDescription:          "NodeDescription",
	IDNodeInfo:                 "NodeInfo",
	IDSwitchInfo:               "SwitchInfo",
	IDPortInfo:                 "PortInfo",
	IDPKeyTable:                "PartitionTable",
	0x17:                       "SLtoSC",
	IDVLArbitrationTable:       "VLArbitration",
	IDLinearForwardingTable:    "LinearForwardingTable",
	IDMulticastForwardingTable: "MulticastForwardingTable",
	IDSMInfo:                   "SMInfo",
	IDLedInfo:                  "LEDInfo",
	0x32:                       "CableInfo",
	0x80:                       "Aggregate",
	0x81:                       "SCtoSC",
	0x82:                       "SCtoSL",
	0x83:                       "SCtoVLr",
	0x84:                       "SCtoVLt",
	0x85:                       "SCtoVLnt",
	0x87:                       "PortStateInfo",
	0x88:                       "PortGroupForwardingTable",
	0x89:                       "PortGroupTable",
	0x8a:                       "BufferControlTable",
	0x8b:                       "CongestionInfo",
	0x8c:                       "SwitchCongestionLog",
	0x8d:                       "SwitchCongestionSetting",
	0x8e:                       "SwitchPortCongestionSetting",
	0x8f:                       "HFICongestionLog",
	0x90:                       "HFICongestionSetting",
	0x91:                       "HFICongestionControlTable",
	0x94:                       "SCtoSCMultiSet",
}

var stlClassAttributes = map[Class]map[ID]string{
	ClassSubnRouted:   stlSMPAttributes,
	ClassSubnDirected: stlSMPAttributes,
	ClassSubnAdm: {
		0x11: "NodeRecord",
		0x12: "PortInfoRecord",
		0x14: "SwitchInfoRecord",
		0x15: "LinearForwardingTableRecord",
		0x17: "MulticastForwardingTableRecord",
		0x18: "SMInfoRecord",
		0x20: "LinkRecord",
		0x33: "P_KeyTableRecord",
		0x80: "SLtoSCRecord",
		0x81: "SCtoSLRecord",
		0x82: "SCtoVLntRecord",
		0x83: "SCtoVLtRecord",
		0x84: "SCtoVLrRecord",
		0x88: "CableInfoRecord",
		0x89: "VFInfoRecord",
		0x8a: "PortStateInfoRecord",
		0x8b: "PortGroupTableRecord",
		0x8c: "BufferControlTableRecord",
		0x8d: "FabricInfoRecord",
		0x90: "QuarantinedNodeRecord",
		0x91: "CongestionInfoRecord",
	},
	ClassPerformance: {
		0x40: "PortStatus",
		0x41: "ClearPortStatus",
		0x42: "DataPortCounters",
		0x43: "ErrorPortCounters",
		0x44: "ErrorInfo",
	},
}

// STLAttributeName names an Omni-Path attribute as this class uses it.
func (c Class) STLAttributeName(id ID) string {
	if name, ok := stlClassAttributes[c][id]; ok {
		return name
	}
	if name, ok := commonAttributes[id]; ok {
		return name
	}
	return fmt.Sprintf("0x%04x", uint16(id))
}

// AttributeName names the attribute as m's class and base version use it.
func (m MAD) AttributeName() string {
	if m.isSTL() {
		return m.Class().STLAttributeName(m.AttributeID())
	}
	return m.Class().AttributeName(m.AttributeID())
}
