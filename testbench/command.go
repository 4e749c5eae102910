package testbench

import (
	"context"
	"errors"
	"io"

	"github.com/smad/smad/testbench/internal/console"
	"github.com/smad/smad/testbench/result"
)

// errStopped ends the commands that are running when the bench stops.
var errStopped = errors.New("the bench has stopped")

// CommandOptions adjusts one call of [Bench.Do].
type CommandOptions struct {
	// Output gets what the command prints, as it goes. It may be nil.
	Output io.Writer
	// Dir is where relative file names start. The default is the working directory.
	Dir string
	// NoFiles refuses the commands that read or write a file.
	NoFiles bool
}

// Do runs one console command, such as `Verify unicast`, until it ends or ctx
// does. The result is nil for a command that has nothing to say. A failed
// verdict comes with both its result and an error.
func (b *Bench) Do(ctx context.Context, command string, options CommandOptions) (result.Result, error) {
	return b.runCommand(ctx, console.Request{
		Line:      command,
		Output:    options.Output,
		Dir:       options.Dir,
		NoFiles:   options.NoFiles,
		KeepSteps: true,
	})
}

// Run runs one console command, such as `Unlink "L0"[5]`, and writes what it
// prints to out, which may be nil. The command Help lists them all.
func (b *Bench) Run(command string, out io.Writer) error {
	return b.PrintContext(context.Background(), command, "", out)
}

// PrintContext is Run until ctx ends, with relative file names starting at dir.
func (b *Bench) PrintContext(ctx context.Context, command, dir string, out io.Writer) error {
	_, err := b.runCommand(ctx, console.Request{Line: command, Output: out, Dir: dir})
	return err
}

// RunContext is Do in the form that a control socket calls.
func (b *Bench) RunContext(ctx context.Context, command, dir string, out io.Writer) (any, error) {
	return b.Do(ctx, command, CommandOptions{Output: out, Dir: dir})
}

func (b *Bench) runCommand(ctx context.Context, request console.Request) (result.Result, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	select {
	case <-b.Done(): // a stopped bench can still be read
	default:
		go func() {
			select {
			case <-b.Done():
				cancel(errStopped)
			case <-ctx.Done():
			}
		}()
	}
	return console.Console{Fabric: b.fabric, Bench: b.service}.Run(ctx, request)
}
