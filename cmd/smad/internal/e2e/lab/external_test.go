package lab_test

import (
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// The switch has LID 2 and B has LID 3 once opensm on A has swept.
const (
	readCounters   = "perfquery -t 100 2 2"
	readCongestion = "ibccquery -t 100 CongestionInfo 2"
	readSwitch     = "smpquery -t 100 switchinfo 2"
)

func wantAnswers(t *testing.T, s *peertest.Sim, answers map[string]bool) {
	t.Helper()
	for line, answered := range answers {
		if answered {
			s.ExecTool("A", strings.Replace(line, "-t 100", "-t 20000", 1))
		} else if out, err := s.TryExec("A", line); err == nil {
			t.Errorf("%s was answered:\n%s", line, out)
		}
	}
}

func TestBenchAnswersNothingForAnExternalNode(t *testing.T) {
	t.Parallel()
	s := peertest.StartSim(t, pair, "--external=S=S")
	daemon := s.Daemon("S")
	sm := s.OpenSM("A", quickManager)
	s.Ctl("Until active 50s")

	s.Ctl("Send A 3 sl=5")
	peertest.WantFields(t, s.ExecTool("A", "perfquery -X 2 2"), "XmtDataSL5", "8")
	s.Ctl(`PerformanceSet "S"[2] PortCounters.SymbolErrorCounter=12`)
	peertest.WantFields(t, s.ExecTool("A", "perfquery 2 2"), "SymbolErrorCounter", "12")

	s.Ctl("Mute S on class=perf")
	wantAnswers(t, s, map[string]bool{readCounters: false, readCongestion: true, readSwitch: true})
	s.Ctl("Mute S off")
	s.Ctl("Status S PortCounters 0x0c class=perf")
	wantAnswers(t, s, map[string]bool{readCounters: false, readSwitch: true})
	s.Ctl("Status S PortCounters 0 class=perf")

	s.Ctl("Power S off")
	s.Ctl("Until down B 50s")
	s.Ctl("Power S on")
	sm.Signal(syscall.SIGHUP) // the switch has no LID to send a trap from
	s.Ctl("Until active 50s")
	peertest.WantFields(t, s.ExecTool("A", "perfquery 2 2"), "SymbolErrorCounter", "0")

	daemon.Kill()
	wantAnswers(t, s, map[string]bool{readCounters: false, readCongestion: false, readSwitch: false, "perfquery -t 100 3": true})
}
