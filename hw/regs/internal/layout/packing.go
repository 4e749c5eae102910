package layout

import (
	"cmp"
	"reflect"
)

// packing says how the entries of a row lie in words. An entry is a big-endian
// number on the wire, and has an equal share of its word.
type packing struct {
	wordSize  uint32
	entryBits int // on the wire: 4, or whole bytes
	perWord   int
	highFirst bool

	moves []move // nil if an entry fills the low bits of its share as it is
	codes []pair // the entries that the chip has another number for
}

// move says where in its share some bits of an entry go.
type move struct{ wire, share bitRange }

// bytePacking takes the key "order" of a row of bytes. By default they are in the
// order of their addresses.
func (m *Map) bytePacking(s section, wordSize uint32) packing {
	const lowFirst, highFirst = 0, 1
	byAddress := lowFirst
	if m.BigEndian {
		byAddress = highFirst
	}
	return packing{
		wordSize:  wordSize,
		entryBits: 8,
		perWord:   int(wordSize),
		highFirst: s.choice("order", byAddress, "low-first", "high-first") == highFirst,
	}
}

// tablePacking takes the keys that say how a table's entries lie.
func (m *Map) tablePacking(s section, wordSize uint32) packing {
	p := m.bytePacking(s, wordSize)
	wordBits := 8 * int(wordSize)
	p.entryBits = 8 * int(cmp.Or(s.number("entry", 1, 8), 1))
	if s.has("entry-bits") {
		p.entryBits = int(cmp.Or(s.number("entry-bits", 4, 4), 4))
	}
	p.perWord = max(wordBits/p.entryBits, 1)
	if s.has("entry-stride") {
		p.perWord = 1
	}
	p.perWord = cmp.Or(int(s.number("per-word", 1, uint32(wordBits))), p.perWord)
	p.moves = s.moves(uint(p.entryBits))
	entryType := valueType{Type: reflect.TypeFor[uint64](), bits: p.entryBits}
	p.codes = s.table("entry-codes").pairs(entryType, uint(p.entryBits), false)

	fits := p.usedBits() <= ones(p.shareBits())
	isEven := wordBits%(p.entryBits*p.perWord) == 0
	if !fits || m.Version == 1 && !isEven {
		s.fail("cannot hold %d entries of %d bits in a word", p.perWord, p.entryBits)
	}
	return p
}

// moves takes the key "layout".
func (s section) moves(entryBits uint) []move {
	var all []move
	var wireUsed, shareUsed uint64
	for _, part := range s.tables("layout") {
		part.require("wire", "bits")
		wire := part.bitRanges("wire")
		share := part.bitRanges("bits")
		part.finish()
		if len(wire) != 1 || len(share) != 1 || wire[0].width != share[0].width || wire[0].end() > entryBits {
			part.fail("needs two ranges of the same width, with wire inside the entry's %d bits", entryBits)
			continue
		}
		if wire[0].mask()&wireUsed != 0 || share[0].mask()&shareUsed != 0 {
			part.fail("overlaps another part of the layout")
		}
		wireUsed |= wire[0].mask()
		shareUsed |= share[0].mask()
		all = append(all, move{wire: wire[0], share: share[0]})
	}
	return all
}

func (p *packing) shareBits() uint { return 8 * uint(p.wordSize) / uint(p.perWord) }

// usedBits returns the bits of a share that hold the entry.
func (p *packing) usedBits() uint64 {
	if p.moves == nil {
		return ones(uint(p.entryBits))
	}
	var used uint64
	for _, m := range p.moves {
		used |= m.share.mask()
	}
	return used
}

// shift returns the lowest bit of the share of a word's entry i.
func (p *packing) shift(i int) uint {
	if p.highFirst {
		i = p.perWord - 1 - i
	}
	return uint(i) * p.shareBits()
}

// isBytes reports whether each byte of a word is a byte of the row.
func (p *packing) isBytes() bool {
	return p.entryBits == 8 && p.perWord == int(p.wordSize) && p.moves == nil && p.codes == nil
}

// words returns how many words hold size bytes of the row.
func (p *packing) words(size int) int {
	bitsInWord := p.entryBits * p.perWord
	return (8*size + bitsInWord - 1) / bitsInWord
}

// get returns a word's entry i as it is on the wire.
func (p *packing) get(word uint64, i int) uint64 {
	share := word >> p.shift(i)
	entry := share & ones(uint(p.entryBits))
	if p.moves != nil {
		entry = 0
	}
	for _, m := range p.moves {
		entry |= share & m.share.mask() >> m.share.low << m.wire.low
	}
	for _, code := range p.codes {
		if entry == code.raw {
			return code.value
		}
	}
	return entry
}

// put returns a word with another entry i. It reports false if the chip has no
// room for that entry, or would take it for another.
func (p *packing) put(word uint64, i int, entry uint64) (uint64, bool) {
	raw := entry
	for _, code := range p.codes {
		if entry == code.value {
			raw = code.raw
			break
		}
	}
	share := raw
	if p.moves != nil {
		share = 0
	}
	for _, m := range p.moves {
		share |= raw & m.wire.mask() >> m.wire.low << m.share.low
	}
	word = word&^(p.usedBits()<<p.shift(i)) | share<<p.shift(i)
	return word, p.get(word, i) == entry
}
