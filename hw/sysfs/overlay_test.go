package sysfs_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/peertest"
)

const capMaskWithSM = "0x00010002"

func overlay(t *testing.T, dir sysfs.Dir, chip hw.Device) *sysfs.Overlay {
	o, err := dir.Overlay(chip)
	peertest.Must(t, err)
	t.Cleanup(func() { o.Close() })
	return o
}

func wantOnlyEvent(t *testing.T, o *sysfs.Overlay, want hw.Event) {
	t.Helper()
	got, _ := o.NextEvent()
	another, more := o.NextEvent()
	if got != want || more {
		t.Errorf("events %+v and %+v, want only %+v", got, another, want)
	}
}

func TestOverlay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := device(t, 1)
		chip := mem.New(mem.HCA(1), 0)
		o := overlay(t, dir, chip)
		peertest.Must(t, o.SetPort(1, hw.PortConfig{LID: 5}))
		if node, _ := o.Node(); node.GUID != nodeGUID || node.Description.String() != "db 1" {
			t.Errorf("node %+v", node)
		}
		if port, _ := o.Port(1); port.GUID != nodeGUID || port.Services != capMask || port.LID != 5 {
			t.Errorf("port %+v", port)
		}

		write(t, dir, "ports/1/cap_mask", capMaskWithSM)
		<-o.Ready()
		wantOnlyEvent(t, o, hw.Event{Kind: hw.ServicesChanged, Port: 1})
		if port, _ := o.Port(1); port.Services&attrs.CapIsSM == 0 {
			t.Errorf("services %v", port.Services)
		}

		// A change that the chip reports too shows at once, and is reported once.
		write(t, dir, "node_desc", "db 2")
		chip.Raise(hw.Event{Kind: hw.DescriptionChanged})
		wantOnlyEvent(t, o, hw.Event{Kind: hw.DescriptionChanged})
		if node, _ := o.Node(); node.Description.String() != "db 2" {
			t.Errorf("the description is %q", node.Description)
		}
		time.Sleep(time.Minute)
		wantOnlyEvent(t, o, hw.Event{})
	})
}

func TestUnreadablePortHoldsUpNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := device(t, 2)
		write(t, dir, "ports/1/cap_mask", "N/A")
		o := overlay(t, dir, mem.New(mem.HCA(2), 0))
		write(t, dir, "ports/2/cap_mask", capMaskWithSM)
		<-o.Ready()
		wantOnlyEvent(t, o, hw.Event{Kind: hw.ServicesChanged, Port: 2})

		write(t, dir, "ports/1/cap_mask", capMaskWithSM)
		write(t, dir, "ports/2/cap_mask", "N/A")
		<-o.Ready()
		wantOnlyEvent(t, o, hw.Event{Kind: hw.ServicesChanged, Port: 1})
		if port, err := o.Port(2); port.Services&attrs.CapIsSM == 0 || err != nil {
			t.Errorf("port 2 has lost its last reading: %v, %v", port.Services, err)
		}
	})
}

type diagnosingChip struct{ *mem.Device }

func (diagnosingChip) VendorDiag(uint16, []byte) (next uint16, ok bool) { return 0, true }

func TestOverlayShowsOptionalInterfaces(t *testing.T) {
	o := overlay(t, device(t, 1), diagnosingChip{mem.New(mem.HCA(1), 0)})
	if _, ok := hw.As[hw.Diagnoser](o); !ok {
		t.Error("the overlay hides the chip's Diagnoser")
	}
}

func TestOverlayRefusesAnotherChip(t *testing.T) {
	_, err := device(t, 1).Overlay(mem.New(mem.HCA(1), 0x1234))
	if err == nil || !strings.Contains(err.Error(), "0x0000000000001234") {
		t.Errorf("another GUID gave %v", err)
	}
	_, err = device(t, 1).Overlay(mem.New(mem.HCA(2), 0))
	if err == nil || !strings.Contains(err.Error(), "ports/2") {
		t.Errorf("a missing port gave %v", err)
	}
}
