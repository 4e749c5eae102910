// Package e2e_test judges the smad binary by stock InfiniBand programs.
package e2e_test

import (
	"encoding/json"
	"testing"

	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

// The switch and the adapter that tests of the agent aim at. Managers and tools
// run elsewhere, so a path may put these two behind a daemon.
const (
	theSwitch = "L0"
	theHCA    = "H1"
)

// A path is one way of serving theSwitch and theHCA. Its start returns once they answer.
type path struct {
	name  string
	start func(t *testing.T, topology string, flags ...string) *peertest.Sim
}

var paths = []path{{name: "bench", start: startInBench}}

func startInBench(t *testing.T, topology string, flags ...string) *peertest.Sim {
	return peertest.StartSim(t, topology, flags...)
}

// fabric is a simulator with a test's helpers.
type fabric struct {
	*peertest.Sim
	t *testing.T
}

// onEveryPath runs a test on a QDR fat tree of 32 hosts, once for each path.
func onEveryPath(t *testing.T, test func(*testing.T, fabric), flags ...string) {
	t.Parallel()
	peertest.Need(t, "ibsim-run", "opensm", "smpquery")
	for _, p := range paths {
		t.Run(p.name, func(t *testing.T) {
			t.Parallel()
			sim := p.start(t, "speed=7\n"+peertest.FatTree(8, 2), flags...)
			test(t, fabric{Sim: sim, t: t})
		})
	}
}

func startBench(t *testing.T, topology string, flags ...string) fabric {
	t.Helper()
	return fabric{Sim: peertest.StartSim(t, topology, flags...), t: t}
}

// status reads a node from the bench, without any SMP.
func (f fabric) status(node string) ctl.Node {
	f.t.Helper()
	var answer struct{ Nodes []ctl.Node }
	peertest.Must(f.t, json.Unmarshal([]byte(f.Ctl("--json", "status", node)), &answer))
	if len(answer.Nodes) != 1 {
		f.t.Fatalf("status of %s: %+v", node, answer)
	}
	return answer.Nodes[0]
}
