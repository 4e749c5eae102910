package regs

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// A wait reads the register a few times in a row, which is enough for silicon,
// and then sleeps for a growing time.
const (
	eagerReads   = 64
	longestPause = time.Millisecond
)

// await waits until the chip has finished the last request. One that has timed
// out is not waited for again, so that a hung chip gets quick errors.
func await[T any](d *Device, q *layout.Request[T], n attrs.PortNum) error {
	start := time.Now()
	for reads := 0; ; reads++ {
		// The clock comes first, so that time spent off the CPU is not the chip's.
		waited := time.Since(start)
		switch {
		case q.Idle(d.w, n):
			q.Overdue = false
			return nil
		case reads < eagerReads:
		case q.Overdue || waited > d.options.Timeout:
			q.Overdue = true
			return fmt.Errorf("the [%s] registers stay busy for more than %v", q.Name(), d.options.Timeout)
		default:
			// time.Sleep would round this up to a millisecond.
			pause := unix.NsecToTimespec(int64(min(waited/2, longestPause)))
			_ = unix.Nanosleep(&pause, nil)
		}
	}
}

// perform has the chip carry out a request.
func perform[T any](d *Device, q *layout.Request[T], n attrs.PortNum, v *T) error {
	if err := await(d, q, n); err != nil {
		return err
	}
	if err := q.Post(d.w, n, v, q.Start); err != nil {
		return err
	}
	d.signal.ring()
	if err := await(d, q, n); err != nil {
		return err
	}
	if q.Failed.IsSet(d.w, n) {
		return fmt.Errorf("the chip reports that [%s] failed", q.Name())
	}
	return nil
}
