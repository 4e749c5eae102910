package fabric

import (
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/perf"
	"github.com/smad/smad/testbench/internal/mellanox"
)

// silicon is the device that a node's own agent sees: its commands reach the
// cable, and its counters follow the traffic.
type silicon struct {
	*mem.Device
	counterRegisters
}

func (s *silicon) Control(n attrs.PortNum, c hw.Command) error {
	err := s.Device.Control(n, c)
	if err == nil {
		s.node.Port(n).Commanded(c)
	}
	return err
}

// StartedAt implements mellanox.Device.
func (s *silicon) StartedAt() time.Duration { return s.node.startedAt }

// CounterGroups implements mellanox.Device.
func (s *silicon) CounterGroups(n attrs.PortNum) *mellanox.CounterGroups {
	return &s.node.Port(n).extra().counterGroups
}

func (n *Node) startAgent() error {
	options := agent.Options{GIDTraps: n.Fabric.options.GIDTraps, Refuse: n.refusal}
	if n.Fabric.watched {
		options.Watch = n.Report
	}
	if n.hasVendorClass() {
		options.Classes = mellanox.Classes
	}
	a, err := agent.New(&silicon{Device: n.Chip.(*mem.Device), counterRegisters: counterRegisters{node: n}}, options)
	if err != nil {
		return err
	}
	n.SMA = a
	return nil
}

func (n *Node) hasVendorClass() bool { return n.Info.Has(hw.MellanoxPortInfo) && !n.External }

// counterRegisters implements hw.Counting.
type counterRegisters struct{ node *Node }

// everyCounter is what each port has. Those of things that the bench does not
// model stay at 0 until they are set.
var everyCounter = func() (all []hw.CounterInfo) {
	for kind := range hw.CounterKinds() {
		all = append(all, hw.CounterInfo{Kind: kind, Bits: 64, Mode: hw.Wraps})
	}
	return all
}()

func (counterRegisters) CounterSet() hw.CounterSet {
	return hw.CounterSet{Counters: everyCounter, StartAtZero: true}
}

func (r counterRegisters) ReadCounters(n attrs.PortNum, which []hw.Counter, values []uint64) error {
	p := r.node.Port(n)
	for i, c := range which {
		values[i] = p.Counted(c)
	}
	return nil
}

func (counterRegisters) ClearCounter(attrs.PortNum, hw.Counter) error { return hw.ErrUnsupported }

// countingDevice is any chip with the bench's counters.
type countingDevice struct {
	hw.Device
	counterRegisters
}

// Hardware returns the node's chip with its counters, for reading.
func (n *Node) Hardware() hw.Device {
	return countingDevice{Device: n.Chip, counterRegisters: counterRegisters{node: n}}
}

// ownAgent returns the node's agent, or nil if that is another program.
func (n *Node) ownAgent() *agent.Agent {
	a, _ := n.SMA.(*agent.Agent)
	return a
}

// Query returns the reply that the node's agent would give to a local Get of
// any class, as a driver's own query gets it: at once, past any key, and leaving
// no trace. A query that fails has a status and no data.
func (p *Port) Query(get attrs.MAD) attrs.MAD {
	n := p.Node
	a := n.ownAgent()
	if a == nil {
		a, _ = agent.New(n.Hardware(), agent.Options{}) // nil if the chip is unfit for one
	}
	if a != nil {
		if reply := a.Query(n.Fabric.Now(), p.End().Num, get); reply != nil {
			return reply
		}
	}
	refused := NewPacket(hw.Packet{MAD: get}).MAD
	refused.Answer(attrs.StatusUnsupportedAttribute)
	return refused
}

// ReadCounters gives a port's counters as a manager would read them. Of an
// external node it gives the silicon's, since only its daemon knows of clears.
func (p *Port) ReadCounters(which []hw.Counter, values []uint64) error {
	if a := p.Node.ownAgent(); a != nil {
		return a.ReadCounters(p.Num, which, values)
	}
	return counterRegisters{node: p.Node}.ReadCounters(p.Num, which, values)
}

// SetCounter makes the field named Attribute.Field count on from a value. It
// raises the event of an error counter that reaches the manager's threshold.
func (p *Port) SetCounter(name string, value uint64) error {
	c, err := perf.Find(name, p.isOmniPath())
	if err != nil {
		return err
	}
	before := p.Counted(c)
	if a := p.Node.ownAgent(); a == nil {
		p.addTo(c, value-before)
	} else {
		p.addTo(c, 0) // so that Save looks at it
		before, err = a.SetCounter(p.Num, name, value)
	}
	if err != nil {
		return err
	}
	state := p.State()
	reaches := func(limit uint8) bool { return before < uint64(limit) && value >= uint64(limit) }
	if c.Kind == hw.LocalLinkIntegrityErrors && reaches(state.PhyErrorLimit) {
		p.Node.Raise(hw.Event{Kind: hw.LinkIntegrity, Port: p.Num})
	}
	if c.Kind == hw.ExcessiveBufferOverruns && reaches(state.OverrunLimit) {
		p.Node.Raise(hw.Event{Kind: hw.BufferOverrun, Port: p.Num})
	}
	return nil
}
