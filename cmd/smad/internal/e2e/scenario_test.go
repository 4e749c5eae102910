package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// startShell runs a command line as a user would: with smad on the PATH, the
// manual beside them, and a folder of their own for opensm.
func startShell(t *testing.T, line string) *peertest.Process {
	t.Helper()
	peertest.Need(t, "opensm")
	s := peertest.NewSim(t)
	peertest.Must(t, os.Symlink(filepath.Join(peertest.Root(), "docs"), filepath.Join(s.Dir, "docs")))
	peertest.Must(t, os.Symlink(peertest.Smad(t), filepath.Join(s.Dir, "smad")))
	cmd := s.Command("sh", "-c", "exec "+line)
	cmd.Env = append(cmd.Env, "PATH="+s.Dir+":"+os.Getenv("PATH"), "OSM_TMP_DIR="+s.Dir, "OSM_CACHE_DIR="+s.Dir)
	return peertest.Start(t, cmd)
}

func TestScriptGivesTheExitStatus(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		name, script, command string
		status                int
		says                  string
	}{
		{name: "passes", script: "Dump H0", command: "-- sleep 1000", says: "dumped 1 nodes"},
		{name: "fails", script: "\nVerify lids\n#never", command: "-- sleep 1000", status: 1, says: "script:2: the fabric fails verification"},
		{name: "quits", script: "Quit\nVerify", command: "-- sleep 1000"},
		{name: "has no command", script: "Verify lids", status: 1, says: "lids: FAILED"},
		{name: "is empty", command: "-- sleep 1000", status: 1, says: "is empty"},
		{name: "outlasts its manager", script: "Verify sl=0 within=60s\nWait 0.2", command: "-- opensm --once -f log", says: "unicast: ok"},
		{name: "loses its manager", script: "Wait 1000", command: "-- sh -c 'exit 3'", status: 3, says: "sh exited with status 3 before"},
		{name: "lacks its manager", script: "Wait 1000", command: "-- ./missing", status: 127, says: "missing"},
	} {
		t.Run(test.name, func(t *testing.T) {
			p := startShell(t, "smad sim --script "+peertest.WriteFile(t, "script", test.script)+" docs/fabric.topo "+test.command)
			_ = p.Wait()
			status := p.Cmd.ProcessState.ExitCode()
			if status != test.status || !strings.Contains(p.Output(), test.says) || strings.Contains(p.Output(), "#never") {
				t.Errorf("got status %d and %q, want %d and %q", status, p.Output(), test.status, test.says)
			}
		})
	}
}

func TestInterruptedScriptDoesNotPass(t *testing.T) {
	t.Parallel()
	script := peertest.WriteFile(t, "script", "Until active 60s\n#waiting\nWait 1000")
	p := startShell(t, "smad sim --script "+script+" docs/fabric.topo -- opensm -f log")
	p.WaitFor("#waiting")
	p.Signal(syscall.SIGTERM)
	if p.Wait() == nil {
		t.Errorf("it exited with 0:\n%s", p.Output())
	}
}

// runLine is the comment in which a scenario says how to run it.
var runLine = regexp.MustCompile(`(?m)^# +(smad sim .*)$`)

func TestShippedScenariosPass(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob(filepath.Join(peertest.Root(), "docs/scenarios/*.txt"))
	if err != nil || len(files) == 0 {
		t.Fatal("found no scenario", err)
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(file)
			peertest.Must(t, err)
			p := startShell(t, runLine.FindStringSubmatch(string(text))[1])
			if err := p.Wait(); err != nil {
				t.Fatalf("%v:\n%s", err, p.Output())
			}
			peertest.WantText(t, p.Output(), "unicast: ok")
		})
	}
}
