package layout

import (
	"iter"

	"github.com/smad/smad/attrs"
)

// Copy names one copy of something that a map repeats for each port, or several
// times for each. What is not repeated has the same address for every Copy.
type Copy struct {
	Port  attrs.PortNum
	Index uint32
}

// place says where each copy of a block, a word or a table starts.
type place struct {
	base, stride uint32
	first, last  attrs.PortNum

	indexes     uint32 // 0 and 1 both mean one
	indexStride uint32
}

func (p *place) address(c Copy) uint32 {
	return p.base + uint32(c.Port-p.first)*p.stride + c.Index*p.indexStride
}

// Covers reports whether there is a copy for port n.
func (p *place) Covers(n attrs.PortNum) bool { return n >= p.first && n <= p.last }

// has reports whether there is such a copy, or one that serves every port.
func (p *place) has(c Copy) bool {
	return (p.stride == 0 || p.Covers(c.Port)) && c.Index < max(p.indexes, 1)
}

// copies yields each copy once, for the ports up to last.
func (p *place) copies(last attrs.PortNum) iter.Seq[Copy] {
	return func(yield func(Copy) bool) {
		if p.stride == 0 {
			last = p.first
		}
		for n := p.first; n <= min(p.last, last); n++ {
			for index := range max(p.indexes, 1) {
				if !yield(Copy{Port: n, Index: index}) {
					return
				}
			}
		}
	}
}

// word is what one access reaches, in each of its copies.
type word struct {
	place
	size uint32 // 4 or 8 bytes

	// How to treat the word. It follows from all the keys that lie in it.
	rules
	readClears uint64     // the bits that a read sets to 0
	clears     []clearing // what a written 1 sets to 0

	loaded     uint64 // what the last load gave
	staged     uint64 // what the next flush writes
	stagedMask uint64
}

// rules is what a register's declaration can say of a word.
type rules struct {
	writeOnly bool
	shadowed  bool   // what is written to it is remembered
	powerOn   uint64 // the first shadow of a word that is writeOnly
	writeZero uint64 // the bits that are never written back as they were read
	keep      bool   // a request leaves the other bits as they are
	separator *separator
}

// separator is what must follow each write of some register: a write, a read, or
// both in that order.
type separator struct {
	written *word
	value   uint64
	read    *word
}

// clearing says that a 1 written to one of some bits clears that bit of a word.
type clearing struct {
	mask   uint64
	target *word
}

// all returns the mask of the whole word.
func (w *word) all() uint64 { return ones(8 * uint(w.size)) }

func (w *word) stage(mask, value uint64) {
	w.staged = w.staged&^mask | value&mask
	w.stagedMask |= mask
}

// unstage returns what was staged, and forgets it.
func (w *word) unstage() (mask, value uint64) {
	mask = w.stagedMask
	value = w.staged
	w.stagedMask = 0
	w.staged = 0
	return mask, value
}
