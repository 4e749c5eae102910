package softswitch

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/hw/internal/ud"
)

// openTransport opens the rings by which packets come up, and the socket by
// which they leave.
func (s *Switch) openTransport() error {
	var err error
	s.socket, err = netdev.OpenSocket()
	if err != nil {
		return err
	}
	s.closers.Add(s.socket)
	s.rings, err = tc.OpenRings(s.objects.Smps, s.objects.General, s.objects.BadKeys, s.ready.Notify, &s.closers)
	return err
}

// Receive implements hw.Transport.
func (s *Switch) Receive(p *hw.Packet) (bool, error) {
	if s.looped != nil {
		buffer := p.MAD[:0]
		*p = *s.looped
		p.MAD = append(buffer, p.MAD...)
		s.looped = nil
		return true, nil
	}
	return s.receiveFrom(s.rings.SMPs, p)
}

// ReceiveGeneral implements hw.GeneralServices.
func (s *Switch) ReceiveGeneral(p *hw.Packet) (bool, error) { return s.receiveFrom(s.rings.General, p) }

func (s *Switch) receiveFrom(ring *tc.Ring, p *hw.Packet) (bool, error) {
	if ok, err := ring.Next(&s.received); !ok {
		return false, err
	}
	arrival := attrs.PortNum(s.received.Tag)
	frame := s.received.Frame()
	var d attrs.Datagram
	if encap.ParseIB(frame, &d) != nil || !ud.ToMAD(&d, arrival, p) {
		// Come back for the rest, so that a flood of bad frames holds nothing else up.
		s.own[arrival].malformed.Add(1)
		s.ready.Notify()
		return false, nil
	}
	s.own[0].received.count(encap.PacketIB(frame))
	s.askerGRH = d.GRH
	return true, nil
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
		s.looped = new(*p)
		s.looped.MAD = slices.Clone(p.MAD)
		s.ready.Notify()
		return nil
	}
	return s.transmit(out, p)
}

// transmit sends a packet of port 0's out of another port. As in any switch, it is
// lost without an error if there is no such port, or its state does not pass it.
func (s *Switch) transmit(out attrs.PortNum, p *hw.Packet) error {
	port, err := s.base.Port(out)
	if err != nil {
		return nil
	}
	isSMP := p.MAD.Class().IsSMP()
	if port.Phys != attrs.LinkUp || (!isSMP && port.State != attrs.Active) {
		s.own[out].discarded++
		return nil
	}
	d := ud.FromMAD(p)
	d.GRH = ud.ReplyGRH(p, s.askerGRH)
	link := &s.cables[out].link
	s.frame = encap.AppendIB(s.frame[:0], link.MAC, d)
	s.own[0].sent.count(encap.PacketIB(s.frame))
	s.own[out].sent.count(encap.PacketIB(s.frame))
	return s.socket.Send(link.Index, s.frame)
}

// route looks a LID up in the linear table.
func (s *Switch) route(lid attrs.LID) attrs.PortNum {
	node, _ := s.base.Node()
	if !lid.IsUnicast() || lid > node.LinearTop {
		return attrs.NoRoute
	}
	var entry [1]byte
	if err := s.ReadTable(hw.Table{Kind: hw.Linear}, int(lid), entry[:]); err != nil {
		return attrs.NoRoute
	}
	return attrs.PortNum(entry[0])
}
