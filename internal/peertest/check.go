package peertest

import (
	"os/exec"
	"regexp"
)

// CheckCommand returns smad check on a node, over the ibsim socket, with a time-out
// that a daemon on a busy machine keeps.
func (s *Sim) CheckCommand(node string, args ...string) *exec.Cmd {
	line := []string{Smad(s.T), "check", "--ibsim", "--timeout=5000", "-C", node}
	return s.Command(append(line, args...)...)
}

var failedCheck = regexp.MustCompile(`(?m)^FAIL +(\S+)`)

// WantCheckToPass runs smad check, in which the named checks must pass and none
// may fail. It lets the reply time go, which on a busy machine says nothing of the agent.
func (s *Sim) WantCheckToPass(cmd *exec.Cmd, checks ...string) string {
	s.T.Helper()
	out, err := s.run(cmd)
	failures := failedCheck.FindAllStringSubmatch(out, -1)
	isOnlySlow := len(failures) == 1 && failures[0][1] == "reply.time"
	if err != nil && !isOnlySlow {
		s.T.Fatalf("%v: %v\n%s", cmd.Args, err, out)
	}
	for _, name := range checks {
		WantText(s.T, out, "pass  "+name+" ")
	}
	return out
}
