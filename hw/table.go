package hw

import (
	"iter"

	"github.com/smad/smad/attrs"
)

// TableKind is a kind of table. A table is a row of bytes that holds its
// entries as the attribute does on the wire, big-endian, block after block.
// The numbers are stable.
type TableKind uint8

// The table kinds, with the fields of a Table that each uses.
const (
	GUIDs     TableKind = iota + 1 // Port; entry 0 is unused, as it is Port.GUID
	PKeys                          // Port; entry 0 is 0xffff at power-on
	SLtoVL                         // Port is the output; on a switch Index is the input
	VLArbLow                       // Port
	VLArbHigh                      // Port
	Linear                         // every entry is attrs.NoRoute at power-on
	Random                         //
	Multicast                      // Index is the position: ports 16*Index and up

	// Omni-Path has those above but SLtoVL and Random, and these. An end port's
	// P_Keys start as 0x8001, 0x7fff, and every map as the identity.

	LinkSettings        // Port; a stl.PortInfo, for the fields that a Port lacks
	SLtoSC              // Port
	SCtoSL              // Port
	SCtoSC              // Port is the output, Index the input
	SCtoSCExtended      // likewise
	SCtoVLr             // Port
	SCtoVLt             // Port
	SCtoVLnt            // Port
	VLArbPreempt        // Port
	PreemptMatrix       // Port
	BufferControl       // Port
	PortGroupForwarding // every entry is 0xff at power-on
	PortGroups          // Index is the position: ports 64*Index and up
	SwitchCongestion    //
	SwitchCongestionLog //
	PortCongestion      // Port
	HFICongestion       // Port
	HFICongestionLog    // Port
	CongestionControl   // Port; the limit, then every block
	Cable               // Port; the module's memory, or zeros if there is none

	lastKind = Cable
)

// ReadOnly reports whether only the hardware writes tables of this kind.
func (k TableKind) ReadOnly() bool { return k == Cable }

// Table names one table of a device. Fields that its kind does not use are 0.
type Table struct {
	Kind  TableKind
	Port  attrs.PortNum
	Index uint8
}

// TableSize returns the size of a table in bytes, or 0 if the device lacks it.
func (i *Info) TableSize(t Table) int {
	if !i.HasPort(t.Port) || int(t.Index) >= i.indexes(t.Kind) {
		return 0
	}
	isEnd := t.Port == i.EndPort(t.Port)
	switch {
	case t.Kind == GUIDs && isEnd:
		return 8 * int(i.GUIDCap)
	case t.Kind == PKeys && isEnd:
		return 2 * int(i.PartitionCap)
	case t.Kind == PKeys:
		return 2 * int(i.PartitionEnforcementCap)
	case t.Kind == SLtoVL && i.Has(SLMapping):
		return 8
	case t.Kind == VLArbLow && i.HasLink(t.Port):
		return 2 * int(i.VLArbLowCap)
	case t.Kind == VLArbHigh && i.HasLink(t.Port):
		return 2 * int(i.VLArbHighCap)
	case t.Kind == Linear && t.Port == 0:
		return int(i.LinearCap)
	case t.Kind == Random && t.Port == 0:
		return 4 * int(i.RandomCap)
	case t.Kind == Multicast && t.Port == 0:
		return 2 * int(i.MulticastCap)
	case t.Kind >= LinkSettings && i.Has(OmniPath):
		return i.opaTableSize(t)
	}
	return 0
}

// indexes returns how many tables of a kind one port has.
func (i *Info) indexes(k TableKind) int {
	switch {
	case (k == SLtoVL || k == SCtoSC || k == SCtoSCExtended) && i.Type == attrs.Switch:
		return int(i.NumPorts) + 1
	case k == Multicast:
		return int(i.NumPorts)/16 + 1
	case k == PortGroups:
		return int(i.NumPorts)/64 + 1
	}
	return 1
}

// Tables yields every table that the device has, with its size in bytes.
func (i *Info) Tables() iter.Seq2[Table, int] {
	return func(yield func(Table, int) bool) {
		for kind := GUIDs; kind <= lastKind; kind++ {
			for port := range i.Ports() {
				for index := range i.indexes(kind) {
					t := Table{kind, port, uint8(index)}
					if size := i.TableSize(t); size > 0 && !yield(t, size) {
						return
					}
				}
			}
		}
	}
}
