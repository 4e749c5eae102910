package fabric

import "github.com/smad/smad/attrs"

// Send carries a packet from software on an end port to its end, and the reply
// back if there is one at once. The reply is built in p, whose MAD needs a
// capacity of attrs.MaxMADSize. An SLID of 0 means the port's own.
//
// Called from a listener, it queues a copy and reports it as under way.
func (f *Fabric) Send(from *Port, p *Packet) Outcome {
	if f.moving {
		later := p.Clone()
		f.queued = append(f.queued, func() { f.send(from, later) })
		return Outcome{}
	}
	return f.move(func() Outcome { return f.send(from, p) })
}

// move runs one packet's journey, then whatever had to wait for it.
func (f *Fabric) move(journey func() Outcome) Outcome {
	f.settle()
	f.moving = true
	outcome := journey()
	f.moving = false
	f.settle()
	return outcome
}

func (f *Fabric) send(from *Port, p *Packet) Outcome {
	p.Port, p.Local = from.Num, true
	directed := p.isSMP() && p.DLID == attrs.PermissiveLID
	switch {
	case directed:
		p.SLID = attrs.PermissiveLID
	case p.SLID == 0:
		p.SLID = from.State().LID
	}
	f.tap(from, p, "")
	if !directed && from.askOwnCounters(p) {
		outcome, _ := from.deliver(p)
		return outcome
	}
	if directed {
		return f.arrive(from, p) // the node's own agent takes the first step
	}
	return f.carry(from.Node, p)
}

// carry moves a packet that node n has addressed, until it comes to rest.
func (f *Fabric) carry(n *Node, p *Packet) Outcome {
	for {
		at, outcome := f.leave(n, p)
		if at == nil {
			return outcome
		}
		if outcome, again := f.consume(at, p); !again {
			return outcome
		}
		n = at.Node
	}
}

// arrive moves a packet that has come in by a port, until it comes to rest.
func (f *Fabric) arrive(in *Port, p *Packet) Outcome {
	at, outcome := f.forward(in, p)
	if at == nil {
		return outcome
	}
	return f.finish(at, p)
}

// finish has at's node consume a packet, and carries whatever that becomes.
func (f *Fabric) finish(at *Port, p *Packet) Outcome {
	if outcome, again := f.consume(at, p); !again {
		return outcome
	}
	return f.carry(at.Node, p)
}

// consume gives a packet to the node that it is for. again says that the node
// has turned it into one to carry.
func (f *Fabric) consume(in *Port, p *Packet) (_ Outcome, again bool) {
	end := in.End()
	p.Port = in.Num
	if len(p.MAD) > 0 || p.isSMP() {
		if !p.MAD.Valid() || p.MAD.Class().IsSMP() != p.isSMP() {
			return f.drop(in, p, Malformed), false
		}
		if f.lossy && in.losesRequest(p) {
			return f.drop(in, p, Damaged), false
		}
	}
	if p.isSMP() {
		if !in.admitsSMP(p) {
			return f.drop(in, p, BadPKey), false
		}
		return in.toAgent(p)
	}
	if why := end.checkKeys(p); why != "" {
		return f.drop(end, p, why), false
	}
	if len(p.MAD) == 0 {
		return Outcome{At: end}, false
	}
	if p.MAD.Class() == attrs.ClassPerformance && !p.MAD.Method().IsResponse() && f.Counters != nil && f.Counters(end, p) {
		end.turnBack(p)
		return Outcome{}, true
	}
	return end.deliver(p)
}

// deliver hands a MAD to the software on an end port.
func (p *Port) deliver(packet *Packet) (_ Outcome, again bool) {
	if p.rare != nil {
		for _, listener := range p.rare.listeners {
			if (*listener)(packet) {
				return Outcome{At: p}, false
			}
		}
	}
	m := packet.MAD
	if method := m.Method(); method != attrs.MethodGet && method != attrs.MethodSet || m.Returning() {
		return p.Node.Fabric.drop(p, packet, Unclaimed), false
	}
	// As the host's MAD layer does.
	m.Answer(attrs.StatusUnsupportedAttribute)
	p.turnBack(packet)
	if m.IsDirected() && m.DrDLID() == attrs.PermissiveLID {
		packet.Local = true
		return p.toAgent(packet)
	}
	return Outcome{}, true
}

// turnBack addresses a reply that an end port made in place.
func (p *Port) turnBack(reply *Packet) {
	reply.SLID, reply.DLID = reply.DLID, reply.SLID
	reply.SourceQP, reply.DestQP = reply.DestQP, reply.SourceQP
	reply.Port, reply.Local, reply.Unpadded = p.Num, false, 0
	if !reply.isSMP() {
		reply.PKey = p.admitting(reply.PKey)
	}
	p.Node.Fabric.tap(p, reply, "")
}
