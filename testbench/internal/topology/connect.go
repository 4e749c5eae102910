package topology

import (
	"fmt"

	"github.com/smad/smad/attrs"
)

// connect joins the port lines into cables, once every node is known.
func (p *parser) connect() error {
	for _, c := range p.cables {
		to, err := p.resolve(c)
		switch port := c.from.port(); {
		case err != nil:
			return lineError{c.at, err}
		case to == c.from:
			return lineError{c.at, fmt.Errorf("port %v is cabled to itself", to)}
		case port.Peer.Node != nil:
			return lineError{c.at, cabledTwice(c.from, to)}
		default:
			port.Peer = to
		}
	}
	for _, c := range p.cables {
		near := c.from.port()
		switch far := near.Peer.port(); {
		case far.Peer.Node == nil && p.Aliases[c.peer].Node != nil:
			far.Peer = c.from // naming a port offers it for a cable
		case far.Peer.Node == nil:
			p.warn(c.at, "%v does not list its cable to %v", near.Peer, c.from)
			far.Peer, far.Rate = c.from, near.Rate
			if c.peerGUID != 0 && near.Peer.Node.Type != attrs.Switch {
				far.GUID = c.peerGUID
			}
		case far.Peer != c.from:
			return lineError{c.at, cabledTwice(near.Peer, c.from)}
		case near.Rate.Width&far.Rate.Width == 0 || near.Rate.Speed&far.Rate.Speed == 0:
			p.warn(c.at, "%v and %v share no enabled width or speed, so their link stays down", c.from, near.Peer)
		}
	}
	return nil
}

func cabledTwice(e, second End) error {
	return fmt.Errorf("port %v is cabled twice: to %v and to %v", e, e.port().Peer, second)
}

func (p *parser) resolve(c cable) (End, error) {
	if to, ok := p.Aliases[c.peer]; ok {
		return to, nil
	}
	switch n := p.byID[c.peer]; {
	case n == nil:
		return End{}, fmt.Errorf("unknown peer %q", c.peer)
	case c.peerPort < 1 || c.peerPort > n.NumPorts():
		return End{}, fmt.Errorf("port %d is out of range: %q has ports 1 to %d", c.peerPort, n.ID, n.NumPorts())
	default:
		return End{n, c.peerPort}, nil
	}
}

// fillRates makes a node's free ports, and its port 0, as able as its cabled ones.
func (t *Topology) fillRates() {
	named := map[End]bool{}
	for _, e := range t.Aliases {
		named[e] = true // its own line gave it a rate
	}
	for _, n := range t.Nodes {
		var all Rate
		for _, port := range n.Ports {
			if port.Peer.Node != nil {
				all = Rate{all.Width | port.Rate.Width, all.Speed | port.Rate.Speed}
			}
		}
		for i := range n.Ports {
			if port := &n.Ports[i]; port.Peer.Node == nil && !named[End{n, attrs.PortNum(i)}] {
				port.Rate = Rate{all.Width | port.Rate.Width, all.Speed | port.Rate.Speed}
			}
		}
	}
}

// checkReach warns if the cables form more than one subnet. Only switches pass
// SMPs on, so each port of another node counts apart.
func (t *Topology) checkReach() {
	part := make([]int, len(t.Nodes)) // of each switch, from 1
	var firsts []*Node
	for _, n := range t.Nodes {
		if n.Type == attrs.Switch && part[n.Index] == 0 {
			firsts = append(firsts, n)
			flood(n, part, len(firsts))
		}
	}
	if len(firsts) < 2 {
		return
	}
	for _, n := range t.Nodes {
		var seen *Node
		for _, port := range n.Ports {
			peer := port.Peer.Node
			if peer == nil || peer.Type != attrs.Switch {
				continue
			}
			if seen != nil && part[seen.Index] != part[peer.Index] {
				t.warn(n.At, "only the ports of %q join %q to %q, and only a switch forwards: a manager will see only one part of the fabric", n.ID, seen.ID, peer.ID)
				return
			}
			seen = peer
		}
	}
	if len(t.Commands) == 0 { // which may add cables
		t.warn(firsts[1].At, "nothing joins %q to %q: a manager will see only one part of the fabric", firsts[1].ID, firsts[0].ID)
	}
}

func flood(from *Node, part []int, label int) {
	part[from.Index] = label
	for queue := []*Node{from}; len(queue) > 0; queue = queue[1:] {
		for _, port := range queue[0].Ports {
			if peer := port.Peer.Node; peer != nil && peer.Type == attrs.Switch && part[peer.Index] == 0 {
				part[peer.Index] = label
				queue = append(queue, peer)
			}
		}
	}
}
