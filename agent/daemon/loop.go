package daemon

import (
	"context"
	"errors"
	"sync/atomic"
	"time"
)

// loop is the way into the agent's goroutine, which alone may use the device.
type loop struct {
	calls   chan func()
	stopped <-chan struct{}
	steps   steps
	// hangAfter is the time.Duration after which a call counts as hanging.
	hangAfter atomic.Int64
	// responsive ends, with the cause, when the loop is found to hang. A new
	// one is stored when it turns again.
	responsive atomic.Pointer[responsiveness]
}

type responsiveness struct {
	context.Context
	end context.CancelCauseFunc
}

var errStopping = errors.New("the daemon is stopping")

func newLoop(ctx context.Context, hangAfter time.Duration) *loop {
	l := &loop{calls: make(chan func()), stopped: ctx.Done()}
	l.steps.begun = make(chan struct{}, 1)
	l.hangAfter.Store(int64(hangAfter))
	l.markResponsive()
	return l
}

func (l *loop) hangLimit() time.Duration { return time.Duration(l.hangAfter.Load()) }

func (l *loop) markResponsive() {
	ctx, end := context.WithCancelCause(context.Background())
	l.responsive.Store(&responsiveness{Context: ctx, end: end})
}

// markHanging makes waiting and later calls fail with cause.
func (l *loop) markHanging(cause error) { l.responsive.Load().end(cause) }

func (l *loop) isHanging() bool { return l.responsive.Load().Err() != nil }

// call runs fn between two MADs, and returns its error. If ctx ends first, fn
// does not run. If fn itself hangs, call returns while it is still running.
func (l *loop) call(ctx context.Context, fn func() error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	responsive := l.responsive.Load()
	result := make(chan error, 1)
	call := func() {
		l.steps.begin()
		result <- fn()
	}
	select {
	case l.calls <- call:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-l.stopped:
		return errStopping
	case <-responsive.Done():
		return context.Cause(responsive)
	}
	select {
	case err := <-result:
		return err
	case <-l.stopped:
		return errStopping
	case <-responsive.Done():
		return context.Cause(responsive)
	}
}

// run runs fn between two MADs, however long that takes. It fails only if the
// daemon stops first, and fn has then not run.
func (l *loop) run(fn func()) error {
	done := make(chan struct{})
	call := func() {
		defer close(done)
		l.steps.begin()
		fn()
	}
	select {
	case l.calls <- call:
		<-done
		return nil
	case <-l.stopped:
		return errStopping
	}
}
