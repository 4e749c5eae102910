// Package chip plays the silicon behind a register map, in a plain file that
// package regs can open from another process. The test bench uses it for its
// external nodes, and it lets a map be tried before its chip exists.
package chip

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/hw/regs/internal/window"
	"github.com/smad/smad/internal/closers"
)

// Options names a chip's files. Give regs.Open the same.
type Options struct {
	Window    string // made if it is missing; its size is a power of two, as a PCI BAR's is
	Interrupt string // a named pipe, made with a second one beside it
	Map       string // the default is the reference map
	// Log hears of changes that the map has no registers for. The default is
	// slog.Default().
	Log *slog.Logger
}

// Chip is a hw.Device seen from the hardware's side: it reads the settings and
// tables that the driver has written. Only Wait and Stop are safe for concurrent
// use.
type Chip struct {
	log    *slog.Logger
	m      *layout.Map
	io     *layout.IO
	id     layout.Identity
	opened closers.List

	interrupt, doorbell *window.Line
	polling             atomic.Bool // the driver rings no doorbell
	stopped             atomic.Bool

	// inner holds the chip's own state, the queue of events, and a stand-in
	// for the settings that the chip has no registers for.
	inner    *mem.Device
	indirect memory

	smps, general queue // the packets that wait for the receive registers
}

// Create powers a chip on, as a copy of a device, with its counts if it is a
// hw.Counting. The map's constants replace the device's values. A driver that has
// the window open sees a reset.
func Create(options Options, from hw.Device) (*Chip, error) {
	c := &Chip{log: cmp.Or(options.Log, slog.Default()), indirect: memory{}}
	if err := c.create(options, from); err != nil {
		c.opened.Close()
		return nil, err
	}
	return c, nil
}

func (c *Chip) create(options Options, from hw.Device) error {
	var err error
	c.m, err = layout.Load(options.Map, regs.ReferenceMap())
	if err != nil {
		return err
	}
	if err := c.playable(); err != nil {
		return fmt.Errorf("%s cannot be played in a file: %w", c.m.Name, err)
	}
	if err := c.makeLines(options); err != nil {
		return err
	}
	file, err := c.makeWindow(options.Window)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := c.powerOn(file, from); err != nil {
		return err
	}
	c.setID(c.m.Chip.Expect)
	c.opened.AddFunc(func() { c.setID(c.m.Chip.ID.Largest()) })
	return nil
}

// playable fails for a write that changes no bit, which a file does not show. With
// version 2, the driver's end of the file shows it.
func (c *Chip) playable() error {
	if err := c.m.NeedsGo(); err != nil {
		return err
	}
	if c.m.Version > 1 {
		return nil
	}
	if !c.m.Command.Start.Exists() {
		return errors.New("[command] has no Start, which needs version = 2")
	}
	for _, o := range []*layout.Offering{&c.m.Event.Offering, &c.m.Receive.Offering} {
		if o.Ready.Exists() && o.Done.SameAs(&o.Ready) {
			return errors.New("it clears a Ready bit by writing 1 to it, which needs version = 2")
		}
	}
	return nil
}

func (c *Chip) makeLines(options Options) error {
	var err error
	c.interrupt, err = makeLine(options.Interrupt)
	if c.opened.Keep(c.interrupt, err) != nil {
		return err
	}
	c.doorbell, err = makeLine(options.Interrupt + window.DoorbellSuffix)
	if c.opened.Keep(c.doorbell, err) != nil {
		return err
	}
	if err := c.doorbell.Lock(); err != nil {
		return fmt.Errorf("another process plays the chip in %s: %w", options.Window, err)
	}
	return nil
}

func makeLine(path string) (*window.Line, error) {
	makeErr := unix.Mkfifo(path, 0o600)
	info, err := os.Lstat(path)
	if err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return nil, fmt.Errorf("make the named pipe %s: %w", path, cmp.Or(makeErr, err))
	}
	return window.OpenLine(path)
}

func (c *Chip) setID(id uint64) {
	c.m.Chip.ID.Store(c.io, layout.Copy{}, id)
	c.interrupt.Ring()
}

// Close takes the chip off the bus. Wait must have returned.
func (c *Chip) Close() error { return c.opened.Close() }

// Info implements hw.Device.
func (c *Chip) Info() hw.Info { return c.id.Info }
