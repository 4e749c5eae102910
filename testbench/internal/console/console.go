// Package console runs the bench's commands: ibsim's, and those that act on
// hardware in ways that ibsim cannot.
package console

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/lex"
)

// Limits on command files that call command files.
const (
	maxScriptDepth = 16
	maxScripts     = 1 << 12
)

// Bench is what commands need beyond the fabric. Its methods run under the
// fabric's lock.
type Bench interface {
	Start() error
	Quit()
	Verbosity() int
	SetVerbosity(level int)
	Clients() []string // one line each
	Disconnect(slot int) error
	SetCounter(p *fabric.Port, name string, value uint64) error
}

// Console runs commands on one bench. It is safe for concurrent use.
type Console struct {
	Fabric *fabric.Fabric
	Bench  Bench
}

// call is one command being run.
type call struct {
	Console
	args   lex.Cursor
	out    io.Writer
	module string

	depth   int
	scripts *int // files read so far
}

// Run runs one line, without the fabric's lock held. Names in it belong to the
// topology module, which is usually "".
func (c Console) Run(line, module string, out io.Writer) error {
	if len(line) > lex.MaxLine {
		return fmt.Errorf("the line is longer than %d bytes", lex.MaxLine)
	}
	return call{Console: c, args: lex.Cursor(line), out: out, module: module, scripts: new(int)}.run()
}

func (c call) run() error {
	switch {
	case c.args.Rest() == "":
		return nil
	case c.args.Done():
		c.printf("%s\n", c.args)
		return nil
	case c.args.Take("!"):
		return c.script(strings.Trim(c.args.Rest(), `"`))
	case c.args.Take("?"):
		return c.help()
	}
	whole := c.args
	name := c.args.Keyword()
	for _, command := range commands() {
		if word, _, _ := strings.Cut(command.usage, " "); strings.EqualFold(word, name) {
			if command.unlocked {
				return command.run(&c)
			}
			return c.locked(command.run)
		}
	}
	return fmt.Errorf("unknown command %q; Help lists them", whole.Word())
}

// locked runs fn under the fabric's lock, and writes its output afterwards, so
// that a slow reader holds nobody up.
func (c *call) locked(fn func(*call) error) (err error) {
	var buffer bytes.Buffer
	out := c.out
	c.out = &buffer
	c.Fabric.Do(func() { err = fn(c) })
	c.out = out
	_, writeErr := buffer.WriteTo(out)
	return errors.Join(err, writeErr)
}

func (c *call) printf(format string, args ...any) { fmt.Fprintf(c.out, format, args...) }

// script runs a file's commands up to the first that fails, or to Quit.
func (c *call) script(path string) error {
	if *c.scripts++; c.depth == maxScriptDepth || *c.scripts > maxScripts {
		return fmt.Errorf("more than %d command files, or nested deeper than %d", maxScripts, maxScriptDepth)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%q is not a regular file", path)
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	lines, number := lex.Lines(f), 1
	for ; lines.Scan(); number++ {
		inner := *c
		inner.args, inner.depth = lex.Cursor(lines.Text()), c.depth+1
		if err := inner.run(); err != nil {
			return fmt.Errorf("%s:%d: %w", path, number, err)
		}
		if inner.args.Keyword() == "quit" {
			break
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("%s:%d: %w", path, number, err)
	}
	return nil
}
