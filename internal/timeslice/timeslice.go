// Package timeslice is for a goroutine that waits only in system calls, and so
// never enters the scheduler. After 10 ms the runtime takes its processor away,
// and the runtime's monitor then polls every 20 us for a while, on the core that
// the peer needs. Yielding in time is cheaper.
package timeslice

import (
	"runtime"
	"time"
)

const length = 5 * time.Millisecond

// Slice belongs to one goroutine. The zero value is ready for use.
type Slice struct{ began time.Time }

// Renew yields if the slice is used up. Call it once in each turn of the loop.
func (s *Slice) Renew() {
	if time.Since(s.began) >= length {
		runtime.Gosched()
		s.began = time.Now()
	}
}
