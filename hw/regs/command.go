package regs

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/internal/schema"
)

func commandName(c hw.Command) string { return schema.Commands.Name(int(c)) }

// CheckCommand implements hw.CommandChecker.
func (d *Device) CheckCommand(_ attrs.PortNum, c hw.Command) error {
	if d.m.HasCommand(c) || d.doesWithoutCode(c) {
		return nil
	}
	return unsupported(c)
}

func unsupported(c hw.Command) error {
	return fmt.Errorf("the map has no code for %s: %w", commandName(c), hw.ErrUnsupported)
}

// doesWithoutCode reports whether smad stands in for a command that the chip lacks.
func (d *Device) doesWithoutCode(c hw.Command) bool {
	switch c {
	case hw.Reregister, hw.ClearPKeyViolations, hw.ClearQKeyViolations:
		return true
	case hw.ClearPortStateChange:
		return !d.m.Latches
	}
	return false
}

// Control implements hw.Device.
func (d *Device) Control(n attrs.PortNum, c hw.Command) error {
	if err := d.checkPort(n); err != nil {
		return err
	}
	return d.Do(func() error { return d.control(n, c) })
}

func (d *Device) control(n attrs.PortNum, c hw.Command) error {
	if c.DropsLink() {
		if err := d.await(&d.m.Transmit.Asking, 0); err != nil {
			return err
		}
	}
	var before hw.Port
	showsState := d.showsInState(n, c)
	if showsState {
		before, _ = d.ops.Port(n) // a code that is unexplained may be why the command is given
	}
	if err := d.ops.Control(n, c); err != nil {
		return err
	}
	if showsState {
		if err := d.awaitState(n, c, &before); err != nil {
			return err
		}
	}
	d.commanded(n, c)
	return nil
}

func (d byMap) Control(n attrs.PortNum, c hw.Command) error {
	if c == hw.ClearPortStateChange && !d.m.Latches {
		d.saved.UpdateNode(func(node *hw.Node) { node.PortStateChange = false })
		d.saveObserved()
		return nil
	}
	if d.m.HasCode(c) {
		order := layout.Command{Port: n, Code: c}
		if err := d.perform(&d.m.Command.Asking, n, func() error { return d.m.Command.Post(d.io, n, &order) }); err != nil {
			return fmt.Errorf("%s: %w", commandName(c), err)
		}
	} else if !d.doesWithoutCode(c) {
		return unsupported(c)
	}
	d.clearViolations(n, c)
	return nil
}

// showsInState reports whether only the port's state tells that the chip has
// carried a command out.
func (d *Device) showsInState(n attrs.PortNum, c hw.Command) bool {
	movesState := c == hw.Arm || c == hw.Activate || c.DropsLink() && n != 0
	hasBusy := d.m.Command.Busy.Exists() && d.m.HasCode(c)
	return movesState && !hasBusy && d.m.Port(n).Provides("State")
}

// awaitState waits until a port has left the state that a command found it in.
func (d *Device) awaitState(n attrs.PortNum, c hw.Command, before *hw.Port) error {
	hasMoved := func() bool {
		now, _ := d.ops.Port(n)
		return d.hasMoved(n, c, before, &now)
	}
	if c != hw.Disable && c.DropsLink() && before.State == attrs.Init {
		// The link may be back in Init before anyone has seen it down, so this wait
		// cannot fail. A chip that clears Start has told that much already.
		if !d.m.Command.Start.Exists() {
			d.wait(min(d.options.Timeout, defaultTimeout), hasMoved)
		}
		return nil
	}
	if !d.wait(d.options.Timeout, hasMoved) {
		return fmt.Errorf("port %d has not followed %s within %v", n, commandName(c), d.options.Timeout)
	}
	return nil
}

func (d *Device) hasMoved(n attrs.PortNum, c hw.Command, before, now *hw.Port) bool {
	showsPhys := d.m.Port(n).Provides("Phys")
	switch {
	case c == hw.Arm:
		return now.State != attrs.Init
	case c == hw.Activate:
		return now.State != attrs.Armed
	case c == hw.Disable:
		return now.State == attrs.Down && (now.Phys == attrs.Disabled || !showsPhys)
	case before.Phys == attrs.Disabled:
		return now.Phys != attrs.Disabled || !showsPhys
	case before.State == attrs.Init:
		return now.State == attrs.Down
	}
	return now.State <= attrs.Init
}
