package exec_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/internal/peertest"
)

func isSM(sim *peertest.Sim, node string) bool {
	return strings.Contains(sim.ExecTool(node, "smpquery -D portinfo 0"), "IsSM")
}

// Each client holds the device open until all have had their answer.
func TestManyClientsAtOnce(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "smpquery")
	const clients = 256
	sim := peertest.StartSim(t, peertest.FatTree(4, 2))
	release, held, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer release.Close()
	defer held.Close()
	var all []*peertest.Process
	for i := range clients {
		cmd := sim.Exec(fmt.Sprint("L", i%4), "sh", "-ec", "exec 3<>/dev/infiniband/umad0; smpquery -t 30000 -D nodedesc 0,1; cat")
		cmd.Stdin = release
		all = append(all, peertest.Start(t, cmd))
		if i%16 == 15 {
			all[i].WaitFor("Node Description") // so as not to starve the other tests
		}
	}
	for i, p := range all {
		p.WaitFor(fmt.Sprintf(`\.H%d\n`, i%4*2))
	}
	held.Close()
	for _, p := range all {
		if err := p.Wait(); err != nil {
			t.Fatal(err, p.Output())
		}
	}
}

func TestKilledManagerLosesIsSM(t *testing.T) {
	t.Parallel()
	sim := peertest.StartSim(t, peertest.FatTree(4, 2))
	for _, victim := range []string{"opensm", "smad exec"} {
		pidFile := filepath.Join(t.TempDir(), "pid")
		launch := func(args ...string) *exec.Cmd {
			return sim.Exec("H0", append([]string{"sh", "-c", `echo $$ >"$0"; exec "$@"`, pidFile}, args...)...)
		}
		opensm := sim.OpenSMUnder(launch, "H0", "").WaitUp() // the second finds its methods free
		if !isSM(sim, "H0") {
			t.Fatal("IsSM is not set")
		}
		text, _ := os.ReadFile(pidFile)
		pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
		if victim != "opensm" {
			pid = opensm.Cmd.Process.Pid
		}
		if err != nil || syscall.Kill(pid, syscall.SIGKILL) != nil {
			t.Fatalf("cannot kill %s: pid %q", victim, text)
		}
		killed := time.Now()
		peertest.Eventually(t, "IsSM to clear", func() bool { return !isSM(sim, "H0") })
		t.Logf("IsSM was seen clear %v after %s was killed", time.Since(killed), victim)
		_ = opensm.Wait()
	}
}

func TestStoppedManagerHarmsNobody(t *testing.T) {
	sim, opensm := managed(t, 4)
	opensm.Signal(syscall.SIGSTOP)
	if out, err := sim.TryExec("H0", "sminfo -t 50"); err == nil {
		t.Errorf("a stopped manager answered: %s", out)
	}
	wantCount(t, sim.ExecTool("H0", "ibnetdiscover"), `(?m)^Ca\s`, 8)
	opensm.Signal(syscall.SIGCONT)
	wantCount(t, sim.ExecTool("H0", "sminfo"), "SMINFO_MASTER", 1)
}

func TestBenchStopsUnderACommand(t *testing.T) {
	sim, opensm := managed(t, 4)
	sim.Kill()
	_ = opensm.Wait()
	if wantCount(t, opensm.Output(), "the bench has stopped", 1); opensm.Cmd.ProcessState.ExitCode() != 125 {
		t.Errorf("%v, want status 125", opensm.Cmd.ProcessState)
	}
}
