package stl

import "github.com/smad/smad/attrs"

// Width is a set of link widths as Omni-Path codes it: bit n is n+1 lanes.
type Width uint16

var widths = [...]attrs.Width{attrs.Width1x, attrs.Width2x, attrs.Width3x, attrs.Width4x}

// NewWidth codes the members of w that Omni-Path has.
func NewWidth(w attrs.Width) Width { return Width(encode(widths[:], w)) }

// Decode returns the members of w that are defined.
func (w Width) Decode() attrs.Width { return decode(widths[:], uint16(w)) }

func (w Width) String() string { return w.Decode().String() }

// Speed is a set of lane speeds as Omni-Path codes it. As in Linux, 12.5 Gb/s
// counts as FDR and 25 Gb/s as EDR.
type Speed uint16

var speeds = [...]attrs.Speed{attrs.FDR, attrs.EDR}

// NewSpeed codes the members of s that Omni-Path has.
func NewSpeed(s attrs.Speed) Speed { return Speed(encode(speeds[:], s)) }

// Decode returns the members of s that are defined.
func (s Speed) Decode() attrs.Speed { return decode(speeds[:], uint16(s)) }

func (s Speed) String() string {
	return name(map[uint8]string{1: "12.5G", 2: "25G", 3: "12.5G|25G"}, uint8(s))
}

func encode[T ~uint8 | ~uint16](bits []T, set T) (code uint16) {
	for i, member := range bits {
		if set&member != 0 {
			code |= 1 << i
		}
	}
	return code
}

func decode[T ~uint8 | ~uint16](bits []T, code uint16) (set T) {
	for i, member := range bits {
		if code&(1<<i) != 0 {
			set |= member
		}
	}
	return set
}

// PortType is the kind of a port's connector.
type PortType uint8

// The port types that smad uses. Only a standard port has CableInfo.
const (
	PortFixed    PortType = 2
	PortStandard PortType = 4 // QSFP
)

var portTypes = map[PortType]string{
	0:            "Unknown",
	1:            "Disconnected",
	PortFixed:    "Fixed",
	3:            "Variable",
	PortStandard: "Standard",
	5:            "SiliconPhotonics",
}

func (t PortType) String() string { return name(portTypes, t) }

// The 32-bit forms of the LIDs that are not unicast.
const (
	FirstMulticastLID attrs.LID = 0xf0000000
	PermissiveLID     attrs.LID = 0xffffffff
)

// WideLID returns the 32-bit form of a LID from a packet's route header.
func WideLID(l attrs.LID) attrs.LID {
	switch {
	case l == attrs.PermissiveLID:
		return PermissiveLID
	case l.IsMulticast():
		return l - attrs.FirstMulticastLID + FirstMulticastLID
	}
	return l
}

// CapMask3 is PortInfo's CapabilityMask3. Port 0 speaks for a whole switch.
type CapMask3 uint16

// The bits of CapabilityMask3 that an agent can set.
const (
	Cap3VLr         CapMask3 = 1 << 0
	Cap3SharedSpace CapMask3 = 1 << 3
)

// PortMask is a set of a switch's ports, as one big-endian number.
type PortMask [32]byte

// Has reports whether port n is in the set.
func (m *PortMask) Has(n attrs.PortNum) bool { return m[31-n/8]&(1<<(n%8)) != 0 }
