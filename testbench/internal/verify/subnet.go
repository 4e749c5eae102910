package verify

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

// subnet is a copy of the end ports and switches that trained links join.
type subnet struct {
	switches []*switchNode
	ends     []*port // hosts' ports, and switches' ports 0
	hosts    []*port // the ends that are not a switch's
	// unknown has the end ports of the nodes whose file lacks a kind of table.
	unknown map[hw.TableKind][]*port

	// manager is the port that has the subnet manager's LID, or nil. sa is the
	// same port in the running fabric, if a manager holds it now.
	manager *port
	sa      *fabric.Port
}

type switchNode struct {
	index  int     // in subnet.switches
	ports  []*port // by number
	hosts  []*port // that are cabled to it
	links  []*port // its own, that are cabled to a switch
	routes []byte  // by LID, up to LinearFDBTop
	groups map[attrs.LID][]*port
}

type port struct {
	name  result.Port
	owner *switchNode // nil for a host's
	peer  *port       // nil unless the link is trained
	state attrs.PortState

	// For an end port.
	lid    attrs.LID
	lmc    uint8
	joined map[attrs.GID]attrs.LID // by the Join command

	pkeys           []attrs.PKey // without empty entries
	enforceInbound  bool
	enforceOutbound bool

	lanes
}

func (p *port) String() string { return p.name.String() }

func (p *port) isHost() bool { return p.owner == nil }

// isEnd reports whether the port has a LID of its own.
func (p *port) isEnd() bool { return p.isHost() || p.name.Port == 0 }

// carriesData reports whether a data packet gets over p's cable from this side.
func (p *port) carriesData() bool {
	return p.peer != nil && p.state == attrs.Active && p.peer.state >= attrs.Armed
}

// canSend reports whether an end port's own data packets get under way.
func (p *port) canSend() bool {
	if p.isHost() {
		return p.carriesData()
	}
	return p.state == attrs.Active
}

// whyNoData is for a port of which carriesData or canSend is false.
func (p *port) whyNoData() string {
	switch {
	case p.state != attrs.Active:
		return fmt.Sprintf("%v is %v", p, p.state)
	case p.peer == nil:
		return fmt.Sprintf("%v leads out of the bench", p)
	}
	return fmt.Sprintf("%v is %v", p.peer, p.peer.state)
}

// home returns the switch at which an end port's packets enter and leave the
// switches. It is nil for a host that is cabled to a host.
func (p *port) home() *switchNode {
	if !p.isHost() {
		return p.owner
	}
	if p.peer == nil {
		return nil
	}
	return p.peer.owner
}

func (p *port) hop() result.Hop { return result.Hop{Out: p.name, In: p.peer.name} }

// lidCount returns how many LIDs an end port has.
func (p *port) lidCount() int {
	if p.lid == 0 {
		return 0
	}
	return 1 << p.lmc
}

// lids yields the LIDs that an end port answers to: hardware ignores the low LMC bits.
func (p *port) lids(yield func(attrs.LID) bool) {
	first := p.lid >> p.lmc << p.lmc
	for i := range attrs.LID(p.lidCount()) {
		if !yield(first + i) {
			return
		}
	}
}

// self returns the switch's own end port.
func (s *switchNode) self() *port { return s.ports[0] }

// route returns the port that the switch's table gives for a LID, or nil.
func (s *switchNode) route(lid attrs.LID) *port {
	if lid == 0 || int(lid) >= len(s.routes) || int(s.routes[lid]) >= len(s.ports) {
		return nil
	}
	return s.ports[s.routes[lid]]
}

// nextSwitch returns the switch that a data packet sent by p gets to, or nil.
func (p *port) nextSwitch() *switchNode {
	if !p.carriesData() {
		return nil
	}
	return p.peer.owner
}

// routeWitness describes a fault on the way from one end port to another.
func routeWitness(from, to *port, lid attrs.LID, cause string) result.Finding {
	return result.Finding{
		Text: fmt.Sprintf("%v to %v (LID %d): %s", from, to, lid, cause),
		From: &from.name,
		To:   &to.name,
		LID:  lid,
	}
}

func names(ports []*port) []result.Port {
	list := make([]result.Port, len(ports))
	for i, p := range ports {
		list[i] = p.name
	}
	return list
}
