package layout

import (
	"math"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
)

// declared is a register that the map has given a name.
type declared struct {
	*word
	name   string
	claim  *claim
	fields []*Value
}

func (m *Map) findRegister(name string) *declared { return m.registersByName[strings.ToLower(name)] }

// readRegisters reads [registers] and [port-registers].
func (m *Map) readRegisters(root section) {
	var entries []section
	for _, r := range []reader{m.reader(root.table("registers")), m.portReader(root.table("port-registers"))} {
		for _, name := range r.keysInOrder() {
			s := r.table(name)
			if s.exists() {
				m.declare(r, s, name)
				entries = append(entries, s)
			}
		}
	}
	// A separating access may name a register that is declared later.
	for i, s := range entries {
		m.registers[i].claim.rules.separator = m.readSeparator(s, m.registers[i])
		s.finish()
	}
}

func (m *Map) declare(r reader, s section, name string) {
	r.wordSize = s.wordSize(r.wordSize)
	if r.place.stride != 0 && s.has("stride") {
		r.place.stride = s.number("stride", r.wordSize, maxWindow)
	}
	s.repeatForIndexes(&r.place, r.wordSize, math.MaxUint16)
	s.require("at")
	r.place.base += s.number("at", r.wordSize, maxWindow)

	w := m.word(location{place: r.place, wordSize: r.wordSize}, 0)
	c := r.claimBits(s.path, w, w.all(), use{role: declaration, secret: s.boolean("secret")})
	c.rules = rules{
		writeOnly: s.boolean("write-only"),
		powerOn:   s.wideNumber("power-on", 8*int(w.size)),
		writeZero: s.bitMask("write-zero", w.size),
		keep:      s.boolean("keep"),
	}
	c.rules.shadowed = c.rules.writeOnly
	if s.has("shadow") {
		c.rules.shadowed = s.boolean("shadow")
	}
	if c.rules.shadowed && !c.rules.writeOnly {
		s.failAt(join(s.path, "shadow"), "needs write-only = true")
	}
	if c.rules.shadowed {
		m.shadows += (int(w.last-w.first) + 1) * int(w.indexes)
		if m.shadows > maxShadows {
			s.fail("is past the %d shadows that a map can have", maxShadows)
		}
	}
	if m.findRegister(name) != nil {
		s.fail("is given twice")
	}
	register := &declared{word: w, name: name, claim: c}
	m.registers = append(m.registers, register)
	m.registersByName[strings.ToLower(name)] = register

	m.nameBits(name, w, []bitRange{{width: 8 * uint(w.size)}})
	fields := s.table("fields")
	for _, field := range fields.keysInOrder() {
		ranges := fields.bitRanges(field)
		if slices.ContainsFunc(ranges, func(bits bitRange) bool { return bits.mask() > w.all() }) {
			s.failAt(join(fields.path, field), "reaches past the register's %d bits", 8*w.size)
		}
		register.fields = append(register.fields, m.nameBits(name+"."+field, w, ranges))
	}
}

func (m *Map) nameBits(name string, w *word, ranges []bitRange) *Value {
	var f Field
	for _, bits := range slices.Backward(ranges) {
		f.extend(w, bits)
	}
	v := &Value{name: name, copies: []codedField{{Field: f}}}
	m.name(v)
	return v
}

// readSeparator takes the keys "then-write", "then-value" and "then-read".
func (m *Map) readSeparator(s section, after *declared) *separator {
	written := m.separatingRegister(s, "then-write", after)
	read := m.separatingRegister(s, "then-read", after)
	if written == nil && read == nil {
		return nil
	}
	result := &separator{}
	if written != nil {
		result.written = written.word
		result.value = s.wideNumber("then-value", 8*int(written.size))
	}
	if read != nil {
		result.read = read.word
		if read.claim.rules.writeOnly {
			s.failAt(join(s.path, "then-read"), "names a register that cannot be read")
		}
	}
	return result
}

// separatingRegister takes a key that names a register. It returns nil if there is none.
func (m *Map) separatingRegister(s section, key string, after *declared) *declared {
	name, path := get[string](s, key, "the name of a register")
	if name == "" {
		return nil
	}
	target := m.findRegister(name)
	if target == nil {
		s.failAt(path, "names no register of [registers] or [port-registers]")
		return nil
	}
	if target.stride != 0 && (after.stride == 0 || after.first < target.first) || target.indexes > 1 {
		s.failAt(path, "must have one copy, or one for each of this register's ports")
	}
	return target
}

// PresetRegisters gives each declared register its power-on value, as a chip does.
func (m *Map) PresetRegisters(io *IO, ports attrs.PortNum) {
	for _, r := range m.registers {
		if r.powerOn != 0 {
			for c := range r.copies(ports) {
				io.Store(r.address(c), r.size, r.powerOn)
			}
		}
	}
}
