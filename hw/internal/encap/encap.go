// Package encap puts InfiniBand packets in Ethernet frames, in the two ways
// that docs/linux-devices.md describes.
package encap

import (
	"encoding/binary"
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// TypeIB is the EtherType of a frame that holds a whole InfiniBand packet. It
// is the one that IEEE 802 sets aside for local experiments.
const TypeIB = 0x88b5

const (
	ethernetSize = 14
	grhSize      = 40
	nextIsGRH    = 3
)

var errFrame = errors.New("the frame is short, or of another kind")

func appendEthernet(b []byte, to, from [6]byte, etherType uint16) []byte {
	return binary.BigEndian.AppendUint16(append(append(b, to[:]...), from[:]...), etherType)
}

func etherType(frame []byte) uint16 {
	if len(frame) < ethernetSize {
		return 0
	}
	return binary.BigEndian.Uint16(frame[12:])
}

// AppendIB appends a frame that holds d from its LRH to its VCRC. A cable has
// one far end, so the frame is broadcast.
func AppendIB(b []byte, from [6]byte, d *attrs.Datagram) []byte {
	return d.Append(appendEthernet(b, [6]byte{0xff, 0xff, 0xff, 0xff, 0xff, 0xff}, from, TypeIB))
}

// ParseIB reads what AppendIB writes.
func ParseIB(frame []byte, d *attrs.Datagram) error {
	if etherType(frame) != TypeIB {
		return errFrame
	}
	return d.Parse(frame[ethernetSize:])
}

// HeadersIB reads the headers of a packet of any transport from the start of
// its frame. What the frame is too short for is zero.
func HeadersIB(frame []byte) hw.BadPacket {
	var start [ethernetSize + len(attrs.LRH{}) + grhSize + transportSize]byte
	copy(start[:], frame)
	lrh := (*attrs.LRH)(start[ethernetSize:])
	rest := start[ethernetSize+len(lrh):]
	bad := hw.BadPacket{SLID: lrh.SLID(), DLID: lrh.DLID(), SL: lrh.SL()}
	if lrh.NextHeader() == nextIsGRH {
		bad.SourceGID, bad.DestGID = attrs.GID(rest[8:]), attrs.GID(rest[24:])
		rest = rest[grhSize:]
	}
	readTransport(rest, &bad)
	return bad
}

const transportSize = len(attrs.BTH{}) + len(attrs.DETH{})

func readTransport(b []byte, bad *hw.BadPacket) {
	const unreliableDatagram = 3 // the top three bits of an opcode
	var headers [transportSize]byte
	copy(headers[:], b)
	bth := (*attrs.BTH)(headers[:])
	bad.PKey, bad.DestQP = bth.PKey(), bth.DestQP()
	if deth := (*attrs.DETH)(headers[len(bth):]); bth.Opcode()>>5 == unreliableDatagram {
		bad.QKey, bad.SourceQP = deth.QKey(), deth.SourceQP()
	}
}

// FromSMP returns the datagram that carries an SMP.
func FromSMP(p *hw.Packet) *attrs.Datagram {
	return &attrs.Datagram{VL: attrs.ManagementVL, SL: p.SL, SLID: p.SLID, DLID: p.DLID, PKey: attrs.DefaultPKey, Payload: p.MAD}
}

// ToSMP copies the SMP that d carries into p, and reports whether there is one.
func ToSMP(d *attrs.Datagram, arrival attrs.PortNum, p *hw.Packet) bool {
	if m := attrs.MAD(d.Payload); d.DestQP != 0 || len(m) != attrs.MADSize || !m.Class().IsSMP() {
		return false
	}
	*p = hw.Packet{MAD: append(p.MAD[:0], d.Payload...), SLID: d.SLID, DLID: d.DLID, PKey: d.PKey, SL: d.SL, Port: arrival}
	return true
}
