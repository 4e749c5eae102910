package layout

import (
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Field is a number in some bits of one or more words. One that the map lacks is
// the zero value: it reads as 0, and ignores writes.
type Field struct {
	pieces []piece // from the lowest bits of the number
	width  uint
}

// piece is the part of a number, from bit from up, that lies in one word.
type piece struct {
	word        *word
	mask        uint64
	shift, from uint8
}

func (p *piece) get() uint64 { return p.word.loaded & p.mask >> p.shift << p.from }

func (p *piece) stage(raw uint64) { p.word.stage(p.mask, raw>>p.from<<p.shift) }

// extend puts some bits of a word above those that the field has.
func (f *Field) extend(w *word, bits bitRange) {
	f.pieces = append(f.pieces, piece{word: w, mask: bits.mask(), shift: uint8(bits.low), from: uint8(f.width)})
	f.width += bits.width
}

// Exists reports whether the map has the field.
func (f *Field) Exists() bool { return f.pieces != nil }

// Largest returns the largest number that the field holds.
func (f *Field) Largest() uint64 { return ones(f.width) }

// SameAs reports whether two fields are the same bits.
func (f *Field) SameAs(other *Field) bool { return slices.Equal(f.pieces, other.pieces) }

func (f *Field) liesIn(w *word) bool {
	return len(f.pieces) == 1 && f.pieces[0].word.base == w.base
}

// get returns the field as its words were last loaded.
func (f *Field) get() uint64 {
	var raw uint64
	for i := range f.pieces {
		raw |= f.pieces[i].get()
	}
	return raw
}

func (f *Field) stage(raw uint64) {
	for i := range f.pieces {
		f.pieces[i].stage(raw)
	}
}

// Load reads the field, and each of its words once.
func (f *Field) Load(io *IO, c Copy) uint64 {
	for i, p := range f.pieces {
		isLoaded := slices.ContainsFunc(f.pieces[:i], func(earlier piece) bool { return earlier.word == p.word })
		if !isLoaded {
			p.word.loaded = io.load(p.word, c)
		}
	}
	return f.get()
}

// Store writes the field, after all that was written before, and keeps the other
// bits of its words.
func (f *Field) Store(io *IO, c Copy, raw uint64) {
	if !f.Exists() {
		return
	}
	io.Fence()
	f.stage(raw)
	for _, p := range f.pieces {
		io.overwrite(p.word, c)
	}
}

// IsSet reports whether port n's field is not 0. What is read afterwards is at least as new.
func (f *Field) IsSet(io *IO, n attrs.PortNum) bool {
	if !f.Exists() {
		return false
	}
	raw := f.Load(io, Copy{Port: n})
	io.Fence()
	return raw != 0
}

// Set is Store of all ones or all zeros.
func (f *Field) Set(io *IO, n attrs.PortNum, on bool) {
	var raw uint64
	if on {
		raw = f.Largest()
	}
	f.Store(io, Copy{Port: n}, raw)
}

// Strike writes all ones to the field as a request.
func (f *Field) Strike(io *IO, n attrs.PortNum) {
	io.Fence()
	f.stage(f.Largest())
	for _, p := range f.pieces {
		io.post(p.word, Copy{Port: n})
	}
}

// Value is something of the agent's in one or more fields, each with its own
// codes. All are written, and the first is read.
type Value struct {
	name   string
	copies []codedField
}

type codedField struct {
	Field
	coding
}

// encode reports false for a value that has no code or no room.
func (f *codedField) encode(value uint64) (raw uint64, ok bool) {
	raw, ok = f.coding.encode(value)
	return raw, ok && raw <= f.Largest()
}

// check fails unless every copy can hold a value.
func (v *Value) check(value uint64) error {
	for i := range v.copies {
		if _, ok := v.copies[i].encode(value); !ok {
			return fmt.Errorf("register %s has no code or no room for the value: %w", v.name, hw.ErrInvalid)
		}
	}
	return nil
}

// stage takes a value that check has passed.
func (v *Value) stage(value uint64) {
	for i := range v.copies {
		raw, _ := v.copies[i].encode(value)
		v.copies[i].stage(raw)
	}
}

// unexplained is the error of a code that the map does not list.
func (v *Value) unexplained(raw uint64) error {
	return fmt.Errorf("register %s reads %#x, which the map does not explain", v.name, raw)
}

// reaches fails the IO unless the value has such a copy.
func (v *Value) reaches(io *IO, c Copy) bool {
	ok := v.copies[0].pieces[0].word.has(c)
	if !ok {
		io.Fail(fmt.Errorf("register %s has no copy for port %d and index %d", v.name, c.Port, c.Index))
	}
	return ok
}

// Get reads the value. Its errors go to the IO.
func (v *Value) Get(io *IO, c Copy) uint64 {
	if !v.reaches(io, c) {
		return 0
	}
	raw := v.copies[0].Load(io, c)
	value, ok := v.copies[0].decode(raw)
	if !ok {
		io.Fail(v.unexplained(raw))
	}
	return value
}

// Put writes the value, even if it does not change. Its errors go to the IO.
func (v *Value) Put(io *IO, c Copy, value uint64) {
	io.Fail(v.check(value))
	if io.Err() != nil || !v.reaches(io, c) {
		return
	}
	for i := range v.copies {
		raw, _ := v.copies[i].encode(value)
		v.copies[i].Store(io, c, raw)
	}
}

// Address returns where the value's first word is.
func (v *Value) Address(c Copy) uint32 { return v.copies[0].pieces[0].word.address(c) }
