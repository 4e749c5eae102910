package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// leave moves a packet from the node that addressed it to the port by which it
// enters the node that it is for. It returns nil if it gets to none.
func (f *Fabric) leave(n *Node, p *Packet) (*Port, Outcome) {
	out := n.Port(p.Port)
	if p.DLID != attrs.PermissiveLID {
		if state := out.End().State(); state.OwnsLID(p.DLID) {
			return out.End(), Outcome{}
		}
		if out.Num == 0 {
			return f.forward(out, p)
		}
	}
	in, outcome := out.cross(p, out)
	if in == nil {
		return nil, outcome
	}
	return f.forward(in, p)
}

// forward is leave for a packet that has come in by a port.
func (f *Fabric) forward(in *Port, p *Packet) (*Port, Outcome) {
	if p.DLID == attrs.PermissiveLID {
		return relay(in, p)
	}
	// Forwarding depends on the DLID alone, so meeting a switch twice is a loop.
	for range f.switches + 1 {
		if !in.Node.IsSwitch() {
			if state := in.State(); !state.OwnsLID(p.DLID) {
				in.count(Misaddressed)
				return nil, f.drop(in, p, WrongLID)
			}
			return in, Outcome{}
		}
		out := in.Node.Route(p.DLID)
		if out == nil {
			in.count(Unroutable)
			return nil, f.drop(in, p, NoRoute)
		}
		if out.Num == 0 {
			return in, Outcome{}
		}
		var outcome Outcome
		if in, outcome = out.cross(p, in); in == nil {
			return nil, outcome
		}
	}
	in.count(Looped)
	return nil, f.drop(in, p, RoutingLoop)
}

// Route returns the port that a switch's linear table gives for a LID, or nil.
func (n *Node) Route(lid attrs.LID) *Port {
	entry := n.Fabric.scratch[:1]
	if !lid.IsUnicast() || lid > n.State().LinearTop || n.Chip.ReadTable(hw.Table{Kind: hw.Linear}, int(lid), entry) != nil {
		return nil
	}
	return n.Port(attrs.PortNum(entry[0]))
}

// cross sends a packet, which came into the node by from, over p's cable. It
// returns the far port, or nil.
func (p *Port) cross(packet *Packet, from *Port) (*Port, Outcome) {
	if packet.isSMP() && p.isClear() {
		return p.pass(packet), Outcome{}
	}
	f := p.Node.Fabric
	if why := p.exit(packet, from); why != "" {
		return nil, f.drop(p, packet, why)
	}
	if p.peer == nil {
		p.wire().Transmit(packet)
		return nil, Outcome{}
	}
	if why := p.peer.enter(packet); why != "" {
		return nil, f.drop(p.peer, packet, why)
	}
	return p.peer, Outcome{}
}

// isClear reports the usual case, in which exit and enter would only count an SMP.
func (p *Port) isClear() bool {
	return p.up && p.peer != nil && p.peer.Errors().Percent == 0 && !p.isOmniPath()
}

// pass is cross for an SMP and a clear cable.
func (p *Port) pass(smp *Packet) *Port {
	far, words := p.peer, smp.words()
	p.traffic[XmitPackets]++
	p.traffic[XmitWords] += words
	far.traffic[RcvPackets]++
	far.traffic[RcvWords] += words
	smp.Local = false
	return far
}

// exit checks and counts a packet that is about to leave by p.
func (p *Port) exit(packet *Packet, from *Port) Reason {
	if !p.up {
		p.count(InactiveDiscards)
		return LinkDown
	}
	if !packet.isSMP() {
		switch state := p.State(); {
		case state.State != attrs.Active:
			p.count(InactiveDiscards)
			return NotActive
		case state.EnforceOutbound && p.admitting(packet.PKey) == 0:
			p.count(XmitConstraintErrors)
			p.raiseBadKey(hw.BadPKey, packet)
			return BadPKey
		case !p.hasLane(packet.SL, from, state.OperationalVLs):
			from.count(Unmapped)
			return NoVL
		}
	}
	packet.Local = false
	p.countPacket(XmitPackets, XmitWords, MulticastXmitPackets, packet)
	return ""
}

// enter checks and counts a packet that has come in by p.
func (p *Port) enter(packet *Packet) Reason {
	packet.Port, packet.Local = p.Num, false
	if p.rare != nil && p.damages() {
		return Damaged
	}
	p.countPacket(RcvPackets, RcvWords, MulticastRcvPackets, packet)
	if packet.isSMP() {
		return p.checkSMP(packet)
	}
	switch state := p.State(); {
	case state.State < attrs.Armed:
		return NotActive
	case state.EnforceInbound && !p.maySend(packet.PKey):
		p.count(RcvConstraintErrors)
		p.raiseBadKey(hw.BadPKey, packet)
		return BadPKey
	}
	return ""
}

// hasLane reports whether the SL maps to a VL that is in operation.
func (p *Port) hasLane(sl uint8, from *Port, operational attrs.VLs) bool {
	if p.isOmniPath() {
		return p.Node.IsSwitch() || p.mapsToLane(sl)
	}
	table, lanes := hw.Table{Kind: hw.SLtoVL, Port: p.Num}, p.Node.Fabric.scratch[:8]
	if p.Node.IsSwitch() {
		table.Index = uint8(from.Num)
	}
	if p.Node.Info.TableSize(table) == 0 || p.Node.Chip.ReadTable(table, 0, lanes) != nil {
		return true
	}
	return int((*attrs.SLtoVLTable)(lanes).VL(int(sl&15))) < min(1<<operational>>1, 15)
}
