package fabric

import (
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/saved"
)

// saver copies nodes, with buffers that they share.
type saver struct {
	withKeys bool
	table    []byte
	counters []hw.Counter
	values   []uint64
}

// Save returns a copy of the whole fabric. It has M_Keys and CC_Keys only if withKeys is set.
func (f *Fabric) Save(withKeys bool) (*saved.Fabric, error) {
	s := saver{withKeys: withKeys}
	copied := new(saved.Fabric)
	for _, n := range f.Nodes {
		node, err := s.saveNode(n)
		if err != nil {
			return nil, fmt.Errorf("%q: %w", n.ID, err)
		}
		copied.Nodes = append(copied.Nodes, node)
	}
	copied.Cables = f.cables()
	return copied, nil
}

// cables lists each cable between two nodes once.
func (f *Fabric) cables() (cables []saved.Cable) {
	listed := map[*Node]bool{}
	for _, n := range f.Nodes {
		for _, p := range n.Ports() {
			far := p.peer
			if far == nil || listed[far.Node] || far.Node == n && far.Num < p.Num {
				continue
			}
			cables = append(cables, saved.Cable{
				A: saved.End{Node: n.ID, Port: p.Num},
				B: saved.End{Node: far.Node.ID, Port: far.Num},
			})
		}
		listed[n] = true
	}
	return cables
}

func (s *saver) saveNode(n *Node) (*saved.Node, error) {
	node := saved.NewNode(n.ID, n.Info)
	node.Device = n.Device
	node.Off = n.off
	node.State = n.State()
	for _, p := range n.Ports() {
		if err := s.savePort(p, node.Port(p.Num)); err != nil {
			return nil, err
		}
	}
	for table, size := range n.Info.Tables() {
		s.table = slices.Grow(s.table[:0], size)[:size]
		if err := n.Chip.ReadTable(table, 0, s.table); err != nil {
			return nil, err
		}
		if table.Kind == hw.CongestionKey && !s.withKeys {
			(*attrs.CongestionKeyInfo)(s.table).SetKey(0)
		}
		node.AddTable(table, s.table)
	}
	return node, nil
}

func (s *saver) savePort(p *Port, port *saved.Port) error {
	port.Known = true
	port.State = p.State()
	port.PeerUnknown = p.up && p.peer == nil // it is behind an uplink
	if !s.withKeys {
		port.State.MKey = 0
	}
	s.counters = p.appendMovedCounters(s.counters[:0])
	s.values = slices.Grow(s.values[:0], len(s.counters))[:len(s.counters)]
	if err := p.ReadCounters(s.counters, s.values); err != nil {
		return err
	}
	port.OtherCountersZero = true
	for i, value := range s.values {
		if value != 0 {
			port.Counters = append(port.Counters, saved.Counter{Counter: s.counters[i], Value: value})
		}
	}
	return nil
}
