package fabric_test

import (
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// Agents report only once there is a watcher, so none may miss the first.
func TestFirstWatcherHearsAnAgentThatWasAway(t *testing.T) {
	f := build(t, chain, fabric.Options{})
	away := f.Nodes[1]
	answers := map[string]int{}
	f.Do(func() {
		own := away.SMA
		away.Replace(away.Chip, nil, true)
		f.Watch(func(n *fabric.Node, r agent.Report) {
			if r.Kind == agent.Answered {
				answers[n.ID]++
			}
		})
		away.Replace(away.Chip, own, false)

		for _, get := range []attrs.MAD{
			attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1),
			attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1, 2),
		} {
			f.Send(f.Nodes[0].Port(1), fabric.NewPacket(hw.Packet{MAD: get, DLID: attrs.PermissiveLID}))
		}
	})
	if answers["S1"] != 1 || answers["S2"] != 1 {
		t.Errorf("reported answers: %v, want one each from S1 and S2", answers)
	}
}
