package traps

import (
	"slices"
	"time"
)

// minInterval keeps a SubnetTimeOut of 0, which means 4 us, from flooding the manager.
const minInterval = 20 * time.Millisecond

// A SubnetTimeOut has five bits, and stands for a unit times two to its power.
const (
	timeoutUnit = 4096 * time.Nanosecond
	timeoutBits = 0x1f
)

// Interval returns the time between two traps of a port with this SubnetTimeOut.
// See qib_send_trap in Linux.
func Interval(subnetTimeout uint8) time.Duration {
	return max(timeoutUnit<<(subnetTimeout&timeoutBits), minInterval)
}

// Queue holds one end port's unrepressed traps: at most 8 of each security
// trap and 256 of any other. The zero value is ready for use.
type Queue struct {
	pending  []entry // the one that has waited longest comes first
	lastSent time.Duration
	lastTID  uint32
	passed   uint8 // turns in a row that did not go to the first
}

type entry struct {
	Notice
	tid   uint32 // 0 until it is first sent
	again bool   // it happened once more after it was sent
}

// Add queues n, or merges it with its duplicate. It returns false if there is
// no room.
func (q *Queue) Add(n Notice) bool {
	same := 0
	for i := range q.pending {
		e := &q.pending[i]
		if e.Trap != n.Trap {
			continue
		}
		if e.Notice == n {
			e.again = e.tid != 0
			return true
		}
		same++
	}
	if same >= n.limit() {
		return false
	}
	q.pending = append(q.pending, entry{Notice: n})
	return true
}

// Len returns the number of pending traps.
func (q *Queue) Len() int { return len(q.pending) }

// Due returns when the next trap may be sent, if one is pending. The time may
// be in the past.
func (q *Queue) Due(interval time.Duration) (time.Duration, bool) {
	if q.lastTID == 0 {
		return 0, len(q.pending) > 0
	}
	return q.lastSent + interval, len(q.pending) > 0
}

// maxPassed is how many turns in a row may go to more urgent traps than the one
// that has waited longest. It keeps a flood, or a trap that nobody represses,
// from holding back the others for ever.
const maxPassed = 3

// Next returns the trap to send now, if one is due: the most urgent, and equals
// in turn, but at least every fourth time the one that has waited longest. It
// stays pending, and keeps its TID when it is sent again.
func (q *Queue) Next(now, interval time.Duration) (n Notice, tid uint32, ok bool) {
	due, pending := q.Due(interval)
	if !pending || now < due {
		return Notice{}, 0, false
	}
	i := q.takeTurn()
	e := q.pending[i]
	if e.tid == 0 {
		q.lastTID = max(q.lastTID+1, 1)
		e.tid = q.lastTID
	}
	q.pending = slices.Delete(q.pending, i, i+1)
	q.pending = append(q.pending, e)
	q.lastSent = now
	return e.Notice, e.tid, true
}

// takeTurn returns the index of the trap whose turn it is.
func (q *Queue) takeTurn() int {
	urgent := 0
	for i := range q.pending {
		if q.pending[i].Trap.Type() < q.pending[urgent].Trap.Type() {
			urgent = i
		}
	}
	if urgent == 0 || q.passed == maxPassed {
		q.passed = 0
		return 0
	}
	q.passed++
	return urgent
}

// Repress ends the trap that was sent with tid, and returns it. If the same
// thing has happened again since, the manager may have looked too early, so it
// stays queued as a new trap.
func (q *Queue) Repress(tid uint32) (Notice, bool) {
	i := slices.IndexFunc(q.pending, func(e entry) bool { return e.tid == tid })
	if i < 0 || tid == 0 {
		return Notice{}, false
	}
	e := q.pending[i]
	if e.again {
		q.pending[i] = entry{Notice: e.Notice}
	} else {
		q.pending = slices.Delete(q.pending, i, i+1)
	}
	return e.Notice, true
}

// Clear discards every pending trap.
func (q *Queue) Clear() {
	q.pending = q.pending[:0]
	q.passed = 0
}
