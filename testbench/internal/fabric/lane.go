package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// assignLane gives a packet the VL on which it leaves by p, having come into
// the node by the port in. It reports whether that VL is in operation.
func (p *Port) assignLane(packet *Packet, in *Port, operational attrs.VLs) bool {
	if p.isOmniPath() {
		return p.assignOmniPathLane(packet, in)
	}
	table := hw.Table{Kind: hw.SLtoVL, Port: p.Num}
	if p.Node.IsSwitch() {
		table.Index = uint8(in.Num)
	}
	lanes := p.Node.Fabric.scratch[:len(attrs.SLtoVLTable{})]
	if !p.Node.Info.Has(hw.SLMapping) || p.Node.Chip.ReadTable(table, 0, lanes) != nil {
		packet.vl = 0
		return true
	}
	const slMask = 15
	packet.vl = (*attrs.SLtoVLTable)(lanes).VL(int(packet.SL & slMask))
	return int(packet.vl) < dataLanes(operational)
}

// DataLanes returns how many data VLs the port has in operation.
func (p *Port) DataLanes() uint8 {
	if p.isOmniPath() {
		return p.linkSettings().OperationalVL()
	}
	return uint8(dataLanes(p.State().OperationalVLs))
}

// dataLanes counts VL 0 even on a chip that has no OperationalVLs.
func dataLanes(code attrs.VLs) int { return max(code.Count(), 1) }

// assignOmniPathLane maps the SL to a service channel at the sender, that to
// the next at each switch, and the channel to a VL. Only an adapter refuses.
func (p *Port) assignOmniPathLane(packet *Packet, in *Port) bool {
	n := p.Node
	if in == in.End() {
		packet.sc = n.tableEntry(hw.Table{Kind: hw.SLtoSC, Port: in.Num}, packet.SL)
	} else {
		packet.sc = n.tableEntry(hw.Table{Kind: hw.SCtoSC, Port: p.Num, Index: uint8(in.Num)}, packet.sc)
	}
	packet.vl = n.tableEntry(hw.Table{Kind: hw.SCtoVLt, Port: p.Num}, packet.sc)
	return n.IsSwitch() || packet.vl < p.linkSettings().OperationalVL()
}

// tableEntry looks a byte up in a map. An index that the map lacks stays as it is.
func (n *Node) tableEntry(table hw.Table, index uint8) uint8 {
	entry := n.Fabric.scratch[:1]
	if err := n.Chip.ReadTable(table, int(index), entry); err != nil {
		return index
	}
	return entry[0]
}
