package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/mellanox"
)

// powerOnSettings is what a topology says of a port's settings at power-on.
type powerOnSettings struct {
	lmc   uint8
	width attrs.Width
	speed attrs.Speed
	lid   uint16
}

func (o powerOnSettings) apply(p *hw.Port) {
	p.LID, p.LMC = attrs.LID(o.lid), o.lmc
	// An external chip may support less than the topology says.
	p.WidthEnabled = o.width & p.WidthSupported
	p.SpeedEnabled = o.speed & p.SpeedSupported
}

// IsOff reports whether the node's power is off.
func (n *Node) IsOff() bool { return n.off }

// PowerOff drops the node's links and loses all that a manager has set. Its
// cables stay plugged in, and programs stay attached, though cut off.
func (n *Node) PowerOff() {
	if n.off {
		return
	}
	n.off = true
	for _, p := range n.Ports() {
		p.loseBothEnds()
		if w := p.wire(); w != nil {
			w.SetEnabled(false)
		}
	}
	n.reset()
	for _, p := range n.Ports() {
		p.Update(func(s *hw.Port) { s.State, s.Phys = attrs.Down, attrs.Disabled })
	}
}

// PowerOn starts a node that is off, and trains its links.
func (n *Node) PowerOn() {
	if !n.off {
		return
	}
	n.off = false
	n.reset()
	for _, p := range n.Ports() {
		if w := p.wire(); w != nil {
			w.SetEnabled(true)
		}
		if p.Num != 0 {
			p.trainSoon()
		}
	}
}

// reset returns the node's chip to its power-on values. Its identity stays.
func (n *Node) reset() {
	n.startedAt = n.Fabric.Now()
	n.unknown = 0
	for _, p := range n.Ports() {
		p.resetChip()
		n.Chip.UpdatePort(p.Num, p.powerOn.apply)
		p.clearCounters()
	}
	n.Update(func(s *hw.Node) {
		s.PortStateChange = false
		s.NodeConfig = hw.NodeConfig{
			Description:                    s.Description,
			DefaultMulticastPrimaryPort:    attrs.NoRoute,
			DefaultMulticastNotPrimaryPort: attrs.NoRoute,
		}
	})
	n.Raise(hw.Event{Kind: hw.Reset})
}

// Reset pulls p's cable, and returns the port to its state at power-on. A wire
// stays plugged in, and trains again.
func (p *Port) Reset() {
	p.Unlink()
	if p.Node.off {
		return
	}
	p.loseLink()
	p.resetChip()
	p.Node.Raise(hw.Event{Kind: hw.PortReset, Port: p.Num})
	p.trainSoon()
	p.Node.Changed()
}

// resetChip resets the port in its chip. Its labels are part of the hardware, and stay.
func (p *Port) resetChip() {
	chip := p.Node.Chip
	table := hw.Table{Kind: hw.Hierarchy, Port: p.Num}
	labels := make([]byte, p.Node.Info.TableSize(table))
	hasLabels := len(labels) > 0 && chip.ReadTable(table, 0, labels) == nil
	chip.ResetPort(p.Num)
	if p.rare != nil {
		p.rare.counterGroups = mellanox.CounterGroups{}
	}
	if hasLabels {
		_ = chip.WriteTable(table, 0, labels) // it has just been read
	}
}
