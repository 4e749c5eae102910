package layout

import (
	"iter"
	"reflect"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Interrupt is the registers that let a chip interrupt, and say why it did.
type Interrupt struct {
	Causes []Cause // in the order in which they are cleared

	masks       []mask
	acknowledge []Field
}

// mask is bits that let an interrupt through.
type mask struct {
	Field
	blocks bool // if they are 1, rather than 0
}

// Cause is a register in which the chip says why it interrupts.
type Cause struct {
	Latch
	Name  string
	Event hw.EventKind // what it stands for, or 0
}

// Latch is bits of one word that the chip sets. A 1 written to the same bit of
// its clear registers, or else of the word itself, clears one.
type Latch struct {
	Field
	clears []*word
}

func (m *Map) readInterrupt(s section) {
	r := m.reader(s)
	r.anyPort = true
	for _, f := range r.flags("Enable", use{role: setting}) {
		m.Interrupt.masks = append(m.Interrupt.masks, mask{Field: f})
	}
	m.Interrupt.acknowledge = r.flags("Acknowledge", use{role: request})
	causes := r.table("causes")
	for _, name := range causes.keysInOrder() {
		if cause := causes.table(name); cause.exists() {
			m.readCause(r, cause, name)
		}
	}
	r.finish()
}

// flags takes a key that is one bit or, in version 2, any bits of several registers.
func (r reader) flags(key string, u use) []Field {
	var all []Field
	for _, s := range r.tables(key) {
		f := r.field(s, 1, u)
		s.finish()
		if r.version == 1 && f.width != 1 {
			s.fail("must be one bit, or else needs version = 2")
		}
		all = append(all, f)
	}
	return all
}

func (m *Map) readCause(r reader, s section, name string) {
	cause := Cause{Latch: r.latch(s, 0), Name: name}
	if written, path := s.take("event"); written != nil {
		kind := valueType{Type: reflect.TypeFor[hw.EventKind](), bits: 8}
		cause.Event = hw.EventKind(s.value(element{value: written, path: path}, kind))
	}
	blocks := s.boolean("mask-blocks")
	for _, where := range s.registerList("mask") {
		var f Field
		if where.has("bits") {
			f = r.field(where, 0, use{role: setting})
		} else {
			f, _ = r.sameBits(where, &cause.Field, setting)
		}
		where.finish()
		m.Interrupt.masks = append(m.Interrupt.masks, mask{Field: f, blocks: blocks})
	}
	s.finish()
	m.Interrupt.Causes = append(m.Interrupt.Causes, cause)
}

// registerList is tables for a key in which "Name" is short for { register = "Name" }.
func (s section) registerList(key string) []section {
	var all []section
	for _, e := range s.list(key) {
		values, isTable := e.value.(map[string]any)
		if !isTable {
			values = map[string]any{"register": e.value}
		}
		all = append(all, section{source: s.source, path: e.path, values: values})
	}
	return all
}

// latch takes the keys of a field, and "clear".
func (r reader) latch(s section, leastWidth uint) Latch {
	clears := s.registerList("clear")
	l := Latch{Field: r.field(s, leastWidth, use{role: status, selfClears: clears == nil})}
	if !l.Exists() {
		return l
	}
	own := l.word()
	for _, p := range l.pieces {
		if p.word != own {
			s.fail("must lie in one word")
		}
	}
	for _, where := range clears {
		f, c := r.sameBits(where, &l.Field, request)
		where.finish()
		c.clears = own
		l.clears = append(l.clears, f.word())
		if (f.word().stride == 0) != (own.stride == 0) || f.word().first != own.first {
			where.fail("must have a copy for each port if the status has, and one if it has one")
		}
	}
	if clears == nil {
		l.clears = []*word{own}
	}
	return l
}

// sameBits takes a location, and returns the bits there that model has in its word.
func (r reader) sameBits(s section, model *Field, role role) (Field, *claim) {
	w := r.m.word(r.location(s), 0)
	f := Field{width: model.width}
	for _, p := range model.pieces {
		p.word = w
		f.pieces = append(f.pieces, p)
	}
	if f.mask() > w.all() {
		s.fail("has fewer bits than its status")
	}
	return f, r.claimBits(s.path, w, f.mask(), use{role: role})
}

// word returns the first word of a field that exists.
func (f *Field) word() *word { return f.pieces[0].word }

// mask returns the bits of a field that lies in one word.
func (f *Field) mask() uint64 {
	var all uint64
	for _, p := range f.pieces {
		all |= p.mask
	}
	return all
}

// Ports yields the ports up to last that have their own copy of the field, or
// else one number that stands for all.
func (f *Field) Ports(last attrs.PortNum) iter.Seq[attrs.PortNum] {
	return func(yield func(attrs.PortNum) bool) {
		for c := range f.word().copies(last) {
			if !yield(c.Port) {
				return
			}
		}
	}
}

// PortOf returns the port that copy n of the field belongs to, or 0 if there is one for all.
func (f *Field) PortOf(n attrs.PortNum) attrs.PortNum {
	if f.word().stride == 0 {
		return 0
	}
	return n
}

// Serves reports whether port n has a copy of the field, or shares the only one.
func (f *Field) Serves(n attrs.PortNum) bool { return f.word().has(Copy{Port: n}) }

// Take clears the bits that are set, and returns them where they are in their word.
func (l *Latch) Take(io *IO, n attrs.PortNum) uint64 {
	if !l.Exists() {
		return 0
	}
	c := Copy{Port: n}
	bits := io.load(l.word(), c) & l.mask()
	for _, w := range l.clears {
		w.stage(bits, bits)
		io.post(w, c)
	}
	return bits
}

// Raise sets the lowest bit, as a chip does.
func (l *Latch) Raise(io *IO, n attrs.PortNum) {
	if l.Exists() {
		lowest := l.mask() & -l.mask()
		io.store(l.word(), Copy{Port: n}, lowest, lowest)
	}
}

// Enable opens or closes the masks of the ports up to last.
func (i *Interrupt) Enable(io *IO, last attrs.PortNum, on bool) {
	for _, m := range i.masks {
		for n := range m.Ports(last) {
			m.Set(io, n, on != m.blocks)
		}
	}
}

// IsEnabled reports whether the map has masks, and the driver has opened them.
func (i *Interrupt) IsEnabled(io *IO) bool {
	for _, m := range i.masks {
		if m.IsSet(io, m.word().first) == m.blocks {
			return false
		}
	}
	return i.masks != nil
}

// Acknowledge writes the Acknowledge bits of the ports up to last.
func (i *Interrupt) Acknowledge(io *IO, last attrs.PortNum) {
	for _, f := range i.acknowledge {
		for n := range f.Ports(last) {
			f.Strike(io, n)
		}
	}
}

// HasAcknowledge reports whether the map has such bits.
func (i *Interrupt) HasAcknowledge() bool { return i.acknowledge != nil }
