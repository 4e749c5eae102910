package regs

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// Node implements hw.Device.
func (d *Device) Node() (hw.Node, error) {
	if err := d.enter(); err != nil {
		return hw.Node{}, err
	}
	node, _ := d.saved.Node()
	err := d.leave(d.m.Node.Read(d.w, 0, &node))
	return node, err
}

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error {
	if err := d.enter(); err != nil {
		return err
	}
	want := hw.Node{NodeConfig: c}
	rest := want
	old, _ := d.saved.Node()
	d.m.Node.Overlay(&rest, &old, layout.Config)
	if err := d.m.Node.Encode(&want, layout.Config); err != nil {
		return err
	}
	if err := d.saved.SetNode(rest.NodeConfig); err != nil {
		return err
	}
	return d.leave(d.m.Node.Write(d.w, 0, &want, layout.Config))
}

// Port implements hw.Device.
func (d *Device) Port(n attrs.PortNum) (hw.Port, error) {
	if err := d.enter(); err != nil {
		return hw.Port{}, err
	}
	saved, err := d.savedPort(n)
	if err != nil {
		return hw.Port{}, err
	}
	p, block := saved, d.m.Port(n)
	err = d.leave(block.Read(d.w, n, &p))
	copyKeys(&p, &saved)
	return p, err
}

// SetPort implements hw.Device.
func (d *Device) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	if err := d.enter(); err != nil {
		return err
	}
	old, err := d.savedPort(n)
	if err != nil {
		return err
	}
	want, block := hw.Port{PortConfig: c}, d.m.Port(n)
	rest := want
	block.Overlay(&rest, &old, layout.Config)
	copyKeys(&rest, &want)
	if err := block.Encode(&want, layout.Config); err != nil {
		return err
	}
	if err := d.saved.SetPort(n, rest.PortConfig); err != nil {
		return err
	}
	return d.leave(block.Write(d.w, n, &want, layout.Config))
}

// Control implements hw.Device.
func (d *Device) Control(n attrs.PortNum, c hw.Command) error {
	if err := d.enter(); err != nil {
		return err
	}
	if !d.chipInfo.HasPort(n) {
		return fmt.Errorf("no port %d", n)
	}
	q, order := &d.m.Command, layout.Command{Port: n, Code: c}
	if err := q.Encode(&order, layout.All); err != nil {
		if c == hw.Reregister {
			return nil // the chip has no host to tell
		}
		return fmt.Errorf("%s: %w", schema.Commands[c-1], err)
	}
	if c.DropsLink() {
		if err := await(d, &d.m.Transmit, 0); err != nil {
			return d.leave(err)
		}
	}
	return d.leave(perform(d, q, n, &order))
}

// NextEvent implements hw.Device.
func (d *Device) NextEvent() (e hw.Event, ok bool) {
	if d.enter() != nil {
		return e, false
	}
	if !d.m.Event.Waiting(d.w) {
		d.rearm()
		return e, false
	}
	unknown := d.m.Event.Read(d.w, 0, &e)
	if d.leave(nil) != nil {
		return hw.Event{}, false
	}
	d.m.Event.Release(d.w)
	d.signal.ring()
	if unknown != nil {
		return hw.Event{Port: 1}, true // an event of no kind, which the agent passes over
	}
	return e, true
}

// rearm lets the chip interrupt again. The agent asks for events after every
// packet, so this is where it has caught up.
func (d *Device) rearm() {
	if d.signal.fired.Swap(false) {
		d.m.Interrupt.Acknowledge.Strike(d.w)
		if err := d.signal.unmask(); err != nil {
			d.options.Log.Error("cannot unmask the interrupt", "err", err)
		}
		if d.m.Interrupt.Acknowledge.Exists() {
			d.signal.wake() // what came just before the acknowledgement will not interrupt
		}
	}
}
