package hwtest

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// counters reads every counter of every port, and makes those of the last port overflow.
func (s suite) counters() {
	device, ok := hw.As[hw.Counting](s.Device)
	if !ok {
		return
	}
	set := device.CounterSet()
	s.must(set.Validate())
	var all []counterSuite
	for _, info := range set.Counters {
		for index := range uint8(info.Kind.Indexes()) {
			if info.Has(index) {
				counter := hw.Counter{Kind: info.Kind, Index: index}
				all = append(all, counterSuite{suite: s, device: device, info: info, counter: counter})
			}
		}
	}
	for _, c := range all {
		c.powerOn(set.StartAtZero)
	}
	if s.Count == nil {
		return
	}
	for _, c := range all {
		c.overflow(s.info.NumPorts)
	}
}

// counterSuite checks one counter.
type counterSuite struct {
	suite
	device  hw.Counting
	info    hw.CounterInfo
	counter hw.Counter
}

func (c counterSuite) read(port attrs.PortNum) uint64 {
	c.Helper()
	const junk = 0x5a5a5a5a5a5a5a5a
	values := []uint64{junk}
	c.must(c.device.ReadCounters(port, []hw.Counter{c.counter}, values))
	if values[0] == junk || values[0] > c.info.Largest() {
		c.Fatalf("%+v of port %d has %d bits, but reads %#x", c.counter, port, c.info.Bits, values[0])
	}
	return values[0]
}

func (c counterSuite) want(port attrs.PortNum, want uint64, when string) {
	c.Helper()
	if got := c.read(port); got != want {
		c.Fatalf("%+v of port %d reads %#x %s, want %#x", c.counter, port, got, when, want)
	}
}

func (c counterSuite) powerOn(startsAtZero bool) {
	for port := range c.suite.info.Ports() {
		value := c.read(port)
		if startsAtZero && value != 0 {
			c.Errorf("%+v of port %d starts at %d, but the set promises 0", c.counter, port, value)
		}
	}
}

func (c counterSuite) overflow(port attrs.PortNum) {
	largest := c.info.Largest()
	start := c.read(port)
	if c.info.Mode == hw.ClearsOnRead {
		c.Count(port, c.counter, largest)
		c.want(port, largest, "when full")
		c.want(port, 0, "after a read")
		return
	}
	c.Count(port, c.counter, largest-start)
	c.want(port, largest, "when full")
	c.Count(port, c.counter, 1)
	if c.info.Mode == hw.Wraps {
		c.want(port, 0, "after it wraps")
		return
	}
	c.want(port, largest, "when it should stick")
	err := c.device.ClearCounter(port, c.counter)
	if errors.Is(err, hw.ErrUnsupported) {
		return
	}
	c.must(err)
	c.want(port, 0, "after ClearCounter")
}
