// Package survey reads the nodes and cables of a running fabric, and says which
// have changed since it last did.
package survey

import (
	"cmp"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

// nodesPerLock keeps a survey of a large fabric from holding its packets up.
const nodesPerLock = 64

// Changes is a Map of the nodes that are new or differ, and the ids of those that have gone.
type Changes struct {
	result.Map
	Removed []string `json:"removed,omitempty"`
}

// Survey follows one fabric. Use it from one goroutine, without the fabric's lock.
type Survey struct {
	fabric *fabric.Fabric
	known  map[*fabric.Node]*knownNode
	round  int
	ports  []result.MapPort // of the node in hand; copied only if they have changed
	rates  map[rate]string
}

type knownNode struct {
	result.MapNode
	state hw.Node // that its description and GUID came from
	round int     // in which it was last seen
}

type rate struct {
	width attrs.Width
	speed attrs.Speed
}

// New returns a survey that knows nothing yet, so its first Changes are the whole fabric.
func New(f *fabric.Fabric) *Survey {
	return &Survey{fabric: f, known: map[*fabric.Node]*knownNode{}, rates: map[rate]string{}}
}

// Changes returns what differs from the last call.
func (s *Survey) Changes() *Changes {
	s.round++
	changes := &Changes{Map: result.Map{Nodes: []result.MapNode{}}}
	var nodes []*fabric.Node
	s.fabric.Do(func() { nodes = slices.Clone(s.fabric.Nodes) })
	for some := range slices.Chunk(nodes, nodesPerLock) {
		s.fabric.Do(func() {
			for _, n := range some {
				if s.update(n) {
					changes.Nodes = append(changes.Nodes, s.known[n].MapNode)
				}
			}
			changes.OmniPath = some[0].Info.Has(hw.OmniPath)
		})
	}
	for n, known := range s.known {
		if known.round != s.round {
			changes.Removed = append(changes.Removed, known.Name)
			delete(s.known, n)
		}
	}
	return changes
}

// update reads a node, and reports whether it has changed.
func (s *Survey) update(n *fabric.Node) bool {
	s.ports = s.ports[:0]
	for number := range n.Info.Ports() {
		p := n.Port(number)
		if p == p.End() || p.Cabled() || p.Former() != nil {
			s.ports = append(s.ports, s.readPort(p))
		}
	}
	state := n.State()
	known := s.known[n]
	if known != nil && known.state.GUID == state.GUID && known.state.Description == state.Description &&
		known.Off == n.IsOff() && slices.Equal(known.Ports, s.ports) {
		known.round = s.round
		return false
	}
	node := result.MapNode{
		Name:        n.ID,
		Type:        n.Info.Type.String(),
		Description: state.Description.String(),
		GUID:        state.GUID,
		NumPorts:    n.Info.NumPorts,
		Off:         n.IsOff(),
		Ports:       slices.Clone(s.ports),
	}
	s.known[n] = &knownNode{MapNode: node, state: state, round: s.round}
	return true
}

func (s *Survey) readPort(p *fabric.Port) result.MapPort {
	state := p.State()
	port := result.MapPort{
		Port:         p.Num,
		Pulled:       !p.Cabled() && p.Former() != nil,
		Uplink:       p.Cabled() && p.Peer() == nil,
		State:        state.State.String(),
		ErrorPercent: p.Errors().Percent,
	}
	if state.Phys != attrs.LinkUp {
		port.Phys = state.Phys.String()
	}
	if peer := cmp.Or(p.Peer(), p.Former()); peer != nil && !port.Uplink {
		port.Peer = result.Port{Node: peer.Node.ID, Port: peer.Num}
	}
	if p.Num != 0 && p.Up() {
		port.Rate, port.CouldBe = s.linkRates(p, &state)
	}
	if p == p.End() {
		port.GUID = state.GUID
		port.LID = state.LID
		port.LMC = state.LMC
		port.IsSM = state.Services&attrs.CapIsSM != 0
		port.Master = state.OwnsLID(state.SMLID)
		port.MKeySet = state.MKey != 0
	}
	return port
}

// linkRates returns a trained link's rate, and a better one if both ends support it.
func (s *Survey) linkRates(p *fabric.Port, state *hw.Port) (active, couldBe string) {
	now := rate{width: cmp.Or(state.RxWidth, state.WidthActive), speed: state.SpeedActive} // Omni-Path may have lost lanes
	own := rate{width: state.WidthSupported.Best(), speed: state.SpeedSupported.Best()}
	if p.Peer() == nil || now == own {
		return s.name(now), ""
	}
	far := p.Peer().State()
	best := rate{
		width: (state.WidthSupported & far.WidthSupported).Best(),
		speed: (state.SpeedSupported & far.SpeedSupported).Best(),
	}
	if best == now {
		return s.name(now), ""
	}
	return s.name(now), s.name(best)
}

func (s *Survey) name(r rate) string {
	if s.rates[r] == "" {
		s.rates[r] = r.width.String() + r.speed.String()
	}
	return s.rates[r]
}
