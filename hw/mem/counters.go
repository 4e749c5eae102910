package mem

import (
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Counters implements hw.Counting with counters that wrap, stick or clear as
// their set says. Embed it beside a Device. It is not safe for concurrent use.
type Counters struct {
	set    hw.CounterSet
	values map[portCounter]uint64
}

type portCounter struct {
	port    attrs.PortNum
	counter hw.Counter
}

// NewCounters returns counters that are all 0.
func NewCounters(set hw.CounterSet) *Counters {
	return &Counters{set: set, values: map[portCounter]uint64{}}
}

// CounterSet implements hw.Counting.
func (c *Counters) CounterSet() hw.CounterSet { return c.set }

// describe returns nil for a counter that is not in the set.
func (c *Counters) describe(counter hw.Counter) *hw.CounterInfo {
	i := slices.IndexFunc(c.set.Counters, func(info hw.CounterInfo) bool { return info.Kind == counter.Kind })
	if i < 0 || !c.set.Counters[i].Has(counter.Index) {
		return nil
	}
	return &c.set.Counters[i]
}

// Count adds n to a counter, from the hardware's side. It ignores a counter
// that is not in the set.
func (c *Counters) Count(port attrs.PortNum, counter hw.Counter, n uint64) {
	info := c.describe(counter)
	if info == nil {
		return
	}
	at := portCounter{port: port, counter: counter}
	value := c.values[at]
	if info.Mode != hw.Wraps {
		n = min(n, info.Largest()-value)
	}
	c.values[at] = (value + n) & info.Largest()
}

// ReadCounters implements hw.Counting.
func (c *Counters) ReadCounters(port attrs.PortNum, which []hw.Counter, values []uint64) error {
	for i, counter := range which {
		info := c.describe(counter)
		if info == nil {
			return fmt.Errorf("no counter %v with index %d", counter.Kind, counter.Index)
		}
		at := portCounter{port: port, counter: counter}
		values[i] = c.values[at]
		if info.Mode == hw.ClearsOnRead {
			delete(c.values, at)
		}
	}
	return nil
}

// ClearCounter implements hw.Counting.
func (c *Counters) ClearCounter(port attrs.PortNum, counter hw.Counter) error {
	delete(c.values, portCounter{port: port, counter: counter})
	return nil
}
