package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// transmit sends a packet over p's cable. The packet came into the node by the
// port in. It returns the far port, or else nil and what became of the packet.
func (p *Port) transmit(packet *Packet, in *Port) (*Port, Outcome) {
	if packet.isSMP() && packet.SL == 0 && p.faultless {
		return p.transmitUnchecked(packet), Outcome{}
	}
	f := p.Node.Fabric
	if why := p.egress(packet, in); why != "" {
		return nil, f.drop(p, packet, why)
	}
	if p.peer == nil {
		p.wire().Transmit(packet)
		return nil, Outcome{}
	}
	if why := p.peer.ingress(packet); why != "" {
		return nil, f.drop(p.peer, packet, why)
	}
	return p.peer, Outcome{}
}

// reviewLink follows a change in p's link or in its peer's error rate.
func (p *Port) reviewLink() {
	p.faultless = p.up && p.peer != nil && p.peer.Errors().Percent == 0 && !p.isOmniPath()
}

// transmitUnchecked sends an SMP over a faultless link, and returns the far port.
func (p *Port) transmitUnchecked(smp *Packet) *Port {
	far := p.peer
	words := wordsAround(len(smp.MAD))
	p.smps[XmitPackets]++
	p.smps[XmitWords] += words
	far.smps[RcvPackets]++
	far.smps[RcvWords] += words
	smp.Local = false
	return far
}

// egress checks and counts a packet that is about to leave by p.
func (p *Port) egress(packet *Packet, in *Port) Reason {
	if !p.up {
		p.count(InactiveDiscards)
		return LinkDown
	}
	if !packet.isSMP() {
		if why := p.checkDataEgress(packet, in); why != "" {
			return why
		}
	}
	packet.Local = false
	p.countPacket(XmitPackets, XmitWords, MulticastXmitPackets, packet)
	return ""
}

func (p *Port) checkDataEgress(packet *Packet, in *Port) Reason {
	state := p.State()
	if state.State != attrs.Active {
		p.count(InactiveDiscards)
		return NotActive
	}
	if state.EnforceOutbound && p.matchingPKey(packet.PKey) == 0 {
		p.count(XmitConstraintErrors)
		p.raiseBadKey(hw.BadPKey, packet)
		return BadPKey
	}
	if !p.assignLane(packet, in, state.OperationalVLs) {
		in.count(Unmapped)
		return NoVL
	}
	if len(packet.Payload) > payloadLimit(state.NeighborMTU) {
		p.count(MTUDiscards)
		return TooLong
	}
	return ""
}

// payloadLimit returns an MTU in bytes.
func payloadLimit(mtu attrs.MTU) int {
	if mtu == attrs.MTU10240 {
		return 10240
	}
	return 128 << mtu
}

// ingress checks and counts a packet that has come in by p.
func (p *Port) ingress(packet *Packet) Reason {
	packet.Port = p.Num
	packet.Local = false
	if p.rare != nil && p.damages() {
		return Damaged
	}
	p.countPacket(RcvPackets, RcvWords, MulticastRcvPackets, packet)
	if packet.isSMP() && (!p.isOmniPath() || !p.Node.IsSwitch()) {
		return "" // only Omni-Path's switches hold an SMP to a P_Key
	}
	state := p.State()
	if !packet.isSMP() && state.State < attrs.Armed {
		return NotActive
	}
	if state.EnforceInbound && !p.neighborMaySend(packet.PKey) {
		p.count(RcvConstraintErrors)
		p.raiseBadKey(hw.BadPKey, packet)
		return BadPKey
	}
	return ""
}
