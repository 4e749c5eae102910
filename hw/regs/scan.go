package regs

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// linkState reads the state of an external port, and as little else as it can.
func (d *Device) linkState(n attrs.PortNum) (attrs.PortState, error) {
	if d.isOverridden() {
		p, err := d.ops.Port(n)
		return p.State, err
	}
	var p hw.Port
	err := d.m.LinkState.Read(d.io, n, &p)
	return p.State, err
}

// scanLinks stands in for an event queue. It compares each port with its saved
// state, so it also finds what changed while no agent ran.
func (d *Device) scanLinks() error {
	changed := false
	for n := attrs.PortNum(1); n <= d.chip.NumPorts; n++ {
		now, err := d.linkState(n)
		now = min(now, attrs.Armed) // Active is the same to the scan, which spares the file a write
		saved, _ := d.saved.Port(n)
		if err != nil || now == saved.State {
			continue
		}
		if err := d.verify(); err != nil {
			return err
		}
		// Only a manager leads from Init to Armed, and only a lost link leads back.
		if saved.State != attrs.Init || now == attrs.Down {
			d.raise(hw.Event{Kind: hw.LinkChanged, Port: n})
		}
		d.noteState(n, now)
		changed = true
	}
	if changed {
		d.saveObserved()
	}
	return nil
}

// commanded keeps the scan from taking the effect of a command for an event.
func (d *Device) commanded(n attrs.PortNum, c hw.Command) {
	if d.m.Event.Ready.Exists() || n == 0 || d.verify() != nil {
		return
	}
	if c.DropsLink() {
		d.noteState(n, attrs.Down)
		d.saveObserved()
	}
	if c == hw.Arm {
		_ = d.scanLinks() // or a link that bounces before the next scan would look unchanged
	}
}

func (d *Device) noteState(n attrs.PortNum, state attrs.PortState) {
	d.saved.UpdatePort(n, func(p *hw.Port) { p.State = state })
}
