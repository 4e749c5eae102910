// Package console runs the bench's commands: ibsim's, and those that act on
// hardware in ways that ibsim cannot.
package console

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/groups"
	"github.com/smad/smad/testbench/internal/lex"
	"github.com/smad/smad/testbench/internal/wait"
	"github.com/smad/smad/testbench/result"
)

// Result is what a command returns. It is nil if there is nothing to print.
type Result = result.Result

// Bench is what commands need beyond the fabric. Its methods run under the
// fabric's lock.
type Bench interface {
	Start() error
	Quit()
	Verbosity() int
	SetVerbosity(level int)
	Clients() []string // one line each
	Disconnect(slot int) error
	Waiter() *wait.Waiter
	Groups() *groups.Registry
	// ReadFabric reads a saved fabric or a topology. It needs no lock.
	ReadFabric(path string) (*saved.Fabric, error)
}

// Console runs commands on one bench. It is safe for concurrent use.
type Console struct {
	Fabric *fabric.Fabric
	Bench  Bench
}

// Request is one line, and the circumstances of whoever gave it.
type Request struct {
	Line      string
	Output    io.Writer // gets each result's text; may be nil
	Module    string    // the topology module that names belong to, usually ""
	Dir       string    // where relative file names start
	NoFiles   bool      // refuse to read or write files
	KeepSteps bool      // return what the commands of a file returned
}

// call is one command being run.
type call struct {
	Console
	ctx       context.Context
	request   *Request
	args      lex.Cursor
	script    *scriptRun // shared by a command file and the files that it calls
	holdsLock bool
}

// Run runs a request. Call it without the fabric's lock. A failed verdict
// returns both its result and an error.
func (c Console) Run(ctx context.Context, request Request) (Result, error) {
	if len(request.Line) > lex.MaxLine {
		return nil, lex.ErrLongLine
	}
	first := &call{Console: c, ctx: ctx, request: &request, args: lex.Cursor(request.Line), script: new(scriptRun)}
	if !first.args.Take("!") {
		return first.runAndPrint()
	}
	err := first.runFile()
	if !request.KeepSteps {
		return nil, err
	}
	return &first.script.result, err
}

// runAndPrint prints outside the lock, so that a slow reader holds nobody up.
func (c *call) runAndPrint() (Result, error) {
	answer, err := c.run()
	if answer != nil && c.request.Output != nil {
		err = errors.Join(err, answer.WriteText(c.request.Output))
	}
	return answer, err
}

func (c *call) run() (answer Result, err error) {
	if c.args.Rest() == "" {
		return nil, nil
	}
	if c.args.Done() {
		return &comment{Text: c.args.Rest()}, nil
	}
	if c.args.Take("?") {
		return c.help()
	}
	whole := c.args
	command, found := findCommand(c.args.Keyword())
	if !found {
		return nil, fmt.Errorf("unknown command %q; Help lists them", whole.Word())
	}
	if command.unlocked {
		return command.run(c)
	}
	c.locked(func() { answer, err = command.run(c) })
	return answer, err
}

// locked runs fn under the fabric's lock, which the call may hold already.
func (c *call) locked(fn func()) {
	if c.holdsLock {
		fn()
		return
	}
	c.holdsLock = true
	defer func() { c.holdsLock = false }()
	c.Fabric.Do(fn)
}

// interrupted returns why the command should stop, or nil.
func (c *call) interrupted() error {
	if c.ctx.Err() == nil {
		return nil
	}
	return fmt.Errorf("interrupted: %w", context.Cause(c.ctx))
}

// sleep lets d pass on the fabric's clock. Call it without the lock.
func (c *call) sleep(d time.Duration) error {
	if !c.Fabric.RealTime() {
		c.Fabric.Wait(d)
		return nil
	}
	select {
	case <-time.After(d):
		return nil
	case <-c.ctx.Done():
		return c.interrupted()
	}
}

// path returns where the file is that the caller means by a name.
func (c *call) path(name string) (string, error) {
	if c.request.NoFiles {
		return "", errors.New("commands that read or write files are not offered here")
	}
	if name == "" {
		return "", errors.New("a file's name is missing")
	}
	if c.request.Dir == "" || filepath.IsAbs(name) {
		return name, nil
	}
	// Not filepath.Join: it would cancel ".." against a symbolic link.
	return strings.TrimSuffix(c.request.Dir, "/") + "/" + name, nil
}
