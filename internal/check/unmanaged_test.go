package check_test

import (
	"testing"
	"testing/synctest"

	"github.com/smad/smad/internal/check"
	"github.com/smad/smad/testbench"
)

func TestPresetLIDsAreNoSignOfAManager(t *testing.T) {
	const dump = `
Switch 4 "S" # "near" base port 0 lid 6 lmc 0
[1] "T"[1]

Switch 4 "T" # "far" base port 0 lid 3 lmc 0
[1] "S"[1]
`
	synctest.Test(t, func(t *testing.T) {
		report := newRig(t, dump, testbench.Options{}).check(run{})
		wantClean(t, report)
		for _, name := range []string{"port.lid", "reply.by-lid", "performance.class"} {
			if got := outcome(report, name); got != check.Skip {
				t.Errorf("%s: %s", name, got)
			}
		}
	})
}
