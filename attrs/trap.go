package attrs

// Trap is the number of a generic trap. Omni-Path uses the same numbers.
type Trap uint16

// The traps that an agent can raise.
const (
	TrapGIDInService     Trap = 64
	TrapGIDOutOfService  Trap = 65
	TrapMulticastCreated Trap = 66
	TrapMulticastDeleted Trap = 67
	TrapLinkState        Trap = 128
	TrapLinkIntegrity    Trap = 129
	TrapBufferOverrun    Trap = 130
	TrapFlowWatchdog     Trap = 131
	TrapLocalChange      Trap = 144
	TrapSystemImageGUID  Trap = 145
	TrapBadMKey          Trap = 256
	TrapBadPKey          Trap = 257
	TrapBadQKey          Trap = 258
	TrapSwitchBadPKey    Trap = 259

	// Congestion control's only trap, which is sent in its own class.
	TrapBadCCKey Trap = 0

	// Omni-Path's. The last is the manager's.
	TrapLinkWidth  Trap = 0x800
	TrapCostMatrix Trap = 0x801
)

var trapMeanings = map[Trap]string{
	TrapGIDInService:     "GID in service",
	TrapGIDOutOfService:  "GID out of service",
	TrapMulticastCreated: "multicast group created",
	TrapMulticastDeleted: "multicast group deleted",
	TrapLinkState:        "link state changed",
	TrapLinkIntegrity:    "link integrity threshold reached",
	TrapBufferOverrun:    "buffer overrun threshold reached",
	TrapFlowWatchdog:     "flow control watchdog expired",
	TrapLocalChange:      "local change",
	TrapSystemImageGUID:  "system image GUID changed",
	TrapBadMKey:          "bad M_Key",
	TrapBadPKey:          "bad P_Key",
	TrapBadQKey:          "bad Q_Key",
	TrapSwitchBadPKey:    "bad P_Key at a switch port",
	TrapBadCCKey:         "bad CC_Key",
	TrapLinkWidth:        "link width changed",
	TrapCostMatrix:       "cost matrix changed",
}

// Meaning says in a few words what the trap reports, or "" if it is unknown.
func (t Trap) Meaning() string { return trapMeanings[t] }

// Type returns the notice type that the trap is sent with.
func (t Trap) Type() NoticeType {
	switch {
	case t >= TrapGIDInService && t <= TrapMulticastDeleted:
		return NoticeSubnetManagement
	case t >= TrapLinkState && t <= TrapFlowWatchdog:
		return NoticeUrgent
	case t >= TrapBadMKey && t <= TrapSwitchBadPKey, t == TrapBadCCKey:
		return NoticeSecurity
	}
	return NoticeInformational
}

// NoticeType ranks notices; lower is more urgent.
type NoticeType uint8

// The notice types. NoticeEmpty answers a Get on an empty queue.
const (
	NoticeFatal NoticeType = iota
	NoticeUrgent
	NoticeSecurity
	NoticeSubnetManagement
	NoticeInformational
	NoticeEmpty NoticeType = 0x7f
)

func (t NoticeType) String() string {
	return enum(t, "Fatal", "Urgent", "Security", "SubnetManagement", "Informational")
}

// LocalChanges says what trap 144 reports besides the capability mask.
type LocalChanges uint16

// The local changes.
const (
	ChangedDescription LocalChanges = 1 << iota
	ChangedWidthEnabled
	ChangedSpeedEnabled
)

func (c LocalChanges) String() string {
	return flags(c, "NodeDescription", "LinkWidthEnabled", "LinkSpeedEnabled", "SMPriority", "HierarchyInfo", "CapabilityMask2")
}
