package madlayer

import (
	"slices"

	"github.com/smad/smad/attrs"
)

// startsDirected reports whether the directed part of m's route starts at its
// sender. Otherwise it first travels by LID, with its hop pointer untouched.
func startsDirected(m attrs.MAD) bool {
	if m.Returning() {
		return m.DrDLID() == attrs.PermissiveLID
	}
	return m.DrSLID() == attrs.PermissiveLID
}

// mayLeave is the kernel's check of a directed-route SMP that a program writes.
func (p *Port) mayLeave(m attrs.MAD) bool {
	if !m.Valid() {
		return false
	}
	pointer, count, here := m.HopPointer(), m.HopCount(), byte(p.Number)
	switch {
	case !startsDirected(m):
		return true
	case count > attrs.MaxHops || pointer > count+1:
		return false
	case p.Number == 0:
		return true // a switch can send on any port, and relay
	case !m.Returning() && pointer == count:
		return m.DrDLID() == attrs.PermissiveLID
	case !m.Returning():
		return pointer > count || pointer == 0 && m.InitialPath()[1] == here
	case count > 0 && pointer > count:
		return m.ReturnPath()[count] == here
	}
	return pointer == 0 || pointer == 1 && m.DrSLID() == attrs.PermissiveLID
}

// HasSMA reports whether a program has registered to be the port's Subnet
// Management Agent: it takes directed-route Sets but, unlike a manager, no traps.
func (p *Port) HasSMA() bool {
	return slices.ContainsFunc(p.servers, func(a *agent) bool {
		return a.class == attrs.ClassSubnDirected && a.takes(attrs.MethodSet) && !a.takes(attrs.MethodTrap)
	})
}

// Hop is what becomes of an SMP on an adapter whose driver passes SMPs up.
type Hop uint8

// The hops.
const (
	Discard Hop = iota
	Cable       // it leaves by the port, or goes wherever its DLID says
	Up          // it is for a program on the port
)

// StepOut moves the hop pointer of an SMP that a program sends, as the kernel does.
func (p *Port) StepOut(m attrs.MAD) Hop {
	pointer, count := m.HopPointer(), m.HopCount()
	switch {
	case !m.IsDirected() || !startsDirected(m):
		return Cable
	case !p.mayLeave(m):
		return Discard
	case m.Returning():
		m.SetHopPointer(max(pointer, 1) - 1)
		if m.HopPointer() == 0 {
			return Up
		}
	default:
		m.SetHopPointer(min(pointer, count) + 1)
		if pointer >= count {
			return Up
		}
	}
	return Cable
}

// StepIn is StepOut for an SMP that arrives. An adapter relays nothing.
func (p *Port) StepIn(m attrs.MAD) Hop {
	pointer, count := m.HopPointer(), m.HopCount()
	switch {
	case !m.IsDirected():
	case count > attrs.MaxHops:
		return Discard
	case m.Returning() && pointer == 1 && m.DrSLID() == attrs.PermissiveLID:
		m.SetHopPointer(0)
	case m.Returning() && pointer == 0, !m.Returning() && pointer == count+1:
	case !m.Returning() && pointer == count && m.DrDLID() == attrs.PermissiveLID:
		if count > 0 {
			m.ReturnPath()[count] = byte(p.Number)
		}
		m.SetHopPointer(count + 1)
	default:
		return Discard
	}
	return Up
}
