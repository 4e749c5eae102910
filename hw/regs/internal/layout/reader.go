package layout

import (
	"math"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
)

// maxWindow is the largest window that a map can describe.
const maxWindow = 1 << 30

// reader reads a section whose keys are registers.
type reader struct {
	section
	m        *Map
	place    place
	wordSize uint32
	// anyPort lets a key name a register of each port, though the section has no stride.
	anyPort bool
}

// reader takes the keys that say where a section is.
func (m *Map) reader(s section) reader {
	r := reader{section: s, m: m, wordSize: s.wordSize(m.wordSize)}
	r.place.base = s.number("base", r.wordSize, maxWindow)
	return r
}

// portReader is reader for a section that may be repeated for each port.
func (m *Map) portReader(s section) reader {
	r := m.reader(s)
	m.repeatForPorts(s, &r.place, "stride", r.wordSize)
	return r
}

// repeatForPorts takes the keys that give a block or table a copy for each port.
func (m *Map) repeatForPorts(s section, p *place, strideKey string, step uint32) {
	p.first = attrs.PortNum(s.number("first-port", 1, 1))
	p.last = p.first
	p.stride = s.number(strideKey, step, maxWindow)
	if p.stride != 0 {
		p.last = max(m.ports, p.first)
	}
}

// repeatForIndexes takes the keys that give a register or table several copies.
func (s section) repeatForIndexes(p *place, step, most uint32) {
	p.indexes = max(s.number("indexes", 1, most), 1)
	p.indexStride = s.number("index-stride", step, maxWindow)
}

// location is where a key's first word is.
type location struct {
	place
	wordSize uint32
	byName   bool
}

// location takes the key "at", or "register".
func (r reader) location(s section) location {
	if s.has("register") {
		return r.namedLocation(s)
	}
	s.require("at")
	l := location{place: r.place, wordSize: r.wordSize}
	l.base += s.number("at", l.wordSize, maxWindow)
	return l
}

// namedLocation takes the key "register", and "of-port" and "index" if the
// section does not tell its copies apart.
func (r reader) namedLocation(s section) location {
	name, path := get[string](s, "register", "the name of a register")
	declared := r.m.findRegister(name)
	if declared == nil {
		s.failAt(path, "names no register of [registers] or [port-registers]")
		return location{place: r.place, wordSize: r.wordSize}
	}
	l := location{place: r.place, wordSize: declared.size, byName: true}
	l.stride = declared.stride
	if declared.indexes > 1 && !s.has("index") {
		s.failAt(path, "has %d copies: say which with index", declared.indexes)
	}
	first := Copy{Port: r.place.first, Index: s.number("index", 1, math.MaxUint16)}
	switch {
	case s.has("of-port"):
		first.Port = attrs.PortNum(s.number("of-port", 1, uint32(r.m.ports)))
		l.stride = 0
	case r.anyPort:
		first.Port = declared.first
		l.first = declared.first
		l.last = declared.last
	case r.place.stride == 0 && declared.stride != 0:
		s.failAt(path, "has a copy for each port: say which with of-port")
		first.Port = declared.first
	}
	if !declared.has(first) {
		s.failAt(path, "has no copy for port %d and index %d", first.Port, first.Index)
	}
	l.base = declared.address(first)
	return l
}

// word returns the word that lies offset bytes past a location. Keys in one word
// share it, so that it is read and written once for them all.
func (m *Map) word(l location, offset uint32) *word {
	l.base += offset
	l.byName = false
	if m.words[l] == nil {
		m.words[l] = &word{place: l.place, size: l.wordSize}
	}
	return m.words[l]
}

// use says what a key does with its bits. It is the part of a claim that is the
// same for each of its pieces.
type use struct {
	role       role
	secret     bool
	readClears bool
	selfClears bool // a written 1 clears the bit
	chipWrites bool // a setting that the chip changes too, so that no shadow can stand for it
}

// claimBits notes that the key at path occupies some bits of a word.
func (r reader) claimBits(path string, w *word, mask uint64, u use) *claim {
	c := &claim{
		path: path, section: r.path, shape: w.shape(uint64(w.size)), place: &w.place,
		wordSize: w.size, mask: mask, word: w,
		role: u.role, secret: u.secret, readClears: u.readClears, chipWrites: u.chipWrites,
	}
	if u.selfClears {
		c.clears = w
	}
	if c.isWritten() && r.place.stride != 0 && w.stride == 0 && r.place.last > r.place.first {
		r.failAt(path, "is written for each port, but its register has one copy")
	}
	r.m.claims = append(r.m.claims, c)
	return c
}

// field takes the keys that say where a number is. Without "bits" it has
// leastWidth bits, or the whole word if that is more. One bit stays one bit.
func (r reader) field(s section, leastWidth uint, u use) Field {
	parts := s.tables("pieces")
	var f Field
	if parts == nil {
		r.extend(&f, s, leastWidth, u)
	}
	for _, part := range slices.Backward(parts) {
		r.extend(&f, part, 0, u)
		part.finish()
	}
	if f.width > 64 {
		s.fail("has more than 64 bits")
	}
	return f
}

// extend takes a location and its bits, and puts them above those that f has.
func (r reader) extend(f *Field, s section, leastWidth uint, u use) {
	l := r.location(s)
	wordBits := 8 * uint(l.wordSize)
	ranges := s.bitRanges("bits")
	switch {
	case ranges != nil:
	case leastWidth == 1:
		ranges = []bitRange{{width: 1}}
	default:
		ranges = []bitRange{{width: max(leastWidth, wordBits)}}
	}

	// Bits past the first word make it a register of two words.
	lower := r.m.word(l, 0)
	upper := lower
	if slices.ContainsFunc(ranges, func(bits bitRange) bool { return bits.end() > wordBits }) {
		upper = r.m.word(l, l.wordSize)
		if r.m.BigEndian {
			lower, upper = upper, lower
		}
		if l.byName {
			s.fail("reaches past its register's %d bits", wordBits)
		}
	}
	add := func(w *word, bits bitRange) {
		f.extend(w, bits)
		r.claimBits(s.path, w, bits.mask(), u).byName = l.byName
	}
	for _, bits := range slices.Backward(ranges) {
		if bits.low < wordBits {
			add(lower, bitRange{low: bits.low, width: min(bits.end(), wordBits) - bits.low})
		}
		if start := max(bits.low, wordBits); bits.end() > start {
			add(upper, bitRange{low: start - wordBits, width: bits.end() - start})
		}
	}
}

// flag takes a key that is one bit of a handshake.
func (r reader) flag(key string, u use) Field {
	s := r.table(key)
	if !s.exists() {
		return Field{}
	}
	f := r.field(s, 1, u)
	s.finish()
	if f.width != 1 {
		s.fail("must be one bit")
	}
	return f
}

// isForGo takes the key "go", which leaves a field or table to a program.
func (m *Map) isForGo(s section) bool {
	if !s.boolean("go") {
		return false
	}
	m.forGo = append(m.forGo, s.path)
	s.finish()
	return true
}

// name makes a value known to programs.
func (m *Map) name(v *Value) { m.named[strings.ToLower(v.name)] = v }

// Named returns a declared register, one of its fields, or a field of [node],
// [port] or [port0]. It returns nil for any other name.
func (m *Map) Named(name string) *Value { return m.named[strings.ToLower(name)] }
