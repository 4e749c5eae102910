package daemon_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// exampleMap leaves much to the state file, and has its tables behind address
// and data registers.
var exampleMap = filepath.Join(peertest.Root(), "hw/regs/example.toml")

// version2Map has what only version 2 can say, such as commands without a Start bit.
var version2Map = filepath.Join(peertest.Root(), "hw/regs/testdata/v2.toml")

func TestOwnMapReachesSubnetUpAndTraps(t *testing.T) {
	t.Parallel()
	for _, mapFile := range []string{exampleMap, "testdata/minimal.toml", version2Map} {
		t.Run(filepath.Base(mapFile), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.ownChip("L0", mapFile)
			r.console("Start")
			r.Daemon("L0")
			sm := r.ExecOpenSM("H2", "sweep_interval 0\ntransaction_timeout 5000").WaitUp()
			sm.WantNoErrors()
			peertest.WantText(t, r.console(fmt.Sprint("Send H1 ", r.lid("H31"))), `arrived at "H31"[1]`)
			r.console("Unlink L0[1]") // only L0 can send a trap for that
			sm.WaitLog(fmt.Sprintf(`num:128 .* from LID:%d `, r.lid("L0")), 1)
			sm.WaitLog("Removed port", 1)
		})
	}
}

func TestUnexplainedCodeOnOnePortLeavesTheRestServed(t *testing.T) {
	t.Parallel()
	const (
		fourthPortsStatus = 0x10c0
		unlistedPhys      = "\x3c"
	)
	r := newRig(t)
	r.ownChip("L0", exampleMap)
	r.console("Unlink L0[4]")
	window, err := os.OpenFile(r.path("L0", "regs"), os.O_WRONLY, 0)
	must(t, err)
	defer window.Close()
	_, err = window.WriteAt([]byte(unlistedPhys), fourthPortsStatus)
	must(t, err)

	r.console("Start")
	daemon := r.Daemon("L0")
	r.ExecOpenSM("H2", "sweep_interval 0\ntransaction_timeout 5000").WaitUp()
	peertest.WantText(t, r.console(fmt.Sprint("Send H1 ", r.lid("H31"))), `arrived at "H31"[1]`)
	daemon.WaitFor("port 4: register port.Phys reads 0xf")
}

func TestCheckTraceAndDump(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	r.ownChip("L0", exampleMap)
	run := func(flag string) *exec.Cmd { return r.Command(append(r.daemonCommand("L0").Args, flag)...) }
	out, err := run("--check").CombinedOutput()
	must(t, err)
	peertest.WantText(t, string(out), "The chip must act on these settings", "port.LMC", "is valid")

	daemon := peertest.Start(t, run("--trace"))
	daemon.WaitFor("serving")
	must(t, r.host.BringUp())
	daemon.WaitFor(`write 0x0*184 0x00000106 command.*Code\[port 1\]=0x6`)
	out, err = run("--dump").CombinedOutput()
	must(t, err)
	peertest.WantText(t, string(out), "[port 1]\n", "State = Active (0x3)")
}
