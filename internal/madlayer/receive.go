package madlayer

import (
	"math"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Deliver offers the layer a MAD that has reached the port's software, and
// reports whether it belongs to one of its agents. It keeps no reference to it.
func (p *Port) Deliver(packet *hw.Packet) bool {
	m := packet.MAD
	if !p.understands(m) {
		return false
	}
	if m.Method() == attrs.MethodTrapRepress && agentNumber(m) < firstAgentNumber {
		m = p.restoreRepress(m)
	}
	a := p.addressee(m)
	if a == nil {
		return false
	}
	in := newMessage(p.arrivalHeader(packet), m)
	in.mad = padded(in.mad, rmppHeaderEnd)
	in.agent = a.id
	if a.kernelRMPP() && isSegment(in.mad) {
		a.receiveSegment(in)
	} else {
		a.receive(in)
	}
	return true
}

// Refuse answers a Get or Set that Deliver did not take, and ignores anything
// else. See generate_unmatched_resp.
func (p *Port) Refuse(packet *hw.Packet) {
	m := packet.MAD
	if !p.understands(m) || m.Returning() || p.IsLocalRequest(m) {
		return
	}
	if m.Method() != attrs.MethodGet && m.Method() != attrs.MethodSet {
		return
	}
	response := slices.Clone(m)
	response.Answer(attrs.StatusUnsupportedAttribute)
	sender := p.arrivalHeader(packet)
	p.transmit(&sender, response)
}

func (p *Port) understands(m attrs.MAD) bool {
	return m.Valid() && (p.OmniPath || m.BaseVersion() == attrs.VersionIB)
}

// restoreRepress gives a TrapRepress its trap's TID back. ibsim's preload library
// takes it for a request, and writes a number of its own over the agent's.
func (p *Port) restoreRepress(m attrs.MAD) attrs.MAD {
	for _, a := range p.servers {
		tid := a.ownTID(m.TID())
		if a.sends[sendKey{tid: tid, class: m.Class()}] != nil {
			m = slices.Clone(m)
			m.SetTID(tid)
			break
		}
	}
	return m
}

// addressee finds a response's agent by its TID, and a request's by registration.
func (p *Port) addressee(m attrs.MAD) *agent {
	if isResponse(m) {
		return p.agents[agentNumber(m)]
	}
	for _, a := range p.servers {
		if a.serves(m) {
			return a
		}
	}
	return nil
}

// arrivalHeader tells a program where a packet came from.
func (p *Port) arrivalHeader(packet *hw.Packet) header {
	h := header{
		qp:        queuePair(packet.MAD.Class()),
		lid:       packet.SLID,
		sl:        packet.SL,
		pkeyIndex: p.pkeyIndex(packet.PKey),
	}
	if packet.DLID != attrs.PermissiveLID {
		_, lmc := p.host.Address()
		h.pathBits = uint8(packet.DLID) & pathBitsMask(lmc)
	}
	return h
}

// pkeyIndex returns the table entry that took a packet. An Omni-Path manager
// tells full members from limited ones by it, so the same key comes first there.
func (p *Port) pkeyIndex(key attrs.PKey) uint16 {
	sameWillDo := p.OmniPath || key.Admits(key)
	// Most packets have the first key, which spares reading the rest.
	if sameWillDo && slices.Contains(p.host.PKeys(1), key) {
		return 0
	}
	table := p.host.PKeys(math.MaxUint16)
	same := slices.Index(table, key)
	if sameWillDo && same >= 0 {
		return uint16(same)
	}
	return uint16(max(slices.IndexFunc(table, key.Admits), 0))
}

// receive hands the program a whole message. See ib_mad_complete_recv.
func (a *agent) receive(in *message) {
	if isResponse(in.mad) && !a.takeResponse(in) {
		return
	}
	in.length = uint32(a.file.headerSize + len(in.mad))
	a.file.enqueue(in)
}

// takeResponse ends the send that waits for a response, and reports whether the
// program is to see it.
func (a *agent) takeResponse(in *message) bool {
	if isZeroHop(in.mad) {
		return true
	}
	if s := a.sendAnsweredBy(in); s != nil {
		s.finish()
		return true
	}
	return !a.kernelRMPP() && isSegment(in.mad) // the program does RMPP itself
}

// sendAnsweredBy returns the send that an arrival answers, or nil.
func (a *agent) sendAnsweredBy(in *message) *send {
	return a.sends[keyOf(in, !isResponse(in.mad))]
}
