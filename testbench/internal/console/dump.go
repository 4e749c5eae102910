package console

import (
	"cmp"
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/result"
)

func init() {
	register(command{usage: `Dump ["node"]`, effect: "print ports and forwarding tables", run: (*call).dump, unlocked: true})
}

// dump locks one node at a time, so that a large fabric goes on meanwhile.
func (c *call) dump() (Result, error) {
	nodes, err := c.nodesToDump()
	if err != nil {
		return nil, err
	}
	dump := &result.Dump{Time: time.Now(), Nodes: make([]result.DumpNode, len(nodes))}
	for i, n := range nodes {
		c.locked(func() { dump.Nodes[i], err = dumpNode(n) })
		if err != nil {
			return nil, err
		}
		if err := c.interrupted(); err != nil {
			return nil, err
		}
	}
	return dump, nil
}

func (c *call) nodesToDump() (nodes []*fabric.Node, err error) {
	if c.args.Done() {
		c.locked(func() { nodes = slices.Clone(c.Fabric.Nodes) })
		return nodes, nil
	}
	n, _, err := c.target()
	if err != nil {
		return nil, err
	}
	return []*fabric.Node{n}, c.args.End()
}

func dumpNode(n *fabric.Node) (result.DumpNode, error) {
	state := n.State()
	dump := result.DumpNode{
		Name:            n.ID,
		Type:            n.Info.Type,
		Description:     state.Description.String(),
		GUID:            state.GUID,
		SystemImageGUID: state.SystemImageGUID,
		NumPorts:        n.Info.NumPorts,
	}
	for _, p := range n.Ports() {
		dump.Ports = append(dump.Ports, dumpPort(p))
	}
	if !n.IsSwitch() {
		return dump, nil
	}
	routes, err := dumpRoutes(n, state.LinearTop)
	dump.Switch = &result.DumpSwitch{
		LinearCap:       n.Info.LinearCap,
		LinearTop:       state.LinearTop,
		PortStateChange: state.PortStateChange,
		Routes:          routes,
	}
	return dump, err
}

func dumpRoutes(n *fabric.Node, top attrs.LID) (result.ForwardingTable, error) {
	if top == 0 {
		return nil, nil
	}
	table := make([]byte, top+1)
	if err := n.Chip.ReadTable(hw.Table{Kind: hw.Linear}, 0, table); err != nil {
		return nil, err
	}
	routes := make(result.ForwardingTable, len(table))
	for lid, port := range table {
		routes[lid] = attrs.PortNum(port)
	}
	return routes, nil
}

func dumpPort(p *fabric.Port) result.DumpPort {
	state := p.State()
	dump := result.DumpPort{
		Port:           p.Num,
		GUID:           p.End().State().GUID,
		Uplink:         p.Peer() == nil && p.Cabled(),
		State:          state.State,
		Phys:           state.Phys,
		Width:          cmp.Or(state.WidthActive, state.WidthEnabled.Best()),
		Speed:          cmp.Or(state.SpeedActive, state.SpeedEnabled.Best()),
		ErrorPercent:   p.Errors().Percent,
		ErrorAttribute: p.Errors().Attribute,
		ErrorClass:     p.Errors().Class,
	}
	if p.Peer() != nil {
		dump.Peer = new(portName(p.Peer()))
	}
	if p == p.End() {
		dump.LID = state.LID
		dump.LMC = state.LMC
		dump.SMLID = state.SMLID
	}
	if state.RxWidth != 0 && (state.TxWidth != dump.Width || state.RxWidth != dump.Width) {
		dump.TxWidth = state.TxWidth.String()
		dump.RxWidth = state.RxWidth.String()
	}
	if state.DownReason != 0 || state.NeighborDownReason != 0 {
		dump.DownReason = state.DownReason.String()
		dump.NeighborDownReason = state.NeighborDownReason.String()
	}
	return dump
}
