package layout

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// Request is registers by which the driver hands a T to the chip.
type Request[T any] struct {
	Block[T]
	Asking
}

// Post writes all of v, and last the word that starts the request.
func (q *Request[T]) Post(io *IO, n attrs.PortNum, v *T) error {
	return q.post(io, n, &q.block, schema.In(v))
}

// Asking is the handshake of a Request. The driver fills the registers in and
// raises Start. The chip has finished once Start and Busy read 0.
type Asking struct {
	Section                      string
	Start, Busy                  Field
	Failed, Invalid, Unsupported Field
	// Code is a command's code if there is no Start. Writing it starts the command.
	Code Field

	Overdue bool // for the driver: it has given up waiting
}

// Idle reports whether the chip has finished the last request.
func (q *Asking) Idle(io *IO, n attrs.PortNum) bool {
	return !q.Start.IsSet(io, n) && !q.Busy.IsSet(io, n) && !io.pending(&q.Code, Copy{Port: n})
}

func (q *Asking) post(io *IO, n attrs.PortNum, b *block, v schema.Struct) error {
	if err := b.stage(v, All); err != nil {
		return err
	}
	trigger := &q.Code
	if q.Start.Exists() {
		trigger = &q.Start
		q.Start.stage(1)
	}
	c := Copy{Port: n}
	for _, w := range b.words {
		if w != trigger.word() {
			io.post(w, c)
		}
	}
	io.Fence()
	io.post(trigger.word(), c)
	return nil
}

// Result returns what the chip says of a request that it has finished.
func (q *Asking) Result(io *IO, n attrs.PortNum) error {
	switch {
	case q.Invalid.IsSet(io, n):
		return fmt.Errorf("[%s]: %w", q.Section, hw.ErrInvalid)
	case q.Unsupported.IsSet(io, n):
		return fmt.Errorf("[%s]: %w", q.Section, hw.ErrUnsupported)
	case q.Failed.IsSet(io, n):
		return fmt.Errorf("the chip reports that [%s] failed", q.Section)
	}
	return nil
}

// Offer is registers by which the chip hands a T to the driver.
type Offer[T any] struct {
	Block[T]
	Offering
}

// Offering is the handshake of an Offer. The chip fills the registers in and
// raises Ready. The driver gives them back by writing a 1 to Done, or else by
// clearing Ready. Done may be the same bit as Ready.
type Offering struct {
	Ready, Done Field
}

// IsGivenBack reports whether the driver has written a Done of its own, which
// the chip has yet to see.
func (o *Offering) IsGivenBack(io *IO) bool {
	return !o.Done.SameAs(&o.Ready) && o.Done.IsSet(io, 0)
}

// Waiting reports whether something is offered that was not given back.
func (o *Offering) Waiting(io *IO) bool { return !o.IsGivenBack(io) && o.Ready.IsSet(io, 0) }

// Release gives the registers back to the chip.
func (o *Offering) Release(io *IO) {
	if o.Done.Exists() {
		o.Done.Strike(io, 0)
	} else {
		o.Ready.Set(io, 0, false)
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

func (m *Map) readHandshakes(root section) {
	m.readCommand(m.portReader(root.table("command")))

	r := m.reader(root.table("indirect"))
	r.require("Address", "Data", "Write", "Start")
	m.Indirect.parse(r, &m.Indirect.block, schema.MembersOf[Access]())

	r = m.reader(root.table("event"))
	r.require("Kind", "Port", "Ready")
	m.Event.parse(r, &m.Event.block, schema.MembersOf[hw.Event]())
}

func (m *Map) readCommand(r reader) {
	for _, e := range r.list("go") {
		command := r.value(e, valueType{Type: reflect.TypeFor[hw.Command](), bits: 8})
		m.goCommands = append(m.goCommands, hw.Command(command))
		m.forGo = append(m.forGo, join(r.path, "go"))
	}
	if m.goCommands == nil {
		r.require("Code")
	}
	q := &m.Command
	q.parse(r, &q.block, schema.MembersOf[Command]())
	code := q.find("Code")
	if code == nil {
		return
	}
	if !q.Start.Exists() {
		q.Code = code.value.copies[0].Field
	}
	if q.stride == 0 && m.ports > 1 && !q.Has("Port") {
		r.fail("needs a Port register or a stride")
	}
}

// HasCode reports whether the registers can carry a command.
func (m *Map) HasCode(c hw.Command) bool {
	code := m.Command.find("Code")
	return code != nil && code.value.check(uint64(c)) == nil
}

// HasCommand reports whether the registers or a program can carry a command out.
func (m *Map) HasCommand(c hw.Command) bool { return m.HasCode(c) || slices.Contains(m.goCommands, c) }

// HasEvent reports whether the chip's queue can carry a kind of event.
func (m *Map) HasEvent(kind hw.EventKind) bool {
	code := m.Event.find("Kind")
	return code != nil && code.value.check(uint64(kind)) == nil
}

func (q *Asking) parse(r reader, b *block, fields schema.Members) {
	q.Section = r.path
	q.Start = r.flag("Start", use{role: request})
	q.Busy = r.flag("Busy", use{role: status})
	q.Failed = r.flag("Failed", use{role: status})
	q.Invalid = r.flag("Invalid", use{role: status})
	q.Unsupported = r.flag("Unsupported", use{role: status})
	blockReader{reader: r, block: b, fields: fields, role: request}.read()
}

func (o *Offering) parse(r reader, b *block, fields schema.Members) {
	o.Done = r.flag("Done", use{role: request})
	claimed := len(r.m.claims)
	if o.Done.Exists() {
		o.Ready = r.flag("Ready", use{role: status})
	} else {
		o.Ready = r.flag("Ready", use{role: setting, chipWrites: true})
	}
	if o.Done.Exists() && o.Ready.SameAs(&o.Done) {
		r.m.claims = r.m.claims[:claimed]
		r.m.claims[claimed-1].clears = o.Done.word()
	}
	blockReader{reader: r, block: b, fields: fields}.read()
}

// hideIndirectSecrets keeps a key out of traces on its way to an indirect table.
func (m *Map) hideIndirectSecrets() {
	data := m.Indirect.find("Data")
	if data == nil || !m.hasIndirectSecret {
		return
	}
	for _, c := range m.claims {
		if c.word == data.value.copies[0].word() {
			c.secret = true
		}
	}
}
