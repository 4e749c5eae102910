package main

import "context"

// runFilter runs a command that only reads and prints, and so has nothing to
// tidy up. A signal ends it even while it waits on a pipe.
func runFilter(ctx context.Context, run func() error) error {
	finished := make(chan error, 1)
	go func() { finished <- run() }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err := <-finished:
		return err
	}
}
