package regs

import (
	"bytes"
	"cmp"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
	"github.com/smad/smad/hw/mem"
)

// An M_Key lives in the state file even if it has registers, which are then a
// copy. It takes two words, and a kill between them would leave a key that
// nobody knows.

func copyKeys(dst, src *hw.Port) {
	dst.MKey, dst.MKeyProtect, dst.MKeyLease = src.MKey, src.MKeyProtect, src.MKeyLease
}

// savedPort returns the saved part of a port, after taking over a key that the
// chip has loaded.
func (d *Device) savedPort(n attrs.PortNum) (hw.Port, error) {
	p, err := d.saved.Port(n)
	block := d.m.Port(n)
	if err != nil || !block.KeyLoaded.IsSet(d.w, n) {
		return p, err
	}
	loaded := p
	err = block.Read(d.w, n, &loaded)
	if _, gone := d.identity(); gone != nil || err != nil {
		return p, cmp.Or(gone, err)
	}
	copyKeys(&p, &loaded)
	if err := d.saved.SetPort(n, p.PortConfig); err != nil {
		return p, err
	}
	block.KeyLoaded.Set(d.w, n, false)
	return p, nil
}

// alignKeys makes the registers and the state agree on the keys.
func (d *Device) alignKeys(poweredOn bool) error {
	for n := range d.chipInfo.Ports() {
		p, err := d.savedPort(n)
		if err == nil {
			err = d.m.Port(n).Write(d.w, n, &p, (*schema.Field[hw.Port]).IsKey)
		}
		if err == nil && d.options.KeepKeys {
			err = d.alignPKeys(hw.Table{Kind: hw.PKeys, Port: n}, poweredOn)
		}
		if err != nil {
			return err
		}
	}
	return d.saved.Commit()
}

// alignPKeys gives a chip that was just powered on the table that was kept, if
// there is one. Otherwise the chip's table is the one to keep.
func (d *Device) alignPKeys(t hw.Table, poweredOn bool) error {
	row, inRegisters := d.m.Table(t)
	size := d.chipInfo.TableSize(t)
	if !inRegisters || size == 0 {
		return nil
	}
	kept, other := make([]byte, size), make([]byte, size)
	_ = d.saved.ReadTable(t, 0, kept) // both have the table
	_ = mem.New(d.chipInfo, 0).ReadTable(t, 0, other)
	if poweredOn && !bytes.Equal(kept, other) {
		return row.Write(d.words(&row), 0, kept)
	}
	if err := row.Read(d.words(&row), 0, other); err != nil {
		return err
	}
	return d.saved.WriteTable(t, 0, other)
}
