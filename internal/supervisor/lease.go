package supervisor

import (
	"time"

	"github.com/smad/smad/internal/umadsock"
)

// answerOrLease answers a call, which may be nil. It hands a read or write of a
// MAD to the node's server, along with the calls that follow. It returns the
// first of those that the server could not answer, or nil.
func (s *server) answerOrLease(c *call) (next *call) {
	if c == nil {
		return nil
	}
	if conn := c.lessee(); conn != nil {
		first := c.ID
		if !s.lease(conn, c) {
			return nil
		}
		if c.ID != first {
			return c
		}
	}
	c.answer()
	return nil
}

// lessee returns the connection that is worth handing a call to, or nil.
func (c *call) lessee() *umadsock.Conn {
	if !c.IsRead() && !c.IsWrite() {
		return nil
	}
	// Parked calls would not be looked at during a lease.
	if c.hasParkedRead() {
		return nil
	}
	d, err := c.device()
	if err != nil || d.kind != umadsock.Umad || !d.node.conn.CanLease() {
		return nil
	}
	if c.IsRead() && !d.readable() {
		return nil // it may have to be parked
	}
	return d.node.conn
}

func (s *server) hasParkedRead() bool {
	for _, c := range s.parked {
		if c.readEnd != nil {
			return true
		}
	}
	return false
}

// lease reports whether c holds a call that is still to be answered.
func (s *server) lease(conn *umadsock.Conn, c *call) bool {
	s.leasing.Store(true)
	defer s.leasing.Store(false)
	return s.leasesSuspended.Load() || conn.Lease(&c.Call)
}

// suspendLeases comes before the launcher stops. That process may be the bench,
// which must not stop while all calls go to it. Any goroutine may call it.
func (s *server) suspendLeases() {
	const patience = 500 * time.Millisecond
	s.leasesSuspended.Store(true)
	began := time.Now()
	for s.leasing.Load() && time.Since(began) < patience {
		time.Sleep(time.Millisecond)
	}
}

func (s *server) resumeLeases() { s.leasesSuspended.Store(false) }
