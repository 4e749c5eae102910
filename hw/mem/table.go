package mem

import (
	"bytes"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/bounds"
)

// table holds a table up to the last byte that was changed; the rest still has
// its power-on value. That keeps 50,000 nodes small.
type table struct {
	kind  hw.TableKind
	index uint8
	data  []byte
}

// find returns the stored table, or nil if it was never changed.
func (d *Device) find(t hw.Table, offset, length int) (*table, error) {
	if err := bounds.Check(&d.info, t, offset, length); err != nil {
		return nil, err
	}
	if d.tables == nil {
		return nil, nil
	}
	tables := d.tables[t.Port-d.info.FirstPort()]
	for i := range tables {
		if tables[i].kind == t.Kind && tables[i].index == t.Index {
			return &tables[i], nil
		}
	}
	return nil, nil
}

func (d *Device) addTable(t hw.Table) *table {
	if d.tables == nil {
		d.tables = make([][]table, len(d.ports))
	}
	tables := &d.tables[t.Port-d.info.FirstPort()]
	*tables = append(*tables, table{kind: t.Kind, index: t.Index})
	return &(*tables)[len(*tables)-1]
}

func (d *Device) forgetTables(n attrs.PortNum) {
	if d.tables != nil {
		d.tables[n-d.info.FirstPort()] = nil
	}
}

// ReadTable implements hw.Device.
func (d *Device) ReadTable(t hw.Table, offset int, dst []byte) error {
	stored, err := d.find(t, offset, len(dst))
	if err != nil {
		return err
	}
	n := 0
	if stored != nil && offset < len(stored.data) {
		n = copy(dst, stored.data[offset:])
	}
	d.powerOn(t, offset+n, dst[n:])
	return nil
}

// WriteTable implements hw.Device.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	stored, err := d.find(t, offset, len(src))
	if err != nil {
		return err
	}
	if stored == nil {
		if d.isPowerOn(t, offset, src) {
			return nil
		}
		stored = d.addTable(t)
	}
	have := len(stored.data)
	end := offset + len(src)
	if have < end {
		stored.data = slices.Grow(stored.data, end-have)[:end]
		d.powerOn(t, have, stored.data[have:])
	}
	copy(stored.data[offset:], src)
	return nil
}

// powerOn fills dst with what a table holds at offset before it is written.
func (d *Device) powerOn(t hw.Table, offset int, dst []byte) {
	clear(dst)
	var head string
	switch {
	case t.Kind == hw.Linear || t.Kind == hw.PortGroupForwarding:
		for i := range dst {
			dst[i] = byte(attrs.NoRoute)
		}
	case d.info.Has(hw.OmniPath):
		head = opaPowerOn(t, d.info.Type)
	case t.Kind == hw.PKeys:
		head = "\xff\xff"
	case t.Kind == hw.VLArbLow:
		head = "\x00\x01" // every SL maps to VL 0, which needs a weight to send
	}
	if offset < len(head) {
		copy(dst, head[offset:])
	}
}

func (d *Device) isPowerOn(t hw.Table, offset int, src []byte) bool {
	var block [64]byte
	for chunk := range slices.Chunk(src, len(block)) {
		d.powerOn(t, offset, block[:])
		if !bytes.HasPrefix(block[:], chunk) {
			return false
		}
		offset += len(chunk)
	}
	return true
}
