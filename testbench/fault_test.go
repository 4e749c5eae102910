package testbench_test

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs"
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
	r := newRig(t, line, testbench.Options{})
	r.run(`Add Hca 1 "D" mtu=1024 [1] "S"[4]`)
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

// ledOnAtPort2 is a segment of an Aggregate.
const ledOnAtPort2 = "\x00\x31\x00\x01" + "\x01\x00\x00\x02" + "\x80\x00\x00\x00\x00\x00\x00\x00"

func TestAggregateDoesNotGoAroundStatus(t *testing.T) {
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

	// By LID to S, on to B by a directed route, and back.
	mixed := stl.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(2)
	mixed.SetDrSLID(lidOfA)
	r.wantStatus(attrs.StatusOK, high, mixed)
	// By a directed route to S, and then to its LID.
	mixed = stl.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1)
	mixed.SetDrDLID(high)
	r.wantStatus(attrs.StatusOK, attrs.PermissiveLID, mixed)
}

func TestNewKeyStartsWithNoLeaseAndNoViolations(t *testing.T) {
	const key = 0x77
	for _, between := range [][]string{nil, {"Clear B", "ReLink B"}, {"Power B off", "Power B on"}} {
		r := newRig(t, line, testbench.Options{})
		get := attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 0).Direct(1, 2)
		r.run("MKey B 0x55 2 10")
		r.wantNoReply(attrs.PermissiveLID, get) // which starts the lease
		for _, command := range between {
			r.run(command)
		}
		r.run(fmt.Sprintf("MKey B %d 2", key))
		r.bench.Advance(time.Minute)
		get.SetMKey(key)
		p := (*attrs.PortInfo)(r.wantStatus(attrs.StatusOK, attrs.PermissiveLID, get).Data())
		if p.MKeyProtectBits() != 2 || p.MKeyViolations() != 0 {
			t.Errorf("after %q the level is %d, with %d violations", between, p.MKeyProtectBits(), p.MKeyViolations())
		}
	}
}

// serveExternally moves a node into a register window, and runs an agent on that.
func (r rig) serveExternally(node string) {
	r.Helper()
	dir := r.TempDir()
	peertest.Must(r, r.bench.External(node, dir))
	device, err := regs.Open(regs.Options{Window: filepath.Join(dir, "regs"), Interrupt: filepath.Join(dir, "irq"), Timeout: time.Minute})
	peertest.Must(r, err)
	mailbox, err := device.Mailbox()
	peertest.Must(r, err)
	a, err := agent.New(device, agent.Options{})
	peertest.Must(r, err)
	ctx, cancel := context.WithCancel(r.Context())
	served := make(chan error)
	go func() { served <- a.Serve(ctx, mailbox, nil) }()
	r.Cleanup(func() {
		cancel()
		<-served
		_ = device.Close()
	})
}

func TestStatusOnAnExternalNode(t *testing.T) {
	const key = 0x77
	r := newRig(t, line, testbench.Options{OmniPath: true, RealTime: true})
	r.serveExternally("S")
	r.run(fmt.Sprint("MKey S ", key))
	r.run("Status S LedInfo 0x1c")
	set := stl.NewSMP(attrs.MethodSet, stl.IDAggregate, 1).Direct(1)
	copy(set.Data(), ledOnAtPort2)
	peertest.Must(t, r.host.Send(attrs.PermissiveLID, set))
	set.SetMKey(key)
	r.wantStatus(attrs.StatusInvalidField, attrs.PermissiveLID, set)
	if r.port("S", 2).LED || len(r.host.Inbox()) > 0 {
		t.Error("the refused segment was applied, or the wrong key was answered")
	}
}
