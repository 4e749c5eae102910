package regs

import (
	"fmt"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// ReadTable implements hw.Device.
func (d *Device) ReadTable(t hw.Table, offset int, dst []byte) error {
	if err := d.enterTable(t, offset, len(dst)); err != nil {
		return err
	}
	row, inRegisters := d.m.Table(t)
	if !inRegisters {
		return d.saved.ReadTable(t, offset, dst)
	}
	return d.leave(row.Read(d.words(&row), offset, dst))
}

// WriteTable implements hw.Device.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	if err := d.enterTable(t, offset, len(src)); err != nil {
		return err
	}
	row, inRegisters := d.m.Table(t)
	if inRegisters {
		err := d.leave(row.Write(d.words(&row), offset, src))
		if err != nil || t.Kind != hw.PKeys || !d.options.KeepKeys {
			return err
		}
	}
	return d.saved.WriteTable(t, offset, src)
}

func (d *Device) enterTable(t hw.Table, offset, length int) error {
	if size := d.chipInfo.TableSize(t); size == 0 || offset < 0 || offset > size-length {
		return fmt.Errorf("table %+v has no %d bytes at %d", t, length, offset)
	}
	return d.enter()
}

func (d *Device) words(row *layout.Row) layout.Words {
	if row.Indirect {
		return indirect{d}
	}
	return layout.Direct{W: d.w}
}

// indirect reaches tables through the address and data registers.
type indirect struct{ d *Device }

func (i indirect) Load(selector, at uint32) (uint32, error) {
	access, q := layout.Access{Select: selector, Address: at}, &i.d.m.Indirect
	if err := perform(i.d, q, 0, &access); err != nil {
		return 0, err
	}
	err := q.Read(i.d.w, 0, &access)
	return access.Data, err
}

func (i indirect) Store(selector, at, value uint32) error {
	return perform(i.d, &i.d.m.Indirect, 0, &layout.Access{Select: selector, Address: at, Data: value, Write: true})
}
