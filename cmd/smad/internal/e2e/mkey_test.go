package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestMKeyLocksTheFabric(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		sm := f.openSM(quickTraps + noSweeps + "m_key 0x1234abcd\nm_key_protection_level 2\nm_key_lease_period 500")
		for node, route := range map[string]string{theSwitch: toSwitch, theHCA: toHCA} {
			if out, err := f.Try("H0", "smpquery -t 100 -D nodedesc "+route); err == nil {
				t.Errorf("%s answered without the key:\n%s", node, out)
			}
			sm.WaitLog(fmt.Sprintf(`num:256 \(Bad M_Key\).* from LID:%d `, f.lid(node)), 1)
			if out, err := f.Try("H0", "ibportstate -t 100 -y 0x77 -D "+route+" 0 lid 999"); err == nil {
				t.Errorf("%s took a Set with a wrong key:\n%s", node, out)
			}
			info := f.tool("smpquery -K -y 0x1234abcd -D portinfo %s", route)
			peertest.WantFields(t, info, "Mkey", "0x000000001234abcd", "ProtectBits", "2", "MkeyLeasePeriod", "500", "Lid", fmt.Sprint(f.lid(node)))
			if peertest.Field(info, "MkeyViolations") == "0" || f.lid(node) == 999 {
				t.Errorf("%s counted no violation, or changed its LID:\n%s", node, info)
			}
		}
		printed := f.Ctl("--json", "status") + f.Ctl("status", theHCA) + f.Ctl("Dump") + f.Output()
		if strings.Contains(printed, "1234abcd") || strings.Contains(printed, fmt.Sprint(0x1234abcd)) {
			t.Error("the key was printed unasked")
		}
	})
}

func TestForeignKeyIsRecoveredOnceItsLeaseExpires(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		f.Ctl("MKey", theHCA, "0xdead", "2", "2")
		sm := f.OpenSM("H0", quickTraps+"m_key 0x1234\nm_key_protection_level 2\nm_key_lookup TRUE\nsweep_interval 1\nforce_heavy_sweep TRUE")
		sm.WaitLog(`ERR 3113.*\n.*NodeInfo|NodeInfo.*\n?.*Initial path: 0,1,2`, 1) // locked out at first
		peertest.Eventually(t, "the port to be Active", func() bool { return f.status(theHCA).Ports[0].State == "Active" })
		peertest.WantFields(t, f.tool("smpquery -K -y 0x1234 -D portinfo %s", toHCA), "Mkey", "0x0000000000001234", "ProtectBits", "2")
	})
}
