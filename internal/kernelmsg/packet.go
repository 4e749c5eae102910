package kernelmsg

import (
	"encoding/binary"
	"fmt"

	"github.com/smad/smad/attrs"
)

// The layout of struct smad_packet.
const (
	slOffset           = 2
	globalOffset       = 3
	slidOffset         = 4
	dlidOffset         = 6
	sourceQPOffset     = 8
	destQPOffset       = 12
	qkeyOffset         = 16
	pkeyOffset         = 20
	trafficClassOffset = 22
	hopLimitOffset     = 23
	flowLabelOffset    = 24
	sourceGIDOffset    = 28
	destGIDOffset      = 44
	packetHeaderSize   = 60
)

const (
	maxSL        = 15
	maxQP        = 1<<24 - 1
	maxFlowLabel = 1<<20 - 1
)

// AppendPacket appends the message for a datagram that passes a port.
func AppendPacket(b []byte, port attrs.PortNum, d *attrs.Datagram) []byte {
	h := [packetHeaderSize]byte{byte(TypePacket), byte(port)}
	h[slOffset] = d.SL & maxSL
	binary.BigEndian.PutUint16(h[slidOffset:], uint16(d.SLID))
	binary.BigEndian.PutUint16(h[dlidOffset:], uint16(d.DLID))
	binary.BigEndian.PutUint32(h[sourceQPOffset:], uint32(d.SourceQP)&maxQP)
	binary.BigEndian.PutUint32(h[destQPOffset:], uint32(d.DestQP)&maxQP)
	binary.BigEndian.PutUint32(h[qkeyOffset:], uint32(d.QKey))
	binary.BigEndian.PutUint16(h[pkeyOffset:], uint16(d.PKey))
	if grh := d.GRH; grh != nil {
		h[globalOffset] = 1
		h[trafficClassOffset] = grh.TrafficClass
		h[hopLimitOffset] = grh.HopLimit
		binary.BigEndian.PutUint32(h[flowLabelOffset:], grh.FlowLabel&maxFlowLabel)
		copy(h[sourceGIDOffset:], grh.Source[:])
		copy(h[destGIDOffset:], grh.Dest[:])
	}
	b = append(b, h[:]...)
	return append(b, d.Payload...)
}

// ParsePacket reads what AppendPacket writes, and leaves the payload pointing into b.
func ParsePacket(b []byte) (attrs.Datagram, error) {
	if len(b) < packetHeaderSize || len(b) > MaxSize {
		return attrs.Datagram{}, fmt.Errorf("a packet's message has %d bytes, not %d to %d", len(b), packetHeaderSize, MaxSize)
	}
	d := attrs.Datagram{
		SL:       b[slOffset] & maxSL,
		SLID:     attrs.LID(binary.BigEndian.Uint16(b[slidOffset:])),
		DLID:     attrs.LID(binary.BigEndian.Uint16(b[dlidOffset:])),
		SourceQP: attrs.QP(binary.BigEndian.Uint32(b[sourceQPOffset:]) & maxQP),
		DestQP:   attrs.QP(binary.BigEndian.Uint32(b[destQPOffset:]) & maxQP),
		QKey:     attrs.QKey(binary.BigEndian.Uint32(b[qkeyOffset:])),
		PKey:     attrs.PKey(binary.BigEndian.Uint16(b[pkeyOffset:])),
		Payload:  b[packetHeaderSize:],
	}
	if b[globalOffset] != 0 {
		d.GRH = &attrs.GRH{
			TrafficClass: b[trafficClassOffset],
			HopLimit:     b[hopLimitOffset],
			FlowLabel:    binary.BigEndian.Uint32(b[flowLabelOffset:]) & maxFlowLabel,
			Source:       attrs.GID(b[sourceGIDOffset:]),
			Dest:         attrs.GID(b[destGIDOffset:]),
		}
	}
	return d, nil
}
