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
	options Options
	at      Position
	open    []os.FileInfo // the files being included

	byID   map[string]*Node
	byGUID map[attrs.GUID]*Node
	cables []cable
	node   *Node // whose port lines come next

	module    string
	rate      Rate
	deviceID  uint16
	next      nextNode
	guid      [attrs.Router + 1]attrs.GUID // the next of each type
	guidFloor [attrs.Router + 1]attrs.GUID // what "+n" counts from

	bytes, ports, includes int
}

// nextNode holds the settings that last for one node only.
type nextNode struct {
	vendorID        uint32
	image, portZero attrs.GUID
}

// lineError is an error that already says where it is.
type lineError struct {
	at  Position
	err error
}

func (e lineError) Error() string { return fmt.Sprintf("%v: %v", e.at, e.err) }

// Read parses a topology. Errors start with name and the line.
func Read(name string, r io.Reader, options Options) (*Topology, error) {
	p := &parser{
		options: options, byID: map[string]*Node{}, byGUID: map[attrs.GUID]*Node{},
		rate: Rate{attrs.Width1x | attrs.Width4x, attrs.SDR},
		// ibsim starts routers at 0, which is no GUID: opensm ignores that node.
		guid: [...]attrs.GUID{attrs.CA: 0x100000, attrs.Switch: 0x200000, attrs.Router: 0x300000},
	}
	p.guidFloor, p.Aliases = p.guid, map[string]End{}
	if f, ok := r.(*os.File); ok {
		if info, err := f.Stat(); err == nil {
			p.open = append(p.open, info)
		}
	}
	if err := p.read(name, r); err != nil {
		return nil, err
	}
	if len(p.Nodes) == 0 {
		return nil, lineError{Position{name, 1}, errors.New(`no node found: want lines such as Switch 8 "S1"`)}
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
	outer := p.at
	defer func() { p.at, p.node = outer, nil }()
	p.at = Position{File: name}
	lines := lex.Lines(r)
	for p.at.Line = 1; lines.Scan(); p.at.Line++ {
		if p.bytes += len(lines.Bytes()) + 1; p.bytes > maxBytes {
			return lineError{p.at, fmt.Errorf("the topology is larger than %d MiB", maxBytes>>20)}
		}
		if err := p.line(lex.Cursor(lines.Text())); err != nil {
			if inner, ok := errors.AsType[lineError](err); ok {
				return inner
			}
			return lineError{p.at, err}
		}
	}
	if err := lines.Err(); err != nil {
		return lineError{p.at, err}
	}
	return nil
}

// include reads a file named from the working directory, as ibsim does, or
// failing that from the including file's.
func (p *parser) include(name string) error {
	info, err := os.Stat(name)
	if beside := filepath.Join(filepath.Dir(p.at.File), name); err != nil && !filepath.IsAbs(name) {
		if there, besideErr := os.Stat(beside); besideErr == nil {
			name, info, err = beside, there, nil
		}
	}
	switch p.includes++; {
	case err != nil:
		return fmt.Errorf("cannot include %q: %w", name, errors.Unwrap(err))
	case !info.Mode().IsRegular():
		return fmt.Errorf("cannot include %q: not a regular file", name)
	case slices.ContainsFunc(p.open, func(open os.FileInfo) bool { return os.SameFile(open, info) }):
		return fmt.Errorf("include loop: %q is already being read", name)
	case len(p.open) == maxDepth || p.includes > maxIncludes:
		return fmt.Errorf("more than %d includes, or nested deeper than %d", maxIncludes, maxDepth)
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
