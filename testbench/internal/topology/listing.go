package topology

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
)

// listing is a file in which another tool has printed one port on each line:
// ibnetdiscover -p, iblinkinfo, or the .lst of opensm and ibdiagnet.
type listing struct {
	links   []listedLink
	heading listedPort // iblinkinfo's, for the lines below it
	at      Position   // of the line being read
	err     error
}

// listedLink is one line.
type listedLink struct {
	near, far   listedPort
	cabled      bool // else far is empty
	peerUnknown bool // the link is up, but the tool could not read its far end
	rate        Rate // 0 in the parts that are not known
	at          Position
}

// listedPort is what a line says of one end. What it does not say is 0.
type listedPort struct {
	number      attrs.PortNum
	guid        attrs.GUID
	lid         attrs.LID
	label       string
	description string

	kind            attrs.NodeType
	numPorts        attrs.PortNum
	nodeGUID        attrs.GUID
	systemImageGUID attrs.GUID
	vendorID        uint32
	deviceID        uint16
}

// addListing turns the listing of the file that has just ended into nodes and cables.
func (p *parser) addListing() error {
	l := &p.file.listing
	if len(l.links) == 0 && l.err == nil {
		return nil
	}
	if p.file.hasNodes {
		p.warn(l.at, "lines of another tool's listing are ignored, since the file has nodes of its own")
		return nil
	}
	if l.err != nil {
		return l.err
	}
	if err := l.findPeers(); err != nil {
		return err
	}
	l.findTypes()
	lacksRate := func(link listedLink) bool { return link.cabled && (link.rate.Width == 0 || link.rate.Speed == 0) }
	if i := slices.IndexFunc(l.links, lacksRate); i >= 0 {
		p.warn(l.links[i].at, "this link's width or speed is not given; such links get that of %v", p.rate)
	}
	nodes, err := p.addListedNodes(l)
	if err != nil {
		return err
	}
	for i := range l.links {
		if err := p.addListedLink(&l.links[i], nodes); err != nil {
			return errorAt(l.links[i].at, err)
		}
	}
	return nil
}

// ports yields each end that the lines name, with its line.
func (l *listing) ports(yield func(*listedPort, Position) bool) {
	for i := range l.links {
		link := &l.links[i]
		if !yield(&link.near, link.at) {
			return
		}
		if link.cabled && !yield(&link.far, link.at) {
			return
		}
	}
}

// address is all that plain iblinkinfo says of a peer.
type address struct {
	lid         attrs.LID
	number      attrs.PortNum
	description string
}

func (p *listedPort) address() address {
	return address{lid: p.lid, number: p.number, description: strings.TrimSpace(p.description)}
}

// findPeers gives each far end that has no GUID the one on its own line, which
// is the line that lists the same cable backwards.
func (l *listing) findPeers() error {
	type direction struct{ from, to address }
	owners := map[direction]*listedPort{}
	ambiguous := map[direction]bool{}
	for i := range l.links {
		link := &l.links[i]
		forward := direction{from: link.near.address(), to: link.far.address()}
		if owner := owners[forward]; owner != nil && owner.guid != link.near.guid {
			ambiguous[forward] = true
		}
		owners[forward] = &link.near
	}
	for i := range l.links {
		link := &l.links[i]
		if !link.cabled || link.far.guid != 0 {
			continue
		}
		backward := direction{from: link.far.address(), to: link.near.address()}
		peer := fmt.Sprintf("port %d of %q with LID %d", link.far.number, link.far.description, link.far.lid)
		if owners[backward] == nil {
			return errorAt(link.at, fmt.Errorf("no line gives the GUID of %s: list the whole fabric, or use iblinkinfo -l", peer))
		}
		if ambiguous[backward] {
			return errorAt(link.at, fmt.Errorf("%s fits several nodes: use iblinkinfo -l, which gives GUIDs", peer))
		}
		link.far = *owners[backward]
	}
	return nil
}

// findTypes is for iblinkinfo -l, which names no types. Only a switch has one
// GUID on several ports.
func (l *listing) findTypes() {
	firstPort := map[attrs.GUID]attrs.PortNum{}
	isSwitch := map[attrs.GUID]bool{}
	for port := range l.ports {
		first, seen := firstPort[port.guid]
		if !seen {
			firstPort[port.guid] = port.number
		} else if first != port.number {
			isSwitch[port.guid] = true
		}
	}
	for port := range l.ports {
		if port.kind != 0 {
			continue
		}
		port.kind = attrs.CA
		if isSwitch[port.guid] {
			port.kind = attrs.Switch
		}
	}
}

// nodeKey is the same for all the ports of one node.
type nodeKey struct {
	kind        attrs.NodeType
	guid        attrs.GUID
	description string
}

// nodeKey guesses, where no node GUID is given, that ports with one description
// and consecutive GUIDs belong to one adapter.
func (p *listedPort) nodeKey() nodeKey {
	switch {
	case p.nodeGUID != 0:
		return nodeKey{kind: p.kind, guid: p.nodeGUID}
	case p.kind == attrs.Switch:
		return nodeKey{kind: p.kind, guid: p.guid}
	}
	return nodeKey{kind: p.kind, guid: p.guid - attrs.GUID(p.number), description: strings.TrimSpace(p.description)}
}

// listedNode is a node as its first line gives it, with the ports of all its lines.
type listedNode struct {
	*listedPort
	at       Position
	numPorts attrs.PortNum
	node     *Node
}

var idPrefixes = map[attrs.NodeType]string{attrs.CA: "H", attrs.Switch: "S", attrs.Router: "R"}

func (p *parser) addListedNodes(l *listing) (map[nodeKey]*listedNode, error) {
	nodes := map[nodeKey]*listedNode{}
	var order []*listedNode
	isPortGUID := map[attrs.GUID]bool{}
	for port, at := range l.ports {
		key := port.nodeKey()
		if nodes[key] == nil {
			nodes[key] = &listedNode{listedPort: port, at: at, numPorts: 1}
			order = append(order, nodes[key])
		}
		nodes[key].numPorts = max(nodes[key].numPorts, port.numPorts, port.number)
		isPortGUID[port.guid] = true
	}
	deviceID := p.deviceID
	defer func() { p.deviceID = deviceID }()
	for _, listed := range order {
		// Adapters with one port now have one GUID. Those with two count up from the node's.
		guid := cmp.Or(listed.nodeGUID, listed.guid)
		if listed.numPorts > 1 && !isPortGUID[listed.nodeKey().guid] {
			guid = listed.nodeKey().guid
		}
		p.guid[listed.kind] = guid
		p.deviceID = cmp.Or(listed.deviceID, deviceID)
		p.next = nextNode{vendorID: listed.vendorID, systemImageGUID: listed.systemImageGUID, portZeroGUID: listed.guid}
		id := fmt.Sprintf("%s-%016x", idPrefixes[listed.kind], uint64(guid))
		n, err := p.addNode(listed.kind, listed.numPorts, id, listed.at)
		if err != nil {
			return nil, errorAt(listed.at, err)
		}
		n.Description = strings.Clone(listed.description)
		listed.node = n
	}
	return nodes, nil
}

func (p *parser) addListedLink(link *listedLink, nodes map[nodeKey]*listedNode) error {
	if link.near.number == 0 && !link.cabled {
		return nil // a switch's own port
	}
	near, err := link.near.describe(nodes)
	if err != nil {
		return err
	}
	if link.peerUnknown {
		p.warn(link.at, "the tool could not read the far end of %v, so it has no cable", near)
	}
	if !link.cabled {
		return nil
	}
	far, err := link.far.describe(nodes)
	if err != nil {
		return err
	}
	if near == far {
		return errCabledToItself(near)
	}
	if err := plugListed(near, far, link.rate); err != nil {
		return err
	}
	return plugListed(far, near, link.rate)
}

// describe gives the port what its line says, and returns it.
func (p *listedPort) describe(nodes map[nodeKey]*listedNode) (End, error) {
	n := nodes[p.nodeKey()].node
	end, err := n.end(p.number)
	if err != nil {
		return End{}, err
	}
	n.setLabel(p.number, p.label)
	if n.Type == attrs.Switch {
		n.Ports[0].setLID(p.lid)
	} else {
		end.port().GUID = p.guid
		end.port().setLID(p.lid)
	}
	return end, nil
}

// plugListed plugs in one end of a cable, which a listing may give once or twice.
func plugListed(end, peer End, listed Rate) error {
	port := end.port()
	if port.Peer.Node != nil && port.Peer != peer {
		return errCabledTwice(end, peer)
	}
	port.Peer = peer
	if listed != (Rate{}) {
		port.Rate.Width = cmp.Or(listed.Width, port.Rate.Width)
		port.Rate.Speed = cmp.Or(listed.Speed, port.Rate.Speed)
		port.Rate = port.Rate.Supported()
	}
	return nil
}
