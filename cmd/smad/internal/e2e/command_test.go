package e2e_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/peertest"
)

func TestConsoleAsIBSim(t *testing.T) {
	t.Parallel()
	s := peertest.NewSim(t)
	ibsim := filepath.Join(s.Dir, "ibsim")
	peertest.Must(t, os.Symlink(peertest.Smad(t), ibsim))
	topology := peertest.WriteFile(t, "fabric.topo", peertest.FatTree(4, 2))
	cmd := s.Command(ibsim, "-N", "1", "-S1", "--Ports=1", "-L", "100", "-M", "32", "-I", "-p", "-vv", "-d", topology)
	stdin, err := cmd.StdinPipe()
	peertest.Must(t, err)
	s.Process = peertest.Start(t, cmd)
	s.WaitFor(`(?s)Network simulator ready.\n.*MaxLinearCap   = 100\nMaxMcastCap    = 32\nsim \(inactive\)> $`)
	_, _ = io.WriteString(stdin, "start\r\nbogus\n"+strings.Repeat("x", 20000)+"\nRoute 1 2\n")
	s.WaitFor(`sim> # unknown command "bogus".*\nsim> # the line is longer than 4096 bytes\nsim> # no LIDs or routes are set yet`)

	// The end of input neither stops the bench nor keeps it busy.
	_ = stdin.Close()
	s.Ctl("Wait 50ms")
	if prompts := strings.Count(s.Output(), "sim> "); prompts != 4 {
		t.Errorf("%d prompts, want 4", prompts)
	}
	s.Ctl("Quit")
	peertest.Must(t, s.Wait())
}

// startConsole starts a bench whose console prints into a pipe. It returns the
// console's input, and the pipe's reading end.
func startConsole(t *testing.T) (s *peertest.Sim, input io.Writer, output *os.File) {
	s = peertest.NewSim(t)
	cmd := s.Command(peertest.Smad(t), "sim", "-s", peertest.WriteFile(t, "fabric.topo", peertest.FatTree(8, 3)))
	input, err := cmd.StdinPipe()
	peertest.Must(t, err)
	output, writingEnd, err := os.Pipe()
	peertest.Must(t, err)
	t.Cleanup(func() { _ = output.Close() })
	defer writingEnd.Close()
	cmd.Stdout = writingEnd
	s.Process = peertest.Start(t, cmd)
	_, err = output.Read(make([]byte, 1)) // of the banner
	peertest.Must(t, err)
	return s, input, output
}

func (f fabric) waitForDown(host string) {
	f.t.Helper()
	peertest.Eventually(f.t, host+" to be Down", func() bool { return f.status(host).Ports[0].State == "Down" })
}

func TestBenchOutlastsAStalledConsoleReader(t *testing.T) {
	t.Parallel()
	s, input, _ := startConsole(t)
	const dumpsThatFillAPipe = 20
	_, _ = io.WriteString(input, "Unlink H1\n"+strings.Repeat("Dump\n", dumpsThatFillAPipe))
	fabric{Sim: s, t: t}.waitForDown("H1")
	peertest.WantText(t, s.Tool("H0", "smpquery -D nodedesc 0,1"), "L0")
	s.Signal(syscall.SIGTERM)
	peertest.Must(t, s.Wait())
}

func TestConsoleGoesOnWithoutItsReader(t *testing.T) {
	t.Parallel()
	s, input, output := startConsole(t)
	peertest.Must(t, output.Close())
	_, _ = io.WriteString(input, "Dump\nUnlink H1\n")
	fabric{Sim: s, t: t}.waitForDown("H1")
	_, _ = io.WriteString(input, "Quit\n")
	peertest.Must(t, s.Wait())
}

// A shell's background job is stopped if it reads the terminal. script gives the shell one.
func TestBenchServesInTheBackgroundOfAShell(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "script")
	s := peertest.NewSim(t)
	job := peertest.WriteFile(t, "job.sh", fmt.Sprintf("set -m\n%s sim -s %s &\nwait -f $!\n",
		peertest.Smad(t), peertest.WriteFile(t, "fabric.topo", peertest.FatTree(4, 2))))
	cmd := s.Command("script", "-qec", "bash "+job, "/dev/null")
	_, err := cmd.StdinPipe() // which stays open
	peertest.Must(t, err)
	s.Process = peertest.Start(t, cmd)
	s.WaitFor("sim> ")
	s.Ctl("Wait 50ms")
	s.Ctl("Quit")
	peertest.Must(t, s.Wait())
}

func TestCtlFindsAFileFromItsOwnFolder(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	cmd := f.Command(peertest.Smad(t), "ctl", "!commands")
	cmd.Dir = filepath.Dir(peertest.WriteFile(t, "commands", "Unlink H1\n"))
	peertest.Must(t, cmd.Run())
	f.waitForDown("H1")
}

func TestBadInvocationsFailClearly(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	broken := peertest.WriteFile(t, "broken.topo", "Hca 1 \"A\"\n[1] \"B\"[1]\n")
	good := peertest.WriteFile(t, "good", `Hca 1 "A"`)
	for _, test := range []struct {
		args   string
		status int
		says   string
	}{
		{args: "sim -s -n " + broken, status: 255, says: broken + `:2: unknown peer "B"`},
		{args: "sim -s -n missing.topo", status: 255, says: "open missing.topo: no such file"},
		{args: "sim -n " + good, status: 1, says: "smad: --no-console needs --start"},
		{args: "sim -s -n " + good, status: 1, says: "smad: @" + f.Name + ":smad-ctl is in use"},
		{args: "sim --script missing.txt " + good, status: 1, says: "smad: stat missing.txt: no such file"},
		{args: "sim --script= " + good + " -- true", status: 1, says: "smad: --script needs a file's name"},
		{args: "topo ring", status: 1, says: "smad: want ring SWITCHES"},
		{args: "topo convert " + broken, status: 1, says: "smad: " + broken + `:2: unknown peer "B"`},
		{args: "ctl Unlink H99", status: 1, says: `smad: node "H99" not found`},
		{args: "ctl --socket @" + f.Name + "-none status", status: 1, says: "smad: no bench or daemon answers"},
	} {
		cmd := f.Command(append([]string{peertest.Smad(t)}, strings.Fields(test.args)...)...)
		cmd.Stdout = io.Discard
		p := peertest.Start(t, cmd)
		_ = p.Wait()
		if cmd.ProcessState.ExitCode() != test.status || !strings.HasPrefix(p.Output(), test.says) {
			t.Errorf("smad %s: status %d and %q, want %d and %q", test.args, cmd.ProcessState.ExitCode(), p.Output(), test.status, test.says)
		}
	}
}

func TestUDPMode(t *testing.T) {
	t.Parallel()
	probe, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	peertest.Must(t, err)
	port := probe.LocalAddr().(*net.UDPAddr).Port
	_ = probe.Close()
	f := startBench(t, peertest.FatTree(4, 2), "-r", "-l", fmt.Sprint(port))
	sockets, _ := os.ReadFile("/proc/net/udp")
	everyAddress := fmt.Sprintf(" 00000000:%04X ", port)
	if strings.Contains(string(sockets), everyAddress) {
		t.Error("the bench listens on every address")
	}
	f.Env = append(f.Env, "IBSIM_SERVER_NAME=127.0.0.1", fmt.Sprint("IBSIM_SERVER_PORT=", port))
	sm := f.openSM("")
	peertest.WantText(t, f.Tool("H3", "sminfo"), "SMINFO_MASTER")
	sm.Kill()
	peertest.Eventually(t, "the killed manager to lose IsSM", func() bool { return !f.status("H0").Ports[0].IsSM })
}

func TestWatchAndStatus(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	text := peertest.Start(t, f.Command(peertest.Smad(t), "ctl", "watch"))
	lines := peertest.Start(t, f.Command(peertest.Smad(t), "ctl", "--json", "watch"))
	text.WaitFor("watching")
	lines.WaitFor("watching")

	f.Ctl("Unlink", "L0[3]")
	_, _ = f.Try("H0", "ibportstate -D 0,1 2 width 8")
	text.WaitFor(`(?s)"L0" port 3 is Down/Polling.*"L0" raised trap 128 \(link state changed\).*"L0" refused Set\(PortInfo\) modifier 0x2: InvalidField LinkWidthEnabled`)
	lines.WaitFor(`"refused".*\n`)
	all := strings.Split(strings.TrimSpace(lines.Output()), "\n")
	var e ctl.Event
	peertest.Must(t, json.Unmarshal([]byte(all[len(all)-1]), &e))
	if e.Node != "L0" || e.Attribute != "PortInfo" || e.Field != "LinkWidthEnabled" || e.Status != attrs.StatusInvalidField {
		t.Errorf("the last event is %+v", e)
	}
	text.Signal(syscall.SIGINT)
	if text.Wait() != nil {
		t.Error("an interrupted watch failed")
	}

	const hostile = "a \x1b[2J\"b\"\t</td>"
	f.Ctl("Describe", "H1", hostile)
	if got := f.status("H1").Description; got != hostile {
		t.Errorf("the description is %q in JSON", got)
	}
	peertest.WantText(t, f.Ctl("status"), `"a \x1b[2J\"b\"\t</td>"`, "3 Init, 1 Down")
	out, err := f.TryCtl("--json", "Link H0[1] H1[1]")
	peertest.WantText(t, out, `{"ok":false,"error":"\"H0\"[1] is already connected"}`)
	if err == nil {
		t.Error("a failed command exited with 0")
	}
}

func TestDemo(t *testing.T) {
	t.Parallel()
	p := peertest.Start(t, peertest.NewSim(t).Command(peertest.Smad(t), "demo"))
	if err := p.Wait(); err != nil {
		t.Fatal(err, p.Output())
	}
	peertest.WantText(t, p.Output(), "PortState=Active", "Trap=128", "Trap=256", "TrapRepress", "MKeyViolations=1")
}

func TestPrintersReportAFullDisk(t *testing.T) {
	t.Parallel()
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	peertest.Must(t, err)
	defer full.Close()
	for _, args := range [][]string{{"demo"}, {"topo", "ring", "3"}} {
		cmd := peertest.NewSim(t).Command(append([]string{peertest.Smad(t)}, args...)...)
		cmd.Stdout = full
		p := peertest.Start(t, cmd)
		if p.Wait() == nil || !strings.Contains(p.Output(), "no space left") {
			t.Errorf("smad %v printed %q, or exited with 0", args, p.Output())
		}
	}
}
