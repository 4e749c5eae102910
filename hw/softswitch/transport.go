package softswitch

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
)

// Receive implements hw.Transport.
func (s *Switch) Receive(p *hw.Packet) (bool, error) {
	if looped := s.looped; looped != nil {
		looped.MAD, s.looped = append(p.MAD[:0], looped.MAD...), nil
		*p = *looped
		return true, nil
	}
	r, ok, err := s.smps.Next()
	if !ok {
		return false, err
	}
	var d attrs.Datagram
	if encap.ParseIB(r.Frame, &d) == nil && encap.ToSMP(&d, attrs.PortNum(r.Tag), p) {
		return true, nil
	}
	// Come back for the rest, so that a flood of bad frames holds nothing else up.
	s.malformed[r.Tag].Add(1)
	s.bell.Ring()
	return false, nil
}

// Send implements hw.Transport. No software runs on port 0 but the agent, so a
// local packet is dropped.
func (s *Switch) Send(p *hw.Packet) error {
	if p.Local {
		return nil
	}
	out := p.Port
	if out == 0 {
		out = s.route(p.DLID)
	}
	if out == 0 {
		looped := *p
		looped.MAD, s.looped = slices.Clone(p.MAD), &looped
		s.bell.Ring()
		return nil
	}
	if port, _ := s.base.Port(out); port.Phys != attrs.LinkUp {
		return nil
	}
	link := &s.cables[out].link
	s.frame = encap.AppendIB(s.frame[:0], link.MAC, encap.FromSMP(p))
	return s.socket.Send(link.Index, s.frame)
}

func (s *Switch) route(lid attrs.LID) attrs.PortNum {
	var entry [1]byte
	if node, _ := s.base.Node(); !lid.IsUnicast() || lid > node.LinearTop || s.ReadTable(hw.Table{Kind: hw.Linear}, int(lid), entry[:]) != nil {
		return attrs.NoRoute
	}
	return attrs.PortNum(entry[0])
}
