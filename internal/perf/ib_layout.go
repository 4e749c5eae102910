package perf

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The offsets here are those of libibmad's fields.c, and the names perfquery's.

const (
	idPortSamplesControl            attrs.ID = 0x10
	idPortSamplesResult             attrs.ID = 0x11
	idPortCounters                  attrs.ID = 0x12
	idPortRcvErrorDetails           attrs.ID = 0x15
	idPortXmitDiscardDetails        attrs.ID = 0x16
	idPortOpRcvCounters             attrs.ID = 0x17
	idPortFlowCtlCounters           attrs.ID = 0x18
	idPortVLOpPackets               attrs.ID = 0x19
	idPortVLOpData                  attrs.ID = 0x1a
	idPortVLXmitFlowCtlUpdateErrors attrs.ID = 0x1b
	idPortVLXmitWaitCounters        attrs.ID = 0x1c
	idPortCountersExtended          attrs.ID = 0x1d
	idPortSamplesResultExtended     attrs.ID = 0x1e
	idPortExtendedSpeedsCounters    attrs.ID = 0x1f
	idSwPortVLCongestion            attrs.ID = 0x30
	idPortRcvConCtrl                attrs.ID = 0x31
	idPortSLRcvFECN                 attrs.ID = 0x32
	idPortSLRcvBECN                 attrs.ID = 0x33
	idPortXmitConCtrl               attrs.ID = 0x34
	idPortVLXmitTimeCong            attrs.ID = 0x35
	idPortXmitDataSL                attrs.ID = 0x36
	idPortRcvDataSL                 attrs.ID = 0x37
)

// select2 is where CounterSelect2 starts in a mask that starts with CounterSelect.
const select2 = 16

var portCounters = at(32).
	add("SymbolErrorCounter", 16, hw.SymbolErrors).
	add("LinkErrorRecoveryCounter", 8, hw.LinkErrorRecovery).
	add("LinkDownedCounter", 8, hw.LinkDowned).
	add("PortRcvErrors", 16, hw.RcvErrors).
	add("PortRcvRemotePhysicalErrors", 16, hw.RcvRemotePhysicalErrors).
	add("PortRcvSwitchRelayErrors", 16, hw.RcvSwitchRelayErrors).
	add("PortXmitDiscards", 16, hw.XmitDiscards).
	add("PortXmitConstraintErrors", 8, hw.XmitConstraintErrors).
	add("PortRcvConstraintErrors", 8, hw.RcvConstraintErrors).
	skipTo(152).
	add("LocalLinkIntegrityErrors", 4, hw.LocalLinkIntegrityErrors).
	add("ExcessiveBufferOverrunErrors", 4, hw.ExcessiveBufferOverruns).
	skipTo(176).
	add("VL15Dropped", 16, hw.VL15Dropped).
	addView("PortXmitData", 32, hw.XmitData, narrowView).
	addView("PortRcvData", 32, hw.RcvData, narrowView).
	addView("PortXmitPkts", 32, hw.XmitPkts, narrowView).
	addView("PortRcvPkts", 32, hw.RcvPkts, narrowView).
	selectBit(select2).
	add("PortXmitWait", 32, hw.XmitWait).
	skipTo(160).
	add("QP1Dropped", 16, hw.QP1Dropped).
	fields

// The parts of PortCountersExtended.
var (
	extendedTraffic = at(64).
			add("PortXmitData", 64, hw.XmitData).
			add("PortRcvData", 64, hw.RcvData).
			add("PortXmitPkts", 64, hw.XmitPkts).
			add("PortRcvPkts", 64, hw.RcvPkts).
			fields

	extendedUnicast = at(320).selectBit(4).
			addView("PortUnicastXmitPkts", 64, hw.XmitPkts, unicastView).
			addView("PortUnicastRcvPkts", 64, hw.RcvPkts, unicastView).
			fields

	extendedMulticast = at(448).selectBit(6).
				add("PortMulticastXmitPkts", 64, hw.MulticastXmitPkts).
				add("PortMulticastRcvPkts", 64, hw.MulticastRcvPkts).
				fields

	extendedErrors = at(576).selectBit(select2).
			add("SymbolErrorCounter", 64, hw.SymbolErrors).
			add("LinkErrorRecoveryCounter", 64, hw.LinkErrorRecovery).
			add("LinkDownedCounter", 64, hw.LinkDowned).
			add("PortRcvErrors", 64, hw.RcvErrors).
			add("PortRcvRemotePhysicalErrors", 64, hw.RcvRemotePhysicalErrors).
			add("PortRcvSwitchRelayErrors", 64, hw.RcvSwitchRelayErrors).
			add("PortXmitDiscards", 64, hw.XmitDiscards).
			add("PortXmitConstraintErrors", 64, hw.XmitConstraintErrors).
			add("PortRcvConstraintErrors", 64, hw.RcvConstraintErrors).
			add("LocalLinkIntegrityErrors", 64, hw.LocalLinkIntegrityErrors).
			add("ExcessiveBufferOverrunErrors", 64, hw.ExcessiveBufferOverruns).
			add("VL15Dropped", 64, hw.VL15Dropped).
			add("PortXmitWait", 64, hw.XmitWait).
			add("QP1Dropped", 64, hw.QP1Dropped).
			fields

	portCountersExtended = slices.Concat(extendedTraffic, extendedUnicast, extendedMulticast, extendedErrors)

	// withoutCasts is for a device that does not count multicast packets.
	withoutCasts = slices.Concat(extendedTraffic, extendedErrors)
)

var extendedSpeeds = at(128).
	add("SyncHeaderErrorCounter", 16, hw.SyncHeaderErrors).
	add("UnknownBlockCounter", 16, hw.UnknownBlocks).
	addEach("ErrorDetectionCounterLane", 16, hw.LaneErrorDetection, 12).
	addEach("FECCorrectableBlockCtrLane", 32, hw.LaneFECCorrectableBlocks, 12).
	addEach("FECUncorrectableBlockCtrLane", 32, hw.LaneFECUncorrectableBlocks, 12).
	fields

// extendedSpeedsRS replaces extendedSpeeds while Reed-Solomon FEC is active. No
// public source gives its select bits, so they follow the fields' places.
var extendedSpeedsRS = at(128).
	add("SyncHeaderErrorCounter", 16, hw.SyncHeaderErrors).
	add("UnknownBlockCounter", 16, hw.UnknownBlocks).
	skipTo(352).selectBit(14).
	addEach("FECCorrectableSymbolCtrLane", 32, hw.LaneRSCorrectedSymbols, 12).
	skipTo(1120).selectBit(38).
	add("PortFECCorrectableBlockCtr", 32, hw.RSCorrectableBlocks).
	add("PortFECUncorrectableBlockCtr", 32, hw.RSUncorrectableBlocks).
	add("PortFECCorrectedSymbolCtr", 32, hw.RSCorrectedSymbols).
	fields

var rcvErrorDetails = at(32).
	add("PortLocalPhysicalErrors", 16, hw.LocalPhysicalErrors).
	add("PortMalformedPktErrors", 16, hw.MalformedPacketErrors).
	add("PortBufferOverrunErrors", 16, hw.BufferOverrunErrors).
	add("PortDLIDMappingErrors", 16, hw.DLIDMappingErrors).
	add("PortVLMappingErrors", 16, hw.VLMappingErrors).
	add("PortLoopingErrors", 16, hw.LoopingErrors).
	fields

var xmitDiscardDetails = at(32).
	add("PortInactiveDiscards", 16, hw.InactiveDiscards).
	add("PortNeighborMTUDiscards", 16, hw.NeighborMTUDiscards).
	add("PortSwLifetimeLimitDiscards", 16, hw.SwLifetimeLimitDiscards).
	add("PortSwHOQLifetimeLimitDiscards", 16, hw.SwHOQLifetimeLimitDiscards).
	fields

var opRcvCounters = at(32).
	addView("PortOpRcvPkts", 32, hw.RcvPkts, opcodeView).
	addView("PortOpRcvData", 32, hw.RcvData, opcodeView).
	fields

var flowCtlCounters = at(32).
	add("PortXmitFlowPkts", 32, hw.XmitFlowPkts).
	add("PortRcvFlowPkts", 32, hw.RcvFlowPkts).
	fields

var rcvConCtrl = at(32).
	add("PortPktRcvFECN", 32, hw.RcvFECN).
	add("PortPktRcvBECN", 32, hw.RcvBECN).
	fields

// ibAttributes lists the attributes that hold counters.
var ibAttributes = []attribute{
	{id: idPortCounters, fields: portCounters},
	{id: idPortCountersExtended, fields: portCountersExtended},
	{id: idPortExtendedSpeedsCounters, fields: extendedSpeeds},
	{id: idPortExtendedSpeedsCounters, fields: extendedSpeedsRS},
	{id: idPortRcvErrorDetails, fields: rcvErrorDetails},
	{id: idPortXmitDiscardDetails, fields: xmitDiscardDetails},
	{id: idPortOpRcvCounters, fields: opRcvCounters},
	{id: idPortFlowCtlCounters, fields: flowCtlCounters},
	{id: idPortVLOpPackets, fields: at(32).addEach("PortVLOpPackets", 16, hw.VLRcvPkts, 16).fields},
	{id: idPortVLOpData, fields: at(32).addEach("PortVLOpData", 32, hw.VLRcvData, 16).fields},
	{id: idPortVLXmitFlowCtlUpdateErrors, fields: at(32).addEach("PortVLXmitFlowCtlUpdateErrors", 2, hw.VLXmitFlowCtlUpdateErrors, 16).fields},
	{id: idPortVLXmitWaitCounters, fields: at(32).addEach("PortVLXmitWait", 16, hw.VLXmitWait, 16).fields},
	{id: idSwPortVLCongestion, fields: at(32).addEach("SWPortVLCongestion", 16, hw.VLCongestion, 16).fields},
	{id: idPortRcvConCtrl, fields: rcvConCtrl},
	{id: idPortSLRcvFECN, fields: at(32).addEach("PortSLRcvFECN", 32, hw.SLRcvFECN, 16).fields},
	{id: idPortSLRcvBECN, fields: at(32).addEach("PortSLRcvBECN", 32, hw.SLRcvBECN, 16).fields},
	{id: idPortXmitConCtrl, fields: at(32).add("PortXmitTimeCong", 32, hw.XmitTimeCong).fields},
	{id: idPortVLXmitTimeCong, fields: at(32).addEach("PortVLXmitTimeCong", 32, hw.VLXmitTimeCong, 15).fields},
	{id: idPortXmitDataSL, fields: at(32).addEach("XmtDataSL", 32, hw.SLXmitData, 16).fields},
	{id: idPortRcvDataSL, fields: at(32).addEach("RcvDataSL", 32, hw.SLRcvData, 16).fields},
}
