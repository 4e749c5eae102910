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

	// InfiniBand has these. With CongestionManagement it also has, from the list
	// above, SwitchCongestion, PortCongestion and CongestionControl. All start as zeros.

	CongestionKey // Port, an end port; an attrs.CongestionKeyInfo, as secret as an M_Key
	CongestionLog // Port, an end port; an attrs.SwitchCongestionLog on a switch, else an attrs.CACongestionLog
	CACongestion  // Port, an end port with a link; an attrs.CACongestionSetting
	Hierarchy     // Port; attrs.HierarchyInfo blocks, of which the unused are zeros

	lastKind = Hierarchy
)

// ReadOnly reports whether only the hardware writes tables of this kind.
func (k TableKind) ReadOnly() bool { return k == Cable || k == Hierarchy }

// Table names one table of a device. Fields that its kind does not use are 0.
type Table struct {
	Kind  TableKind
	Port  attrs.PortNum
	Index uint8
}

// The sizes of entries, in bytes.
const (
	guidSize            = 8
	pkeySize            = 2
	vlArbEntrySize      = 2
	randomEntrySize     = 4
	portMaskSize        = 2
	portGroupSize       = 8
	portCongestionSize  = 4
	congestionLimitSize = 2
	congestionBlockSize = 128
	preemptMatrixSize   = 32 * 4 // a mask of VLs for each VL
)

// TableSize returns the size of a table in bytes, or 0 if the device lacks it.
func (i *Info) TableSize(t Table) int {
	if !i.HasPort(t.Port) || t.Index != 0 && int(t.Index) >= i.indexes(t.Kind) {
		return 0
	}
	isEnd := t.Port == i.EndPort(t.Port)
	switch {
	case t.Kind == Linear && t.Port == 0: // first, since most of a sweep is its blocks
		return int(i.LinearCap)
	case t.Kind == GUIDs && isEnd:
		return guidSize * int(i.GUIDCap)
	case t.Kind == PKeys && isEnd:
		return pkeySize * int(i.PartitionCap)
	case t.Kind == PKeys:
		return pkeySize * int(i.PartitionEnforcementCap)
	case t.Kind == SLtoVL && i.Has(SLMapping):
		return len(attrs.SLtoVLTable{})
	case t.Kind == VLArbLow && i.HasLink(t.Port):
		return vlArbEntrySize * int(i.VLArbLowCap)
	case t.Kind == VLArbHigh && i.HasLink(t.Port):
		return vlArbEntrySize * int(i.VLArbHighCap)
	case t.Kind == Random && t.Port == 0:
		return randomEntrySize * int(i.RandomCap)
	case t.Kind == Multicast && t.Port == 0:
		return portMaskSize * int(i.MulticastCap)
	case t.Kind < LinkSettings:
		return 0
	case i.Has(OmniPath):
		return i.opaTableSize(t)
	case t.Kind == Hierarchy:
		return len(attrs.HierarchyInfo{}) * int(i.HierarchyCap)
	case i.Has(CongestionManagement):
		return i.congestionTableSize(t)
	}
	return 0
}

// congestionTableSize is TableSize for InfiniBand's congestion control.
func (i *Info) congestionTableSize(t Table) int {
	isEnd := t.Port == i.EndPort(t.Port)
	switch {
	case t.Kind == CongestionKey && isEnd:
		return len(attrs.CongestionKeyInfo{})
	case t.Kind == CongestionLog && isEnd:
		return len(attrs.SwitchCongestionLog{}) // an adapter's is as long
	case t.Kind == SwitchCongestion && t.Port == 0:
		return len(attrs.SwitchCongestionSetting{})
	case t.Kind == PortCongestion && i.Type == attrs.Switch:
		return portCongestionSize
	case t.Kind == CACongestion && i.throttles(t.Port):
		return len(attrs.CACongestionSetting{})
	case t.Kind == CongestionControl && i.throttles(t.Port):
		return i.congestionControlSize()
	}
	return 0
}

// throttles reports whether port n can slow down the flows that start at it.
func (i *Info) throttles(n attrs.PortNum) bool {
	return n == i.EndPort(n) && i.HasLink(n) && i.CongestionTableCap > 0
}

func (i *Info) congestionControlSize() int {
	return congestionLimitSize + congestionBlockSize*int(i.CongestionTableCap)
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
					t := Table{Kind: kind, Port: port, Index: uint8(index)}
					size := i.TableSize(t)
					if size > 0 && !yield(t, size) {
						return
					}
				}
			}
		}
	}
}
