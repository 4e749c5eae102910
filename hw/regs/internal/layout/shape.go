package layout

import (
	"cmp"
	"slices"
)

// shape is a run of addresses, repeated in up to three ways: for each port, for
// each index, and for each entry of a table.
type shape struct {
	start, size uint64
	repeats     []repeat // the longest stride first
}

type repeat struct {
	count, stride uint64
	isPort        bool
}

// newShape leaves out the repeats that repeat nothing.
func newShape(start, size uint64, repeats ...repeat) shape {
	repeats = slices.DeleteFunc(repeats, func(r repeat) bool { return r.count <= 1 })
	slices.SortStableFunc(repeats, func(a, b repeat) int { return cmp.Compare(b.stride, a.stride) })
	return shape{start: start, size: size, repeats: repeats}
}

// shape returns the addresses of every copy of size bytes, or of a table's words.
func (p *place) shape(size uint64, more ...repeat) shape {
	var ports repeat
	if p.stride != 0 {
		ports = repeat{count: uint64(p.last-p.first) + 1, stride: uint64(p.stride), isPort: true}
	}
	indexes := repeat{count: uint64(p.indexes), stride: uint64(p.indexStride)}
	return newShape(uint64(p.base), size, append(more, ports, indexes)...)
}

// end returns the address after the last.
func (s shape) end() uint64 {
	end := s.start + s.size
	for _, r := range s.repeats {
		end += (r.count - 1) * r.stride
	}
	return end
}

// isAligned reports whether each run starts at a multiple of size.
func (s shape) isAligned(size uint64) bool {
	return s.start%size == 0 && !slices.ContainsFunc(s.repeats, func(r repeat) bool { return r.stride%size != 0 })
}

// outerCopy returns copy i of the outermost repeat.
func (s shape) outerCopy(i uint64) shape {
	return shape{start: s.start + i*s.repeats[0].stride, size: s.size, repeats: s.repeats[1:]}
}

func (s shape) outerStride() uint64 {
	if len(s.repeats) == 0 {
		return 0
	}
	return s.repeats[0].stride
}

// maxSteps bounds the search for overlaps.
const maxSteps = 50_000_000

// overlapSearch finds addresses that two shapes share, without listing either's.
type overlapSearch struct{ steps int }

func (o *overlapSearch) exhausted() bool { return o.steps > maxSteps }

// between returns an address that a and b both have.
func (o *overlapSearch) between(a, b shape) (at uint64, found bool) {
	o.steps++
	if a.start >= b.end() || b.start >= a.end() || o.exhausted() {
		return 0, false
	}
	if len(a.repeats) == 0 && len(b.repeats) == 0 {
		return max(a.start, b.start), true
	}
	if len(a.repeats) == 0 || b.outerStride() > a.outerStride() {
		a, b = b, a
	}
	if len(b.repeats) > 0 && a.outerStride() == b.outerStride() {
		// Copies i and j meet only if the two before them do, so one of them can be the first.
		at, found = o.between(a.outerCopy(0), b)
		if found {
			return at, true
		}
		return o.between(a, b.outerCopy(0))
	}
	return o.betweenCopies(a, 0, b)
}

// betweenCopies is between for the outer copies of a, from copy first on.
func (o *overlapSearch) betweenCopies(a shape, first uint64, b shape) (at uint64, found bool) {
	outer := a.repeats[0]
	if firstEnd := a.outerCopy(0).end(); b.start >= firstEnd && outer.stride != 0 {
		first = max(first, (b.start-firstEnd)/outer.stride+1)
	}
	for i := first; i < outer.count && a.outerCopy(i).start < b.end() && !o.exhausted(); i++ {
		at, found = o.between(a.outerCopy(i), b)
		if found {
			return at, true
		}
	}
	return 0, false
}

// within returns an address that s has twice.
func (o *overlapSearch) within(s shape) (at uint64, found bool) {
	for len(s.repeats) > 0 {
		at, found = o.betweenCopies(s, 1, s.outerCopy(0))
		if found {
			return at, true
		}
		s = s.outerCopy(0)
	}
	return 0, false
}

// find returns which copy of each repeat holds an address, and its offset there.
func (s shape) find(at uint64) (copies []uint64, offset uint64, found bool) {
	if at < s.start || at >= s.end() {
		return nil, 0, false
	}
	if len(s.repeats) == 0 {
		return nil, at - s.start, true
	}
	last := min((at-s.start)/max(s.outerStride(), 1), s.repeats[0].count-1)
	for back := range last + 1 {
		inner := s.outerCopy(last - back)
		if inner.end() <= at {
			break
		}
		copies, offset, found = inner.find(at)
		if found {
			return append([]uint64{last - back}, copies...), offset, true
		}
	}
	return nil, 0, false
}
