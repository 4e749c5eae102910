package layout

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// nameOf returns what a map calls a value of a type, or "" if it has no name.
func nameOf(t reflect.Type, value uint64) string {
	switch t {
	case reflect.TypeFor[bool]():
		return strconv.FormatBool(value != 0)
	case reflect.TypeFor[hw.Command]():
		return schema.Commands.Name(int(value))
	case reflect.TypeFor[hw.EventKind]():
		return schema.Events.Name(int(value))
	}
	if t.Size() > 2 || !t.Implements(reflect.TypeFor[fmt.Stringer]()) {
		return ""
	}
	v := reflect.New(t).Elem()
	v.SetUint(value)
	return fmt.Sprint(v)
}

// valueOf returns the value of a type that has a name, in any letter case.
// Lists count up from 0, and sets go on past the first byte in single bits.
func valueOf(t reflect.Type, bits int, name string) (value uint64, ok bool) {
	const firstByte = 0xff
	for value <= ones(uint(min(bits, 16))) {
		if name != "" && strings.EqualFold(nameOf(t, value), name) {
			return value, true
		}
		if value > firstByte {
			value *= 2
		} else {
			value++
		}
	}
	return 0, false
}

// valueType is the type of a field of package hw.
type valueType struct {
	reflect.Type
	bits int
}

func typeOf(f *schema.Member) valueType { return valueType{Type: f.Type, bits: f.Bits()} }

// value reads a value of the agent's: a number, a name, or names joined by "|".
func (s *source) value(e element, t valueType) uint64 {
	var sum uint64
	for word := range strings.SplitSeq(fmt.Sprint(e.value), "|") {
		word = strings.ToLower(strings.TrimSpace(word))
		n, ok := valueOf(t.Type, t.bits, word)
		if !ok {
			var err error
			n, err = strconv.ParseUint(word, 0, t.bits)
			if err != nil {
				s.failAt(e.path, "has %q, which is neither a name of %v nor a number of %d bits", word, t.Type, t.bits)
			}
		}
		sum |= n
	}
	return sum
}

// coding translates between the agent's values and a register's. The zero
// value leaves them as they are.
type coding struct {
	pairs []pair // a value's first pair is the one that is written
	isSet bool   // each pair is a member of a set, not the whole value

	// defaultValue stands for the codes that are not listed, or for a set with no member.
	defaultValue uint64
	hasDefault   bool
}

type pair struct{ value, raw uint64 }

// coding takes the keys "codes", "flags" and "default" of a field that has width bits.
func (s section) coding(t valueType, width uint) coding {
	var c coding
	list := s.table("codes")
	if !list.exists() {
		list = s.table("flags")
		c.isSet = list.exists()
	}
	c.pairs = list.pairs(t, width, c.isSet)

	written, path := s.take("default")
	if written != nil {
		c.defaultValue = s.value(element{value: written, path: path}, t)
		c.hasDefault = true
		if c.pairs == nil {
			s.failAt(path, "needs codes or flags")
		}
	}
	return c
}

// pairs takes all keys as values, each with its codes or, in a set, its bits.
func (s section) pairs(t valueType, width uint, isSet bool) []pair {
	var all []pair
	owners := map[uint64]string{}
	for _, name := range s.keys() {
		written, path := s.take(name)
		numbers, isList := written.([]any)
		if !isList {
			numbers = []any{written}
		}
		value := s.value(element{value: name, path: path}, t)
		for _, number := range numbers {
			raw, ok := rawCode(number, isSet)
			if !ok || raw > ones(width) {
				s.failAt(path, "needs a number that fits the field's %d bits", width)
			} else if owners[raw] != "" {
				s.failAt(path, "has the same number as %q", owners[raw])
			}
			owners[raw] = name
			all = append(all, pair{value: value, raw: raw})
		}
	}
	return all
}

func rawCode(written any, isBit bool) (raw uint64, ok bool) {
	n, ok := written.(int64)
	if !ok || n < 0 {
		return 0, false
	}
	if isBit {
		return 1 << n, n < 64
	}
	return uint64(n), true
}

// decode reports false for a code that the map does not explain. A 0 needs no code.
func (c *coding) decode(raw uint64) (value uint64, ok bool) {
	if c.pairs == nil {
		return raw, true
	}
	if c.isSet {
		return c.decodeSet(raw), true
	}
	for _, p := range c.pairs {
		if raw == p.raw {
			return p.value, true
		}
	}
	return c.defaultValue, c.hasDefault || raw == 0
}

func (c *coding) decodeSet(raw uint64) uint64 {
	var value uint64
	for _, p := range c.pairs {
		if raw&p.raw != 0 {
			value |= p.value
		}
	}
	if value == 0 {
		return c.defaultValue
	}
	return value
}

// encode reports false for a value that has no code.
func (c *coding) encode(value uint64) (raw uint64, ok bool) {
	if c.pairs == nil {
		return value, true
	}
	if c.isSet {
		return c.encodeSet(value)
	}
	for _, p := range c.pairs {
		if value == p.value {
			return p.raw, true
		}
	}
	if c.hasDefault && value == c.defaultValue {
		return c.firstUnlisted(), true
	}
	return 0, value == 0
}

func (c *coding) encodeSet(value uint64) (raw uint64, ok bool) {
	left := value
	for _, p := range c.pairs {
		if left&p.value != 0 {
			raw |= p.raw
			left &^= p.value
		}
	}
	return raw, left == 0 || value == c.defaultValue
}

// firstUnlisted is how a simulated chip shows the default.
func (c *coding) firstUnlisted() uint64 {
	var raw uint64
	for slices.ContainsFunc(c.pairs, func(p pair) bool { return p.raw == raw }) {
		raw++
	}
	return raw
}

// canWriteDefault reports whether the map says what to write for its default.
func (c *coding) canWriteDefault() bool {
	isListed := slices.ContainsFunc(c.pairs, func(p pair) bool { return p.value == c.defaultValue })
	return !c.hasDefault || c.isSet || isListed
}
