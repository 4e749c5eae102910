package console

import (
	"bufio"
	"fmt"
	"io"
)

// These are the results that no test needs as values. Their JSON keys are stable too.

// comment is the echo of a line that starts with #.
type comment struct {
	Text string `json:"text"`
}

func (c *comment) WriteText(w io.Writer) error {
	_, err := fmt.Fprintln(w, c.Text)
	return err
}

type commandList struct {
	Commands []commandHelp `json:"commands"`
}

type commandHelp struct {
	Usage  string `json:"usage"`
	Effect string `json:"effect"`
}

func (l *commandList) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "Commands:")
	for _, command := range l.Commands {
		fmt.Fprintf(out, "  %-56s %s\n", command.Usage, command.Effect)
	}
	fmt.Fprintln(out, `A "node" is an id, a description or a GUID.`)
	return out.Flush()
}

type verbosity struct {
	Level int `json:"level"`
}

func (v *verbosity) WriteText(w io.Writer) error {
	_, err := fmt.Fprintf(w, "simulator verbose level is %d\n", v.Level)
	return err
}

type clientList struct {
	Clients []string `json:"clients"` // one line each, in ibsim's words
}

func (l *clientList) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, client := range l.Clients {
		fmt.Fprintln(out, client)
	}
	return out.Flush()
}
