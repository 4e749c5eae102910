// Package diff compares two saved fabrics in nodes, cables, rates, LIDs and routes.
package diff

import (
	"fmt"
	"strconv"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/testbench/result"
)

// Compare returns what changed from one fabric to another. Unless allRoutes is
// set, it lists only the first few changed routes of each switch.
func Compare(before, after *saved.Fabric, allRoutes bool) *result.Diff {
	c := comparison{
		before:    newSide(before),
		after:     newSide(after),
		allRoutes: allRoutes,
		diff:      &result.Diff{Changes: []result.Change{}},
	}
	c.matchNodes()
	c.compareNodes()
	c.compareCables()
	for _, now := range after.Nodes {
		if old := c.after.match[now]; old != nil {
			c.comparePorts(old, now)
			c.compareRoutes(old, now)
		}
	}
	return c.diff
}

type comparison struct {
	before, after side
	allRoutes     bool
	diff          *result.Diff
}

// side is one of the two fabrics.
type side struct {
	*saved.Fabric
	byID  map[string]*saved.Node
	peers map[saved.End]saved.End
	match map[*saved.Node]*saved.Node // in the other fabric
}

func newSide(f *saved.Fabric) side {
	s := side{
		Fabric: f,
		byID:   map[string]*saved.Node{},
		peers:  map[saved.End]saved.End{},
		match:  map[*saved.Node]*saved.Node{},
	}
	for _, n := range f.Nodes {
		s.byID[n.ID] = n
	}
	for _, cable := range f.Cables {
		s.peers[cable.A] = cable.B
		s.peers[cable.B] = cable.A
	}
	return s
}

// identity is what two nodes must share to be the same.
type identity struct {
	guid attrs.GUID
	id   string
}

// matchNodes pairs nodes by GUID, since a snapshot and a topology give them
// different ids. The id decides among duplicate GUIDs, and for replaced hardware.
func (c *comparison) matchNodes() {
	c.matchBy(func(n *saved.Node) identity { return identity{guid: n.State.GUID, id: n.ID} })
	c.matchBy(func(n *saved.Node) identity { return identity{guid: n.State.GUID} })
	c.matchBy(func(n *saved.Node) identity { return identity{id: n.ID} })
}

func (c *comparison) matchBy(identify func(*saved.Node) identity) {
	waiting := map[identity][]*saved.Node{}
	for _, old := range c.before.Nodes {
		if c.before.match[old] == nil {
			key := identify(old)
			waiting[key] = append(waiting[key], old)
		}
	}
	for _, now := range c.after.Nodes {
		key := identify(now)
		if c.after.match[now] != nil || len(waiting[key]) == 0 || key == (identity{}) {
			continue
		}
		old := waiting[key][0]
		waiting[key] = waiting[key][1:]
		c.before.match[old] = now
		c.after.match[now] = old
	}
}

func (c *comparison) add(change result.Change) { c.diff.Changes = append(c.diff.Changes, change) }

// compare notes a change of a value that both sides know.
func (c *comparison) compare(change result.Change, bothKnow bool) {
	if !bothKnow {
		c.diff.Unknown++
		return
	}
	if change.Before != change.After {
		c.add(change)
	}
}

// nodeProperties are compared in this order. field is the name by which one is marked as unknown.
var nodeProperties = []struct {
	what, field string
	text        func(*saved.Node) string
}{
	{what: "type", text: func(n *saved.Node) string { return n.Info.Type.String() }},
	{what: "ports", text: func(n *saved.Node) string { return strconv.Itoa(int(n.Info.NumPorts)) }},
	{what: "guid", field: "GUID", text: func(n *saved.Node) string { return n.State.GUID.String() }},
	{what: "system-image", field: "SystemImageGUID", text: func(n *saved.Node) string { return n.State.SystemImageGUID.String() }},
	{what: "description", field: "Description", text: description},
	{what: "vendor", field: "VendorID", text: func(n *saved.Node) string { return fmt.Sprintf("%#x", n.Info.VendorID) }},
	{what: "device", field: "DeviceID", text: func(n *saved.Node) string { return fmt.Sprintf("%#x", n.Info.DeviceID) }},
	{what: "power", text: power},
}

func description(n *saved.Node) string { return strconv.Quote(n.State.Description.String()) }

func power(n *saved.Node) string {
	if n.Off {
		return "off"
	}
	return "on"
}

func summary(n *saved.Node) string {
	return fmt.Sprintf("%v %v %s", n.Info.Type, n.State.GUID, description(n))
}

func (c *comparison) compareNodes() {
	for _, old := range c.before.Nodes {
		if c.before.match[old] == nil {
			c.add(result.Change{Kind: result.NodeChange, Node: old.ID, Before: summary(old)})
		}
	}
	for _, now := range c.after.Nodes {
		old := c.after.match[now]
		if old == nil {
			c.add(result.Change{Kind: result.NodeChange, Node: now.ID, After: summary(now)})
			continue
		}
		for _, property := range nodeProperties {
			change := result.Change{
				Kind:   result.NodeChange,
				Node:   now.ID,
				What:   property.what,
				Before: property.text(old),
				After:  property.text(now),
			}
			c.compare(change, !old.Unknown.Has(property.field) && !now.Unknown.Has(property.field))
		}
	}
}
