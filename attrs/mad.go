package attrs

import "encoding/binary"

// Base versions. The base version decides the layout of an SMP, and is also
// the class version of the subnet management classes.
const (
	VersionIB  = 0x01
	VersionSTL = 0x80
)

// Sizes in bytes.
const (
	HeaderSize = 24   // the header common to all classes
	MADSize    = 256  // every InfiniBand MAD
	MaxMADSize = 2048 // the largest Omni-Path MAD
)

// MaxHops is the longest directed route.
const MaxHops = 63

// Places in a MAD, in bytes.
const (
	statusAt = 4
	drLIDsAt = 32

	ibDataAt        = 64
	ibInitialPathAt = 128
	ibReturnPathAt  = 192

	stlRoutedDataAt   = 32
	stlInitialPathAt  = 40
	stlReturnPathAt   = 104
	stlDirectedDataAt = 176
)

// returningBit is D, in the first status byte of a directed-route SMP.
const returningBit = 0x80

// NewSMP returns a LID-routed InfiniBand SMP with no data.
func NewSMP(method Method, id ID, modifier uint32) MAD {
	m := make(MAD, MADSize)
	m.SetBaseVersion(VersionIB)
	m.SetClass(ClassSubnRouted)
	m.SetClassVersion(VersionIB)
	m.SetMethod(method)
	m.SetAttributeID(id)
	m.SetModifier(modifier)
	return m
}

// Direct turns m into a pure directed-route SMP that leaves by the given ports,
// at most MaxHops of them. Call it before filling in the data.
func (m MAD) Direct(path ...PortNum) MAD {
	m.SetClass(ClassSubnDirected)
	m.SetDrSLID(PermissiveLID)
	m.SetDrDLID(PermissiveLID)
	m.SetHopCount(uint8(len(path)))
	for i, port := range path {
		m.InitialPath()[i+1] = byte(port)
	}
	return m
}

// Valid reports whether m has a known base version and a length that suits it.
// The accessors are safe on a valid MAD; those of an SMP also need IsSMP.
func (m MAD) Valid() bool {
	switch {
	case len(m) < HeaderSize || len(m) > MaxMADSize:
		return false
	case m.BaseVersion() == VersionIB:
		return len(m) == MADSize
	}
	return m.isSTL() && (!m.Class().IsSMP() || len(m) >= m.DataOffset())
}

func (m MAD) isSTL() bool { return m.BaseVersion() == VersionSTL }

// IsDirected reports whether m is a directed-route SMP.
func (m MAD) IsDirected() bool { return m.Class() == ClassSubnDirected }

// Status returns the status, without a directed route's direction bit.
func (m MAD) Status() Status {
	s := Status(binary.BigEndian.Uint16(m[statusAt:]))
	if m.IsDirected() {
		s &^= returningBit << 8
	}
	return s
}

// SetStatus sets the status, and keeps a directed route's direction bit.
func (m MAD) SetStatus(s Status) {
	if m.Returning() {
		s |= returningBit << 8
	}
	binary.BigEndian.PutUint16(m[statusAt:], uint16(s))
}

// Returning reports whether m is a directed-route SMP on its way back.
func (m MAD) Returning() bool { return m.IsDirected() && m[statusAt]&returningBit != 0 }

// Answer turns a Get or Set into its response, leaving the data alone.
func (m MAD) Answer(s Status) {
	m.SetMethod(MethodGetResp)
	if m.IsDirected() {
		m[statusAt] |= returningBit
	}
	m.SetStatus(s)
}

// DrSLID returns the LID at which a directed route's leading LID-routed part
// starts, or PermissiveLID.
func (m MAD) DrSLID() LID { return m.drLID(0) }

// DrDLID returns the LID at which a directed route's trailing LID-routed part
// ends, or PermissiveLID.
func (m MAD) DrDLID() LID { return m.drLID(1) }

// SetDrSLID sets the value that DrSLID returns.
func (m MAD) SetDrSLID(l LID) { m.setDrLID(0, l) }

// SetDrDLID sets the value that DrDLID returns.
func (m MAD) SetDrDLID(l LID) { m.setDrLID(1, l) }

const stlPermissive = 0xffffffff

func (m MAD) drLID(i int) LID {
	if !m.isSTL() {
		return LID(binary.BigEndian.Uint16(m[drLIDsAt+2*i:]))
	}
	if l := LID(binary.BigEndian.Uint32(m[drLIDsAt+4*i:])); l != stlPermissive {
		return l
	}
	return PermissiveLID
}

func (m MAD) setDrLID(i int, l LID) {
	if !m.isSTL() {
		binary.BigEndian.PutUint16(m[drLIDsAt+2*i:], uint16(l))
		return
	}
	if l == PermissiveLID {
		l = stlPermissive
	}
	binary.BigEndian.PutUint32(m[drLIDsAt+4*i:], uint32(l))
}

// InitialPath holds the egress port of each hop, from index 1.
func (m MAD) InitialPath() *[64]byte {
	if m.isSTL() {
		return (*[64]byte)(m[stlInitialPathAt:])
	}
	return (*[64]byte)(m[ibInitialPathAt:])
}

// ReturnPath holds the arrival port of each hop, from index 1.
func (m MAD) ReturnPath() *[64]byte {
	if m.isSTL() {
		return (*[64]byte)(m[stlReturnPathAt:])
	}
	return (*[64]byte)(m[ibReturnPathAt:])
}

// DataOffset returns where an SMP's attribute starts.
func (m MAD) DataOffset() int {
	switch {
	case !m.isSTL():
		return ibDataAt
	case m.IsDirected():
		return stlDirectedDataAt
	}
	return stlRoutedDataAt
}

// Data returns an SMP's attribute: 64 bytes on InfiniBand, the rest of the MAD
// on Omni-Path.
func (m MAD) Data() []byte {
	if m.isSTL() {
		return m[m.DataOffset():]
	}
	return m[ibDataAt:ibInitialPathAt]
}
