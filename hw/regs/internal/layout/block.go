package layout

import (
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/internal/schema"
	"github.com/smad/smad/hw/regs/internal/window"
)

// Block is the registers that hold the fields of a T, once or once for each
// port. It reads each word once, so fields of one word are seen together.
type Block[T any] struct {
	place
	name      string
	registers []register[T]
	constants []*schema.Field[T]
	constant  T

	words    []uint32 // offsets from the block's start
	old, now []uint32 // room for their contents
}

// place says where each copy of a block or table starts.
type place struct {
	base, stride uint32
	first, last  attrs.PortNum
}

func (p *place) start(n attrs.PortNum) uint32 { return p.base + uint32(n-p.first)*p.stride }

// Covers reports whether there is a copy for port n.
func (p *place) Covers(n attrs.PortNum) bool { return n >= p.first && n <= p.last }

type register[T any] struct {
	*schema.Field[T]
	coding
	width  uint
	pieces []piece // a row of bytes has one for each byte
}

// piece is the part of a value, from bit from up, that lies in one word.
type piece struct {
	word        int
	mask        uint32
	shift, from uint8
}

func (p piece) get(words []uint32) uint64 { return uint64(words[p.word]&p.mask>>p.shift) << p.from }

func (p piece) put(words []uint32, raw uint64) {
	words[p.word] = words[p.word]&^p.mask | uint32(raw>>p.from)<<p.shift&p.mask
}

// Name returns the name of the block's section.
func (b *Block[T]) Name() string { return b.name }

// Has reports whether the field of that name is in a register.
func (b *Block[T]) Has(name string) bool {
	return slices.ContainsFunc(b.registers, func(r register[T]) bool { return r.Name == name })
}

// Overlay copies the fields that are in registers, and that pick chooses.
func (b *Block[T]) Overlay(dst, src *T, pick func(*schema.Field[T]) bool) {
	for i := range b.registers {
		if f := b.registers[i].Field; pick(f) {
			f.Copy(dst, src)
		}
	}
}

// Preset gives v the map's constants.
func (b *Block[T]) Preset(v *T) {
	for _, f := range b.constants {
		f.Copy(v, &b.constant)
	}
}

// Read fills in the fields of v that port n's copy of the block holds. It does
// all that it can even if it returns an error.
func (b *Block[T]) Read(w *window.Window, n attrs.PortNum, v *T) (err error) {
	b.load(w, n)
	for i := range b.registers {
		r := &b.registers[i]
		if r.IsBytes() {
			for j, p := range r.pieces {
				r.Bytes(v)[j] = byte(p.get(b.now))
			}
			continue
		}
		var raw uint64
		for _, p := range r.pieces {
			raw |= p.get(b.now)
		}
		if value, ok := r.decode(raw); ok && value>>r.Bits() == 0 {
			r.Set(v, value)
		} else {
			err = fmt.Errorf("register %s.%s reads %#x, which the map does not explain", b.name, r.Name, raw)
		}
	}
	return err
}

func (b *Block[T]) load(w *window.Window, n attrs.PortNum) {
	start := b.start(n)
	for i, at := range b.words {
		b.now[i] = w.Load(start + at)
	}
}

// Write stores the fields that pick chooses. It leaves the other bits of a word
// as they read, skips words that would not change, and writes nothing if a value
// does not fit.
func (b *Block[T]) Write(w *window.Window, n attrs.PortNum, v *T, pick func(*schema.Field[T]) bool) error {
	b.load(w, n)
	copy(b.old, b.now)
	if err := b.Encode(v, pick); err != nil {
		return err
	}
	for i, at := range b.words {
		if b.now[i] != b.old[i] {
			w.Store(b.start(n)+at, b.now[i])
		}
	}
	return nil
}

// Post stores all of v without reading anything, and then raises flag. Other
// bits of those words are written as 0.
func (b *Block[T]) Post(w *window.Window, n attrs.PortNum, v *T, flag Flag) error {
	clear(b.now)
	if err := b.Encode(v, All); err != nil {
		return err
	}
	last := flag.mask
	for i, at := range b.words {
		if flag.Exists() && at == flag.at {
			last |= b.now[i]
		} else {
			w.Store(b.start(n)+at, b.now[i])
		}
	}
	if w.Fence(); flag.Exists() {
		w.Store(b.start(n)+flag.at, last)
	}
	return nil
}

// Encode reports whether the registers can hold the fields that pick chooses.
func (b *Block[T]) Encode(v *T, pick func(*schema.Field[T]) bool) error {
	for i := range b.registers {
		switch r := &b.registers[i]; {
		case !pick(r.Field):
		case r.IsBytes():
			for j, p := range r.pieces {
				p.put(b.now, uint64(r.Bytes(v)[j]))
			}
		default:
			raw, ok := r.encode(r.Get(v))
			if !ok || raw>>r.width != 0 {
				return fmt.Errorf("register %s.%s has no code or no room for the value", b.name, r.Name)
			}
			for _, p := range r.pieces {
				p.put(b.now, raw)
			}
		}
	}
	return nil
}

// All picks every field.
func All[T any](*schema.Field[T]) bool { return true }

// Config picks the fields that the agent writes.
func Config[T any](f *schema.Field[T]) bool { return f.Config }

// Flag is one bit of a block, for a handshake. One that the map lacks is the
// zero value: it reads as clear, and ignores writes.
type Flag struct {
	block    *place
	at, mask uint32
}

// Exists reports whether the map has the flag.
func (f Flag) Exists() bool { return f.mask != 0 }

// IsSet reads the flag of port n. What is read afterwards is at least as new.
func (f Flag) IsSet(w *window.Window, n attrs.PortNum) bool {
	if !f.Exists() {
		return false
	}
	set := w.Load(f.block.start(n)+f.at)&f.mask != 0
	w.Fence()
	return set
}

// Set changes the flag, after all that was written before, and leaves the rest
// of its word as it reads.
func (f Flag) Set(w *window.Window, n attrs.PortNum, on bool) {
	if !f.Exists() {
		return
	}
	w.Fence()
	word := w.Load(f.block.start(n)+f.at) &^ f.mask
	if on {
		word |= f.mask
	}
	w.Store(f.block.start(n)+f.at, word)
}

// Strike writes a 1 to the flag, and 0 to the rest of its word.
func (f Flag) Strike(w *window.Window) {
	if f.Exists() {
		w.Fence()
		w.Store(f.block.base+f.at, f.mask)
	}
}
