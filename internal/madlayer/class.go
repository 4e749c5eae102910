package madlayer

import "github.com/smad/smad/attrs"

// The classes that the kernel treats apart, besides those that attrs names.
const (
	classBaseboard            attrs.Class = 0x05
	classDeviceManagement     attrs.Class = 0x06
	classDeviceAdministration attrs.Class = 0x10
	classBootInformation      attrs.Class = 0x12
	firstClassWithOUI         attrs.Class = 0x30
	lastClassWithOUI          attrs.Class = 0x4f
)

// The sizes of the headers of the classes that have RMPP.
const (
	saHeaderSize     = 56
	deviceHeaderSize = 64
	vendorHeaderSize = 40
)

const (
	// ouiOffset is where a vendor's MAD has its OUI.
	ouiOffset = 37
	// responseBit is set in the method of a response.
	responseBit = 0x80
)

func queuePair(c attrs.Class) attrs.QP {
	if c.IsSMP() {
		return 0
	}
	return 1
}

// hasOUI reports whether c is a vendor class that names its vendor in each MAD.
func hasOUI(c attrs.Class) bool { return c >= firstClassWithOUI && c <= lastClassWithOUI }

func parseOUI(b []byte) uint32 { return uint32(b[0])<<16 | uint32(b[1])<<8 | uint32(b[2]) }

// dataOffset returns the size of the headers that each RMPP segment repeats.
// For a class without RMPP that is the common header.
func dataOffset(c attrs.Class) int {
	switch {
	case c == attrs.ClassSubnAdm:
		return saHeaderSize
	case c == classDeviceManagement, c == classDeviceAdministration, c == classBootInformation:
		return deviceHeaderSize
	case hasOUI(c):
		return vendorHeaderSize
	}
	return attrs.HeaderSize
}

func hasRMPP(c attrs.Class) bool { return dataOffset(c) > attrs.HeaderSize }

// isResponse follows ib_response_mad. Baseboard management marks a response in the modifier.
func isResponse(m attrs.MAD) bool {
	if m.Class() == classBaseboard && m.Modifier()&1 != 0 {
		return true
	}
	return m.Method().IsResponse()
}

// padded returns m, lengthened with zeros to at least size bytes.
func padded(m attrs.MAD, size int) attrs.MAD {
	return append(m, make([]byte, max(size-len(m), 0))...)
}
