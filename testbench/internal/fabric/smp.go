package fabric

import "github.com/smad/smad/attrs"

// toAgent gives an SMP to the agent of the node that it came into by p.
func (p *Port) toAgent(packet *Packet) (_ Outcome, again bool) {
	n := p.Node
	if n.faults != nil && isRequestForNode(packet.MAD) {
		if outcome, held := n.faults.intercept(p, packet); held {
			return outcome, false
		}
	}
	return p.handle(packet)
}

func (p *Port) handle(packet *Packet) (_ Outcome, again bool) {
	n, m := p.Node, packet.MAD
	forNode, method := isRequestForNode(m), m.Method()
	sent := n.SMA.Handle(n.Fabric.Now(), &packet.Packet)
	// A Get that was answered leaves the agent nothing new to do.
	if n.External || forNode && (!sent || method != attrs.MethodGet) {
		n.Wake()
	}
	if forNode && method == attrs.MethodSet {
		n.Changed()
	}
	switch {
	case sent:
	case n.External:
		return Outcome{}, false
	case forNode && method == attrs.MethodTrapRepress:
		return Outcome{At: p}, false
	default:
		return n.Fabric.drop(p, packet, AgentSilent), false
	}
	if packet.MAD.Method() != method {
		n.answered(packet)
	}
	if packet.Local {
		return n.Port(packet.Port).deliver(packet)
	}
	return Outcome{}, true
}

// isRequestForNode reports whether an SMP that has reached a node is for its
// agent, rather than passing through or on its way to software.
func isRequestForNode(m attrs.MAD) bool {
	if method := m.Method(); method&0x80 != 0 || method == attrs.MethodTrap {
		return false
	}
	pointer, count := m.HopPointer(), m.HopCount()
	return !m.IsDirected() || !m.Returning() && (pointer > count || pointer == count && m.DrDLID() == attrs.PermissiveLID)
}

// answered notes a reply that the node's agent has made.
func (n *Node) answered(reply *Packet) {
	if n.faults != nil {
		n.faults.amend(reply.MAD)
	}
	n.Fabric.tap(n.Port(reply.Port), reply, "")
}

// emit takes a packet that the SMA gave to Poll: a trap or, from an external
// one, anything. It reports whether the packet is now to be carried.
func (n *Node) emit(p *Packet) bool {
	from, m := n.Port(p.Port), p.MAD
	if from == nil || !m.Valid() || !m.Class().IsSMP() {
		return false
	}
	switch {
	case m.Method() == attrs.MethodTrap && !p.Local:
		if n.faults != nil && n.faults.muted {
			return false
		}
		n.Fabric.tap(from, p, "")
	case m.Method() == attrs.MethodGetResp && (m.IsDirected() && m.HopPointer() >= m.HopCount() || !m.IsDirected() && p.SLID == from.End().State().LID):
		n.answered(p)
	}
	if p.Local {
		_, again := from.End().deliver(p)
		return again
	}
	return true
}
