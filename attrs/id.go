package attrs

import "fmt"

// ID is an attribute identifier. Its meaning depends on the class.
type ID uint16

// The InfiniBand subnet management attributes.
const (
	IDNotice                   ID = 0x0002
	IDNodeDescription          ID = 0x0010
	IDNodeInfo                 ID = 0x0011
	IDSwitchInfo               ID = 0x0012
	IDGUIDInfo                 ID = 0x0014
	IDPortInfo                 ID = 0x0015
	IDPKeyTable                ID = 0x0016
	IDSLtoVLTable              ID = 0x0017
	IDVLArbitrationTable       ID = 0x0018
	IDLinearForwardingTable    ID = 0x0019
	IDRandomForwardingTable    ID = 0x001a
	IDMulticastForwardingTable ID = 0x001b
	IDHierarchyInfo            ID = 0x001e
	IDSMInfo                   ID = 0x0020
	IDVendorDiag               ID = 0x0030
	IDLedInfo                  ID = 0x0031
	IDPortInfoExtended         ID = 0x0033
	IDMellanoxPortInfo         ID = 0xff90
)

// The attributes of congestion control on InfiniBand.
const (
	IDCongestionInfo              ID = 0x0011
	IDCongestionKeyInfo           ID = 0x0012
	IDCongestionLog               ID = 0x0013
	IDSwitchCongestionSetting     ID = 0x0014
	IDSwitchPortCongestionSetting ID = 0x0015
	IDCACongestionSetting         ID = 0x0016
	IDCongestionControlTable      ID = 0x0017
	IDTimestamp                   ID = 0x0018
)

// IDClassPortInfo is the attribute that every class on QP 1 has.
const IDClassPortInfo ID = 0x0001

var commonAttributes = map[ID]string{
	IDClassPortInfo: "ClassPortInfo",
	IDNotice:        "Notice",
	0x03:            "InformInfo",
}

var smpAttributes = map[ID]string{
	IDNodeDescription:          "NodeDescription",
	IDNodeInfo:                 "NodeInfo",
	IDSwitchInfo:               "SwitchInfo",
	IDGUIDInfo:                 "GUIDInfo",
	IDPortInfo:                 "PortInfo",
	IDPKeyTable:                "P_KeyTable",
	IDSLtoVLTable:              "SLtoVLMappingTable",
	IDVLArbitrationTable:       "VLArbitrationTable",
	IDLinearForwardingTable:    "LinearForwardingTable",
	IDRandomForwardingTable:    "RandomForwardingTable",
	IDMulticastForwardingTable: "MulticastForwardingTable",
	0x1c:                       "LinkSpeedWidthPairsTable",
	0x1d:                       "VendorSpecificMadsTable",
	IDHierarchyInfo:            "HierarchyInfo",
	IDSMInfo:                   "SMInfo",
	IDVendorDiag:               "VendorDiag",
	IDLedInfo:                  "LedInfo",
	0x32:                       "CableInfo",
	IDPortInfoExtended:         "PortInfoExtended",
	IDMellanoxPortInfo:         "MellanoxExtPortInfo",
}

var classAttributes = map[Class]map[ID]string{
	ClassSubnRouted:   smpAttributes,
	ClassSubnDirected: smpAttributes,
	ClassSubnAdm: {
		0x11: "NodeRecord",
		0x12: "PortInfoRecord",
		0x13: "SLtoVLMappingTableRecord",
		0x14: "SwitchInfoRecord",
		0x15: "LinearForwardingTableRecord",
		0x16: "RandomForwardingTableRecord",
		0x17: "MulticastForwardingTableRecord",
		0x18: "SMInfoRecord",
		0x19: "LinkSpeedWidthPairsTableRecord",
		0x20: "LinkRecord",
		0x30: "GUIDInfoRecord",
		0x31: "ServiceRecord",
		0x33: "P_KeyTableRecord",
		0x35: "PathRecord",
		0x36: "VLArbitrationTableRecord",
		0x38: "MCMemberRecord",
		0x39: "TraceRecord",
		0x3a: "MultiPathRecord",
		0x3b: "ServiceAssociationRecord",
		0x3c: "HierarchyInfoRecord",
		0x3d: "CableInfoRecord",
		0x3e: "PortInfoExtendedRecord",
		0xf3: "InformInfoRecord",
	},
	ClassPerformance: {
		0x12: "PortCounters",
		0x15: "PortRcvErrorDetails",
		0x16: "PortXmitDiscardDetails",
		0x17: "PortOpRcvCounters",
		0x18: "PortFlowCtlCounters",
		0x19: "PortVLOpPackets",
		0x1a: "PortVLOpData",
		0x1b: "PortVLXmitFlowCtlUpdateErrors",
		0x1c: "PortVLXmitWaitCounters",
		0x1d: "PortCountersExtended",
		0x10: "PortSamplesControl",
		0x11: "PortSamplesResult",
		0x1e: "PortSamplesResultExtended",
		0x1f: "PortExtendedSpeedsCounters",
		0x30: "SwPortVLCongestion",
		0x31: "PortRcvConCtrl",
		0x32: "PortSLRcvFECN",
		0x33: "PortSLRcvBECN",
		0x34: "PortXmitConCtrl",
		0x35: "PortVLXmitTimeCong",
		0x36: "PortXmitDataSL",
		0x37: "PortRcvDataSL",
	},
	ClassCongestion: {
		IDCongestionInfo:              "CongestionInfo",
		IDCongestionKeyInfo:           "CongestionKeyInfo",
		IDCongestionLog:               "CongestionLog",
		IDSwitchCongestionSetting:     "SwitchCongestionSetting",
		IDSwitchPortCongestionSetting: "SwitchPortCongestionSetting",
		IDCACongestionSetting:         "CACongestionSetting",
		IDCongestionControlTable:      "CongestionControlTable",
		IDTimestamp:                   "Timestamp",
	},
	classCM: {
		0x10: "ConnectRequest",
		0x11: "MsgRcptAck",
		0x12: "ConnectReject",
		0x13: "ConnectReply",
		0x14: "ReadyToUse",
		0x15: "DisconnectRequest",
		0x16: "DisconnectReply",
		0x17: "ServiceIDResReq",
		0x18: "ServiceIDResReqResp",
		0x19: "LoadAlternatePath",
		0x1a: "AlternatePathResponse",
		0x1b: "SuggestAlternatePath",
		0x1c: "SuggestPathResponse",
	},
}

// AttributeName names an InfiniBand attribute as this class uses it.
func (c Class) AttributeName(id ID) string {
	if name, ok := classAttributes[c][id]; ok {
		return name
	}
	if name, ok := commonAttributes[id]; ok {
		return name
	}
	return fmt.Sprintf("0x%04x", uint16(id))
}

// String names id as an InfiniBand subnet management attribute.
func (id ID) String() string { return ClassSubnRouted.AttributeName(id) }
