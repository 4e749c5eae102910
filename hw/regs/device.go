package regs

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// Node implements hw.Device.
func (d *Device) Node() (node hw.Node, err error) {
	err = d.Do(func() error {
		node, err = d.ops.Node()
		return err
	})
	return node, err
}

func (d byMap) Node() (hw.Node, error) {
	node, _ := d.saved.Node()
	err := d.m.Node.Read(d.io, 0, &node)
	return node, err
}

// SetNode implements hw.Device.
func (d *Device) SetNode(c hw.NodeConfig) error {
	return d.Do(func() error {
		saved, _ := d.saved.Node()
		before, readErr := d.ops.Node()
		err := d.finishWrite(d.ops.SetNode(c))
		if err == nil {
			return nil
		}
		d.saved.UpdateNode(func(n *hw.Node) { n.NodeConfig = saved.NodeConfig })
		if readErr == nil && d.canUndo(err) {
			_ = d.ops.SetNode(before.NodeConfig)
		}
		d.saveUndone()
		return err
	})
}

func (d byMap) SetNode(c hw.NodeConfig) error {
	want := hw.Node{NodeConfig: c}
	if err := d.m.Node.Check(&want, layout.Config); err != nil {
		return err
	}
	// The file keeps only what has no register.
	rest := want
	old, _ := d.saved.Node()
	d.m.Node.Overlay(&rest, &old, layout.Config)
	if err := d.saved.SetNode(rest.NodeConfig); err != nil {
		return err
	}
	return d.m.Node.Write(d.io, 0, &want, layout.Config)
}

// finishWrite returns the error, if any, of a write of settings that gave result.
func (d *Device) finishWrite(result error) error {
	if err := cmp.Or(d.verify(), result); err != nil {
		return err
	}
	return d.io.TrySaveShadows(d.saved)
}

// canUndo reports whether a write that failed may have changed registers that can
// be written back. It lets accesses through again.
func (d *Device) canUndo(err error) bool {
	_ = d.io.TakeErr()
	isRefusal := errors.Is(err, hw.ErrInvalid) || errors.Is(err, hw.ErrUnsupported)
	return !isRefusal && d.verify() == nil
}

// saveUndone follows the undoing of a write of settings.
func (d *Device) saveUndone() {
	_ = d.saved.Save() // or else the next Commit does
	_ = d.rewriteCopiedTables()
}

func (d *Device) checkPort(n attrs.PortNum) error {
	if !d.chip.HasPort(n) {
		return fmt.Errorf("no port %d", n)
	}
	return nil
}

// Port implements hw.Device.
func (d *Device) Port(n attrs.PortNum) (port hw.Port, err error) {
	if err := d.checkPort(n); err != nil {
		return hw.Port{}, err
	}
	err = d.Do(func() error {
		port, err = d.ops.Port(n)
		return err
	})
	return port, err
}

func (d byMap) Port(n attrs.PortNum) (hw.Port, error) {
	saved, err := d.savedPort(n)
	if err != nil {
		return hw.Port{}, err
	}
	port := saved
	err = d.m.Port(n).Read(d.io, n, &port)
	state.CopyKeys(&port, &saved)
	d.countViolations(n, &port)
	if err != nil {
		return port, fmt.Errorf("port %d: %w", n, err)
	}
	return port, nil
}

// SetPort implements hw.Device. After an error, the old settings and key are in force.
func (d *Device) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	if err := d.checkPort(n); err != nil {
		return err
	}
	return d.Do(func() error {
		before, readErr := d.ops.Port(n)
		saved, _ := d.saved.Port(n)
		err := d.finishWrite(d.ops.SetPort(n, c))
		if err == nil {
			return nil
		}
		d.saved.UpdatePort(n, func(p *hw.Port) { p.PortConfig = saved.PortConfig })
		if readErr == nil && d.canUndo(err) {
			_ = d.ops.SetPort(n, before.PortConfig)
		}
		d.saveUndone()
		return err
	})
}

func (d byMap) SetPort(n attrs.PortNum, c hw.PortConfig) error {
	old, err := d.saved.Port(n)
	if err != nil {
		return err
	}
	block := d.m.Port(n)
	want := hw.Port{PortConfig: c}
	if err := block.Check(&want, layout.Config); err != nil {
		return err
	}
	// The file keeps the keys, and what has no register.
	rest := want
	block.Overlay(&rest, &old, layout.Config)
	state.CopyKeys(&rest, &want)
	if err := d.saved.SetPort(n, rest.PortConfig); err != nil {
		return err
	}
	return block.Write(d.io, n, &want, layout.Config)
}
