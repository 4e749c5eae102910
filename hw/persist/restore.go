package persist

import (
	"bytes"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The functions of this file copy from the record to the inner device. They
// write only what differs.

// resume gives the device what it has lost in this epoch.
func (d *Device) resume() error {
	if _, ok := d.record.Value(observedValue); !ok {
		return d.beginEpoch() // the program was killed in its first start
	}
	if err := d.restoreSettings(); err != nil {
		return err
	}
	for n := range d.info.Ports() {
		if err := d.restoreState(n); err != nil {
			return err
		}
	}
	return nil
}

func (d *Device) restoreSettings() error {
	for n := range d.info.Ports() { // first, for the M_Keys
		if err := d.restorePort(n); err != nil {
			return err
		}
	}
	if err := d.restoreNode(); err != nil {
		return err
	}
	for block, want := range d.record.Blocks() {
		have, err := d.readBlock(block)
		if err == nil && !bytes.Equal(have, want) {
			err = d.inner.WriteTable(block.Table, block.Offset, want)
		}
		if err != nil {
			return err
		}
	}
	return d.commitInner()
}

func (d *Device) restoreNode() error {
	want, _ := d.record.Node()
	have, err := d.inner.Node()
	if err != nil || have.NodeConfig == want.NodeConfig {
		return err
	}
	return d.inner.SetNode(want.NodeConfig)
}

func (d *Device) restorePort(n attrs.PortNum) error {
	want, _ := d.record.Port(n)
	have, err := d.inner.Port(n)
	if err != nil || have.PortConfig == want.PortConfig {
		return err
	}
	return d.inner.SetPort(n, want.PortConfig)
}

func (d *Device) restoreState(n attrs.PortNum) error {
	want, _ := d.record.Port(n)
	have, err := d.inner.Port(n)
	if err != nil {
		return err
	}
	if want.Phys == attrs.Disabled && have.Phys != attrs.Disabled {
		return d.inner.Control(n, hw.Disable)
	}
	if have.State == attrs.Down || have.State >= want.State {
		return nil
	}
	if have.State == attrs.Init {
		if err := d.inner.Control(n, hw.Arm); err != nil {
			return err
		}
	}
	if want.State == attrs.Active {
		return d.inner.Control(n, hw.Activate)
	}
	return nil
}
