package fabric

import "github.com/smad/smad/attrs"

// Send takes a packet from software on an end port to its destination, and the
// reply back if there is one at once. The reply is built in p, whose MAD needs
// a capacity of attrs.MaxMADSize. An SLID of 0 means the port's own. Of a
// multicast packet it returns the first copy's outcome.
//
// Called from a listener, it queues a copy and reports it as under way.
func (f *Fabric) Send(from *Port, p *Packet) Outcome {
	if f.holding && f.hold(from, p) {
		return Outcome{}
	}
	if f.inFlight {
		later := p.Clone()
		f.queued = append(f.queued, func() { f.postSend(from, later) })
		return Outcome{}
	}
	return f.runToCompletion(func() Outcome { return f.postSend(from, p) })
}

// runToCompletion runs all of one packet's way, and then whatever had to wait for it.
func (f *Fabric) runToCompletion(way func() Outcome) Outcome {
	f.settle()
	f.inFlight = true
	outcome := way()
	f.inFlight = false
	f.settle()
	return outcome
}

// postSend is the send queue of an end port.
func (f *Fabric) postSend(from *Port, p *Packet) Outcome {
	if from.Node.off {
		return f.drop(from, p, PoweredOff)
	}
	p.Port = from.Num
	p.Local = true
	if p.isSMP() && p.DLID == attrs.PermissiveLID {
		p.SLID = attrs.PermissiveLID
		f.tap(from, p, "")
		return f.routeFromIngress(from, p) // the sender's own node takes the first step
	}
	if p.SLID == 0 {
		p.SLID = from.State().LID
	}
	f.tap(from, p, "")
	if p.isMulticast() {
		return f.replicate(from, p)[0]
	}
	if from.isForOwnPort(p) {
		p.SLID = from.State().LID
		p.DLID = p.SLID
		outcome, _ := from.receive(p)
		return outcome
	}
	return f.routeFromSource(from.Node, p)
}

// routeFromSource takes a packet that node n has addressed to its destination.
// It goes on with each reply or further hop that a node makes of the packet.
func (f *Fabric) routeFromSource(n *Node, p *Packet) Outcome {
	for {
		destination, outcome := f.firstHop(n, p)
		if destination == nil {
			return outcome
		}
		outcome, sendOn := destination.receive(p)
		if !sendOn {
			return outcome
		}
		n = destination.Node
	}
}

// routeFromIngress is routeFromSource for a packet that has come in by a port.
func (f *Fabric) routeFromIngress(in *Port, p *Packet) Outcome {
	destination, outcome := f.forward(in, p)
	if destination == nil {
		return outcome
	}
	outcome, sendOn := destination.receive(p)
	if !sendOn {
		return outcome
	}
	return f.routeFromSource(destination.Node, p)
}
