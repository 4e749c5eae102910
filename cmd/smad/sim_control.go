package main

import (
	"context"
	"io"

	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/testbench"
)

// controlledBench is a bench as its control socket calls it.
type controlledBench struct{ *testbench.Bench }

var _ ctl.Console = controlledBench{}

func (b controlledBench) RunContext(ctx context.Context, command, dir string, out io.Writer) (any, error) {
	return b.Do(ctx, command, testbench.CommandOptions{Output: out, Dir: dir, KeepSteps: true})
}

func (b controlledBench) PrintContext(ctx context.Context, command, dir string, out io.Writer) error {
	_, err := b.Do(ctx, command, testbench.CommandOptions{Output: out, Dir: dir})
	return err
}
