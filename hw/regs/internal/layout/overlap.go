package layout

import (
	"cmp"
	"slices"
)

const allBits = 1<<32 - 1

// claim is a run of words, or some bits of one, that a key of the map occupies.
type claim struct {
	*owner
	start, end uint64
	mask       uint32
}

type owner struct {
	path, section string
	// space is 0 for the window, and 1 + select for an indirect table.
	space uint64
	// written says that the driver writes these bits, and with them the rest of
	// their word.
	written bool
}

// claim notes size bytes at an offset in each copy of the block.
func (r reader) claim(path string, at, size, mask uint32, written bool) {
	r.claimCopies(&owner{path: path, section: r.path, written: written}, r.place, uint64(at), uint64(size), mask)
}

func (s *source) claimCopies(o *owner, p *place, at, size uint64, mask uint32) {
	for n := range uint64(p.last-p.first) + 1 {
		start := uint64(p.base) + n*uint64(p.stride) + at
		s.claims = append(s.claims, claim{o, start, start + size, mask})
	}
}

// checkClaims reports each key that lies outside the window or on another key.
func (s *source) checkClaims(size uint32) {
	slices.SortFunc(s.claims, func(a, b claim) int {
		return cmp.Or(cmp.Compare(a.space, b.space), cmp.Compare(a.start, b.start), cmp.Compare(a.path, b.path))
	})
	failed := map[*owner]bool{}
	var open []claim // the earlier claims that reach as far as this one
	for _, c := range s.claims {
		open = slices.DeleteFunc(open, func(o claim) bool { return o.space != c.space || o.end <= c.start })
		i := slices.IndexFunc(open, c.conflicts)
		switch {
		case failed[c.owner]:
		case c.space == 0 && c.end > uint64(size):
			s.failAt(c.path, "reaches %#x, past the window's size of %#x", c.end, size)
		case c.end > 1<<32:
			s.failAt(c.path, "reaches past the largest indirect address")
		case i < 0:
			open = append(open, c)
			continue
		default:
			s.failOverlap(c, open[i])
		}
		failed[c.owner] = true
	}
}

func (c claim) conflicts(o claim) bool {
	return c.mask&o.mask != 0 || c.section != o.section && (c.written || o.written)
}

// failOverlap blames the key that stands later in the file.
func (s *source) failOverlap(a, b claim) {
	at := a.start
	if s.line(a.path) < s.line(b.path) {
		a, b = b, a
	}
	switch {
	case a.owner == b.owner:
		s.failAt(a.path, "overlaps itself at %#x: a stride is too small", at)
	case a.mask&b.mask != 0:
		s.failAt(a.path, "overlaps %q (line %d) at %#x", b.path, s.line(b.path), at)
	default:
		s.failAt(a.path, "shares the word at %#x with %q (line %d), but a word that is written belongs to one section", at, b.path, s.line(b.path))
	}
}
