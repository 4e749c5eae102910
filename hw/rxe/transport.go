package rxe

import (
	"net/netip"
	"slices"
	"sync/atomic"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
)

// route is the way back to a peer. The zero value leads to all on the link.
type route struct {
	local netip.Addr // the address that it used, unless that was a group's
	peer  encap.Endpoint
}

// Receive implements hw.Transport.
func (d *Device) Receive(p *hw.Packet) (bool, error) {
	r, ok, err := d.smps.Next()
	if !ok {
		return false, err
	}
	if dropped := d.accept(r.Frame, p); dropped != nil {
		// Come back for the rest, so that a flood of bad frames holds nothing else up.
		dropped.Add(1)
		d.bell.Ring()
		return false, nil
	}
	return true, nil
}

// accept makes the checks that rxe would have, as the program runs before it.
// It returns nil, or the counter for a frame that fails.
func (d *Device) accept(frame []byte, p *hw.Packet) *atomic.Uint64 {
	var datagram attrs.Datagram
	from, to, err := encap.ParseRoCE(frame, &datagram)
	held, _ := d.held.Port(port)
	switch {
	case err != nil || !encap.ToSMP(&datagram, port, p):
		return &d.malformed
	case !slices.ContainsFunc(d.config.Peers, func(peers netip.Prefix) bool { return peers.Contains(from.IP) }):
		return &d.wrongPeer
	case to.IP != encap.AllNodes.IP && !slices.Contains(d.view.gids, to.IP.As16()),
		p.DLID != attrs.PermissiveLID && !held.OwnsLID(p.DLID):
		return &d.wrongAddress
	}
	if d.asker = (route{peer: from}); to.IP != encap.AllNodes.IP {
		d.asker.local = to.IP
	}
	d.askedToSet = p.MAD.Method() == attrs.MethodSet && p.MAD.AttributeID() == attrs.IDPortInfo
	return nil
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
	d.frame = encap.AppendRoCE(d.frame[:0], from, way.peer, *encap.FromSMP(p))
	return d.socket.Send(link.Index, d.frame)
}
