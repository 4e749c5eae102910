// Package mkey decides whether an SMP's M_Key lets it through, and keeps the
// lease and the violation count. It does no I/O and reads no clock: times are
// durations since any fixed moment.
package mkey

import (
	"math"
	"time"

	"github.com/smad/smad/attrs"
)

// Lock is what a manager has set on a port.
type Lock struct {
	Key     attrs.MKey    // 0 turns checking off
	Protect uint8         // 0 shows the key to any Get, 1 hides it, 2 and 3 refuse the Get
	Lease   time.Duration // 0 never expires
}

// The protect levels at which a Get with the wrong key is answered.
const (
	protectShow = 0
	protectHide = 1
)

// Verdict is the outcome of a check.
type Verdict uint8

// The verdicts.
const (
	Allow        Verdict = iota
	AllowHideKey         // answer, with the port's M_Key read as 0
	Violation            // drop without a reply, and raise trap 256
)

// Guard watches one end port. The zero value is ready for use.
type Guard struct {
	expiry     time.Duration // 0 while the lease timer is idle
	violations uint16
}

// Check judges a Get, Set or TrapRepress that carries the offered key. Deal with
// an expired lease first; while that fails, Check takes the protect level as 0.
// It follows check_mkey in Linux's qib driver.
func (g *Guard) Check(now time.Duration, lock Lock, method attrs.Method, offered attrs.MKey) Verdict {
	if lock.Key == 0 || offered == lock.Key {
		g.StopLease()
		return Allow
	}
	if lock.Lease > 0 && g.Expired(now) {
		lock.Protect = protectShow
	}
	switch {
	case method == attrs.MethodGet && lock.Protect == protectShow:
		return Allow
	case method == attrs.MethodGet && lock.Protect == protectHide:
		return AllowHideKey
	}
	if g.violations < math.MaxUint16 {
		g.violations++
	}
	// A later violation must not restart the lease, or a new manager's own
	// attempts would keep it out for ever.
	if g.expiry == 0 && lock.Lease > 0 {
		g.expiry = now + lock.Lease
	}
	return Violation
}

// Expired reports whether the lease has run out. The caller then sets the
// port's protect level to 0 and calls StopLease.
func (g *Guard) Expired(now time.Duration) bool { return g.expiry != 0 && now >= g.expiry }

// Expiry returns when the lease runs out, if its timer is running.
func (g *Guard) Expiry() (time.Duration, bool) { return g.expiry, g.expiry != 0 }

// StopLease stops the lease timer.
func (g *Guard) StopLease() { g.expiry = 0 }

// Violations returns the number of violations, which stops at 0xffff.
func (g *Guard) Violations() uint16 { return g.violations }

// ClearViolations resets the count.
func (g *Guard) ClearViolations() { g.violations = 0 }
