package regs

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// CounterSet implements hw.Counting. It is empty for a chip without [counters].
func (d *Device) CounterSet() hw.CounterSet { return d.ops.CounterSet() }

func (d byMap) CounterSet() hw.CounterSet { return d.m.Counters.SetOf(d.chip) }

// ReadCounters implements hw.Counting.
func (d *Device) ReadCounters(n attrs.PortNum, which []hw.Counter, values []uint64) error {
	if err := d.checkPort(n); err != nil {
		return err
	}
	return d.Do(func() error { return d.ops.ReadCounters(n, which, values) })
}

func (d byMap) ReadCounters(n attrs.PortNum, which []hw.Counter, values []uint64) error {
	return d.m.Counters.Read(d.io, n, which, values)
}

// ClearCounter implements hw.Counting.
func (d *Device) ClearCounter(n attrs.PortNum, c hw.Counter) error {
	if err := d.checkPort(n); err != nil {
		return err
	}
	return d.Do(func() error { return d.ops.ClearCounter(n, c) })
}

func (d byMap) ClearCounter(n attrs.PortNum, c hw.Counter) error {
	return d.m.Counters.Clear(d.io, n, c)
}
