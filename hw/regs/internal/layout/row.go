package layout

import (
	"fmt"

	"github.com/smad/smad/hw"
)

// Address names a word of a row.
type Address struct {
	Select uint32 // for a word behind the indirect registers
	At     uint32
	Size   uint32 // in bytes
}

// Words is where rows live: the window, or what lies behind the indirect registers.
type Words interface {
	LoadWord(Address) (uint64, error)
	StoreWord(Address, uint64) error
}

// LoadWord implements Words.
func (io *IO) LoadWord(a Address) (uint64, error) {
	value := io.Load(a.At, a.Size)
	return value, io.err
}

// StoreWord implements Words.
func (io *IO) StoreWord(a Address, value uint64) error {
	io.Store(a.At, a.Size, value)
	return io.err
}

// Row is a packet buffer or one table.
type Row struct {
	packing
	Size     int // in bytes on the wire
	Indirect bool
	// WriteOnly rows are never read, so write only ranges that Enclose gives.
	WriteOnly bool

	path            string // of a table's key
	start, selector uint32
	step            uint32 // from the address of one word to the next
}

func (r *Row) address(word int) Address {
	return Address{Select: r.selector, At: r.start + uint32(word)*r.step, Size: r.wordSize}
}

// span is some bytes of a row, as they are on the wire.
type span struct {
	offset int
	data   []byte
}

// entries returns the first entry that the span touches, and the one after its last.
func (s span) entries(entryBits int) (first, end int) {
	if len(s.data) == 0 {
		return 0, 0
	}
	first = 8 * s.offset / entryBits
	end = (8*(s.offset+len(s.data)) + entryBits - 1) / entryBits
	return first, end
}

// overlay returns an entry with the bytes that the span has of it.
func (s span) overlay(entry uint64, number, entryBits int) uint64 {
	if entryBits == 4 {
		return uint64(s.data[number/2-s.offset] >> nibbleShift(number) & 0xf)
	}
	size := entryBits / 8
	for i := range size {
		at := number*size + i - s.offset
		shift := 8 * (size - 1 - i)
		if at >= 0 && at < len(s.data) {
			entry = entry&^(0xff<<shift) | uint64(s.data[at])<<shift
		}
	}
	return entry
}

// fill gives the span the bytes that it has of an entry.
func (s span) fill(entry uint64, number, entryBits int) {
	if entryBits == 4 {
		b := &s.data[number/2-s.offset]
		*b = *b&^(0xf<<nibbleShift(number)) | byte(entry)<<nibbleShift(number)
		return
	}
	size := entryBits / 8
	for i := range size {
		at := number*size + i - s.offset
		if at >= 0 && at < len(s.data) {
			s.data[at] = byte(entry >> (8 * (size - 1 - i)))
		}
	}
}

// nibbleShift puts the first of two entries in the high half of their byte.
func nibbleShift(number int) int { return 4 * (1 - number%2) }

// Read fills dst from a byte offset. The range must lie inside Size.
func (r *Row) Read(from Words, offset int, dst []byte) error {
	s := span{offset: offset, data: dst}
	number, end := s.entries(r.entryBits)
	isBytes := r.isBytes()
	for number < end {
		word, err := from.LoadWord(r.address(number / r.perWord))
		if err != nil {
			return err
		}
		for i := number % r.perWord; i < r.perWord && number < end; i++ {
			if isBytes {
				dst[number-offset] = byte(word >> r.byteShift(i))
			} else {
				s.fill(r.get(word, i), number, r.entryBits)
			}
			number++
		}
	}
	return nil
}

// byteShift is shift for a row of plain bytes, which every packet takes.
func (r *Row) byteShift(i int) int {
	if r.highFirst {
		return 8 * (r.perWord - 1 - i)
	}
	return 8 * i
}

// Check fails with hw.ErrInvalid unless the chip can hold each entry of src.
func (r *Row) Check(offset int, src []byte) error {
	if r.moves == nil && r.codes == nil {
		return nil
	}
	s := span{offset: offset, data: src}
	first, end := s.entries(r.entryBits)
	for number := first; number < end; number++ {
		if _, ok := r.put(0, 0, s.overlay(0, number, r.entryBits)); !ok {
			return fmt.Errorf("%s has no room for the value of entry %d: %w", r.path, number, hw.ErrInvalid)
		}
	}
	return nil
}

// Write stores src, which Check has passed, at a byte offset. It reads only a
// word that it replaces in part.
func (r *Row) Write(to Words, offset int, src []byte) error {
	s := span{offset: offset, data: src}
	number, end := s.entries(r.entryBits)
	isBytes := r.isBytes()
	for number < end {
		address := r.address(number / r.perWord)
		var word uint64
		if r.needsOldWord(s, number/r.perWord) {
			var err error
			word, err = to.LoadWord(address)
			if err != nil {
				return err
			}
		}
		for i := number % r.perWord; i < r.perWord && number < end; i++ {
			if isBytes {
				word = word&^(0xff<<r.byteShift(i)) | uint64(src[number-offset])<<r.byteShift(i)
			} else {
				word, _ = r.put(word, i, s.overlay(r.get(word, i), number, r.entryBits))
			}
			number++
		}
		if err := to.StoreWord(address, word); err != nil {
			return err
		}
	}
	return nil
}

// needsOldWord reports whether a word has bits that writing a span must keep:
// other entries, or what lies between the parts of a layout.
func (r *Row) needsOldWord(s span, word int) bool {
	bitsInWord := r.entryBits * r.perWord
	isWhole := word*bitsInWord >= 8*s.offset && (word+1)*bitsInWord <= 8*(s.offset+len(s.data))
	return !r.WriteOnly && (!isWhole || r.moves != nil)
}

// Enclose widens a range of a table that has size bytes to whole words.
func (r *Row) Enclose(offset, length, size int) (start, end int) {
	unit := r.entryBits * r.perWord / 8
	if r.entryBits*r.perWord%8 != 0 {
		unit = r.entryBits * r.perWord / 4 // two words end on a byte
	}
	start = offset / unit * unit
	end = (offset + length + unit - 1) / unit * unit
	return start, min(end, size)
}

// Extent returns the addresses from the row's first word to the end of its first size bytes.
func (r *Row) Extent(size int) (start, end uint32) {
	return r.start, r.address(r.words(size)-1).At + r.wordSize
}
