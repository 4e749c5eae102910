package hw

import (
	"fmt"
	"math/bits"

	"github.com/smad/smad/attrs"
)

// Counting is implemented by a device whose ports have performance counters.
// Without it, or with no counters, the agent leaves performance management alone.
//
// The device only counts. The agent widens each counter to 64 bits, reads the
// narrow ones often enough to miss no overflow, and keeps the managers' clears
// to itself. A 64-bit counter that wraps costs no timer and no memory.
type Counting interface {
	// CounterSet says what the device counts. It is the same at every call.
	CounterSet() CounterSet
	// ReadCounters sets values[i] to counter which[i] of a port, and keeps
	// neither slice. The agent names only counters of the set, each once. A
	// port that lacks one of them, as a switch's port 0 may, gives 0.
	ReadCounters(port attrs.PortNum, which []Counter, values []uint64) error
	// ClearCounter zeroes a counter that Sticks, and is called for no other. It
	// returns ErrUnsupported if the hardware cannot.
	ClearCounter(port attrs.PortNum, c Counter) error
}

// CounterSet is what each port of a device counts.
type CounterSet struct {
	// Counters lists each kind at most once. The agent does not change it, so
	// many devices may share one list.
	Counters []CounterInfo
	// StartAtZero promises that every counter is 0 when the agent is made, as a
	// simulated chip's are. Otherwise the agent reads them all then, and counts
	// from there.
	StartAtZero bool
}

// CounterInfo describes the counters of one kind.
type CounterInfo struct {
	Kind CounterKind
	// Indexes has bit i set if the device counts for VL, SL or lane i. 0 means
	// all that the kind has.
	Indexes uint16
	// Bits is the width, from 1 to 64.
	Bits uint8
	Mode CounterMode
	// MaxRate is the most that it counts in a second. If it is 0, the agent
	// assumes the port's fastest link for traffic and waits, and 100 for errors.
	MaxRate uint64
}

// Has reports whether the device counts for an index.
func (c *CounterInfo) Has(index uint8) bool {
	if int(index) >= c.Kind.Indexes() {
		return false
	}
	return c.Indexes == 0 || c.Indexes&(1<<index) != 0
}

// Largest returns the largest value that the counter holds.
func (c *CounterInfo) Largest() uint64 { return 1<<c.Bits - 1 }

// CounterMode says how a counter comes back to 0. The numbers are stable.
type CounterMode uint8

// The counter modes.
const (
	Wraps        CounterMode = iota // after its largest value
	Sticks                          // at its largest value, until ClearCounter
	ClearsOnRead                    // at each ReadCounters that names it
)

// Counter names one counter of a port.
type Counter struct {
	Kind  CounterKind
	Index uint8 // the VL, SL or lane, or 0
}

// Validate reports what the agent could not use.
func (s CounterSet) Validate() error {
	var seen [lastCounterKind + 1]bool
	for i := range s.Counters {
		c := &s.Counters[i]
		switch {
		case !c.Kind.exists():
			return fmt.Errorf("there is no counter of kind %d", c.Kind)
		case seen[c.Kind]:
			return fmt.Errorf("counter %v is listed twice", c.Kind)
		case c.Bits == 0 || c.Bits > 64:
			return fmt.Errorf("counter %v has %d bits, not 1 to 64", c.Kind, c.Bits)
		case c.Mode > ClearsOnRead:
			return fmt.Errorf("counter %v has the unknown mode %d", c.Kind, c.Mode)
		case c.Indexes != 0 && bits.Len16(c.Indexes) > c.Kind.Indexes():
			return fmt.Errorf("counter %v has only %d indexes", c.Kind, c.Kind.Indexes())
		}
		seen[c.Kind] = true
	}
	return nil
}
