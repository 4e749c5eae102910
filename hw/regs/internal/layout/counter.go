package layout

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Counters is the registers in which each port counts.
type Counters struct {
	place
	set    []hw.CounterInfo
	byKind map[hw.CounterKind]*counter
	// unread holds the counts that a read for their neighbour has cleared.
	unread map[unreadKey]uint64
}

// counter is one kind: the sum of one or more fields that are alike.
type counter struct {
	hw.CounterInfo
	parts []*counterPart
	clear clearMethod
	// packed says that the registers leave no gap for an index that the chip lacks.
	packed bool
}

// copyOf returns where port n counts for an index that it has.
func (c *counter) copyOf(n attrs.PortNum, index uint8) Copy {
	if !c.packed {
		return Copy{Port: n, Index: uint32(index)}
	}
	below := uint64(c.Indexes) & ones(uint(index))
	return Copy{Port: n, Index: uint32(bits.OnesCount64(below))}
}

type counterPart struct {
	Field
	// neighbours are the parts in its word, itself too, if a read clears them.
	neighbours []*counterPart
}

type unreadKey struct {
	part *counterPart
	copy Copy
}

// clearMethod says how to clear a counter that sticks.
type clearMethod int

const (
	writeZeros clearMethod = iota
	writeOnes
	never
)

func (s section) counterMode(otherwise hw.CounterMode) hw.CounterMode {
	return hw.CounterMode(s.choice("mode", int(otherwise), "wraps", "sticks", "clears-on-read"))
}

func (m *Map) readCounters(s section) {
	r := m.portReader(s)
	all := &m.Counters
	*all = Counters{place: r.place, byKind: map[hw.CounterKind]*counter{}, unread: map[unreadKey]uint64{}}
	mode := r.counterMode(hw.Wraps)
	for kind := range hw.CounterKinds() {
		parts := r.tables(kind.String())
		if len(parts) > 0 {
			all.byKind[kind] = r.counter(parts, kind, mode)
			all.set = append(all.set, all.byKind[kind].CounterInfo)
		}
	}
	r.finish()
	if r.exists() && r.place.stride == 0 && m.ports > 1 {
		r.fail("needs a stride, since each port has its own counters")
	}
	all.findNeighbours()
}

func (r reader) counter(parts []section, kind hw.CounterKind, mode hw.CounterMode) *counter {
	sum := r.counterPart(parts[0], kind, mode)
	for _, s := range parts[1:] {
		next := r.counterPart(s, kind, mode)
		if next.CounterInfo != sum.CounterInfo || next.clear != sum.clear || next.packed != sum.packed {
			s.fail("must have the width, mode and indexes of the first register in the sum")
		}
		sum.parts = append(sum.parts, next.parts...)
	}
	return sum
}

func (r reader) counterPart(s section, kind hw.CounterKind, mode hw.CounterMode) *counter {
	c := &counter{CounterInfo: hw.CounterInfo{Kind: kind, Mode: s.counterMode(mode), MaxRate: s.wideNumber("max-rate", 64)}}
	if c.Mode == hw.Sticks {
		c.clear = clearMethod(s.choice("clear", int(writeZeros), "write-0", "write-1", "never"))
	}
	r.wordSize = s.wordSize(r.wordSize)
	if kind.Indexes() > 1 {
		s.require("index-stride")
		r.place.indexStride = s.number("index-stride", r.wordSize, maxWindow)
		r.place.indexes = c.readIndexes(s)
	}
	u := use{role: status, readClears: c.Mode == hw.ClearsOnRead, selfClears: c.clear == writeOnes}
	f := r.field(s, 32, u)
	s.finish()
	c.Bits = uint8(f.width)
	c.parts = []*counterPart{{Field: f}}
	return c
}

// readIndexes takes the keys "indexes" and "packed", and returns how many copies a port has.
func (c *counter) readIndexes(s section) uint32 {
	c.Indexes = uint16(s.bitMask("indexes", 2))
	if bits.Len16(c.Indexes) > c.Kind.Indexes() {
		s.failAt(join(s.path, "indexes"), "must be from 0 to %d", c.Kind.Indexes()-1)
	}
	c.packed = s.boolean("packed") && c.Indexes != 0
	switch {
	case c.Indexes == 0:
		return uint32(c.Kind.Indexes())
	case c.packed:
		return uint32(bits.OnesCount16(c.Indexes))
	}
	return uint32(bits.Len16(c.Indexes))
}

func (all *Counters) findNeighbours() {
	byWord := map[*word][]*counterPart{}
	for _, c := range all.byKind {
		for _, part := range c.parts {
			if c.Mode == hw.ClearsOnRead && len(part.pieces) == 1 {
				byWord[part.word()] = append(byWord[part.word()], part)
			}
		}
	}
	for _, parts := range byWord {
		for _, part := range parts {
			part.neighbours = parts
		}
	}
}

// leastSize returns the window that a chip needs if it lacks the counters.
func (m *Map) leastSize() uint32 {
	isBehindCounters := func(c *claim) bool {
		return c.space == 0 && c.end() > uint64(m.Counters.base) && !strings.EqualFold(c.section, "counters")
	}
	if !m.features.Has("Counters") || slices.ContainsFunc(m.claims, isBehindCounters) {
		return m.Size
	}
	return m.Counters.base
}

// SetOf returns what a chip counts.
func (all *Counters) SetOf(id Identity) hw.CounterSet {
	if !id.Counts {
		return hw.CounterSet{}
	}
	return hw.CounterSet{Counters: all.set}
}

func (all *Counters) find(which hw.Counter) (*counter, error) {
	c := all.byKind[which.Kind]
	if c == nil || !c.Has(which.Index) {
		return nil, fmt.Errorf("the map has no counter %v with index %d", which.Kind, which.Index)
	}
	return c, nil
}

// hasPort is false for a switch's port 0 if the counters start at port 1.
func (all *Counters) hasPort(n attrs.PortNum) bool { return all.Covers(n) || all.stride == 0 && n == 1 }

// Read is hw.Counting's ReadCounters.
func (all *Counters) Read(io *IO, n attrs.PortNum, which []hw.Counter, values []uint64) error {
	for i, counter := range which {
		value, err := all.read(io, n, counter)
		if err != nil {
			return err
		}
		values[i] = value
	}
	return nil
}

func (all *Counters) read(io *IO, n attrs.PortNum, which hw.Counter) (uint64, error) {
	c, err := all.find(which)
	if err != nil || !all.hasPort(n) {
		return 0, err
	}
	at := c.copyOf(n, which.Index)
	var sum uint64
	for _, part := range c.parts {
		if c.Mode == hw.ClearsOnRead {
			sum = addCounts(c.Mode, c.Largest(), sum, all.readAndClear(io, part, at))
		} else {
			sum = addCounts(c.Mode, c.Largest(), sum, part.loadSteady(io, at))
		}
	}
	return sum, nil
}

// addCounts adds as a counter does whose largest value is largest.
func addCounts(mode hw.CounterMode, largest, a, b uint64) uint64 {
	if mode != hw.Wraps {
		b = min(b, largest-a)
	}
	return (a + b) & largest
}

func (all *Counters) readAndClear(io *IO, part *counterPart, at Copy) uint64 {
	count := part.Load(io, at)
	if len(part.neighbours) < 2 || io.side == chip || io.err != nil {
		return count
	}
	for _, neighbour := range part.neighbours {
		key := unreadKey{part: neighbour, copy: at}
		all.unread[key] = addCounts(hw.ClearsOnRead, neighbour.Largest(), all.unread[key], neighbour.get())
	}
	own := unreadKey{part: part, copy: at}
	count = all.unread[own]
	all.unread[own] = 0
	return count
}

// Forget drops the counts that were cleared for a neighbour, after a reset.
func (all *Counters) Forget() { clear(all.unread) }

// loadSteady is Load for a number that may carry from one word to the next
// between their reads. It reads until the upper words have not moved.
func (f *Field) loadSteady(io *IO, c Copy) uint64 {
	const attempts = 4
	value := f.Load(io, c)
	if len(f.pieces) == 1 {
		return value
	}
	lowBits := f.pieces[1].from
	for range attempts {
		before := value
		value = f.Load(io, c)
		if value>>lowBits == before>>lowBits {
			break
		}
	}
	return value
}

// Clear zeroes a counter that sticks.
func (all *Counters) Clear(io *IO, n attrs.PortNum, which hw.Counter) error {
	c, err := all.find(which)
	if err != nil || !all.hasPort(n) {
		return err
	}
	if c.clear == never {
		return fmt.Errorf("clear counter %v: %w", which.Kind, hw.ErrUnsupported)
	}
	for _, part := range c.parts {
		var raw uint64
		if c.clear == writeOnes && io.side != chip {
			raw = math.MaxUint64
		}
		part.Store(io, c.copyOf(n, which.Index), raw)
	}
	return nil
}

// Count adds to a counter, as a chip does. It ignores one that the map lacks.
func (all *Counters) Count(io *IO, n attrs.PortNum, which hw.Counter, amount uint64) {
	c := all.byKind[which.Kind]
	if c != nil && c.Has(which.Index) && all.hasPort(n) {
		c.parts[0].count(io, c.copyOf(n, which.Index), c.Mode, amount)
	}
}

// count adds to a field from the chip's side. In one word that is a single step,
// since the driver may clear it meanwhile.
func (f *Field) count(io *IO, c Copy, mode hw.CounterMode, amount uint64) {
	if len(f.pieces) > 1 {
		f.Store(io, c, addCounts(mode, f.Largest(), f.Load(io, c), amount))
		return
	}
	p := f.pieces[0]
	_, err := io.window.Modify(p.word.address(c), int(p.word.size), func(old uint64) uint64 {
		return old&^p.mask | addCounts(mode, f.Largest(), old&p.mask>>p.shift, amount)<<p.shift
	})
	io.Fail(err)
}

// Violations is the register in which a port counts bad P_Keys or Q_Keys.
type Violations struct {
	Field
	Mode hw.CounterMode
}

func (p *Port) findViolations() {
	for i, name := range []string{"PKeyViolations", "QKeyViolations"} {
		if r := p.find(name); r != nil {
			p.Violations[i] = Violations{Field: r.value.copies[0].Field, Mode: r.mode}
		}
	}
}

// LastRead returns the count that the last Read of the port's block saw.
func (v *Violations) LastRead() uint64 { return v.get() }

// Count adds to port n's count, as a chip does.
func (v *Violations) Count(io *IO, n attrs.PortNum, amount uint64) {
	v.count(io, Copy{Port: n}, v.Mode, amount)
}
