package saved

import (
	"bytes"
	"iter"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Contents is what a table holds.
type Contents struct {
	// Data is the start of the table. The rest is empty: attrs.NoRoute in a
	// forwarding table by LID, and otherwise 0.
	Data []byte
	// Unknown lists the parts that could not be read, in rising order.
	Unknown []Span
}

// Span is the bytes of a table from Start up to, but without, End.
type Span struct{ Start, End int }

// TableRange stands for equal tables of one kind: each index from First's to
// Last's, at each port from First's to Last's. A switch has thousands of
// SL-to-VL tables, and few different ones.
type TableRange struct {
	First, Last hw.Table
	Contents
}

// emptyByte returns what fills the unused part of a table.
func emptyByte(kind hw.TableKind) byte {
	if kind == hw.Linear || kind == hw.PortGroupForwarding {
		return byte(attrs.NoRoute)
	}
	return 0
}

// AddTable makes a table known. data may stop where the empty part starts, and
// is not kept. Equal tables share their memory and their line of the file if
// they are added in the order of hw.Info.Tables.
func (n *Node) AddTable(t hw.Table, data []byte, unknown ...Span) {
	empty := emptyByte(t.Kind)
	for len(data) > 0 && data[len(data)-1] == empty {
		data = data[:len(data)-1]
	}
	added := TableRange{First: t, Last: t, Contents: Contents{Data: data, Unknown: unknown}}
	count := len(n.Tables)
	if count == 0 || !n.Tables[count-1].absorb(&added) {
		added.Data = bytes.Clone(data)
		added.Unknown = slices.Clone(unknown)
		n.Tables = append(n.Tables, added)
		return
	}
	if count > 1 && n.Tables[count-2].absorb(&n.Tables[count-1]) {
		n.Tables = n.Tables[:count-1]
	}
}

// absorb extends r by a range that follows it and has the same contents.
func (r *TableRange) absorb(next *TableRange) bool {
	samePorts := r.First.Port == next.First.Port && r.Last.Port == next.Last.Port
	sameIndexes := r.First.Index == next.First.Index && r.Last.Index == next.Last.Index
	isNextIndex := samePorts && int(r.Last.Index)+1 == int(next.First.Index)
	isNextPort := sameIndexes && int(r.Last.Port)+1 == int(next.First.Port)
	if r.First.Kind != next.First.Kind || !isNextIndex && !isNextPort {
		return false
	}
	if !bytes.Equal(r.Data, next.Data) || !slices.Equal(r.Unknown, next.Unknown) {
		return false
	}
	r.Last = next.Last
	return true
}

// All yields the tables of the range.
func (r *TableRange) All() iter.Seq[hw.Table] {
	return func(yield func(hw.Table) bool) {
		for port := int(r.First.Port); port <= int(r.Last.Port); port++ {
			for index := int(r.First.Index); index <= int(r.Last.Index); index++ {
				if !yield(hw.Table{Kind: r.First.Kind, Port: attrs.PortNum(port), Index: uint8(index)}) {
					return
				}
			}
		}
	}
}

func (r *TableRange) contains(t hw.Table) bool {
	hasPort := r.First.Port <= t.Port && t.Port <= r.Last.Port
	hasIndex := r.First.Index <= t.Index && t.Index <= r.Last.Index
	return t.Kind == r.First.Kind && hasPort && hasIndex
}

// Table returns the range that holds a table, or nil if the table is unknown.
func (n *Node) Table(t hw.Table) *TableRange {
	for i := range slices.Backward(n.Tables) {
		if n.Tables[i].contains(t) {
			return &n.Tables[i]
		}
	}
	return nil
}

// Fill puts the start of a table of the range into dst. What is unknown reads as empty.
func (r *TableRange) Fill(dst []byte) {
	empty := emptyByte(r.First.Kind)
	fill(dst[copy(dst, r.Data):], empty)
	for _, span := range r.Unknown {
		fill(dst[min(span.Start, len(dst)):min(span.End, len(dst))], empty)
	}
}

func fill(dst []byte, value byte) {
	for i := range dst {
		dst[i] = value
	}
}

// Knows reports whether the byte at an offset was read.
func (c *Contents) Knows(offset int) bool {
	_, isUnknown := slices.BinarySearchFunc(c.Unknown, offset, func(span Span, offset int) int {
		switch {
		case span.End <= offset:
			return -1
		case span.Start > offset:
			return 1
		}
		return 0
	})
	return !isUnknown
}
