package regs

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// attach picks up a chip that has this mark: at the start, after a reset, or when
// it answers again. Each step can be done again after a kill or an error, since
// the mark is written last.
func (d *Device) attach(mark layout.Mark) error {
	d.lost = true
	d.timers.clear()
	poweredOn := mark == 0 || d.resetReported
	isAnother := poweredOn || mark != d.mark
	if err := d.identify(); err != nil {
		return err
	}
	if poweredOn {
		mark = d.newMark()
	} else {
		d.io.Session = uint32(mark)
	}
	// A chip that was only out of reach still goes with the state in hand.
	if isAnother {
		if err := d.openState(mark, poweredOn); err != nil {
			return err
		}
	}
	if err := d.prepare(poweredOn); err != nil {
		return err
	}
	d.m.Chip.SetMark(d.io, mark)
	if err := d.io.Err(); err != nil {
		return err
	}
	d.attached(mark, isAnother)
	return nil
}

func (d *Device) identify() error {
	chip, err := d.m.Identify(d.io)
	if err := cmp.Or(d.checkID(), err); err != nil {
		return err
	}
	if d.served && chip != d.chip {
		return errors.New("the chip came back as another kind of device: restart smad")
	}
	if chip.Counts && d.window != nil && d.window.Size() < d.m.Size {
		return fmt.Errorf("the chip has counters, but its window ends before them, at %#x", d.window.Size())
	}
	d.chip = chip
	return nil
}

func (d *Device) newMark() layout.Mark {
	if d.m.Chip.Session.Exists() {
		return layout.Mark(1 + rand.Uint32N(math.MaxUint32-1)) // neither 0 nor all ones
	}
	return layout.Served
}

// openState loads the state that belongs to the chip.
func (d *Device) openState(mark layout.Mark, poweredOn bool) error {
	d.mark = 0
	d.io.ForgetShadows()
	if poweredOn {
		d.io.Session = 0
	}
	base, err := d.powerOnState()
	if err != nil {
		return err
	}
	options, err := d.stateOptions(base, mark, poweredOn)
	if err != nil {
		return err
	}
	hadKey := d.hasKey()
	if d.saved != nil {
		d.saved.Close()
	}
	saved, err := state.Open(base, options)
	if err != nil {
		return err
	}
	d.saved = saved
	d.io.LoadShadows(saved.Value, d.chip.NumPorts)
	d.violations = newViolations(&d.chip.Info, saved)
	d.m.Counters.Forget()
	// This may read a port, which needs all of the above.
	if saved.DroppedKey || hadKey && !d.hasKey() {
		d.warnOfDroppedKey()
	}
	return nil
}

func (d *Device) powerOnState() (*mem.Device, error) {
	base := d.m.PowerOn(d.io, d.chip.Info)
	var err error
	if d.hooks.Identify != nil {
		err = d.hooks.Identify(base)
	}
	return base, cmp.Or(d.checkID(), err)
}

func (d *Device) stateOptions(base *mem.Device, mark layout.Mark, poweredOn bool) (state.Options, error) {
	options := state.Options{Path: d.options.StateFile, KeepKeys: d.options.KeepKeys, PoweredOn: poweredOn}
	if d.m.Chip.Indicators() == nil {
		var err error
		options.Epoch, err = state.BootID()
		return options, err
	}
	options.Running = !poweredOn
	if d.m.Chip.Session.Exists() {
		options.Epoch = fmt.Sprintf("session %08x", uint32(mark))
	} else {
		node, _ := base.Node()
		options.Epoch = "chip " + node.GUID.String()
	}
	return options, nil
}

// warnOfDroppedKey is loud unless the host has just booted with the chip.
func (d *Device) warnOfDroppedKey() {
	const text = "the chip reads as reset, so its M_Keys are gone, and its ports are unprotected until a manager sets them"
	if d.served || d.hasConfiguredLink() {
		d.options.Log.Error(text+". If it was not reset, something else writes to the register that tells one",
			"register", d.m.Chip.Indicators())
	} else {
		d.options.Log.Warn(text)
	}
}

// prepare brings the registers up to date with the state, and runs the hooks.
func (d *Device) prepare(poweredOn bool) error {
	d.io.RewriteShadows(d.chip.NumPorts)
	if poweredOn && d.hooks.Reset != nil {
		if err := d.hooks.Reset(); err != nil {
			return err
		}
	}
	// A chip that cannot tell a reset has had one if the host has.
	isNew := poweredOn || d.m.Chip.Indicators() == nil && !d.saved.Restored
	if err := d.alignSettings(); err != nil {
		return err
	}
	if err := d.alignTables(isNew); err != nil {
		return err
	}
	if err := d.restoreBusMaster(); err != nil {
		return err
	}
	if d.hooks.Attach != nil {
		if err := d.hooks.Attach(); err != nil {
			return err
		}
	}
	d.m.Interrupt.Enable(d.io, d.chip.NumPorts, d.signal.hasInterrupt)
	if err := d.checkID(); err != nil {
		return err
	}
	if err := d.io.SaveShadows(d.saved); err != nil {
		return err
	}
	d.io.ListShadows(d.saved, d.chip.NumPorts)
	return d.saved.Commit()
}

// attached notes that attach has succeeded.
func (d *Device) attached(mark layout.Mark, isAnother bool) {
	if d.served {
		d.options.Log.Warn("the chip is back", "reset", isAnother)
		if isAnother {
			d.saved.Raise(hw.Event{Kind: hw.Reset})
		}
	}
	d.mark = mark
	d.served = true
	d.lost = false
	d.wasAbsent = false
	d.resetReported = false
	d.held = nil
	d.scanned = time.Time{}
	d.signal.fire() // for what the chip latched while nobody listened
	d.signal.ringDoorbell()
}
