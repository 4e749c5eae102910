package fabric

import (
	"encoding/binary"
	"maps"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Multicast sends a data packet to a multicast LID, and returns where each copy ends.
func (f *Fabric) Multicast(from *Port, p *Packet) (ends []Outcome) {
	f.runToCompletion(func() Outcome {
		if from.Node.off {
			ends = []Outcome{f.drop(from, p, PoweredOff)}
			return ends[0]
		}
		p.SLID = from.State().LID
		f.tap(from, p, "")
		ends = f.replicate(from, p)
		return Outcome{}
	})
	return ends
}

// replicate sends a multicast packet from an end port, or on from a switch port
// that it came in by. It returns where each copy ends: one at least.
func (f *Fabric) replicate(from *Port, p *Packet) []Outcome {
	r := replication{fabric: f, packet: p, visited: map[*Node]bool{}}
	if from.Node.IsSwitch() {
		r.copyInSwitch(from)
	} else {
		r.sendCopy(from, from)
	}
	return r.ends
}

// replication is the way of one multicast packet.
type replication struct {
	fabric  *Fabric
	packet  *Packet
	visited map[*Node]bool
	ends    []Outcome
}

func (r *replication) copyInSwitch(in *Port) {
	if r.visited[in.Node] {
		r.ends = append(r.ends, r.fabric.drop(in, r.packet, RoutingLoop))
		return
	}
	r.visited[in.Node] = true
	outs := in.Node.multicastPorts(r.packet.DLID, in)
	if len(outs) == 0 {
		r.ends = append(r.ends, r.fabric.drop(in, r.packet, NoRoute))
	}
	channel := r.packet.sc
	for _, out := range outs {
		r.packet.sc = channel
		r.sendCopy(out, in)
	}
}

// sendCopy sends the packet, which came into a node by one port, out of another.
func (r *replication) sendCopy(out, in *Port) {
	next := out
	if out.Num != 0 {
		far, outcome := out.transmit(r.packet, in)
		if far == nil {
			r.ends = append(r.ends, outcome)
			return
		}
		next = far
	}
	if next != next.End() {
		r.copyInSwitch(next)
		return
	}
	outcome, _ := next.receive(r.packet)
	r.ends = append(r.ends, outcome)
}

// A multicast table has one mask of ports for each group.
const (
	PortsPerMask = 16
	MaskSize     = 2
)

// MulticastGroups returns how many entries of a switch's multicast table are in force.
func (n *Node) MulticastGroups() int {
	groups := int(n.Info.MulticastCap)
	if top := n.State().MulticastTop; top != 0 {
		groups = min(groups, int(top)-int(attrs.FirstMulticastLID)+1)
	}
	return max(groups, 0)
}

// multicastPorts returns the ports, other than in, that a switch copies a group's packets to.
func (n *Node) multicastPorts(mlid attrs.LID, in *Port) (ports []*Port) {
	group := int(mlid - attrs.FirstMulticastLID)
	if group >= n.MulticastGroups() {
		return nil
	}
	entry := n.Fabric.scratch[:MaskSize]
	offset := group * MaskSize
	for i := range n.ports {
		p := &n.ports[i]
		if p.Num%PortsPerMask == 0 {
			table := hw.Table{Kind: hw.Multicast, Index: uint8(p.Num / PortsPerMask)}
			if err := n.Chip.ReadTable(table, offset, entry); err != nil {
				return ports
			}
		}
		isMember := binary.BigEndian.Uint16(entry)&(1<<(p.Num%PortsPerMask)) != 0
		if isMember && p != in {
			ports = append(ports, p)
		}
	}
	return ports
}

// NoteGroup records the multicast LID that the SA gave an end port for a group.
// 0 says that the port has left it.
func (p *Port) NoteGroup(group attrs.GID, mlid attrs.LID) {
	rare := p.extra()
	if mlid == 0 {
		delete(rare.groups, group)
		return
	}
	if rare.groups == nil {
		rare.groups = map[attrs.GID]attrs.LID{}
	}
	rare.groups[group] = mlid
}

// JoinedGroups returns a copy of what NoteGroup has recorded.
func (p *Port) JoinedGroups() map[attrs.GID]attrs.LID {
	if p.rare == nil || p.Node.off {
		return nil
	}
	return maps.Clone(p.rare.groups)
}
