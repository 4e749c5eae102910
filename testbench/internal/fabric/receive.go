package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/mellanox"
)

// receive gives a packet that came in by p to p's node, which is its
// destination. sendOn says that the node has turned it into one to send: a
// reply, or the same SMP for its next hop.
func (p *Port) receive(packet *Packet) (_ Outcome, sendOn bool) {
	f := p.Node.Fabric
	m := packet.MAD
	packet.Port = p.Num
	if len(m) > 0 || packet.isSMP() {
		if !m.Valid() || m.Class().IsSMP() != packet.isSMP() {
			return f.drop(p, packet, Malformed), false
		}
		if f.lossy && p.losesRequest(packet) {
			return f.drop(p, packet, Damaged), false
		}
	}
	if !packet.isSMP() {
		return p.End().receiveOnDataLane(packet)
	}
	if p.isOmniPath() && !p.admitsSMP(packet) {
		return f.drop(p, packet, BadPKey), false
	}
	return p.deliverToAgent(packet)
}

// receiveOnDataLane is receive at an end port, for any packet but an SMP.
func (p *Port) receiveOnDataLane(packet *Packet) (_ Outcome, sendOn bool) {
	m := packet.MAD
	if len(m) == 0 {
		return p.receiveData(packet), false
	}
	if why := p.checkKeys(packet); why != "" {
		return p.Node.Fabric.drop(p, packet, why), false
	}
	if !p.Node.agentComesFirst(m) && p.rare != nil && offer(p.rare.listeners, packet) {
		return Outcome{At: p}, false
	}
	packet.QP = packet.SourceQP
	return p.deliverToAgent(packet)
}

// receiveData is receive at an end port, for a packet that is no MAD.
func (p *Port) receiveData(packet *Packet) Outcome {
	f := p.Node.Fabric
	if !packet.isMulticast() && !p.ownsLID(packet.DLID) {
		return f.drop(p, packet, WrongLID) // a switch's table has kept another's LID
	}
	if p.HasState() && p.State().State < attrs.Armed {
		return f.drop(p, packet, NotActive)
	}
	if why := p.checkKeys(packet); why != "" {
		return f.drop(p, packet, why)
	}
	if p.rare != nil && (packet.DestQP != generalQP || packet.isMulticast()) {
		offer(p.rare.dataListeners, packet)
	}
	return Outcome{At: p}
}

// agentComesFirst reports whether a MAD on QP 1 is the agent's even if a program
// would take it. The agent gets any other only if no program of the bench does.
func (n *Node) agentComesFirst(m attrs.MAD) bool {
	if !isForAgents(m.Method()) {
		return false
	}
	class := m.Class()
	return class == attrs.ClassPerformance || class == attrs.ClassCongestion || class == mellanox.Class && n.hasVendorClass()
}

// offer reports whether one of the listeners took the packet.
func offer(listeners hooks[Listener], packet *Packet) bool {
	for _, listener := range listeners {
		if (*listener)(packet) {
			return true
		}
	}
	return false
}

// deliverToSoftware hands a MAD to the programs on an end port. It refuses a
// Get or Set that none takes, as the host's MAD layer does.
func (p *Port) deliverToSoftware(packet *Packet) (_ Outcome, sendOn bool) {
	if p.rare != nil && offer(p.rare.listeners, packet) {
		return Outcome{At: p}, false
	}
	m := packet.MAD
	isGetOrSet := m.Method() == attrs.MethodGet || m.Method() == attrs.MethodSet
	if !isGetOrSet || m.Returning() {
		return p.Node.Fabric.drop(p, packet, Unclaimed), false
	}
	m.Answer(attrs.StatusUnsupportedAttribute)
	p.addressReply(packet)
	if m.IsDirected() && m.DrDLID() == attrs.PermissiveLID {
		packet.Local = true
		return p.deliverToAgent(packet) // which takes the first step back
	}
	return Outcome{}, true
}

// addressReply addresses a reply that an end port made in place of its request.
func (p *Port) addressReply(reply *Packet) {
	reply.SLID, reply.DLID = reply.DLID, reply.SLID
	reply.Port = p.Num
	reply.Local = false
	reply.reverseTransport()
	if !reply.isSMP() {
		reply.PKey = p.matchingPKey(reply.PKey)
	}
	p.Node.Fabric.tap(p, reply, "")
}

// reverseTransport gives a reply its request's queue pairs and GIDs, each way round.
func (p *Packet) reverseTransport() {
	p.SourceQP, p.DestQP = p.DestQP, p.SourceQP
	p.Unpadded = 0
	if p.GRH != nil {
		back := *p.GRH
		back.Source, back.Dest = back.Dest, back.Source
		p.GRH = &back
	}
}

// Listener is software on an end port. It reports whether it took the packet,
// which it must neither change nor keep.
type Listener func(*Packet) bool

// Listen offers l the MADs that reach an end port, ahead of earlier listeners,
// until stop is called. A Get or Set that nobody takes is refused.
func (p *Port) Listen(l Listener) (stop func()) { return p.extra().listeners.addFirst(l) }

// ListenLast is Listen for one that takes what the others leave.
func (p *Port) ListenLast(l Listener) (stop func()) { return p.extra().listeners.add(l) }

// ListenData offers l the multicast packets, and those for a QP above 1, that
// reach an end port with a good P_Key. Their Q_Key is for l to check.
func (p *Port) ListenData(l Listener) (stop func()) { return p.extra().dataListeners.add(l) }
