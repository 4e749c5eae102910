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

	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/peertest"
)

func TestConsoleAsIBSim(t *testing.T) {
	t.Parallel()
	s := peertest.NewSim(t)
	ibsim := filepath.Join(s.Dir, "ibsim")
	if err := os.Symlink(peertest.Smad(t), ibsim); err != nil {
		t.Fatal(err)
	}
	cmd := s.Command(ibsim, "-N", "1", "-S1", "--Ports=1", "-L", "100", "-M", "32", "-I", "-p", "-vv", "-d", peertest.WriteFile(t, "t", peertest.FatTree(4, 2)))
	stdin, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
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
	if err := s.Wait(); err != nil {
		t.Error(err)
	}
}

func TestBadInvocationsFailClearly(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	broken, good := peertest.WriteFile(t, "broken.topo", "Hca 1 \"A\"\n[1] \"B\"[1]\n"), peertest.WriteFile(t, "good", `Hca 1 "A"`)
	for _, tt := range []struct {
		args   string
		status int
		says   string
	}{
		{"sim -s -n " + broken, 255, broken + `:2: unknown peer "B"`},
		{"sim -s -n missing.topo", 255, "open missing.topo: no such file"},
		{"sim -n " + good, 1, "smad: --no-console needs --start"},
		{"sim -s -n " + good, 1, "smad: @" + f.Name + ":smad-ctl is in use"},
		{"ctl Unlink H99", 1, `smad: node "H99" not found`},
		{"ctl --socket @" + f.Name + "-none status", 1, "smad: no bench or daemon answers"},
	} {
		cmd := f.Command(append([]string{peertest.Smad(t)}, strings.Fields(tt.args)...)...)
		cmd.Stdout = io.Discard
		p := peertest.Start(t, cmd)
		if _ = p.Wait(); cmd.ProcessState.ExitCode() != tt.status || !strings.HasPrefix(p.Output(), tt.says) {
			t.Errorf("smad %s: status %d and %q, want %d and %q", tt.args, cmd.ProcessState.ExitCode(), p.Output(), tt.status, tt.says)
		}
	}
}

func TestUDPMode(t *testing.T) {
	t.Parallel()
	probe, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	port := probe.LocalAddr().(*net.UDPAddr).Port
	_ = probe.Close()
	f := startBench(t, peertest.FatTree(4, 2), "-r", "-l", fmt.Sprint(port))
	sockets, _ := os.ReadFile("/proc/net/udp")
	if all := fmt.Sprintf(" 00000000:%04X ", port); strings.Contains(string(sockets), all) {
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
	if err := json.Unmarshal([]byte(all[len(all)-1]), &e); err != nil || e.Node != "L0" || e.Attribute != "PortInfo" || e.Field != "LinkWidthEnabled" || e.Status != 0x1c {
		t.Errorf("the last event is %+v, %v", e, err)
	}
	if text.Signal(syscall.SIGINT); text.Wait() != nil {
		t.Error("an interrupted watch failed")
	}

	const hostile = "a \x1b[2J\"b\"\t</td>"
	f.Ctl("Describe", "H1", hostile)
	if got := f.status("H1").Description; got != hostile {
		t.Errorf("the description is %q in JSON", got)
	}
	peertest.WantText(t, f.Ctl("status"), `"a \x1b[2J\"b\"\t</td>"`, "3 Init, 1 Down")
	out, err := f.TryCtl("--json", "Link H0[1] H1[1]")
	if peertest.WantText(t, out, `{"ok":false,"error":"\"H0\"[1] is already connected"}`); err == nil {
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
