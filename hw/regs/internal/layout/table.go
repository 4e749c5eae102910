package layout

import (
	"cmp"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
	"github.com/smad/smad/hw/regs/internal/window"
)

// packing says how a row of bytes lies in words. Each entry is a big-endian
// number on the wire, and fills the low bits of its share of a word.
type packing struct {
	entry, perWord int
	highFirst      bool
}

// packing takes a row's keys. By default the bytes are in the order of their
// addresses.
func (m *Map) packing(s section, entries bool) packing {
	p := packing{1, 4, s.either("order", "low-first", "high-first", m.BigEndian)}
	if entries {
		p.entry = int(cmp.Or(s.number("entry", 1, 4), 1))
		p.perWord = cmp.Or(int(s.number("per-word", 1, 4)), 4/p.entry)
		if 4%(p.entry*p.perWord) != 0 {
			s.failAt(s.path, "cannot hold %d entries of %d bytes in a word", p.perWord, p.entry)
		}
	}
	return p
}

// locate returns the word that holds byte i of the row, and its lowest bit there.
func (p packing) locate(i int) (word uint32, shift uint) {
	entry := i / p.entry
	slot := entry % p.perWord
	if p.highFirst {
		slot = p.perWord - 1 - slot
	}
	return uint32(entry / p.perWord), uint(slot*(32/p.perWord) + 8*(p.entry-1-i%p.entry))
}

// inWord returns how many bytes of the row one word holds.
func (p packing) inWord() int { return p.entry * p.perWord }

func (p packing) words(size int) uint32 { return uint32((size + p.inWord() - 1) / p.inWord()) }

// Words is where rows of bytes live: the window, or what lies behind the
// indirect registers.
type Words interface {
	Load(selector, at uint32) (uint32, error)
	Store(selector, at, value uint32) error
}

// Direct is the window as Words.
type Direct struct{ W *window.Window }

// Load implements Words.
func (d Direct) Load(_, at uint32) (uint32, error) { return d.W.Load(at), nil }

// Store implements Words.
func (d Direct) Store(_, at, value uint32) error {
	d.W.Store(at, value)
	return nil
}

// Row is a packet buffer or one table.
type Row struct {
	packing
	Size     int // in bytes on the wire
	Indirect bool

	start, selector uint32
}

// step is the distance between the addresses of two words.
func (r *Row) step() uint32 {
	if r.Indirect {
		return 1
	}
	return 4
}

// Read fills dst from a byte offset. The range must lie inside Size.
func (r *Row) Read(from Words, offset int, dst []byte) error {
	for len(dst) > 0 {
		word, _ := r.locate(offset)
		value, err := from.Load(r.selector, r.start+word*r.step())
		if err != nil {
			return err
		}
		count := min(len(dst), r.inWord()-offset%r.inWord())
		for i := range count {
			_, shift := r.locate(offset + i)
			dst[i] = byte(value >> shift)
		}
		offset, dst = offset+count, dst[count:]
	}
	return nil
}

// Write stores src at a byte offset. It reads only a word that it replaces in part.
func (r *Row) Write(to Words, offset int, src []byte) (err error) {
	for len(src) > 0 {
		word, _ := r.locate(offset)
		at, count := r.start+word*r.step(), min(len(src), r.inWord()-offset%r.inWord())
		var value uint32
		if count < r.inWord() {
			if value, err = to.Load(r.selector, at); err != nil {
				return err
			}
		}
		for i := range count {
			_, shift := r.locate(offset + i)
			value = value&^(0xff<<shift) | uint32(src[i])<<shift
		}
		if err := to.Store(r.selector, at, value); err != nil {
			return err
		}
		offset, src = offset+count, src[count:]
	}
	return nil
}

// tables is every table of one kind.
type tables struct {
	Row
	place
	path                 string
	indexes, indexStride uint32
}

// maxRow is above the size of any table.
const maxRow = 1 << 24

func (m *Map) readTables(all section) {
	m.tables = make([]*tables, len(schema.Tables)+1)
	for i, name := range schema.Tables {
		if s := all.table(name); s.values != nil {
			m.tables[i+1] = m.readTable(s)
		}
	}
	all.finish()
}

func (m *Map) readTable(s section) *tables {
	s.require("at", "size")
	t := &tables{path: s.path}
	o := &owner{path: s.path, section: s.path, written: true}
	if t.Indirect, _ = get[bool](s, "indirect", "true or false"); t.Indirect {
		t.selector = s.number("select", 1, allBits)
		if o.space = 1; m.Indirect.Has("Select") {
			o.space += uint64(t.selector)
		}
		if !m.Indirect.Has("Address") {
			s.failAt(s.path, "is indirect, but the map has no [indirect] section")
		}
	}
	t.packing, t.Size = m.packing(s, true), int(s.number("size", 1, maxRow))
	t.base = s.number("at", t.step(), allBits)
	m.repeat(s, &t.place, "port-stride", t.step())
	t.indexes, t.indexStride = max(s.number("indexes", 1, 256), 1), s.number("index-stride", t.step(), maxWindow)
	s.finish()

	size, runs := uint64(t.words(t.Size))*uint64(t.step()), uint64(t.indexes)
	if size == uint64(t.indexStride) {
		size, runs = size*runs, 1
	}
	for i := range runs {
		s.claimCopies(o, &t.place, i*uint64(t.indexStride), size, allBits)
	}
	return t
}

// Table returns where a table is, if the registers hold it. Check the map
// against the device with Identify first.
func (m *Map) Table(t hw.Table) (Row, bool) {
	all := m.tables[t.Kind]
	if all == nil || !all.Covers(t.Port) {
		return Row{}, false
	}
	row := all.Row
	row.start = all.place.start(t.Port) + uint32(t.Index)*all.indexStride
	return row, true
}
