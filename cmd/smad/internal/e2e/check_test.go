package e2e_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// startClient starts smad check or smad snapshot on H0, over the ibsim socket.
func (f fabric) startClient(command string, args ...string) *peertest.Process {
	f.t.Helper()
	line := []string{peertest.Smad(f.t), command, "--ibsim", "-C", "H0"}
	return peertest.Start(f.t, f.Command(append(line, args...)...))
}

func wantStatus(t *testing.T, p *peertest.Process, want int) string {
	t.Helper()
	err := p.Wait()
	status := 0
	if exit, isExit := errors.AsType[*exec.ExitError](err); isExit {
		status = exit.ExitCode()
	}
	if status != want {
		t.Errorf("%v exited with %d, want %d:\n%s", p.Cmd.Args, status, want, p.Output())
	}
	return p.Output()
}

// picture is what the stock tools print of the fabric, less the date.
func (f fabric) picture() string {
	f.t.Helper()
	var all strings.Builder
	for _, tool := range []string{"ibnetdiscover -f", "iblinkinfo", "dump_fts", "dump_fts -M"} {
		out, err := f.Preload("", strings.Fields(tool)...).Output()
		peertest.Must(f.t, err)
		all.Write(out)
	}
	return regexp.MustCompile(`generated on .*`).ReplaceAllString(all.String(), "")
}

func (f fabric) wantPicture(want string) {
	f.t.Helper()
	got := strings.Split(f.picture(), "\n")
	for i, line := range strings.Split(want, "\n") {
		if i >= len(got) || got[i] != line {
			f.t.Fatalf("line %d was\n%s\nand is now followed by\n%s", i+1, line, strings.Join(got[min(i, len(got)):min(i+3, len(got))], "\n"))
		}
	}
	if len(got) != strings.Count(want, "\n")+1 {
		f.t.Fatal("the tools print more than they did")
	}
}

// startIBSim runs Debian's ibsim in the bench's place.
func startIBSim(t *testing.T, topology string) fabric {
	t.Helper()
	peertest.Need(t, "ibsim")
	sim := peertest.NewSim(t)
	sim.Process = peertest.Start(t, sim.Command("ibsim", "-s", "-n", peertest.WriteFile(t, "fabric.topo", topology)))
	sim.NewClient(t) // waits for the socket
	return fabric{Sim: sim, t: t}
}

func TestCheckOverUmadBesideAManager(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	const key = "0x1234abcd"
	f.openSM(noSweeps + "m_key_protection_level 2\nm_key " + key)
	onH5 := func(args ...string) *exec.Cmd {
		return f.Exec("H5", append([]string{peertest.Smad(t), "check", "--timeout=5000"}, args...)...)
	}
	write := onH5("-y", key, "--write", fmt.Sprint(f.lid(theSwitch)), "--junit", "results.xml")
	out := f.WantCheckToPass(write, "mkey.enforced", "trap.repressed")
	peertest.WantText(t, out, "A subnet manager runs on", "skipped: a running subnet manager would bring the link up")
	if strings.Contains(out, "1234abcd") {
		t.Error("the key was printed")
	}
	junit, err := os.ReadFile(filepath.Join(f.Dir, "results.xml"))
	peertest.Must(t, err)
	peertest.WantText(t, string(junit), `<testcase classname="mkey" name="mkey.enforced">`)
	f.WantCheckToPass(onH5("-y", key), "capability.manager")
	peertest.WantText(t, wantStatus(t, peertest.Start(t, onH5("-t", "50")), 2), "M_Key")
}

func TestCheckFindsFaults(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	f.Ctl(`Status "L1" SwitchInfo 0xc`)
	f.Ctl(`Mute "H7" on`)
	out := wantStatus(t, f.startClient("check"), 1)
	peertest.WantText(t, out, "FAIL  switch.info", `fail at "L1"`, "FAIL  link.neighbor", `fail at "L3"`, "Agents: 13.")

	for _, args := range [][]string{{"--write"}, {"--no-such-flag"}, {"0,1,7"}, {"77"}, {"-C", "nowhere"}, {"--undo", "missing"}} {
		wantStatus(t, f.startClient("check", args...), 2)
	}
}

func TestCheckOnIBSim(t *testing.T) {
	t.Parallel()
	f := startIBSim(t, peertest.FatTree(4, 2))
	f.sweepOnce()
	before := f.picture()
	for _, target := range []string{toSwitch, toHCA} {
		out := wantStatus(t, f.startClient("check", "--write", target), 1)
		peertest.WantText(t, out, "FAIL  mkey.enforced", "M_Key is not enforced", "FAIL  status.attribute", "pass  set.pkeys")
	}
	f.wantPicture(before)
}

func TestCheckOverUDP(t *testing.T) {
	t.Parallel()
	probe, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	peertest.Must(t, err)
	port := fmt.Sprint(probe.LocalAddr().(*net.UDPAddr).Port)
	peertest.Must(t, probe.Close())
	f := startBench(t, peertest.FatTree(4, 2), "-r", "-l", port)
	f.Env = append(f.Env, "IBSIM_SERVER_NAME=127.0.0.1", "IBSIM_SERVER_PORT="+port)
	f.WantCheckToPass(f.CheckCommand("H0"), "link.neighbor")
}

func TestInterruptedAndKilledChecksLeaveNoTrace(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	f.sweepOnce()
	before := f.picture()
	protection := func() string {
		out, _ := f.Try("H0", "smpquery -D portinfo "+toSwitch+" 0")
		return peertest.Field(out, "ProtectBits")
	}
	stopWhileLocked := func(signal syscall.Signal) *peertest.Process {
		p := f.startClient("check", "--write", toSwitch)
		peertest.Eventually(t, "the switch to be locked", func() bool { return protection() == "1" || !p.Running() })
		p.Signal(signal)
		return p
	}
	wantUnlocked := func() {
		t.Helper()
		peertest.WantFields(t, f.tool("smpquery -K -D portinfo %s 0", toSwitch), "Mkey", "0x0000000000000000", "ProtectBits", "0", "SMLid", "1")
		f.wantPicture(before)
	}

	wantStatus(t, stopWhileLocked(syscall.SIGINT), 2)
	wantUnlocked()

	_ = stopWhileLocked(syscall.SIGKILL).Wait()
	wantStatus(t, f.startClient("check", "--undo", "smad-check.undo"), 0)
	wantUnlocked()
}

func TestCheckTakesARouteAsTheToolsDo(t *testing.T) {
	t.Parallel()
	f := startBench(t, mixedTree)
	peertest.WantText(t, wantStatus(t, f.startClient("check", "-D", "0,1"), 0), "Agents: 1.")
	peertest.WantText(t, wantStatus(t, f.startClient("check", "-D", "1"), 2), "does not start with 0")
}
