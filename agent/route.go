package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// hop is where a directed-route SMP goes next.
type hop uint8

const (
	nowhere hop = iota
	onward      // the packet is addressed for sending
	here
)

// step moves a directed-route SMP through this node. origin says that it
// starts here, from local software or as the agent's reply.
func (a *Agent) step(p *hw.Packet, origin bool) hop {
	m := p.MAD
	switch count := m.HopCount(); {
	case count > attrs.MaxHops || m.HopPointer() > count+1:
		return nowhere
	case m.Returning():
		return a.stepBack(p, origin)
	}
	return a.stepOut(p, origin)
}

func (a *Agent) stepOut(p *hw.Packet, origin bool) hop {
	m := p.MAD
	pointer, count := m.HopPointer(), m.HopCount()
	if pointer > count {
		return here // at the end of a trailing LID-routed part
	}
	if pointer > 0 {
		m.ReturnPath()[pointer] = byte(p.Port)
	}
	m.SetHopPointer(pointer + 1)
	switch {
	case pointer < count:
		return a.forward(p, m.InitialPath()[pointer+1], origin && pointer == 0)
	case m.DrDLID() == attrs.PermissiveLID:
		return here
	case a.isSwitch():
		return a.continueByLID(p, m.DrDLID())
	}
	return nowhere
}

func (a *Agent) stepBack(p *hw.Packet, origin bool) hop {
	m := p.MAD
	pointer := m.HopPointer()
	if pointer == 0 {
		return here // at the end of a final LID-routed part
	}
	m.SetHopPointer(pointer - 1)
	switch {
	case pointer > 1:
		return a.forward(p, m.ReturnPath()[pointer-1], origin && pointer > m.HopCount())
	case m.DrSLID() == attrs.PermissiveLID:
		return here
	case a.isSwitch() || origin && m.HopCount() == 0:
		return a.continueByLID(p, m.DrSLID())
	}
	return nowhere
}

// forward sends p out of a port. Only a switch relays: another node must be
// where the path starts, and uses the port that it was given the SMP on.
func (a *Agent) forward(p *hw.Packet, port byte, starts bool) hop {
	out := attrs.PortNum(port)
	if out == 0 || out > a.info.NumPorts || !a.isSwitch() && (!starts || out != p.Port) {
		return nowhere
	}
	p.SLID, p.DLID, p.Port, p.Local = attrs.PermissiveLID, attrs.PermissiveLID, out, false
	return onward
}

// continueByLID sends p down the LID-routed part that follows a directed one.
func (a *Agent) continueByLID(p *hw.Packet, to attrs.LID) hop {
	n := a.info.EndPort(p.Port)
	end, err := a.dev.Port(n)
	if err != nil || !to.IsUnicast() {
		return nowhere
	}
	p.SLID, p.DLID, p.Port, p.Local = end.LID, to, n, false
	return onward
}
