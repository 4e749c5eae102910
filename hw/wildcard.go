package hw

import (
	"iter"

	"github.com/smad/smad/attrs"
)

// PortSet is a set of port numbers. Port n is bit n%64 of word n/64.
type PortSet [4]uint64

// Add puts port n in the set.
func (s *PortSet) Add(n attrs.PortNum) { s[n/64] |= 1 << (n % 64) }

// Has reports whether port n is in the set.
func (s *PortSet) Has(n attrs.PortNum) bool { return s[n/64]&(1<<(n%64)) != 0 }

// TableSet names the tables of one kind for every pair of a Port in Ports and
// an Index in Indexes. For a kind that has no index, Indexes holds 0.
type TableSet struct {
	Kind    TableKind
	Ports   PortSet
	Indexes PortSet
}

// All yields the tables of the set.
func (s TableSet) All() iter.Seq[Table] {
	return func(yield func(Table) bool) {
		for port := range attrs.PortNum(MaxPorts + 1) {
			if !s.Ports.Has(port) {
				continue
			}
			for index := range attrs.PortNum(MaxPorts + 1) {
				if s.Indexes.Has(index) && !yield(Table{Kind: s.Kind, Port: port, Index: uint8(index)}) {
					return
				}
			}
		}
	}
}

// WildcardWriter is implemented by a device that can write many tables at once,
// as a Set of SL-to-VL for all ports asks. Call it through [WriteTables]. A type
// that embeds such a device and replaces WriteTable must replace this method too.
type WildcardWriter interface {
	// WriteTables does what WriteTable would for each table of the set. The
	// device has them all.
	WriteTables(set TableSet, offset int, src []byte) error
}

// WriteTables stores src in each table of a set, in one call if dev is a
// WildcardWriter. Unlike [As], it does not look into a wrapper, whose
// WriteTable must see every write.
func WriteTables(dev Device, set TableSet, offset int, src []byte) error {
	if writer, ok := dev.(WildcardWriter); ok {
		return writer.WriteTables(set, offset, src)
	}
	for table := range set.All() {
		if err := dev.WriteTable(table, offset, src); err != nil {
			return err
		}
	}
	return nil
}
