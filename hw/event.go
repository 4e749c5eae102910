package hw

import "github.com/smad/smad/attrs"

// Event is something that happened to a device other than by the agent's hand.
// The device shows the new state before it reports the event.
type Event struct {
	Kind   EventKind
	Port   attrs.PortNum // unused by events of the whole node
	GID    attrs.GID     // for the GID and multicast events
	Packet BadPacket     // for BadPKey and BadQKey
}

// EventKind says what happened. The numbers are stable.
type EventKind uint8

// The event kinds.
const (
	LinkChanged            EventKind = iota + 1 // the link came up or was lost, not by a Command
	LinkIntegrity                               // PhyErrorLimit was reached
	BufferOverrun                               // OverrunLimit was reached
	FlowWatchdog                                // a switch port's flow control updates stopped
	ServicesChanged                             // Port.Services
	DescriptionChanged                          // of the node
	SystemImageGUIDChanged                      // of the node
	WidthEnabledChanged
	SpeedEnabledChanged
	BadPKey // at an end port, which also counts it, or at an enforcing switch port
	BadQKey
	GIDAdded // a GID that is not in the GUID table, such as an IP address on RoCE
	GIDRemoved
	MulticastCreated
	MulticastDeleted
	WidthDowngraded // Omni-Path: TxWidth or RxWidth changed, and the link stayed up
	DowngradeEnabledChanged
	LinkActivated // ActiveOptimize took the port to Active

	// The agent drops what it kept for the node or the port: the lease, the
	// count of violations and, after a reset, pending traps.

	Reset       // the whole node is back at its power-on values, its counters too
	PortReset   // one port's settings and tables are; its counters go on
	MKeyChanged // something other than a manager replaced an end port's M_Key
)

// BadPacket holds the headers of a packet that was dropped for its key. The
// GIDs are zero if it had no global route header.
type BadPacket struct {
	SLID, DLID         attrs.LID
	SourceQP, DestQP   attrs.QP
	QKey               attrs.QKey
	PKey               attrs.PKey
	SL                 uint8
	SourceGID, DestGID attrs.GID
}
