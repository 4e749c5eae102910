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
	if c == hw.ClearPortStateChange && !d.m.Latches {
		return d.saved.Control(n, c)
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
	err := d.leave(perform(d, q, n, &order))
	if err == nil {
		d.commanded(n, c)
	}
	return err
}
