package layout

import (
	"cmp"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

const (
	// maxRow is above the size of any table.
	maxRow = 1 << 24
	// maxIndexes is the most tables of one kind that a port has.
	maxIndexes = 256
	// indirectWordSize is the size of the Data register.
	indirectWordSize = 4
)

// tables is every table of one kind.
type tables struct {
	Row
	place
	forGo bool

	// The port and the index whose table is written to reach all. They are 0 if there is none.
	allPorts, allIndexes uint32
}

func (m *Map) readTables(all section) {
	m.tables = make([]*tables, len(schema.Tables)+1)
	for i, name := range schema.Tables {
		kind := hw.TableKind(i + 1)
		s := all.table(name)
		switch {
		case !s.exists():
		case m.isForGo(s):
			m.tables[kind] = &tables{forGo: true}
		default:
			m.tables[kind] = m.readTable(s, kind)
		}
	}
	all.finish()
}

func (m *Map) readTable(s section, kind hw.TableKind) *tables {
	s.require("at", "size")
	t := &tables{Row: Row{path: s.path}}
	t.Indirect = s.boolean("indirect")
	t.WriteOnly = s.boolean("write-only")
	t.Size = int(s.number("size", 1, maxRow))

	// An indirect address counts words, and a direct one bytes.
	var unit uint32
	if t.Indirect {
		t.packing = m.tablePacking(s, indirectWordSize)
		t.selector = s.number("select", 1, math.MaxUint32)
		unit = 1
	} else {
		t.packing = m.tablePacking(s, s.wordSize(m.wordSize))
		unit = t.wordSize
	}
	t.step = cmp.Or(s.number("entry-stride", unit, maxWindow), unit)
	t.base = s.number("at", unit, math.MaxUint32)
	m.repeatForPorts(s, &t.place, "port-stride", unit)
	s.repeatForIndexes(&t.place, unit, maxIndexes)
	t.allPorts = s.number("all-ports", 1, math.MaxUint16)
	t.allIndexes = s.number("all-indexes", 1, math.MaxUint16)
	s.finish()

	m.checkTable(s, t, kind)
	m.claimTable(t, kind, unit)
	return t
}

func (m *Map) checkTable(s section, t *tables, kind hw.TableKind) {
	if t.Indirect && !m.Indirect.Has("Address") {
		s.fail("is indirect, but the map has no [indirect] section")
	}
	if t.WriteOnly && kind.ReadOnly() {
		s.fail("is the chip's to write, so it cannot be write-only")
	}
	if t.allPorts != 0 && (t.stride == 0 || t.allPorts <= uint32(t.last)) {
		s.failAt(join(s.path, "all-ports"), "needs a port-stride, and a number past the last port")
	}
	if t.allIndexes != 0 && (t.indexStride == 0 || t.allIndexes < t.indexes) {
		s.failAt(join(s.path, "all-indexes"), "needs an index-stride, and a number past the last index")
	}
	// A word that is written to many tables cannot keep bits of each.
	keepsBits := t.moves != nil && !t.WriteOnly
	if keepsBits && (t.allPorts != 0 || t.allIndexes != 0) {
		s.fail("has a layout, so it must be write-only to have all-ports or all-indexes")
	}
}

// claimTable claims the tables, and those that stand for all ports or all indexes.
func (m *Map) claimTable(t *tables, kind hw.TableKind, unit uint32) {
	c := claim{
		path: t.path, section: t.path, wordSize: t.wordSize, mask: math.MaxUint64,
		role: setting, isTable: true, secret: kind == hw.CongestionKey,
	}
	if t.Indirect {
		c.space = 1
		if m.Indirect.Has("Select") {
			c.space += uint64(t.selector)
		}
		m.hasIndirectSecret = m.hasIndirectSecret || c.secret
	}
	size := uint64(t.words(t.Size)) * uint64(unit)
	var words repeat
	if t.step != unit {
		size = uint64(unit)
		words = repeat{count: uint64(t.words(t.Size)), stride: uint64(t.step)}
	}
	for _, allPorts := range []bool{false, true} {
		for _, allIndexes := range []bool{false, true} {
			p, offset, exists := t.wildcardPlace(allPorts, allIndexes)
			if exists {
				copied := c
				copied.place = &p
				copied.shape = p.shape(size, words)
				copied.start += offset
				m.claims = append(m.claims, &copied)
			}
		}
	}
}

// wildcardPlace returns where the tables are that stand for all ports or all
// indexes: in a place, but offset past its base.
func (t *tables) wildcardPlace(allPorts, allIndexes bool) (p place, offset uint64, exists bool) {
	if allPorts && t.allPorts <= uint32(t.last) || allIndexes && t.allIndexes == 0 {
		return p, 0, false
	}
	p = t.place
	if allPorts {
		offset += uint64(t.allPorts-uint32(t.first)) * uint64(t.stride)
		p.stride = 0
	}
	if allIndexes {
		offset += uint64(t.allIndexes) * uint64(t.indexStride)
		p.indexes = 1
	}
	return p, offset, true
}

// HasTable reports whether the chip or a program holds tables of a kind.
func (m *Map) HasTable(kind hw.TableKind) bool { return m.tables[kind] != nil }

// Table returns where a table is, if the registers hold it. Check the map
// against the device with Identify first.
func (m *Map) Table(t hw.Table) (Row, bool) {
	all := m.tables[t.Kind]
	if all == nil || all.forGo || !all.Covers(t.Port) {
		return Row{}, false
	}
	row := all.Row
	row.start = all.place.address(Copy{Port: t.Port, Index: uint32(t.Index)})
	return row, true
}

// CheckEntries is Row.Check for every table of a kind.
func (m *Map) CheckEntries(kind hw.TableKind, offset int, src []byte) error {
	if !m.HasTable(kind) {
		return nil
	}
	return m.tables[kind].Check(offset, src)
}

// Wildcard says which of a set's ports and indexes the chip can be given at once.
type Wildcard struct{ allPorts, allIndexes bool }

// Wildcard returns how to write a range of a set of tables. A file holds each
// table by itself, so a simulated chip gets a write for each.
func (m *Map) Wildcard(io *IO, info *hw.Info, set hw.TableSet, offset, length int) Wildcard {
	all := m.tables[set.Kind]
	if all == nil || all.forGo || io.side != driver {
		return Wildcard{}
	}
	if start, end := all.Enclose(offset, length, math.MaxInt); start != offset || end != offset+length {
		return Wildcard{}
	}
	w := Wildcard{allPorts: all.allPorts != 0, allIndexes: all.allIndexes != 0}
	for t := range info.Tables() {
		if t.Kind == set.Kind && all.Covers(t.Port) {
			w.allPorts = w.allPorts && set.Ports.Has(t.Port)
			w.allIndexes = w.allIndexes && set.Indexes.Has(attrs.PortNum(t.Index))
		}
	}
	return w
}

// WildcardTable is Table for one of a set: it returns the row that reaches t.
func (m *Map) WildcardTable(t hw.Table, w Wildcard) (Row, bool) {
	row, ok := m.Table(t)
	if !ok {
		return row, false
	}
	all := m.tables[t.Kind]
	p, offset, _ := all.wildcardPlace(w.allPorts, w.allIndexes)
	c := Copy{Port: t.Port}
	if !w.allIndexes {
		c.Index = uint32(t.Index)
	}
	row.start = p.address(c) + uint32(offset)
	return row, true
}

// Repeats reports whether writing the row of first has reached t too.
func (w Wildcard) Repeats(first, t hw.Table) bool {
	return w.allPorts && t.Port != first.Port || w.allIndexes && t.Index != first.Index
}
