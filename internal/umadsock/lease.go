package umadsock

import (
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
	"github.com/smad/smad/internal/timeslice"
)

// A lease ends after leaseIdle without a call, and after leaseTime or
// leaseCalls in any case. Until then the client does nothing else.
const (
	leaseIdle  = 5 * time.Millisecond
	leaseTime  = 100 * time.Millisecond
	leaseCalls = 4096
)

// Why a lease hands a call back.
const (
	errForClient  = unix.ENOSYS
	errOutOfSight = unix.ESRCH // the server cannot tell that the file is one of its own
	errNoMemory   = unix.EPERM // the server may not reach the caller's memory
)

// lease is a time in which the server receives a client's stopped calls itself.
// Waking another process costs more than all the rest of an SMP, whereas the
// kernel switches straight from a stopped caller to the listener and back.
//
// The request's body is a read or write that the client has received. The
// listener comes along, and perhaps the caller's /proc/PID/mem. The reply's body
// is the first call that was not answered, if there is one.
type lease struct {
	*session
	call       seccomp.Call
	waiter     seccomp.Waiter
	progressed atomic.Bool // a call has been answered since the last look
	vectors    [leaseBuffers]unix.RemoteIovec
	sizes      [leaseBuffers]int
	data       []byte // of the call that is being answered
}

func (s *session) lease(firstCall []byte) ([]byte, error) {
	l := &lease{session: s}
	notification := seccomp.Bytes(&l.call.Notification)
	if !s.server.options.Leases || len(firstCall) != len(notification) {
		return nil, unix.EINVAL
	}
	copy(notification, firstCall)
	listener, err := s.rights.take()
	if err != nil {
		return firstCall, errOutOfSight
	}
	defer unix.Close(listener)
	l.call.Listener = seccomp.Listener(listener)
	if memory, err := s.rights.take(); err == nil {
		s.keepMemory(l.call.Thread, memory)
	}

	defer l.end()
	if err := l.run(); err != nil {
		return notification, err
	}
	return nil, nil
}

func (l *lease) run() error {
	ended := make(chan struct{})
	defer close(ended)
	go l.watch(l.pipes(), ended)
	firstID := l.call.ID
	var slice timeslice.Slice
	for {
		if err := l.answer(); err != nil {
			return err
		}
		l.progressed.Store(true)
		slice.Renew()
		if l.call.ID-firstID >= leaseCalls || !l.waiter.Receive(&l.call) {
			return nil
		}
	}
}

func (l *lease) pipes() []unix.PollFd {
	var pipes []unix.PollFd
	for _, f := range l.files {
		pipes = append(pipes, unix.PollFd{Fd: int32(f.writeEnd)})
	}
	return pipes
}

// watch ends the lease when it is idle or old, or when a program that held a file
// has gone, since the client must act on that.
func (l *lease) watch(pipes []unix.PollFd, ended <-chan struct{}) {
	began := time.Now()
	ticker := time.NewTicker(leaseIdle)
	defer ticker.Stop()
	over := false
	for {
		select {
		case <-ended:
			return
		case <-ticker.C:
		}
		closed, _ := unix.Poll(pipes, 0)
		idle := !l.progressed.Swap(false)
		over = over || idle || closed > 0 || time.Since(began) >= leaseTime
		if over {
			l.waiter.Cancel()
		}
	}
}

func (l *lease) end() {
	for _, f := range l.files {
		f.closeReadEnd()
	}
	for _, t := range l.threads {
		clear(t.files)
	}
}
