package fabric

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// maxDelayed bounds the SMPs that wait for slow agents, in the whole fabric.
const maxDelayed = 1 << 14

// faults make a node's agent misbehave while its links and forwarding go on.
// They act outside the agent, so they work on an external one too.
type faults struct {
	muted    bool
	delay    time.Duration
	refusals map[attrs.ID]attrs.Status
}

func (n *Node) fault() *faults {
	if n.faults == nil {
		n.faults = &faults{refusals: map[attrs.ID]attrs.Status{}}
	}
	return n.faults
}

// Mute stops the node's agent from answering and from sending traps.
func (n *Node) Mute(on bool) { n.fault().muted = on }

// Delay makes each request wait before the node's agent sees it.
func (n *Node) Delay(d time.Duration) { n.fault().delay = d }

// Refuse makes the node answer an attribute with a status, and apply no Set of
// it. StatusOK ends that.
func (n *Node) Refuse(id attrs.ID, status attrs.Status) { n.fault().refusals[id] = status }

// intercept sees a request before the agent does, and reports whether it kept it.
func (x *faults) intercept(in *Port, p *Packet) (Outcome, bool) {
	f := in.Node.Fabric
	if m := p.MAD; m.Method() == attrs.MethodSet && x.refusals[m.AttributeID()] != attrs.StatusOK {
		m.SetMethod(attrs.MethodGet)
	}
	switch {
	case x.muted:
		return f.drop(in, p, Muted), true
	case x.delay == 0:
		return Outcome{}, false
	case f.delayed == maxDelayed:
		return f.drop(in, p, Overloaded), true
	}
	f.delayed++
	later := p.Clone()
	f.After(x.delay, func() {
		f.delayed--
		f.move(func() Outcome {
			if outcome, again := in.handle(later); !again {
				return outcome
			}
			return f.carry(in.Node, later)
		})
	})
	return Outcome{Delay: x.delay}, true
}

// amend turns the agent's reply into a refusal, if one is ordered.
func (x *faults) amend(reply attrs.MAD) {
	if status := x.refusals[reply.AttributeID()]; status != attrs.StatusOK {
		clear(reply.Data())
		reply.SetStatus(status)
	}
}

// ErrorRate is the share of packets that a port loses. Without an attribute it
// damages any that come in by the cable; with one, requests that end at the node.
type ErrorRate struct {
	Percent   uint8
	Attribute attrs.ID
}

// Errors returns the port's error rate.
func (p *Port) Errors() ErrorRate {
	if p.rare == nil {
		return ErrorRate{}
	}
	return p.rare.errors
}

// SetErrors sets the port's error rate.
func (p *Port) SetErrors(rate ErrorRate) {
	p.extra().errors, p.extra().badRun = rate, 0
	p.Node.Fabric.lossy = true
}

func (p *Port) unlucky() bool {
	percent := p.Errors().Percent
	return percent > 0 && p.Node.Fabric.random.UintN(100) < uint(percent)
}

// damages decides the fate of a packet on p's cable. Bad packets that outrun
// the good ones by the manager's threshold are a link integrity error.
func (p *Port) damages() bool {
	r := p.rare
	if r.errors.Attribute != 0 || !p.unlucky() {
		r.badRun -= min(r.badRun, 1)
		return false
	}
	p.count(DamagedPackets)
	if limit := p.State().PhyErrorLimit; limit > 0 {
		if r.badRun++; r.badRun >= limit {
			r.badRun = 0
			p.Inject(hw.Event{Kind: hw.LinkIntegrity})
		}
	}
	return true
}

// losesRequest decides the fate of a MAD that came in by p and ends at its
// node. A switch's port 0 stands in for a port that has no rate of its own.
func (p *Port) losesRequest(packet *Packet) bool {
	judge, m := p, packet.MAD
	if p.Errors().Percent == 0 {
		judge = p.End()
	}
	switch rate := judge.Errors(); {
	case rate.Percent == 0 || m.Method().IsResponse() || packet.isSMP() && !isRequestForNode(m):
		return false
	case rate.Attribute == 0:
		return (judge != p || packet.Local) && judge.unlucky() // else the cable has had its turn
	default:
		return rate.Attribute == m.AttributeID() && judge.unlucky()
	}
}
