// Package encap puts InfiniBand packets in Ethernet frames, in the two ways
// that docs/linux-devices.md describes.
package encap

import (
	"encoding/binary"
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/netdev"
)

// TypeIB is the EtherType of a frame that holds a whole InfiniBand packet. It
// is the one that IEEE 802 sets aside for local experiments.
const TypeIB = 0x88b5

// The Ethernet header.
const (
	sourceMACOffset = 6
	etherTypeOffset = 12
	ethernetSize    = 14
)

// The InfiniBand headers.
const (
	nextIsGRH          = 3 // a value of LRH.NextHeader
	grhSourceOffset    = 8
	grhDestOffset      = 24
	grhSize            = 40
	transportSize      = len(attrs.BTH{}) + len(attrs.DETH{})
	unreliableDatagram = 3 // the top three bits of an opcode
)

var (
	errFrame  = errors.New("the frame is short, or of another kind")
	broadcast = netdev.MAC{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}
)

func appendEthernet(b []byte, to, from netdev.MAC, etherType uint16) []byte {
	b = append(b, to[:]...)
	b = append(b, from[:]...)
	return binary.BigEndian.AppendUint16(b, etherType)
}

// etherType returns 0 for a frame that is too short to have one.
func etherType(frame []byte) uint16 {
	if len(frame) < ethernetSize {
		return 0
	}
	return binary.BigEndian.Uint16(frame[etherTypeOffset:])
}

// AppendIB appends a frame that holds d from its LRH to its VCRC. A cable has
// one far end, so the frame is broadcast.
func AppendIB(b []byte, from netdev.MAC, d *attrs.Datagram) []byte {
	return d.Append(appendEthernet(b, broadcast, from, TypeIB))
}

// ParseIB reads what AppendIB writes.
func ParseIB(frame []byte, d *attrs.Datagram) error {
	if etherType(frame) != TypeIB {
		return errFrame
	}
	return d.Parse(PacketIB(frame))
}

// PacketIB returns a sound frame's packet, from its LRH on.
func PacketIB(frame []byte) []byte { return frame[ethernetSize:] }

// HeadersIB reads the headers of a packet of any transport from the start of
// its frame. What the frame is too short for is zero.
func HeadersIB(frame []byte) hw.BadPacket {
	var start [ethernetSize + len(attrs.LRH{}) + grhSize + transportSize]byte
	copy(start[:], frame)
	lrh := (*attrs.LRH)(start[ethernetSize:])
	rest := start[ethernetSize+len(lrh):]
	bad := hw.BadPacket{SLID: lrh.SLID(), DLID: lrh.DLID(), SL: lrh.SL()}
	if lrh.NextHeader() == nextIsGRH {
		bad.SourceGID = attrs.GID(rest[grhSourceOffset:])
		bad.DestGID = attrs.GID(rest[grhDestOffset:])
		rest = rest[grhSize:]
	}
	readTransport(rest, &bad)
	return bad
}

// readTransport fills in what the BTH and, if there is one, the DETH say.
func readTransport(b []byte, bad *hw.BadPacket) {
	var headers [transportSize]byte
	copy(headers[:], b)
	bth := (*attrs.BTH)(headers[:])
	bad.PKey = bth.PKey()
	bad.DestQP = bth.DestQP()
	if bth.Opcode()>>5 != unreliableDatagram {
		return
	}
	deth := (*attrs.DETH)(headers[len(bth):])
	bad.QKey = deth.QKey()
	bad.SourceQP = deth.SourceQP()
}

// The bytes of a frame that tell an SMP from other packets.
var (
	// SMPOverIB is the VL in the LRH.
	SMPOverIB = netdev.Match{Offset: ethernetSize, Mask: 0xf0, Value: attrs.ManagementVL << 4}
	// SMPOverRoCE is the MAD's class, behind IPv6. The two classes differ in their top bit.
	SMPOverRoCE = netdev.Match{Offset: uint32(ethernetSize + ipv6Size + udpSize + transportSize + 1), Mask: 0x7f, Value: uint8(attrs.ClassSubnRouted)}
)
