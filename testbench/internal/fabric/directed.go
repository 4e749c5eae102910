package fabric

import "github.com/smad/smad/attrs"

// relay is forward for a directed route. It takes the ordinary hops of an SMP
// that only passes through a node, as switch silicon and a host's MAD layer do:
// they are most of a sweep. The node's agent judges every other case.
//
// Both directions take cross's usual case in place: calling it for each hop
// adds 6% to the instructions of a four-hop Get.
func relay(in *Port, p *Packet) (*Port, Outcome) {
	switch m := p.MAD; {
	case !p.isSMP() || !m.Valid() || !m.IsDirected() || m.HopCount() > attrs.MaxHops,
		m.BaseVersion() == attrs.VersionSTL && !in.isOmniPath():
		return in, Outcome{}
	case m.Returning():
		return relayBack(in, p)
	}
	return relayOut(in, p)
}

// relayOut takes a request up to the last node of its path.
func relayOut(in *Port, p *Packet) (_ *Port, outcome Outcome) {
	m := p.MAD
	path, back := m.InitialPath(), m.ReturnPath()
	for pointer, count := m.HopPointer(), m.HopCount(); pointer < count && in != nil; pointer++ {
		n, next := in.Node, attrs.PortNum(path[pointer+1])
		out := n.relayPort(next)
		if pointer == 0 && p.Local && next == in.Num && !n.IsSwitch() && !n.External {
			out = in // an adapter sends by the port that it was given the SMP on
		}
		if out == nil {
			break
		}
		if pointer > 0 {
			back[pointer] = byte(in.Num)
		}
		m.SetHopPointer(pointer + 1)
		if p.SLID = attrs.PermissiveLID; out.isClear() {
			in = out.pass(p)
		} else {
			in, outcome = out.cross(p, out)
		}
	}
	return in, outcome
}

// relayBack takes a reply to the first node of its path, and to the software there.
func relayBack(in *Port, p *Packet) (_ *Port, outcome Outcome) {
	m := p.MAD
	back := m.ReturnPath()
	for pointer, count := m.HopPointer(), m.HopCount(); pointer > 1 && pointer <= count && in != nil; pointer-- {
		out := in.Node.relayPort(attrs.PortNum(back[pointer-1]))
		if out == nil {
			break
		}
		m.SetHopPointer(pointer - 1)
		if p.SLID = attrs.PermissiveLID; out.isClear() {
			in = out.pass(p)
		} else {
			in, outcome = out.cross(p, out)
		}
	}
	if in == nil || in.Node.External || m.HopPointer() != 1 || m.DrSLID() != attrs.PermissiveLID {
		return in, outcome
	}
	home := in.End()
	m.SetHopPointer(0)
	p.Port, p.Local = home.Num, true
	outcome, _ = home.deliver(p)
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
