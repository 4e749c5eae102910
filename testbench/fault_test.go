package testbench_test

import (
	"fmt"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

func TestBringUpMakesTheFabricUsable(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.wantStatus(attrs.StatusOK, lidOfC, r.newSMP(attrs.MethodGet, attrs.IDNodeInfo, 0))
		r.wantOutput(fmt.Sprint("Send C ", lidOfB), `arrived at "B"[1]`)
		r.run("Unlink C")
		if len(r.host.Inbox()) != 1 {
			r.Errorf("the manager got %d traps, want the one of T", len(r.host.Inbox()))
		}
	})
}

func TestBringUpGivesALinkWhatBothEndsCanDo(t *testing.T) {
	r := newRig(t, line+"mtu=1024\nHca 1 \"D\"\n[1] \"S\"[4]\n", testbench.Options{})
	peertest.Must(t, r.host.BringUp())
	if p := r.port("S", 4); p.NeighborMTU != attrs.MTU1024 || p.OperationalVLs != attrs.VLs4 {
		t.Errorf("the switch's port has MTU %v and %v", p.NeighborMTU, p.OperationalVLs)
	}
}

func TestStatusDoesNotAnswerAWrongKey(t *testing.T) {
	const key = 0x77
	r := newActiveRig(t, testbench.Options{})
	r.run(fmt.Sprint("MKey B ", key))
	r.run("Status B LedInfo 0x1c")
	set := attrs.NewSMP(attrs.MethodSet, attrs.IDLedInfo, 0)
	r.wantNoReply(lidOfB, set)
	set.SetMKey(key)
	r.wantStatus(attrs.StatusInvalidField, lidOfB, set)
}

func TestAggregateDoesNotGoAroundStatus(t *testing.T) {
	const ledOnAtPort2 = "\x00\x31\x00\x01" + "\x01\x00\x00\x02" + "\x80\x00\x00\x00\x00\x00\x00\x00"
	r := newActiveRig(t, testbench.Options{OmniPath: true})
	set := stl.NewSMP(attrs.MethodSet, stl.IDAggregate, 1)
	copy(set.Data(), ledOnAtPort2)
	r.run("Status S LedInfo 0x1c")
	r.wantStatus(attrs.StatusInvalidField, lidOfS, set)
	if r.port("S", 2).LED {
		t.Error("the refused segment was applied")
	}
	r.run("Status S LedInfo 0")
	r.wantStatus(attrs.StatusOK, lidOfS, set)
	if !r.port("S", 2).LED {
		t.Error("the segment was not applied")
	}
}

func TestOmniPathSwitchOwnsAHighLID(t *testing.T) {
	const high = 0xc123
	r := newActiveRig(t, testbench.Options{OmniPath: true})
	peertest.Must(t, r.bench.Inspect("S", func(d hw.Device) {
		p, _ := d.Port(0)
		p.LID = high
		_ = d.SetPort(0, p.PortConfig)
	}))
	r.wantStatus(attrs.StatusOK, high, stl.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0))
}
