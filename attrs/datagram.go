package attrs

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// ManagementVL is the virtual lane of SMPs.
const ManagementVL = 15

const (
	opcodeUDSend = 0x64 // unreliable datagram, send only
	nextIsBTH    = 2    // values of LRH.NextHeader
	nextIsGRH    = 3

	lrhSize       = len(LRH{})
	grhSize       = 40
	transportSize = len(BTH{}) + len(DETH{})
	icrcSize      = 4
)

var (
	errShort    = errors.New("the packet is shorter than its headers say")
	errNotUD    = errors.New("the packet is not an unreliable datagram")
	errChecksum = errors.New("the packet's invariant CRC is wrong")
)

// Datagram is an unreliable datagram, the kind of packet that carries a MAD.
// An SMP has VL ManagementVL and both QPs 0.
type Datagram struct {
	VL, SL           uint8
	SLID, DLID       LID
	PKey             PKey
	SourceQP, DestQP QP
	QKey             QKey
	GRH              *GRH   // nil if there is none
	Payload          []byte // at most 4096 bytes
}

// Append appends d to b as it is on a link, from the LRH to the variant CRC.
func (d *Datagram) Append(b []byte) []byte {
	next := uint8(nextIsBTH)
	routeSize := lrhSize
	if d.GRH != nil {
		next = nextIsGRH
		routeSize += grhSize
	}
	var lrh LRH
	lrh.SetVL(d.VL)
	lrh.SetSL(d.SL)
	lrh.SetNextHeader(next)
	lrh.SetDLID(d.DLID)
	lrh.SetSLID(d.SLID)
	lrh.SetPacketWords(uint16((routeSize + d.TransportSize()) / 4))
	start := len(b)
	b = append(b, lrh[:]...)
	if d.GRH != nil {
		b = d.GRH.appendTo(b, d.TransportSize())
	}
	b = d.AppendTransport(b, invariantRoute(b[start:]))
	return binary.LittleEndian.AppendUint16(b, variantCRC(b[start:]))
}

// Parse reads a packet that starts with its LRH, and leaves d.Payload pointing
// into it. It ignores all that follows the invariant CRC, which it checks.
func (d *Datagram) Parse(packet []byte) error {
	if len(packet) < lrhSize {
		return errShort
	}
	lrh := (*LRH)(packet)
	if lrh.LinkVersion() != 0 || lrh.NextHeader() < nextIsBTH {
		return errNotUD
	}
	routeSize := lrhSize
	if lrh.NextHeader() == nextIsGRH {
		routeSize += grhSize
	}
	end := 4 * int(lrh.PacketWords())
	if end < routeSize || end > len(packet) {
		return errShort
	}
	d.VL = lrh.VL()
	d.SL = lrh.SL()
	d.SLID = lrh.SLID()
	d.DLID = lrh.DLID()
	d.GRH = nil
	if lrh.NextHeader() == nextIsGRH {
		d.GRH = parseGRH(packet[lrhSize:routeSize])
	}
	return d.ParseTransport(packet[routeSize:end], invariantRoute(packet[:routeSize]))
}

// TransportSize returns how many bytes AppendTransport appends.
func (d *Datagram) TransportSize() int { return transportSize + (len(d.Payload)+3)&^3 + icrcSize }

// AppendTransport appends the part of d that RoCE shares with InfiniBand, from
// the BTH to the invariant CRC. routeCRC is the IEEE CRC-32 of the headers that
// come before, with ones in the fields that may change on the way.
func (d *Datagram) AppendTransport(b []byte, routeCRC uint32) []byte {
	var bth BTH
	var deth DETH
	var pad [3]byte
	bth.SetOpcode(opcodeUDSend)
	bth.SetPadCount(uint8(-len(d.Payload) & 3))
	bth.SetPKey(d.PKey)
	bth.SetDestQP(d.DestQP)
	deth.SetQKey(d.QKey)
	deth.SetSourceQP(d.SourceQP)
	start := len(b)
	b = append(b, bth[:]...)
	b = append(b, deth[:]...)
	b = append(b, d.Payload...)
	b = append(b, pad[:bth.PadCount()]...)
	return binary.LittleEndian.AppendUint32(b, invariantCRC(routeCRC, b[start:]))
}

// ParseTransport reads what AppendTransport writes, and checks the CRC.
func (d *Datagram) ParseTransport(b []byte, routeCRC uint32) error {
	if len(b) < transportSize+icrcSize {
		return errShort
	}
	bth := (*BTH)(b)
	deth := (*DETH)(b[len(BTH{}):])
	end := len(b) - icrcSize
	switch {
	case bth.Opcode() != opcodeUDSend || bth.Version() != 0:
		return errNotUD
	case end-int(bth.PadCount()) < transportSize:
		return errShort
	case binary.LittleEndian.Uint32(b[end:]) != invariantCRC(routeCRC, b[:end]):
		return errChecksum
	}
	d.PKey = bth.PKey()
	d.QKey = deth.QKey()
	d.SourceQP = deth.SourceQP()
	d.DestQP = bth.DestQP()
	d.Payload = b[transportSize : end-int(bth.PadCount())]
	return nil
}

// invariantRoute returns the routeCRC of an LRH, with or without a GRH.
func invariantRoute(route []byte) uint32 {
	if len(route) == lrhSize {
		return maskedCRC(0, route, "\xf0") // the VL
	}
	// All of the LRH, then the traffic class, flow label and hop limit.
	return maskedCRC(0, route, "\xff\xff\xff\xff\xff\xff\xff\xff\x0f\xff\xff\xff\x00\x00\x00\xff")
}

func invariantCRC(routeCRC uint32, transport []byte) uint32 {
	return maskedCRC(routeCRC, transport, "\x00\x00\x00\x00\xff") // the congestion bits
}

// maskedCRC continues a CRC-32 over b, as if b started with the bits of ones set.
func maskedCRC(crc uint32, b []byte, ones string) uint32 {
	crc = ^crc
	for i := range len(ones) {
		crc = crc32.IEEETable[byte(crc)^(b[i]|ones[i])] ^ crc>>8
	}
	return crc32.Update(^crc, crc32.IEEETable, b[len(ones):])
}

// variantTable is for the polynomial 0x100b, least significant bit first.
var variantTable = crc32.MakeTable(0xd008)

func variantCRC(packet []byte) uint16 {
	crc := uint32(0xffff)
	for _, b := range packet {
		crc = variantTable[byte(crc)^b] ^ crc>>8
	}
	return ^uint16(crc)
}
