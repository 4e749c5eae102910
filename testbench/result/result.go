// Package result holds what the bench's console commands return. Each command
// has one type, from which its text and its JSON are made. The JSON keys are stable.
package result

import (
	"bufio"
	"fmt"
	"io"

	"github.com/smad/smad/attrs"
)

// Result is the answer of one command: a pointer to a type of this package.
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

// Comment is the echo of a line that starts with #.
type Comment struct {
	Text string `json:"text"`
}

// WriteText implements [Result].
func (c *Comment) WriteText(w io.Writer) error {
	_, err := fmt.Fprintln(w, c.Text)
	return err
}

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

// Help is the answer of Help.
type Help struct {
	Commands []Usage `json:"commands"`
}

// Usage describes one command.
type Usage struct {
	Usage  string `json:"usage"`
	Effect string `json:"effect"`
}

// WriteText implements [Result].
func (h *Help) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "Commands:")
	for _, command := range h.Commands {
		fmt.Fprintf(out, "  %-56s %s\n", command.Usage, command.Effect)
	}
	fmt.Fprintln(out, `A "node" is an id, a description or a GUID.`)
	return out.Flush()
}

// Verbose is the answer of Verbose.
type Verbose struct {
	Level int `json:"level"`
}

// WriteText implements [Result].
func (v *Verbose) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "simulator verbose level is %d\n", v.Level)
	return err
}

// Attached is the answer of Attached.
type Attached struct {
	Clients []string `json:"clients"` // one line each, in ibsim's words
}

// WriteText implements [Result].
func (a *Attached) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, client := range a.Clients {
		fmt.Fprintln(out, client)
	}
	return out.Flush()
}
