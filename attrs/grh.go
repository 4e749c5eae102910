package attrs

import "encoding/binary"

// GRH is a global route header. Every multicast packet has one.
type GRH struct {
	TrafficClass uint8
	HopLimit     uint8
	FlowLabel    uint32 // 20 bits
	Source, Dest GID
}

const (
	grhVersion    = 6
	grhNextIsBTH  = 0x1b
	flowLabelMask = 1<<20 - 1
)

// appendTo appends the header's 40 bytes to b. length counts what follows it, up
// to and including the invariant CRC.
func (g *GRH) appendTo(b []byte, length int) []byte {
	b = binary.BigEndian.AppendUint32(b, grhVersion<<28|uint32(g.TrafficClass)<<20|g.FlowLabel&flowLabelMask)
	b = binary.BigEndian.AppendUint16(b, uint16(length))
	b = append(b, grhNextIsBTH, g.HopLimit)
	b = append(b, g.Source[:]...)
	return append(b, g.Dest[:]...)
}

func parseGRH(b []byte) *GRH {
	first := binary.BigEndian.Uint32(b)
	return &GRH{
		TrafficClass: uint8(first >> 20),
		FlowLabel:    first & flowLabelMask,
		HopLimit:     b[7],
		Source:       GID(b[8:]),
		Dest:         GID(b[24:]),
	}
}
