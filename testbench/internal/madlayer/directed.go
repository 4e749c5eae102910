package madlayer

import "github.com/smad/smad/attrs"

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
