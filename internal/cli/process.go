// Package cli holds what smad's command line shares with a vendor's daemon:
// the commands run and ctl, signals, and the way out of the process. It does
// without cobra, which would cost a small daemon half a megabyte.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// stopLimit is how long a process may take to end after SIGINT or SIGTERM.
const stopLimit = 5 * time.Second

// lastWords is how long a process that is ending waits for a stalled reader.
const lastWords = 500 * time.Millisecond

// brokenPipeStatus is what a shell shows for a process that SIGPIPE ended.
const brokenPipeStatus = 128 + int(syscall.SIGPIPE)

// CatchSignals returns a context that SIGINT and SIGTERM end. From now on a
// write to a closed pipe fails, and does not end the process.
func CatchSignals() context.Context {
	// Unlike signal.Ignore, this is not inherited by child processes.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	ctx, cancel := context.WithCancel(context.Background())
	go func() {
		<-signals
		cancel()
	}()
	return ctx
}

// LimitStop ends the process stopLimit after ctx, whatever it waits for.
func LimitStop(ctx context.Context, name string) {
	context.AfterFunc(ctx, func() {
		time.Sleep(stopLimit)
		Exit(ctx, 1, fmt.Errorf("%s: still not stopped %v after the signal", name, stopLimit))
	})
}

// Finish ends the process after a command that returned err.
func Finish(ctx context.Context, name string, err error) {
	switch {
	case err == nil:
		os.Exit(0)
	case isClosedStdout(err):
		os.Exit(brokenPipeStatus) // quietly, as under "| head"
	}
	Exit(ctx, 1, fmt.Errorf("%s: %w", name, err))
}

func isClosedStdout(err error) bool {
	failure, ok := errors.AsType[*os.PathError](err)
	return ok && failure.Path == os.Stdout.Name() && errors.Is(failure, syscall.EPIPE)
}

// Exit prints err, if there is one, and ends the process. A reader that has
// stalled cannot keep a failed daemon from ending, and so from being restarted.
func Exit(ctx context.Context, status int, err error) {
	if err != nil {
		ctx, cancel := context.WithTimeout(ctx, stopLimit)
		_ = UnlessStalled(ctx, func() error {
			_, err := fmt.Fprintln(os.Stderr, err)
			return err
		})
		cancel()
	}
	os.Exit(status)
}

// UnlessStalled runs a function that may block in a write, and gives up on it
// shortly after ctx has ended.
func UnlessStalled(ctx context.Context, write func() error) error {
	done := make(chan error, 1)
	go func() { done <- write() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(lastWords):
		return errors.New("interrupted, with output that its reader has not taken")
	}
}
