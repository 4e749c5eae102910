package topology

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
)

// connect joins the port lines into cables, once every node is known.
func (p *parser) connect() error {
	for _, c := range p.cables {
		if err := p.plugNearEnd(c); err != nil {
			return errorAt(c.at, err)
		}
	}
	for _, c := range p.cables {
		if err := p.plugFarEnd(c); err != nil {
			return errorAt(c.at, err)
		}
	}
	return nil
}

func (p *parser) plugNearEnd(c *cable) error {
	to, err := p.resolve(c)
	if err != nil {
		return err
	}
	if to == c.from {
		return errCabledToItself(to)
	}
	if c.from.port().Peer.Node != nil {
		return errCabledTwice(c.from, to)
	}
	c.from.port().Peer = to
	return nil
}

// plugFarEnd checks that the peer agrees, or else completes the cable.
func (p *parser) plugFarEnd(c *cable) error {
	near := c.from.port()
	to := near.Peer
	far := to.port()
	_, isAlias := p.Aliases[c.peer]
	var guid attrs.GUID
	if !isAlias {
		var err error
		guid, err = p.describePort(to.Node, c.peerPort)
		if err != nil {
			return err
		}
	}
	switch {
	case far.Peer.Node == nil && isAlias:
		far.Peer = c.from // naming a port offers it for a cable
	case far.Peer.Node == nil:
		p.warn(c.at, "%v does not list its cable to %v", to, c.from)
		far.Peer = c.from
		far.Rate = near.Rate
		far.GUID = cmp.Or(guid, far.GUID)
	case far.Peer != c.from:
		return errCabledTwice(to, c.from)
	case near.Rate.Width&far.Rate.Width == 0 || near.Rate.Speed&far.Rate.Speed == 0:
		p.warn(c.at, "%v and %v share no enabled width or speed, so their link stays down", c.from, to)
	}
	return nil
}

func errCabledToItself(e End) error { return fmt.Errorf("port %v is cabled to itself", e) }

func errCabledTwice(e, second End) error {
	return fmt.Errorf("port %v is cabled twice: to %v and to %v", e, e.port().Peer, second)
}

func (p *parser) resolve(c *cable) (End, error) {
	if to, ok := p.Aliases[c.peer]; ok {
		return to, nil
	}
	n := p.byID[c.peer]
	if n == nil {
		return End{}, fmt.Errorf("unknown peer %q", c.peer)
	}
	return n.end(c.peerPort.number)
}

// fillRates makes a node's free ports, and its port 0, as able as its cabled ones.
func (t *Topology) fillRates() {
	hasOwnLine := map[End]bool{}
	for _, e := range t.Aliases {
		hasOwnLine[e] = true
	}
	for _, n := range t.Nodes {
		var cabled Rate
		for _, port := range n.Ports {
			if port.Peer.Node != nil {
				cabled = cabled.union(port.Rate)
			}
		}
		for i := range n.Ports {
			port := &n.Ports[i]
			if port.Peer.Node == nil && !hasOwnLine[End{Node: n, Port: attrs.PortNum(i)}] {
				port.Rate = port.Rate.union(cabled)
			}
		}
	}
}

// checkReach warns if the cables form more than one subnet. Only switches pass
// SMPs on, so each port of another node counts apart.
func (t *Topology) checkReach() {
	island := make([]*Node, len(t.Nodes)) // for each switch, the first that it is joined to
	var islands []*Node
	for _, n := range t.Nodes {
		if n.Type == attrs.Switch && island[n.Index] == nil {
			islands = append(islands, n)
			markIsland(n, island)
		}
	}
	if len(islands) < 2 {
		return
	}
	const effect = "a manager will see only one part of the fabric"
	for _, n := range t.Nodes {
		switches := slices.Collect(n.neighborSwitches)
		for _, other := range switches {
			if island[other.Index] != island[switches[0].Index] {
				t.warn(n.At, "only the ports of %q join %q to %q, and only a switch forwards: %s", n.ID, switches[0].ID, other.ID, effect)
				return
			}
		}
	}
	if len(t.Commands) == 0 { // which may add cables
		t.warn(islands[1].At, "nothing joins %q to %q: %s", islands[1].ID, islands[0].ID, effect)
	}
}

func markIsland(first *Node, island []*Node) {
	island[first.Index] = first
	queue := []*Node{first}
	for len(queue) > 0 {
		n := queue[0]
		queue = queue[1:]
		for neighbor := range n.neighborSwitches {
			if island[neighbor.Index] == nil {
				island[neighbor.Index] = first
				queue = append(queue, neighbor)
			}
		}
	}
}

func (n *Node) neighborSwitches(yield func(*Node) bool) {
	for _, port := range n.Ports {
		peer := port.Peer.Node
		if peer != nil && peer.Type == attrs.Switch && !yield(peer) {
			return
		}
	}
}
