package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// transmit sends a packet over p's cable. The packet came into the node by the
// port in. It returns the far port, or else nil and what became of the packet.
func (p *Port) transmit(packet *Packet, in *Port) (*Port, Outcome) {
	if packet.isSMP() && packet.SL == 0 && p.faultless {
		packet.Local = false
		return p.transmitUnchecked(packet.asFlow()), Outcome{}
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

// reviewLink follows a change in p's link, or in what is at its ends.
func (p *Port) reviewLink() {
	if !p.up || p.peer == nil || p.isOmniPath() {
		p.faultless = false
		return
	}
	countsInChip := p.Node.External || p.peer.Node.External
	p.faultless = !countsInChip && p.peer.Errors().Percent == 0
}

// transmitUnchecked sends an SMP over a faultless link, and returns the far port.
func (p *Port) transmitUnchecked(smp flow) *Port {
	far := p.peer
	p.smps.sent.add(smp)
	far.smps.received.add(smp)
	return far
}

// egress checks and counts a packet that is about to leave by p.
func (p *Port) egress(packet *Packet, in *Port) Reason {
	if !p.up {
		p.count(hw.InactiveDiscards)
		return LinkDown
	}
	if !packet.isSMP() {
		if why := p.checkDataEgress(packet, in); why != "" {
			return why
		}
	}
	packet.Local = false
	p.countPacket(&outbound, packet)
	return ""
}

func (p *Port) checkDataEgress(packet *Packet, in *Port) Reason {
	state := p.State()
	if state.State != attrs.Active {
		p.count(hw.InactiveDiscards)
		return NotActive
	}
	if state.EnforceOutbound && p.matchingPKey(packet.PKey) == 0 {
		p.count(hw.XmitConstraintErrors)
		p.raiseBadKey(hw.BadPKey, packet)
		return BadPKey
	}
	if !p.assignLane(packet, in, state.OperationalVLs) {
		in.count(hw.VLMappingErrors)
		return NoVL
	}
	if len(packet.Payload) > payloadLimit(state.NeighborMTU) {
		p.count(hw.NeighborMTUDiscards)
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
	p.countPacket(&inbound, packet)
	if packet.isSMP() && (!p.isOmniPath() || !p.Node.IsSwitch()) {
		return "" // only Omni-Path's switches hold an SMP to a P_Key
	}
	state := p.State()
	if !packet.isSMP() && state.State < attrs.Armed {
		return NotActive
	}
	if !packet.isSMP() && !p.isOmniPath() && int(packet.vl) >= dataLanes(state.OperationalVLs) {
		p.count(hw.MalformedPacketErrors)
		return NoVL
	}
	if state.EnforceInbound && !p.neighborMaySend(packet.PKey) {
		p.count(hw.RcvConstraintErrors)
		p.raiseBadKey(hw.BadPKey, packet)
		return BadPKey
	}
	return ""
}
