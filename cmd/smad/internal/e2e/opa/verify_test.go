package opa_test

import (
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestVerifyJudgesOpaFM(t *testing.T) {
	t.Parallel()
	f := startBench(t, 8)
	f.activate()
	peertest.WantText(t, f.Ctl("Verify"), "unicast: ok: 0 of 1892 routes fail", "credit-loops: ok", "SL 0 from the SA", "0x0001: full: ")
}
