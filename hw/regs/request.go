package regs

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/regs/internal/layout"
)

// A wait looks a few times in a row, which is enough for most of what silicon
// does, and then sleeps for a growing time.
const (
	eagerLooks   = 64
	longestPause = time.Millisecond
)

// Wait calls done until it reports true, for at most the Timeout. what is for the
// error, as in "the send buffer".
func (d *Device) Wait(what string, done func() bool) error {
	if !d.wait(d.options.Timeout, done) {
		return fmt.Errorf("waited more than %v for %s", d.options.Timeout, what)
	}
	return nil
}

// wait reports whether done became true in time. An error of the bus ends it.
func (d *Device) wait(limit time.Duration, done func() bool) bool {
	if done() {
		return true
	}
	start := time.Now()
	for looks := 1; d.io.Err() == nil; looks++ {
		// The clock comes first, so that time spent off the CPU is not the chip's.
		waited := time.Since(start)
		if done() {
			return true
		}
		if looks < eagerLooks {
			continue
		}
		if waited > limit {
			return false
		}
		// time.Sleep would round this up to a millisecond.
		pause := unix.NsecToTimespec(int64(min(waited/2, longestPause)))
		_ = unix.Nanosleep(&pause, nil)
	}
	return false
}

// await waits until the chip has finished the last request. One that has timed
// out is not waited for again, so that a hung chip gets quick errors.
func (d *Device) await(q *layout.Asking, n attrs.PortNum) error {
	limit := d.options.Timeout
	if q.Overdue {
		limit = 0
	}
	q.Overdue = !d.wait(limit, func() bool { return q.Idle(d.io, n) })
	if q.Overdue {
		return fmt.Errorf("the [%s] registers stay busy for more than %v", q.Section, d.options.Timeout)
	}
	return nil
}

// perform has the chip carry out the request that post writes.
func (d *Device) perform(q *layout.Asking, n attrs.PortNum, post func() error) error {
	if err := d.await(q, n); err != nil {
		return err
	}
	if err := post(); err != nil {
		return err
	}
	d.signal.ringDoorbell()
	if err := d.await(q, n); err != nil {
		return err
	}
	return q.Result(d.io, n)
}
