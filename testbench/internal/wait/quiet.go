package wait

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

// quiet is a wait for the manager to stop.
type quiet struct {
	*Wait
	period      time.Duration
	convergence Outcome // up to the last Set
	timer       *fabric.Timer
}

// ForQuiet waits until no agent has taken a Set for a period. The outcome then
// has the time and the SMPs up to the last Set.
func (w *Wait) ForQuiet(period time.Duration) {
	q := &quiet{Wait: w, period: period, convergence: Outcome{Met: true}}
	q.timer = w.fabric.After(period, q.check)
	w.hooks.AddFunc(func() { q.timer.Stop() })
	w.hooks.AddFunc(w.fabric.OnSet(q.noteSet))
}

func (q *quiet) noteSet(n *fabric.Node, id attrs.ID) {
	if id == attrs.IDSMInfo {
		return // it passes between managers, and changes no node
	}
	q.convergence.Elapsed = q.elapsed()
	q.convergence.SMPs = q.outcome.SMPs
	q.outcome.Node = n
}

func (q *quiet) check() {
	left := q.convergence.Elapsed + q.period - q.elapsed()
	if left > 0 {
		q.timer = q.fabric.After(left, q.check)
		return
	}
	q.end(true)
	q.outcome = q.convergence
}
