package daemon_test

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
)

func (r *rig) umadDaemon(node string) *peertest.Process {
	r.T.Helper()
	r.console("Start")
	p := peertest.Start(r.T, r.UmadDaemon(node, node))
	p.WaitFor("serving")
	return p
}

// wantRefusal runs the daemon of a chip on a node, and wants it to fail with a reason.
func (r *rig) wantRefusal(chip, node, umadSection, reason string) {
	r.T.Helper()
	text, err := os.ReadFile(r.path(chip, "smad.toml"))
	must(r.T, err)
	must(r.T, os.WriteFile(r.path(chip, "smad-umad.toml"), append(text, "[umad]\n"+umadSection...), 0o600))
	p := peertest.Start(r.T, r.UmadDaemon(node, chip))
	if p.Wait() == nil {
		r.T.Errorf("the daemon ran on %s", node)
	}
	peertest.WantText(r.T, p.Output(), reason)
}

func TestUmadSaysWhyItCannotServe(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1", "H2")
	r.umadDaemon("H2")
	const named = `device = "smad0"`
	r.wantRefusal("H1", "H3", named, "smad0 port 1: the adapter's firmware or driver answers SMPs itself")
	r.console("MKey H3 0x55 2") // now it drops the probe
	r.wantRefusal("H1", "H3", named, "answers SMPs itself")
	r.wantRefusal("H1", "H2", named, "smad0 port 1: another program")
	r.wantRefusal("H1", "L1", named, "use the register mailbox")
	r.wantRefusal("H1", "H3", "", "has the chip's node GUID")
	r.wantRefusal("H1", "H1", `device = "mlx5_0"`, `belongs to a device "mlx5_0"`)
	r.ExecOpenSM("H4", "")
	peertest.Eventually(t, "IsSM", func() bool { return strings.Contains(r.ExecTool("H4", "smpquery -D portinfo 0"), "IsSM") })
	r.wantRefusal("H1", "H4", named, "smad0 port 1: a subnet manager holds the port")
}

func TestUmadRestartKeepsTheSetsAndTheKey(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	daemon := r.umadDaemon("H1")
	must(t, r.host.BringUp())
	info := r.portInfo("H1", 1)
	const noChange = 0
	r.key = 0x77
	info.SetPortState(noChange)
	info.SetPhysState(noChange)
	info.SetMKey(r.key)
	info.SetMKeyProtectBits(hideReads)
	_, err := r.host.Request(attrs.PermissiveLID, r.smp("H1", attrs.MethodSet, attrs.IDPortInfo, 1, info[:]))
	must(t, err)
	before := *r.portInfo("H1", 1)

	daemon.Kill()
	r.console(`Describe H1 "in the gap"`)
	peertest.Eventually(t, "the killed daemon to let go", func() bool {
		next := peertest.Start(t, r.UmadDaemon("H1", "H1"))
		next.WaitFor("serving|smad: ")
		return strings.Contains(next.Output(), "serving")
	})
	r.waitTrap(attrs.TrapLocalChange, before.LID())
	if after := *r.portInfo("H1", 1); after != before || !r.locked("H1") {
		t.Errorf("PortInfo was\n%x, and is\n%x; locked: %v", before, after, r.locked("H1"))
	}
}

func TestUmadSharesItsPortWithTools(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	daemon := r.umadDaemon("H1")
	r.ExecOpenSM("H0", "").WaitUp()
	outputs := map[string]string{
		"smpquery -t 20000 -D nodedesc 0":                              ".H1\n",
		"smpquery -t 20000 -D nodedesc 0,1":                            ".L0\n",
		"smpquery -t 20000 nodedesc " + strconv.Itoa(int(r.lid("H1"))): ".H1\n",
		"sminfo -t 20000":                                              "SMINFO_MASTER",
		"ibstat":                                                       "State: Active",
	}
	for line, want := range outputs {
		peertest.WantText(t, r.ExecTool("H1", line), want)
	}
	peertest.WantText(t, r.Tool("H1", "smpquery -D nodedesc 0"), ".H1\n")
	r.ExecOpenSM("H1", "").WaitLog("ERR 5426", 1) // it cannot register

	r.bench.Close()
	if daemon.Wait() == nil {
		t.Error("the daemon did not notice that its device had gone")
	}
}
