package chip

import (
	"bytes"
	"errors"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// memory is what lies behind the indirect registers.
type memory map[[2]uint32]uint32

// maxWords is above the size of all tables of the largest switch.
const maxWords = 1 << 21

func (m memory) Load(selector, at uint32) (uint32, error) { return m[[2]uint32{selector, at}], nil }

func (m memory) Store(selector, at, value uint32) error {
	if len(m) >= maxWords {
		return errors.New("no such word")
	}
	m[[2]uint32{selector, at}] = value
	return nil
}

// row returns where a range of a table is. Its Words are nil if the inner device
// has it, or if there is no such range, which that device will say.
func (c *Chip) row(t hw.Table, offset, length int) (layout.Row, layout.Words) {
	if size := c.info.TableSize(t); size == 0 || offset < 0 || offset > size-length {
		return layout.Row{}, nil
	}
	switch row, inRegisters := c.m.Table(t); {
	case !inRegisters:
		return row, nil
	case row.Indirect:
		return row, c.indirect
	default:
		return row, layout.Direct{W: c.w}
	}
}

// ReadTable implements hw.Device.
func (c *Chip) ReadTable(t hw.Table, offset int, dst []byte) error {
	if row, words := c.row(t, offset, len(dst)); words != nil {
		return row.Read(words, offset, dst)
	}
	return c.inner.ReadTable(t, offset, dst)
}

// WriteTable implements hw.Device.
func (c *Chip) WriteTable(t hw.Table, offset int, src []byte) error {
	if row, words := c.row(t, offset, len(src)); words != nil {
		return row.Write(words, offset, src)
	}
	return c.inner.WriteTable(t, offset, src)
}

// copyTables takes tables from a device, as far as both have them. It writes only
// those that differ, so that the window stays sparse.
func (c *Chip) copyTables(from hw.Device, pick func(hw.Table) bool) error {
	source := from.Info()
	for t, size := range c.info.Tables() {
		if !pick(t) {
			continue
		}
		want, have := make([]byte, size), make([]byte, size)
		err := errors.Join(c.inner.ReadTable(t, 0, want), c.ReadTable(t, 0, have))
		if shared := min(size, source.TableSize(t)); shared > 0 {
			err = errors.Join(err, from.ReadTable(t, 0, want[:shared]))
		}
		if err == nil && !bytes.Equal(want, have) {
			err = c.WriteTable(t, 0, want)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
