package fabric

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
)

// maxCandidates is how many nodes an error lists.
const maxCandidates = 8

// Find returns the node that a user means by a name: its id, its description
// or its GUID, in that order. An alias, or the GUID of an adapter's port, gives
// that port too. If several nodes fit, the error lists them.
func (f *Fabric) Find(name string) (*Node, *Port, error) {
	node, port, notFound := f.Lookup(name)
	if notFound == nil {
		return node, port, nil
	}
	nodes := f.nodesWhere(func(n *Node) bool { return n.State().Description.String() == name })
	guid, isGUID := parseGUID(name)
	if len(nodes) == 0 && isGUID {
		nodes = f.nodesWhere(func(n *Node) bool { return n.State().GUID == guid })
	}
	if len(nodes) == 0 && isGUID {
		nodes = f.nodesWhere(func(n *Node) bool { return n.portWithGUID(guid) != nil })
		if len(nodes) == 1 && !nodes[0].IsSwitch() {
			return nodes[0], nodes[0].portWithGUID(guid), nil
		}
	}
	switch len(nodes) {
	case 0:
		return nil, nil, f.suggest(name, notFound)
	case 1:
		return nodes[0], nil, nil
	}
	return nil, nil, fmt.Errorf("%q fits %d nodes; give one's id: %s", name, len(nodes), listCandidates(nodes))
}

// suggest adds to an error the nodes whose id or description is close to a name.
func (f *Fabric) suggest(name string, notFound error) error {
	near := f.nodesWhere(func(n *Node) bool {
		description := n.State().Description.String()
		host, _, _ := strings.Cut(description, " ")
		return strings.EqualFold(n.ID, name) || strings.EqualFold(description, name) || strings.EqualFold(host, name)
	})
	if len(near) == 0 {
		return notFound
	}
	return fmt.Errorf("%w; close to it: %s", notFound, listCandidates(near))
}

func (f *Fabric) nodesWhere(fits func(*Node) bool) []*Node {
	var nodes []*Node
	for _, n := range f.Nodes {
		if fits(n) {
			nodes = append(nodes, n)
		}
	}
	return nodes
}

func (n *Node) portWithGUID(guid attrs.GUID) *Port {
	if n.IsSwitch() {
		if n.Port(0).State().GUID == guid {
			return n.Port(0)
		}
		return nil
	}
	for _, p := range n.Ports() {
		if p.State().GUID == guid {
			return p
		}
	}
	return nil
}

func parseGUID(name string) (attrs.GUID, bool) {
	digits, isHex := strings.CutPrefix(strings.ToLower(name), "0x")
	guid, err := strconv.ParseUint(digits, 16, 64)
	return attrs.GUID(guid), isHex && err == nil
}

func listCandidates(nodes []*Node) string {
	var list []string
	for _, n := range nodes[:min(len(nodes), maxCandidates)] {
		state := n.State()
		list = append(list, fmt.Sprintf("%q (%v, %q)", n.ID, state.GUID, state.Description.String()))
	}
	if len(nodes) > maxCandidates {
		list = append(list, fmt.Sprintf("and %d more", len(nodes)-maxCandidates))
	}
	return strings.Join(list, ", ")
}
