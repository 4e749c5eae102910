package fabric

import (
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Packet is a datagram in the fabric: an SMP if DestQP is 0. A data packet has
// no MAD.
type Packet struct {
	hw.Packet
	SourceQP, DestQP attrs.QP
	QKey             attrs.QKey
	// Unpadded is the MAD's length before it was padded, or 0. The ibsim socket
	// has no RMPP, so this is how its clients learn the size of an SA reply.
	Unpadded int
}

// NewPacket returns a copy of a MAD's packet, for the queue pairs of its class.
func NewPacket(from hw.Packet) *Packet {
	p := Packet{Packet: from}
	if !p.MAD.Class().IsSMP() {
		p.SourceQP, p.DestQP, p.QKey = 1, 1, attrs.GeneralQKey
	}
	return p.Clone()
}

func (p *Packet) isSMP() bool { return p.DestQP == 0 }

// Clone returns a copy with room for a reply.
func (p *Packet) Clone() *Packet {
	c := *p
	c.MAD = append(slices.Grow(attrs.MAD(nil), attrs.MaxMADSize), p.MAD...)
	return &c
}

// Datagram returns p as it is on a wire. It shares p's MAD.
func (p *Packet) Datagram() attrs.Datagram {
	d := attrs.Datagram{SL: p.SL, SLID: p.SLID, DLID: p.DLID, PKey: p.PKey, SourceQP: p.SourceQP, DestQP: p.DestQP, QKey: p.QKey, Payload: p.MAD}
	if p.isSMP() {
		d.VL = attrs.ManagementVL
	}
	return d
}

// words returns the packet's size on the wire without its link CRC, in 4-byte words.
func (p *Packet) words() uint64 {
	const headers = 8 + 12 + 8 + 4 // LRH, BTH, DETH, ICRC
	return uint64(headers+len(p.MAD)+3) / 4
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
	BadPKey     Reason = "bad P_Key"
	BadQKey     Reason = "bad Q_Key"
	Damaged     Reason = "the port's error rate"
	Muted       Reason = "the agent is muted"
	Overloaded  Reason = "too many packets wait for the delayed agent"
	AgentSilent Reason = "the agent gave no reply"
	Unclaimed   Reason = "no program took it"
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
