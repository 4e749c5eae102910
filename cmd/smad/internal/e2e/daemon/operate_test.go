package daemon_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
)

func TestStatusWatchAndSIGTERM(t *testing.T) {
	t.Parallel()
	r := newRig(t, "L0")
	r.configure("L0", "[log]\nlevel = 'debug'\njson = true\n")
	daemon := r.Daemon("L0")
	socket := r.socket("L0")
	must(t, r.host.BringUp())
	watch := peertest.Start(t, r.Command(peertest.Smad(t), "ctl", "--socket", socket, "watch"))
	watch.WaitFor("watching")
	r.console("Unlink L0[3]")
	watch.WaitFor(`(?s)port 3 is Down/Polling.*sent trap 128`)
	r.console("MKey L0 0xfeedface 2")
	r.key = 0xfeedface
	r.locked("L0")
	watch.WaitFor("raised trap 256")

	status := r.daemonCtl("L0", "status") + r.daemonCtl("L0", "--json", "status")
	peertest.WantText(t, status, "7 Active, 1 Down", "LID 2, LMC 0, manager at LID 1, M_Key set at level 2", `"description":"L0"`)
	if out, err := r.TryCtl("--socket", socket, "Quit"); err == nil {
		t.Errorf("a console command was taken: %s", out)
	}
	for _, file := range []string{"ctl.sock", "state", "regs"} {
		if info, err := os.Stat(r.path("L0", file)); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s is %v, %v", file, info, err)
		}
	}
	second := peertest.Start(t, r.daemonCommand("L0"))
	if second.Wait() == nil {
		t.Error("a second daemon exited with 0")
	}
	peertest.WantText(t, second.Output(), "ctl.sock is in use")

	daemon.Signal(syscall.SIGTERM)
	must(t, daemon.Wait())
	must(t, watch.Wait())
	peertest.WantText(t, daemon.Output(), `"level":"DEBUG","msg":"answered Set(PortInfo)`, `"msg":"stopped"`)
	peertest.WantText(t, r.console(fmt.Sprint("Send H31 ", r.lid("H1"))), "arrived")
	if _, err := os.Stat(socket); err == nil {
		t.Error("the socket was left behind")
	}
	all := status + watch.Output() + daemon.Output()
	if strings.Contains(all, "feedface") || strings.Contains(all, fmt.Sprint(uint64(r.key))) {
		t.Error("the key was printed")
	}
}

func scrape(t testing.TB, daemon *peertest.Process) string {
	t.Helper()
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+/metrics`).FindString(daemon.Output()))
	must(t, err)
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return string(text)
}

func TestMetrics(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	r.configure("H1", "[metrics]\nlisten = '0'\n")
	daemon := r.Daemon("H1")
	must(t, r.host.BringUp())
	const (
		firstUnknown = 0x1000
		missingBlock = 999
	)
	for id := range attrs.ID(300) {
		_, err := r.host.Request(attrs.PermissiveLID, r.smp("H1", attrs.MethodGet, firstUnknown+id, 0, nil))
		must(t, err)
	}
	_, err := r.host.Request(attrs.PermissiveLID, r.smp("H1", attrs.MethodSet, attrs.IDPKeyTable, missingBlock, nil))
	must(t, err)
	r.console(fmt.Sprintf("Send H0 %d qkey=7", r.lid("H1")))
	r.waitTrap(attrs.TrapBadQKey, r.lid("H1"))
	r.get("H1", attrs.IDNodeInfo, 0) // the repress, which has no key, is through
	r.console("MKey H1 5 2")
	r.key = 5
	r.locked("H1")
	r.get("H1", attrs.IDNodeDescription, 0) // after it, all of the above is counted

	peertest.WantText(t, scrape(t, daemon),
		"# TYPE smad_smps_total counter\n",
		`smad_smps_total{method="Set",attribute="PortInfo",status="0x0000"} 3`+"\n",
		`smad_smps_total{method="Get",attribute="other",status="0x000c"} 300`+"\n",
		`smad_smps_total{method="Set",attribute="P_KeyTable",status="0x001c"} 1`+"\n",
		`smad_violations_total{key="m_key"} 1`+"\n",
		`smad_violations_total{key="p_key"} 0`+"\n",
		`smad_violations_total{key="q_key"} 1`+"\n",
		`smad_traps_total{trap="258",event="sent"} `,
		"smad_device_errors_total 0\n",
		"# TYPE smad_reply_seconds histogram\n",
		`smad_reply_seconds_bucket{le="+Inf"} 3`,
		"process_resident_memory_bytes ")
}

func TestMetricsPortSurvivesBadClients(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	r.configure("H1", "[metrics]\nlisten = '0'\n")
	daemon := r.Daemon("H1")
	answers := map[string]string{
		"GET / HTTP/1.0\r\n\r\n":         "HTTP/1.1 404 ",
		"POST /metrics HTTP/1.0\r\n\r\n": "HTTP/1.1 501 ",
		"\x16\x03\x01\r\n":               "HTTP/1.1 400 ",
		"GET /metrics":                   "", // stays silent, and must not hold the others up
	}
	for request, want := range answers {
		conn, err := net.Dial("tcp", regexp.MustCompile(`127\.0\.0\.1:\d+`).FindString(daemon.Output()))
		must(t, err)
		defer conn.Close()
		_, err = io.WriteString(conn, request)
		must(t, err)
		got := make([]byte, len(want))
		_, err = io.ReadFull(conn, got)
		if string(got) != want {
			t.Errorf("%q: got %q, %v", request, got, err)
		}
	}
	peertest.WantText(t, scrape(t, daemon), "smad_device_errors_total 0")
}

func TestNoMetricsUnlessAsked(t *testing.T) {
	t.Parallel()
	r := newRig(t, "H1")
	folder := fmt.Sprintf("/proc/%d/fd/", r.Daemon("H1").Cmd.Process.Pid)
	files, err := os.ReadDir(folder)
	must(t, err)
	sockets := 0
	for _, f := range files {
		target, _ := os.Readlink(folder + f.Name())
		if strings.HasPrefix(target, "socket:") {
			sockets++
		}
	}
	if sockets != 1 {
		t.Errorf("the daemon has %d sockets, want only the control socket", sockets)
	}
}

func TestCheckNamesFileAndLine(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	check := func(wantValid bool, want ...string) {
		t.Helper()
		out, err := r.Command(peertest.Smad(t), "run", "--check", "--config", "smad.toml").CombinedOutput()
		peertest.WantText(t, string(out), want...)
		if (err == nil) != wantValid {
			t.Errorf("it ended with %v", err)
		}
	}
	must(t, os.WriteFile(r.path("smad.toml"), []byte("[regs]\nwindow = 'none'\nmap = 'chip.toml'\n"), 0o600))
	reference, err := r.Command(peertest.Smad(t), "run", "--print-map").Output()
	must(t, err)
	edit := func(old, text string) (line int) {
		must(t, os.WriteFile(r.path("chip.toml"), []byte(strings.Replace(string(reference), old, text, 1)), 0o600))
		return 1 + strings.Count(string(reference[:strings.Index(string(reference), old)]), "\n")
	}
	edit("\nSMLID", "\n#")
	check(true, "kept in the state file", " port.SMLID\n", "smad.toml is valid")
	line := edit("SMLID = { at = 0x84", "SMLID = { at = 0x80")
	check(false, fmt.Sprintf(`chip.toml:%d: "port.SMLID" overlaps "port.LID"`, line))
}
