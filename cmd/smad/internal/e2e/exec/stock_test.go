package exec_test

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func lidOf(sim *peertest.Sim, node string) string {
	return peertest.Field(sim.ExecTool(node, "smpquery -D portinfo 0"), "Lid")
}

func TestSAQueryReturnsEveryRecord(t *testing.T) {
	const hosts, switches, radix = 648, 54, 36
	sim, opensm := managed(t, radix)
	const query = "saquery -t 20000 "
	nodes := sim.ExecTool("H647", query+"-N")
	wantCount(t, nodes, "NodeRecord dump", hosts+switches)
	seen := map[string]bool{}
	for _, m := range regexp.MustCompile(`NodeDescription\.+([HLC]\d+)\n`).FindAllStringSubmatch(nodes, -1) {
		seen[m[1]] = true
	}
	if len(seen) != hosts+switches {
		t.Errorf("%d different nodes, want %d", len(seen), hosts+switches)
	}

	wantCount(t, sim.ExecTool("H647", query+"PIR"), "PortInfoRecord dump", hosts+switches*(radix+1))
	leaf := lidOf(sim, "L3")
	wantCount(t, sim.ExecTool("H0", query+"PIR "+leaf), `EndPortLid\.+`+leaf+`\n`, radix+1)
	one := sim.ExecTool("H0", query+"PIR "+leaf+"/7")
	wantCount(t, one, "PortInfoRecord dump", 1)
	wantCount(t, one, `PortNum\.+7\n`, 1)
	opensm.WantNoErrors()
}

func TestOsmtest(t *testing.T) {
	sim, _ := managed(t, 4)
	wantCount(t, sim.ExecTool("H5", "osmtest -t 1000 -f c"), `TEST "Create Inventory" PASS`, 1)
	wantCount(t, sim.ExecTool("H5", "osmtest -t 1000 -f v"), `TEST "Validate Inventory" PASS`, 1)
	wantCount(t, sim.ExecTool("H5", "osmtest -t 1000 -f m"), `TEST "Multicast" PASS`, 1)
}

// patientIbdiagnet is what ibdiagnet gives its interpreter, but for the time-out. Its
// own is 100 ms with no flag to change it, which is too short for a busy machine.
const patientIbdiagnet = `
set argv0 ibdiagnet
rename ibis_set_transaction_timeout set_timeout
proc ibis_set_transaction_timeout {ms} { set_timeout 20000 }
package require ibdiagnet
`

func TestIbdiagnet(t *testing.T) {
	sim, _ := managed(t, 4)
	cmd := sim.Exec("H1", "ibis", "-c", "1", "-o", t.TempDir())
	packages, _ := filepath.Glob("/usr/lib/*/ibdiagnet*") // the pattern is valid
	if packages == nil {
		peertest.Skip(t, "ibdiagnet is not where Debian installs it")
	}
	cmd.Env = append(cmd.Env, "TCLLIBPATH="+filepath.Dir(packages[0]))
	cmd.Stdin = strings.NewReader(patientIbdiagnet)
	out := succeed(t, cmd)
	wantCount(t, out, `(?s)14 nodes \(6 Switches & 8 CA-s\).*-I- Done`, 1)
	wantCount(t, out, `(?m)(Check|Report) +0 +0 *$`, 6)
}

func TestIbstatFollowsTheLink(t *testing.T) {
	sim, _ := managed(t, 4)
	script := `ibstat; "$0" ctl 'Unlink "H1"[1]'; ibstat; "$0" ctl 'ReLink "H1"[1]'; until ibstat | grep -q Active; do sleep 0.1; done`
	peertest.Need(t, "ibstat")
	wantCount(t, succeed(t, shell(sim, "H1", script)), `(?s)State: Active\s+Physical state: LinkUp.*SM lid: 1\n.*State: Down\s+Physical state: Polling`, 1)
}

func TestIbping(t *testing.T) {
	sim, opensm := managed(t, 4)
	manager := lidOf(sim, "H0")
	// Nobody has registered for the class there, so the MAD layer refuses it.
	out, _ := sim.TryExec("H3", "ibping -c 2 "+manager)
	wantCount(t, out, "2 packets transmitted, 0 received", 1)
	wantCount(t, sim.ExecTool("H3", "sminfo"), "SMINFO_MASTER", 1)

	// A server shares the manager's port, and gets only its own class.
	peertest.Start(t, sim.Exec("H0", "ibping", "-S"))
	peertest.Eventually(t, "a pong", func() bool {
		out, _ := sim.TryExec("H3", "ibping -c 1 "+manager)
		return strings.Contains(out, "1 received")
	})
	wantCount(t, sim.ExecTool("H3", "sminfo"), "SMINFO_MASTER", 1)
	opensm.WantNoErrors()
}

func TestTrapsReachTheManager(t *testing.T) {
	sim, opensm := managed(t, 4)
	sim.Ctl(`Unlink "L2"[1]`)
	opensm.WaitLog(`num:128`, 1)
	opensm.WaitLog(`SUBNET UP`, 2)
}

func TestTimeoutsAndRetriesAreReal(t *testing.T) {
	sim := smallFabric(t)
	sim.Ctl(`Delay "L0" 50s`)
	if out, err := sim.TryExec("H0", "smpquery -t 10 -D nodedesc 0,1"); err == nil {
		t.Errorf("a reply that took 50 s came within 10 ms: %s", out)
	}
	sim.Ctl(`Delay "L0" 300ms`)
	wantCount(t, sim.ExecTool("H0", "smpquery -t 10000 -D nodedesc 0,1"), `\.L0\n`, 1)
}

func TestBesideThePreloadLibrary(t *testing.T) {
	sim, _ := managed(t, 4)
	wantCount(t, sim.Tool("H0", "sminfo"), "SMINFO_MASTER", 1)
	wantCount(t, sim.Tool("H0", "ibnetdiscover"), `(?m)^Ca\s`, 8)
}

func TestPorts(t *testing.T) {
	t.Parallel()
	sim := peertest.StartSim(t, `Hca 2 "H"
[1] "A"[1]
[2] "B"[1]

Switch 4 "A"
[1] "H"[1]

Switch 4 "B"
[1] "H"[2]
`)
	wantCount(t, sim.ExecTool("H", "ibstat"), `Port [12]:`, 2)
	wantCount(t, sim.ExecTool("B", "ibstat"), `Switch 'smad0'`, 1)
	for _, c := range []struct{ node, query, neighbour string }{
		{"H", "-D nodedesc 0,1", "A"},
		{"H", "-P 2 -D nodedesc 0,2", "B"},
		{"H[2]", "-D nodedesc 0,2", "B"},
		{"B", "-D nodedesc 0,1", "H"},
	} {
		wantCount(t, sim.ExecTool(c.node, "smpquery "+c.query), `\.`+c.neighbour+`\n`, 1)
	}
	if out, err := sim.TryExec("H[2]", "smpquery -D nodedesc 0,1"); err == nil {
		t.Errorf("an SMP left by another port than its sender's: %s", out)
	}
	sim.ExecOpenSM("H[2]", "").WaitUp()
	wantCount(t, sim.ExecTool("H", "ibstat"), `(?s)Port 1:\s+State: Initializing.*Port 2:\s+State: Active`, 1)
}
