package console

import (
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

func init() {
	register(command{usage: `Route LID|"node" LID|"node"`, effect: "follow the forwarding tables", run: (*call).route})
}

// route finds a path by the tables alone; it sends nothing.
func (c *call) route() (Result, error) {
	source, err := c.address("source LID", attrs.MaxUnicastLID)
	if err != nil {
		return nil, err
	}
	destination, err := c.address("destination LID", attrs.MaxUnicastLID)
	if err != nil {
		return nil, err
	}
	if err := c.args.End(); err != nil {
		return nil, err
	}
	from, err := c.ownerOf(source)
	if err != nil {
		return nil, err
	}
	to, err := c.ownerOf(destination)
	if err != nil {
		return nil, err
	}
	route := &result.Route{From: portName(from), FromLID: source.lid, To: portName(to), ToLID: destination.lid}
	route.Hops, err = followTables(from, to, destination.lid)
	route.Arrives = err == nil
	return route, err
}

// followTables returns the hops from one end port to another, as far as they go.
func followTables(from, to *fabric.Port, lid attrs.LID) ([]result.Hop, error) {
	hops := []result.Hop{}
	visited := map[*fabric.Node]bool{}
	at := from
	for at != to {
		n := at.Node
		out := at
		if n.IsSwitch() {
			out = n.Route(lid)
		}
		switch {
		case out == to && to.Num == 0:
			return hops, nil
		case out == nil:
			return hops, fmt.Errorf("%q has no route to LID %d", n.ID, lid)
		case visited[n]:
			return hops, fmt.Errorf("the route loops back to %q", n.ID)
		case out.Num == 0 || !n.IsSwitch() && len(hops) > 0:
			return hops, fmt.Errorf("the route ends at %v, which does not have LID %d", out, lid)
		case out.Peer() == nil || out.State().State != attrs.Active:
			return hops, fmt.Errorf("the route leaves by %v, which is %v", out, out.State().State)
		case out.Peer().State().State < attrs.Armed:
			return hops, fmt.Errorf("the route enters by %v, which is %v", out.Peer(), out.Peer().State().State)
		}
		visited[n] = true
		at = out.Peer()
		hops = append(hops, result.Hop{Out: portName(out), In: portName(at)})
	}
	return hops, nil
}

// ownerOf returns the end port that has an address.
func (c *call) ownerOf(a address) (*fabric.Port, error) {
	if a.port != nil {
		return a.port, nil
	}
	lid := a.lid
	var owner *fabric.Port
	managed := false
	for _, n := range c.Fabric.Nodes {
		for _, p := range n.Ports() {
			if p != p.End() {
				continue
			}
			state := p.State()
			managed = managed || state.SMLID != 0
			if owner == nil && state.OwnsLID(lid) {
				owner = p
			}
		}
	}
	if !managed {
		return nil, errors.New("no LIDs or routes are set yet: run a subnet manager first")
	}
	if owner == nil {
		return nil, fmt.Errorf("no port has LID %d", lid)
	}
	return owner, nil
}
