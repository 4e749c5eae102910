package peertest

import (
	"os/exec"
	"path/filepath"
	"strings"
)

// Exec returns a command that runs a program on a node under smad exec.
func (s *Sim) Exec(node string, args ...string) *exec.Cmd {
	s.T.Helper()
	Need(s.T, args[0])
	return s.Command(append([]string{Smad(s.T), "exec", "--node", node, "--"}, args...)...)
}

// TryExec runs a command line, split at spaces, on a node under smad exec.
func (s *Sim) TryExec(node, line string) (string, error) {
	s.T.Helper()
	return s.run(s.Exec(node, strings.Fields(line)...))
}

// ExecTool is TryExec for a command that must succeed.
func (s *Sim) ExecTool(node, line string) string {
	s.T.Helper()
	out, err := s.TryExec(node, line)
	if err != nil {
		s.T.Fatalf("%s: %v\n%s", line, err, tail(out))
	}
	return out
}

// ExecOpenSM is OpenSM under smad exec.
func (s *Sim) ExecOpenSM(node, config string, flags ...string) *OpenSM {
	s.T.Helper()
	launch := func(args ...string) *exec.Cmd { return s.Exec(node, args...) }
	return s.OpenSMUnder(launch, node, config, flags...)
}

// UmadDaemon returns the command that serves an adapter through umad. The
// simulator was told to put the node in dir, relative to Dir.
func (s *Sim) UmadDaemon(node, dir string) *exec.Cmd {
	s.T.Helper()
	return s.Exec(node, Smad(s.T), "run", "--config", filepath.Join(dir, "smad-umad.toml"))
}
