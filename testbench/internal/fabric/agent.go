package fabric

import (
	"cmp"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
)

// SMA is what takes a node's management packets. *agent.Agent is one.
type SMA interface {
	Handle(now time.Duration, p *hw.Packet) bool
	Poll(now time.Duration, p *hw.Packet) bool
	NextWake() (time.Duration, bool)
}

// deliverToAgent gives a MAD that came in by p to its node's agent, unless a
// fault holds it back. It returns what receive does.
func (p *Port) deliverToAgent(packet *Packet) (_ Outcome, sendOn bool) {
	if p.Node.faults != nil && isRequestForNode(packet.MAD) {
		if outcome, held := p.holdRequest(packet); held {
			return outcome, false
		}
	}
	return p.callAgent(packet)
}

func (p *Port) callAgent(packet *Packet) (_ Outcome, sendOn bool) {
	n := p.Node
	method := packet.MAD.Method()
	isRequest := isForAgents(method) && directed.EndsHere(packet.MAD)
	var hasOutput bool
	if isRequest && p.endsOrdinaryRoute(packet) {
		hasOutput = p.answerAtLastHop(packet)
	} else {
		hasOutput = n.SMA.Handle(n.Fabric.Now(), &packet.Packet)
	}

	answeredGet := hasOutput && method == attrs.MethodGet // which leaves the agent nothing new to do
	if n.External || isRequest && !answeredGet {
		n.Wake()
	}
	if isRequest && method == attrs.MethodSet {
		n.Changed()
		if hasOutput || n.External {
			n.noteSet(packet.MAD)
		}
	}
	if !hasOutput {
		return p.explainSilence(packet, isRequest), false
	}
	if packet.MAD.Method() != method {
		if !packet.isSMP() {
			packet.reverseTransport()
		}
		n.Fabric.tap(n.Port(packet.Port), packet, "")
	}
	if packet.Local {
		return n.Port(packet.Port).deliverToSoftware(packet)
	}
	return Outcome{}, true
}

// explainSilence returns the outcome of a MAD of which the agent made nothing to send.
func (p *Port) explainSilence(packet *Packet, isRequest bool) Outcome {
	if p.Node.External {
		return Outcome{} // it may yet answer
	}
	if isRequest && packet.MAD.Method() == attrs.MethodTrapRepress {
		return Outcome{At: p}
	}
	return p.Node.Fabric.drop(p, packet, AgentSilent)
}

// isRequestForNode reports whether a MAD that has reached a node is for its
// agent, rather than passing through or on its way to software.
func isRequestForNode(m attrs.MAD) bool { return isForAgents(m.Method()) && directed.EndsHere(m) }

// isForAgents is false for the methods that only a manager or a tool receives.
func isForAgents(method attrs.Method) bool {
	const responseBit = 0x80 // which a TrapRepress lacks
	return method&responseBit == 0 && method != attrs.MethodTrap
}

// Wake has the SMA polled once the packet in flight has finished.
func (n *Node) Wake() {
	if !n.isAwake {
		n.isAwake = true
		n.Fabric.awake = append(n.Fabric.awake, n)
	}
}

// poll sends what the SMA has ready, and books its next turn.
func (n *Node) poll() {
	f := n.Fabric
	n.isAwake = false
	p := &f.polled
	for n.SMA.Poll(f.Now(), &p.Packet) {
		*p = Packet{Packet: p.Packet}
		if n.External {
			n.Changed()
		}
		if n.acceptFromAgent(p) {
			f.routeFromSource(n, p)
		}
	}
	at, wantsWake := n.SMA.NextWake()
	switch {
	case !wantsWake:
		n.wake.Stop()
	case n.wake == nil:
		n.wake = f.After(at-f.Now(), n.Wake)
	default:
		n.wake.reset(at)
	}
}

// acceptFromAgent takes a packet that the SMA gave to Poll: a trap or, from an
// external one, anything. It reports whether the packet is to be sent on.
func (n *Node) acceptFromAgent(p *Packet) (sendOn bool) {
	from := n.Port(p.Port)
	m := p.MAD
	if n.off || from == nil || !m.Valid() {
		return false
	}
	if !m.Class().IsSMP() {
		p.SourceQP = generalQP
		p.DestQP = cmp.Or(p.QP, generalQP)
		p.QKey = cmp.Or(p.QKey, attrs.GeneralQKey)
	}
	switch {
	case m.Method() == attrs.MethodTrap && !p.Local:
		if n.isMuted(m.Class()) {
			return false
		}
		n.Fabric.tap(from, p, "")
		n.noteTrap(m)
	case from.sendsOwnReply(p):
		n.amendReply(m)
		n.Fabric.tap(from, p, "")
	case !p.isSMP() && !p.Local: // from software beside an external agent
		n.Fabric.tap(from, p, "")
	}
	if p.Local {
		_, sendOn = from.End().deliverToSoftware(p)
		return sendOn
	}
	return true
}

// sendsOwnReply reports whether an external agent made a packet as its reply,
// rather than relaying another node's.
func (p *Port) sendsOwnReply(packet *Packet) bool {
	m := packet.MAD
	if m.Method() != attrs.MethodGetResp {
		return false
	}
	if m.IsDirected() {
		return m.HopPointer() >= m.HopCount()
	}
	return p.End().ownsLID(packet.SLID)
}
