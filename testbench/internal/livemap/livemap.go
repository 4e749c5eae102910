// Package livemap reads the map of a running fabric, its nodes and cables, and
// says which nodes have changed since it last did.
package livemap

import (
	"cmp"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

// nodesPerLock keeps the reading of a large fabric from holding its packets up.
const nodesPerLock = 64

// Changes is a Map of the nodes that are new or differ, and the ids of those that have gone.
type Changes struct {
	result.Map
	Removed []string `json:"removed,omitempty"`
}

// Reader follows one fabric. Use it from one goroutine, without the fabric's lock.
type Reader struct {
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

// New returns a reader that knows nothing yet, so its first Changes are the whole fabric.
func New(f *fabric.Fabric) *Reader {
	return &Reader{fabric: f, known: map[*fabric.Node]*knownNode{}, rates: map[rate]string{}}
}

// Changes returns what differs from the last call.
func (r *Reader) Changes() *Changes {
	r.round++
	changes := &Changes{Map: result.Map{Nodes: []result.MapNode{}}}
	var nodes []*fabric.Node
	r.fabric.Do(func() { nodes = slices.Clone(r.fabric.Nodes) })
	for some := range slices.Chunk(nodes, nodesPerLock) {
		r.fabric.Do(func() {
			for _, n := range some {
				if r.update(n) {
					changes.Nodes = append(changes.Nodes, r.known[n].MapNode)
				}
			}
			changes.OmniPath = some[0].Info.Has(hw.OmniPath)
		})
	}
	for n, known := range r.known {
		if known.round != r.round {
			changes.Removed = append(changes.Removed, known.Name)
			delete(r.known, n)
		}
	}
	return changes
}

// update reads a node, and reports whether it has changed.
func (r *Reader) update(n *fabric.Node) bool {
	r.ports = r.ports[:0]
	for number := range n.Info.Ports() {
		p := n.Port(number)
		if p == p.End() || p.Cabled() || p.Former() != nil {
			r.ports = append(r.ports, r.readPort(p))
		}
	}
	state := n.State()
	known := r.known[n]
	if known != nil && known.state.GUID == state.GUID && known.state.Description == state.Description &&
		known.Off == n.IsOff() && slices.Equal(known.Ports, r.ports) {
		known.round = r.round
		return false
	}
	node := result.MapNode{
		Name:        n.ID,
		Type:        n.Info.Type.String(),
		Description: state.Description.String(),
		GUID:        state.GUID,
		NumPorts:    n.Info.NumPorts,
		Off:         n.IsOff(),
		Ports:       slices.Clone(r.ports),
	}
	r.known[n] = &knownNode{MapNode: node, state: state, round: r.round}
	return true
}

func (r *Reader) readPort(p *fabric.Port) result.MapPort {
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
		port.Rate, port.CouldBe = r.linkRates(p, &state)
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
func (r *Reader) linkRates(p *fabric.Port, state *hw.Port) (active, couldBe string) {
	now := rate{width: cmp.Or(state.RxWidth, state.WidthActive), speed: state.SpeedActive} // Omni-Path may have lost lanes
	own := rate{width: state.WidthSupported.Best(), speed: state.SpeedSupported.Best()}
	if p.Peer() == nil || now == own {
		return r.name(now), ""
	}
	far := p.Peer().State()
	best := rate{
		width: (state.WidthSupported & far.WidthSupported).Best(),
		speed: (state.SpeedSupported & far.SpeedSupported).Best(),
	}
	if best == now {
		return r.name(now), ""
	}
	return r.name(now), r.name(best)
}

func (r *Reader) name(of rate) string {
	if r.rates[of] == "" {
		r.rates[of] = of.width.String() + of.speed.String()
	}
	return r.rates[of]
}
