package regs_test

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/internal/peertest"
)

// vendor replaces two operations, and notes each hook that runs.
type vendor struct {
	regs.Operations
	device      *regs.Device
	calls       []string
	resetResult error
}

func (v *vendor) hooks() *regs.Hooks {
	return &regs.Hooks{
		Open: func(d *regs.Device, byMap regs.Operations) (regs.Operations, error) {
			v.device = d
			v.Operations = byMap
			return v, nil
		},
		Identify: func(powerOn *mem.Device) error {
			powerOn.UpdateNode(func(n *hw.Node) { n.GUID = 0x77 })
			return v.note("identify", nil)
		},
		Reset:  func() error { return v.note("reset", v.resetResult) },
		Attach: func() error { return v.note("attach", nil) },
		Interrupt: func(cause string, port attrs.PortNum, bits uint64) error {
			return v.note(fmt.Sprintf("%s %d %#x", cause, port, bits), nil)
		},
	}
}

func (v *vendor) note(call string, result error) error {
	v.calls = append(v.calls, call)
	return result
}

// Control takes a link down for Sleep by a sequence of its own.
func (v *vendor) Control(n attrs.PortNum, c hw.Command) error {
	if c != hw.Sleep {
		return v.Operations.Control(n, c)
	}
	enable := v.device.Field("Control.Enable").Port(n)
	enable.Set(0)
	enable.Set(1)
	return nil
}

func (v *vendor) WriteTable(t hw.Table, offset int, src []byte) error {
	return v.note(fmt.Sprint("table ", t.Port, t.Index), v.Operations.WriteTable(t, offset, src))
}

func (v *vendor) wantCalls(t *testing.T, want ...string) {
	t.Helper()
	if !slices.Equal(v.calls, want) {
		t.Errorf("the hooks were called as %q, want %q", v.calls, want)
	}
	v.calls = nil
}

func newVendor(t *testing.T) (*vendor, *board) {
	b := newBoard(t)
	b.Map = editedMap(t, version2Map, "GUID = { at = 0x80 }", "GUID = { go = true }", "[command]\n", "[command]\ngo = \"Sleep\"\n")
	v := &vendor{}
	b.Hooks = v.hooks()
	return v, b
}

func TestHooksRunAtStartRestartAndReset(t *testing.T) {
	v, b := newVendor(t)
	v.resetResult = errors.New("the PLL does not lock")
	_, err := regs.Open(b.Options)
	wantIs(t, err, v.resetResult)
	v.wantCalls(t, "identify", "reset")

	v.resetResult = nil
	b.open().Close()
	v.wantCalls(t, "identify", "reset", "attach")
	d := b.open()
	v.wantCalls(t, "identify", "attach")

	b.words[0] = 0xffff
	_, err = d.Node()
	wantError(t, err, "the bus reads all ones")
	b.words[0] = 0x2222
	node, err := d.Node()
	if err != nil || node.GUID != 0x77 || events(d) != nil {
		t.Errorf("back on the bus, the GUID is %v: %v", node.GUID, err)
	}
	v.wantCalls(t, "attach")

	b.reset()
	events(d)
	v.wantCalls(t, "identify", "reset", "attach")
}

func TestMapThatNeedsGoIsRefusedWithoutIt(t *testing.T) {
	_, b := newVendor(t)
	b.Hooks = nil
	_, err := regs.Open(b.Options)
	wantError(t, err, `"node.GUID" is left to Go`)
	wantError(t, err, `"command.go" is left to Go`)
}

func TestReplacedCommandRaisesNoEvent(t *testing.T) {
	v, b := newVendor(t)
	b.words[statusAt(3)] = statusActive
	d := b.open()
	b.onStore = func(uint32, uint64) error {
		b.words[statusAt(3)] = 4 // asleep
		b.words[0x1810] = 1 << 58
		b.onStore = nil
		return nil
	}
	v.calls = nil
	must(t, d.CheckCommand(3, hw.Sleep))
	must(t, d.Control(3, hw.Sleep))
	b.wantWrites("1808/8=10a18 8/8=5e9 1808/8=8000000000010a18 8/8=5e9")
	if got := b.interrupt(d); got != nil {
		t.Errorf("got the events %+v", got)
	}
	v.wantCalls(t, "Link 3 0x400000000000000", "Summary 0 0x1")
}

func TestReplacedWriteSeesEachTableOfAWildcard(t *testing.T) {
	v, b := newVendor(t)
	d := b.open()
	v.calls = nil
	set := hw.TableSet{Kind: hw.SLtoVL}
	set.Ports.Add(1)
	for n := range attrs.PortNum(9) {
		set.Indexes.Add(n)
	}
	must(t, hw.WriteTables(d, set, 0, make([]byte, 8)))
	if len(v.calls) != 9 {
		t.Errorf("it saw %q", v.calls)
	}
}

func TestNamedFields(t *testing.T) {
	b := newBoard(t)
	b.words[0x40] = 1<<63 | 0xab00
	d := b.open()
	must(t, d.Do(func() error {
		d.Field("fan.speed").Index(1).Set(0x12)
		d.Field("port.NeighborMTU").Port(2).Set(uint64(attrs.MTU256))
		d.Field("port0.LID").Set(d.Field("Control.Period").Port(2).Get())
		return nil
	}))
	b.wantWrites("40/8=ab12 1408/8=8000000000010218 8/8=5e9 100/8=1800000000 108/8=18")

	for want, misuse := range map[string]func(){
		`no register or field "Fan.Colour"`: func() { d.Field("Fan.Colour").Set(1) },
		"no copy for port 9":                func() { d.Field("Control").Port(9).Set(1) },
		"no copy for port 0 and index 2":    func() { d.Field("Fan").Index(2).Get() },
		"cannot take this value":            func() { d.Field("Fan.Speed").Set(256) },
	} {
		wantError(t, d.Do(func() error {
			misuse()
			d.Field("Scratch").Set(1)
			return nil
		}), want)
	}
	b.wantWrites("")
}

func TestTimersAndEventsOfGo(t *testing.T) {
	b := newBoard(t)
	tooHot := errors.New("too hot")
	d := b.open()
	d.After(time.Hour, func() error { return errors.New("too early") })
	d.After(time.Millisecond, func() error {
		d.Raise(hw.Event{Kind: hw.BufferOverrun, Port: 4})
		d.After(0, func() error { return tooHot })
		return nil
	})
	var got []hw.Event
	var err error
	for err == nil {
		select {
		case <-d.Ready():
		case <-time.After(patience):
			t.Fatal("nothing woke the agent")
		}
		got = append(got, events(d)...)
		err = d.EventErr()
	}
	wantIs(t, err, tooHot)
	if want := []hw.Event{{Kind: hw.BufferOverrun, Port: 4}}; !slices.Equal(got, want) {
		t.Errorf("got the events %+v, want %+v", got, want)
	}
}

func TestStartAfterAPowerCycleDropsTheKey(t *testing.T) {
	v, b := newVendor(t)
	b.Map = editedMap(t, b.Map, "HOQLife =", "PKeyViolations = { at = 0x30 }\nHOQLife =")
	d := b.open()
	changePort(t, d, 0, func(p *hw.Port) { p.MKey = 0xfeed })
	d.Close()
	b.reset()
	v.calls = nil
	if key := port(t, b.open(), 0).MKey; key != 0 {
		t.Errorf("the key is %#x", uint64(key))
	}
	v.wantCalls(t, "identify", "reset", "attach")
	peertest.WantText(t, b.log.String(), "M_Keys are gone")
}

// Port 0's table is in the state file, and those of the other ports in the chip alone.
func TestUndoLeavesTablesThatOnlyTheChipHolds(t *testing.T) {
	_, b := newVendor(t)
	b.Map = editedMap(t, b.Map, "at = 0xd80", "first-port = 1, at = 0x1180", "0x400, write-only = true", "0x400")
	d := b.open()
	must(t, d.WriteTable(hw.Table{Kind: hw.PKeys, Port: 1}, 2, []byte{0x80, 0x05}))
	must(t, d.Commit())
	b.wantWrites("1180/8=80050000")

	fillDisk(t, b.StateFile)
	must(t, d.WriteTable(hw.Table{Kind: hw.PKeys, Port: 0}, 2, []byte{0x80, 0x06}))
	if d.Commit() == nil {
		t.Error("Commit succeeded on a full disk")
	}
	b.wantWrites("")
}
