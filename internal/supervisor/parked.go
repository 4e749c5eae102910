package supervisor

import (
	"time"

	"golang.org/x/sys/unix"
)

// retryInterval is how often parked calls are looked at when nothing happens.
const retryInterval = 50 * time.Millisecond

func (c *call) stopWaiting() {
	if c.readEnd != nil {
		c.readEnd.Close()
	}
}

// isDue reports whether a parked call is worth another try.
func (c *call) isDue() bool {
	if c.metStall && !c.stalled {
		return true
	}
	return time.Since(c.triedAt) >= retryInterval
}

// retryParked finishes the parked calls that can, or that a signal interrupts.
func (s *server) retryParked() {
	parked := s.parked
	s.parked = nil
	for _, c := range parked {
		switch {
		case !c.isDue():
			s.parked = append(s.parked, c)
		case !c.Alive(), c.interrupt():
			c.stopWaiting()
		default:
			c.answer()
		}
	}
}

// errRestart is ERESTARTSYS, for which the kernel repeats the call or gives EINTR.
// But a thread that it has not marked for a signal would see this very number.
const errRestart = unix.Errno(512)

// signalPatience is how long a process's signal may wait for another thread to take it.
const signalPatience = time.Second

// threadBound are the signals for a process that the kernel offers first to a
// thread of its choice. It offers all others to the main thread. See complete_signal.
const threadBound = 1<<(unix.SIGCHLD-1) | 1<<(unix.SIGXCPU-1) | 1<<(unix.SIGVTALRM-1) | 1<<(unix.SIGPROF-1)

// interrupt ends a call whose thread has a signal to handle or is to stop, as a
// driver that sleeps would, and reports whether it did.
func (c *call) interrupt() bool {
	status := statusOf(int(c.Thread))
	unblocked := ^status.Number("SigBlk", 16)
	forThread := status.Number("SigPnd", 16) & unblocked
	forProcess := status.Number("ShdPnd", 16) & unblocked
	process := int(status.Number("Tgid", 10))
	isMainThread := process == int(c.Thread)
	isOnlyThread := status.Number("Threads", 10) == 1
	if forProcess == 0 {
		c.signalSince = time.Time{}
	} else if c.signalSince.IsZero() {
		c.signalSince = time.Now()
	}
	switch {
	case forThread != 0, isOnlyThread && forProcess != 0, isMainThread && forProcess&^threadBound != 0:
		c.Finish(0, errRestart)
	case !isMainThread && isStopped(process):
		c.Finish(0, errRestart) // the parent hears of a stop only when the last thread has stopped
	case forProcess != 0 && time.Since(c.signalSince) >= signalPatience:
		c.Finish(0, unix.EINTR) // nothing shows which thread the kernel has chosen
	default:
		return false
	}
	return true
}
