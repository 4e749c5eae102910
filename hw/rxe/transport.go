package rxe

import (
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/hw/internal/ud"
)

// route is the way back to a peer. The zero value leads to all on the link.
type route struct {
	local netip.Addr // the address that it used, unless that was a group's
	peer  encap.Endpoint
}

// openTransport opens the rings by which packets come up, and the socket by
// which they leave.
func (d *Device) openTransport() error {
	var err error
	d.socket, err = netdev.OpenSocket()
	if err != nil {
		return err
	}
	d.closers.Add(d.socket)
	d.rings, err = tc.OpenRings(d.objects.Smps, d.objects.General, d.objects.BadKeys, d.ready.Notify, &d.closers)
	return err
}

// Receive implements hw.Transport.
func (d *Device) Receive(p *hw.Packet) (bool, error) { return d.receiveFrom(d.rings.SMPs, p) }

// ReceiveGeneral implements hw.GeneralServices.
func (d *Device) ReceiveGeneral(p *hw.Packet) (bool, error) { return d.receiveFrom(d.rings.General, p) }

func (d *Device) receiveFrom(ring *tc.Ring, p *hw.Packet) (bool, error) {
	if ok, err := ring.Next(&d.received); !ok {
		return false, err
	}
	if drops := d.accept(d.received.Frame(), p); drops != nil {
		// Come back for the rest, so that a flood of bad frames holds nothing else up.
		drops.Add(1)
		d.ready.Notify()
		return false, nil
	}
	return true, nil
}

// accept makes the checks that rxe would have, as the program runs before it.
// It returns nil, or the counter for a frame that fails.
func (d *Device) accept(frame []byte, p *hw.Packet) *atomic.Uint64 {
	var datagram attrs.Datagram
	from, to, err := encap.ParseRoCE(frame, &datagram)
	switch {
	case err != nil || !encap.ForSmad(&datagram) || !ud.ToMAD(&datagram, port, p):
		return &d.malformed
	case !d.isPeer(from.IP):
		return &d.wrongPeer
	case !d.ownsAddress(to.IP) || !d.ownsLID(p.DLID):
		return &d.wrongAddress
	}
	d.asker = route{peer: from}
	if to.IP != encap.AllNodes.IP {
		d.asker.local = to.IP
	}
	m := p.MAD
	d.askedToSet = m.Class().IsSMP() && m.Method() == attrs.MethodSet && m.AttributeID() == attrs.IDPortInfo
	return nil
}

func (d *Device) isPeer(ip netip.Addr) bool {
	return slices.ContainsFunc(d.config.Peers, func(peers netip.Prefix) bool { return peers.Contains(ip) })
}

func (d *Device) ownsAddress(ip netip.Addr) bool {
	return ip == encap.AllNodes.IP || slices.Contains(d.view.gids, ip.As16())
}

func (d *Device) ownsLID(lid attrs.LID) bool {
	held, _ := d.held.Port(port)
	return lid == attrs.PermissiveLID || held.OwnsLID(lid)
}

// Send implements hw.Transport. A reply goes to whoever asked. A trap goes to
// the last peer whose Set of PortInfo was answered, as that one knows the M_Key.
func (d *Device) Send(p *hw.Packet) error {
	link := &d.view.link
	if p.Local || link.Index == 0 {
		return nil
	}
	way := d.asker
	if p.MAD.Method() == attrs.MethodTrap {
		way = d.manager
	} else if d.askedToSet {
		d.manager = d.asker
	}
	from := encap.LinkLocal(link.MAC, uint64(d.view.node.GUID))
	if way.local.IsValid() {
		from.IP = way.local
	}
	if !way.peer.IP.IsValid() {
		way.peer = encap.AllNodes
	}
	d.frame = encap.AppendRoCE(d.frame[:0], from, way.peer, *ud.FromMAD(p))
	return d.socket.Send(link.Index, d.frame)
}
