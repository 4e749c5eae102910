package layout

import (
	"fmt"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/regs/internal/window"
)

// Bus is regs.Bus.
type Bus interface {
	Load(at uint32, size int) (uint64, error)
	Store(at uint32, size int, value uint64) error
}

// IO reaches a chip's words, and treats each as the map says.
//
// Its methods return no errors. After the first, loads give all ones as on a
// dead bus, and stores are dropped, until TakeErr.
type IO struct {
	// Trace hears of each access, if it is not nil.
	Trace *Tracer
	// Session is what a separating write puts in the Session register.
	Session uint32

	m      *Map
	bus    Bus
	window *window.Window // nil on a bus of the vendor's
	side   side
	err    error

	shadows    map[uint32]uint64 // by address
	oldShadows []oldShadow       // of the words written since SaveShadows
}

type side uint8

const (
	driver          side = iota
	simulatedDriver      // whose chip is another process, behind a plain file
	chip                 // that process
)

// Drive returns the driver's way to a chip.
func (m *Map) Drive(bus Bus) *IO {
	io := &IO{m: m, bus: bus, shadows: map[uint32]uint64{}}
	io.window, _ = bus.(*window.Window)
	return io
}

// DriveSimulated is Drive for the file of a simulated chip. A file cannot ignore
// a written bit, nor clear one when it is written or read, so for a map of
// version 2 the driver's end does that.
func (m *Map) DriveSimulated(w *window.Window) *IO {
	io := m.Drive(w)
	if m.Version >= 2 {
		io.side = simulatedDriver
	}
	return io
}

// Play returns the chip's own way to its registers, which no rule binds.
func (m *Map) Play(w *window.Window) *IO { return &IO{m: m, bus: w, window: w, side: chip} }

// Fail notes an error, unless there is one.
func (io *IO) Fail(err error) {
	if io.err == nil {
		io.err = err
	}
}

// Err returns the first error since the last TakeErr.
func (io *IO) Err() error { return io.err }

// TakeErr is Err, and lets accesses through again.
func (io *IO) TakeErr() error {
	err := io.err
	io.err = nil
	return err
}

// Fence keeps the accesses before it ahead of those after it.
func (io *IO) Fence() {
	if io.window != nil {
		io.window.Fence()
	}
}

// Load reads size bytes at an address, whatever the map says of them.
func (io *IO) Load(at, size uint32) uint64 {
	if io.err != nil {
		return math.MaxUint64 >> (64 - 8*size)
	}
	value, err := io.bus.Load(at, int(size))
	if err != nil {
		io.err = fmt.Errorf("read %#x: %w", at, err)
		return io.Load(at, size)
	}
	if io.Trace != nil {
		io.Trace.read(at, size, value)
	}
	return value
}

// Store writes size bytes at an address, whatever the map says of them.
func (io *IO) Store(at, size uint32, value uint64) {
	if io.err != nil {
		return
	}
	if io.Trace != nil {
		io.Trace.write(at, size, value)
	}
	if err := io.bus.Store(at, int(size), value); err != nil {
		io.err = fmt.Errorf("write %#x: %w", at, err)
	}
}

// replaceBits changes some bits of a word in a file, and returns the word as it was.
func (io *IO) replaceBits(w *word, c Copy, mask, value uint64) uint64 {
	old, err := io.window.Modify(w.address(c), int(w.size), func(old uint64) uint64 { return old&^mask | value&mask })
	io.Fail(err)
	return old
}

// load reads a word, or its shadow.
func (io *IO) load(w *word, c Copy) uint64 {
	switch {
	case w.writeOnly && io.side != chip:
		return io.shadow(w, c)
	case w.readClears != 0 && io.side == simulatedDriver:
		return io.replaceBits(w, c, w.readClears, 0)
	}
	return io.Load(w.address(c), w.size)
}

// update writes what is staged if it changes the word, and keeps the other bits.
func (io *IO) update(w *word, c Copy) {
	mask, value := w.unstage()
	if mask == 0 {
		return
	}
	old := io.load(w, c)
	if old&mask != value {
		io.store(w, c, mask, old&^w.writeZero&^mask|value)
	}
}

// overwrite is update that writes even if nothing changes. It does not read a
// word that is staged whole.
func (io *IO) overwrite(w *word, c Copy) {
	mask, value := w.unstage()
	if mask == 0 {
		return
	}
	if mask != w.all() {
		value |= io.load(w, c) &^ w.writeZero &^ mask
	}
	io.store(w, c, mask, value)
}

// post writes what is staged as a request. The other bits are written as 0,
// unless the word has settings.
func (io *IO) post(w *word, c Copy) {
	if w.keep {
		io.overwrite(w, c)
		return
	}
	mask, value := w.unstage()
	if mask != 0 {
		io.store(w, c, mask, value)
	}
}

// store writes a whole word, of which the bits in mask are the ones meant.
func (io *IO) store(w *word, c Copy, mask, value uint64) {
	switch io.side {
	case chip:
		io.replaceBits(w, c, mask, value)
		return
	case simulatedDriver:
		io.simulateStore(w, c, mask, value)
	case driver:
		io.Store(w.address(c), w.size, value)
	}
	if w.shadowed && io.err == nil {
		io.setShadow(w, c, value&^w.writeZero)
	}
	if w.separator != nil {
		io.separate(w.separator, c.Port)
	}
}

func (io *IO) simulateStore(w *word, c Copy, mask, value uint64) {
	if io.err != nil {
		return
	}
	if io.Trace != nil {
		io.Trace.write(w.address(c), w.size, value)
	}
	for _, clearing := range w.clears {
		io.replaceBits(clearing.target, c, value&clearing.mask, 0)
		mask &^= clearing.mask
	}
	io.replaceBits(w, c, mask, value)
}

func (io *IO) separate(s *separator, port attrs.PortNum) {
	c := Copy{Port: port}
	if s.written != nil {
		io.Store(s.written.address(c), s.written.size, io.separatingValue(s))
	}
	if s.read != nil {
		io.Fence()
		io.Load(s.read.address(c), s.read.size)
	}
}

func (io *IO) separatingValue(s *separator) uint64 {
	session := &io.m.Chip.Session
	if !session.liesIn(s.written) {
		return s.value
	}
	session.stage(uint64(io.Session))
	_, value := session.word().unstage()
	return value
}

// pending reports whether a simulated chip has yet to take a command that has no
// Start bit. It clears the code when it has.
func (io *IO) pending(code *Field, c Copy) bool {
	if io.side == driver {
		return false
	}
	for _, p := range code.pieces {
		if io.Load(p.word.address(c), p.word.size)&p.mask != 0 {
			return true
		}
	}
	return false
}
