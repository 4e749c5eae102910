// Package ud puts an agent's packets in unreliable datagrams, and takes them out.
package ud

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// FromMAD returns the datagram that carries a MAD, on the queue pair of its class.
func FromMAD(p *hw.Packet) *attrs.Datagram {
	d := &attrs.Datagram{SL: p.SL, SLID: p.SLID, DLID: p.DLID, Payload: p.MAD}
	if p.MAD.Class().IsSMP() {
		d.VL = attrs.ManagementVL
		d.PKey = attrs.DefaultPKey
	} else {
		d.PKey = p.PKey
		d.SourceQP = 1
		d.DestQP = p.QP
		d.QKey = attrs.GeneralQKey
	}
	return d
}

// ToMAD copies the MAD that d carries into p. It reports false if there is none,
// or it has come to the wrong queue pair for its class.
func ToMAD(d *attrs.Datagram, arrival attrs.PortNum, p *hw.Packet) bool {
	m := attrs.MAD(d.Payload)
	if d.DestQP > 1 || len(m) != attrs.MADSize || m.Class().IsSMP() != (d.DestQP == 0) {
		return false
	}
	*p = hw.Packet{
		MAD:  append(p.MAD[:0], m...),
		SLID: d.SLID,
		DLID: d.DLID,
		PKey: d.PKey,
		SL:   d.SL,
		QP:   d.SourceQP,
		QKey: d.QKey,
		Port: arrival,
	}
	return true
}

// ReplyGRH returns the global route header for p, given that of the last request.
// It is nil unless p is a response on QP 1 and that request had one.
func ReplyGRH(p *hw.Packet, request *attrs.GRH) *attrs.GRH {
	if request == nil || p.MAD.Class().IsSMP() || !p.MAD.Method().IsResponse() {
		return nil
	}
	reply := *request
	reply.Source = request.Dest
	reply.Dest = request.Source
	return &reply
}
