package layout

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const (
	// maxProblems bounds the errors that are shown at once.
	maxProblems = 200
	// maxDepth is deeper than any key of a map lies.
	maxDepth = 8
)

// source is a map's file: where its keys stand, and what is wrong with them.
type source struct {
	name     string
	version  int64
	lines    map[string]int // by dotted key
	problems []problem
}

type problem struct {
	path string
	line int
	text string
}

// parseTOML returns the file's outermost table.
func parseTOML(name string, data []byte) (section, error) {
	root := section{source: &source{name: name}, values: map[string]any{}}
	if err := toml.Unmarshal(data, &root.values); err != nil {
		line := 1
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ = at.Position()
		}
		return root, fmt.Errorf("%s:%d: %w", name, line, err)
	}
	root.lines = findLines(data)
	return root, nil
}

// lineFinder goes over a file a second time, since the decoder forgets where a key stood.
type lineFinder struct {
	data    []byte
	lines   map[string]int
	line    int
	counted int // the bytes whose newlines are in line
}

func findLines(data []byte) map[string]int {
	finder := lineFinder{data: data, lines: map[string]int{}, line: 1}
	var parser unstable.Parser
	parser.Reset(data)
	table := ""
	for parser.NextExpression() {
		expression := parser.Expression()
		if expression.Kind == unstable.KeyValue {
			finder.value(finder.key(table, expression), expression.Value(), 0)
		} else {
			table = finder.key("", expression)
		}
	}
	return finder.lines
}

// key notes the line of a node's dotted key, and returns its path.
func (f *lineFinder) key(path string, node *unstable.Node) string {
	keys := node.Key()
	for depth := 0; depth < maxDepth && keys.Next(); depth++ {
		offset := int(keys.Node().Raw.Offset)
		f.line += strings.Count(string(f.data[f.counted:offset]), "\n")
		f.counted = offset
		if path != "" && f.lines[path] == 0 {
			f.lines[path] = f.line // an element of a list stands where its first key does
		}
		path = join(path, string(keys.Node().Data))
		if f.lines[path] == 0 {
			f.lines[path] = f.line
		}
	}
	return path
}

// value notes the keys inside an inline table or a list.
func (f *lineFinder) value(path string, node *unstable.Node, depth int) {
	if depth == maxDepth {
		return
	}
	children := node.Children()
	for place := 1; children.Next(); place++ {
		child := children.Node()
		switch child.Kind {
		case unstable.KeyValue:
			f.value(f.key(path, child), child.Value(), depth+1)
		case unstable.InlineTable:
			f.value(join(path, strconv.Itoa(place)), child, depth+1)
		}
	}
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
	p := problem{path: path, line: s.line(path), text: fmt.Sprintf(format, args...)}
	if len(s.problems) <= maxProblems && !slices.Contains(s.problems, p) {
		s.problems = append(s.problems, p)
	}
}

// hasFailed reports whether there is a problem with a key, inside it, or in the
// keys of its section that say where it is.
func (s *source) hasFailed(path, section string) bool {
	return slices.ContainsFunc(s.problems, func(p problem) bool {
		ownKey, inSection := strings.CutPrefix(strings.ToLower(p.path), strings.ToLower(section)+".")
		movesSection := inSection && slices.Contains([]string{"base", "stride", "first-port", "access"}, ownKey)
		return movesSection || p.path == path || strings.HasPrefix(p.path, path+".")
	})
}

// takeProblems returns the problems so far, one a line, and forgets them.
func (s *source) takeProblems() error {
	slices.SortStableFunc(s.problems, func(a, b problem) int { return a.line - b.line })
	var all []error
	for i, p := range s.problems {
		if i == maxProblems {
			all = append(all, fmt.Errorf("%s:%d: there are more than %d errors", s.name, p.line, maxProblems))
		} else {
			all = append(all, fmt.Errorf("%s:%d: %q %s", s.name, p.line, p.path, p.text))
		}
	}
	s.problems = nil
	return errors.Join(all...)
}
