package chip

import (
	"errors"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/internal/bounds"
)

// memory is what lies behind the indirect registers.
type memory map[indirectAddress]uint32

type indirectAddress struct{ selector, at uint32 }

// maxWords is above the size of all tables of the largest switch.
const maxWords = 1 << 21

func (m memory) LoadWord(a layout.Address) (uint64, error) {
	return uint64(m[indirectAddress{selector: a.Select, at: a.At}]), nil
}

func (m memory) StoreWord(a layout.Address, value uint64) error {
	if len(m) >= maxWords {
		return errors.New("no such word")
	}
	m[indirectAddress{selector: a.Select, at: a.At}] = uint32(value)
	return nil
}

// row returns where a table is. Its Words are nil if the inner device has it.
func (c *Chip) row(t hw.Table) (layout.Row, layout.Words) {
	row, inRegisters := c.m.Table(t)
	row.WriteOnly = false // to the driver
	switch {
	case !inRegisters:
		return row, nil
	case row.Indirect:
		return row, c.indirect
	}
	return row, c.io
}

// ReadTable implements hw.Device.
func (c *Chip) ReadTable(t hw.Table, offset int, dst []byte) error {
	if err := bounds.Check(&c.id.Info, t, offset, len(dst)); err != nil {
		return err
	}
	row, words := c.row(t)
	if words == nil {
		return c.inner.ReadTable(t, offset, dst)
	}
	return row.Read(words, offset, dst)
}

// WriteTable implements hw.Device.
func (c *Chip) WriteTable(t hw.Table, offset int, src []byte) error {
	if err := bounds.Check(&c.id.Info, t, offset, len(src)); err != nil {
		return err
	}
	row, words := c.row(t)
	if words == nil {
		return c.inner.WriteTable(t, offset, src)
	}
	if err := row.Check(offset, src); err != nil {
		return err
	}
	return row.Write(words, offset, src)
}
