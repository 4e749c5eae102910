package daemon_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// waitOutput repeats a tool on H0 until its output has a text.
func (r *rig) waitOutput(line, want string) {
	r.T.Helper()
	peertest.Eventually(r.T, want+" from "+line, func() bool {
		out, _ := r.TryExec("H0", line)
		return strings.Contains(out, want)
	})
}

// opensm never sweeps by itself here, so it learns of each change by a trap.
func TestOpenSMFollowsTheSwitchsOwnSoftware(t *testing.T) {
	t.Parallel()
	r := newRig(t, "L0")
	daemon := r.Daemon("L0")
	r.console("Start")
	manager := r.ExecOpenSM("H0", patientManager).WaitUp()

	r.daemonCtl("L0", "describe", "rack 7, top")
	r.waitOutput("saquery -N", "rack 7, top")
	r.daemonCtl("L0", "port", "2", "disable")
	manager.WaitLog(`Removed port with GUID.*node:H1\n`, 1)

	daemon.Kill()
	daemon = r.Daemon("L0")
	peertest.WantText(t, r.ExecTool("H0", "smpquery -t 20000 -D nodedesc 0,1"), "rack 7, top")
	peertest.WantFields(t, r.ExecTool("H0", "smpquery -t 20000 -D portinfo 0,1 2"), "PhysLinkState", "Disabled")

	r.daemonCtl("L0", "port", "2", "enable")
	daemon.WaitFor("port 2 is Active")
	r.daemonCtl("L0", "port", "3", "reset")
	daemon.WaitFor("(?s)port 3 is Init.*port 3 is Active")
}

func TestSIGHUPReloads(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	daemon := r.Daemon("H1")
	r.configure("H1", "poll = '1s'\n[log]\njson = true\n")
	daemon.Signal(syscall.SIGHUP)
	daemon.WaitFor(`"msg":"reloaded, but some changes need a restart","changes":"regs.poll"`)

	r.configure("H1", "depth = 'debug'\n")
	daemon.Signal(syscall.SIGHUP)
	daemon.WaitFor(`"msg":"the configuration stays as it was".*smad.toml:\d+: \\"log.depth`)
	r.daemonCtl("H1", "status")
}

const patientManager = "sweep_interval 0\ntransaction_timeout 5000\n"
