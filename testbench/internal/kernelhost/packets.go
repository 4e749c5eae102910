package kernelhost

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/testbench/internal/fabric"
)

// toKernel takes every packet that the port has for software. The kernel's MAD
// layer accepts a directed route that the node has stepped to its end.
func (p *port) toKernel(packet *fabric.Packet) bool {
	a := p.adapter
	a.pushState()
	if p.isAboutQuestion(packet.MAD) {
		p.answer(verdictOn(packet.MAD), packet.MAD)
		return true
	}
	d := packet.Datagram()
	if len(d.Payload) > kernelmsg.MaxPayload {
		return true
	}
	class := framed.Data
	if d.DestQP == 0 {
		class = framed.SMP
	}
	a.buffer = kernelmsg.AppendPacket(a.buffer[:0], p.end.Num, &d)
	a.driver.Send(class, a.buffer)
	return true
}

func (p *port) takePacket(message []byte) error {
	d, err := kernelmsg.ParsePacket(message)
	if err != nil {
		return err
	}
	packet := fabric.FromDatagram(&d)
	isSMP := d.DestQP == 0
	// Only QP 0 sends on the management lane, which reaches no other QP.
	if isSMP != (d.SourceQP == 0) {
		return nil
	}
	if isSMP && !packet.MAD.Valid() {
		return nil
	}
	if isSMP && p.adapter.passUp != nil {
		p.adapter.passUp.send(p.end.Num, packet.Packet)
		return nil
	}
	if isSMP && packet.MAD.IsDirected() {
		undoFirstStep(packet.MAD)
	}
	p.end.Node.Fabric.Send(p.end, packet)
	return nil
}

// undoFirstStep is for a directed route that the kernel sends. The node takes that
// step itself. See handle_outgoing_dr_smp in Linux.
func undoFirstStep(m attrs.MAD) {
	if !directed.StartsDirected(m) {
		return
	}
	if m.Returning() {
		m.SetHopPointer(m.HopPointer() + 1)
	} else {
		m.SetHopPointer(m.HopPointer() - 1)
	}
}

// takeQuestion gives the node a MAD that its own host has for it. The kernel asks
// one at a time.
func (p *port) takeQuestion(message []byte) error {
	question := new(kernelmsg.LocalMAD)
	if err := kernelmsg.Decode(message, question); err != nil {
		return err
	}
	p.question = question
	m := attrs.MAD(question.MAD[:])
	switch {
	case !m.Valid() || m.Method() == attrs.MethodGetResp || m.Method() == attrs.MethodTrap:
		p.answer(kernelmsg.PassUp, nil)
	case !m.IsDirected():
		p.answerQuery(m)
	default:
		packet := fabric.NewPacket(hw.Packet{MAD: m, DLID: attrs.PermissiveLID, PKey: attrs.DefaultPKey})
		outcome := p.end.Node.Fabric.Send(p.end, packet)
		if p.question != nil && outcome.At != nil { // it has ended, with no reply
			p.answer(kernelmsg.Consumed, nil)
		}
	}
	return nil
}

// answerQuery is for the kernel's reading of its counters, which is no packet.
func (p *port) answerQuery(get attrs.MAD) {
	reply := p.end.Query(get)
	if reply == nil || verdictOn(reply) != kernelmsg.Reply || reply.Status() != attrs.StatusOK {
		p.answer(kernelmsg.PassUp, nil)
		return
	}
	p.answer(kernelmsg.Reply, reply)
}

// isAboutQuestion reports whether a MAD for software is the reply to the question
// that waits, or that same request, which the agent has left to a manager.
func (p *port) isAboutQuestion(m attrs.MAD) bool {
	if p.question == nil || !m.Valid() || !m.IsDirected() {
		return false
	}
	asked := attrs.MAD(p.question.MAD[:])
	return m.TID() == asked.TID() && m.HopCount() == asked.HopCount()
}

func verdictOn(m attrs.MAD) kernelmsg.Verdict {
	if m.Method() == attrs.MethodGetResp {
		return kernelmsg.Reply
	}
	return kernelmsg.PassUp
}

func (p *port) answer(verdict kernelmsg.Verdict, reply attrs.MAD) {
	answer := kernelmsg.LocalMAD{Header: p.header(kernelmsg.TypeAnswer), Verdict: verdict, Serial: p.question.Serial}
	copy(answer.MAD[:], reply)
	p.question = nil
	p.adapter.pushState()
	p.adapter.driver.Send(framed.Control, kernelmsg.Encode(&answer))
}
