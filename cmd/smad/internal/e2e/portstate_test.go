package e2e_test

import (
	"fmt"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// waitForPort waits until a port is "State/Physical rate".
func (f fabric) waitForPort(node string, port int, want string) {
	f.t.Helper()
	peertest.Eventually(f.t, fmt.Sprintf("%s[%d] to be %s", node, port, want), func() bool {
		for _, p := range f.status(node).Ports {
			if int(p.Port) == port {
				return p.State+"/"+p.Physical+" "+p.Width+p.Speed == want
			}
		}
		return false
	})
}

func TestIBPortStateActsOnBothEnds(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		f.sweepOnce()
		both := func(switchEnd, hcaEnd string) {
			t.Helper()
			f.waitForPort(theSwitch, 2, switchEnd)
			f.waitForPort(theHCA, 1, hcaEnd)
		}
		onSwitch := func(operation string) { f.tool("ibportstate -D %s 2 %s", toSwitch, operation) }

		onSwitch("width 1")
		both("Active/LinkUp 4xQDR", "Active/LinkUp 4xQDR") // until it trains again
		onSwitch("reset")
		both("Init/LinkUp 1xQDR", "Init/LinkUp 1xQDR")
		peertest.WantFields(t, f.tool("smpquery -D portinfo %s 1", toHCA), "LinkWidthActive", "1X", "LinkState", "Initialize", "Lid", fmt.Sprint(f.lid(theHCA)))

		onSwitch("disable")
		both("Down/Disabled ", "Down/Polling ")
		peertest.WantFields(t, f.tool("smpquery -D portinfo %s 2", toSwitch), "LinkState", "Down", "PhysLinkState", "Disabled")
		onSwitch("width 255")
		onSwitch("speed 3")
		onSwitch("enable")
		both("Init/LinkUp 4xDDR", "Init/LinkUp 4xDDR")

		// The reply must come back over the link that the Set takes down.
		f.tool("ibportstate -D %s 1 speed 1", toHCA)
		f.tool("ibportstate -D %s 1 reset", toHCA)
		both("Init/LinkUp 4xSDR", "Init/LinkUp 4xSDR")
		if out, err := f.Try("H0", "ibportstate -D "+toSwitch+" 2 width 8"); err == nil {
			t.Errorf("a 4x port took 12x:\n%s", out)
		}

		sm := f.openSM(noSweeps + quickTraps)
		both("Active/LinkUp 4xSDR", "Active/LinkUp 4xSDR")
		f.tool("ibportstate -D %s 1 disable", toHCA)
		both("Down/Polling ", "Down/Disabled ")
		sm.WaitLog(fmt.Sprintf(`num:128 .* from LID:%d `, f.lid(theSwitch)), 1)
	})
}
