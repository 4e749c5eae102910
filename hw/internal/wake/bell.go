// Package wake is how a back end makes the channel of a hw.Notifier.
package wake

// Bell wakes one goroutine that waits for others. Make it with NewBell.
type Bell chan struct{}

// NewBell returns a silent bell.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks. Rings that nobody has heard yet count as one.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
