package topology

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

// Options adjusts reading.
type Options struct {
	AllowDuplicateGUIDs bool
}

// parser is the state that lines leave for the lines after them.
type parser struct {
	Topology
	settings
	options Options
	file    *openFile     // the one being read
	open    []os.FileInfo // it, and those that include it

	byID     map[string]*Node
	byGUID   map[attrs.GUID]*Node
	cables   []*cable
	node     *Node // whose port lines come next
	sawLabel bool  // some port has had a label

	// Counted against the limits.
	bytes    int
	ports    int
	includes int
}

// openFile is the state of one file.
type openFile struct {
	at       Position
	hasNodes bool    // it has node lines of its own
	listing  listing // its lines in another tool's format
}

// lineError is an error that already says where it is.
type lineError struct {
	at  Position
	err error
}

func (e lineError) Error() string { return fmt.Sprintf("%v: %v", e.at, e.err) }

// errorAt gives an error a position, unless it has one.
func errorAt(at Position, err error) error {
	if inner, ok := errors.AsType[lineError](err); ok {
		return inner
	}
	return lineError{at: at, err: err}
}

// Read parses a topology. Errors start with name and the line.
func Read(name string, r io.Reader, options Options) (*Topology, error) {
	p := &parser{
		Topology: Topology{Aliases: map[string]End{}},
		settings: initialSettings(),
		options:  options,
		byID:     map[string]*Node{},
		byGUID:   map[attrs.GUID]*Node{},
	}
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			p.open = append(p.open, info)
		}
	}
	if err := p.read(name, r); err != nil {
		return nil, err
	}
	if len(p.Nodes) == 0 {
		return nil, errorAt(Position{File: name, Line: 1}, errors.New(`no node found: want lines such as Switch 8 "S1"`))
	}
	if err := p.connect(); err != nil {
		return nil, err
	}
	t := p.Topology // a copy, so that the parser's maps can be freed
	t.fillRates()
	t.checkReach()
	return &t, nil
}

func (p *parser) read(name string, r io.Reader) error {
	outer := p.file
	defer func() {
		p.file = outer
		p.node = nil
	}()
	p.file = &openFile{at: Position{File: name, Line: 1}}
	lines := lex.Lines(r)
	for lines.Scan() {
		p.bytes += len(lines.Bytes()) + 1
		if p.bytes > maxBytes {
			return errorAt(p.file.at, fmt.Errorf("the topology is larger than %d MiB", maxBytes>>20))
		}
		if err := p.line(lex.Cursor(lines.Text())); err != nil {
			return errorAt(p.file.at, err)
		}
		p.file.at.Line++
	}
	if err := lines.Err(); err != nil {
		return errorAt(p.file.at, err)
	}
	return p.addListing()
}

func (p *parser) include(name string) error {
	p.includes++
	if len(p.open) == maxDepth || p.includes > maxIncludes {
		return fmt.Errorf("more than %d includes, or nested deeper than %d", maxIncludes, maxDepth)
	}
	name = p.findInclude(name)
	info, err := os.Stat(name)
	if err != nil {
		return fmt.Errorf("cannot include %q: %w", name, errors.Unwrap(err))
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("cannot include %q: not a regular file", name)
	}
	if slices.ContainsFunc(p.open, func(open os.FileInfo) bool { return os.SameFile(open, info) }) {
		return fmt.Errorf("include loop: %q is already being read", name)
	}
	f, err := os.Open(name)
	if err != nil {
		return err
	}
	defer f.Close()
	p.open = append(p.open, info)
	defer func() { p.open = p.open[:len(p.open)-1] }()
	return p.read(name, f)
}

// findInclude looks in the working directory, as ibsim does, and then beside
// the including file.
func (p *parser) findInclude(name string) string {
	if _, err := os.Stat(name); err == nil || filepath.IsAbs(name) {
		return name
	}
	beside := filepath.Join(filepath.Dir(p.file.at.File), name)
	if _, err := os.Stat(beside); err == nil {
		return beside
	}
	return name
}
