package regs_test

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/chip"
)

var pkeys = hw.Table{Kind: hw.PKeys}

func configure(t *testing.T, d *regs.Device) {
	changePort(t, d, 0, func(p *hw.Port) {
		p.MKey = 0x1122334455667788
		p.MKeyProtect = 2
		p.LID = 7
		p.SMLID = 1
	})
	must(t, d.WriteTable(pkeys, 2, []byte{0x80, 0x05}))
	must(t, d.Commit())
}

func settings(t *testing.T, d hw.Device) string {
	t.Helper()
	p := port(t, d, 0)
	table := make([]byte, 4)
	must(t, d.ReadTable(pkeys, 0, table))
	return fmt.Sprintf("key %x level %d LID %d SM %d P_Keys %x", uint64(p.MKey), p.MKeyProtect, p.LID, p.SMLID, table)
}

const (
	configured = "key 1122334455667788 level 2 LID 7 SM 1 P_Keys ffff8005"
	keysOnly   = "key 1122334455667788 level 2 LID 0 SM 0 P_Keys ffff8005"
	blank      = "key 0 level 0 LID 0 SM 0 P_Keys ffff0000"
)

func TestRestartAndPowerCycle(t *testing.T) {
	for _, mapFile := range []string{"", exampleMap, version2Map} {
		for keep, afterPowerCycle := range map[bool]string{false: blank, true: keysOnly} {
			t.Run(fmt.Sprint(mapFile, " keep ", keep), func(t *testing.T) {
				r := newRig(t, mapFile, mem.Switch(8))
				r.KeepKeys = keep
				d := r.open()
				expect := func(when, want string) {
					t.Helper()
					if got := settings(t, d); got != want {
						t.Errorf("%s: got %s, want %s", when, got, want)
					}
				}
				if info := d.Info(); info.Has(hw.MKeyNVRAM|hw.PKeyNVRAM) != keep {
					t.Errorf("the features are %#x", info.Features)
				}
				configure(t, d)
				d.Close()
				d = r.open()
				expect("after a restart", configured)

				r.powerOff()
				r.powerOn()
				expect("after a reset under the running driver", afterPowerCycle)

				configure(t, d)
				d.Close()
				r.powerOff()
				r.powerOn()
				d = r.open()
				expect("after a power cycle", afterPowerCycle)
			})
		}
	}
}

func TestResetsThatTheChipReports(t *testing.T) {
	for _, e := range []hw.Event{{Kind: hw.PortReset}, {Kind: hw.Reset}} {
		r := newRig(t, editedExample(t, "BadPKey = 8", "Reset = 9, PortReset = 10"), mem.Switch(8))
		d := r.open()
		configure(t, d)
		r.do(func(c *chip.Chip) {
			c.ResetPort(0)
			c.Raise(e)
		})
		var got []hw.Event
		eventually(t, "the event", func() bool {
			got = events(d)
			return got != nil
		})
		if len(got) != 1 || got[0] != e || settings(t, d) != blank {
			t.Errorf("after %+v the agent got %+v, and the port has %s", e, got, settings(t, d))
		}
	}
}

func TestFailedSetFailsNoOther(t *testing.T) {
	r := newRig(t, "", mem.Switch(8))
	r.KeepKeys = true
	d := r.open()
	free := fillDisk(t, r.StateFile)
	must(t, d.WriteTable(pkeys, 2, []byte{0x80, 0x05}))
	if d.Commit() == nil || d.SetPort(0, hw.PortConfig{MKey: 1}) == nil || settings(t, d) != blank {
		t.Errorf("what cannot be saved left %s", settings(t, d))
	}
	changePort(t, d, 1, func(p *hw.Port) { p.HOQLife = 3 })
	must(t, d.WriteTable(hw.Table{Kind: hw.Linear}, 1, []byte{2}))
	must(t, d.Commit())
	free()
	configure(t, d)
}

func TestRunningChipWithoutItsStateIsRefused(t *testing.T) {
	r := newRig(t, exampleMap, mem.Switch(8))
	d := r.open()
	configure(t, d)
	d.Close()
	must(t, os.Remove(r.StateFile))
	_, err := regs.Open(r.Options)
	wantError(t, err, "it is missing")

	must(t, os.WriteFile(r.StateFile, []byte("reset\n"), 0o600))
	if got, want := settings(t, r.open()), "key 0 level 0 LID 7 SM 0 P_Keys ffff8005"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestChipWithoutEventsShowsWhatChangedDuringTheGap(t *testing.T) {
	r := newRig(t, exampleWithoutEvents(t), mem.Switch(8))
	for n := range attrs.PortNum(4) {
		r.setLink(n+1, true)
	}
	var d *regs.Device
	expect := func(want string) {
		t.Helper()
		d = r.open()
		var ports []attrs.PortNum
		for _, e := range events(d) {
			ports = append(ports, e.Port)
		}
		node, err := d.Node()
		if got := fmt.Sprintf("%d %v %v", ports, node.PortStateChange, err); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	expect("[1 2 3 4] true <nil>")
	must(t, d.Control(1, hw.Arm))
	must(t, d.Control(2, hw.Arm))
	must(t, d.Control(4, hw.Disable))
	must(t, d.Control(0, hw.ClearPortStateChange))
	d.Close()
	expect("[] false <nil>")
	d.Close()
	r.setLink(2, true) // it bounces
	r.setLink(3, false)
	r.setLink(5, true)
	expect("[2 3 5] true <nil>")
	d.Close()
	expect("[] true <nil>")
}

func TestSettingsInRegistersSpareTheFile(t *testing.T) {
	r := newRig(t, "", mem.Switch(8))
	d := r.open()
	before, _ := os.ReadFile(r.StateFile)
	changePort(t, d, 0, func(p *hw.Port) {
		p.LID = 7
		p.SMLID = 1
	})
	must(t, d.WriteTable(pkeys, 2, []byte{0x80, 0x05}))
	must(t, d.SetNode(hw.NodeConfig{LinearTop: 9}))
	must(t, d.Commit())
	if after, _ := os.ReadFile(r.StateFile); string(after) != string(before) {
		t.Errorf("the file became\n%s", after)
	}
}

func TestHalfWrittenKeyIsMended(t *testing.T) {
	r := newRig(t, "", mem.Switch(8))
	d := r.open()
	configure(t, d)
	d.Close()
	r.poke(0x100c4, "\x00\x00\x00\x00")
	if got := settings(t, r.open()); got != configured || r.peek(0x100c0, 8) != "8877665544332211" {
		t.Errorf("got %s, with %s in the registers", got, r.peek(0x100c0, 8))
	}
}

func TestKeyThatTheChipLoadsIsKept(t *testing.T) {
	r := newRig(t, "", mem.Switch(8))
	loadKey := func(p *hw.Port) {
		p.MKey = 0xabc
		p.MKeyLease = 9
	}
	r.do(func(c *chip.Chip) { c.UpdatePort(0, loadKey) })
	for range 2 {
		d := r.open()
		if p := port(t, d, 0); p.MKey != 0xabc || p.MKeyLease != 9 {
			t.Errorf("the key is %#x with a lease of %d", uint64(p.MKey), p.MKeyLease)
		}
		d.Close()
	}
}

func TestFailingChipIsBusyAndRecovers(t *testing.T) {
	r := newRig(t, exampleMap, mem.Switch(8))
	r.Timeout = 20 * time.Millisecond
	d := r.open()
	eventually(t, "the chip", func() bool { return d.ReadTable(pkeys, 0, make([]byte, 1)) == nil })
	changePort(t, d, 0, func(p *hw.Port) { p.SMLID = 1 })
	var log strings.Builder
	a, err := agent.New(d, agent.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	must(t, err)
	status := func(now time.Duration) attrs.Status {
		p := hw.Packet{MAD: attrs.NewSMP(attrs.MethodGet, attrs.IDLinearForwardingTable, 0), SLID: 1, DLID: 2}
		if !a.Handle(now, &p) {
			t.Fatal("no reply")
		}
		return p.MAD.Status()
	}
	failing := func(now time.Duration, cause string) {
		t.Helper()
		log.Reset()
		for range 100 {
			if got := status(now); got != attrs.StatusBusy {
				t.Fatalf("the status is %v", got)
			}
		}
		if strings.Count(log.String(), "\n") != 1 || !strings.Contains(log.String(), cause) {
			t.Errorf("the log is %q, want one line with %q", log.String(), cause)
		}
	}
	recovers := func() {
		t.Helper()
		eventually(t, "a good reply", func() bool { return status(0) == attrs.StatusOK })
	}

	r.do(func(*chip.Chip) { failing(time.Minute, "[indirect] registers stay busy for more than 20ms") })
	recovers()

	r.poke(0, "\xff\xff\xff\xff")
	failing(time.Hour, "reads all ones")
	r.poke(0, "\x58\x08\x00\x00")
	recovers()
	if got := port(t, d, 0).SMLID; got != 1 {
		t.Errorf("the manager's LID is %d after the chip was out of reach", got)
	}
}
