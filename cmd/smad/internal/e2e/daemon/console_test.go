package daemon_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
)

// view is what a manager sees of the two nodes, as far as it can reach them.
func (r *rig) view(nodes ...string) string {
	var out strings.Builder
	for _, node := range nodes {
		for _, id := range []attrs.ID{attrs.IDNodeInfo, attrs.IDNodeDescription, attrs.IDSwitchInfo, attrs.IDPortInfo, attrs.IDPKeyTable} {
			reply, err := r.host.Request(attrs.PermissiveLID, r.smp(node, attrs.MethodGet, id, 0, nil))
			fmt.Fprintln(&out, node, id, err)
			if err == nil {
				fmt.Fprintf(&out, "%v %x\n", reply.Status(), reply.Data())
			}
		}
	}
	return out.String()
}

func TestConsoleCommandsActAsOnAnyNode(t *testing.T) {
	t.Parallel()
	t.Run("mailbox", func(t *testing.T) { compareConsoles(t, (*rig).Daemon) })
	t.Run("umad", func(t *testing.T) { compareConsoles(t, (*rig).umadDaemon) })
}

func compareConsoles(t *testing.T, serveHCA func(*rig, string) *peertest.Process) {
	t.Parallel()
	plain := newRig(t)
	external := newRig(t, "L0", "H1")
	external.Daemon("L0")
	serveHCA(external, "H1")
	for _, r := range []*rig{plain, external} {
		must(t, r.host.BringUp())
		r.key = 0x77
	}
	hca := plain.lid("H1")
	both := []string{"L0", "H1"}
	switchOnly := []string{"L0"}
	steps := []struct {
		command string
		look    []string // the nodes to compare afterwards
	}{
		{command: "Dump L0", look: both},
		{command: fmt.Sprintf("Route %d %d", hca, plain.lid("H31"))},
		{command: fmt.Sprint("Send H31 ", hca)},
		{command: fmt.Sprintf("Send H31 %d pkey=0x8005", hca), look: both},
		{command: fmt.Sprintf("Send H31 %d qkey=5", hca), look: both},
		{command: `Describe H1 "new"`, look: both},
		{command: "SysImageGuid L0 0x99", look: both},
		{command: "Guid L0 0x1234", look: both},
		{command: "Guid H1[1] 0x5678", look: both},
		{command: "Baselid H1[1] 400 2", look: both},
		{command: "MKey H1 0x77 1 30", look: both},
		{command: "Inject L0[4] link-integrity", look: both},
		{command: "PerformanceSet L0[4] PortCounters.SymbolErrorCounter=3"},
		{command: "Status H1 NodeInfo 0x1c", look: both},
		{command: "Status H1 NodeInfo 0"},
		{command: "Delay L0 5ms", look: both},
		{command: "Delay L0 0"},
		{command: "Mute H1 on"},
		{command: "Mute H1 off", look: both},
		{command: "Error L0[2] 100"},
		{command: fmt.Sprint("Send H1 ", plain.lid("H0"))},
		{command: "Error L0[2] 0"},
		{command: "Unlink L0[2]", look: switchOnly},
		{command: "ReLink L0[2]", look: both},
		{command: "Clear H1[1]", look: switchOnly},
		{command: "Link H1[1] L0[2]", look: both},
		{command: "Dump L0"},
		{command: "Dump H1"},
	}
	for _, step := range steps {
		want := plain.console(step.command) + plain.view(step.look...)
		if got := external.console(step.command) + external.view(step.look...); got != want {
			t.Fatalf("after %s, got\n%s\nwant\n%s", step.command, got, want)
		}
	}
}

func TestExternalRefusals(t *testing.T) {
	t.Parallel()
	sim := peertest.NewSim(t)
	topology := peertest.WriteFile(t, "fabric.topo", peertest.FatTree(4, 2))
	refusals := map[string]string{
		"--external=L0":                   "want NODE=DIR",
		"--external=L9=a":                 `node "L9" not found`,
		"--external=L0=a --external=L0=b": `"L0" is external already`,
		"--external=L0=a --external=L1=a": "another process plays the chip",
	}
	for flags, want := range refusals {
		args := append([]string{peertest.Smad(t), "sim", "-s", "-n", topology}, strings.Fields(flags)...)
		p := peertest.Start(t, sim.Command(args...))
		if p.Wait() == nil {
			t.Errorf("%s was accepted", flags)
		}
		peertest.WantText(t, p.Output(), want)
	}
}
