package lab_test

import (
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestVendstat(t *testing.T) {
	t.Parallel()
	const quantum, theSwitch = "devid=0xd2f0\n", "-G 0x200000"
	s := peertest.StartSim(t, quantum+pair)
	s.OpenSM("A", quickManager).WaitUp()
	peertest.WantText(t, s.Tool("B", "vendstat -N "+theSwitch),
		"hw_dev_rev:  0x00a1", "hw_dev_id:   0xd2f0", "fw_version:  01.00.00", "fw_psid:     'smad-bench'")
	peertest.WantText(t, s.ExecTool("B", "vendstat -N"), "hw_dev_id:   0xd2f0")
	peertest.WantText(t, s.Tool("B", "vendstat -i "+theSwitch+" 2"), "2 counter groups", "group0 mask 0x7", "group1 mask 0x106")

	// vendstat exits with 0 whatever the node says.
	for line, refused := range map[string]bool{"-c 2,8 " + theSwitch + " 2": false, "-c 8,8 " + theSwitch + " 2": true, "-c 0,1 " + theSwitch + " 5": true} {
		if out := s.Tool("B", "vendstat "+line); strings.Contains(out, "failure") != refused {
			t.Errorf("vendstat %s:\n%s", line, out)
		}
	}
}
