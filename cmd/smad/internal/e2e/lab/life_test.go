package lab_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// quickManager has opensm act on traps alone, which come every 34 ms.
const quickManager = "sweep_interval 0\nsubnet_timeout 13\n"

// smallTree has hosts H0 to H7 on leaves L0 to L3, below the spines C0 and C1.
func smallTree() string { return "speed=7\n" + peertest.FatTree(4, 2) }

// until is the JSON of a wait.
type until struct {
	Met     bool
	Seconds float64
	SMPs    int
	Node    string
}

func awaitResult(t *testing.T, s *peertest.Sim, condition string) until {
	t.Helper()
	var answer struct{ Result until }
	peertest.Must(t, json.Unmarshal([]byte(s.Ctl("--json", "Until "+condition+" 50s")), &answer))
	return answer.Result
}

// eventuallyVerified waits until the manager's work passes a check.
func eventuallyVerified(t *testing.T, s *peertest.Sim, what string) {
	t.Helper()
	s.Ctl("Verify " + what + " within=50s")
}

func startManagedTree(t *testing.T, config string) (*peertest.Sim, *peertest.OpenSM) {
	s := peertest.StartSim(t, smallTree())
	sm := s.OpenSM("H0", quickManager+config)
	s.Ctl("Until active 50s")
	return s, sm
}

func TestManagerFollowsTheFabricsLife(t *testing.T) {
	t.Parallel()
	s, sm := startManagedTree(t, "")
	if master := awaitResult(t, s, "master"); master.Node != "H0" {
		t.Errorf("the master is %+v", master)
	}
	s.Ctl("Until quiet 200ms 50s")
	sm.WantNoErrors()

	s.Ctl("Power C0 off")
	s.Ctl("Until trap 128 50s")
	eventuallyVerified(t, s, "unicast")
	s.Ctl("Power C0 on")
	s.Ctl("Until active 50s")

	s.Ctl("Remove H7")
	s.Ctl(`Add Hca 1 "new" [1] "L3"[2]`)
	s.Ctl("Until active new 50s")
	s.Ctl(`Flap "L1"[3] 40ms 3`)
	s.Ctl("Wait 200ms")
	s.Ctl(`Flap "L1"[3] off`) // on a busy machine it may be late
	s.Ctl(`Until active "L1"[3] 50s`)
	eventuallyVerified(t, s, "unicast")
	hosts := s.Tool("H1", "ibhosts")
	if !strings.Contains(hosts, `"new"`) || strings.Contains(hosts, `"H7"`) {
		t.Errorf("ibhosts prints:\n%s", hosts)
	}
}

// A script, unlike smad ctl, starts its next command at once.
func TestCableBreaksInTheMiddleOfASweep(t *testing.T) {
	t.Parallel()
	s, sm := startManagedTree(t, "")
	s.Ctl("Until quiet 200ms 50s")
	script := peertest.WriteFile(t, "break", `
		Power L3 off
		Power L3 on
		Until smp 20 50s
		Unlink "L0"[3]
		Until set LinearForwardingTable L3 50s
		Unlink "L2"[3]
		Until active 50s`)
	peertest.WantText(t, s.Ctl("!"+script), "smp 20: met after", "and 20 SMPs", `at "L3"`)
	eventuallyVerified(t, s, "unicast")
	if !sm.Running() {
		t.Error("opensm has stopped")
	}
}

func TestQuietReportsTheManagersWork(t *testing.T) {
	t.Parallel()
	s, _ := startManagedTree(t, "")
	s.Ctl("Until quiet 200ms 50s")
	peertest.Eventually(t, "a sweep inside the wait", func() bool {
		script := peertest.WriteFile(t, "reboot", "Power H5 off\nPower H5 on\nUntil quiet 300ms 50s\n")
		return !strings.Contains(s.Ctl("!"+script), " and 0 SMPs")
	})
}

func TestStandbyTakesOver(t *testing.T) {
	t.Parallel()
	const polling = "sminfo_polling_timeout 100\npolling_retry_number 2\n"
	s, _ := startManagedTree(t, polling+"sm_priority 9\n")
	standby := s.ExecOpenSM("H4", quickManager+polling)
	standby.WaitLog("Entering STANDBY state", 1)
	// If the master's answers are late, H4 takes over for a moment.
	peertest.Eventually(t, "the standby not to pass for the master", func() bool {
		out, _ := s.TryCtl("Until master H4 200ms")
		return strings.Contains(out, "not met")
	})
	s.Ctl("Power H0 off")
	s.Ctl("Until master H4 50s")
}

func TestJoinAndLeave(t *testing.T) {
	t.Parallel()
	const (
		group     = "ff12:401b:ffff::77"
		broadcast = "ff12:401b:ffff::ffff:ffff"
	)
	s, sm := startManagedTree(t, "")
	var answer struct{ Result struct{ MLID int } }
	peertest.Must(t, json.Unmarshal([]byte(s.Ctl("--json", "Join H1 "+group)), &answer))
	s.Ctl("Join H6 " + group)
	peertest.WantText(t, s.Ctl("Join H6 "+broadcast), "MLID 0xc000")
	reaches := func(want ...string) {
		t.Helper()
		peertest.Eventually(t, fmt.Sprint("the group to reach ", want), func() bool {
			out := s.Ctl(fmt.Sprint("Send H1 ", answer.Result.MLID))
			for _, host := range want {
				out = strings.Replace(out, fmt.Sprintf("arrived at %q[1]\n", host), "", 1)
			}
			return out == "" || len(want) == 0 && !strings.Contains(out, "arrived")
		})
	}
	reaches("H6")
	eventuallyVerified(t, s, "multicast")
	sm.WantNoErrors()

	// A new manager knows no members, until they answer its ClientReregister.
	sm.Signal(syscall.SIGTERM)
	_ = sm.Wait()
	s.Ctl("Power L3 off")
	s.Ctl("Power L3 on")
	s.OpenSM("H0", quickManager)
	reaches("H6")

	peertest.WantText(t, s.Ctl("Leave H6 "+group), "left")
	reaches()
	for command, cause := range map[string]string{
		"Leave H6 " + group:                     "has not joined",
		"Join H6 ff12:401b:8055::1 pkey=0x8055": "the SA refused",
		"Join H6 fe80::1":                       "not a multicast GID",
	} {
		out, err := s.TryCtl(command)
		if err == nil || !strings.Contains(out, cause) {
			t.Errorf("%s: %v: %s", command, err, out)
		}
	}
}
