package umadsock

import (
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
)

// leasePause is how long a client serves alone after the server could not answer
// even one call. It may be out of descriptors, or in another PID namespace.
const leasePause = time.Second

// leaseState is what a client has learnt from its leases.
type leaseState struct {
	active      bool
	needsMemory bool // the server cannot reach a caller's memory by itself
	pausedAt    time.Time
}

// CanLease reports whether Lease is worth a try.
func (c *Conn) CanLease() bool {
	return c.Leases && !c.broken && time.Since(c.leases.pausedAt) >= leasePause
}

// Lease lets the server answer a read or write on one of the connection's files,
// and those that follow it closely. If it meets a call that is not for it, which
// may be the first, Lease stores that in call and returns true.
func (c *Conn) Lease(call *seccomp.Call) (unanswered bool) {
	first := *call
	descriptors := []int{int(call.Listener)}
	if c.leases.needsMemory {
		memory, err := unix.Open(fmt.Sprintf("/proc/%d/mem", call.Thread), unix.O_RDWR|unix.O_CLOEXEC, 0)
		if err != nil {
			return true
		}
		defer unix.Close(memory)
		descriptors = append(descriptors, memory)
	}
	notification := seccomp.Bytes(&call.Notification)
	c.leases.active = true
	handedBack, err := c.call(frame{op: opLease, body: notification}, descriptors...)
	c.leases.active = false
	if c.broken {
		failLostCalls(first)
		return false
	}
	if err == nil {
		return false
	}
	copy(notification, handedBack)
	switch {
	case errors.Is(err, errNoMemory):
		c.leases.needsMemory = true
	case errors.Is(err, errOutOfSight) && call.ID == first.ID:
		c.leases.pausedAt = time.Now()
	}
	return true
}

// failLostCalls ends the call that a server may have taken with it, which would
// otherwise wait for ever. The kernel numbers calls in order, and ignores an
// answer to one that has not been received, or has been answered.
func failLostCalls(first seccomp.Call) {
	call := first
	for range 2 * leaseCalls {
		call.Finish(0, unix.EIO)
		call.ID++
	}
}
