package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/directed"
)

// relayDirected takes a directed-route SMP through the nodes that it only
// passes, as switch silicon and a host's MAD layer do: such hops are most of a
// sweep. It returns the port by which the SMP enters the first node whose agent
// must judge it, or else nil and what became of it.
func relayDirected(in *Port, p *Packet) (*Port, Outcome) {
	m := p.MAD
	if !p.isSMP() || !m.Valid() || !m.IsDirected() || !directed.InRange(m) {
		return in, Outcome{}
	}
	if m.BaseVersion() == attrs.VersionSTL && !in.isOmniPath() {
		return in, Outcome{}
	}
	if m.Returning() {
		return relayReply(in, p)
	}
	return relayRequest(in, p)
}

// relayRequest takes a request up to the last node of its path.
//
// It and relayReply test for a faultless link themselves: calling transmit for
// each hop adds 6% to the instructions of BenchmarkFourHops.
func relayRequest(in *Port, p *Packet) (*Port, Outcome) {
	route := directed.Of(p.MAD)
	smp := p.asFlow()
	for {
		number, more := route.NextOut()
		if !more {
			return in, Outcome{}
		}
		out := in.Node.relayPort(number)
		if out == nil {
			if !in.startsRoute(p, number) {
				return in, Outcome{}
			}
			out = in
		}
		route.StepOut(in.Num)
		p.SLID = attrs.PermissiveLID
		if out.faultless {
			p.Local = false
			in = out.transmitUnchecked(smp)
			continue
		}
		next, outcome := out.transmit(p, out)
		if next == nil {
			return nil, outcome
		}
		in = next
	}
}

// relayReply takes a reply to the first node of its path, and to the software there.
func relayReply(in *Port, p *Packet) (*Port, Outcome) {
	m := p.MAD
	if m.HopPointer() > m.HopCount() {
		return in, Outcome{} // the replying node's agent takes the first step
	}
	route := directed.Of(m)
	smp := p.asFlow()
	for {
		number, more := route.NextBack()
		if !more {
			break
		}
		out := in.Node.relayPort(number)
		if out == nil {
			return in, Outcome{}
		}
		route.StepBack()
		p.SLID = attrs.PermissiveLID
		if out.faultless {
			p.Local = false
			in = out.transmitUnchecked(smp)
			continue
		}
		next, outcome := out.transmit(p, out)
		if next == nil {
			return nil, outcome
		}
		in = next
	}
	if in.Node.External || !directed.IsHome(m) {
		return in, Outcome{}
	}
	route.StepBack()
	home := in.End()
	p.Port = home.Num
	p.Local = true
	outcome, _ := home.deliverToSoftware(p)
	return nil, outcome
}

// relayPort returns a port that the node's silicon can relay an SMP to, or nil.
// An external agent steps its own routes.
func (n *Node) relayPort(number attrs.PortNum) *Port {
	if !n.IsSwitch() || n.External || number == 0 || int(number) >= len(n.ports) {
		return nil
	}
	return &n.ports[number]
}

// startsRoute reports whether software has just given an adapter's port p a
// request whose path starts with that same port.
func (p *Port) startsRoute(request *Packet, first attrs.PortNum) bool {
	isOwnAdapter := !p.Node.IsSwitch() && !p.Node.External
	return isOwnAdapter && request.Local && request.MAD.HopPointer() == 0 && first == p.Num
}

// endsOrdinaryRoute reports whether a request for p's node is a directed Get or
// Set that has come in by p at the end of its path, and that the node's own
// agent will answer rather than pass to software.
func (p *Port) endsOrdinaryRoute(request *Packet) bool {
	m := request.MAD
	if p.Node.External || request.Local || request.DLID != attrs.PermissiveLID || !m.IsDirected() {
		return false
	}
	isGetOrSet := m.Method() == attrs.MethodGet || m.Method() == attrs.MethodSet
	isLastHop := m.HopPointer() == m.HopCount() && m.HopCount() > 0 && m.HopCount() <= attrs.MaxHops
	return isGetOrSet && isLastHop && m.AttributeID() != attrs.IDSMInfo
}

// answerAtLastHop takes the request's last step and the reply's first, as a
// host's MAD layer does around its agent. That saves a tenth of the instructions
// of BenchmarkFourHops. It reports whether there is a reply.
func (p *Port) answerAtLastHop(request *Packet) bool {
	route := directed.Of(request.MAD)
	route.StepOut(p.Num)
	request.HopsDone = true
	answered := p.Node.SMA.Handle(p.Node.Fabric.Now(), &request.Packet)
	request.HopsDone = false
	if !answered {
		return false
	}
	route.StepBack()
	request.Port = p.Num
	request.SLID, request.DLID = attrs.PermissiveLID, attrs.PermissiveLID
	return true
}
