package survey

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madclient"
)

// ErrDuplicateGUID marks a dead end whose node has the GUID of another.
var ErrDuplicateGUID = errors.New("duplicate node GUID")

// probe is a Get(NodeInfo) across a link.
type probe struct {
	from    *Port // nil for the local node
	route   madclient.Route
	info    nodeInfo
	failure *Failure
}

type discovery struct {
	*Asker
	fabric  *Fabric
	dialect dialect
	byGUID  map[attrs.GUID]*Node
	ports   int

	// What the last probes found, and is still to be read.
	newNodes    []*Node
	newEndPorts []*Port
}

// Discover walks the fabric breadth first. It calls progress with the number of
// nodes so far. A node that is silent or refuses does not end the walk.
func Discover(ctx context.Context, client *madclient.Client, progress func(nodes int)) (*Fabric, error) {
	d := &discovery{
		Asker:   NewAsker(client),
		fabric:  &Fabric{OmniPath: client.OmniPath()},
		dialect: infiniBand{},
		byGUID:  map[attrs.GUID]*Node{},
	}
	if client.OmniPath() {
		d.dialect = omniPath{}
	}
	probes := []probe{{route: madclient.Route{}}}
	for len(probes) > 0 {
		if err := d.sendProbes(ctx, probes); err != nil {
			return nil, err
		}
		// In the order of the probes, not of the replies, so that each run finds the same routes.
		for i := range probes {
			d.place(&probes[i])
		}
		if d.fabric.Local == nil {
			return nil, fmt.Errorf("the local node: %w", probes[0].failure)
		}
		progress(len(d.fabric.Nodes))
		if err := d.readNewNodes(ctx); err != nil {
			return nil, err
		}
		probes = d.nextProbes()
	}
	return d.fabric, nil
}

func (d *discovery) sendProbes(ctx context.Context, probes []probe) error {
	return d.AskAll(ctx, func(ask func(Question)) {
		for i := range probes {
			p := &probes[i]
			ask(Question{
				Request:  d.Get(p.route, attrs.IDNodeInfo, 0),
				Answered: func(attribute []byte) { p.info = d.dialect.nodeInfo(attribute) },
				Failed:   func(f *Failure) { p.failure = f },
			})
		}
	})
}

// place adds what a probe found to the fabric.
func (d *discovery) place(p *probe) {
	if p.failure == nil {
		if err := d.admit(p); err != nil {
			p.failure = &Failure{Request: d.Get(p.route, attrs.IDNodeInfo, 0).String(), Err: err}
		}
	}
	if p.from != nil {
		p.from.DeadEnd = p.failure
	}
}

func (d *discovery) admit(p *probe) error {
	if err := p.info.validate(p.from == nil); err != nil {
		return err
	}
	node := d.byGUID[p.info.guid]
	if node == nil {
		if len(d.fabric.Nodes) == MaxNodes || d.ports+int(p.info.NumPorts) > MaxPorts {
			return fmt.Errorf("the fabric has more than %d nodes or %d ports", MaxNodes, MaxPorts)
		}
		node = d.addNode(p)
	} else if !mayBeTheSame(node, p) {
		return fmt.Errorf("%w: %v, which is also at route %v", ErrDuplicateGUID, node.State.GUID, node.Route)
	}

	port := &node.Ports[p.info.arrival]
	end := node.EndPort(port.Number)
	if end.Route == nil {
		end.Route = p.route
		end.GUID = p.info.portGUID
		d.newEndPorts = append(d.newEndPorts, end)
	}
	if p.from == nil {
		d.fabric.Local = end
		return nil
	}
	port.Neighbor = p.from
	p.from.Neighbor = port
	return nil
}

// mayBeTheSame reports whether a probe can have reached a known node by another cable.
func mayBeTheSame(node *Node, p *probe) bool {
	if node.Info.Type != p.info.Type || node.Info.NumPorts != p.info.NumPorts {
		return false
	}
	port := &node.Ports[p.info.arrival]
	if port.Neighbor != nil || p.from.Neighbor != nil {
		return port.Neighbor == p.from
	}
	return port != p.from
}

func (d *discovery) addNode(p *probe) *Node {
	node := &Node{
		Info:         p.info.Info,
		State:        hw.Node{GUID: p.info.guid, SystemImageGUID: p.info.systemImageGUID},
		BaseVersion:  p.info.baseVersion,
		ClassVersion: p.info.classVersion,
		Route:        p.route,
		Arrival:      p.info.arrival,
		Ports:        make([]Port, int(p.info.NumPorts)+1),
	}
	for number := range node.Ports {
		port := &node.Ports[number]
		port.Node = node
		port.Number = attrs.PortNum(number)
		if node.IsSwitch() && number != 0 {
			port.Route = p.route
		}
	}
	d.byGUID[node.State.GUID] = node
	d.ports += int(node.Info.NumPorts)
	d.fabric.Nodes = append(d.fabric.Nodes, node)
	d.newNodes = append(d.newNodes, node)
	return node
}

// readNewNodes reads end ports before external ones, whose speeds depend on port
// 0's capabilities.
func (d *discovery) readNewNodes(ctx context.Context) error {
	err := d.AskAll(ctx, func(ask func(Question)) {
		for _, port := range d.newEndPorts {
			ask(d.portQuestion(port))
		}
		for _, node := range d.newNodes {
			ask(d.descriptionQuestion(node))
			if node.IsSwitch() {
				ask(d.switchQuestion(node))
			}
		}
	})
	if err != nil {
		return err
	}
	d.newEndPorts = nil
	switches := slices.DeleteFunc(slices.Clone(d.newNodes), func(n *Node) bool { return !n.IsSwitch() })
	return AskInTurn(ctx, d.Asker, switches, func(node *Node, ask func(Question)) {
		for number := 1; number < len(node.Ports); number++ {
			ask(d.portQuestion(&node.Ports[number]))
		}
	})
}

func (d *discovery) portQuestion(port *Port) Question {
	return Question{
		Node:    port.Node,
		Request: d.Get(port.Route, attrs.IDPortInfo, PortInfoModifier(d.fabric.OmniPath, port.Number)),
		Answered: func(attribute []byte) {
			port.Known = true
			d.dialect.portInfo(port, attribute)
		},
		Failed: func(f *Failure) { port.Err = f },
	}
}

func (d *discovery) descriptionQuestion(node *Node) Question {
	return Question{
		Node:     node,
		Request:  d.Get(node.Route, attrs.IDNodeDescription, 0),
		Answered: func(attribute []byte) { node.State.Description = attrs.NodeDescription(attribute) },
		Failed:   func(f *Failure) { node.DescriptionErr = f },
	}
}

func (d *discovery) switchQuestion(node *Node) Question {
	return Question{
		Node:     node,
		Request:  d.Get(node.Route, attrs.IDSwitchInfo, 0),
		Answered: func(attribute []byte) { d.dialect.switchInfo(node, attribute) },
		Failed:   func(f *Failure) { node.SwitchInfoErr = f },
	}
}

// nextProbes crosses each link of the new nodes but the one that led to them. A
// link between switches is so seen from both ends, which exposes a duplicate GUID.
func (d *discovery) nextProbes() []probe {
	var probes []probe
	for _, node := range d.newNodes {
		for number := 1; number < len(node.Ports); number++ {
			port := &node.Ports[number]
			if !d.leadsOn(port) {
				continue
			}
			if len(node.Route) == attrs.MaxHops {
				port.DeadEnd = &Failure{
					Request: fmt.Sprintf("Get(NodeInfo) through port %d at route %v", number, node.Route),
					Err:     fmt.Errorf("a directed route has at most %d hops", attrs.MaxHops),
				}
				continue
			}
			probes = append(probes, probe{from: port, route: node.Route.Through(port.Number)})
		}
	}
	d.newNodes = nil
	return probes
}

func (d *discovery) leadsOn(port *Port) bool {
	if !port.Known || port.Phys != attrs.LinkUp {
		return false
	}
	if port.Node.IsSwitch() {
		return port.Number != port.Node.Arrival
	}
	return port == d.fabric.Local
}
