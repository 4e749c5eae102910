package traps

import "slices"

// Log is the Notice queue that a manager reads with Get and empties with Set.
// It has the same bounds as a Queue, and keeps the oldest. The zero value is
// ready for use.
type Log struct {
	queue  Queue
	toggle bool
}

// Add appends n, unless it is already there or there is no room.
func (l *Log) Add(n Notice) { l.queue.Add(n) }

// Head returns the oldest notice, the number of notices, and the toggle that
// Remove expects.
func (l *Log) Head() (n Notice, count int, toggle bool) {
	if l.queue.Len() == 0 {
		return Notice{}, 0, l.toggle
	}
	return l.queue.pending[0].Notice, l.queue.Len(), l.toggle
}

// Remove drops up to count of the oldest notices and flips the toggle. It does
// nothing if toggle is stale, which makes a repeated Set harmless.
func (l *Log) Remove(count int, toggle bool) {
	if toggle != l.toggle {
		return
	}
	count = min(max(count, 0), l.queue.Len())
	l.queue.pending = slices.Delete(l.queue.pending, 0, count)
	l.toggle = !l.toggle
}
