package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/saved"
)

// tableKinds is a set with one bit for each hw.TableKind.
type tableKinds uint32

// KnowsTables is false if the node came from a file that lacks a part of these
// tables that packets use. Once a manager has set anything at the node, or its
// power has been off, the tables are the bench's own.
func (n *Node) KnowsTables(kind hw.TableKind) bool { return n.unknown&(1<<kind) == 0 }

// LeadsToUnknown reports whether p has a link to something that the bench does
// not hold: through an uplink, or to a node that a file does not know.
func (p *Port) LeadsToUnknown() bool {
	if p.Cabled() {
		return p.up && p.peer == nil
	}
	return p.rare != nil && p.rare.peerUnknown
}

// noteUnknown records what a file lacks of a node whose links have been restored.
func (n *Node) noteUnknown(from *saved.Node) {
	for _, p := range n.Ports() {
		if from.Port(p.Num).PeerUnknown {
			p.extra().peerUnknown = true
		}
	}
	missing := map[hw.TableKind]int{}
	for table := range n.Info.Tables() {
		if n.usedBytes(table) > 0 {
			missing[table.Kind]++
		}
	}
	for i := range from.Tables {
		tables := &from.Tables[i]
		missing[tables.First.Kind] -= n.countKnown(tables)
	}
	for kind, count := range missing {
		if count > 0 {
			n.unknown |= 1 << kind
		}
	}
}

// countKnown counts the tables of a range that are in use, and known as far as they are.
func (n *Node) countKnown(tables *saved.TableRange) (count int) {
	for table := range tables.All() {
		used := n.usedBytes(table)
		hasGap := len(tables.Unknown) > 0 && tables.Unknown[0].Start < used
		if used > 0 && !hasGap {
			count++
		}
	}
	return count
}

// usedBytes returns how much of a table's start can decide the way of a packet.
func (n *Node) usedBytes(t hw.Table) int {
	size := n.Info.TableSize(t)
	if size == 0 {
		return 0
	}
	switch t.Kind {
	case hw.Linear:
		return min(size, int(n.State().LinearTop)+1)
	case hw.Multicast:
		return min(size, n.MulticastGroups()*MaskSize)
	case hw.PKeys:
		if n.Port(t.Port).checksPKeys() {
			return size
		}
	case hw.SLtoVL, hw.SCtoSC:
		comesByCable := !n.IsSwitch() || n.Port(attrs.PortNum(t.Index)).up
		if n.Port(t.Port).up && comesByCable {
			return size
		}
	case hw.SLtoSC, hw.SCtoVLt:
		if n.Port(t.Port).up {
			return size
		}
	}
	return 0
}

func (p *Port) checksPKeys() bool {
	if p == p.End() {
		return p.up || p.Num == 0
	}
	state := p.State()
	return p.up && (state.EnforceInbound || state.EnforceOutbound)
}
