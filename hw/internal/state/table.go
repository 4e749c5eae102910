package state

import (
	"bytes"
	"cmp"
	"iter"
	"slices"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/bounds"
)

// BlockSize is the unit in which tables are saved.
const BlockSize = 64

// Block names BlockSize bytes of a table, or fewer at its end.
type Block struct {
	hw.Table
	Offset int
}

func (a Block) compare(b Block) int {
	return cmp.Or(
		cmp.Compare(a.Kind, b.Kind),
		cmp.Compare(a.Port, b.Port),
		cmp.Compare(a.Index, b.Index),
		cmp.Compare(a.Offset, b.Offset),
	)
}

// BlocksOf yields the blocks that a range of a table touches.
func BlocksOf(t hw.Table, offset, length int) iter.Seq[Block] {
	return func(yield func(Block) bool) {
		for start := offset - offset%BlockSize; start < offset+length; start += BlockSize {
			if !yield(Block{Table: t, Offset: start}) {
				return
			}
		}
	}
}

// Size returns the bytes that the block has on a device.
func (a Block) Size(info *hw.Info) int { return min(BlockSize, info.TableSize(a.Table)-a.Offset) }

// oldBlock is what a block held before a write that is not committed yet.
type oldBlock struct {
	Block
	data [BlockSize]byte
}

// WriteTable implements hw.Device. One Set can write thousands of tables, so it
// leaves the saving to Commit.
func (d *Device) WriteTable(t hw.Table, offset int, src []byte) error {
	if err := bounds.Check(&d.info, t, offset, len(src)); err != nil {
		return err
	}
	for block := range BlocksOf(t, offset, len(src)) {
		old := oldBlock{Block: block}
		d.readBlock(block, &old.data)
		start := max(offset, block.Offset)
		end := min(offset+len(src), block.Offset+BlockSize)
		if bytes.HasPrefix(old.data[start-block.Offset:], src[start-offset:end-offset]) {
			continue
		}
		d.list(block)
		if d.file != nil {
			d.uncommitted = append(d.uncommitted, old)
		}
	}
	return d.Device.WriteTable(t, offset, src)
}

// UpdateTable changes a table from the hardware's side. From then on the file
// lists those blocks, even if they hold their power-on value.
func (d *Device) UpdateTable(t hw.Table, offset int, src []byte) error {
	if err := d.Device.WriteTable(t, offset, src); err != nil {
		return err
	}
	for block := range BlocksOf(t, offset, len(src)) {
		d.list(block)
	}
	d.behind = true
	return nil
}

// DropTables takes the tables that drop picks out of the file.
func (d *Device) DropTables(drop func(hw.Table) bool) {
	d.blocks = slices.DeleteFunc(d.blocks, func(b Block) bool { return drop(b.Table) })
	d.behind = true
}

// Lists reports whether the file has a line for the block.
func (d *Device) Lists(block Block) bool {
	_, found := slices.BinarySearchFunc(d.blocks, block, Block.compare)
	return found
}

// Blocks yields the blocks that the file lists. The bytes last until the next one.
func (d *Device) Blocks() iter.Seq2[Block, []byte] {
	return func(yield func(Block, []byte) bool) {
		var buffer [BlockSize]byte
		for _, block := range d.blocks {
			if !yield(block, d.readBlock(block, &buffer)) {
				return
			}
		}
	}
}

func (d *Device) list(block Block) {
	i, found := slices.BinarySearchFunc(d.blocks, block, Block.compare)
	if !found {
		d.blocks = slices.Insert(d.blocks, i, block)
	}
}

// readBlock returns the bytes of a block that the device has.
func (d *Device) readBlock(block Block, buffer *[BlockSize]byte) []byte {
	data := buffer[:block.Size(&d.info)]
	_ = d.ReadTable(block.Table, block.Offset, data)
	return data
}

// Undo takes back the table writes since the last save.
func (d *Device) Undo() {
	for _, old := range slices.Backward(d.uncommitted) {
		_ = d.Device.WriteTable(old.Table, old.Offset, old.data[:old.Size(&d.info)]) // it was written before
	}
	d.uncommitted = d.uncommitted[:0]
}
