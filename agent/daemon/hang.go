package daemon

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/agent/daemon/internal/systemd"
)

// stopGrace is how long a stop waits for the device.
const stopGrace = 2 * time.Second

// untilStopped runs work, which should return when ctx ends. If it does not,
// untilStopped leaves it behind and says where it is stuck.
func untilStopped(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go runWatched(work, done)
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(stopGrace):
		return fmt.Errorf("stopped without waiting for %s", stuckCall())
	}
}

// runWatched is the mark by which stuckCall knows a goroutine.
func runWatched(work func() error, done chan<- error) { done <- work() }

// watchForHangs reports a step of the agent's loop that outlasts hang-after.
// It sleeps for as long as the loop does.
func (d *Daemon) watchForHangs(ctx context.Context) {
	for {
		step := d.loop.steps.awaitWork(ctx)
		start := time.Now()
		hangAfter := d.loop.hangLimit()
		select {
		case <-ctx.Done():
			return
		case <-time.After(hangAfter):
		}
		if !d.loop.steps.isStillAt(step) {
			continue
		}
		d.reportHang(hangAfter)
		if d.loop.run(d.loop.markResponsive) != nil {
			return
		}
		d.log.Warn("the call has returned", "after", time.Since(start).Round(time.Millisecond))
		d.manager.Notify("STATUS=")
	}
}

// feedWatchdog feeds systemd's watchdog, if there is one, unless the agent's loop
// is stuck. A device that merely fails leaves it fed, since a restart would not help.
func (d *Daemon) feedWatchdog(ctx context.Context) {
	const feedsPerLimit = 3
	limit := systemd.WatchdogLimit()
	if limit == 0 {
		return
	}
	last := noStep
	for {
		if !d.loop.steps.isStillAt(last) {
			d.manager.Notify("WATCHDOG=1")
		}
		last = d.loop.steps.current()
		select {
		case <-ctx.Done():
			return
		case <-time.After(limit / feedsPerLimit):
		}
	}
}

func (d *Daemon) reportHang(after time.Duration) {
	call := stuckCall()
	err := fmt.Errorf("the device hangs: %s has not returned for %v", call, after)
	d.loop.markHanging(err)
	d.log.Error("a call hangs, so no MAD is answered", "call", call, "for", after)
	d.manager.Notify("STATUS=" + err.Error())
	d.report(agent.Report{Kind: agent.Failed, Err: err})
}

// ownPackages are the prefixes of the functions that lead up to a device's.
var ownPackages = []string{
	"runtime.",
	"github.com/smad/smad/agent.",
	"github.com/smad/smad/agent/daemon.",
	"github.com/smad/smad/hw.",
	"github.com/smad/smad/internal/",
}

// stuckCall names what the device's goroutine has called and is still in, as
// "main.(*chip).SetPort > time.Sleep". It needs no wrapper around the device,
// and unlike a stack trace it shows no arguments, which could be keys.
func stuckCall() string {
	const spare = 16 // for goroutines that start meanwhile
	records := make([]runtime.StackRecord, runtime.NumGoroutine()+spare)
	count, complete := runtime.GoroutineProfile(records)
	for i := 0; complete && i < count; i++ {
		calls, isWatched := foreignCalls(records[i].Stack())
		if isWatched && len(calls) > 0 {
			return strings.Join(calls, " > ")
		}
	}
	return "an unknown call"
}

// foreignCalls returns the functions of a stack that are not the daemon's own,
// outermost first, and whether the stack is a device's goroutine.
func foreignCalls(stack []uintptr) (calls []string, isWatched bool) {
	frames := runtime.CallersFrames(stack)
	for {
		frame, more := frames.Next()
		name := frame.Function
		// A record holds only the innermost frames, so the agent's are a mark too.
		if strings.HasSuffix(name, "/agent/daemon.runWatched") || strings.Contains(name, "/smad/agent.") {
			isWatched = true
		}
		if !slices.ContainsFunc(ownPackages, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			calls = append(calls, name[strings.LastIndexByte(name, '/')+1:])
		}
		if !more {
			slices.Reverse(calls)
			return calls, isWatched
		}
	}
}
