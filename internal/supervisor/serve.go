package supervisor

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
	"github.com/smad/smad/internal/timeslice"
)

// server answers the stopped calls of one process tree, one at a time.
type server struct {
	listener seccomp.Listener
	rules    map[uint32]rule
	control  *channel
	// failed receives why the command cannot go on.
	failed chan error
	// done is closed when no process is left, and every file is closed.
	done chan struct{}

	home       *node
	nodes      []*node // those with a connection, oldest first
	lastNodeID uint32
	anyNested  bool               // some process may be on another node than home
	devices    map[uint64]*device // by the inode of the pipe
	parked     []*call            // calls that cannot finish yet
	// stalled says that a node's server is slow to reply, so calls that need one must wait.
	stalled bool

	sysfsStat     unix.Stat_t // of /sys, as a pattern for the node's files
	anyOpened     bool        // some process has opened a file or folder of a node
	anyVirtualCWD bool        // some process has changed into a folder of a node
	warnedMemory  bool

	leasing, leasesSuspended atomic.Bool
}

// call is a stopped call, in the hands of a server.
type call struct {
	seccomp.Call
	*server

	// For one that is parked.
	triedAt time.Time
	// metStall says that it was last tried while a reply was overdue.
	metStall bool
	// signalSince is since when its process has had a signal that no thread has taken.
	signalSince time.Time
	// readEnd is that of the pipe which it waits to read, or nil.
	readEnd *os.File
}

// The outcomes of answering a call, besides a result or an errno.
var (
	errNotOurs  = errors.New("for the kernel to carry out")
	errBlocks   = errors.New("to be tried again")
	errAnswered = errors.New("finished already")
)

func newServer(homeName string, control *channel) (*server, error) {
	s := &server{
		listener: noListener,
		rules:    allRules(),
		control:  control,
		failed:   make(chan error, 1),
		done:     make(chan struct{}),
		devices:  map[uint64]*device{},
	}
	if unix.Stat("/sys", &s.sysfsStat) != nil {
		s.sysfsStat = unix.Stat_t{} // a container may have none
	}
	var err error
	s.home, err = s.connect(homeName)
	return s, err
}

func (s *server) warn(format string, args ...any) {
	s.control.send(message{kind: warning, text: fmt.Sprintf(format, args...)})
}

func (s *server) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}

// serve answers calls until no process is left under the filter. It calls begin
// before it answers any.
func (s *server) serve(begin func()) {
	defer close(s.done)
	var slice timeslice.Slice
	var next *call
	for {
		slice.Renew()
		listenerEvents := s.poll(next == nil)
		s.retryParked()
		switch {
		case next != nil:
			next = s.answerOrLease(next)
		case listenerEvents&unix.POLLIN != 0:
			begin()
			next = s.answerOrLease(s.receive())
		case listenerEvents&unix.POLLHUP != 0:
			s.disconnectAll()
			return
		}
	}
}

// poll waits, if asked to, until there is something to do. It acts on closed files
// and lost connections, which come before the next call: that may open the same
// file again. It returns the listener's events.
func (s *server) poll(wait bool) int16 {
	fds := []unix.PollFd{pollIn(int(s.listener))}
	var actions []func()
	for _, d := range s.devices {
		fds = append(fds, unix.PollFd{Fd: int32(d.pipe)})
		actions = append(actions, func() { s.closeDevice(d) })
	}
	for _, n := range s.nodes {
		fds = append(fds, pollIn(n.conn.Descriptor()))
		actions = append(actions, func() { s.lose(n) })
	}
	for _, c := range s.parked {
		if c.readEnd != nil {
			fds = append(fds, pollIn(int(c.readEnd.Fd())))
			actions = append(actions, func() { c.triedAt = time.Time{} })
		}
	}
	if _, err := unix.Poll(fds, s.pollTimeout(wait)); err != nil && !errors.Is(err, unix.EINTR) {
		s.fail(os.NewSyscallError("poll", err))
		time.Sleep(retryInterval)
	}
	for i, act := range actions {
		if fds[i+1].Revents != 0 {
			act()
		}
	}
	return fds[0].Revents
}

func (s *server) pollTimeout(wait bool) int {
	const forever = -1
	switch {
	case !wait, slices.ContainsFunc(s.parked, (*call).isDue):
		return 0
	case len(s.parked) > 0:
		return int(retryInterval.Milliseconds())
	}
	return forever
}

func pollIn(fd int) unix.PollFd { return unix.PollFd{Fd: int32(fd), Events: unix.POLLIN} }

// receive returns nil if a signal has taken the caller away meanwhile.
func (s *server) receive() *call {
	c := &call{server: s}
	if !s.listener.Receive(&c.Call) {
		return nil
	}
	return c
}

// answer finishes a call, or parks it.
func (c *call) answer() {
	result, err := c.rules[c.Number].answer(c)
	switch {
	case errors.Is(err, errBlocks):
		c.triedAt = time.Now()
		c.metStall = c.stalled
		c.parked = append(c.parked, c)
		return
	case errors.Is(err, errNotOurs):
		c.Proceed()
	case !errors.Is(err, errAnswered):
		c.Finish(result, err)
	}
	c.stopWaiting()
}

// serveWithout answers the calls that need no node until a connection has a reply.
// So a bench that is stopped holds up only those who use it, and one that runs
// under the filter can work on its reply.
func (s *server) serveWithout(connection int) {
	s.stalled = true
	defer func() { s.stalled = false }()
	fds := []unix.PollFd{pollIn(connection), pollIn(int(s.listener))}
	for {
		if _, err := unix.Poll(fds, int(retryInterval.Milliseconds())); err != nil {
			return // the connection will report the stall again
		}
		if fds[0].Revents != 0 || fds[1].Revents&unix.POLLHUP != 0 {
			return
		}
		s.retryParked()
		if fds[1].Revents&unix.POLLIN == 0 {
			continue
		}
		if c := s.receive(); c != nil {
			c.answer()
		}
	}
}
