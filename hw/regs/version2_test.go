package regs_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
)

func wantIs(t testing.TB, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got the error %v, want %v", err, want)
	}
}

func TestWriteOnlyRegisterKeepsItsOtherBitsOverARestart(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	changePort(t, d, 2, func(p *hw.Port) { p.NeighborMTU = attrs.MTU512 })
	b.wantWrites("1408/8=8000000000010418 8/8=5e9")
	d.Close()

	// As if the process was killed between a write and the saving of its shadow.
	b.words[0x1408] = 0x8000000000010618
	d = b.open()
	if got := b.words[0x1408]; got != 0x8000000000010418 {
		t.Errorf("the register was left at %#x", got)
	}
	changePort(t, d, 2, func(p *hw.Port) { p.OperationalVLs = attrs.VLs2 })
	b.wantWrites("1408/8=8000000000008418 8/8=5e9")
}

func TestWriteOnlyRegisterIsTakenBackOnAFullDisk(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	before := port(t, d, 1)
	fillDisk(t, b.StateFile)
	changed := before.PortConfig
	changed.NeighborMTU = attrs.MTU256
	changed.WidthEnabled = attrs.Width4x // in a register that can be read
	if err := d.SetPort(1, changed); err == nil || port(t, d, 1) != before || b.words[0x1008] != 0x8000000000010a18 {
		t.Errorf("SetPort returned %v, and left %#x", err, b.words[0x1008])
	}

	must(t, d.WriteTable(pkeys, 2, []byte{0x80, 0x05}))
	if err := d.Commit(); err == nil || b.words[0xd80] != 0xffff {
		t.Errorf("Commit returned %v, and left the P_Keys %#x", err, b.words[0xd80])
	}

	// What needs no file goes on.
	changePort(t, d, 1, func(p *hw.Port) { p.WidthEnabled = attrs.Width1x })
	b.followCommands(0)
	must(t, d.Control(1, hw.Disable))
	must(t, d.Control(0, hw.ClearPortStateChange))
	must(t, d.Commit())
}

func TestCommandKeepsTheSettingsInItsWordAndWaitsForTheState(t *testing.T) {
	b := newBoard(t)
	b.words[statusAt(1)] = statusInit
	d := b.open()
	b.followCommands(100)
	must(t, d.Control(1, hw.Arm))
	b.wantWrites("1008/8=8000001000010a18 8/8=5e9")
	if state := port(t, d, 1).State; state != attrs.Armed {
		t.Errorf("the port is %v after Arm", state)
	}
	changePort(t, d, 1, func(p *hw.Port) { p.NeighborMTU = attrs.MTU256 })
	b.wantWrites("1008/8=8000000000010218 8/8=5e9")

	must(t, d.Control(1, hw.Activate))
	must(t, d.Control(1, hw.Poll))
	if got := b.interrupt(d); got != nil {
		t.Errorf("the commands gave the events %+v", got)
	}
	wantIs(t, d.Control(1, hw.Sleep), hw.ErrUnsupported)
	wantIs(t, d.CheckCommand(1, hw.Sleep), hw.ErrUnsupported)
	must(t, d.CheckCommand(1, hw.Disable))
}

func TestCommandThatTheChipIgnoresFails(t *testing.T) {
	b := newBoard(t)
	b.words[statusAt(1)] = statusInit
	b.Timeout = time.Millisecond
	wantError(t, b.open().Control(1, hw.Arm), "port 1 has not followed Arm")
}

func TestPiecesCopiesAndDefaults(t *testing.T) {
	b := newBoard(t)
	b.words[0x100] = 0xabcd
	d := b.open()
	changePort(t, d, 0, func(p *hw.Port) { p.LID = 0x1234 })
	b.wantWrites("100/8=12340000abcd 108/8=1234")
	changePort(t, d, 1, func(p *hw.Port) { p.HOQLife = 0b10_011 })
	b.wantWrites("1020/8=3000000000000000 1028/8=20000000000")

	for status, want := range map[uint64]string{
		0x0000_0021: "Init LinkUp SDR",
		0x0000_0181: "Active LinkUp DDR",
		0x2000_0021: "Init LinkUp QDR",
		0x0000_000d: "Down Training SDR",
	} {
		b.words[statusAt(1)] = status
		p := port(t, d, 1)
		if got := fmt.Sprint(p.State, p.Phys, p.SpeedActive); got != want || p.HOQLife != 0b10_011 {
			t.Errorf("status %#x is %s with HOQLife %d, want %s", status, got, p.HOQLife, want)
		}
	}
	d.Close()
	b.words[0x108] = 0 // as if a kill had come between the two writes
	d = b.open()
	if b.words[0x108] != 0x1234 {
		t.Errorf("the second copy of the LID is %#x after a restart", b.words[0x108])
	}
	tooLong := hw.PortConfig{HOQLife: 32}
	wantIs(t, d.SetPort(1, tooLong), hw.ErrInvalid)
	b.wantWrites("")
}

func TestEntriesWithTheirOwnStrideAndLayout(t *testing.T) {
	b := newBoard(t)
	b.words[0x1510] = 0xff00_0000_0000_ff00
	d := b.open()
	low := hw.Table{Kind: hw.VLArbLow, Port: 2}
	must(t, d.WriteTable(low, 0, []byte{1, 0x20, 7, 0x40}))
	b.wantWrites("1500/8=10020 1510/8=ff0000000007ff40")
	wantIs(t, d.WriteTable(low, 0, []byte{2, 2, 8, 1}), hw.ErrInvalid)
	b.wantWrites("")

	must(t, d.WriteTable(hw.Table{Kind: hw.SLtoVL, Port: 1, Index: 2}, 0, []byte{0x01, 0x23, 0x45, 0x67, 0, 0, 0, 0x0f}))
	b.wantWrites("4090/8=f000000076543210")
	must(t, d.WriteTable(hw.Table{Kind: hw.PKeys, Port: 1}, 2, []byte{0x80, 0x05}))
	b.wantWrites("1180/8=8005ffff")
}

func TestIndirectTableOfNarrowEntries(t *testing.T) {
	const (
		controlAt   = 0x204
		start       = 1 << 31
		invalid     = 1 << 29
		unsupported = 1 << 28
	)
	b := newBoard(t)
	d := b.open()
	var result uint64
	b.onLoad = func(uint32) { b.words[controlAt] = b.words[controlAt]&^start | result }
	linear := hw.Table{Kind: hw.Linear}
	must(t, d.WriteTable(linear, 6, []byte{1, 2, 0xff, 0, 0, 8}))
	b.wantWrites("200/4=0 204/4=80000001 200/4=10007c41 204/4=81000001")
	wantIs(t, d.WriteTable(linear, 0, []byte{31}), hw.ErrInvalid)

	result = invalid
	wantIs(t, d.WriteTable(linear, 0, []byte{1}), hw.ErrInvalid)
	result = unsupported
	wantIs(t, d.WriteTable(linear, 0, []byte{1}), hw.ErrUnsupported)
}

func TestWildcardIsOneWrite(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	write := func(ports, indexes []attrs.PortNum) {
		set := hw.TableSet{Kind: hw.SLtoVL}
		for _, n := range ports {
			set.Ports.Add(n)
		}
		for _, n := range indexes {
			set.Indexes.Add(n)
		}
		must(t, hw.WriteTables(d, set, 0, []byte{0x10, 0, 0, 0, 0, 0, 0, 0}))
	}
	all := []attrs.PortNum{0, 1, 2, 3, 4, 5, 6, 7, 8}
	write(all, all)
	b.wantWrites("47f8/8=1")
	write(all, []attrs.PortNum{1, 2})
	b.wantWrites("4788/8=1 4790/8=1")
	write([]attrs.PortNum{1, 2}, all)
	b.wantWrites("40f8/8=1 4178/8=1")
	write([]attrs.PortNum{1}, []attrs.PortNum{0, 1})
	b.wantWrites("4080/8=1 4088/8=1")
}

func TestCausesAreUnmaskedAndWrittenBack(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	if blocked, unmasked := b.words[0x30], b.words[0x1418]; blocked != 0xf0 || unmasked != 1<<58|3 {
		t.Errorf("the masks are %#x and %#x", blocked, unmasked)
	}
	b.words[0x1410] = 1<<58 | 1<<7 | 2
	b.words[statusAt(2)] = statusInit
	b.words[0x18] = 0x14
	got := b.interrupt(d)
	if want := []hw.Event{{Kind: hw.LinkIntegrity, Port: 2}, {Kind: hw.LinkChanged, Port: 2}}; !slices.Equal(got, want) {
		t.Errorf("got the events %+v, want %+v", got, want)
	}
	b.wantWrites("1410/8=400000000000000 1410/8=2 20/8=5 28/8=5")
}

func TestViolationsThatAreWideOrThatNoCommandClears(t *testing.T) {
	const pkeysAt, qkeysAt = 0x110, 0x118
	b := newBoard(t)
	d := b.open()
	expect := func(pkeys, qkeys uint16) {
		t.Helper()
		p := port(t, d, 0)
		b.words[qkeysAt] = 0
		if p.PKeyViolations != pkeys || p.QKeyViolations != qkeys {
			t.Errorf("the counts are %d and %d, want %d and %d", p.PKeyViolations, p.QKeyViolations, pkeys, qkeys)
		}
	}
	b.words[pkeysAt] = 1<<40 - 2
	b.words[qkeysAt] = 200
	expect(math.MaxUint16, 200)
	b.words[qkeysAt] = 200
	expect(math.MaxUint16, 400)
	must(t, d.Control(0, hw.ClearPKeyViolations))
	expect(0, 400)
	must(t, d.Control(0, hw.ClearQKeyViolations))
	b.words[pkeysAt] = 1 // it has wrapped
	expect(3, 0)
	d.Close()
	d = b.open()
	expect(3, 0)
	b.wantWrites("")
}

func TestCounterRegisters(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	read := func(n attrs.PortNum, kind hw.CounterKind, index uint8) uint64 {
		var value [1]uint64
		must(t, d.ReadCounters(n, []hw.Counter{{Kind: kind, Index: index}}, value[:]))
		return value[0]
	}
	expect := func(what string, got, want uint64) {
		t.Helper()
		if got != want {
			t.Errorf("%s is %#x, want %#x", what, got, want)
		}
	}
	b.words[0x1628] = 0xffff_ffff_0000_0003
	b.words[0x16f8] = 9
	expect("a sum", read(2, hw.RcvErrors, 0), 2)
	expect("VL 15's count", read(2, hw.VLRcvPkts, 15), 9)
	expect("port 0's count", read(0, hw.RcvErrors, 0), 0)

	b.words[0x1220] = 0x0007_0005
	expect("a count that a read clears", read(1, hw.XmitDiscards, 0), 5)
	b.words[0x1220] = 0x0001_0000
	expect("its neighbour", read(1, hw.VL15Dropped, 0), 8)

	// The low word wraps between the reads of the two.
	b.words[0x1208] = 0xffff_ffff
	b.onLoad = func(at uint32) {
		if at == 0x120c {
			b.words[0x1208] = 2
			b.words[0x120c] = 1
		}
	}
	expect("a count in two words", read(1, hw.RcvData, 0), 0x1_0000_0002)

	b.words[0x1218] = 0x33_22_11
	must(t, d.ClearCounter(1, hw.Counter{Kind: hw.SymbolErrors}))
	b.wantWrites("1218/8=330000") // LinkDowned's ones are not written back
	must(t, d.ClearCounter(1, hw.Counter{Kind: hw.LinkDowned}))
	b.wantWrites("1218/8=33ff00")
	wantIs(t, d.ClearCounter(1, hw.Counter{Kind: hw.LinkErrorRecovery}), hw.ErrUnsupported)

	want := hw.CounterInfo{Kind: hw.XmitPkts, Bits: 16, MaxRate: 1000}
	if set := d.CounterSet(); !slices.Contains(set.Counters, want) || set.Validate() != nil {
		t.Errorf("the set is %+v", set)
	}
}

func TestLabelsAndCongestionKey(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	var label attrs.HierarchyInfo
	must(t, d.ReadTable(hw.Table{Kind: hw.Hierarchy, Port: 2}, 0, label[:]))
	if label.TemplateGUID() != 3 || label.ActiveLevels() != 3 || label.Level(2) != 2 {
		t.Errorf("port 2's label is %x", label)
	}
	must(t, d.WriteTable(hw.Table{Kind: hw.CongestionKey}, 0, []byte{1, 2, 3, 4, 5, 6, 7, 8}))
	must(t, d.WriteTable(hw.Table{Kind: hw.PortCongestion, Port: 3}, 0, []byte{9}))
	must(t, d.Commit())
	d.Close()

	b.words[0xa00] = 0x04030201 // half of it
	var setting [1]byte
	must(t, b.open().ReadTable(hw.Table{Kind: hw.PortCongestion, Port: 3}, 0, setting[:]))
	if b.words[0xa00] != 0x0807060504030201 || setting[0] != 9 {
		t.Errorf("after a restart the key is %#x, and the setting without a register %d", b.words[0xa00], setting[0])
	}
}

// indicators are the three ways to tell a reset, each in the register Health.
var indicators = map[string]struct {
	line    string
	powerOn uint64
}{
	"WasReset": {line: `WasReset = { register = "Health", bits = 63 }`, powerOn: wasResetBit},
	"Running":  {line: `Running = { at = 0x58, bits = 4 }`},
	"Session":  {line: `Session = { at = 0x58, bits = "31:0" }`},
}

func TestEachWayToTellAReset(t *testing.T) {
	const markAt = 0x58
	for name, indicator := range indicators {
		t.Run(name, func(t *testing.T) {
			b := newBoard(t)
			b.Map = editedMap(t, version2Map, indicators["WasReset"].line, indicator.line)
			b.words[statusAt(1)] = statusActive
			d := b.open()
			expect := func(when string, key attrs.MKey, says string, want ...hw.Event) {
				t.Helper()
				got := port(t, d, 0).MKey
				if seen := events(d); got != key || !slices.Equal(seen, want) || !strings.Contains(b.log.String(), says) {
					t.Errorf("%s the key is %#x, the events are %+v, and the log is %q", when, uint64(got), seen, b.log.String())
				}
				b.log.Reset()
			}
			changePort(t, d, 0, func(p *hw.Port) { p.MKey = 0xfeed })
			d.Close()
			d = b.open()
			expect("after a restart", 0xfeed, "")

			b.words[markAt] = 0
			b.words[healthAt] = indicator.powerOn
			expect("after a stray write", 0xfeed, "level=ERROR msg=\"something else has written")
			d.Close()
			d = b.open()
			expect("after another restart", 0xfeed, "")

			b.reset()
			expect("after a reset", 0, "level=ERROR msg=\"the chip reads as reset, so its M_Keys are gone", hw.Event{Kind: hw.Reset})
		})
	}
}

func TestSeparatingWriteKeepsTheSession(t *testing.T) {
	b := newBoard(t)
	b.Map = editedMap(t, version2Map, indicators["WasReset"].line, `Session = { register = "Scratch", bits = "31:0" }`)
	d := b.open()
	session := b.words[8]
	changePort(t, d, 1, func(p *hw.Port) { p.NeighborMTU = attrs.MTU256 })
	b.wantWrites(fmt.Sprintf("1008/8=8000000000010218 8/8=%x", session))
}

func TestSeparatingReadFollowsTheWrites(t *testing.T) {
	b := newBoard(t)
	b.Map = editedMap(t, version2Map, "then-value =", "then-read = \"ErrorMask\"\nthen-value =")
	d := b.open()
	b.onLoad = func(at uint32) {
		if at == 0x1418 {
			b.writes = append(b.writes, "read")
		}
	}
	changePort(t, d, 2, func(p *hw.Port) { p.NeighborMTU = attrs.MTU256 })
	b.wantWrites("1408/8=8000000000010218 8/8=5e9 read")
}

// As on Omni-Path's hfi1, VL 15's counter follows VL 7's.
func TestPackedCountersHaveNoGaps(t *testing.T) {
	b := newBoard(t)
	b.Map = editedMap(t, version2Map, "15], index-stride = 8 }", "15], index-stride = 8, packed = true }\nVLRcvData = { at = 0xc8, index-stride = 8, indexes = 0 }")
	b.words[0x12b8] = 7
	b.words[0x12c0] = 15
	which := []hw.Counter{{Kind: hw.VLRcvPkts, Index: 7}, {Kind: hw.VLRcvPkts, Index: 15}}
	var counts [2]uint64
	must(t, b.open().ReadCounters(1, which, counts[:]))
	if counts != [2]uint64{7, 15} {
		t.Errorf("VLs 7 and 15 have counted %d", counts)
	}
}

func TestFailingBusIsAnErrorAndKeepsTheOldKey(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	noAcknowledge := errors.New("no acknowledge")
	b.onStore = func(uint32, uint64) error { return noAcknowledge }
	changed := port(t, d, 0).PortConfig
	changed.MKey = 0xfeed
	changed.LID = 7
	wantIs(t, d.SetPort(0, changed), noAcknowledge)
	b.onStore = nil
	d.Close()
	if p := port(t, b.open(), 0); p.MKey != 0 || p.LID != 0 {
		t.Errorf("the key is %#x, and the LID %d", uint64(p.MKey), p.LID)
	}
}

func TestChipThatLacksCountersMayHaveTheOldWindow(t *testing.T) {
	r := newRig(t, "", mem.Switch(8))
	must(t, os.Truncate(r.Window, 0x80_0000))
	d := r.open()
	if set := d.CounterSet(); set.Counters != nil {
		t.Errorf("it has the counters %+v", set)
	}
	d.Close()
	r.poke(0x83, "\x80")
	_, err := regs.Open(r.Options)
	wantError(t, err, "its window ends before them")
}
