package hwtest

import (
	"bytes"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

const blockSize = 64

// block is a place in a table.
type block struct {
	table  hw.Table
	offset int
}

// tables writes the first and last block of every table, then reads them all
// back, with the block between untouched.
func (s suite) tables() {
	want := map[block][]byte{}
	for t, size := range s.info.Tables() {
		if t.Kind.ReadOnly() {
			continue
		}
		if size > 2*blockSize {
			want[block{table: t, offset: blockSize}] = s.read(t, blockSize, blockSize)
		}
		lastBlock := (size - 1) / blockSize * blockSize
		for _, offset := range []int{lastBlock, 0} {
			at := block{table: t, offset: offset}
			write := func(data []byte) error { return s.Device.WriteTable(t, offset, data) }
			want[at] = s.storeEntries(at, min(blockSize, size-offset), write)
		}
	}
	s.writeWildcard(want)
	for at, data := range want {
		s.wantBlock(at, data)
	}
}

// writeWildcard writes the SL-to-VL or SC-to-SC maps from the first and last
// input to every other output, and notes them in want.
func (s suite) writeWildcard(want map[block][]byte) {
	set := hw.TableSet{Kind: hw.SLtoVL}
	if s.info.Has(hw.OmniPath) {
		set.Kind = hw.SCtoSC
	}
	first := hw.Table{Kind: set.Kind, Port: 1, Index: 1}
	size := s.info.TableSize(first)
	if size == 0 {
		return
	}
	set.Indexes.Add(1)
	set.Indexes.Add(s.info.NumPorts)
	for n := 1; n <= int(s.info.NumPorts); n += 2 {
		set.Ports.Add(attrs.PortNum(n))
	}
	write := func(data []byte) error { return hw.WriteTables(s.Device, set, 0, data) }
	data := s.storeEntries(block{table: first}, size, write)
	for t := range set.All() {
		want[block{table: t}] = data
	}
}

func (s suite) wantBlock(at block, want []byte) {
	s.Helper()
	if got := s.read(at.table, at.offset, len(want)); !bytes.Equal(got, want) {
		s.Fatalf("%+v at %d reads back as\n%x, want\n%x", at.table, at.offset, got, want)
	}
	last := len(want) - 1
	if got := s.read(at.table, at.offset+last, 1); got[0] != want[last] {
		s.Fatalf("byte %d of %+v, read alone, is %x, want %x", at.offset+last, at.table, got, want[last])
	}
}

// randomEntries returns random bytes without the bits that the agent never sets.
func (s suite) randomEntries(t hw.Table, size int) []byte {
	mask := s.usedBits(t)
	data := make([]byte, size)
	s.fill(data)
	for i := range data {
		if i%2 == 0 {
			data[i] &= byte(mask >> 8)
		} else {
			data[i] &= byte(mask)
		}
	}
	return data
}

// usedBits returns the bits that may be set in each pair of a table's bytes.
func (s suite) usedBits(t hw.Table) uint16 {
	switch t.Kind {
	case hw.VLArbLow, hw.VLArbHigh, hw.VLArbPreempt:
		return 0x0fff
	case hw.SLtoSC, hw.SCtoSL, hw.SCtoSC, hw.SCtoSCExtended, hw.SCtoVLr, hw.SCtoVLt, hw.SCtoVLnt:
		return 0x1f1f
	case hw.Multicast:
		portsLeft := int(s.info.NumPorts) + 1 - 16*int(t.Index)
		return 1<<portsLeft - 1
	}
	return 0xffff
}
