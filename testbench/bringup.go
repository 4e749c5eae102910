package testbench

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// managerLID is the LID that BringUp gives its own port.
const managerLID attrs.LID = 1

// endPort is a place that BringUp sends SMPs to: a switch, or one port of another node.
type endPort struct {
	port  *fabric.Port
	path  []attrs.PortNum
	lid   attrs.LID
	links map[attrs.PortNum]*link // the trained ones
}

// link is a cable as one of its ends sees it.
type link struct {
	neighbor *endPort
	// The most that both ends can do.
	mtu attrs.MTU
	vls attrs.VLs
}

// BringUp makes the fabric that h can reach usable, by real SMPs: LIDs from 1
// in breadth-first order, h's own first and named as the manager's; shortest
// paths; every link Active. It is a fixture for tests, not a subnet manager: it
// reads the cabling from the bench, knows no M_Key, and never sweeps again.
func (h *Host) BringUp() error {
	var ends []*endPort
	var manager configurer = ibConfigurer{host: h}
	h.fabric.Do(func() {
		ends = survey(h.port)
		if h.port.Node.Info.Has(hw.OmniPath) {
			manager = opaConfigurer{host: h}
		}
	})
	if len(ends) > int(attrs.MaxUnicastLID) {
		return fmt.Errorf("%d ports need a LID, and there are %d", len(ends), attrs.MaxUnicastLID)
	}
	topLID := attrs.LID(len(ends))
	for _, end := range ends {
		if err := address(manager, end, topLID); err != nil {
			return err
		}
	}
	for _, next := range []attrs.PortState{attrs.Armed, attrs.Active} {
		for _, end := range ends {
			if err := advance(manager, end, next); err != nil {
				return err
			}
		}
	}
	return nil
}

// survey lists the end ports that a port can reach, nearest first.
func survey(from *fabric.Port) []*endPort {
	ends := []*endPort{{port: from, lid: managerLID}}
	known := map[*fabric.Port]*endPort{from: ends[0]}
	for i := 0; i < len(ends); i++ {
		end := ends[i]
		end.links = map[attrs.PortNum]*link{}
		for _, p := range end.port.Node.Ports() {
			if p.End() != end.port || !p.Up() || p.Peer() == nil {
				continue
			}
			far := p.Peer().End()
			if known[far] == nil {
				known[far] = &endPort{
					port: far,
					path: append(slices.Clone(end.path), p.Num),
					lid:  attrs.LID(len(ends) + 1),
				}
				ends = append(ends, known[far])
			}
			near, peer := p.State(), p.Peer().State()
			end.links[p.Num] = &link{neighbor: known[far], mtu: min(near.MTUCap, peer.MTUCap), vls: min(near.VLCap, peer.VLCap)}
		}
	}
	return ends
}

// address gives an end port its LID, and a switch its routes too.
func address(manager configurer, end *endPort, topLID attrs.LID) error {
	if len(end.path) > attrs.MaxHops {
		return fmt.Errorf("%v is more than %d hops away", end.port, attrs.MaxHops)
	}
	if err := manager.setLID(end); err != nil {
		return err
	}
	if !end.port.Node.IsSwitch() {
		return nil
	}
	table := shortestRoutes(end, topLID)
	for block := range len(table) / routesPerBlock {
		if err := manager.setRoutes(end, uint32(block), table[block*routesPerBlock:][:routesPerBlock]); err != nil {
			return err
		}
	}
	return manager.setTopLID(end, topLID)
}

const routesPerBlock = 64

// shortestRoutes returns a switch's linear table, in whole blocks: the first
// hop of a shortest path to each LID.
func shortestRoutes(from *endPort, topLID attrs.LID) []byte {
	const noRoute = byte(attrs.NoRoute)
	blocks := int(topLID)/routesPerBlock + 1
	table := bytes.Repeat([]byte{noRoute}, blocks*routesPerBlock)
	table[from.lid] = 0
	queue := []*endPort{from}
	for i := 0; i < len(queue); i++ {
		at := queue[i]
		for port := range at.port.Node.Info.Ports() {
			cable := at.links[port]
			if cable == nil || table[cable.neighbor.lid] != noRoute {
				continue
			}
			far := cable.neighbor
			if at == from {
				table[far.lid] = byte(port)
			} else {
				table[far.lid] = table[at.lid]
			}
			queue = append(queue, far)
		}
	}
	return table
}

// advance moves an end port's links, and a switch's port 0, to the next state.
func advance(manager configurer, end *endPort, next attrs.PortState) error {
	for port := range end.port.Node.Info.Ports() {
		if port != 0 && end.links[port] == nil {
			continue
		}
		if err := manager.advancePort(end, port, next); err != nil {
			return err
		}
	}
	return nil
}
