package remote_test

import (
	"syscall"
	"testing"
)

func TestTheSwitchInCPassesCheck(t *testing.T) {
	t.Parallel()
	f := newFabric(t, hostsWithOneVL, `timeout = "30s"`)
	f.startSwitch("1=p1", "2=p2", "3=p3")
	f.startDaemon().WaitFor("serving")
	f.await("iblinkinfo", "Initialize/", 6)
	sm := f.OpenSM("H0", "transaction_timeout 2000").WaitUp()
	f.await("iblinkinfo", "Active/", 6)
	sm.Signal(syscall.SIGTERM)
	_ = sm.Wait()
	f.WantCheckToPass(f.CheckCommand("H0", "--write", "0,1"), "performance.counters", "state.cycle", "mkey.enforced", "trap.sent")
}
