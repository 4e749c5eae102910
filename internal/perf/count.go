package perf

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// maxBatch is the most counters read at once. The largest attribute has 38.
const maxBatch = 38

// batch is the room for one call of ReadCounters.
type batch struct {
	size   int
	which  [maxBatch]hw.Counter
	infos  [maxBatch]*hw.CounterInfo
	values [maxBatch]uint64 // widened by read
}

type portCounter struct {
	port    attrs.PortNum
	counter hw.Counter
}

// count follows one of the device's counters. One that is missing from
// Agent.counts is zero.
type count struct {
	last   uint64 // what the hardware held after the last read
	total  uint64 // since the agent started
	unread bool   // the next read only finds where the hardware stands
}

// stuck is the total of a counter that has stopped and cannot be cleared. Every
// field shows it as its own largest value, whatever a manager clears.
const stuck = math.MaxUint64

// describe returns nil for a counter that the device lacks.
func (a *Agent) describe(c hw.Counter) *hw.CounterInfo {
	for i := range a.counters {
		if a.counters[i].Kind == c.Kind && a.counters[i].Has(c.Index) {
			return &a.counters[i]
		}
	}
	return nil
}

// has reports whether the device has a counter of this kind.
func (a *Agent) has(kind hw.CounterKind) bool {
	return slices.ContainsFunc(a.counters, func(c hw.CounterInfo) bool { return c.Kind == kind })
}

// newBatch empties the agent's batch and returns it.
func (a *Agent) newBatch() *batch {
	if a.batch == nil {
		a.batch = &batch{}
	}
	a.batch.size = 0
	return a.batch
}

func (a *Agent) batchOfCounters(counters []hw.Counter) *batch {
	b := a.newBatch()
	for _, c := range counters {
		b.add(c, a.describe(c))
	}
	return b
}

// add puts a counter in the batch, unless it is there or the device lacks it.
func (b *batch) add(c hw.Counter, info *hw.CounterInfo) {
	if info == nil || slices.Contains(b.which[:b.size], c) {
		return
	}
	b.which[b.size] = c
	b.infos[b.size] = info
	b.size++
}

// total returns what read found for a counter, or 0 if it is not in the batch.
func (b *batch) total(c hw.Counter) uint64 {
	i := slices.Index(b.which[:b.size], c)
	if i < 0 {
		return 0
	}
	return b.values[i]
}

// read fills the batch with a port's totals.
func (a *Agent) read(port attrs.PortNum, b *batch) error {
	if b.size == 0 {
		return nil
	}
	if err := a.counting.ReadCounters(port, b.which[:b.size], b.values[:b.size]); err != nil {
		return err
	}
	// Some values are gone from the hardware now, so an error must not cut this short.
	var firstErr error
	for i := range b.size {
		total, err := a.widen(portCounter{port: port, counter: b.which[i]}, b.infos[i], b.values[i])
		b.values[i] = total
		firstErr = cmp.Or(firstErr, err)
	}
	return firstErr
}

// isWide reports whether a counter can be its own total.
func isWide(info *hw.CounterInfo) bool { return info.Bits == 64 && info.Mode != hw.ClearsOnRead }

// widen adds what a counter has gained since its last read to its total.
func (a *Agent) widen(at portCounter, info *hw.CounterInfo, value uint64) (uint64, error) {
	c, followed := a.counts[at]
	if !followed && (value == 0 || isWide(info)) {
		return value, nil
	}
	value &= info.Largest()
	gain := value - c.last
	if value < c.last {
		gain = value // something cleared the hardware
		if info.Mode == hw.Wraps && !isWide(info) {
			gain += info.Largest() - c.last + 1
		}
	}
	if !c.unread {
		c.total = add(c.total, gain)
	}
	c.unread = false
	c.last = value

	var err error
	switch {
	case info.Mode == hw.ClearsOnRead:
		c.last = 0
	case info.Mode == hw.Sticks && value > info.Largest()/2:
		err = a.unstick(at, info, &c)
	}
	a.follow(at, c)
	return c.total, err
}

// unstick clears a counter that is on its way to sticking.
func (a *Agent) unstick(at portCounter, info *hw.CounterInfo, c *count) error {
	err := a.counting.ClearCounter(at.port, at.counter)
	if err == nil {
		c.last = 0
		return nil
	}
	if !errors.Is(err, hw.ErrUnsupported) {
		return err
	}
	if c.last == info.Largest() {
		c.total = stuck
	}
	return nil
}

func (a *Agent) follow(at portCounter, c count) {
	if c == (count{}) {
		delete(a.counts, at)
		return
	}
	if a.counts == nil {
		a.counts = map[portCounter]count{}
	}
	a.counts[at] = c
}

// followAll makes sure that the totals just read into b never fall, even those
// of wide counters, so that marks can refer to them.
func (a *Agent) followAll(port attrs.PortNum, b *batch) {
	for i := range b.size {
		at := portCounter{port: port, counter: b.which[i]}
		if _, followed := a.counts[at]; !followed {
			a.follow(at, count{last: b.values[i], total: b.values[i]})
		}
	}
}

// add stops at the largest number.
func add(x, y uint64) uint64 { return x + min(y, math.MaxUint64-x) }

// subtract stops at 0.
func subtract(x, y uint64) uint64 { return x - min(y, x) }

// readEverywhere reads counters on every port. A port that fails holds up no other.
func (a *Agent) readEverywhere(counters []hw.Counter) error {
	var firstErr error
	for some := range slices.Chunk(counters, maxBatch) {
		b := a.batchOfCounters(some)
		for port := range a.info.Ports() {
			firstErr = cmp.Or(firstErr, a.read(port, b))
		}
	}
	return firstErr
}

// startFromZero disregards what the hardware counted before the agent started.
// An earlier agent's clears and overflows are lost, so any other value would be
// a jump that a manager could not tell from traffic.
func (a *Agent) startFromZero() {
	var all []hw.Counter
	for i := range a.counters {
		all = appendCounters(all, &a.counters[i])
	}
	// Most counters are 0 and are forgotten once read, so one batch at a time keeps the map small.
	for some := range slices.Chunk(all, maxBatch) {
		b := a.batchOfCounters(some)
		for port := range a.info.Ports() {
			for _, c := range some {
				a.follow(portCounter{port: port, counter: c}, count{unread: true})
			}
			_ = a.read(port, b) // a counter that fails now starts at its first good read
		}
	}
}

// appendCounters appends every counter that info describes.
func appendCounters(list []hw.Counter, info *hw.CounterInfo) []hw.Counter {
	for index := range uint8(info.Kind.Indexes()) {
		if info.Has(index) {
			list = append(list, hw.Counter{Kind: info.Kind, Index: index})
		}
	}
	return list
}
