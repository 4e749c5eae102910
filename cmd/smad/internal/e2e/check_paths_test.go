package e2e_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// sortedLines is for a fabric with daemons, whose pace decides the order in which tools find nodes.
func sortedLines(text string) []string { return slices.Sorted(strings.Lines(text)) }

func TestCheckPassesAndPutsEverythingBack(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		f.sweepOnce()
		before := sortedLines(f.picture())
		f.WantCheckToPass(f.CheckCommand("H0"), "reply.by-lid", "performance.counters")
		f.WantCheckToPass(f.CheckCommand("H0", "--write", toSwitch), "state.cycle", "state.disable", "mkey.level-2", "trap.sent")
		f.WantCheckToPass(f.CheckCommand("H0", "--write", fmt.Sprint(f.lid(theHCA))), "set.guids", "mkey.lease-expires", "trap.sent")
		if !slices.Equal(sortedLines(f.picture()), before) {
			t.Error("the tools print something else than before")
		}
	})
}
