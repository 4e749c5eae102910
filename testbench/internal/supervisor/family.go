package supervisor

import (
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// grace is how long a process has between SIGTERM and SIGKILL.
const grace = 10 * time.Second

var errBenchGone = errors.New("the bench has stopped, so the command was ended")

// family is the command and its orphans, which this process adopts: a host may
// let us read the memory of descendants only.
type family struct {
	signals, exits chan os.Signal
	warned         map[int]bool // sent SIGTERM
	killAt         time.Time
}

func newFamily() (*family, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	f := &family{signals: make(chan os.Signal, 8), exits: make(chan os.Signal, 1), warned: map[int]bool{}}
	signal.Notify(f.exits, unix.SIGCHLD)
	for _, sig := range []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(f.signals, sig)
		}
	}
	return f, nil
}

func (f *family) close() {
	signal.Stop(f.signals)
	signal.Stop(f.exits)
}

// wait returns the command's status once the last of its descendants has gone.
func (s *supervisor) wait(f *family, command int, thread *filteredThread, served <-chan error) (status int, err error) {
	var stopping <-chan time.Time
	stop := func() {
		if stopping == nil {
			stopping = time.Tick(retryInterval)
		}
	}
	for benchGone := s.benchGone; command != 0 || served != nil; {
		select {
		case <-f.exits:
			if code, ended := reap(command); ended {
				status, command = code, 0
				thread.end()
				if s.StopLeftovers {
					stop()
				}
			}
		case sig := <-f.signals:
			if command == 0 && (sig == unix.SIGINT || sig == unix.SIGTERM) {
				stop()
			} else {
				forward(sig.(unix.Signal), command)
			}
		case <-benchGone:
			benchGone, err = nil, errors.Join(err, errBenchGone)
			stop()
		case <-stopping:
			f.terminate()
		case failure := <-served:
			if failure == nil {
				defer f.bury()
			}
			served, err = nil, errors.Join(err, failure)
			stop()
		}
	}
	return status, err
}

// bury collects the children that were told to end. The filter's listener hangs
// up while the last is still exiting, before it can be reaped.
func (f *family) bury() {
	for pid := range f.warned {
		for {
			if _, err := unix.Wait4(pid, nil, 0, nil); !errors.Is(err, unix.EINTR) {
				break
			}
		}
	}
}

// reap collects the children that have ended, and returns the status of one.
func reap(wanted int) (status int, ended bool) {
	for {
		var how unix.WaitStatus
		switch pid, _ := unix.Wait4(-1, &how, unix.WNOHANG, nil); {
		case pid <= 0:
			return status, ended
		case pid == wanted && how.Signaled():
			status, ended = 128+int(how.Signal()), true
		case pid == wanted:
			status, ended = how.ExitStatus(), true
		}
	}
}

// forward passes a signal to the command or, after it, to what it has left.
func forward(sig unix.Signal, command int) {
	if sig == unix.SIGINT || sig == unix.SIGQUIT {
		if group, err := unix.IoctlGetUint32(0, unix.TIOCGPGRP); err == nil && int(group) == unix.Getpgrp() {
			return // the terminal has sent it to the command too
		}
	}
	targets := []int{command}
	if command == 0 {
		targets = children()
	}
	for _, pid := range targets {
		_ = unix.Kill(pid, sig) // it may just have ended
	}
}

// terminate asks each child once to end, and kills those that take too long.
// Their own children become ours, and have their turn next time.
func (f *family) terminate() {
	if f.killAt.IsZero() {
		f.killAt = time.Now().Add(grace)
	}
	for _, pid := range children() {
		if time.Now().After(f.killAt) {
			_ = unix.Kill(pid, unix.SIGKILL)
		} else if !f.warned[pid] {
			f.warned[pid] = true
			_ = unix.Kill(pid, unix.SIGTERM)
		}
	}
}

// children lists our children that are under the filter. A shell may have left
// us others, such as a process substitution.
func children() (pids []int) {
	unfiltered := readFields("/proc/self/status").number("Seccomp_filters", 10)
	dirs, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	for _, dir := range dirs {
		status := readFields(dir + "/status")
		if status.number("PPid", 10) == uint64(os.Getpid()) && status.number("Seccomp_filters", 10) > unfiltered {
			pid := int(status.number("Pid", 10))
			pids = append(pids, pid)
		}
	}
	return pids
}
