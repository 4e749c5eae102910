package daemon_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// exampleMap leaves much to the state file, and has its tables behind address
// and data registers.
var exampleMap = filepath.Join(peertest.Root(), "hw/regs/example.toml")

func TestOwnMapReachesSubnetUpAndTraps(t *testing.T) {
	t.Parallel()
	for _, mapFile := range []string{exampleMap, "testdata/minimal.toml"} {
		t.Run(filepath.Base(mapFile), func(t *testing.T) {
			t.Parallel()
			r := newRig(t)
			r.ownChip("L0", mapFile)
			r.console("Start")
			r.Daemon("L0")
			sm := r.ExecOpenSM("H2", "sweep_interval 0\ntransaction_timeout 5000").WaitUp()
			sm.WantNoErrors()
			peertest.WantText(t, r.console(fmt.Sprint("Send H1 ", r.lid("H31"))), `arrived at "H31"[1]`)
			r.console("Unlink L0[1]") // only L0 can send a trap for that
			sm.WaitLog(fmt.Sprintf(`num:128 .* from LID:%d `, r.lid("L0")), 1)
			sm.WaitLog("Removed port", 1)
		})
	}
}
