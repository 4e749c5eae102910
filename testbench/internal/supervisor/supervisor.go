// Package supervisor gives an unmodified program the InfiniBand device files and
// the sysfs of a bench's node. A seccomp filter stops the few system calls that
// could concern them, and the supervisor answers those that do.
//
// It is plumbing only: what the files do is decided in the bench.
package supervisor

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/timeslice"
	"github.com/smad/smad/testbench/internal/umadsock"
)

// Options says what to run, and where.
type Options struct {
	SocketName string
	Node       string
	Command    []string
	// StopLeftovers ends the command's descendants when it exits. Otherwise
	// they are served until they end by themselves.
	StopLeftovers bool
	Log           *slog.Logger
}

// supervisor serves the calls of one process tree, one at a time.
type supervisor struct {
	Options
	listener  int
	home      *seat
	others    map[seatName]*seat
	devices   map[fileID]*device
	parked    []*call // blocking calls that cannot finish yet
	benchGone chan struct{}
	warned    bool // that a program's memory is out of reach
}

// Run runs the command and returns its exit status, as a shell gives it. It
// adopts and reaps every child of this process, and passes signals on to them.
func Run(o Options) (status int, err error) {
	s := &supervisor{Options: o, others: map[seatName]*seat{}, devices: map[fileID]*device{}, benchGone: make(chan struct{})}
	if s.home, err = openSeat(seatName{o.SocketName, o.Node}); err != nil {
		return 0, err
	}
	defer s.home.close()
	family, err := newFamily()
	if err != nil {
		return 0, err
	}
	defer family.close()

	var served chan error
	thread, err := newFilteredThread()
	defer thread.end()
	switch {
	case err == nil:
		s.listener, served = thread.listener, make(chan error, 1)
		go func() { served <- s.serve() }()
	case !errors.Is(err, unix.EBUSY) || os.Getenv(seatVariable) == "": // else we are nested
		return 0, fmt.Errorf("this host does not allow seccomp notification (%w): it needs Linux 5.19 or later, and a "+
			"container policy that permits it; run the program with ibsim-run instead", err)
	}
	pid, err := s.start(thread)
	if err != nil {
		if thread.end(); served != nil {
			err = errors.Join(err, <-served)
		}
		return 0, err
	}
	return s.wait(family, pid, thread, served)
}

// retryInterval is how often parked calls are looked at when nothing happens.
const retryInterval = 50 * time.Millisecond

// serve answers calls until no process is left under the filter.
func (s *supervisor) serve() error {
	defer unix.Close(s.listener)
	defer func() {
		for _, d := range s.devices {
			d.close()
		}
		for _, other := range s.others {
			other.close()
		}
	}()
	var fds []unix.PollFd
	var devices []*device
	var slice timeslice.Slice
	for benchGone := false; ; slice.Renew() {
		fds, devices = append(fds[:0], pollIn(s.listener), pollBench(s.home.sysfs)), devices[:0]
		for _, d := range s.devices {
			fds, devices = append(fds, unix.PollFd{Fd: int32(d.pipe)}, pollBench(d.File)), append(devices, d)
		}
		timeout := -1
		if len(s.parked) > 0 {
			timeout = int(retryInterval.Milliseconds())
		}
		if _, err := unix.Poll(fds, timeout); err != nil && !errors.Is(err, unix.EINTR) {
			return os.NewSyscallError("poll", err)
		}

		// Closes come first: the next call may open the same file again.
		for i, d := range devices {
			s.attend(d, fds[2+2*i].Revents != 0, fds[3+2*i].Revents != 0)
		}
		if fds[1].Revents != 0 {
			s.home.sysfs.Update()
		}
		s.retryParked()
		switch events := fds[0].Revents; {
		case events&unix.POLLIN != 0:
			s.receive()
		case events&unix.POLLHUP != 0:
			return nil
		}
		if s.home.sysfs.Broken() && !benchGone {
			benchGone = true
			close(s.benchGone)
		}
	}
}

func pollIn(fd int) unix.PollFd { return unix.PollFd{Fd: int32(fd), Events: unix.POLLIN} }

func pollBench(f *umadsock.File) unix.PollFd {
	if f.Broken() {
		return pollIn(-1)
	}
	return pollIn(f.Descriptor())
}

func (s *supervisor) attend(d *device, closed, news bool) {
	switch {
	case closed:
		d.close()
		delete(s.devices, d.id)
	case news:
		d.Update()
		d.showReadiness()
	}
}

func (s *supervisor) receive() {
	if c, ok := receiveCall(s.listener); ok && !s.answer(c) {
		s.parked = append(s.parked, c)
	}
}

// retryParked finishes the parked calls that can, or that a signal interrupts.
func (s *supervisor) retryParked() {
	parked := s.parked[:0]
	for _, c := range s.parked {
		due := time.Since(c.triedAt) >= retryInterval
		switch {
		case !due && (c.awaits == nil || !c.awaits.Readable()):
		case !c.alive() || c.interrupt() || s.answer(c):
			continue
		}
		parked = append(parked, c)
	}
	s.parked = parked
}

// The outcomes of a handler, besides a result or an errno.
var (
	errNotOurs = errors.New("for the kernel to carry out")
	errBlocks  = errors.New("to be tried again")
)

// answer reports whether it has finished the call.
func (s *supervisor) answer(c *call) bool {
	result, err := s.handle(c)
	switch {
	case errors.Is(err, errBlocks):
		c.triedAt = time.Now()
		return false
	case errors.Is(err, errNotOurs):
		c.proceed()
	default:
		c.finish(result, err)
	}
	return true
}

func (s *supervisor) handle(c *call) (int, error) {
	switch c.Number {
	case unix.SYS_READ, unix.SYS_WRITE, unix.SYS_IOCTL:
		return s.onDescriptor(c)
	}
	return s.onPath(c, pathCalls[c.Number])
}
