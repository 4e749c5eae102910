package fabric

import (
	"container/heap"
	"context"
	"time"
)

// clock is manual unless wall is set.
type clock struct {
	now    time.Duration
	timers timerHeap
	serial uint64

	start time.Time
	wall  *time.Timer
	armed time.Duration // when wall fires, or 0
}

// Timer is a function that waits for its time.
type Timer struct {
	clock  *clock
	at     time.Duration
	serial uint64 // keeps timers of one moment in order
	index  int    // in the heap, or -1
	fn     func()
}

// After runs fn under the lock once d has passed on the fabric's clock.
func (f *Fabric) After(d time.Duration, fn func()) *Timer {
	t := &Timer{clock: &f.clock, index: -1, fn: fn}
	t.reset(f.clock.now + d)
	return t
}

// Stop cancels the timer. It does nothing to one that is nil or has run.
func (t *Timer) Stop() {
	if t != nil && t.index >= 0 {
		heap.Remove(&t.clock.timers, t.index)
	}
}

func (t *Timer) reset(at time.Duration) {
	t.Stop()
	t.clock.serial++
	t.at = at
	t.serial = t.clock.serial
	heap.Push(&t.clock.timers, t)
}

// Wait lets d pass: it moves a manual clock, and sleeps on the real one. Call
// it without the lock.
func (f *Fabric) Wait(d time.Duration) {
	if f.RealTime() {
		time.Sleep(d)
		return
	}
	f.Do(func() { f.runUntil(f.clock.now + max(d, 0)) })
}

// AdvanceUntil moves a manual clock from timer to timer, until done is closed,
// ctx ends or no timer is left. Call it without the lock.
func (f *Fabric) AdvanceUntil(ctx context.Context, done <-chan struct{}) {
	more := true
	for more && ctx.Err() == nil {
		f.Do(func() {
			more = len(f.clock.timers) > 0 && !isClosed(done)
			if more {
				f.runUntil(max(f.clock.now, f.clock.timers[0].at))
			}
		})
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}

// RealTime reports whether the clock runs by itself. It needs no lock.
func (f *Fabric) RealTime() bool { return f.clock.wall != nil }

func (f *Fabric) useRealTime() {
	f.clock.start = time.Now()
	f.clock.wall = time.AfterFunc(time.Hour, func() { f.Do(f.runDueTimers) })
	f.clock.wall.Stop()
}

func (f *Fabric) runDueTimers() {
	f.clock.armed = 0
	f.runUntil(f.clock.now)
}

// Stop cancels every timer, so that the fabric can be freed.
func (f *Fabric) Stop() {
	for len(f.clock.timers) > 0 {
		f.clock.timers[0].Stop()
	}
}

func (f *Fabric) runUntil(end time.Duration) {
	c := &f.clock
	for len(c.timers) > 0 && c.timers[0].at <= end {
		t := c.timers[0]
		t.Stop()
		c.now = max(c.now, t.at)
		t.fn()
		f.settle()
	}
	c.now = end
}

func (c *clock) tick() {
	if c.wall != nil {
		c.now = time.Since(c.start)
	}
}

// arm makes the wall timer fire no later than the first timer is due.
func (c *clock) arm() {
	if c.wall == nil || len(c.timers) == 0 {
		return
	}
	at := max(c.timers[0].at, 1) // 0 stands for "not armed"
	if c.armed == 0 || at < c.armed {
		c.armed = at
		c.wall.Reset(at - c.now)
	}
}

type timerHeap []*Timer

func (h timerHeap) Len() int { return len(h) }

func (h timerHeap) Less(i, j int) bool {
	if h[i].at != h[j].at {
		return h[i].at < h[j].at
	}
	return h[i].serial < h[j].serial
}

func (h timerHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *timerHeap) Push(x any) {
	t := x.(*Timer)
	t.index = len(*h)
	*h = append(*h, t)
}

func (h *timerHeap) Pop() any {
	last := len(*h) - 1
	t := (*h)[last]
	t.index = -1
	(*h)[last] = nil
	*h = (*h)[:last]
	return t
}
