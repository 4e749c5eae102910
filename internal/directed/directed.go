// Package directed holds the rules that move a directed-route SMP through a
// node. They follow smi_handle_dr_smp_send and smi_handle_dr_smp_recv in Linux.
//
// Every function needs a valid directed-route SMP, unless it says otherwise,
// and none allocates.
package directed

import "github.com/smad/smad/attrs"

// Node describes the node that holds an SMP.
type Node struct {
	IsSwitch bool
	NumPorts attrs.PortNum
	// Port is where the SMP arrived, or the port whose software or agent sends it.
	Port attrs.PortNum
	// Sends says that the SMP starts here, from local software or as a reply.
	Sends bool
}

// Hop says where an SMP goes next.
type Hop uint8

// The hops.
const (
	Discard Hop = iota
	ByPort      // out of a port, with permissive LIDs
	ByLID       // along the LID-routed part that follows, to NextLID
	Here        // to this node's agent or software
)

// Step moves an SMP through a node. It returns the next hop and, for ByPort, the port.
func Step(m attrs.MAD, at Node) (Hop, attrs.PortNum) {
	hop, port := Next(m, at)
	switch {
	case hop == Discard:
	case !m.Returning():
		if m.HopPointer() <= m.HopCount() {
			stepOut(m, m.ReturnPath(), at.Port)
		}
	case m.HopPointer() > 0:
		m.SetHopPointer(m.HopPointer() - 1)
	}
	return hop, port
}

// Next returns what Step would, and leaves the SMP as it is.
func Next(m attrs.MAD, at Node) (Hop, attrs.PortNum) {
	if !InRange(m) {
		return Discard, 0
	}
	pointer := m.HopPointer()
	count := m.HopCount()
	if !m.Returning() {
		switch {
		case pointer < count:
			return leave(at, attrs.PortNum(m.InitialPath()[pointer+1]), pointer == 0)
		case pointer > count, m.DrDLID() == attrs.PermissiveLID:
			return Here, 0
		case at.IsSwitch:
			return ByLID, 0
		}
		return Discard, 0
	}
	switch {
	case pointer > 1:
		return leave(at, attrs.PortNum(m.ReturnPath()[pointer-1]), pointer > count)
	case pointer == 0, m.DrSLID() == attrs.PermissiveLID:
		return Here, 0
	case at.IsSwitch, at.Sends && count == 0:
		return ByLID, 0
	}
	return Discard, 0
}

// leave checks the port that a path names. Only a switch relays: any other node
// must be where the path starts, and sends by the port that it was given the SMP on.
func leave(at Node, port attrs.PortNum, firstHop bool) (Hop, attrs.PortNum) {
	if port == 0 || port > at.NumPorts {
		return Discard, 0
	}
	if at.IsSwitch {
		return ByPort, port
	}
	if at.Sends && firstHop && port == at.Port {
		return ByPort, port
	}
	return Discard, 0
}

// InRange reports whether the hop count and the hop pointer lie inside a path.
func InRange(m attrs.MAD) bool {
	return m.HopCount() <= attrs.MaxHops && m.HopPointer() <= m.HopCount()+1
}

// NextLID returns where the LID-routed part after the directed one ends.
func NextLID(m attrs.MAD) attrs.LID {
	if m.Returning() {
		return m.DrSLID()
	}
	return m.DrDLID()
}

// StartsDirected reports whether the directed part of the route starts at the
// SMP's sender. Otherwise it first travels by LID, with its hop pointer untouched.
func StartsDirected(m attrs.MAD) bool {
	if m.Returning() {
		return m.DrDLID() == attrs.PermissiveLID
	}
	return m.DrSLID() == attrs.PermissiveLID
}

// IsPure reports whether the route has no LID-routed part.
func IsPure(m attrs.MAD) bool {
	return m.DrSLID() == attrs.PermissiveLID && m.DrDLID() == attrs.PermissiveLID
}

// EndsHere reports whether a request has reached the last node of its route.
// It takes any valid MAD: one that is routed by LID ends where it is delivered.
func EndsHere(m attrs.MAD) bool {
	switch {
	case !m.IsDirected():
		return true
	case m.Returning():
		return false
	case m.HopPointer() == m.HopCount():
		return m.DrDLID() == attrs.PermissiveLID
	}
	return m.HopPointer() > m.HopCount()
}

// IsHome reports whether a reply has reached the node whose software asked, and
// lacks only the last StepBack.
func IsHome(m attrs.MAD) bool {
	return m.HopPointer() == 1 && m.DrSLID() == attrs.PermissiveLID
}
