package layout

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// version2Keys are the keys that a map of version 1 lacks, in lower case.
var version2Keys = strings.Fields(`access registers port-registers counters labels receive-general causes
	register pieces default go mode running wasreset invalid unsupported
	entry-bits entry-stride entry-codes layout write-only all-ports all-indexes`)

// section is a TOML table. Keys match in any letter case, and each is removed as
// it is read, so that what remains is unknown.
type section struct {
	*source
	path   string
	values map[string]any // nil if the table is absent
}

func (s section) exists() bool { return s.values != nil }

func (s section) fail(format string, args ...any) { s.failAt(s.path, format, args...) }

// keys returns the keys that are left, in alphabetical order.
func (s section) keys() []string { return slices.Sorted(maps.Keys(s.values)) }

// keysInOrder returns the keys that are left, in the order of the file.
func (s section) keysInOrder() []string {
	keys := s.keys()
	slices.SortStableFunc(keys, func(a, b string) int { return s.line(join(s.path, a)) - s.line(join(s.path, b)) })
	return keys
}

// spelling returns a key as the file has it, or "" if it is absent.
func (s section) spelling(key string) string {
	if _, ok := s.values[key]; ok {
		return key
	}
	found := ""
	for written := range s.values {
		if strings.EqualFold(written, key) {
			found = min(cmp.Or(found, written), written)
		}
	}
	return found
}

func (s section) has(key string) bool { return s.spelling(key) != "" }

// take removes a key, and returns its value, or nil, and its path.
func (s section) take(key string) (value any, path string) {
	key = cmp.Or(s.spelling(key), key)
	value = s.values[key]
	path = join(s.path, key)
	delete(s.values, key)
	if value != nil && s.version == 1 && slices.Contains(version2Keys, strings.ToLower(key)) {
		s.failAt(path, "needs version = 2")
	}
	return value, path
}

// require reports those of the keys that a table lacks. Call it before take. A
// table that is absent is either optional, or reported already.
func (s section) require(keys ...string) {
	for _, key := range keys {
		if s.exists() && !s.has(key) {
			s.failAt(join(s.path, key), "is missing")
		}
	}
}

// finish reports the keys that nothing has read.
func (s section) finish() {
	for _, key := range s.keys() {
		s.failAt(join(s.path, key), "is an unknown key")
	}
}

// get takes a key of one type. It returns the zero value if it is absent.
func get[T any](s section, key, what string) (T, string) {
	value, path := s.take(key)
	typed, ok := value.(T)
	if value != nil && !ok {
		s.failAt(path, "must be %s", what)
	}
	return typed, path
}

func (s section) table(key string) section {
	values, path := get[map[string]any](s, key, "a table")
	return section{source: s.source, path: path, values: values}
}

// element is a value of the file, and its path.
type element struct {
	value any
	path  string
}

// list takes a key that has one value or, in version 2, a list of them.
func (s section) list(key string) []element {
	value, path := s.take(key)
	values, isList := value.([]any)
	switch {
	case value == nil:
		return nil
	case !isList:
		return []element{{value: value, path: path}}
	case s.version == 1:
		s.failAt(path, "is a list, which needs version = 2")
	case len(values) == 0:
		s.failAt(path, "is an empty list")
	}
	var all []element
	for i, value := range values {
		all = append(all, element{value: value, path: join(path, strconv.Itoa(i+1))})
	}
	return all
}

// tables takes a key that has one table or a list of them.
func (s section) tables(key string) []section {
	var all []section
	for _, e := range s.list(key) {
		values, ok := e.value.(map[string]any)
		if ok {
			all = append(all, section{source: s.source, path: e.path, values: values})
		} else {
			s.failAt(e.path, "must be a register, such as { at = 0x10 }")
		}
	}
	return all
}

func (s section) boolean(key string) bool {
	on, _ := get[bool](s, key, "true or false")
	return on
}

// number takes a multiple of step from 0 to most. It is 0 if absent or wrong.
func (s section) number(key string, step, most uint32) uint32 {
	n, path := get[int64](s, key, "a whole number")
	if n < 0 || n > int64(most) {
		s.failAt(path, "must be from 0 to %d", most)
		return 0
	}
	if n%int64(step) != 0 {
		s.failAt(path, "must be a multiple of %d", step)
		return 0
	}
	return uint32(n)
}

// wideNumber takes a number of up to 64 bits. TOML's own end at 63, so it may be a string.
func (s section) wideNumber(key string, bits int) uint64 {
	written, path := s.take(key)
	if written == nil {
		return 0
	}
	n, err := strconv.ParseUint(fmt.Sprint(written), 0, bits)
	if err != nil {
		s.failAt(path, "must be a number of %d bits", bits)
	}
	return n
}

// choice takes one of some words, and returns its place among them, or otherwise.
func (s section) choice(key string, otherwise int, words ...string) int {
	word, path := get[string](s, key, "a string")
	i := slices.Index(words, strings.ToLower(word))
	if i >= 0 {
		return i
	}
	if word != "" {
		s.failAt(path, `must be "%s"`, strings.Join(words, `" or "`))
	}
	return otherwise
}

// bitRange is neighbouring bits of a register.
type bitRange struct{ low, width uint }

func (r bitRange) end() uint { return r.low + r.width }

func (r bitRange) mask() uint64 { return ones(r.width) << r.low }

// ones returns a number whose lowest width bits are set.
func ones(width uint) uint64 { return 1<<width - 1 }

// bitRanges takes a range such as "15:8", the number of one bit, or a list of those.
func (s section) bitRanges(key string) []bitRange {
	var all []bitRange
	for _, e := range s.list(key) {
		highText, lowText, isRange := strings.Cut(fmt.Sprint(e.value), ":")
		if !isRange {
			lowText = highText
		}
		low, lowErr := strconv.ParseUint(strings.TrimSpace(lowText), 10, 6)
		high, highErr := strconv.ParseUint(strings.TrimSpace(highText), 10, 6)
		if lowErr != nil || highErr != nil || high < low {
			s.failAt(e.path, `must be a bit or a range such as "15:8", with the high bit first and at most 63`)
			high = low
		}
		all = append(all, bitRange{low: uint(low), width: uint(high - low + 1)})
	}
	return all
}

// bitMask takes bitRanges that lie in a word of size bytes, and returns them as a mask.
func (s section) bitMask(key string, size uint32) uint64 {
	var mask uint64
	for _, r := range s.bitRanges(key) {
		mask |= r.mask()
	}
	if mask > ones(8*uint(size)) {
		s.failAt(join(s.path, key), "reaches past the register's %d bits", 8*size)
	}
	return mask
}

// wordSize takes the key "access", and returns the bytes of a word.
func (s section) wordSize(otherwise uint32) uint32 {
	bits, path := get[int64](s, "access", "32 or 64")
	switch bits {
	case 0:
	case 32, 64:
		return uint32(bits / 8)
	default:
		s.failAt(path, "must be 32 or 64")
	}
	return otherwise
}
