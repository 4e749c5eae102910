package peertest

import (
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Sim is a running simulator with socket names of its own.
type Sim struct {
	*Process
	T    testing.TB
	Dir  string // scratch space, and every program's working directory
	Name string // IBSIM_SOCKNAME
	Env  []string
}

// NewSim returns a Sim that is not running yet.
func NewSim(t testing.TB) *Sim {
	s := &Sim{T: t, Dir: t.TempDir(), Name: "test-" + rand.Text()[:10]}
	s.Env = append(os.Environ(), "IBSIM_SOCKNAME="+s.Name, "TMPDIR="+s.Dir) // a killed smad leaves its scratch files
	return s
}

// StartSim runs "smad sim -s -n" on the text of a topology.
func StartSim(t testing.TB, topology string, flags ...string) *Sim {
	t.Helper()
	s := NewSim(t)
	args := []string{Smad(t), "sim", "-s", "-n"}
	args = append(args, flags...)
	args = append(args, WriteFile(t, "fabric.topo", topology))
	s.Process = Start(t, s.Command(args...))
	s.WaitFor("Network simulator ready")
	return s
}

// Command returns a command that finds this simulator.
func (s *Sim) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = s.Dir
	cmd.Env = slices.Clone(s.Env)
	return cmd
}

// Ctl runs "smad ctl" with these arguments, which must succeed.
func (s *Sim) Ctl(args ...string) string {
	s.T.Helper()
	out, err := s.TryCtl(args...)
	if err != nil {
		s.T.Fatalf("smad ctl %q: %v\n%s", args, err, out)
	}
	return out
}

// TryCtl is Ctl for a command that may fail.
func (s *Sim) TryCtl(args ...string) (string, error) {
	s.T.Helper()
	return s.run(s.Command(append([]string{Smad(s.T), "ctl"}, args...)...))
}

func (s *Sim) run(cmd *exec.Cmd) (string, error) {
	s.T.Helper()
	p := Start(s.T, cmd)
	err := p.Wait()
	return p.Output(), err
}

// Preload returns a command that runs a program on a node under ibsim-run.
func (s *Sim) Preload(node string, args ...string) *exec.Cmd {
	s.T.Helper()
	Need(s.T, "ibsim-run", args[0])
	cmd := s.Command(append([]string{"ibsim-run"}, args...)...)
	cmd.Env = append(cmd.Env, "SIM_HOST="+node)
	return cmd
}

// Try runs a command line, split at spaces, on a node under ibsim-run.
func (s *Sim) Try(node, line string) (string, error) {
	s.T.Helper()
	return s.run(s.Preload(node, strings.Fields(line)...))
}

// Tool is Try for a command that must succeed.
func (s *Sim) Tool(node, line string) string {
	s.T.Helper()
	out, err := s.Try(node, line)
	if err != nil {
		s.T.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

// OpenSM is a running opensm.
type OpenSM struct {
	*Process
	logFile string
}

// OpenSM starts opensm on a node under ibsim-run, with these lines as its
// configuration file. Managers on one node share their cache, as on a host.
func (s *Sim) OpenSM(node, config string, flags ...string) *OpenSM {
	s.T.Helper()
	launch := func(args ...string) *exec.Cmd { return s.Preload(node, args...) }
	return s.OpenSMUnder(launch, node, config, flags...)
}

// OpenSMUnder is OpenSM with another way to reach the node.
func (s *Sim) OpenSMUnder(launch func(args ...string) *exec.Cmd, node, config string, flags ...string) *OpenSM {
	s.T.Helper()
	Need(s.T, "opensm")
	cache := filepath.Join(s.Dir, "opensm-"+node)
	Must(s.T, os.MkdirAll(cache, 0o700))
	m := &OpenSM{logFile: filepath.Join(s.T.TempDir(), "opensm.log")}
	configFile := WriteFile(s.T, "opensm.conf", "force_log_flush TRUE\n"+config+"\n")
	args := []string{"opensm", "-F", configFile, "-f", m.logFile}
	cmd := launch(append(args, flags...)...)
	cmd.Env = append(cmd.Env, "OSM_TMP_DIR="+cache, "OSM_CACHE_DIR="+cache)
	m.Process = Start(s.T, cmd)
	return m
}

// Log returns the manager's log so far.
func (m *OpenSM) Log() string {
	log, _ := os.ReadFile(m.logFile)
	return string(log)
}

// WaitLog waits until the log has count matches of a regular expression.
func (m *OpenSM) WaitLog(pattern string, count int) {
	m.t.Helper()
	m.WaitForCount(m.Log, pattern, count)
}

// WaitUp waits for the first SUBNET UP.
func (m *OpenSM) WaitUp() *OpenSM {
	m.t.Helper()
	m.WaitLog("SUBNET UP", 1)
	return m
}

// WantNoErrors fails the test if the log has an ERR line.
func (m *OpenSM) WantNoErrors() {
	m.t.Helper()
	if lines := regexp.MustCompile(`.*\bERR\b.*`).FindAllString(m.Log(), 10); lines != nil {
		m.t.Errorf("opensm logged errors:\n%s", strings.Join(lines, "\n"))
	}
}
