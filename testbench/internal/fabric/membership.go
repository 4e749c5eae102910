package fabric

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/topology"
)

// Add builds a node, which has no cables yet, into the running fabric.
func (f *Fabric) Add(spec *topology.Node) (*Node, error) {
	if _, _, err := f.Lookup(spec.ID); err == nil {
		return nil, fmt.Errorf("there is a node %q already", spec.ID)
	}
	if len(f.Nodes) >= topology.MaxNodes || f.ports+int(spec.NumPorts()) > topology.MaxPorts {
		return nil, fmt.Errorf("a fabric has at most %d nodes and %d ports", topology.MaxNodes, topology.MaxPorts)
	}
	n := f.newNodeFrom(spec)
	if err := f.checkGUIDs(n); err != nil {
		return nil, err
	}
	for _, p := range n.Ports() {
		p.detectCable()
	}
	if err := n.startAgent(); err != nil {
		return nil, err
	}
	f.enlist(n)
	return n, nil
}

// guids yields the node's own GUID, and those of its end ports.
func (n *Node) guids(yield func(attrs.GUID) bool) {
	if !yield(n.State().GUID) {
		return
	}
	for i := range n.ports {
		p := &n.ports[i]
		if p == p.End() && !yield(p.State().GUID) {
			return
		}
	}
}

func (f *Fabric) checkGUIDs(added *Node) error {
	if f.options.AllowDuplicateGUIDs {
		return nil
	}
	wanted := slices.Collect(added.guids)
	for _, n := range f.Nodes {
		for guid := range n.guids {
			if slices.Contains(wanted, guid) {
				return fmt.Errorf("%q has the GUID %v already", n.ID, guid)
			}
		}
	}
	return nil
}

// FreeGUID returns a GUID above all in the fabric, with room for any node's ports after it.
func (f *Fabric) FreeGUID() attrs.GUID {
	const lowByte = 0xff
	var highest attrs.GUID
	for _, n := range f.Nodes {
		highest = max(highest, n.State().GUID+attrs.GUID(n.Info.NumPorts))
	}
	return (highest | lowByte) + 1
}

// Removed reports whether the node has been taken out of the fabric.
func (n *Node) Removed() bool { return n.Fabric.byID[n.ID] != n }

// OnRemove calls fn with each node that is removed.
func (f *Fabric) OnRemove(fn func(*Node)) { f.onRemove.add(fn) }

// Remove pulls a node's cables and takes it out of the fabric. To programs that
// are still attached, it is off for good.
func (f *Fabric) Remove(n *Node) error {
	hasUplink := slices.ContainsFunc(n.Ports(), func(p *Port) bool { return p.wire() != nil })
	if n.External || hasUplink {
		return fmt.Errorf("%q is tied to another program, and can only be powered off", n.ID)
	}
	if len(f.Nodes) == 1 {
		return errors.New("the last node cannot be removed")
	}
	n.PowerOff()
	for _, p := range n.Ports() {
		p.Unlink()
	}
	delete(f.byID, n.ID)
	maps.DeleteFunc(f.aliases, func(_ string, p *Port) bool { return p.Node == n })
	// A command that works node by node may still hold the old list.
	f.Nodes = slices.DeleteFunc(slices.Clone(f.Nodes), func(other *Node) bool { return other == n })
	f.ports -= int(n.Info.NumPorts)
	if n.IsSwitch() {
		f.switches--
	}
	for _, fn := range f.onRemove {
		(*fn)(n)
	}
	return nil
}
