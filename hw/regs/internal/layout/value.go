package layout

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
)

// names returns the values of a type that have a name, by that name in lower case.
func names(t reflect.Type) map[string]uint64 {
	all := map[string]uint64{}
	var list schema.Names
	switch t {
	case reflect.TypeFor[bool]():
		return map[string]uint64{"false": 0, "true": 1}
	case reflect.TypeFor[hw.Command]():
		list = schema.Commands
	case reflect.TypeFor[hw.EventKind]():
		list = schema.Events
	}
	for i, name := range list {
		all[strings.ToLower(name)] = uint64(i + 1)
	}
	v := reflect.New(t).Elem()
	if t.Size() > 2 || !t.Implements(reflect.TypeFor[fmt.Stringer]()) {
		return all
	}
	// Lists count up from 0, and sets go on in single bits.
	for n := uint64(0); n < 1<<t.Bits(); n += max(n&^0xff, 1) {
		v.SetUint(n)
		all[strings.ToLower(fmt.Sprint(v))] = n
	}
	return all
}

// value reads a value of the agent's: a number, a name, or names joined by "|".
func (s *source) value(path string, written any, t reflect.Type, bits int) (sum uint64) {
	known := names(t)
	for word := range strings.SplitSeq(fmt.Sprint(written), "|") {
		word = strings.ToLower(strings.TrimSpace(word))
		n, ok := known[word]
		if !ok {
			var err error
			if n, err = strconv.ParseUint(word, 0, bits); err != nil {
				s.failAt(path, "has %q, which is neither a name of %v nor a number of %d bits", word, t, bits)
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
}

type pair struct{ value, raw uint64 }

// coding takes the keys "codes" and "flags" of a register that has width bits.
func (s section) coding(t reflect.Type, bits int, width uint) (c coding) {
	list := s.table("codes")
	if list.values == nil {
		list = s.table("flags")
		c.isSet = list.values != nil
	}
	owners := map[uint64]string{}
	for _, name := range list.keys() {
		written, path := list.take(name)
		raws, ok := written.([]any)
		if !ok {
			raws = []any{written}
		}
		value := s.value(path, name, t, bits)
		for _, raw := range raws {
			n, ok := raw.(int64)
			code := uint64(n)
			if c.isSet && n >= 0 {
				code = 1 << n
			}
			switch {
			case !ok || n < 0 || code>>width != 0 || c.isSet && code == 0:
				s.failAt(path, "needs a number that fits the field's %d bits", width)
			case owners[code] != "":
				s.failAt(path, "has the same number as %q", owners[code])
			}
			owners[code] = name
			c.pairs = append(c.pairs, pair{value, code})
		}
	}
	return c
}

// decode reports false for a code that the map does not list. A 0 needs no code.
func (c *coding) decode(raw uint64) (value uint64, ok bool) {
	if c.pairs == nil {
		return raw, true
	}
	for _, p := range c.pairs {
		switch {
		case c.isSet && raw&p.raw != 0:
			value |= p.value
		case !c.isSet && raw == p.raw:
			return p.value, true
		}
	}
	return value, c.isSet || raw == 0
}

func (c *coding) encode(value uint64) (raw uint64, ok bool) {
	if c.pairs == nil {
		return value, true
	}
	for _, p := range c.pairs {
		switch {
		case c.isSet && value&p.value != 0:
			raw, value = raw|p.raw, value&^p.value
		case !c.isSet && value == p.value:
			return p.raw, true
		}
	}
	return raw, value == 0
}
