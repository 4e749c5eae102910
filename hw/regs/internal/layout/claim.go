package layout

import (
	"cmp"
	"math"
	"slices"
)

// maxClaims bounds the registers, pieces and tables of a map. The reference map has about 400.
const maxClaims = 16384

// role says who writes the bits of a claim.
type role uint8

const (
	status      role = iota // the chip
	setting                 // the driver, and they stay as written
	request                 // the driver, and the chip acts on each write
	declaration             // nobody: the claim names a register, in which others may lie
)

// claim is the addresses, and the bits at each, that a key of the map occupies.
type claim struct {
	path, section string
	shape
	// space is 0 for the window, and 1 + select for an indirect table.
	space    uint64
	place    *place
	wordSize uint32
	mask     uint64
	role     role

	word     *word // nil for a row of words
	byName   bool  // the key names a declared register
	isTable  bool
	secret   bool // it may hold a key
	rejected bool // it has a problem, and would only give false overlaps

	chipWrites bool // though it is a setting

	// What its words learn.
	rules      rules
	readClears bool
	clears     *word // a 1 written to the bits clears them in this word
}

func (c *claim) isWritten() bool { return c.role == setting || c.role == request }

// checkClaims reports each key that lies outside the window or on another key,
// and tells each word how to treat it.
func (m *Map) checkClaims() {
	if len(m.claims) > maxClaims {
		m.source.failAt(m.claims[maxClaims].path, "is past the %d registers that a map can have", maxClaims)
		return
	}
	for _, c := range m.claims {
		c.rejected = m.source.hasFailed(c.path, c.section)
	}
	slices.SortStableFunc(m.claims, func(a, b *claim) int {
		return cmp.Or(cmp.Compare(a.space, b.space), cmp.Compare(a.start, b.start))
	})
	var search overlapSearch
	for i, c := range m.claims {
		m.checkAlone(c, &search)
		end := c.end()
		for _, later := range m.claims[i+1:] {
			if c.rejected || later.space != c.space || later.start >= end {
				break
			}
			m.checkPair(c, later, &search)
		}
		if search.exhausted() {
			m.source.failAt(c.path, "is interleaved with too many others to be checked")
			return
		}
	}
}

func (m *Map) checkAlone(c *claim, search *overlapSearch) {
	at, overlaps := search.within(c.shape)
	switch {
	case c.rejected:
	case c.space == 0 && m.Size != 0 && c.end() > uint64(m.Size):
		m.reject(c, "reaches %#x, past the window's size of %#x", c.end(), m.Size)
	case c.end() > math.MaxUint32+1:
		m.reject(c, "reaches past the largest indirect address")
	case c.space == 0 && !c.isAligned(uint64(c.wordSize)):
		m.reject(c, "needs a base and a stride that are multiples of %d", c.wordSize)
	case overlaps:
		m.reject(c, "overlaps itself at %#x: a stride is too small", at)
	default:
		m.teach(c, c)
	}
}

func (m *Map) reject(c *claim, format string, args ...any) {
	m.source.failAt(c.path, format, args...)
	c.rejected = true
}

// checkPair blames the key that stands later in the file.
func (m *Map) checkPair(a, b *claim, search *overlapSearch) {
	at, overlaps := search.between(a.shape, b.shape)
	if !overlaps || b.rejected {
		return
	}
	if m.source.line(a.path) < m.source.line(b.path) {
		a, b = b, a
	}
	line := m.source.line(b.path)
	switch {
	case a.wordSize != b.wordSize:
		m.reject(a, "reaches %#x by %d bits, but %q (line %d) by %d", at, 8*a.wordSize, b.path, line, 8*b.wordSize)
	case a.collides(b):
		m.reject(a, "overlaps %q (line %d) at %#x", b.path, line, at)
	case a.losesCounts(b) || b.losesCounts(a):
		m.reject(a, "shares the word at %#x with %q (line %d), but a read of it clears a count", at, b.path, line)
	case m.Version == 1 && a.section != b.section && (a.isWritten() || b.isWritten()):
		m.reject(a, "shares the word at %#x with %q (line %d), but in version 1 a word that is written belongs to one section",
			at, b.path, line)
	default:
		m.teach(a, b)
		m.teach(b, a)
	}
}

// collides reports whether two claims on one address cannot both be right.
func (c *claim) collides(other *claim) bool {
	if c.role == declaration || other.role == declaration {
		return c.role == other.role || c.isTable || other.isTable
	}
	readsTwice := c.role == status && other.role == status && c.byName && other.byName
	return c.mask&other.mask != 0 && !readsTwice
}

// losesCounts reports whether a read for another key would clear the count of c unseen.
func (c *claim) losesCounts(other *claim) bool {
	readTogether := other.readClears && other.section == c.section
	return c.readClears && other.role != declaration && !readTogether
}

// checkReadable refuses a key that must be read, in a declared register that cannot be.
func (m *Map) checkReadable(c, register *claim) {
	switch {
	case !register.rules.writeOnly:
	case c.role == status || c.chipWrites:
		m.reject(c, "is the chip's to write, but lies in %q, which cannot be read", register.path)
	case c.role == setting && !register.rules.shadowed:
		m.reject(c, "must be read back, but lies in %q, which is write-only and has no shadow", register.path)
	}
}

// teach tells the word of c what follows from another claim in it.
func (m *Map) teach(c, other *claim) {
	w := c.word
	if w == nil || m.Version == 1 {
		return
	}
	switch other.role {
	case declaration:
		w.writeOnly = other.rules.writeOnly
		w.shadowed = other.rules.shadowed
		w.powerOn = other.rules.powerOn
		w.separator = other.rules.separator
		w.writeZero |= other.rules.writeZero
		w.keep = w.keep || other.rules.keep || other.rules.writeOnly
		m.checkReadable(c, other)
	case setting:
		w.keep = true
	case request:
		w.writeZero |= other.mask
	}
	if other.readClears {
		w.readClears |= other.mask
	}
	learned := clearing{mask: other.mask, target: other.clears}
	if other.clears != nil && !slices.Contains(w.clears, learned) {
		w.clears = append(w.clears, learned)
		w.writeZero |= other.mask
	}
}
