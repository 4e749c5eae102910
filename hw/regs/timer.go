package regs

import (
	"cmp"
	"slices"
	"time"

	"github.com/smad/smad/hw/internal/wake"
)

// After runs fn inside Do, on the agent's goroutine, once a delay has passed. To
// repeat, fn calls After again. Timers are dropped when the chip is picked up
// anew, so start them in the Attach hook.
func (d *Device) After(delay time.Duration, fn func() error) {
	d.timers.add(timer{due: time.Now().Add(delay), run: fn})
}

type timer struct {
	due time.Time
	run func() error
}

// timers wakes the agent when the first is due.
type timers struct {
	waiting []timer // the earliest first
	alarm   *time.Timer
}

func newTimers(ready wake.Signal) *timers {
	return &timers{alarm: time.AfterFunc(0, ready.Notify)}
}

func (t *timers) add(next timer) {
	place := slices.IndexFunc(t.waiting, func(other timer) bool { return other.due.After(next.due) })
	if place < 0 {
		place = len(t.waiting)
	}
	t.waiting = slices.Insert(t.waiting, place, next)
	t.alarm.Reset(time.Until(t.waiting[0].due))
}

func (t *timers) clear() {
	t.waiting = nil
	t.alarm.Stop()
}

// runDue runs no more timers than waited when it began, so one that repeats cannot hold the agent.
func (t *timers) runDue() error {
	var err error
	for range len(t.waiting) {
		if len(t.waiting) == 0 || time.Now().Before(t.waiting[0].due) {
			break
		}
		run := t.waiting[0].run
		t.waiting = slices.Delete(t.waiting, 0, 1)
		err = cmp.Or(err, run())
		if len(t.waiting) > 0 {
			t.alarm.Reset(time.Until(t.waiting[0].due))
		}
	}
	return err
}
