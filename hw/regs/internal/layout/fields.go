package layout

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/internal/schema"
)

// maxWindow is the largest window that a map can describe.
const maxWindow = 1 << 30

// reader reads the section of one block.
type reader struct {
	section
	m     *Map
	place *place
}

// begin takes the keys that say where a block is. Only one that is perPort may
// be repeated.
func begin[T any](m *Map, s section, b *Block[T], perPort bool) reader {
	b.name, b.base = s.path, s.number("base", 4, maxWindow)
	if perPort {
		m.repeat(s, &b.place, "stride", 4)
	}
	return reader{s, m, &b.place}
}

// repeat takes the keys that give a block or table a copy for each port.
func (m *Map) repeat(s section, p *place, strideKey string, step uint32) {
	p.first = attrs.PortNum(s.number("first-port", 1, 1))
	if p.stride, p.last = s.number(strideKey, step, maxWindow), p.first; p.stride != 0 {
		p.last = max(m.ports, p.first)
	}
}

// bits takes a range such as "15:8", or the number of one bit.
func (s section) bits(otherwise uint) (low, width uint) {
	written, path := s.take("bits")
	if written == nil {
		return 0, otherwise
	}
	highText, lowText, isRange := strings.Cut(fmt.Sprint(written), ":")
	if !isRange {
		lowText = highText
	}
	from, lowErr := strconv.ParseUint(strings.TrimSpace(lowText), 10, 6)
	to, highErr := strconv.ParseUint(strings.TrimSpace(highText), 10, 6)
	if lowErr != nil || highErr != nil || to < from {
		s.failAt(path, `must be a bit or a range such as "15:8", with the high bit first and at most 63`)
		return 0, 1
	}
	return uint(from), uint(to - from + 1)
}

func (s section) at() uint32 {
	s.require("at")
	return s.number("at", 4, maxWindow)
}

// flag takes a handshake bit. written says that the driver writes it.
func (r reader) flag(key string, written bool) Flag {
	s := r.table(key)
	if s.values == nil {
		return Flag{}
	}
	at := s.at()
	low, width := s.bits(1)
	if s.finish(); width != 1 || low > 31 {
		s.failAt(s.path, "must be one bit from 0 to 31")
		return Flag{}
	}
	r.claim(s.path, at, 4, 1<<low, written)
	return Flag{r.place, at, 1 << low}
}

// fields takes all remaining keys as fields of b. written picks those that the
// driver writes; if constants is false, every field must be a register.
func fields[T any](r reader, b *Block[T], all schema.Fields[T], written func(*schema.Field[T]) bool, constants bool) {
	var walk func(s section, prefix string)
	walk = func(s section, prefix string) {
		for _, key := range s.keys() {
			value, path := s.take(key)
			values, isTable := value.(map[string]any)
			name := prefix + key
			f := all.Find(name)
			switch {
			case f == nil && isTable && slices.ContainsFunc(all, func(f schema.Field[T]) bool {
				return strings.HasPrefix(strings.ToLower(f.Name), strings.ToLower(name)+".")
			}):
				walk(section{s.source, path, values}, name+".")
			case f == nil:
				s.failAt(path, "is an unknown key")
			case b.Has(f.Name) || slices.Contains(b.constants, f):
				s.failAt(path, "is given twice")
			case isTable:
				b.addRegister(r, section{s.source, path, values}, f, written(f))
			case !constants || f.IsKey():
				s.failAt(path, "must be a register, such as { at = 0x10 }")
			default:
				b.addConstant(s.source, path, f, value)
			}
		}
	}
	walk(r.section, "")
	b.old, b.now = make([]uint32, len(b.words)), make([]uint32, len(b.words))
}

// only returns a block with one of b's registers.
func (b *Block[T]) only(name string) Block[T] {
	part := Block[T]{place: b.place, name: b.name}
	for _, r := range b.registers {
		if r.Name == name {
			r.pieces = slices.Clone(r.pieces)
			for i := range r.pieces {
				part.words = append(part.words, b.words[r.pieces[i].word])
				r.pieces[i].word = i
			}
			part.registers, part.now = []register[T]{r}, make([]uint32, len(part.words))
		}
	}
	return part
}

func none[T any](*schema.Field[T]) bool { return false }

func (b *Block[T]) addConstant(s *source, path string, f *schema.Field[T], value any) {
	b.constants = append(b.constants, f)
	if !f.IsBytes() {
		f.Set(&b.constant, s.value(path, value, f.Type, f.Bits()))
	} else if text, ok := value.(string); !ok || copy(f.Bytes(&b.constant), text) < len(text) {
		s.failAt(path, "must be a register, or a text of at most %d bytes", f.Bits()/8)
	}
}

func (b *Block[T]) addRegister(r reader, s section, f *schema.Field[T], written bool) {
	reg, at := register[T]{Field: f}, s.at()
	add := func(at uint32, shift, width, from uint) {
		if !slices.Contains(b.words, at) {
			b.words = append(b.words, at)
		}
		reg.pieces = append(reg.pieces, piece{slices.Index(b.words, at), (1<<width - 1) << shift, uint8(shift), uint8(from)})
	}
	if f.IsBytes() {
		row := r.m.packing(s, false)
		for i := range f.Bits() / 8 {
			word, shift := row.locate(i)
			add(at+4*word, shift, 8, 0)
		}
		r.claim(s.path, at, 4*row.words(f.Bits()/8), allBits, written)
	} else {
		var low uint
		low, reg.width = s.bits(uint(max(f.Bits(), 32)))
		reg.coding = s.coding(f.Type, f.Bits(), reg.width)
		// A field that reaches past bit 31 lies in a register of two words.
		lower, upper, end := at, at+4, low+reg.width
		if r.m.BigEndian && end > 32 {
			lower, upper = upper, lower
		}
		if low < 32 {
			add(lower, low, min(end, 32)-low, 0)
		}
		if start := max(low, 32); end > 32 {
			add(upper, start-32, end-start, start-low)
		}
		for _, p := range reg.pieces {
			r.claim(s.path, b.words[p.word], 4, p.mask, written)
		}
	}
	s.finish()
	b.registers = append(b.registers, reg)
}
