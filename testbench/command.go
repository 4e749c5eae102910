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
	// KeepSteps makes !FILE return a [result.Script], which holds what its
	// commands returned. Otherwise it returns nil.
	KeepSteps bool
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
		KeepSteps: options.KeepSteps,
	})
}

// Run runs one console command, such as `Unlink "L0"[5]`, and writes what it
// prints to out, which may be nil. The command Help lists them all.
func (b *Bench) Run(command string, out io.Writer) error {
	_, err := b.Do(context.Background(), command, CommandOptions{Output: out})
	return err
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
