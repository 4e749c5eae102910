package fabric

import (
	"encoding/binary"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Multicast sends a data packet to a multicast LID, and returns where each copy ends.
func (f *Fabric) Multicast(from *Port, p *Packet) (ends []Outcome) {
	f.move(func() Outcome {
		p.SLID = from.State().LID
		f.tap(from, p, "")
		f.replicate(from, p, map[*Node]bool{}, &ends)
		return Outcome{}
	})
	return ends
}

func (f *Fabric) replicate(in *Port, p *Packet, visited map[*Node]bool, ends *[]Outcome) {
	outs := []*Port{in}
	if n := in.Node; n.IsSwitch() {
		if visited[n] {
			*ends = append(*ends, f.drop(in, p, RoutingLoop))
			return
		}
		visited[n] = true
		if outs = n.members(p.DLID, in); len(outs) == 0 {
			*ends = append(*ends, f.drop(in, p, NoRoute))
		}
	}
	for _, out := range outs {
		next, outcome := out, Outcome{}
		if out.Num != 0 {
			next, outcome = out.cross(p, in)
		}
		switch {
		case next == nil:
			*ends = append(*ends, outcome)
		case next == next.End():
			outcome, _ = f.consume(next, p)
			*ends = append(*ends, outcome)
		default:
			f.replicate(next, p, visited, ends)
		}
	}
}

// members returns the ports, other than in, that a switch copies a group's packets to.
func (n *Node) members(mlid attrs.LID, in *Port) (ports []*Port) {
	if top := n.State().MulticastTop; top != 0 && mlid > top {
		return nil
	}
	mask := n.Fabric.scratch[:2]
	for _, p := range n.Ports() {
		table := hw.Table{Kind: hw.Multicast, Index: uint8(p.Num / 16)}
		err := n.Chip.ReadTable(table, 2*int(mlid-attrs.FirstMulticastLID), mask)
		if err == nil && p != in && binary.BigEndian.Uint16(mask)>>(p.Num%16)&1 != 0 {
			ports = append(ports, p)
		}
	}
	return ports
}
