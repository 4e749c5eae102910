package layout

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
	"github.com/smad/smad/hw/regs/internal/window"
)

// Request is registers by which the driver hands something to the chip. It fills
// them in and raises Start. The chip has finished once Start and Busy read 0.
type Request[T any] struct {
	Block[T]
	Start, Busy, Failed Flag
	Overdue             bool // for the driver: it has given up waiting
}

// Idle reports whether the chip has finished the last request.
func (r *Request[T]) Idle(w *window.Window, n attrs.PortNum) bool {
	return !r.Start.IsSet(w, n) && !r.Busy.IsSet(w, n)
}

// Offer is registers by which the chip hands something to the driver. It fills
// them in and raises Ready. The driver gives them back by writing a 1 to Done,
// or else by clearing Ready. Done may be the same bit as Ready.
type Offer[T any] struct {
	Block[T]
	Ready, Done Flag
}

// Waiting reports whether something is offered that was not given back.
func (o *Offer[T]) Waiting(w *window.Window) bool {
	return (o.Done == o.Ready || !o.Done.IsSet(w, 0)) && o.Ready.IsSet(w, 0)
}

// Release gives the registers back to the chip.
func (o *Offer[T]) Release(w *window.Window) {
	if o.Done.Exists() {
		o.Done.Strike(w)
	} else {
		o.Ready.Set(w, 0, false)
	}
}

// Command is an order for a port.
type Command struct {
	Port attrs.PortNum
	Code hw.Command
}

// Access reads or writes one word of an indirect table.
type Access struct {
	Select, Address, Data uint32
	Write                 bool
}

// Envelope is what travels with a MAD. The fields mean what they do in hw.Packet.
type Envelope struct {
	Length     uint16
	SLID, DLID attrs.LID
	PKey       attrs.PKey
	SL         uint8
	Port       attrs.PortNum
	Local      bool
}

// Seal returns the envelope of a packet.
func Seal(p *hw.Packet) Envelope {
	return Envelope{uint16(len(p.MAD)), p.SLID, p.DLID, p.PKey, p.SL, p.Port, p.Local}
}

// Unseal reads the packet in a block and its buffer into p, whose MAD has a
// capacity of attrs.MaxMADSize. One that is longer than the buffer comes out
// empty, and is dropped like any other that is malformed.
func Unseal(w *window.Window, b *Block[Envelope], buffer *Row, p *hw.Packet) {
	e := Envelope{Length: attrs.MADSize, PKey: attrs.DefaultPKey}
	if b.Read(w, 0, &e) != nil || int(e.Length) > buffer.Size {
		e.Length = 0
	}
	*p = hw.Packet{MAD: p.MAD[:e.Length], SLID: e.SLID, DLID: e.DLID, PKey: e.PKey, SL: e.SL, Port: e.Port, Local: e.Local}
	_ = buffer.Read(Direct{w}, 0, p.MAD) // the window has no errors
}

func (m *Map) readHandshakes(root section) {
	r := begin(m, root.table("interrupt"), &m.Interrupt.Block, false)
	m.Interrupt.Enable, m.Interrupt.Acknowledge = r.flag("Enable", true), r.flag("Acknowledge", true)
	r.finish()

	r = begin(m, root.table("command"), &m.Command.Block, true)
	r.need("Code")
	m.Command.read(r)
	if r.values != nil && m.Command.stride == 0 && m.ports > 1 && !m.Command.Has("Port") {
		r.failAt(r.path, "needs a Port register or a stride")
	}

	r = begin(m, root.table("indirect"), &m.Indirect.Block, false)
	r.need("Address", "Data", "Write", "Start")
	m.Indirect.read(r)

	r = begin(m, root.table("event"), &m.Event.Block, false)
	r.need("Kind", "Port", "Ready")
	m.Event.read(r)

	r = begin(m, root.table("receive"), &m.Receive.Block, false)
	r.need("MAD", "SLID", "DLID", "Port", "Ready")
	m.ReceiveMAD = r.buffer(false)
	m.Receive.read(r)

	t := begin(m, root.table("transmit"), &m.Transmit.Block, false)
	t.need("MAD", "SLID", "DLID", "Port", "Start")
	m.TransmitMAD = t.buffer(true)
	m.Transmit.read(t)
	for _, half := range []reader{r, t} {
		if half.values != nil && (r.values == nil || t.values == nil) {
			half.failAt(half.path, "is half a mailbox, which has both [receive] and [transmit]")
		}
	}
}

func (q *Request[T]) read(r reader) {
	q.Start, q.Busy, q.Failed = r.flag("Start", true), r.flag("Busy", false), r.flag("Failed", false)
	fields(r, &q.Block, schema.Of[T](), All, false)
}

func (o *Offer[T]) read(r reader) {
	o.Done = r.flag("Done", true)
	claimed := len(r.claims)
	if o.Ready = r.flag("Ready", !o.Done.Exists()); o.Ready == o.Done {
		r.claims = r.claims[:claimed] // a bit that is cleared by writing 1
	}
	fields(r, &o.Block, schema.Of[T](), none, false)
}

// buffer takes the key MAD.
func (r reader) buffer(written bool) Row {
	s := r.table("MAD")
	if s.values == nil {
		return Row{}
	}
	at := s.at()
	row := Row{packing: r.m.packing(s, false), start: r.place.base + at, Size: int(s.number("size", 4, attrs.MaxMADSize))}
	if s.finish(); row.Size < attrs.MADSize {
		s.failAt(s.path, "needs a size of at least %d", attrs.MADSize)
	}
	r.claim(s.path, at, uint32(row.Size), allBits, written)
	return row
}
