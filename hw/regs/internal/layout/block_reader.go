package layout

import (
	"slices"
	"strings"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// blockReader takes the remaining keys of a section as the fields of a block.
type blockReader struct {
	reader
	block  *block
	fields schema.Members
	// role is that of each field but the agent's settings.
	role role
	// hasConstants lets a field be a constant. isState also lets it be left to
	// Go, and makes it known by its name.
	hasConstants, isState bool
}

func (b blockReader) read() {
	b.block.place = b.place
	b.readKeys(b.section, "")
}

// readKeys reads a table whose keys are the fields that start with prefix.
func (b blockReader) readKeys(s section, prefix string) {
	for _, key := range s.keys() {
		f := b.fields.Find(prefix + key)
		_, isTable := s.values[key].(map[string]any)
		switch {
		case f == nil && isTable && b.isGroup(prefix+key):
			b.readKeys(s.table(key), prefix+key+".")
		case f == nil:
			s.failAt(join(s.path, key), "is an unknown key")
		case b.block.Provides(f.Name) || slices.ContainsFunc(b.block.constants, func(c constant) bool { return c.Member == f }):
			s.failAt(join(s.path, key), "is given twice")
		default:
			b.readField(s, key, f)
		}
	}
}

// isGroup reports whether a name, such as "Packet", starts those of several fields.
func (b blockReader) isGroup(name string) bool {
	prefix := strings.ToLower(name) + "."
	return slices.ContainsFunc(b.fields, func(f schema.Member) bool {
		return strings.HasPrefix(strings.ToLower(f.Name), prefix)
	})
}

func (b blockReader) readField(s section, key string, f *schema.Member) {
	_, isTable := s.values[key].(map[string]any)
	_, isList := s.values[key].([]any)
	if !isTable && !isList && b.hasConstants && !f.IsKey() {
		b.readConstant(s, key, f)
		return
	}
	copies := s.tables(key)
	if len(copies) == 0 {
		return
	}
	if b.isState && b.m.isForGo(copies[0]) {
		b.block.forGo = append(b.block.forGo, f)
		if len(copies) > 1 {
			s.failAt(join(s.path, key), "is left to Go, so it cannot have copies")
		}
		return
	}
	u := use{role: b.role, secret: f.Name == "MKey"}
	if f.Config {
		u.role = setting
	}
	if len(copies) > 1 && (u.role == status || f.IsBytes()) {
		s.failAt(join(s.path, key), "has copies, which only a number that smad writes can have")
	}
	if f.IsBytes() {
		b.block.add(register{Member: f, bytes: b.readBytes(copies[0], f.Bits()/8, u)})
	} else {
		b.block.add(b.readNumber(copies, f, u))
	}
}

func (b blockReader) readConstant(s section, key string, f *schema.Member) {
	value, path := s.take(key)
	c := constant{Member: f}
	if f.IsBytes() {
		text, isText := value.(string)
		if !isText || len(text) > f.Bits()/8 {
			s.failAt(path, "must be a register, or a text of at most %d bytes", f.Bits()/8)
		}
		c.text = text
	} else {
		c.number = s.value(element{value: value, path: path}, typeOf(f))
	}
	b.block.constants = append(b.block.constants, c)
}

func (b blockReader) readNumber(copies []section, f *schema.Member, u use) register {
	r := register{Member: f, value: &Value{name: join(b.path, f.Name)}}
	r.isCount = strings.HasSuffix(f.Name, "Violations")
	for _, s := range copies {
		if r.isCount {
			r.mode = s.counterMode(hw.Wraps)
			u.readClears = r.mode == hw.ClearsOnRead
		}
		field := b.field(s, uint(max(f.Bits(), 32)), u)
		codes := s.coding(typeOf(f), field.width)
		if u.role != status && !codes.canWriteDefault() {
			s.failAt(join(s.path, "default"), "needs a code, since smad writes this field")
		}
		s.finish()
		r.value.copies = append(r.value.copies, codedField{Field: field, coding: codes})
	}
	if b.isState {
		b.m.name(r.value)
	}
	return r
}

// readBytes takes a row of size bytes, and returns where each is.
func (r reader) readBytes(s section, size int, u use) []piece {
	l := r.location(s)
	row := r.m.bytePacking(s, l.wordSize)
	s.finish()
	var pieces []piece
	for i := range size {
		w := r.m.word(l, uint32(i/row.perWord)*l.wordSize)
		if i%row.perWord == 0 {
			r.claimBits(s.path, w, w.all(), u)
		}
		shift := row.shift(i % row.perWord)
		pieces = append(pieces, piece{word: w, mask: 0xff << shift, shift: uint8(shift)})
	}
	return pieces
}
