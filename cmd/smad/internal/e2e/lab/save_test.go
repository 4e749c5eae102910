package lab_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func runSmad(s *peertest.Sim, args ...string) (output string, status int) {
	p := peertest.Start(s.T, s.Command(append([]string{peertest.Smad(s.T)}, args...)...))
	_ = p.Wait() // the status says it all
	return p.Output(), p.Cmd.ProcessState.ExitCode()
}

func TestSavedFabricLooksTheSameToTheTools(t *testing.T) {
	t.Parallel()
	s, sm := startManagedTree(t, "qos TRUE\nlmc 1\n")
	s.Ctl("Join H1 ff12:401b:ffff::1")
	s.Ctl("Join H6 ff12:401b:ffff::1")
	eventuallyVerified(t, s, "multicast")
	s.Ctl(`PerformanceSet "L2"[1] PortCounters.SymbolErrorCounter=31`)
	s.Ctl("Until quiet 200ms 50s")
	sm.Kill()
	peertest.Eventually(t, "the manager to be gone", func() bool { return s.Ctl("Attached") == "" })
	s.Ctl("Save tree.fabric") // from the caller's folder
	text, err := os.ReadFile(filepath.Join(s.Dir, "tree.fabric"))
	peertest.Must(t, err)

	twin := peertest.StartSim(t, string(text))
	for _, tool := range []string{"dump_fts", "dump_fts -M", "iblinkinfo", "smpquery -D sl2vl 0,1 3", "smpquery -D vlarb 0,1 3", "smpquery -D pkeys 0"} {
		if got, want := toolOutput(twin, tool), toolOutput(s, tool); got != want || want == "" {
			t.Errorf("%s prints\n%s\nand before printed\n%s", tool, got, want)
		}
	}
	errors, _ := twin.Try("H1", "ibqueryerrors --skip-sl") // which goes by LID
	peertest.WantText(t, errors, "SymbolErrorCounter == 31")
	twin.Ctl("Verify unicast")
}

func toolOutput(s *peertest.Sim, line string) string {
	out, err := s.Preload("H1", strings.Fields(line)...).Output()
	peertest.Must(s.T, err)
	return string(out)
}

func TestDiffExitsAsDiffDoes(t *testing.T) {
	t.Parallel()
	s, _ := startManagedTree(t, "")
	s.Ctl("Save before")
	s.Ctl(`Unlink "L0"[3]`)
	eventuallyVerified(t, s, "unicast")
	s.Ctl("Save after")
	text, err := os.ReadFile(filepath.Join(s.Dir, "after"))
	peertest.Must(t, err)
	damaged := peertest.WriteFile(t, "damaged", string(text[:len(text)/2]))

	tests := []struct {
		args   []string
		status int
		parts  []string
	}{
		{args: []string{"diff", "before", "before"}, status: 0},
		{args: []string{"diff", "before", "after"}, status: 1, parts: []string{`- cable "L0"[3]: "C0"[1]`, `~ routes "L0"`, "ports [3] -> [4]"}},
		{args: []string{"diff", "--json", "after", "before"}, status: 1, parts: []string{`{"kind":"cable","node":"L0","port":3,"after":`}},
		{args: []string{"diff", "before", damaged}, status: 2, parts: []string{"damaged:"}},
		{args: []string{"diff", "before", "missing"}, status: 2, parts: []string{"no such file"}},
		{args: []string{"diff", "before"}, status: 2},
		{args: []string{"diff", "--colour", "before", "after"}, status: 2},
		{args: []string{"sim", damaged}, status: 255, parts: []string{"damaged:"}},
	}
	for _, test := range tests {
		out, status := runSmad(s, test.args...)
		if status != test.status {
			t.Errorf("%q exits with %d:\n%s", test.args, status, out)
		}
		peertest.WantText(t, out, test.parts...)
	}
}
