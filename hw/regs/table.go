package regs

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs/internal/layout"
	"github.com/smad/smad/internal/bounds"
)

// A table is in the registers, in the state, or in both. One that is in both is
// read from the state if the registers cannot be read or hold a key, which a kill
// must not leave half written. P_Keys are in both when keys are kept.

func readsFromState(t hw.Table, row *layout.Row) bool {
	return row.WriteOnly || t.Kind == hw.CongestionKey
}

func (d *Device) isInBoth(t hw.Table, row *layout.Row) bool {
	return readsFromState(t, row) || t.Kind == hw.PKeys && d.options.KeepKeys
}

// isInState can differ within a kind: a map may leave port 0's table out.
func (d *Device) isInState(t hw.Table) bool {
	row, inRegisters := d.m.Table(t)
	return !inRegisters || d.isInBoth(t, &row)
}

// kindSet has bit k set for table kind k.
type kindSet uint64

// ReadTable implements hw.Device.
func (d *Device) ReadTable(t hw.Table, offset int, dst []byte) error {
	if err := bounds.Check(&d.chip.Info, t, offset, len(dst)); err != nil {
		return err
	}
	return d.Do(func() error { return d.ops.ReadTable(t, offset, dst) })
}

func (d byMap) ReadTable(t hw.Table, offset int, dst []byte) error {
	row, inRegisters := d.m.Table(t)
	if !inRegisters || readsFromState(t, &row) {
		return d.saved.ReadTable(t, offset, dst)
	}
	return row.Read(d.words(&row), offset, dst)
}

// WriteTable implements hw.Device.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	if err := bounds.Check(&d.chip.Info, t, offset, len(src)); err != nil {
		return err
	}
	return d.Do(func() error { return d.finishTableWrite(d.ops.WriteTable(t, offset, src)) })
}

// finishTableWrite keeps the state from holding what a chip that is gone never got.
func (d *Device) finishTableWrite(result error) error {
	if d.copiedKinds == 0 {
		return result
	}
	err := cmp.Or(d.verify(), result)
	if err != nil {
		d.saved.Undo()
		_ = d.rewriteCopiedTables()
	}
	return err
}

func (d byMap) WriteTable(t hw.Table, offset int, src []byte) error {
	return d.writeTable(t, layout.Wildcard{}, false, offset, src)
}

// writeTable writes one table, perhaps through a wildcard. If isReached, an
// earlier write through that wildcard has reached its registers already.
func (d *Device) writeTable(t hw.Table, wildcard layout.Wildcard, isReached bool, offset int, src []byte) error {
	row, inRegisters := d.m.WildcardTable(t, wildcard)
	if err := row.Check(offset, src); err != nil {
		return err
	}
	if !inRegisters || d.isInBoth(t, &row) {
		if inRegisters || d.isOverridden() {
			d.copiedKinds |= 1 << t.Kind
		}
		if err := d.saved.WriteTable(t, offset, src); err != nil {
			return err
		}
	}
	if !inRegisters || isReached {
		return nil
	}
	if row.WriteOnly {
		start, end := row.Enclose(offset, len(src), d.chip.TableSize(t))
		offset = start
		src = d.readSaved(t, start, end)
	}
	return row.Write(d.words(&row), offset, src)
}

// readSaved returns a range of the state's table, until the next call.
func (d *Device) readSaved(t hw.Table, start, end int) []byte {
	*d.buffer = slices.Grow((*d.buffer)[:0], end-start)[:end-start]
	_ = d.saved.ReadTable(t, start, *d.buffer) // the range was checked
	return *d.buffer
}

// WriteTables implements hw.WildcardWriter. Where the map has a table that stands
// for all ports or all indexes, it writes that one.
func (d *Device) WriteTables(set hw.TableSet, offset int, src []byte) error {
	for t := range set.All() {
		if err := bounds.Check(&d.chip.Info, t, offset, len(src)); err != nil {
			return err
		}
	}
	return d.Do(func() error { return d.finishTableWrite(d.writeTables(set, offset, src)) })
}

func (d *Device) writeTables(set hw.TableSet, offset int, src []byte) error {
	if err := d.m.CheckEntries(set.Kind, offset, src); err != nil {
		return err
	}
	wildcard := d.m.Wildcard(d.io, &d.chip.Info, set, offset, len(src))
	var first hw.Table // of those in registers
	for t := range set.All() {
		if _, inRegisters := d.m.Table(t); inRegisters && first.Kind == 0 {
			first = t
		}
		var err error
		if d.isOverridden() {
			err = d.ops.WriteTable(t, offset, src)
		} else {
			err = d.writeTable(t, wildcard, wildcard.Repeats(first, t), offset, src)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Commit implements hw.Committer. Tables that cannot be saved are taken back.
func (d *Device) Commit() error {
	err := d.saved.Commit()
	if err != nil && d.copiedKinds != 0 {
		_ = d.Do(d.rewriteCopiedTables) // a chip that is gone gets them when it is back
	}
	d.copiedKinds = 0
	return err
}

// rewriteCopiedTables gives the chip the state's copy of the tables that were
// written since the last Commit, after the state has undone those writes.
func (d *Device) rewriteCopiedTables() error {
	kinds := d.copiedKinds
	if kinds == 0 {
		return nil
	}
	for t, size := range d.chip.Tables() {
		if kinds&(1<<t.Kind) == 0 || !d.isInState(t) {
			continue
		}
		if err := d.ops.WriteTable(t, 0, slices.Clone(d.readSaved(t, 0, size))); err != nil {
			return err
		}
	}
	return nil
}

// alignTables makes the two copies of each table that is in both agree.
func (d *Device) alignTables(isNew bool) error {
	for t, size := range d.chip.Tables() {
		row, inRegisters := d.m.Table(t)
		if !inRegisters || !d.isInBoth(t, &row) {
			continue
		}
		saved := d.readSaved(t, 0, size)
		var err error
		if d.stateWins(t, &row, saved, isNew) {
			err = row.Write(d.words(&row), 0, saved)
		} else {
			err = cmp.Or(row.Read(d.words(&row), 0, saved), d.checkID())
			if err == nil {
				err = d.saved.WriteTable(t, 0, saved)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// stateWins reports whether the state's copy of a table, rather than the chip's, is the one to keep.
func (d *Device) stateWins(t hw.Table, row *layout.Row, saved []byte, isNew bool) bool {
	if row.WriteOnly {
		return true
	}
	if t.Kind == hw.CongestionKey {
		return !isNew
	}
	// A chip that was just powered on gets the P_Keys that were kept, if any were.
	blank := make([]byte, len(saved))
	_ = mem.New(d.chip.Info, 0).ReadTable(t, 0, blank)
	return isNew && !bytes.Equal(saved, blank)
}

func (d *Device) words(row *layout.Row) layout.Words {
	if row.Indirect {
		return indirect{d}
	}
	return d.io
}

// indirect reaches tables through the address and data registers.
type indirect struct{ *Device }

func (d indirect) access(a *layout.Access) error {
	q := &d.m.Indirect
	return d.perform(&q.Asking, 0, func() error { return q.Post(d.io, 0, a) })
}

func (d indirect) LoadWord(at layout.Address) (uint64, error) {
	a := layout.Access{Select: at.Select, Address: at.At}
	if err := d.access(&a); err != nil {
		return 0, err
	}
	err := d.m.Indirect.Read(d.io, 0, &a)
	return uint64(a.Data), err
}

func (d indirect) StoreWord(at layout.Address, value uint64) error {
	return d.access(&layout.Access{Select: at.Select, Address: at.At, Data: uint32(value), Write: true})
}
