package layout

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// Block is the registers that hold the fields of a T.
type Block[T any] struct{ block }

// Preset gives v the map's constants.
func (b *Block[T]) Preset(v *T) { b.preset(schema.In(v)) }

// Overlay copies the fields that are in registers, and that pick chooses.
func (b *Block[T]) Overlay(dst, src *T, pick Pick) { b.overlay(schema.In(dst), schema.In(src), pick) }

// Read fills in the fields of v that port n's copy of the block holds. It does
// all that it can even if it returns an error.
func (b *Block[T]) Read(io *IO, n attrs.PortNum, v *T) error { return b.read(io, n, schema.In(v)) }

// Check fails with hw.ErrInvalid unless the registers can hold the fields that pick chooses.
func (b *Block[T]) Check(v *T, pick Pick) error { return b.check(schema.In(v), pick) }

// Write stores the fields that pick chooses. It leaves the other bits of a word
// as they are, skips words that would not change, and writes nothing if a value
// does not fit.
func (b *Block[T]) Write(io *IO, n attrs.PortNum, v *T, pick Pick) error {
	return b.write(io, n, schema.In(v), pick)
}

// block is the registers that hold the fields of a struct, once or once for each
// port. It reads each word once, so fields of one word are seen together.
type block struct {
	place
	registers []register
	constants []constant
	forGo     []*schema.Member

	words     []*word
	readWords []*word // all but those that hold only second copies
}

// constant is a field that the map gives a value.
type constant struct {
	*schema.Member
	number uint64
	text   string // for a row of bytes
}

// register is where one field of a struct is.
type register struct {
	*schema.Member
	value *Value  // of a number or a flag
	bytes []piece // of a row of bytes: one for each

	// A count of violations may be wider than its field, and stops at the field's largest value.
	isCount bool
	mode    hw.CounterMode
}

// Pick chooses fields.
type Pick func(*schema.Member) bool

// All picks every field.
func All(*schema.Member) bool { return true }

// Config picks the fields that the agent writes.
func Config(f *schema.Member) bool { return f.Config }

func (b *block) find(name string) *register {
	for i := range b.registers {
		if b.registers[i].Name == name {
			return &b.registers[i]
		}
	}
	return nil
}

// Has reports whether the field of that name is in a register.
func (b *block) Has(name string) bool { return b.find(name) != nil }

// Provides reports whether the field of that name is in a register, or left to Go.
func (b *block) Provides(name string) bool {
	return b.Has(name) || slices.ContainsFunc(b.forGo, func(f *schema.Member) bool { return f.Name == name })
}

func (b *block) isEmpty() bool { return b.registers == nil && b.constants == nil && b.forGo == nil }

func (b *block) overlay(dst, src schema.Struct, pick Pick) {
	for i := range b.registers {
		if f := b.registers[i].Member; pick(f) {
			f.Copy(dst, src)
		}
	}
}

func (b *block) preset(v schema.Struct) {
	for _, c := range b.constants {
		if c.IsBytes() {
			clear(c.Bytes(v))
			copy(c.Bytes(v), c.text)
		} else {
			c.Set(v, c.number)
		}
	}
}

func (b *block) read(io *IO, n attrs.PortNum, v schema.Struct) error {
	for _, w := range b.readWords {
		w.loaded = io.load(w, Copy{Port: n})
	}
	var err error
	for i := range b.registers {
		if problem := b.registers[i].decode(v); problem != nil {
			err = problem
		}
	}
	return err
}

// decode sets the register's field of v from the words as they were last loaded.
func (r *register) decode(v schema.Struct) error {
	if r.bytes != nil {
		bytes := r.Bytes(v)
		for i := range r.bytes {
			bytes[i] = byte(r.bytes[i].get())
		}
		return nil
	}
	first := &r.value.copies[0]
	raw := first.get()
	value, ok := first.decode(raw)
	largest := ones(uint(r.Bits()))
	if r.isCount {
		value = min(value, largest)
	}
	if !ok || value > largest {
		return r.value.unexplained(raw)
	}
	r.Set(v, value)
	return nil
}

func (b *block) check(v schema.Struct, pick Pick) error {
	for i := range b.registers {
		r := &b.registers[i]
		if r.value == nil || !pick(r.Member) {
			continue
		}
		if err := r.value.check(r.Get(v)); err != nil {
			return err
		}
	}
	return nil
}

func (b *block) stage(v schema.Struct, pick Pick) error {
	if err := b.check(v, pick); err != nil {
		return err
	}
	for i := range b.registers {
		r := &b.registers[i]
		if !pick(r.Member) {
			continue
		}
		if r.value != nil {
			r.value.stage(r.Get(v))
		}
		for j := range r.bytes {
			r.bytes[j].stage(uint64(r.Bytes(v)[j]))
		}
	}
	return nil
}

func (b *block) write(io *IO, n attrs.PortNum, v schema.Struct, pick Pick) error {
	if err := b.stage(v, pick); err != nil {
		return err
	}
	for _, w := range b.words {
		io.update(w, Copy{Port: n})
	}
	return nil
}

// AlignCopies gives each copy of a field the value of the first.
func (b *block) AlignCopies(io *IO, n attrs.PortNum) {
	c := Copy{Port: n}
	for _, r := range b.registers {
		if r.value == nil || len(r.value.copies) == 1 {
			continue
		}
		first := &r.value.copies[0]
		value, ok := first.decode(first.Load(io, c))
		if ok && r.value.check(value) == nil {
			r.value.stage(value)
		}
	}
	for _, w := range b.words {
		io.update(w, c)
	}
}

// only returns a block with one of b's registers.
func (b *block) only(name string) block {
	part := block{place: b.place}
	if r := b.find(name); r != nil {
		part.add(*r)
	}
	return part
}

func (b *block) add(r register) {
	b.registers = append(b.registers, r)
	b.addWords(r.bytes, true)
	if r.value != nil {
		for i, f := range r.value.copies {
			b.addWords(f.pieces, i == 0)
		}
	}
}

func (b *block) addWords(pieces []piece, isRead bool) {
	for _, p := range pieces {
		if !slices.Contains(b.words, p.word) {
			b.words = append(b.words, p.word)
		}
		if isRead && !slices.Contains(b.readWords, p.word) {
			b.readWords = append(b.readWords, p.word)
		}
	}
}
