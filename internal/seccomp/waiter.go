package seccomp

import (
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Waiter receives calls without polling the listener first, which saves a system
// call and a timer each. The kernel has no time-out for that wait, and resumes it
// after a signal. But it then checks anew that the buffer is all zeros, so Cancel
// spoils the buffer and sends a signal. The zero value is ready for use.
type Waiter struct {
	// buffer is struct seccomp_notif.
	buffer struct {
		id      uint64
		thread  uint32
		spoiled atomic.Uint32 // the flags, which are always 0
		data    [64]byte
	}
	thread    atomic.Int32 // that waits
	cancelled atomic.Bool
}

// Receive waits for the next call on c's listener, and stores it in c. It fails
// after Cancel, and if a signal has taken the caller away meanwhile.
func (w *Waiter) Receive(c *Call) bool {
	if w.cancelled.Load() {
		return false
	}
	w.buffer.id = 0
	w.buffer.thread = 0
	clear(w.buffer.data[:])
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	w.thread.Store(int32(unix.Gettid()))
	if _, err := c.Listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&w.buffer)); err != nil {
		return false
	}
	c.ID = w.buffer.id
	c.Thread = w.buffer.thread
	copy(Bytes(&c.Notification)[unsafe.Offsetof(c.Number):], w.buffer.data[:])
	return true
}

// Cancel ends the wait, and all later ones. Another goroutine calls it, again and
// again until Receive has failed: the signal may come just before the wait.
func (w *Waiter) Cancel() {
	w.cancelled.Store(true)
	w.buffer.spoiled.Store(1)
	// The Go runtime takes SIGURG at any time. The thread may have ended.
	_ = unix.Tgkill(os.Getpid(), int(w.thread.Load()), unix.SIGURG)
}
