// Package topo prints topology files: fabrics of the usual shapes, and other
// tools' listings converted.
package topo

import (
	"fmt"
	"io"
	"strings"

	"github.com/smad/smad/testbench/internal/topology"
)

// Options adjusts a shape.
type Options struct {
	// Hosts is the number of hosts on each switch, or on each leaf of a fat
	// tree. The default is 1, and half the radix in a fat tree.
	Hosts int
	// Rate is every link's, such as "4xEDR". The default is the bench's.
	Rate string
	// Seed picks one of the random fabrics.
	Seed uint64
}

// Generate prints the topology of a shape, which is one of:
//
//	fattree RADIX LEVELS
//	torus 4x3x3
//	mesh 4x3
//	hypercube DIMENSIONS
//	ring SWITCHES
//	dragonfly [SWITCHES-PER-GROUP [GLOBAL-LINKS-PER-SWITCH]]
//	random [SWITCHES [LINKS-PER-SWITCH]]
//
// Hosts are named H0 and up, and H0 comes first.
func Generate(w io.Writer, shape string, options Options) error {
	p, err := plan(shape, options)
	if err != nil {
		return err
	}
	return p.write(w, options.Rate)
}

// TorusConfig prints the file that opensm's torus-2QoS engine needs for the
// torus or mesh that Generate prints.
func TorusConfig(w io.Writer, shape string, options Options) error {
	p, err := plan(shape, options)
	if err != nil {
		return err
	}
	return p.writeTorusConfig(w)
}

func plan(shape string, options Options) (*fabricPlan, error) {
	if _, ok := topology.NamedRate(options.Rate); !ok && options.Rate != "" {
		return nil, fmt.Errorf("unknown rate %q: want a width and a speed, such as 4xEDR", options.Rate)
	}
	if options.Hosts < 0 {
		return nil, fmt.Errorf("a switch cannot have %d hosts", options.Hosts)
	}
	name, rest, _ := strings.Cut(strings.ToLower(strings.TrimSpace(shape)), " ")
	for _, s := range shapes {
		if s.name != name {
			continue
		}
		sizes, err := s.readSizes(rest)
		if err != nil {
			return nil, err
		}
		p := newPlan(options)
		return p, s.build(p, sizes)
	}
	return nil, fmt.Errorf("unknown shape %q: want fattree, torus, mesh, hypercube, ring, dragonfly or random", name)
}

// ConvertOptions adjusts Convert.
type ConvertOptions struct {
	// Graphviz prints a graph in the DOT language instead of a topology.
	Graphviz bool
	// AllowDuplicateGUIDs accepts nodes that share a GUID.
	AllowDuplicateGUIDs bool
}

// Convert reads any topology or listing that the bench loads, and prints it as
// one topology file. Errors and warnings start with name and the line.
func Convert(w io.Writer, name string, r io.Reader, options ConvertOptions) (warnings []string, err error) {
	t, err := topology.Read(name, r, topology.Options{AllowDuplicateGUIDs: options.AllowDuplicateGUIDs})
	if err != nil {
		return nil, err
	}
	if options.Graphviz {
		return t.Warnings, t.WriteGraphviz(w)
	}
	return t.Warnings, t.Write(w)
}
