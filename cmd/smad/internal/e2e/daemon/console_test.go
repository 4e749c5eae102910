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
			if fmt.Fprintln(&out, node, id, err); err == nil {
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
	plain, external := newRig(t), newRig(t, "L0", "H1")
	external.Daemon("L0")
	serveHCA(external, "H1")
	for _, r := range []*rig{plain, external} {
		must(t, r.host.BringUp())
		r.key = 0x77
	}
	hca, both := plain.lid("H1"), []string{"L0", "H1"}
	for _, step := range []struct {
		command string
		look    []string
	}{
		{"Dump L0", both},
		{fmt.Sprintf("Route %d %d", hca, plain.lid("H31")), nil},
		{fmt.Sprint("Send H31 ", hca), nil},
		{fmt.Sprintf("Send H31 %d pkey=0x8005", hca), both},
		{fmt.Sprintf("Send H31 %d qkey=5", hca), both},
		{`Describe H1 "new"`, both},
		{"SysImageGuid L0 0x99", both},
		{"Guid L0 0x1234", both},
		{"Guid H1[1] 0x5678", both},
		{"Baselid H1[1] 400 2", both},
		{"MKey H1 0x77 1 30", both},
		{"Inject L0[4] link-integrity", both},
		{"PerformanceSet L0[4] PortCounters.SymbolErrorCounter=3", nil},
		{"Status H1 NodeInfo 0x1c", both},
		{"Status H1 NodeInfo 0", nil},
		{"Delay L0 5ms", both},
		{"Delay L0 0", nil},
		{"Mute H1 on", nil},
		{"Mute H1 off", both},
		{"Error L0[2] 100", nil},
		{fmt.Sprint("Send H1 ", plain.lid("H0")), nil},
		{"Error L0[2] 0", nil},
		{"Unlink L0[2]", both[:1]},
		{"ReLink L0[2]", both},
		{"Clear H1[1]", both[:1]},
		{"Link H1[1] L0[2]", both},
		{"Dump L0", nil},
		{"Dump H1", nil},
	} {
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
	for flags, want := range map[string]string{
		"--external=L0":                   "want NODE=DIR",
		"--external=L9=a":                 `node "L9" not found`,
		"--external=L0=a --external=L0=b": `"L0" is external already`,
		"--external=L0=a --external=L1=a": "another process plays the chip",
	} {
		p := peertest.Start(t, sim.Command(append([]string{peertest.Smad(t), "sim", "-s", "-n", topology}, strings.Fields(flags)...)...))
		if p.Wait() == nil {
			t.Errorf("%s was accepted", flags)
		}
		peertest.WantText(t, p.Output(), want)
	}
}
