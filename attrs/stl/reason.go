package stl

import "fmt"

// DownReason says why a link last went down. Codes 1 to 32 are receive errors,
// and those from 49 are 48 plus an OfflineReason.
type DownReason uint8

// The reasons that smad gives.
const (
	DownBufferOverrun   DownReason = 32
	DownNeighborUnknown DownReason = 36 // lost without a word from the partner
	DownBounce          DownReason = 39 // by a manager
	DownWidthPolicy     DownReason = 41
	DownDisabled                   = firstOffline + DownReason(OfflineDisabled)
)

// The codes between these two are firstOffline plus an OfflineReason.
const (
	firstOffline DownReason = 48
	afterOffline DownReason = 64
)

var downReasons = map[DownReason]string{
	0:                   "None",
	2:                   "BadPacketLength",
	3:                   "PacketTooLong",
	4:                   "PacketTooShort",
	5:                   "BadSLID",
	6:                   "BadDLID",
	7:                   "BadL2",
	8:                   "BadSC",
	10:                  "BadMidTail",
	12:                  "PreemptError",
	13:                  "PreemptVL15",
	14:                  "BadVLMarker",
	17:                  "BadHeadDistance",
	18:                  "BadTailDistance",
	19:                  "BadControlDistance",
	20:                  "BadCreditAck",
	21:                  "UnsupportedVLMarker",
	22:                  "BadPreempt",
	23:                  "BadControlFlit",
	24:                  "MulticastLimit",
	DownBufferOverrun:   "BufferOverrun",
	33:                  "Unknown",
	35:                  "Reboot",
	DownNeighborUnknown: "NeighborUnknown",
	DownBounce:          "Bounce",
	40:                  "SpeedPolicy",
	DownWidthPolicy:     "WidthPolicy",
}

func (r DownReason) String() string {
	if r > firstOffline && r < afterOffline {
		return OfflineReason(r - firstOffline).String()
	}
	return name(downReasons, r)
}

// OfflineReason says why a port is Offline or Disabled.
type OfflineReason uint8

// The reasons that smad gives.
const (
	OfflineNoMedia     OfflineReason = 2
	OfflineSpeedPolicy OfflineReason = 9
	OfflineWidthPolicy OfflineReason = 10
	OfflineDisabled    OfflineReason = 13 // by a manager
)

var offlineReasons = map[OfflineReason]string{
	0:                  "None",
	1:                  "NotWired",
	OfflineNoMedia:     "NoLocalMedia",
	3:                  "NeighborAbsent",
	4:                  "ChassisConfiguration",
	6:                  "NoEndToEndLink",
	8:                  "PowerPolicy",
	OfflineSpeedPolicy: "SpeedPolicy",
	OfflineWidthPolicy: "WidthPolicy",
	12:                 "SwitchManagement",
	OfflineDisabled:    "Disabled",
	15:                 "Transient",
}

func (r OfflineReason) String() string { return name(offlineReasons, r) }

// InitReason is a manager's note of why it leaves a port in Init.
type InitReason uint8

// Training replaces the reasons from InitOutsidePolicy up with InitLinkUp.
const (
	InitLinkUp        InitReason = 1
	InitOutsidePolicy InitReason = 8
)

var initReasons = map[InitReason]string{
	0:                 "NoChange",
	InitLinkUp:        "LinkUp",
	2:                 "Flapping",
	InitOutsidePolicy: "OutsidePolicy",
	9:                 "Quarantined",
	10:                "InsufficientCapability",
}

func (r InitReason) String() string { return name(initReasons, r) }

// name returns names[v], or the number where there is no name.
func name[T ~uint8](names map[T]string, v T) string {
	if s, ok := names[v]; ok {
		return s
	}
	return fmt.Sprint(uint8(v))
}
