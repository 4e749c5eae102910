package fabric

import (
	"time"

	"github.com/smad/smad/attrs"
)

// AnyClass stands for every management class in a fault.
const AnyClass attrs.Class = 0

// maxDelayed bounds the requests that wait for slow agents, in the whole fabric and on each QP.
const maxDelayed = 1 << 14

// faults make a node's agent misbehave while its links and forwarding go on.
// They work on an external agent too.
type faults struct {
	classes  [256]classFault
	refusals map[attribute]attrs.Status
}

type classFault struct {
	muted bool
	delay time.Duration
}

type attribute struct {
	class attrs.Class
	id    attrs.ID
}

// faultClass returns the class that faults are kept under: the two kinds of SMP share one.
func faultClass(class attrs.Class) attrs.Class {
	if class.IsSMP() {
		return attrs.ClassSubnRouted
	}
	return class
}

func (n *Node) ownFaults() *faults {
	if n.faults == nil {
		n.faults = &faults{refusals: map[attribute]attrs.Status{}}
	}
	return n.faults
}

func (n *Node) editFault(class attrs.Class, edit func(*classFault)) {
	classes := &n.ownFaults().classes
	if class != AnyClass {
		edit(&classes[faultClass(class)])
		return
	}
	for i := range classes {
		edit(&classes[i])
	}
}

// Mute stops the node's agent from answering a class and from sending its traps.
func (n *Node) Mute(class attrs.Class, on bool) {
	n.editFault(class, func(x *classFault) { x.muted = on })
}

// Delay makes each request of a class wait before the node's agent sees it.
func (n *Node) Delay(class attrs.Class, d time.Duration) {
	n.editFault(class, func(x *classFault) { x.delay = d })
}

// Refuse makes the node answer an attribute with a status, and apply no Set of
// it. StatusOK ends that. Each class numbers its own attributes, so AnyClass
// means subnet management here.
func (n *Node) Refuse(class attrs.Class, id attrs.ID, status attrs.Status) {
	if class == AnyClass {
		class = attrs.ClassSubnRouted
	}
	n.ownFaults().refusals[attribute{class: faultClass(class), id: id}] = status
}

// refusal returns the status that an attribute is to be answered with, or StatusOK.
func (n *Node) refusal(class attrs.Class, id attrs.ID) attrs.Status {
	if n.faults == nil {
		return attrs.StatusOK
	}
	return n.faults.refusals[attribute{class: faultClass(class), id: id}]
}

func (n *Node) isMuted(class attrs.Class) bool {
	return n.faults != nil && n.faults.classes[faultClass(class)].muted
}

// holdRequest applies the node's faults to a request for its agent that came in
// by p. It reports whether the agent is not to see it now.
func (p *Port) holdRequest(request *Packet) (_ Outcome, held bool) {
	f := p.Node.Fabric
	fault := p.Node.faults.classes[faultClass(request.MAD.Class())]
	if fault.muted {
		return f.drop(p, request, Muted), true
	}
	if p.Node.External {
		p.disarmRefusedSet(request.MAD)
	}
	if fault.delay == 0 {
		return Outcome{}, false
	}
	waiting := &f.delayed[min(request.DestQP, generalQP)]
	if *waiting == maxDelayed {
		return f.drop(p, request, Overloaded), true
	}
	*waiting++
	later := request.Clone()
	f.After(fault.delay, func() {
		*waiting--
		f.runToCompletion(func() Outcome { return p.releaseRequest(later) })
	})
	return Outcome{Delay: fault.delay}, true
}

func (p *Port) releaseRequest(request *Packet) Outcome {
	if p.Node.off {
		return p.Node.Fabric.drop(p, request, PoweredOff)
	}
	outcome, sendOn := p.callAgent(request)
	if !sendOn {
		return outcome
	}
	return p.Node.Fabric.routeFromSource(p.Node, request)
}
