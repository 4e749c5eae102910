// Package traps holds the notices that an end port owes its manager: a Queue
// of traps to send until they are repressed, and a Log that a manager polls.
// It does no I/O and reads no clock: times are durations since any fixed moment.
package traps

import "github.com/smad/smad/attrs"

// Notice is what a trap reports, in no dialect's layout. Values that belong to
// the sender, such as its LID and capabilities, are read when it is sent.
// Equal notices are merged.
type Notice struct {
	Trap    attrs.Trap
	Changes attrs.LocalChanges // trap 144
	Port    attrs.PortNum      // traps 129 to 131 and 259

	// The offending packet, for traps 256 to 259.
	SL               uint8
	PKey             attrs.PKey
	QKey             attrs.QKey
	SLID, DLID       attrs.LID
	SourceQP, DestQP attrs.QP
	DestGID          attrs.GID
	GID              attrs.GID // its source; also the subject of traps 64 to 67
	SMP              BadSMP    // trap 256, and the trap of a bad CC_Key
}

// BadSMP describes a request that had the wrong M_Key or CC_Key.
type BadSMP struct {
	MKey      attrs.MKey // the key that was offered
	Modifier  uint32
	Attribute attrs.ID
	Method    attrs.Method

	// The rest is zero for a LID-routed SMP.
	Directed   bool
	DrSLID     attrs.LID
	HopCount   uint8
	ReturnPath [30]byte
}

// Each trap number has its own room, so a flood of one cannot displace another.
const (
	maxSecurity = 8   // a stranger chooses what these hold, and each takes a pacing interval
	maxOther    = 256 // one for every port of the largest switch
)

func (n *Notice) limit() int {
	if n.Trap.Type() == attrs.NoticeSecurity {
		return maxSecurity
	}
	return maxOther
}
