package fabric

import "github.com/smad/smad/attrs"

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
	f := p.Node.Fabric
	if why := p.checkKeys(packet); why != "" {
		return f.drop(p, packet, why), false
	}
	m := packet.MAD
	if len(m) == 0 {
		if p.rare != nil && (packet.DestQP != generalQP || packet.isMulticast()) {
			offer(p.rare.dataListeners, packet)
		}
		return Outcome{At: p}, false
	}
	if m.Class() == attrs.ClassPerformance && !m.Method().IsResponse() && f.Counters != nil && f.Counters(p, packet) {
		p.addressReply(packet)
		return Outcome{}, true
	}
	return p.deliverToSoftware(packet)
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
	reply.SourceQP, reply.DestQP = reply.DestQP, reply.SourceQP
	reply.Port = p.Num
	reply.Local = false
	reply.Unpadded = 0
	if reply.GRH != nil {
		back := *reply.GRH
		back.Source, back.Dest = back.Dest, back.Source
		reply.GRH = &back
	}
	if !reply.isSMP() {
		reply.PKey = p.matchingPKey(reply.PKey)
	}
	p.Node.Fabric.tap(p, reply, "")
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
