package diff

import (
	"encoding/binary"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/testbench/result"
)

// routesShown is how many changed routes of a switch are listed, unless all are asked for.
const routesShown = 8

// A multicast table has one mask of two bytes for each group and each 16 ports.
const (
	maskSize     = 2
	portsPerMask = 16
)

func (c *comparison) compareRoutes(old, now *saved.Node) {
	if old.Info.Type != attrs.Switch || now.Info.Type != attrs.Switch {
		return
	}
	change := result.Change{Kind: result.RoutesChange, Node: now.ID}
	c.compareUnicast(&change, old, now)
	c.compareMulticast(&change, old, now)
	if change.Count > 0 {
		c.add(change)
	}
}

func (c *comparison) addRoute(change *result.Change, route result.RouteChange) {
	change.Count++
	if c.allRoutes || len(change.Routes) < routesShown {
		change.Routes = append(change.Routes, route)
	}
}

func (c *comparison) compareUnicast(change *result.Change, old, now *saved.Node) {
	oldTable := old.Table(hw.Table{Kind: hw.Linear})
	newTable := now.Table(hw.Table{Kind: hw.Linear})
	if oldTable == nil || newTable == nil || old.Unknown.Has("LinearTop") || now.Unknown.Has("LinearTop") {
		c.diff.Unknown++
		return
	}
	entries := int(max(old.State.LinearTop, now.State.LinearTop)) + 1
	before := unicastRoutes(oldTable, old.State.LinearTop, entries)
	after := unicastRoutes(newTable, now.State.LinearTop, entries)
	for lid := 1; lid < entries; lid++ {
		if before[lid] == after[lid] {
			continue
		}
		if !knowsRoute(old, oldTable, lid) || !knowsRoute(now, newTable, lid) {
			c.diff.Unknown++
			continue
		}
		c.addRoute(change, result.RouteChange{LID: attrs.LID(lid), Before: portList(before[lid]), After: portList(after[lid])})
	}
}

// unicastRoutes returns a table as the switch uses it: with no route above its top.
func unicastRoutes(table *saved.TableRange, top attrs.LID, entries int) []byte {
	routes := slices.Repeat([]byte{byte(attrs.NoRoute)}, entries)
	table.Fill(routes[:top+1])
	return routes
}

func knowsRoute(n *saved.Node, table *saved.TableRange, lid int) bool {
	return lid > int(n.State.LinearTop) || table.Knows(lid)
}

func portList(entry byte) []int {
	if attrs.PortNum(entry) == attrs.NoRoute {
		return []int{}
	}
	return []int{int(entry)}
}

// multicastTables is a switch's masks, by position.
type multicastTables struct {
	node      *saved.Node
	positions []*saved.TableRange
	groups    int // that may have a port
}

func readMulticast(n *saved.Node) (tables multicastTables, known bool) {
	tables.node = n
	if n.Info.MulticastCap == 0 {
		return tables, !n.Unknown.Has("MulticastCap")
	}
	for position := range int(n.Info.NumPorts)/portsPerMask + 1 {
		table := n.Table(hw.Table{Kind: hw.Multicast, Index: uint8(position)})
		if table == nil {
			return tables, false
		}
		tables.positions = append(tables.positions, table)
		tables.groups = max(tables.groups, (len(table.Data)+1)/maskSize)
	}
	return tables, true
}

// ports returns where the switch copies a group's packets to.
func (t *multicastTables) ports(group int) (ports []int, known bool) {
	ports = []int{}
	top := t.node.State.MulticastTop
	if top != 0 && attrs.FirstMulticastLID+attrs.LID(group) > top {
		return ports, true
	}
	offset := group * maskSize
	for position, table := range t.positions {
		if !table.Knows(offset) {
			return nil, false
		}
		var entry [maskSize]byte
		copy(entry[:], table.Data[min(offset, len(table.Data)):])
		mask := binary.BigEndian.Uint16(entry[:])
		for bit := range portsPerMask {
			if mask&(1<<bit) != 0 {
				ports = append(ports, position*portsPerMask+bit)
			}
		}
	}
	return ports, true
}

func (c *comparison) compareMulticast(change *result.Change, old, now *saved.Node) {
	oldTables, oldKnown := readMulticast(old)
	newTables, newKnown := readMulticast(now)
	if !oldKnown || !newKnown {
		c.diff.Unknown++
		return
	}
	for group := range max(oldTables.groups, newTables.groups) {
		before, beforeKnown := oldTables.ports(group)
		after, afterKnown := newTables.ports(group)
		if !beforeKnown || !afterKnown {
			c.diff.Unknown++
			continue
		}
		if !slices.Equal(before, after) {
			c.addRoute(change, result.RouteChange{LID: attrs.FirstMulticastLID + attrs.LID(group), Before: before, After: after})
		}
	}
}
