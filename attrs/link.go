package attrs

import (
	"fmt"
	"math/bits"
	"strings"
)

// NodeType is the kind of a node, and of a notice's producer.
type NodeType uint8

// The node types.
const (
	CA NodeType = iota + 1
	Switch
	Router
)

func (t NodeType) String() string { return enum(t, "", "CA", "Switch", "Router", "ClassManager") }

// PortState is a port's logical state. In a Set, 0 means no change.
type PortState uint8

// The logical port states.
const (
	Down PortState = iota + 1
	Init
	Armed
	Active
)

func (s PortState) String() string { return enum(s, "NoChange", "Down", "Init", "Armed", "Active") }

// PhysState is a port's physical state. In a Set, 0 means no change.
type PhysState uint8

// The physical port states. Offline is Omni-Path's.
const (
	Sleep PhysState = iota + 1
	Polling
	Disabled
	Training
	LinkUp
	ErrorRecovery
	PhyTest
	Offline PhysState = 9
)

func (s PhysState) String() string {
	return enum(s, "NoChange", "Sleep", "Polling", "Disabled", "Training", "LinkUp", "ErrorRecovery", "PhyTest", "", "Offline")
}

// MTU is a coded largest payload.
type MTU uint8

// The MTUs. The last two are Omni-Path's.
const (
	MTU256 MTU = iota + 1
	MTU512
	MTU1024
	MTU2048
	MTU4096
	MTU8192
	MTU10240
)

func (m MTU) String() string {
	return enum(m, "", "256", "512", "1024", "2048", "4096", "8192", "10240")
}

// VLs is a coded number of data virtual lanes.
type VLs uint8

// The numbers of data VLs.
const (
	VLs1 VLs = iota + 1
	VLs2
	VLs4
	VLs8
	VLs15
)

// Count returns the number of data VLs, or 0 if v is not one of the codes.
func (v VLs) Count() int {
	switch v {
	case VLs1:
		return 1
	case VLs2:
		return 2
	case VLs4:
		return 4
	case VLs8:
		return 8
	case VLs15:
		return 15
	}
	return 0
}

func (v VLs) String() string { return enum(v, "NoChange", "VL0", "VL0-1", "VL0-3", "VL0-7", "VL0-14") }

// Width is a set of link widths, coded as in PortInfo.
type Width uint8

// The link widths. Width3x is Omni-Path's and has no InfiniBand code.
const (
	Width1x Width = 1 << iota
	Width4x
	Width8x
	Width12x
	Width2x
	Width3x
)

// Best returns the widest member of w, or 0.
func (w Width) Best() Width {
	for _, best := range [...]Width{Width12x, Width8x, Width4x, Width3x, Width2x, Width1x} {
		if w&best != 0 {
			return best
		}
	}
	return 0
}

func (w Width) String() string { return flags(w, "1x", "4x", "8x", "12x", "2x", "3x") }

// Speed is a set of lane speeds of every generation, in rising order. PortInfo
// spreads them over several fields; the values here are those of Linux verbs.
type Speed uint16

// The lane speeds.
const (
	SDR Speed = 1 << iota
	DDR
	QDR
	FDR10
	FDR
	EDR
	HDR
	NDR
	XDR
)

// Best returns the fastest member of s, or 0.
func (s Speed) Best() Speed {
	if s == 0 {
		return 0
	}
	return 1 << (bits.Len16(uint16(s)) - 1)
}

func (s Speed) String() string {
	return flags(s, "SDR", "DDR", "QDR", "FDR10", "FDR", "EDR", "HDR", "NDR", "XDR")
}

// enum returns names[v], or the number where there is no name.
func enum[T ~uint8](v T, names ...string) string {
	if int(v) < len(names) && names[v] != "" {
		return names[v]
	}
	return fmt.Sprint(uint8(v))
}

// flags joins the names of the bits set in v.
func flags[T ~uint8 | ~uint16](v T, names ...string) string {
	var set []string
	for i, name := range names {
		if v&(1<<i) != 0 {
			set = append(set, name)
			v &^= 1 << i
		}
	}
	if v != 0 || len(set) == 0 {
		set = append(set, fmt.Sprintf("%#x", uint16(v)))
	}
	return strings.Join(set, "|")
}
