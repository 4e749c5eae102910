package hw

import (
	"fmt"
	"iter"
)

// CounterKind is something that a port counts. The kinds mean what the
// performance attributes' fields of the same names do. The numbers are stable.
type CounterKind uint8

// The counter kinds.
const (
	// For the whole port. Data is counted from the LRH to the invariant CRC, in
	// words of 4 bytes, or on Omni-Path in flits of 8. Waits are in ticks of the device.

	XmitData CounterKind = iota + 1
	RcvData
	XmitPkts
	RcvPkts
	MulticastXmitPkts
	MulticastRcvPkts
	XmitWait
	XmitFlowPkts
	RcvFlowPkts
	RcvFECN // packets
	RcvBECN // packets
	XmitTimeCong

	// Errors of the whole port. A sum is a counter of its own, which the agent does
	// not work out from its details.

	SymbolErrors
	LinkErrorRecovery
	LinkDowned
	RcvErrors // the sum of LocalPhysicalErrors, MalformedPacketErrors and BufferOverrunErrors
	RcvRemotePhysicalErrors
	RcvSwitchRelayErrors // the sum of DLIDMappingErrors, VLMappingErrors and LoopingErrors
	XmitDiscards         // the sum of the four kinds of discards
	XmitConstraintErrors
	RcvConstraintErrors
	LocalLinkIntegrityErrors
	ExcessiveBufferOverruns
	VL15Dropped
	QP1Dropped // for want of room
	LocalPhysicalErrors
	MalformedPacketErrors
	BufferOverrunErrors
	DLIDMappingErrors
	VLMappingErrors
	LoopingErrors
	InactiveDiscards
	NeighborMTUDiscards
	SwLifetimeLimitDiscards
	SwHOQLifetimeLimitDiscards
	SyncHeaderErrors
	UnknownBlocks
	RSCorrectableBlocks // with Reed-Solomon FEC, as are the next two
	RSUncorrectableBlocks
	RSCorrectedSymbols

	// For the whole of an Omni-Path port.

	FMConfigErrors
	UncorrectableErrors
	SwPortCongestion
	XmitWastedBW
	XmitWaitData
	RcvBubble
	MarkFECN

	// For each of 16 VLs. Only Omni-Path reports those from VLXmitData on.

	VLRcvData
	VLRcvPkts
	VLXmitWait
	VLXmitFlowCtlUpdateErrors
	VLCongestion // a switch's discards
	VLXmitTimeCong
	VLXmitData
	VLXmitPkts
	VLRcvFECN
	VLRcvBECN
	VLXmitWastedBW
	VLXmitWaitData
	VLRcvBubble
	VLMarkFECN
	VLXmitDiscards

	// For each of 16 SLs.

	SLXmitData
	SLRcvData
	SLRcvFECN
	SLRcvBECN

	// For each of 12 physical lanes.

	LaneErrorDetection
	LaneFECCorrectableBlocks // with the Fire code, as is the next
	LaneFECUncorrectableBlocks
	LaneRSCorrectedSymbols

	lastCounterKind = LaneRSCorrectedSymbols
)

// CounterKinds yields every kind, in the order of their numbers.
func CounterKinds() iter.Seq[CounterKind] {
	return func(yield func(CounterKind) bool) {
		for kind := XmitData; kind <= lastCounterKind; kind++ {
			if !yield(kind) {
				return
			}
		}
	}
}

func (k CounterKind) exists() bool { return k >= XmitData && k <= lastCounterKind }

// Indexes returns how many counters of this kind a port can have: one for each
// VL, SL or lane, or just one. It returns 0 for an unknown kind.
func (k CounterKind) Indexes() int {
	switch {
	case !k.exists():
		return 0
	case k >= LaneErrorDetection:
		return 12
	case k >= VLRcvData:
		return 16
	}
	return 1
}

// String returns the name of the constant.
func (k CounterKind) String() string {
	if !k.exists() {
		return fmt.Sprintf("CounterKind(%d)", uint8(k))
	}
	return counterNames[k]
}

var counterNames = [...]string{
	XmitData:                   "XmitData",
	RcvData:                    "RcvData",
	XmitPkts:                   "XmitPkts",
	RcvPkts:                    "RcvPkts",
	MulticastXmitPkts:          "MulticastXmitPkts",
	MulticastRcvPkts:           "MulticastRcvPkts",
	XmitWait:                   "XmitWait",
	XmitFlowPkts:               "XmitFlowPkts",
	RcvFlowPkts:                "RcvFlowPkts",
	RcvFECN:                    "RcvFECN",
	RcvBECN:                    "RcvBECN",
	XmitTimeCong:               "XmitTimeCong",
	SymbolErrors:               "SymbolErrors",
	LinkErrorRecovery:          "LinkErrorRecovery",
	LinkDowned:                 "LinkDowned",
	RcvErrors:                  "RcvErrors",
	RcvRemotePhysicalErrors:    "RcvRemotePhysicalErrors",
	RcvSwitchRelayErrors:       "RcvSwitchRelayErrors",
	XmitDiscards:               "XmitDiscards",
	XmitConstraintErrors:       "XmitConstraintErrors",
	RcvConstraintErrors:        "RcvConstraintErrors",
	LocalLinkIntegrityErrors:   "LocalLinkIntegrityErrors",
	ExcessiveBufferOverruns:    "ExcessiveBufferOverruns",
	VL15Dropped:                "VL15Dropped",
	QP1Dropped:                 "QP1Dropped",
	LocalPhysicalErrors:        "LocalPhysicalErrors",
	MalformedPacketErrors:      "MalformedPacketErrors",
	BufferOverrunErrors:        "BufferOverrunErrors",
	DLIDMappingErrors:          "DLIDMappingErrors",
	VLMappingErrors:            "VLMappingErrors",
	LoopingErrors:              "LoopingErrors",
	InactiveDiscards:           "InactiveDiscards",
	NeighborMTUDiscards:        "NeighborMTUDiscards",
	SwLifetimeLimitDiscards:    "SwLifetimeLimitDiscards",
	SwHOQLifetimeLimitDiscards: "SwHOQLifetimeLimitDiscards",
	SyncHeaderErrors:           "SyncHeaderErrors",
	UnknownBlocks:              "UnknownBlocks",
	RSCorrectableBlocks:        "RSCorrectableBlocks",
	RSUncorrectableBlocks:      "RSUncorrectableBlocks",
	RSCorrectedSymbols:         "RSCorrectedSymbols",
	FMConfigErrors:             "FMConfigErrors",
	UncorrectableErrors:        "UncorrectableErrors",
	SwPortCongestion:           "SwPortCongestion",
	XmitWastedBW:               "XmitWastedBW",
	XmitWaitData:               "XmitWaitData",
	RcvBubble:                  "RcvBubble",
	MarkFECN:                   "MarkFECN",
	VLRcvData:                  "VLRcvData",
	VLRcvPkts:                  "VLRcvPkts",
	VLXmitWait:                 "VLXmitWait",
	VLXmitFlowCtlUpdateErrors:  "VLXmitFlowCtlUpdateErrors",
	VLCongestion:               "VLCongestion",
	VLXmitTimeCong:             "VLXmitTimeCong",
	VLXmitData:                 "VLXmitData",
	VLXmitPkts:                 "VLXmitPkts",
	VLRcvFECN:                  "VLRcvFECN",
	VLRcvBECN:                  "VLRcvBECN",
	VLXmitWastedBW:             "VLXmitWastedBW",
	VLXmitWaitData:             "VLXmitWaitData",
	VLRcvBubble:                "VLRcvBubble",
	VLMarkFECN:                 "VLMarkFECN",
	VLXmitDiscards:             "VLXmitDiscards",
	SLXmitData:                 "SLXmitData",
	SLRcvData:                  "SLRcvData",
	SLRcvFECN:                  "SLRcvFECN",
	SLRcvBECN:                  "SLRcvBECN",
	LaneErrorDetection:         "LaneErrorDetection",
	LaneFECCorrectableBlocks:   "LaneFECCorrectableBlocks",
	LaneFECUncorrectableBlocks: "LaneFECUncorrectableBlocks",
	LaneRSCorrectedSymbols:     "LaneRSCorrectedSymbols",
}
