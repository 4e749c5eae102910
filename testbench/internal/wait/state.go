package wait

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

// whenSettled ends the wait as soon as holds returns true, which may be now.
func (w *Wait) whenSettled(holds func() bool) {
	check := func() {
		if !w.ended && holds() {
			w.end(true)
		}
	}
	w.hooks.AddFunc(w.fabric.OnSettled(check))
	check()
}

// ForState waits until a port is in a state.
func (w *Wait) ForState(p *fabric.Port, state attrs.PortState) {
	w.outcome.Node, w.outcome.Port = p.Node, p
	w.whenSettled(func() bool { return p.State().State == state })
}

// ForActive waits until every trained link is Active at both ends, and with it
// port 0 of its switches.
func (w *Wait) ForActive() {
	// Each look starts at the node that failed the last one, so a sweep of n
	// nodes costs about n looks at a node, not n for each of its SMPs.
	next := 0
	w.whenSettled(func() bool {
		nodes := w.fabric.Nodes
		for range nodes {
			next %= len(nodes)
			if p := inactivePort(nodes[next]); p != nil {
				w.outcome.Node, w.outcome.Port = p.Node, p
				return false
			}
			next++
		}
		w.outcome.Node, w.outcome.Port = nil, nil
		return true
	})
}

// inactivePort returns a port of the node that a manager has yet to activate, or nil.
func inactivePort(n *fabric.Node) *fabric.Port {
	for number := range n.Info.Ports() {
		p := n.Port(number)
		if !p.Up() {
			continue
		}
		if p.State().State != attrs.Active {
			return p
		}
		if end := p.End(); end != p && end.HasState() && end.State().State != attrs.Active {
			return end
		}
	}
	return nil
}
