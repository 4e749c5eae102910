package opa_test

import (
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestCheckReadsOmniPath(t *testing.T) {
	t.Parallel()
	f := startBench(t, 8)
	f.activate()
	check := f.exec("H0", peertest.Smad(t), "check", "--timeout=5000")
	out := f.WantCheckToPass(check, "link.neighbor-identity", "table.service-channels", "reply.by-lid", "performance.counters")
	peertest.WantText(t, out, "Agents: 44.")

	out, err := f.TryExec("H0", peertest.Smad(t)+" check --write 0,1")
	if err == nil {
		t.Error("--write ran on Omni-Path")
	}
	peertest.WantText(t, out, "only the checks that read")
}
