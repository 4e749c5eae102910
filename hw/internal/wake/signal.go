// Package wake is how a back end makes the channel of a hw.Notifier.
package wake

// Signal wakes one goroutine that waits for others. Make it with NewSignal.
type Signal chan struct{}

// NewSignal returns a signal with nothing pending.
func NewSignal() Signal { return make(Signal, 1) }

// Notify never blocks. Notifications that nobody has received yet count as one.
func (s Signal) Notify() {
	select {
	case s <- struct{}{}:
	default:
	}
}
