package layout

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

// maxProblems bounds the errors that are shown at once.
const maxProblems = 20

// source is a map file while it is being read.
type source struct {
	name     string
	lines    map[string]int // by dotted key
	problems []problem
	claims   []claim
}

type problem struct {
	line int
	text string
}

// section is a TOML table. Keys match in any letter case, and each is removed as
// it is read, so that what remains is unknown.
type section struct {
	*source
	path   string
	values map[string]any // nil if the table is absent
}

func parseTOML(name string, data []byte) (section, error) {
	root := section{source: &source{name: name, lines: map[string]int{}}, values: map[string]any{}}
	if err := toml.Unmarshal(data, &root.values); err != nil {
		line := 1
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = at.Position()
		}
		return root, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	// The decoder forgets where a key stood, so the parser goes over it again.
	var parser unstable.Parser
	parser.Reset(data)
	table, line, counted := "", 1, 0
	for parser.NextExpression() {
		expression, path := parser.Expression(), table
		if expression.Kind != unstable.KeyValue {
			path = ""
		}
		for keys := expression.Key(); keys.Next(); {
			offset := int(keys.Node().Raw.Offset)
			line, counted = line+strings.Count(string(data[counted:offset]), "\n"), offset
			path = join(path, string(keys.Node().Data))
			root.lines[path] = cmp.Or(root.lines[path], line)
		}
		if expression.Kind != unstable.KeyValue {
			table = path
		}
	}
	return root, nil
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// line returns where a key stands, or else the nearest table around it.
func (s *source) line(path string) int {
	for s.lines[path] == 0 {
		i := strings.LastIndexByte(path, '.')
		if i < 0 {
			return 1
		}
		path = path[:i]
	}
	return s.lines[path]
}

func (s *source) failAt(path, format string, args ...any) {
	s.problems = append(s.problems, problem{s.line(path), fmt.Sprintf("%q ", path) + fmt.Sprintf(format, args...)})
}

func (s *source) err() error {
	slices.SortStableFunc(s.problems, func(a, b problem) int { return a.line - b.line })
	var all []error
	for _, p := range s.problems[:min(len(s.problems), maxProblems)] {
		all = append(all, fmt.Errorf("%s:%d: %s", s.name, p.line, p.text))
	}
	return errors.Join(all...)
}

func (s section) keys() []string { return slices.Sorted(maps.Keys(s.values)) }

// take removes a key, and returns its value, or nil, and its path.
func (s section) take(key string) (any, string) {
	for _, written := range s.keys() {
		if value := s.values[written]; strings.EqualFold(written, key) {
			delete(s.values, written)
			return value, join(s.path, written)
		}
	}
	return nil, join(s.path, key)
}

// require reports those of the keys that a table lacks. Call it before take.
func (s section) require(keys ...string) {
	for _, key := range keys {
		if !slices.ContainsFunc(s.keys(), func(k string) bool { return strings.EqualFold(k, key) }) {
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
	return section{s.source, path, values}
}

// number takes a multiple of step from 0 to most. It is 0 if absent or wrong.
func (s section) number(key string, step, most uint32) uint32 {
	n, path := get[int64](s, key, "a whole number")
	switch {
	case n < 0 || n > int64(most):
		s.failAt(path, "must be from 0 to %d", most)
	case n%int64(step) != 0:
		s.failAt(path, "must be a multiple of %d", step)
	default:
		return uint32(n)
	}
	return 0
}

// either takes one of two words, and reports whether it is the second.
func (s section) either(key, first, second string, otherwise bool) bool {
	word, path := get[string](s, key, "a string")
	switch strings.ToLower(word) {
	case first:
		return false
	case second:
		return true
	case "":
	default:
		s.failAt(path, "must be %q or %q", first, second)
	}
	return otherwise
}
