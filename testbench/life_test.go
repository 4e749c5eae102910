package testbench_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

func (r rig) wantState(node string, port attrs.PortNum, want attrs.PortState) {
	r.Helper()
	if got := r.port(node, port).State; got != want {
		r.Errorf("%s[%d] is %v, want %v", node, port, got, want)
	}
}

func TestPowerBringsANodeBackAtPowerOnValues(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		fresh := newRig(r.T, line, testbench.Options{OmniPath: r.omniPath})
		r.run("MKey T 5 2")
		r.run("Power T off")
		r.wantState("S", 3, attrs.Down)
		r.wantState("C", 1, attrs.Down)
		r.wantOutput("Send T 1", "the node is off")
		r.run("Unlink C")
		r.run("ReLink C")
		r.wantState("C", 1, attrs.Down)

		r.run("Power T on")
		r.wantState("S", 3, attrs.Init)
		for port := range attrs.PortNum(4) {
			if got, want := r.port("T", port), fresh.port("T", port); got != want {
				r.Errorf("T[%d] is\n%+v, want\n%+v", port, got, want)
			}
		}
		peertest.Must(r, r.bench.Inspect("T", func(d hw.Device) {
			node, _ := d.Node()
			route := make([]byte, 1)
			_ = d.ReadTable(hw.Table{Kind: hw.Linear}, int(lidOfC), route)
			if node.LinearTop != 0 || attrs.PortNum(route[0]) != attrs.NoRoute {
				r.Errorf("the top is %d, and the route to C is %d", node.LinearTop, route[0])
			}
		}))
		peertest.Must(r, r.host.BringUp())
		r.wantOutput(fmt.Sprint("Send A ", lidOfC), `arrived at "C"[1]`)
	})
}

func TestNodeThatIsOffSendsNoTrap(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run("Unlink C")
	<-r.host.Inbox() // T's, which it would repeat
	r.run("Power T off")
	r.bench.Advance(time.Minute)
	for len(r.host.Inbox()) > 0 {
		trap := <-r.host.Inbox()
		if issuer := (*attrs.Notice)(trap.Data()).IssuerLID(); issuer != lidOfS {
			t.Fatalf("a trap came from LID %d", issuer)
		}
	}
}

func TestAddAndRemove(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.wantOutput(`Add Switch 2 "U" [1] "S"[4]`, `added "U"`)
		r.run(`Add Hca 1 "D" guid=0xd00 mtu=2048 [1] "U"[2]`)
		if p := r.port("D", 1); p.State != attrs.Init || p.MTUCap != attrs.MTU2048 {
			r.Errorf("D is %+v", p)
		}
		r.run("Remove T")
		r.wantState("C", 1, attrs.Down)
		r.wantFailure("ReLink C", "no cable was pulled")
		r.wantFailure("Power T on", "not found")
		if got := r.bench.Nodes(); !slices.Equal(got, []string{"A", "S", "B", "C", "U", "D"}) {
			r.Errorf("the nodes are %q", got)
		}
		peertest.Must(r, r.host.BringUp())
		r.wantOutput(fmt.Sprint("Send B ", r.port("D", 1).LID), `arrived at "D"[1]`)
		r.run(`Add Switch 3 "T"`)
	})
}

func TestRefusedAddChangesNothing(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	for command, cause := range map[string]string{
		`Add Hca 1 "B"`:                       "already",
		`Add Hca 1 "D" guid=0x200000`:         `"S" has the GUID`,
		`Add Hca 1 "D" [1] "S"[1]`:            "not free",
		`Add Hca 2 "D" [1] "S"[4] [2] "S"[4]`: "not free",
		`Add Hca 1 "D" [2] "S"[4]`:            "no free port 2",
		`Add Hca 1 "D" mtu=7`:                 "want an MTU",
		`Add Hca 1 "D" include=other`:         "want a setting",
		`Add Hca 1 "D" lid=4`:                 "unknown",
		`Add Hub 1 "D"`:                       "want Switch, Hca or Rt",
		`Add Switch 255 "D"`:                  "254",
	} {
		r.wantFailure(command, cause)
	}
	if got := r.bench.Nodes(); len(got) != 5 {
		t.Errorf("the nodes are %q", got)
	}
}

func TestFlap(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.run(`Flap "S"[3] 2s 2`)
		for _, want := range []attrs.PortState{attrs.Down, attrs.Init, attrs.Down, attrs.Init, attrs.Init} {
			r.wantState("T", 1, want)
			r.bench.Advance(time.Second)
		}
		r.run("Flap C 1s")
		r.bench.Advance(10 * time.Second)
		r.wantState("C", 1, attrs.Down)
		r.run(`Flap "T"[2] off`)
		r.bench.Advance(time.Second)
		r.wantState("C", 1, attrs.Init)

		r.run("Flap C 1s")
		r.run("Remove C")
		r.bench.Advance(time.Minute)
		r.wantState("T", 2, attrs.Down)
		r.wantFailure(`Flap "S"[4] 1s`, "no cable")
		r.wantFailure("Flap B 1ms", "shorter")
	})
}
