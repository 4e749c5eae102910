package cable

import (
	"encoding/binary"
	"net"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/ud"
)

const (
	// queueLength is how many SMPs may wait for the agent, and how many other packets.
	queueLength = 512
	// maxForwarded bounds the packets that one call to receive passes on or drops.
	maxForwarded = 16

	portsPerMask = 16
	maskSize     = 2
)

// arrival is a datagram that has come in by a port.
type arrival struct {
	port     attrs.PortNum
	datagram attrs.Datagram
}

// enqueue drops a datagram that finds its queue full. Any goroutine may call it.
func (n *Node) enqueue(port attrs.PortNum, d *attrs.Datagram) {
	queue := n.others
	if d.DestQP == 0 {
		queue = n.smps
	}
	in := arrival{port: port, datagram: *d}
	in.datagram.Payload = slices.Clone(d.Payload)
	select {
	case queue <- in:
		n.ready.Notify()
	default:
	}
}

// Receive implements hw.Transport.
func (n *Node) Receive(p *hw.Packet) (bool, error) { return n.receive(n.smps, p) }

// ReceiveGeneral implements hw.GeneralServices. It is also where a switch
// forwards all but SMPs.
func (n *Node) ReceiveGeneral(p *hw.Packet) (bool, error) { return n.receive(n.others, p) }

func (n *Node) receive(queue <-chan arrival, p *hw.Packet) (bool, error) {
	for range maxForwarded {
		select {
		case <-n.closed:
			return false, net.ErrClosed
		case in := <-queue:
			received, err := n.take(&in, p)
			if err != nil {
				n.ready.Notify() // more may wait
			}
			if received || err != nil {
				return received, err
			}
		default:
			return false, nil
		}
	}
	n.ready.Notify() // come back for the rest
	return false, nil
}

// take copies a MAD for this node into p, and forwards or drops any other packet.
func (n *Node) take(in *arrival, p *hw.Packet) (bool, error) {
	d := &in.datagram
	if l := n.link(in.port); l != nil {
		if l.follow() { // the packet may have come right behind its link
			n.noteChange(l.number)
		}
		if !l.admits(d) {
			return false, nil
		}
	}
	if n.info.Type == attrs.Switch && d.DestQP != 0 && d.DLID.IsMulticast() {
		return false, n.replicate(in)
	}
	out, err := n.route(in.port, d.DLID)
	if err != nil {
		return false, err
	}
	if out != 0 {
		if out != in.port {
			n.transmit(out, d)
		}
		return false, nil
	}
	n.askerGRH = d.GRH
	return ud.ToMAD(d, in.port, p), nil
}

// admits lets SMPs in from Init on, and other packets from Armed on.
func (l *link) admits(d *attrs.Datagram) bool {
	if d.DestQP == 0 {
		return l.state >= attrs.Init
	}
	return l.state >= attrs.Armed
}

// route returns the port by which a packet at a port goes on, which is 0 if it
// has arrived.
func (n *Node) route(at attrs.PortNum, dlid attrs.LID) (attrs.PortNum, error) {
	if dlid == attrs.PermissiveLID {
		return 0, nil
	}
	end, err := n.device.Port(n.info.EndPort(at))
	if err != nil {
		return attrs.NoRoute, err
	}
	if end.OwnsLID(dlid) {
		return 0, nil
	}
	if n.info.Type != attrs.Switch {
		return at, nil
	}
	node, err := n.device.Node()
	if err != nil || dlid > node.LinearTop || uint32(dlid) >= n.info.LinearCap {
		return attrs.NoRoute, err
	}
	var entry [1]byte
	err = n.device.ReadTable(hw.Table{Kind: hw.Linear}, int(dlid), entry[:])
	return attrs.PortNum(entry[0]), err
}

// replicate sends a packet out of the other ports of its multicast group.
func (n *Node) replicate(in *arrival) error {
	index := int(in.datagram.DLID - attrs.FirstMulticastLID)
	if index >= int(n.info.MulticastCap) {
		return nil
	}
	for _, l := range n.links {
		if l == nil || l.number == in.port {
			continue
		}
		var mask [maskSize]byte
		table := hw.Table{Kind: hw.Multicast, Index: uint8(l.number / portsPerMask)}
		if err := n.device.ReadTable(table, index*maskSize, mask[:]); err != nil {
			return err
		}
		if binary.BigEndian.Uint16(mask[:])&(1<<(l.number%portsPerMask)) != 0 {
			n.transmit(l.number, &in.datagram)
		}
	}
	return nil
}

// transmit loses a packet unless the port has a cable, and a state that passes it.
func (n *Node) transmit(out attrs.PortNum, d *attrs.Datagram) {
	l := n.link(out)
	if l != nil && (d.DestQP == 0 || l.state == attrs.Active) {
		l.end.Send(d)
	}
}

// Send implements hw.Transport. A packet for software on this node is dropped.
func (n *Node) Send(p *hw.Packet) error {
	if p.Local {
		return nil
	}
	d := ud.FromMAD(p)
	d.GRH = ud.ReplyGRH(p, n.askerGRH)
	out := p.Port
	if p.DLID != attrs.PermissiveLID && p.Port == n.info.EndPort(p.Port) {
		var err error
		out, err = n.route(p.Port, p.DLID)
		if err != nil {
			return err
		}
	}
	if out == 0 {
		n.enqueue(p.Port, d) // it is for this very port
	} else {
		n.transmit(out, d)
	}
	return nil
}
