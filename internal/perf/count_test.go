package perf_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// Whatever the hardware's width and mode, traffic up to the stated rate is
// counted exactly, across clears and restarts.
func TestNarrowCountersAreWidened(t *testing.T) {
	const step = 10 * time.Millisecond
	random := rand.New(rand.NewPCG(1, 2))
	for _, mode := range []hw.CounterMode{hw.Wraps, hw.Sticks, hw.ClearsOnRead} {
		for _, bits := range []uint8{8, 16, 32, 48, 64} {
			perStep := uint64(1) << min(bits-5, 43)
			r := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.XmitData, Bits: bits, Mode: mode, MaxRate: perStep * 100})
			var want uint64
			for range 3000 {
				n := random.Uint64N(perStep + 1)
				r.count(1, hw.XmitData, n)
				want += n
				r.run(step)
				switch random.IntN(300) {
				case 0:
					r.ib(set, extended, "0001 0001")
					want = 0
				case 1:
					r.restart()
					want = 0
				case 2, 3, 4:
					if got := r.xmitData(); got != want {
						t.Fatalf("mode %d with %d bits counted %d, want %d", mode, bits, got, want)
					}
				}
			}
		}
	}
}

func TestPollsKeepUpWithTheLink(t *testing.T) {
	const wordsPerMillisecond = 12_500_000 // 4x NDR
	r := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.XmitData, Bits: 32})
	for range 2000 {
		r.count(1, hw.XmitData, wordsPerMillisecond)
		r.run(time.Millisecond)
	}
	if got := r.xmitData(); got != 2000*wordsPerMillisecond {
		t.Errorf("counted %d", got)
	}
}

func TestWideCountersNeedNoTimer(t *testing.T) {
	r := newRig(t, mem.Switch(4), everyKind()...)
	r.count(1, hw.XmitData, 5)
	r.ib(set, extended, "00ff ffff")
	if at, ok := r.NextWake(); ok {
		t.Errorf("the agent wants to wake at %v", at)
	}
}

func TestAClearLeavesTheHardwareAlone(t *testing.T) {
	r := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.XmitData, Bits: 64})
	r.count(1, hw.XmitData, 700)
	r.ib(set, extended, "0001 0001")
	values := make([]uint64, 1)
	r.must(r.chip.ReadCounters(1, []hw.Counter{{Kind: hw.XmitData}}, values))
	if values[0] != 700 {
		t.Errorf("the hardware holds %d", values[0])
	}

	// Nor does a clear of the hardware by someone else make the count fall or jump.
	r.count(1, hw.XmitData, 30)
	r.xmitData()
	r.must(r.chip.ClearCounter(1, hw.Counter{Kind: hw.XmitData}))
	r.count(1, hw.XmitData, 4)
	if got := r.xmitData(); got != 34 {
		t.Errorf("counted %d, want 34", got)
	}
}

func TestAResetIsNoWrap(t *testing.T) {
	r := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.XmitData, Bits: 32})
	r.count(1, hw.XmitData, 700)
	r.ib(set, extended, "0001 0001")
	r.must(r.chip.ClearCounter(1, hw.Counter{Kind: hw.XmitData}))
	r.Reset()
	r.count(1, hw.XmitData, 4)
	if got := r.xmitData(); got != 4 {
		t.Errorf("counted %d, want 4", got)
	}
}

func TestACounterThatCannotBeClearedShowsItIsStuck(t *testing.T) {
	r := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.XmitData, Bits: 8, Mode: hw.Sticks})
	r.chip.clearErr = hw.ErrUnsupported
	r.count(1, hw.XmitData, 200)
	if got := r.xmitData(); got != 200 {
		t.Errorf("counted %d, want 200", got)
	}
	r.count(1, hw.XmitData, 200)
	r.ib(set, extended, "0001 0001")
	r.restart()
	if got := r.xmitData(); got != math.MaxUint64 {
		t.Errorf("a stuck counter shows %d", got)
	}
}

func TestADeviceErrorLosesNoCount(t *testing.T) {
	failure := errors.New("bus error")
	r := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.XmitData, Bits: 8, Mode: hw.Sticks})
	r.count(1, hw.XmitData, 200)
	for _, broken := range []*error{&r.chip.readErr, &r.chip.clearErr} {
		*broken = failure
		if _, err := r.answer(attrs.VersionIB, set, extended, 0, r.unhex("0001 0001")); !errors.Is(err, failure) {
			t.Errorf("the Set gave %v", err)
		}
		*broken = nil
	}
	if got := r.xmitData(); got != 200 {
		t.Errorf("counted %d, want 200", got)
	}
}

func TestAPortThatFailsHoldsUpNoOther(t *testing.T) {
	r := newRig(t, mem.HCA(2), hw.CounterInfo{Kind: hw.XmitData, Bits: 8})
	r.count(1, hw.XmitData, 50)
	r.chip.readErr = errors.New("bus error")
	r.restart()
	for range 3 {
		r.count(2, hw.XmitData, 200)
		r.now, _ = r.NextWake()
		if r.Poll(r.now) == nil {
			t.Error("the poll hides the error")
		}
	}
	r.want(r.ib(get, extended, "0002"), 8, "0000000000000258")
	r.chip.readErr = nil
	if got := r.xmitData(); got != 0 {
		t.Errorf("port 1 starts at %d", got)
	}
}

func TestSetCounter(t *testing.T) {
	r := newRig(t, mem.HCA(1), everyKind()...)
	r.count(1, hw.SymbolErrors, 9)
	old, err := r.SetCounter(1, "portcounters.SymbolErrorCounter", 3)
	if old != 9 || err != nil {
		t.Errorf("got %d, %v", old, err)
	}
	r.count(1, hw.SymbolErrors, 1)
	r.want(r.ib(get, portCounters, "0001"), 4, "0004")
	r.want(r.ib(get, extended, "0001"), 72, "0000000000000004")
	_, err = r.SetCounter(1, "PortXmitDataSL.XmtDataSL1", 7)
	r.must(err)
	r.want(r.ib(get, xmitDataSL, "0001"), 4, "00000000 00000007")
	for _, name := range []string{"PortVLXmitWaitCounters.PortVLXmitWaitCounters2", "PortRcvErrorDetails.PortMalformedPacketErrors"} {
		_, err = r.SetCounter(1, name, 1) // ibsim's spelling
		r.must(err)
	}
	if _, err := r.SetCounter(1, "PortCounters.Nothing", 1); err == nil {
		t.Error("an unknown name was taken")
	}
}
