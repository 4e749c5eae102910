// Package regs is a device, and a transport, on a chip's registers: a PCI
// resource in sysfs, a UIO device, a plain file, or a [Bus] of the vendor's. A
// register map in TOML says what is where. What a map cannot say, such as a
// sequence or a ring, is Go on top of it: see [Hooks].
package regs

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/bits"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/hw/regs/internal/window"
	"github.com/smad/smad/internal/closers"
)

//go:embed reference.toml
var reference string

// ReferenceMap returns the text of the default register map.
func ReferenceMap() string { return reference }

const defaultTimeout = 100 * time.Millisecond

// Options says where a chip is. Only Window, or else Bus, is required.
type Options struct {
	Window string // the file to map
	UIOMap int    // which of a UIO device's maps
	Bus    Bus    // replaces Window

	Map string // the register map's file; the default is the reference map
	// MapText is a map that the program carries. Map then only names it in errors.
	MapText string
	Hooks   *Hooks

	// Interrupt is a UIO device, or the named pipe of a simulated chip.
	Interrupt string
	// Poll is the time between looks at the chip. The default is 1 ms without
	// an interrupt, and never with one.
	Poll time.Duration
	// Timeout bounds each wait for the chip. The default is 100 ms.
	Timeout time.Duration
	// Files keeps a UIO device open while the process is away, if it is not nil.
	// uio_pci_generic stops the chip's DMA when its file is closed.
	Files FileKeeper

	// StateFile keeps the M_Keys, the settings that have no register, and the
	// shadows of write-only registers. Without one they are lost when the process ends.
	StateFile string
	// KeepKeys makes M_Keys and P_Key tables outlive a power cycle.
	KeepKeys bool

	// Log hears when the chip is reset or comes back. The default is slog.Default().
	Log *slog.Logger
	// Trace gets a line for each access to a register, if it is not nil.
	Trace io.Writer
	// ShowKeys lets Trace and Dump show the words that may hold a key.
	ShowKeys bool
}

// Bus reaches registers that are not in a window of memory: behind I2C, say, or
// in a simulator. A word is a number of size bytes, 4 or 8, at a byte offset.
// Accesses take effect in the order of the calls.
//
// A Bus that is also a hw.Notifier signals the chip's interrupts.
type Bus interface {
	Load(at uint32, size int) (uint64, error)
	Store(at uint32, size int, value uint64) error
}

// FileKeeper holds files open from one process to the next, as systemd can.
type FileKeeper interface {
	// KeepFile returns the file that was kept for a path, or else calls open
	// and keeps that. The caller closes its copy.
	KeepFile(path string, open func() (*os.File, error)) (*os.File, error)
}

// Device implements hw.Device, and of its optional interfaces Notifier,
// Committer, EventFailer, CommandChecker, WildcardWriter and Counting.
type Device struct {
	options Options
	hooks   *Hooks
	m       *layout.Map
	io      *layout.IO
	window  *window.Window // nil with a Bus
	signal  *signal
	pci     *pciFunction // nil unless the chip is one behind UIO
	opened  *closers.List

	ops    Operations
	inside bool // of Do

	// What attach has found.
	chip       layout.Identity
	saved      *state.Device // what the registers do not hold
	mark       layout.Mark   // 0 until the state in hand goes with the chip
	violations *violations

	served        bool      // the chip has been attached at some time
	lost          bool      // it must be attached again
	wasAbsent     bool      // it has not answered since it was attached
	resetReported bool      // it has said so in an event
	strayLogged   time.Time // when its mark was last found overwritten

	timers      *timers
	scanned     time.Time // when the links were last compared
	causeRounds int       // in a row that found a cause set
	eventErr    error
	held        *layout.Inbox // whose packet the agent has in hand
	copiedKinds kindSet       // the tables whose saved copy awaits Commit
	buffer      *[]byte
}

// Open picks the chip up as it is, without disturbing its links or tables. One
// process at a time may open a window.
func Open(options Options) (*Device, error) {
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	options.Log = cmp.Or(options.Log, slog.Default())
	d := &Device{
		options: options, hooks: cmp.Or(options.Hooks, &Hooks{}),
		opened: new(closers.List), buffer: new([]byte), lost: true,
	}
	if err := d.open(); err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

func (d *Device) open() error {
	var err error
	d.m, err = d.options.loadMap()
	if err != nil {
		return err
	}
	if d.options.Hooks == nil {
		if err := d.m.NeedsGo(); err != nil {
			return err
		}
	}
	if err := d.openBus(true); err != nil {
		return err
	}
	d.signal, err = newSignal(d.options, d.pci)
	if d.opened.Keep(d.signal, err) != nil {
		return err
	}
	if d.signal.isSimulated() && d.window != nil {
		d.io = d.m.DriveSimulated(d.window)
	}
	if d.options.Trace != nil {
		d.io.Trace = d.m.NewTracer(d.options.Trace, d.options.ShowKeys)
	}
	d.timers = newTimers(d.signal.ready)
	d.opened.AddFunc(d.timers.clear)
	if err := d.openHooks(); err != nil {
		return err
	}
	return d.Do(func() error { return nil })
}

func (o *Options) loadMap() (*layout.Map, error) {
	if o.MapText != "" {
		return layout.Parse(cmp.Or(o.Map, "the built-in map"), []byte(o.MapText))
	}
	return layout.Load(o.Map, reference)
}

// openBus makes the IO. A process that serves the chip has the window to itself.
func (d *Device) openBus(serves bool) error {
	var err error
	d.pci, err = openPCI(d.options.Interrupt, d.options.Window)
	if err != nil {
		return err
	}
	if d.pci != nil {
		d.opened.Add(d.pci) // first, so that it is closed after each file of the UIO device
	}
	if d.options.Bus != nil {
		d.io = d.m.Drive(d.options.Bus)
		return nil
	}
	file, err := d.options.openDevice(d.options.Window)
	if d.opened.Keep(file, err) != nil {
		return err
	}
	if serves {
		if err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
			return fmt.Errorf("another process serves the window %s: %w", d.options.Window, err)
		}
		// Closing would not unlock a file that is kept.
		d.opened.AddFunc(func() { _ = unix.Flock(int(file.Fd()), unix.LOCK_UN) })
	}
	return d.mapWindow(file)
}

// openDevice opens a file, and has it kept if it is a UIO device.
func (o *Options) openDevice(path string) (*os.File, error) {
	open := func() (*os.File, error) { return window.OpenNonblocking(path) }
	if o.Files == nil || window.UIOFolder(path) == "" {
		return open()
	}
	return o.Files.KeepFile(path, open)
}

func (d *Device) mapWindow(file *os.File) error {
	extent, err := window.Locate(d.options.Window, d.options.UIOMap)
	if err != nil {
		return err
	}
	if extent.Size < int64(d.m.LeastSize) {
		return fmt.Errorf("%s has %#x bytes, but the map's size is %#x", d.options.Window, extent.Size, d.m.LeastSize)
	}
	if bits.UintSize == 32 && d.m.NeedsWideAccess() && !isPipe(d.options.Interrupt) {
		return fmt.Errorf("%s needs accesses of 64 bits, which this CPU cannot make", d.m.Name)
	}
	size := uint32(min(extent.Size, int64(d.m.Size)))
	d.window, err = window.Map(file, extent.Offset, size, d.m.BigEndian)
	if d.opened.Keep(d.window, err) != nil {
		return err
	}
	d.io = d.m.Drive(d.window)
	return nil
}

// Close leaves the chip running as it is.
func (d *Device) Close() error {
	var err error
	if d.saved != nil {
		err = d.saved.Close()
	}
	if d.pci != nil {
		_, _ = d.pci.readCommand() // while the UIO device is still open
	}
	if d.opened != nil {
		err = errors.Join(err, d.opened.Close())
	}
	*d = Device{}
	return err
}

// Info implements hw.Device.
func (d *Device) Info() hw.Info { return d.saved.Info() }

// Ready implements hw.Notifier. A transport in Go returns the same channel.
func (d *Device) Ready() <-chan struct{} { return d.signal.ready }
