package sysfs_test

import (
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

func TestOverlay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, chip := device(t), mem.New(mem.HCA(1), 0)
		o, err := dir.Overlay(chip)
		if err != nil {
			t.Fatal(err)
		}
		defer o.Close()
		write := func(name, text string) {
			if err := os.WriteFile(string(dir)+"/"+name, []byte(text+"\n"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		wantEvent := func(want hw.Event) {
			t.Helper()
			got, _ := o.NextEvent()
			if another, more := o.NextEvent(); got != want || more {
				t.Errorf("events %+v and %+v, want only %+v", got, another, want)
			}
		}

		if err := o.SetPort(1, hw.PortConfig{LID: 5}); err != nil {
			t.Fatal(err)
		}
		node, _ := o.Node()
		port, _ := o.Port(1)
		if node.GUID != 0x7411d8fffe343f67 || node.Description.String() != "db 1" || port.GUID != node.GUID || port.Services != 1<<16 || port.LID != 5 {
			t.Errorf("node %+v, port %+v", node, port)
		}

		write("ports/1/cap_mask", "0x00010002")
		<-o.Ready()
		wantEvent(hw.Event{Kind: hw.ServicesChanged, Port: 1})
		if port, _ = o.Port(1); port.Services&attrs.CapIsSM == 0 {
			t.Errorf("services %v", port.Services)
		}

		// A change that the chip reports too shows at once, and is reported once.
		write("node_desc", "db 2")
		chip.Raise(hw.Event{Kind: hw.DescriptionChanged})
		wantEvent(hw.Event{Kind: hw.DescriptionChanged})
		if node, _ = o.Node(); node.Description.String() != "db 2" {
			t.Errorf("the description is %q", node.Description)
		}
		time.Sleep(time.Minute)
		wantEvent(hw.Event{})
	})
}

func TestOverlayRefusesAnotherChip(t *testing.T) {
	if _, err := device(t).Overlay(mem.New(mem.HCA(1), 0x1234)); err == nil || !strings.Contains(err.Error(), "0x0000000000001234") {
		t.Errorf("another GUID gave %v", err)
	}
	if _, err := device(t).Overlay(mem.New(mem.HCA(2), 0)); err == nil || !strings.Contains(err.Error(), "ports/2") {
		t.Errorf("a missing port gave %v", err)
	}
}
