// Package regs is a device, and a transport, on a window of memory-mapped
// registers: a PCI resource in sysfs, a UIO device or a plain file. A register
// map in TOML says what is where, so a new chip needs no Go.
package regs

import (
	"cmp"
	_ "embed"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/hw/regs/internal/window"
)

//go:embed reference.toml
var reference string

// ReferenceMap returns the text of the default register map.
func ReferenceMap() string { return reference }

// CheckMap reads the register map at path, or the reference map if path is
// empty. It returns the settings that the map leaves to the state file. Each line
// of an error starts with the file's name and a line number.
func CheckMap(path string) (saved []string, err error) {
	m, err := layout.Load(path, reference)
	if err != nil {
		return nil, err
	}
	return m.Saved(), nil
}

// Options says where a chip is. Only Window is required.
type Options struct {
	Window string // the file to map
	UIOMap int    // which of a UIO device's maps
	Map    string // the register map's file; the default is the reference map

	// Interrupt is a UIO device, or the named pipe of a simulated chip.
	Interrupt string
	// Poll is the time between looks at the chip. The default is 1 ms without
	// an interrupt, and never with one.
	Poll time.Duration
	// Timeout bounds each wait for the chip. The default is 100 ms.
	Timeout time.Duration

	// StateFile keeps the M_Keys, and the settings that have no register.
	// Without one they are lost when the process ends.
	StateFile string
	// KeepKeys makes M_Keys and P_Key tables outlive a power cycle.
	KeepKeys bool

	// Log hears when the chip is reset or comes back. The default is slog.Default().
	Log *slog.Logger
}

// Device implements hw.Device, hw.Notifier and hw.Committer.
type Device struct {
	options Options
	m       *layout.Map
	file    *os.File
	w       *window.Window
	signal  *signal

	chipInfo hw.Info       // as the chip gave it
	saved    *state.Device // what the registers do not hold
	session  uint32
	lost     bool      // the chip has been away or reset since it was attached
	holding  bool      // the packet in the receive registers has been handed out
	scanned  time.Time // when the links were last compared, on a chip without events
}

// Open maps the window and picks the chip up as it is, without disturbing its
// links or tables. One process at a time may open a window.
func Open(options Options) (_ *Device, err error) {
	options.Timeout, options.Log = cmp.Or(options.Timeout, 100*time.Millisecond), cmp.Or(options.Log, slog.Default())
	d := &Device{options: options}
	defer func() {
		if err != nil {
			d.Close()
		}
	}()
	if d.m, err = layout.Load(options.Map, reference); err != nil {
		return nil, err
	}
	if d.file, err = os.OpenFile(options.Window, os.O_RDWR, 0); err != nil {
		return nil, err
	}
	if err := unix.Flock(int(d.file.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, fmt.Errorf("another process serves the window %s: %w", options.Window, err)
	}
	if d.w, err = window.Map(d.file, int64(options.UIOMap*os.Getpagesize()), d.m.Size, d.m.BigEndian); err != nil {
		return nil, err
	}
	if d.signal, err = newSignal(options); err != nil {
		return nil, err
	}
	chip, err := d.identity()
	if err != nil {
		return nil, err
	}
	if err := d.attach(chip.Session); err != nil {
		return nil, err
	}
	return d, nil
}

// Close leaves the chip running as it is.
func (d *Device) Close() (err error) {
	if d.signal != nil {
		d.signal.close()
	}
	if d.saved != nil {
		d.saved.Close()
	}
	if d.w != nil {
		err = d.w.Close()
	}
	if d.file != nil {
		err = errors.Join(err, d.file.Close())
	}
	*d = Device{}
	return err
}

func (d *Device) identity() (chip layout.Chip, err error) {
	if err = d.m.Chip.Read(d.w, 0, &chip); err != nil || chip.ID == d.m.ID {
		return chip, err
	}
	if chip.ID == d.m.AbsentID {
		return chip, fmt.Errorf("%s reads all ones: the chip is off the bus or without power", d.options.Window)
	}
	return chip, fmt.Errorf("%s has the chip ID %#x, but %s expects %#x", d.options.Window, chip.ID, d.m.Name, d.m.ID)
}

// enter comes before each use of the registers. It picks up a chip that is back
// or was reset.
func (d *Device) enter() error {
	chip, err := d.identity()
	if reset := chip.Session != d.session; err == nil && (d.lost || reset) {
		if err = d.attach(chip.Session); err == nil {
			d.lost = false
			d.options.Log.Warn("the chip is back", "reset", reset)
		}
	}
	return d.note(err)
}

var errReset = errors.New("the chip was reset")

// leave comes after each use, since a chip that is gone takes writes and
// answers reads without complaint. That cause replaces any other error.
func (d *Device) leave(result error) error {
	chip, err := d.identity()
	if err == nil && chip.Session != d.session {
		err = errReset
	}
	return cmp.Or(d.note(err), result)
}

// note arranges for another look at a chip that is lost, as it may not interrupt.
func (d *Device) note(err error) error {
	if err != nil {
		d.lost = true
		d.signal.retry()
	}
	return err
}

// attach loads the state that belongs to the chip. session is 0 if the chip has
// not been served since power-on. Each step can be done again after a kill.
func (d *Device) attach(session uint32) error {
	info, err := d.m.Identify(d.w)
	if err != nil {
		return err
	}
	if d.saved != nil && info != d.chipInfo {
		return errors.New("the chip came back as another kind of device: restart smad")
	}
	base, err := d.m.PowerOn(d.w, info)
	if err != nil {
		return err
	}
	o := state.Options{Path: d.options.StateFile, KeepKeys: d.options.KeepKeys, Running: session != 0}
	if d.m.Chip.Has("Session") {
		session = cmp.Or(session, 1+rand.Uint32N(1<<32-2))
		o.Epoch = fmt.Sprintf("session %08x", session)
	} else if o.Epoch, err = state.BootID(); err != nil {
		return err
	}
	// A chip that was only out of reach still goes with the state in hand.
	if d.saved == nil || session != d.session {
		if d.saved != nil {
			d.saved.Close()
		}
		saved, err := state.Open(base, o)
		if err != nil {
			return err
		}
		d.saved, d.chipInfo, d.session = saved, info, session
	}
	if err := d.alignKeys(!o.Running && !d.saved.Restored); err != nil {
		return err
	}
	d.holding = false
	d.m.Interrupt.Enable.Set(d.w, 0, d.options.Interrupt != "")
	err = d.m.Chip.Write(d.w, 0, &layout.Chip{Session: session}, layout.IsSession)
	d.signal.ring()
	return err
}

// Info implements hw.Device.
func (d *Device) Info() hw.Info { return d.saved.Info() }

// Ready implements hw.Notifier.
func (d *Device) Ready() <-chan struct{} { return d.signal.ready }

// Commit implements hw.Committer.
func (d *Device) Commit() error { return d.saved.Commit() }
