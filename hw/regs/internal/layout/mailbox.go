package layout

import (
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// Envelope is what travels with a MAD. The fields mean what they do in hw.Packet.
type Envelope struct {
	Length     uint16
	SLID, DLID attrs.LID
	PKey       attrs.PKey
	SL         uint8
	Port       attrs.PortNum
	Local      bool
	QP         attrs.QP
	QKey       attrs.QKey
	// General says that the MAD is QP 1's, for a chip that does not look at its class.
	General bool
}

// Inbox is where the chip offers a packet. Its MAD has a Size of 0 if there is none.
type Inbox struct {
	Offer[Envelope]
	MAD Row
}

// Outbox is where the driver puts a packet to send.
type Outbox struct {
	Request[Envelope]
	MAD Row
}

// IsGeneral reports whether a MAD is for QP 1.
func IsGeneral(mad attrs.MAD) bool { return len(mad) > 1 && !mad.Class().IsSMP() }

// EnvelopeOf returns the envelope of a packet.
func EnvelopeOf(p *hw.Packet) Envelope {
	return Envelope{
		Length: uint16(len(p.MAD)), SLID: p.SLID, DLID: p.DLID, PKey: p.PKey, SL: p.SL, Port: p.Port,
		Local: p.Local, QP: p.QP, QKey: p.QKey, General: IsGeneral(p.MAD),
	}
}

// ReadPacket reads the packet in a block and its buffer into p, whose MAD has a
// capacity of attrs.MaxMADSize. One that is longer than the buffer comes out
// empty, and is dropped like any other that is malformed.
func ReadPacket(io *IO, b *Block[Envelope], buffer *Row, p *hw.Packet) {
	e := Envelope{Length: attrs.MADSize, PKey: attrs.DefaultPKey, QKey: attrs.GeneralQKey}
	if b.Read(io, 0, &e) != nil || int(e.Length) > buffer.Size {
		e.Length = 0
	}
	*p = hw.Packet{MAD: p.MAD[:e.Length], SLID: e.SLID, DLID: e.DLID, PKey: e.PKey, SL: e.SL, Port: e.Port, Local: e.Local}
	_ = buffer.Read(io, 0, p.MAD) // the IO keeps the error
	if IsGeneral(p.MAD) {
		p.QP = e.QP
		p.QKey = e.QKey
	}
}

// HasMailbox reports whether the map has registers for SMPs.
func (m *Map) HasMailbox() bool { return m.Receive.MAD.Size != 0 }

// NoMailbox is the error of a map that lacks them.
func (m *Map) NoMailbox() error {
	return m.errorAt("receive", "and \"transmit\" are missing, so the chip has no mailbox, and nothing else is a transport")
}

func (m *Map) readMailbox(root section) {
	receive := m.reader(root.table("receive"))
	m.Receive.parse(receive)

	general := m.reader(root.table("receive-general"))
	general.require("QP")
	m.General.parse(general)

	transmit := m.reader(root.table("transmit"))
	transmit.require("MAD", "SLID", "DLID", "Port", "Start")
	if general.exists() || m.Receive.Has("QP") {
		transmit.require("QP")
	}
	m.Transmit.MAD = transmit.buffer(request)
	m.Transmit.parse(transmit, &m.Transmit.block, schema.MembersOf[Envelope]())

	isWhole := receive.exists() && transmit.exists()
	for _, part := range []reader{receive, general, transmit} {
		if part.exists() && !isWhole {
			part.fail("is half a mailbox, which has both [receive] and [transmit]")
		}
	}
}

func (in *Inbox) parse(r reader) {
	r.require("MAD", "SLID", "DLID", "Port", "Ready")
	in.MAD = r.buffer(status)
	in.Offering.parse(r, &in.block, schema.MembersOf[Envelope]())
}

// buffer takes the key MAD.
func (r reader) buffer(role role) Row {
	s := r.table("MAD")
	if !s.exists() {
		return Row{}
	}
	r.wordSize = s.wordSize(r.wordSize)
	l := r.location(s)
	row := Row{packing: r.m.bytePacking(s, l.wordSize), start: l.base, step: l.wordSize}
	row.Size = int(s.number("size", l.wordSize, attrs.MaxMADSize))
	s.finish()
	if row.Size < attrs.MADSize {
		s.fail("needs a size of at least %d", attrs.MADSize)
	}
	r.m.claims = append(r.m.claims, &claim{
		path: s.path, section: r.path, shape: l.shape(uint64(row.Size)), place: &l.place,
		wordSize: l.wordSize, mask: math.MaxUint64, role: role, secret: true,
	})
	return row
}
