package persist

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/internal/bounds"
)

// The functions of this file copy from the inner device to the record.

// observedValue marks a record that holds the inner device's settings, and not
// yet the defaults that a record starts with.
const observedValue = "observed"

// beginEpoch takes the device as it is, but for the keys that are kept.
func (d *Device) beginEpoch() error {
	if err := d.observeNode(); err != nil {
		return err
	}
	for n := range d.info.Ports() {
		kept, _ := d.record.Port(n)
		if err := d.observePort(n); err != nil {
			return err
		}
		if d.options.KeepKeys && kept.MKey != 0 {
			d.record.UpdatePort(n, func(p *hw.Port) { state.CopyKeys(p, &kept) })
		}
	}
	d.record.DropTables(func(t hw.Table) bool { return t.Kind != hw.PKeys || !d.options.KeepKeys })
	d.record.SetValue(observedValue, 1)
	if err := d.restoreSettings(); err != nil {
		return err
	}
	return d.record.Save()
}

// observeEvent saves what the hardware has changed by itself.
func (d *Device) observeEvent(e hw.Event) error {
	if e.Kind == hw.Reset {
		d.mend = d.beginEpoch
		if d.options.SurviveReset {
			d.mend = d.resume
		}
		return d.ready()
	}
	if err := d.ready(); err != nil {
		return err
	}
	var err error
	switch e.Kind {
	case hw.DescriptionChanged:
		err = d.observeNode()
	case hw.LinkChanged, hw.LinkActivated:
		err = d.observeState(e.Port)
	case hw.WidthEnabledChanged, hw.SpeedEnabledChanged, hw.DowngradeEnabledChanged, hw.MKeyChanged:
		err = d.observePort(e.Port)
	case hw.PortReset:
		d.record.DropTables(func(t hw.Table) bool { return t.Port == e.Port })
		err = d.observePort(e.Port)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	return d.record.Save()
}

func (d *Device) observeNode() error {
	node, err := d.inner.Node()
	if err != nil {
		return err
	}
	d.record.UpdateNode(func(n *hw.Node) { n.NodeConfig = node.NodeConfig })
	return nil
}

func (d *Device) observePort(n attrs.PortNum) error {
	port, err := d.inner.Port(n)
	if err != nil || !d.info.HasPort(n) {
		return err
	}
	d.record.UpdatePort(n, func(p *hw.Port) { p.PortConfig = port.PortConfig })
	d.noteState(n, port.State, port.Phys)
	return nil
}

func (d *Device) observeState(n attrs.PortNum) error {
	port, err := d.inner.Port(n)
	if err != nil || !d.info.HasPort(n) {
		return err
	}
	d.noteState(n, port.State, port.Phys)
	return nil
}

// noteState keeps only what restoreState uses, so that a link that flaps does
// not wear the disk.
func (d *Device) noteState(n attrs.PortNum, portState attrs.PortState, phys attrs.PhysState) {
	if !d.options.SoftLinks || portState < attrs.Armed {
		portState = attrs.Down
	}
	if phys != attrs.Disabled {
		phys = attrs.Polling
	}
	d.record.UpdatePort(n, func(p *hw.Port) {
		p.State = portState
		p.Phys = phys
	})
}

// observeBlocks comes before a write. It gives the record the blocks around the
// range, since it saves whole blocks and must be able to undo the write.
func (d *Device) observeBlocks(t hw.Table, offset, length int) error {
	if err := bounds.Check(&d.info, t, offset, length); err != nil {
		return err
	}
	for block := range state.BlocksOf(t, offset, length) {
		if d.record.Lists(block) {
			continue
		}
		data, err := d.readBlock(block)
		if err != nil {
			return err
		}
		if err := d.record.UpdateTable(t, block.Offset, data); err != nil {
			return err
		}
	}
	return nil
}

// readBlock returns bytes that last until the next call.
func (d *Device) readBlock(block state.Block) ([]byte, error) {
	data := d.buffer[:block.Size(&d.info)]
	return data, d.inner.ReadTable(block.Table, block.Offset, data)
}
