package attrs

import (
	"encoding/binary"
	"fmt"
	"io"
	"net/netip"
)

// LID is a local identifier. It is 32 bits wide so that Omni-Path fits; the
// constants are the 16-bit forms that a packet's route header carries.
type LID uint32

// The ranges of LIDs. 0 is unassigned.
const (
	MaxUnicastLID     LID = 0xbfff
	FirstMulticastLID LID = 0xc000
	PermissiveLID     LID = 0xffff
)

// IsUnicast reports whether l can name one port.
func (l LID) IsUnicast() bool { return l != 0 && l <= MaxUnicastLID }

// IsMulticast reports whether l names a multicast group.
func (l LID) IsMulticast() bool { return l >= FirstMulticastLID && l < PermissiveLID }

// PortNum numbers a node's ports from 1. Port 0 is a switch's management port.
type PortNum uint8

// NoRoute is the forwarding table entry that discards a packet.
const NoRoute PortNum = 0xff

// GUID is a globally unique identifier of a node, port or system image.
type GUID uint64

func (g GUID) String() string { return fmt.Sprintf("0x%016x", uint64(g)) }

// MarshalText keeps all 64 bits in JSON, whose numbers often lose some.
func (g GUID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// Prefix is a subnet prefix: the upper half of a GID.
type Prefix uint64

// DefaultPrefix is a port's prefix until a manager sets another.
const DefaultPrefix Prefix = 0xfe80 << 48

func (p Prefix) String() string { return GUID(p).String() }

// MarshalText keeps all 64 bits in JSON.
func (p Prefix) MarshalText() ([]byte, error) { return GUID(p).MarshalText() }

// GID returns the GID of a port in this subnet.
func (p Prefix) GID(port GUID) (g GID) {
	binary.BigEndian.PutUint64(g[:], uint64(p))
	binary.BigEndian.PutUint64(g[8:], uint64(port))
	return g
}

// GID is the global identifier of a port or a multicast group.
type GID [16]byte

func (g GID) String() string { return netip.AddrFrom16(g).String() }

// MarshalText writes g as an IPv6 address.
func (g GID) MarshalText() ([]byte, error) { return []byte(g.String()), nil }

// QP is a queue pair number. SMPs use QP 0, all other MADs QP 1.
type QP uint32

// QKey guards a datagram queue pair.
type QKey uint32

// GeneralQKey is the Q_Key of QP 1.
const GeneralQKey QKey = 0x80010000

func (k QKey) String() string { return fmt.Sprintf("0x%08x", uint32(k)) }

// PKey is a partition number with a membership bit.
type PKey uint16

// The membership bit, and the two keys of the default partition.
const (
	FullMember  PKey = 0x8000
	DefaultPKey PKey = 0xffff
	LimitedPKey PKey = 0x7fff
)

// Admits reports whether a port that holds k takes a packet that carries
// other: both name the same partition and at least one is a full member.
func (k PKey) Admits(other PKey) bool {
	partition := k &^ FullMember
	if partition == 0 || partition != other&^FullMember {
		return false
	}
	return k&FullMember != 0 || other&FullMember != 0
}

func (k PKey) String() string { return fmt.Sprintf("0x%04x", uint16(k)) }

// MKey is a management key. It hides itself from fmt, slog and JSON; convert
// it to uint64 to show it.
type MKey uint64

func (k MKey) String() string {
	if k == 0 {
		return "0"
	}
	return "hidden"
}

// Format hides the key whatever the verb.
func (k MKey) Format(f fmt.State, _ rune) { _, _ = io.WriteString(f, k.String()) }

// MarshalText hides the key.
func (k MKey) MarshalText() ([]byte, error) { return []byte(k.String()), nil }
