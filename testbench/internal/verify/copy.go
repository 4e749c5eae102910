package verify

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

// island is a set of end ports that trained links and switches join.
type island []*fabric.Port

// fabricCopy is what the checks judge, and what they cannot.
type fabricCopy struct {
	subnets  []*subnet
	cutOff   []result.Port
	openEnds []result.Port
}

// copyFabric copies the islands that a manager is answerable for: those that
// have one or had one, or else the largest. No tables could reach the others.
func copyFabric(f *fabric.Fabric, checks Checks) *fabricCopy {
	c := new(fabricCopy)
	islands := findIslands(f)
	anyManaged := slices.ContainsFunc(islands, island.isManaged)
	largest := slices.MaxFunc(islands, func(a, b island) int { return cmp.Compare(len(a), len(b)) })
	for _, ends := range islands {
		if ends.isManaged() || !anyManaged && ends[0] == largest[0] {
			c.subnets = append(c.subnets, copySubnet(ends, checks))
			c.openEnds = append(c.openEnds, ends.openEnds()...)
			continue
		}
		for _, end := range ends {
			if isInUse(end) {
				c.cutOff = append(c.cutOff, portName(end))
			}
		}
	}
	return c
}

func (ends island) openEnds() (ports []result.Port) {
	for _, end := range ends {
		for _, p := range portsOf(end) {
			if p.LeadsToUnknown() {
				ports = append(ports, portName(p))
			}
		}
	}
	return ports
}

func portName(p *fabric.Port) result.Port { return result.Port{Node: p.Node.ID, Port: p.Num} }

// isInUse is false for the spare port of an adapter that has another in use.
func isInUse(end *fabric.Port) bool {
	return end.Cabled() || end.Former() != nil || end == end.Node.DefaultPort()
}

// findIslands returns the islands, each in the topology's order.
func findIslands(f *fabric.Fabric) []island {
	var islands []island
	islandOf := map[*fabric.Port]int{}
	for _, n := range f.Nodes {
		for _, p := range n.Ports() {
			if p != p.End() {
				continue
			}
			if _, marked := islandOf[p]; !marked {
				markIsland(p, len(islands), islandOf)
				islands = append(islands, nil)
			}
			islands[islandOf[p]] = append(islands[islandOf[p]], p)
		}
	}
	return islands
}

func markIsland(first *fabric.Port, index int, islandOf map[*fabric.Port]int) {
	islandOf[first] = index
	queue := []*fabric.Port{first}
	for len(queue) > 0 {
		end := queue[0]
		queue = queue[1:]
		for _, p := range portsOf(end) {
			if !p.Up() || p.Peer() == nil {
				continue
			}
			far := p.Peer().End()
			if _, marked := islandOf[far]; !marked {
				islandOf[far] = index
				queue = append(queue, far)
			}
		}
	}
}

// portsOf returns all of a switch's ports, or a host's port alone.
func portsOf(end *fabric.Port) []*fabric.Port {
	if end.Node.IsSwitch() {
		return end.Node.Ports()
	}
	return []*fabric.Port{end}
}

func (ends island) isManaged() bool {
	return len(ends) > 1 && slices.ContainsFunc(ends, func(p *fabric.Port) bool { return p.HasManager() || hasManagerLID(p) })
}

func hasManagerLID(end *fabric.Port) bool {
	state := end.State()
	return state.OwnsLID(state.SMLID)
}

func copySubnet(ends island, checks Checks) *subnet {
	s := &subnet{unknown: map[hw.TableKind][]*port{}}
	copies := map[*fabric.Port]*port{}
	for _, end := range ends {
		for _, p := range portsOf(end) {
			copies[p] = copyPort(p, checks)
		}
	}
	for original, p := range copies {
		if original.Up() {
			p.peer = copies[original.Peer()]
		}
	}
	maps := laneMaps{}
	for _, end := range ends {
		s.addEnd(end, copies[end])
		if end.Node.IsSwitch() {
			s.addSwitch(end.Node, copies, checks)
		}
		if checks.has(CreditLoops) {
			for _, p := range portsOf(end) {
				copies[p].lanes = maps.copyLanes(p)
			}
		}
	}
	for _, sw := range s.switches {
		sw.sortNeighbors()
	}
	return s
}

func (s *subnet) addEnd(original *fabric.Port, end *port) {
	s.ends = append(s.ends, end)
	if !original.Node.IsSwitch() {
		s.hosts = append(s.hosts, end)
	}
	for kind := range tableNames {
		if !original.Node.KnowsTables(kind) {
			s.unknown[kind] = append(s.unknown[kind], end)
		}
	}
	if !hasManagerLID(original) || s.sa != nil {
		return
	}
	s.manager = end
	if original.HasManager() {
		s.sa = original
	}
}

func copyPort(original *fabric.Port, checks Checks) *port {
	state := original.State()
	p := &port{
		name:            portName(original),
		state:           state.State,
		enforceInbound:  state.EnforceInbound,
		enforceOutbound: state.EnforceOutbound,
	}
	if !original.HasState() {
		p.state = attrs.Active
	}
	if original == original.End() {
		p.lid = state.LID
		p.lmc = state.LMC
		p.joined = original.JoinedGroups()
	}
	if checks.has(Partitions | CreditLoops) {
		for _, key := range original.PKeys {
			if key&^attrs.FullMember != 0 {
				p.pkeys = append(p.pkeys, key)
			}
		}
	}
	return p
}

func (s *subnet) addSwitch(n *fabric.Node, copies map[*fabric.Port]*port, checks Checks) {
	sw := &switchNode{index: len(s.switches)}
	s.switches = append(s.switches, sw)
	for _, original := range n.Ports() {
		copies[original].owner = sw
		sw.ports = append(sw.ports, copies[original])
	}
	if checks.has(needRoutes) {
		sw.routes = readTable(n, hw.Table{Kind: hw.Linear}, int(n.State().LinearTop)+1)
	}
	if checks.has(Multicast) {
		sw.copyGroups(n)
	}
}

func (s *switchNode) sortNeighbors() {
	for _, p := range s.ports {
		switch {
		case p.peer == nil:
		case p.peer.isHost():
			s.hosts = append(s.hosts, p.peer)
		default:
			s.links = append(s.links, p)
		}
	}
}

// readTable returns a table's first bytes. It returns none of a table that
// cannot be read, which then forwards nothing.
func readTable(n *fabric.Node, table hw.Table, most int) []byte {
	data := make([]byte, min(most, n.Info.TableSize(table)))
	if len(data) == 0 || n.Chip.ReadTable(table, 0, data) != nil {
		return nil
	}
	return data
}

func (s *switchNode) copyGroups(n *fabric.Node) {
	s.groups = map[attrs.LID][]*port{}
	for first := 0; first < len(s.ports); first += fabric.PortsPerMask {
		ports := s.ports[first:min(first+fabric.PortsPerMask, len(s.ports))]
		table := hw.Table{Kind: hw.Multicast, Index: uint8(first / fabric.PortsPerMask)}
		masks := readTable(n, table, n.MulticastGroups()*fabric.MaskSize)
		for group := range len(masks) / fabric.MaskSize {
			mask := binary.BigEndian.Uint16(masks[group*fabric.MaskSize:])
			if mask != 0 {
				s.addToGroup(attrs.FirstMulticastLID+attrs.LID(group), ports, mask)
			}
		}
	}
}

func (s *switchNode) addToGroup(mlid attrs.LID, ports []*port, mask uint16) {
	for bit, p := range ports {
		if mask&(1<<bit) != 0 {
			s.groups[mlid] = append(s.groups[mlid], p)
		}
	}
}
