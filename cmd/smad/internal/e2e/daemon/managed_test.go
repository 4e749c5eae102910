package daemon_test

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// onDaemon returns a launcher of programs on a daemon's own port. They cannot find the bench.
func (r *rig) onDaemon(node string) func(args ...string) *exec.Cmd {
	return func(args ...string) *exec.Cmd {
		peertest.Need(r.T, args[0])
		cmd := r.Command(append([]string{peertest.Smad(r.T), "exec", "--socket", r.socket(node), "--"}, args...)...)
		cmd.Env = append(cmd.Env, "IBSIM_SOCKNAME="+r.Name+"-none")
		return cmd
	}
}

// daemonTool runs a command line on a daemon's own port, which must succeed.
func (r *rig) daemonTool(node, line string) string {
	r.T.Helper()
	tool := peertest.Start(r.T, r.onDaemon(node)(strings.Fields(line)...))
	if err := tool.Wait(); err != nil {
		r.T.Fatalf("%s: %v\n%s", line, err, tool.Output())
	}
	return tool.Output()
}

func TestOpenSMRunsOnAManagedSwitch(t *testing.T) {
	t.Parallel()
	r := newRig(t, "L0")
	daemon := r.Daemon("L0")
	r.console("Start")
	manager := r.OpenSMUnder(r.onDaemon("L0"), "L0", patientManager).WaitUp()
	manager.WantNoErrors()

	// From a host: IsSM, SMInfo, and a table of the SA that takes many packets.
	const nodes = 32 + 8 + 4
	peertest.WantText(t, r.ExecTool("H0", "smpquery -t 20000 -D portinfo 0,1 0"), "IsSM")
	peertest.WantText(t, r.ExecTool("H31", "sminfo -t 20000"), "SMINFO_MASTER")
	if got := strings.Count(r.ExecTool("H31", "saquery -t 20000 -N"), "NodeRecord dump"); got != nodes {
		t.Errorf("a host got %d node records, want %d", got, nodes)
	}
	// From the switch itself, beside the manager.
	if got := strings.Count(r.daemonTool("L0", "saquery -t 20000 -N"), "NodeRecord dump"); got != nodes {
		t.Errorf("the switch got %d node records, want %d", got, nodes)
	}
	peertest.WantText(t, r.daemonTool("L0", "ibnetdiscover -t 20000"), `"H31"`)
	peertest.WantText(t, r.daemonTool("L0", "ibstat"), "Switch 'smad0'", "State: Active")
	peertest.WantText(t, r.daemonCtl("L0", "status"), "8 Active", "IsSM")

	// Traps reach the manager from another switch, and from its own.
	r.console("Unlink H31")
	manager.WaitLog(`Removed port with GUID.*node:H31\n`, 1)
	r.daemonCtl("L0", "port", "2", "disable")
	manager.WaitLog(`Removed port with GUID.*node:H1\n`, 1)

	manager.Kill()
	peertest.Eventually(t, "IsSM to go", func() bool { return !strings.Contains(r.daemonCtl("L0", "status"), "IsSM") })

	// A program on the port does not hold up a stop.
	r.OpenSMUnder(r.onDaemon("L0"), "L0", patientManager).WaitLog("Setting IS_SM", 1)
	daemon.Signal(syscall.SIGTERM)
	must(t, daemon.Wait())
}

// A manager on an adapter's daemon finds the master elsewhere, and stands by.
func TestAManagerOnADaemonStandsBy(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	r.Daemon("H1")
	r.console("Start")
	r.ExecOpenSM("H0", patientManager+"sm_priority 5").WaitUp()
	r.OpenSMUnder(r.onDaemon("H1"), "H1", patientManager).WaitLog("Entering STANDBY", 1)
	peertest.WantText(t, r.ExecTool("H0", "sminfo -t 20000 -D 0,1,2"), "SMINFO_STANDBY")
}

func TestExecIsRefusedWhereTheKernelHasThePort(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	r.umadDaemon("H1")
	tool := peertest.Start(t, r.onDaemon("H1")("true"))
	if tool.Wait() == nil {
		t.Error("the program ran")
	}
	peertest.WantText(t, tool.Output(), "without smad exec")
}

func TestAProgramOnADaemonGetsItsPortsEvents(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	r.Daemon("H1")
	r.console("Start")
	watcher := peertest.Start(t, r.onDaemon("H1")("ibv_asyncwatch"))
	watcher.WaitFor("async event FD")

	r.ExecOpenSM("H0", patientManager).WaitUp()
	for _, event := range []string{"LID_CHANGE", "CLIENT_REREGISTER", "PORT_ACTIVE"} {
		watcher.WaitFor("IBV_EVENT_" + event)
	}
	r.daemonCtl("H1", "port", "1", "disable")
	watcher.WaitFor("IBV_EVENT_PORT_ERR")
}
