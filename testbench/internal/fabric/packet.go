package fabric

import (
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Packet is a datagram in the fabric: an SMP if DestQP is 0. A data packet has
// no MAD, and may have a Payload.
type Packet struct {
	hw.Packet
	SourceQP, DestQP attrs.QP
	// Unpadded is the MAD's length before it was padded, or 0. The ibsim socket
	// has no RMPP, so this is how its clients learn the size of an SA reply.
	Unpadded int
	// GRH is nil if there is none. Copies of a packet share it, so never change it.
	GRH     *attrs.GRH
	Payload []byte

	vl uint8 // on the last link, unless it is an SMP
	sc uint8 // Omni-Path's service channel there
}

// generalQP takes the MADs of every class but subnet management.
const generalQP attrs.QP = 1

// NewPacket returns a copy of a MAD's packet, for the queue pairs of its class.
func NewPacket(from hw.Packet) *Packet {
	p := Packet{Packet: from}
	p.useQPOfClass()
	return p.Clone()
}

func (p *Packet) useQPOfClass() {
	if !p.MAD.Class().IsSMP() {
		p.SourceQP, p.DestQP = generalQP, generalQP
		p.QKey = attrs.GeneralQKey
	}
}

// FromDatagram returns a copy of a datagram as a packet.
func FromDatagram(d *attrs.Datagram) *Packet {
	p := Packet{
		Packet:   hw.Packet{SLID: d.SLID, DLID: d.DLID, PKey: d.PKey, SL: d.SL, QKey: d.QKey},
		SourceQP: d.SourceQP,
		DestQP:   d.DestQP,
		vl:       d.VL,
	}
	if d.GRH != nil {
		p.GRH = new(*d.GRH)
	}
	if m := attrs.MAD(d.Payload); d.DestQP <= generalQP && m.Valid() {
		p.MAD = m
	} else {
		p.Payload = d.Payload
	}
	return p.Clone()
}

// Datagram returns p as it is on a wire. It shares p's bytes.
func (p *Packet) Datagram() attrs.Datagram {
	d := attrs.Datagram{
		VL:       p.lane(),
		SL:       p.SL,
		SLID:     p.SLID,
		DLID:     p.DLID,
		PKey:     p.PKey,
		SourceQP: p.SourceQP,
		DestQP:   p.DestQP,
		QKey:     p.QKey,
		GRH:      p.GRH,
		Payload:  p.Payload,
	}
	if len(p.MAD) > 0 {
		d.Payload = p.MAD
	}
	return d
}

// Clone returns a copy, with room for the reply to a MAD.
func (p *Packet) Clone() *Packet {
	c := *p
	if p.Payload != nil {
		c.Payload = slices.Clone(p.Payload)
		return &c
	}
	c.MAD = append(make(attrs.MAD, 0, attrs.MaxMADSize), p.MAD...)
	return &c
}

func (p *Packet) isSMP() bool { return p.DestQP == 0 }

// isMulticast is false for a MAD, which is for one port. On Omni-Path that port
// may own a LID from 0xC000.
func (p *Packet) isMulticast() bool { return len(p.MAD) == 0 && !p.isSMP() && p.DLID.IsMulticast() }

// lane returns the VL that the packet travels on.
func (p *Packet) lane() uint8 {
	if p.isSMP() {
		return attrs.ManagementVL
	}
	return p.vl
}

// Sizes on the wire, in bytes.
const (
	headersSize = 8 + 12 + 8 + 4 // LRH, BTH, DETH and the invariant CRC
	grhSize     = 40
)

// asFlow returns what a port counts of the packet: its words on the wire, without the link CRC.
func (p *Packet) asFlow() flow {
	const wordSize = 4
	size := headersSize + len(p.MAD) + len(p.Payload)
	if p.GRH != nil {
		size += grhSize
	}
	return flow{packets: 1, words: uint64(size+wordSize-1) / wordSize}
}

// Reason says why a packet was dropped.
type Reason string

// The reasons.
const (
	Malformed   Reason = "the MAD is malformed"
	LinkDown    Reason = "the link is down"
	NotActive   Reason = "the port is not Active"
	NoRoute     Reason = "the forwarding table has no route"
	RoutingLoop Reason = "the forwarding tables loop"
	WrongLID    Reason = "the port does not have that LID"
	NoVL        Reason = "the SL maps to no operational VL"
	TooLong     Reason = "the payload is longer than the link's MTU"
	BadPKey     Reason = "bad P_Key"
	BadQKey     Reason = "bad Q_Key"
	Damaged     Reason = "the port's error rate"
	Muted       Reason = "the agent is muted"
	Overloaded  Reason = "too many packets wait for the delayed agent"
	AgentSilent Reason = "the agent gave no reply"
	Unclaimed   Reason = "no program took it"
	PoweredOff  Reason = "the node is off"
)

// Outcome is the end of a packet's way, or of its reply's.
type Outcome struct {
	At      *Port         // where it was delivered or dropped; nil if it is still under way
	Dropped Reason        // "" unless it was
	Delay   time.Duration // how long it is known to be held up
}

func (f *Fabric) tap(at *Port, p *Packet, dropped Reason) {
	for _, fn := range f.taps {
		(*fn)(at, p, dropped)
	}
}

func (f *Fabric) drop(at *Port, p *Packet, why Reason) Outcome {
	f.tap(at, p, why)
	return Outcome{At: at, Dropped: why}
}
