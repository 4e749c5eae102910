package testbench_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/result"
)

func TestUntilOnAManualClock(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.wantOutput("Until active 1s # at once", "active: met after 0s and 0 SMPs")
		r.wantOutput("Until quiet 10s", "quiet: met after 0s")
		r.run("Flap C 3s 1")
		r.wantOutput("Until down C 1s", "met after 0s")
		r.wantOutput("Until init C 2", `init C: met after 1.5s and 0 SMPs, at "C"[1]`)
		r.wantFailure("Until master 5s", "timed out after 5s waiting for master")

		answer, err := r.bench.Do(r.Context(), "Until active 300ms", testbench.CommandOptions{})
		until := answer.(*result.Until)
		if err == nil || until.Met || until.Seconds != 0.3 || *until.Port != (result.Port{Node: "T", Port: 2}) {
			r.Errorf("got %+v and error %v", until, err)
		}
	})
}

func TestUntilTrapTakesEachTrapOnce(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run(`Inject "T"[1] flow-watchdog`)
	r.run(`Inject "S"[1] link-integrity`)
	r.wantFailure("Until trap 131 S 300ms", "timed out")
	r.wantOutput("Until trap 131 300ms", `met after 0s and 0 SMPs, at "T"`)
	r.wantOutput("Until trap 129 300ms", `at "S"`)
	r.wantFailure("Until trap 131 300ms", "timed out")
	r.wantOutput("Until trap 131 1s", `at "T"`) // nobody has repressed it
}

func TestUntilRefusesWhatItCannotRead(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	for command, cause := range map[string]string{
		"Until":                "want a condition",
		"Until active":         "want a condition",
		"Until active C":       "the last word is the time-out",
		"Until down 1s":        "name is missing",
		"Until sleepy 1s":      "unknown condition",
		"Until quiet 2s 1s":    "longer than the quiet period",
		"Until smp 0 1s":       "out of range",
		"Until set Colour 1s":  "unknown attribute",
		"Until master A B 1s":  "unexpected",
		"Until trap 128 X9 1s": "not found",
	} {
		r.wantFailure(command, cause)
	}
}

func TestUntilEndsWithItsCaller(t *testing.T) {
	r := newRig(t, line, testbench.Options{RealTime: true})
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	if _, err := r.bench.Do(ctx, "Until active 1h", testbench.CommandOptions{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestUntilOnAManualClockEndsWithItsContext(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run("Flap C 10ms")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := r.bench.Do(ctx, "Until trap 1 24h", testbench.CommandOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v", err)
	}
}
