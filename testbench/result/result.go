// Package result holds what the bench's console commands return. Each command
// has one type, from which its text and its JSON are made. The JSON keys are stable.
package result

import (
	"fmt"
	"io"

	"github.com/smad/smad/attrs"
)

// Result is the answer of one command: a pointer to the type of this package
// that has the command's name. Join and Leave return a [Membership]. Help,
// Verbose, Attached and comments have only their text and their JSON.
type Result interface {
	// WriteText writes what the console prints.
	WriteText(w io.Writer) error
}

// Port names one port of a node.
type Port struct {
	Node string        `json:"node"` // its id
	Port attrs.PortNum `json:"port"`
}

// String returns the port as a console command takes it.
func (p Port) String() string { return fmt.Sprintf("%q[%d]", p.Node, p.Port) }

// Script is the answer of !FILE: what its commands returned, in order.
type Script struct {
	Steps []Step `json:"steps"`
	// Omitted counts the earliest steps, which a very long file leaves out.
	Omitted int `json:"omitted,omitempty"`
}

// Step is a line of a command file that had a result.
type Step struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Command string `json:"command"` // its name only, since arguments may hold keys
	Result  Result `json:"result"`
}

// WriteText implements [Result].
func (s *Script) WriteText(w io.Writer) error {
	for _, step := range s.Steps {
		if err := step.Result.WriteText(w); err != nil {
			return err
		}
	}
	return nil
}
