// Package pma is the bench's performance agent: the counters that perfquery and
// ibqueryerrors read or, on Omni-Path, opainfo and opa-fm.
package pma

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// ClassPortInfo's capabilities.
const (
	capAllPorts = 1 << 8
	capExtended = 1 << 9
	capXmitWait = 1 << 12
)

const (
	dataOffset   = 64
	allPorts     = 0xff // in PortSelect
	responseTime = 18   // about a second
)

// Agent answers for every node of a fabric. The zero value is ready for use.
type Agent struct {
	marks map[place]mark
}

type place struct {
	port    *fabric.Port
	counter *counter
}

// mark is the value that a counter was given, and its tally at that time.
type mark struct{ value, tally uint64 }

// read returns a counter's value, which stops at its largest.
func (a *Agent) read(at place) uint64 {
	m := a.marks[at]
	return at.counter.add(m.value, at.counter.tally(at.port)-m.tally)
}

func (c *counter) add(a, b uint64) uint64 { return a + min(b, c.most()-a) }

func (a *Agent) write(at place, value uint64) {
	m := mark{min(value, at.counter.most()), at.counter.tally(at.port)}
	if m == (mark{}) {
		delete(a.marks, at)
		return
	}
	if a.marks == nil {
		a.marks = map[place]mark{}
	}
	a.marks[at] = m
}

// Answer turns a Get or Set into its reply.
func (a *Agent) Answer(end *fabric.Port, p *fabric.Packet) bool {
	m := p.MAD
	isSTL := m.BaseVersion() == attrs.VersionSTL
	if isSTL != end.Node.Info.Has(hw.OmniPath) || m.Method() != attrs.MethodGet && m.Method() != attrs.MethodSet {
		return false
	}
	if isSTL {
		a.answerSTL(end, p)
		return true
	}
	data, isSet, status := m[dataOffset:], m.Method() == attrs.MethodSet, attrs.StatusOK
	switch id := m.AttributeID(); {
	case m.ClassVersion() != 1:
		status = attrs.StatusBadVersion
	case id == idClassPortInfo && !isSet:
		classPortInfo(end.Node, data)
	case tables[id] != nil:
		status = a.counters(end, id, isSet, data)
	default:
		status = attrs.StatusUnsupportedAttribute
	}
	m.Answer(status)
	return true
}

func classPortInfo(n *fabric.Node, data []byte) {
	caps := uint16(capExtended | capXmitWait)
	if n.IsSwitch() {
		caps |= capAllPorts
	}
	clear(data)
	data[0], data[1], data[7] = 1, 1, responseTime
	binary.BigEndian.PutUint16(data[2:], caps)
}

// named returns the port that a request numbers, or nil. An adapter reads 0 as
// the port that was asked.
func named(end *fabric.Port, number attrs.PortNum) *fabric.Port {
	if number == 0 {
		return end
	}
	return end.Node.Port(number)
}

// counters resets what a Set selects, and reads the selected ports' sum.
func (a *Agent) counters(end *fabric.Port, id attrs.ID, isSet bool, data []byte) attrs.Status {
	n, portSelect := end.Node, data[1]
	ports := []*fabric.Port{named(end, attrs.PortNum(portSelect))}
	switch {
	case portSelect == allPorts && n.IsSwitch():
		ports = n.Ports()
	case ports[0] == nil:
		return attrs.StatusInvalidField
	}
	selected := uint32(binary.BigEndian.Uint16(data[2:]))
	if id == idPortCounters {
		selected |= uint32(data[18]) << 16 // CounterSelect2
	}
	clear(data[4:])
	for i := range tables[id] {
		c, sum := &tables[id][i], uint64(0)
		for _, port := range ports {
			if isSet && selected>>i&1 != 0 {
				a.write(place{port, c}, 0)
			}
			sum = c.add(sum, a.read(place{port, c}))
		}
		c.put(data, sum)
	}
	return attrs.StatusOK
}

// Set gives the counter named Attribute.Field a value. Raising an error counter
// to the manager's threshold raises its trap.
func (a *Agent) Set(p *fabric.Port, name string, value uint64) error {
	c, example := find(name), "PortCounters.SymbolErrorCounter"
	if p.Node.Info.Has(hw.OmniPath) {
		c, example = findSTL(name), "PortStatus.PortRcvErrors"
	}
	if c == nil {
		return fmt.Errorf("no counter is named %q; an example is %s", name, example)
	}
	at, state := place{p, c}, p.State()
	before := a.read(at)
	a.write(at, value)
	crosses := func(limit uint8) bool { return before < uint64(limit) && value >= uint64(limit) }
	switch {
	case c.name == linkIntegrityErrors && crosses(state.PhyErrorLimit):
		p.Node.Raise(hw.Event{Kind: hw.LinkIntegrity, Port: p.Num})
	case c.name == bufferOverrunErrors && crosses(state.OverrunLimit):
		p.Node.Raise(hw.Event{Kind: hw.BufferOverrun, Port: p.Num})
	}
	return nil
}

func find(name string) *counter {
	for id, counters := range tables {
		for i := range counters {
			if strings.EqualFold(name, attrs.ClassPerformance.AttributeName(id)+"."+counters[i].name) {
				return &counters[i]
			}
		}
	}
	return nil
}
