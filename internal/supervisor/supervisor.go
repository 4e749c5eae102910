package supervisor

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// closeTime is how long a server has to let go of the command's files.
const closeTime = time.Second

// supervise is the supervisor's main function.
func supervise(j job) {
	_ = os.WriteFile("/proc/self/comm", []byte(supervisorName), 0) // or else top shows "exe"
	unix.CloseOnExec(j.control)
	control := newChannel(j.control)
	last := runJob(j, control)
	control.send(last)
}

func failure(err error) message { return message{kind: failed, text: err.Error()} }

// runJob returns the last message for the launcher.
func runJob(j job, control *channel) message {
	processes, err := newProcessTree(j, control)
	if err != nil {
		return failure(err)
	}
	s, err := connectOrGiveUp(control)
	if err != nil {
		return failure(err)
	}
	thread, err := newFilteredThread()
	processes.nested = j.nested && errors.Is(err, unix.EBUSY)
	if err != nil && !processes.nested {
		return failure(fmt.Errorf("this host does not allow seccomp notification (%w): it needs Linux 5.19 or later, "+
			"and a container policy that permits it; run the program with ibsim-run instead", err))
	}
	s.listener = thread.listener
	processes.server = s
	// A signal for the group before the fork misses the command, and must be passed
	// on. One just after it then comes twice, but before the command has got anywhere.
	noteForked := sync.OnceFunc(processes.group.forget)
	go s.serve(noteForked)

	control.send(message{kind: ready})
	if m := <-control.incoming; m.kind != startCommand {
		return failure(errLauncherGone)
	}
	if err := processes.start(thread); err != nil {
		errno, _ := errors.AsType[syscall.Errno](err)
		return message{kind: notStarted, number: int(errno)}
	}
	noteForked()
	last := processes.wait()
	thread.end()
	if !processes.nested {
		select {
		case <-s.done:
		case <-time.After(closeTime):
		}
	}
	return last
}

var errLauncherGone = errors.New("smad exec has been killed")

// connectOrGiveUp waits for the node's server for as long as the launcher lives.
func connectOrGiveUp(control *channel) (*server, error) {
	var s *server
	var err error
	connected := make(chan struct{})
	go func() {
		defer close(connected)
		s, err = newServer(os.Getenv(nodeVariable), control)
	}()
	select {
	case <-connected:
		return s, err
	case <-control.incoming:
		return nil, errLauncherGone
	}
}
