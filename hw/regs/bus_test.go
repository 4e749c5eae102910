package regs_test

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs"
)

const version2Map = "testdata/v2.toml"

// Addresses and values of that map.
const (
	healthAt      = 0x10
	wasResetBit   = 1 << 63
	portsAt       = 0x1000
	portStride    = 0x400
	controlOffset = 0x08
	codeShift     = 32

	statusPolling = 0x02
	statusInit    = 0x21
	statusArmed   = 0x41
	statusActive  = 0x61
)

func statusAt(n attrs.PortNum) uint32 { return portsAt + portStride*uint32(n-1) }

// board is that map's chip as a regs.Bus. It shares no code with the driver, and
// does little but remember what is written.
type board struct {
	testing.TB
	regs.Options
	words      map[uint32]uint64
	writes     []string
	interrupts chan struct{}
	log        strings.Builder

	onLoad  func(at uint32)
	onStore func(at uint32, value uint64) error
}

func newBoard(t testing.TB) *board {
	b := &board{TB: t, interrupts: make(chan struct{}, 1)}
	b.Options = regs.Options{
		Bus: b, Map: version2Map, StateFile: filepath.Join(t.TempDir(), "state"),
		Timeout: patience, Log: slog.New(slog.NewTextHandler(&b.log, nil)),
	}
	b.reset()
	return b
}

func (b *board) reset() {
	b.words = map[uint32]uint64{0: 0x2222, healthAt: wasResetBit, 0x80: nodeGUID}
	for n := attrs.PortNum(1); n <= 8; n++ {
		b.words[statusAt(n)] = statusPolling
	}
}

func isControl(at uint32) bool { return at >= portsAt && at < 0x4000 && at%portStride == controlOffset }

// clearsItself reports whether a written 1 clears a register's bit.
func clearsItself(at uint32) bool { return at == healthAt || at >= portsAt && at%portStride == 0x10 }

func (b *board) Load(at uint32, _ int) (uint64, error) {
	if isControl(at) {
		b.Errorf("the write-only register at %#x was read", at)
	}
	if b.onLoad != nil {
		b.onLoad(at)
	}
	return b.words[at], nil
}

func (b *board) Store(at uint32, size int, value uint64) error {
	if b.onStore != nil {
		if err := b.onStore(at, value); err != nil {
			return err
		}
	}
	b.writes = append(b.writes, fmt.Sprintf("%x/%d=%x", at, size, value))
	switch {
	case clearsItself(at):
		b.words[at] &^= value
	case at == 0x20: // IntClear
		b.words[0x18] &^= value
	default:
		b.words[at] = value
	}
	return nil
}

func (b *board) Ready() <-chan struct{} { return b.interrupts }

// open returns a device that has nothing left to do.
func (b *board) open() *regs.Device {
	b.Helper()
	d, err := regs.Open(b.Options)
	must(b.TB, err)
	b.Cleanup(func() { d.Close() })
	events(d)
	b.writes = nil
	return d
}

// wantWrites checks the writes since the last call, each as "address/bytes=value" in hex.
func (b *board) wantWrites(want string) {
	b.Helper()
	if got := strings.Join(b.writes, " "); got != want {
		b.Errorf("the chip got the writes\n%s, want\n%s", got, want)
	}
	b.writes = nil
}

// followCommands makes each command show in the port's status after some more reads of it.
func (b *board) followCommands(reads int) {
	results := map[uint64]uint64{9: 0, 10: statusPolling, 16: statusArmed, 24: statusActive}
	b.onStore = func(at uint32, value uint64) error {
		result, isCommand := results[value>>codeShift&0x1f]
		if !isControl(at) || !isCommand {
			return nil
		}
		left := reads
		b.onLoad = func(read uint32) {
			if read != at-controlOffset {
				return
			}
			left--
			if left < 0 {
				b.words[read] = result
				b.onLoad = nil
			}
		}
		return nil
	}
}

// fillDisk makes every save fail until the function that it returns is called.
func fillDisk(t testing.TB, stateFile string) (free func()) {
	must(t, os.MkdirAll(stateFile+".new/in the way", 0o700))
	return func() { must(t, os.RemoveAll(stateFile+".new")) }
}

// events takes the events that wait.
func events(d hw.Device) []hw.Event {
	var all []hw.Event
	for {
		e, ok := d.NextEvent()
		if !ok {
			return all
		}
		all = append(all, e)
	}
}

// interrupt raises the line, and returns the events that follow from it. Ready may
// have been signalled before, so it waits until the status shows that it was served.
func (b *board) interrupt(d *regs.Device) []hw.Event {
	const statusRegister = 0x18
	b.words[statusRegister] |= 1
	b.interrupts <- struct{}{}
	var all []hw.Event
	eventually(b.TB, "the interrupt", func() bool {
		all = append(all, events(d)...)
		return b.words[statusRegister]&1 == 0
	})
	return all
}
