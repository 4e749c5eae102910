package regs

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// strayLogInterval is the least time between two complaints about a stray write.
const strayLogInterval = time.Minute

var errReset = errors.New("the chip was reset")

// Do runs fn, which uses the registers. Before, it picks up a chip that is back or
// was reset. Afterwards it checks that the chip was there, since one that is gone
// takes writes and answers reads without complaint, and saves the shadows.
//
// It returns the first of: that the chip is gone, the first error of a [Field] or
// of the Bus, and fn's own. Hooks and Operations are inside Do already.
func (d *Device) Do(fn func() error) error {
	if d.inside {
		err := fn()
		return cmp.Or(d.io.Err(), err)
	}
	d.inside = true
	defer func() { d.inside = false }()
	_ = d.io.TakeErr() // of a Field that was used outside Do
	if err := d.enter(); err != nil {
		d.markLost()
		return err
	}
	return d.leave(fn())
}

func (d *Device) enter() error {
	mark, err := d.look()
	if err != nil {
		return err
	}
	if d.lost || mark != d.mark {
		err = d.attach(mark)
	}
	return cmp.Or(d.io.TakeErr(), err)
}

func (d *Device) leave(result error) error {
	accessErr := d.io.TakeErr()
	if err := d.verify(); err != nil {
		_ = d.io.TakeErr()
		d.markLost()
		return err
	}
	saveErr := d.io.SaveShadows(d.saved)
	return cmp.Or(accessErr, result, saveErr, d.io.TakeErr())
}

// markLost arranges for another look at the chip, as it may not interrupt.
func (d *Device) markLost() {
	d.lost = true
	d.signal.retry()
}

// verify fails unless what was read so far came from the chip that is attached.
func (d *Device) verify() error {
	mark, err := d.look()
	if err == nil && mark != d.mark {
		return errReset
	}
	return err
}

// look returns the mark of a chip that is there.
func (d *Device) look() (layout.Mark, error) {
	if err := d.checkID(); err != nil {
		return 0, err
	}
	mark := d.m.Chip.Mark(d.io)
	if mark == d.mark {
		return mark, d.io.Err()
	}
	// A chip that left between the two reads is not one that was reset.
	if err := d.checkID(); err != nil {
		return 0, err
	}
	if d.mark != 0 && !d.wasAbsent && d.hasConfiguredLink() {
		d.mendMark()
		return d.mark, d.io.Err()
	}
	return mark, d.io.Err()
}

func (d *Device) checkID() error {
	id := d.m.Chip.ID.Load(d.io, layout.Copy{})
	if err := d.io.Err(); err != nil {
		return err
	}
	if id == d.m.Chip.Expect {
		return nil
	}
	d.wasAbsent = true
	name := cmp.Or(d.options.Window, "the bus")
	if id == d.m.Chip.ID.Largest() {
		return fmt.Errorf("%s reads all ones: the chip is off the bus or without power", name)
	}
	return fmt.Errorf("%s has the chip ID %#x, but %s expects %#x", name, id, d.m.Name, d.m.Chip.Expect)
}

// hasConfiguredLink reports whether a port is Armed or Active, which none is after a reset.
func (d *Device) hasConfiguredLink() bool {
	for n := attrs.PortNum(1); n <= d.chip.NumPorts; n++ {
		state, err := d.linkState(n)
		if err == nil && state >= attrs.Armed {
			return true
		}
	}
	return false
}

// mendMark undoes a stray write to the register that tells a reset. Taking it for
// one would drop the M_Keys of a running chip.
func (d *Device) mendMark() {
	d.m.Chip.SetMark(d.io, d.mark)
	if time.Since(d.strayLogged) >= strayLogInterval {
		d.strayLogged = time.Now()
		d.options.Log.Error("something else has written to the register that tells a reset. The links are up, so smad "+
			"keeps its state; with them down, it would have dropped the M_Keys", "register", d.m.Chip.Indicators()[0])
	}
}
