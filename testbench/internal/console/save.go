package console

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/testbench/internal/diff"
	"github.com/smad/smad/testbench/result"
)

func init() {
	register(
		command{usage: "Save FILE [keys]", effect: "write the whole fabric for smad sim and smad diff; keys adds M_Keys", run: (*call).save, unlocked: true},
		command{usage: "Diff FILE", effect: "say what has changed since the file; fail if anything has", run: (*call).diff, unlocked: true},
	)
}

// fileName reads a word, or a name in quotes, and returns where that file is.
func (c *call) fileName() (string, error) {
	if !strings.HasPrefix(c.args.Rest(), `"`) {
		return c.path(c.args.Word())
	}
	name, err := c.args.Quoted()
	if err != nil {
		return "", err
	}
	return c.path(name)
}

// save holds the lock only to copy the fabric, not to write the file.
func (c *call) save() (Result, error) {
	path, err := c.fileName()
	if err != nil {
		return nil, err
	}
	withKeys := !c.args.Done()
	if withKeys && !strings.EqualFold(c.args.Word(), "keys") {
		return nil, errors.New("only the word keys may follow the file; put a name with spaces in quotes")
	}
	copied, err := c.copyFabric(withKeys)
	if err != nil {
		return nil, err
	}
	if err := saved.WriteFile(path, copied); err != nil {
		return nil, err
	}
	return &result.Save{File: path, Nodes: len(copied.Nodes), Cables: len(copied.Cables), Keys: withKeys}, nil
}

// copyFabric ends the line.
func (c *call) copyFabric(withKeys bool) (copied *saved.Fabric, err error) {
	if err := c.args.End(); err != nil {
		return nil, err
	}
	c.locked(func() { copied, err = c.Fabric.Save(withKeys) })
	return copied, err
}

func (c *call) diff() (Result, error) {
	path, err := c.fileName()
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%q is not a regular file", path) // a pipe could keep the command for ever
	}
	now, err := c.copyFabric(false)
	if err != nil {
		return nil, err
	}
	before, err := c.Bench.ReadFabric(path)
	if err != nil {
		return nil, err
	}
	changes := diff.Compare(before, now, false)
	if len(changes.Changes) > 0 {
		return changes, fmt.Errorf("the fabric differs from %q", path)
	}
	return changes, nil
}
