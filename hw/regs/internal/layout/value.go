package layout

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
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

// isSet reports whether a value may have several names, joined by "|".
func (t valueType) isSet() bool {
	return t.Type == reflect.TypeFor[attrs.Width]() || t.Type == reflect.TypeFor[attrs.Speed]()
}

// names returns those of a type whose numbers are mere codes, or else nil.
func (t valueType) names() []string {
	switch t.Type {
	case reflect.TypeFor[attrs.NodeType]():
		return namesOf(attrs.CA, attrs.Switch, attrs.Router)
	case reflect.TypeFor[attrs.PortState]():
		return namesOf(attrs.Down, attrs.Init, attrs.Armed, attrs.Active)
	case reflect.TypeFor[attrs.PhysState]():
		return namesOf(attrs.Sleep, attrs.Polling, attrs.Disabled, attrs.Training, attrs.LinkUp,
			attrs.ErrorRecovery, attrs.PhyTest, attrs.Offline)
	case reflect.TypeFor[attrs.Width]():
		return namesOf(attrs.Width1x, attrs.Width2x, attrs.Width3x, attrs.Width4x, attrs.Width8x, attrs.Width12x)
	case reflect.TypeFor[attrs.Speed]():
		return namesOf(attrs.SDR, attrs.DDR, attrs.QDR, attrs.FDR10, attrs.FDR, attrs.EDR, attrs.HDR, attrs.NDR, attrs.XDR)
	case reflect.TypeFor[attrs.MTU]():
		return namesOf(attrs.MTU256, attrs.MTU512, attrs.MTU1024, attrs.MTU2048, attrs.MTU4096, attrs.MTU8192, attrs.MTU10240)
	case reflect.TypeFor[attrs.VLs]():
		return namesOf(attrs.VLs1, attrs.VLs2, attrs.VLs4, attrs.VLs8, attrs.VLs15)
	case reflect.TypeFor[hw.Command]():
		return schema.Commands
	case reflect.TypeFor[hw.EventKind]():
		return schema.Events
	}
	return nil
}

func namesOf(values ...fmt.Stringer) []string {
	var names []string
	for _, value := range values {
		names = append(names, value.String())
	}
	return names
}

// value reads a value of the agent's: a number, a name, or names joined by "|".
func (s *source) value(e element, t valueType) uint64 {
	words := strings.Split(fmt.Sprint(e.value), "|")
	if len(words) > 1 && s.version > 1 && t.names() != nil && !t.isSet() {
		s.failAt(e.path, `has several values, which only widths and speeds can have`)
	}
	var sum uint64
	for _, word := range words {
		sum |= s.singleValue(e.path, strings.TrimSpace(word), t)
	}
	return sum
}

// singleValue takes no number in version 2 for what has names: a width of 4
// would be 8x, and a VLCap of 4 eight lanes.
func (s *source) singleValue(path, word string, t valueType) uint64 {
	value, ok := valueOf(t.Type, t.bits, word)
	if !ok {
		var err error
		value, err = strconv.ParseUint(strings.ToLower(word), 0, t.bits)
		ok = err == nil
	}
	names := schema.Names(t.names())
	switch {
	case names != nil && (!ok || s.version > 1 && names.Number(word) == 0):
		s.failAt(path, "has %q, which is not one of %s", word, strings.Join(names, ", "))
	case !ok && t.Kind() == reflect.Bool:
		s.failAt(path, "has %q, which is neither true nor false", word)
	case !ok:
		s.failAt(path, "has %q, which is not a number of %d bits", word, t.bits)
	}
	return value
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
