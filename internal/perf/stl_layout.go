package perf

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The layouts here are those of hfi1's mad.c. Omni-Path's attributes are made of
// three runs of counters. A field's bit counts from the top of ClearPortStatus's mask.

const (
	idPortStatus        attrs.ID = 0x40
	idClearPortStatus   attrs.ID = 0x41
	idDataPortCounters  attrs.ID = 0x42
	idErrorPortCounters attrs.ID = 0x43
	idErrorInfo         attrs.ID = 0x44
)

// The sizes of the runs, in bytes.
const (
	dataRunSize  = 120
	errorRunSize = 88
	vlRunSize    = 112 // the last counter is an error, and the others are data
	counterSize  = 8
)

var dataRun = at(0).
	add("PortXmitData", 64, hw.XmitData).
	add("PortRcvData", 64, hw.RcvData).
	add("PortXmitPkts", 64, hw.XmitPkts).
	add("PortRcvPkts", 64, hw.RcvPkts).
	add("PortMulticastXmitPkts", 64, hw.MulticastXmitPkts).
	add("PortMulticastRcvPkts", 64, hw.MulticastRcvPkts).
	add("PortXmitWait", 64, hw.XmitWait).
	add("SwPortCongestion", 64, hw.SwPortCongestion).
	add("PortRcvFECN", 64, hw.RcvFECN).
	add("PortRcvBECN", 64, hw.RcvBECN).
	add("PortXmitTimeCong", 64, hw.XmitTimeCong).
	add("PortXmitWastedBW", 64, hw.XmitWastedBW).
	add("PortXmitWaitData", 64, hw.XmitWaitData).
	add("PortRcvBubble", 64, hw.RcvBubble).
	add("PortMarkFECN", 64, hw.MarkFECN).
	fields

var errorRun = at(0).selectBit(15).
	add("PortRcvConstraintErrors", 64, hw.RcvConstraintErrors).
	add("PortRcvSwitchRelayErrors", 64, hw.RcvSwitchRelayErrors).
	add("PortXmitDiscards", 64, hw.XmitDiscards).
	add("PortXmitConstraintErrors", 64, hw.XmitConstraintErrors).
	add("PortRcvRemotePhysicalErrors", 64, hw.RcvRemotePhysicalErrors).
	add("LocalLinkIntegrityErrors", 64, hw.LocalLinkIntegrityErrors).
	add("PortRcvErrors", 64, hw.RcvErrors).
	add("ExcessiveBufferOverruns", 64, hw.ExcessiveBufferOverruns).
	add("FMConfigErrors", 64, hw.FMConfigErrors).
	add("LinkErrorRecovery", 32, hw.LinkErrorRecovery).
	add("LinkDowned", 32, hw.LinkDowned).
	add("UncorrectableErrors", 8, hw.UncorrectableErrors).
	fields

// vlRun is that of VL 0. Each field is cleared with the port's counter of the same meaning.
var vlRun = at(0).
	add("PortVLXmitData", 64, hw.VLXmitData).
	add("PortVLRcvData", 64, hw.VLRcvData).
	add("PortVLXmitPkts", 64, hw.VLXmitPkts).
	add("PortVLRcvPkts", 64, hw.VLRcvPkts).
	selectBit(6).
	add("PortVLXmitWait", 64, hw.VLXmitWait).
	add("SwPortVLCongestion", 64, hw.VLCongestion).
	add("PortVLRcvFECN", 64, hw.VLRcvFECN).
	add("PortVLRcvBECN", 64, hw.VLRcvBECN).
	add("PortVLXmitTimeCong", 64, hw.VLXmitTimeCong).
	add("PortVLXmitWastedBW", 64, hw.VLXmitWastedBW).
	add("PortVLXmitWaitData", 64, hw.VLXmitWaitData).
	add("PortVLRcvBubble", 64, hw.VLRcvBubble).
	add("PortVLMarkFECN", 64, hw.VLMarkFECN).
	selectBit(17).
	add("PortVLXmitDiscards", 64, hw.VLXmitDiscards).
	fields

// errorVLRun is the part of vlRun that ErrorPortCounters has.
var errorVLRun = at(0).add("PortVLXmitDiscards", 64, hw.VLXmitDiscards).fields

// maxVLs is the number of VLs that a device can count for.
const maxVLs = 16

// forVL appends to room a run of VL 0, turned into that of another VL.
func forVL(room, run []field, vl int) []field {
	for _, f := range run {
		f.counter.Index = uint8(vl)
		room = append(room, f)
	}
	return room
}

// portStatusParts returns every field of PortStatus, to be found by name.
func portStatusParts() []attribute {
	fields := slices.Concat(dataRun, errorRun)
	for vl := range maxVLs {
		fields = forVL(fields, vlRun, vl)
	}
	return []attribute{{id: idPortStatus, fields: fields}}
}

// The InfiniBand attributes show the counters of PortStatus, with its clears.
// As in hfi1, the extended one has neither errors nor unicast packets.
var (
	stlPortCounters         = inMainView(portCounters)
	stlPortCountersExtended = slices.Concat(extendedTraffic, extendedMulticast)
)

func inMainView(fields []field) []field {
	fields = slices.Clone(fields)
	for i := range fields {
		fields[i].view = mainView
	}
	return fields
}
