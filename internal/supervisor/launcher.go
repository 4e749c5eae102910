// Package supervisor gives an unmodified program the InfiniBand device files and
// the sysfs of a node. A seccomp filter stops the few system calls that could
// concern them, and the supervisor answers those that do.
//
// It takes two processes. The launcher, which calls Run, stands in for the
// command towards the shell: it gets the signals, and stops when the command
// does. Its child, the supervisor, starts the command and never stops, so the
// command's other processes are served meanwhile.
package supervisor

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/umadsock"
)

// Options says what to run, and where.
type Options struct {
	Target  umadsock.Target
	Command []string
	// StopLeftovers ends the command's descendants when it exits. Otherwise
	// they are served until they end by themselves.
	StopLeftovers bool
	// Cancel, if it is closed before the command starts, keeps it from starting.
	Cancel <-chan struct{}
	// Stop, once it is closed, ends the command and its descendants.
	Stop <-chan struct{}
	Log  *slog.Logger
}

// signalStatus is what a shell adds to the number of a fatal signal.
const signalStatus = 128

// launcher is the process that calls Run.
type launcher struct {
	Options
	supervisor int
	control    *channel
	signals    chan os.Signal
	warnings   *warnings
	// resume gives a stop signal its handler back.
	resume func()
}

// Run runs the command and returns its exit status, as a shell gives it. It
// passes this process's signals on. If the command cannot be started, the error
// is an *exec.Error.
func Run(o Options) (status int, err error) {
	l := &launcher{Options: o, signals: make(chan os.Signal, signalBacklog), resume: func() {}}
	catch(l.signals, endingSignals)
	defer release(l.signals)
	path, err := exec.LookPath(o.Command[0])
	if err != nil {
		return 0, err
	}
	if err := l.startSupervisor(path); err != nil {
		return 0, fmt.Errorf("start the supervisor: %w", err)
	}
	defer l.control.close()
	catch(l.signals, quietSignals()) // this takes a while, in which the supervisor starts
	l.warnings = newWarnings(o.Log)
	defer l.warnings.close()

	if sig := l.awaitReady(); sig != 0 {
		_ = unix.Kill(l.supervisor, unix.SIGKILL) // it is our child, so it exists
		l.reapSupervisor()
		return endedBy(sig), nil
	}
	last, ok := l.relay()
	l.resume()
	how := l.reapSupervisor()
	if ok {
		return l.result(last)
	}
	if how.Signaled() && how.Signal() != unix.SIGKILL {
		return endedBy(how.Signal()), nil // our whole group got it before it was ready
	}
	return 0, errors.New("the supervisor has died, and the command with it")
}

func (l *launcher) startSupervisor(path string) error {
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ends[1])
	// The supervisor inherits its end where it is, since a lower number may be
	// one that the command is meant to inherit.
	_, err = unix.FcntlInt(uintptr(ends[1]), unix.F_SETFD, 0)
	if err == nil {
		j := job{
			control:       ends[1],
			stopLeftovers: l.StopLeftovers,
			nested:        os.Getenv(nodeVariable) != "",
			path:          path,
			command:       l.Command,
		}
		attributes := &syscall.ProcAttr{Env: environmentFor(l.Target), Files: standardFiles}
		l.supervisor, err = syscall.ForkExec(thisProgram, j.arguments(), attributes)
	}
	if err != nil {
		_ = unix.Close(ends[0])
		return err
	}
	l.control = newChannel(ends[0])
	return nil
}

// awaitReady waits until the supervisor has something to say. It returns the
// signal that came first, or 0.
func (l *launcher) awaitReady() unix.Signal {
	select {
	case sig := <-l.signals:
		return sig.(unix.Signal)
	case <-l.Cancel:
	case <-l.Stop:
	case <-l.control.opened:
	}
	select {
	case sig := <-l.signals:
		return sig.(unix.Signal)
	case <-l.Cancel:
		return unix.SIGTERM
	case <-l.Stop:
		return unix.SIGTERM
	default:
		return 0
	}
}

// relay returns the supervisor's last message, or false if it has died.
func (l *launcher) relay() (last message, ok bool) {
	m, ok := <-l.control.incoming // no signal may be reported before the command is started
	for ok && !m.kind.isLast() {
		l.obey(m)
		m, ok = l.awaitMessage()
	}
	return m, ok
}

// awaitMessage reports signals until the supervisor says something.
func (l *launcher) awaitMessage() (message, bool) {
	for {
		select {
		case sig := <-l.signals:
			l.report(sig)
		case <-l.Stop:
			l.Stop = nil
			l.control.send(message{kind: endAll})
		case m, ok := <-l.control.incoming:
			return m, ok
		}
	}
}

func (l *launcher) report(sig os.Signal) {
	l.control.send(message{kind: signalled, number: int(sig.(unix.Signal))})
}

// reportAll reports the signals that have been sent so far.
func (l *launcher) reportAll() {
	awaitDelivery()
	for len(l.signals) > 0 {
		l.report(<-l.signals)
	}
}

func (l *launcher) obey(m message) {
	switch m.kind {
	case ready:
		catch(l.signals, jobControlSignals)
		l.control.send(message{kind: startCommand})
	case warning:
		l.warnings.add(m.text)
	case commandStopped:
		l.resume()
		l.reportAll() // or the group's signal would stop us unreported
		l.resume = restoreDefault(unix.Signal(m.number))
		l.control.send(message{kind: caughtUp, number: deafThread()})
	case commandContinued:
		l.resume()
		l.resume = func() {}
		l.control.send(message{kind: caughtUp, number: deafThread()})
	}
}

func (l *launcher) result(last message) (status int, err error) {
	switch last.kind {
	case notStarted:
		return 0, &exec.Error{Name: l.Command[0], Err: unix.Errno(last.number)}
	case killed:
		return endedBy(unix.Signal(last.number)), nil
	case failed:
		return 0, errors.New(last.text)
	}
	return last.number, nil
}

func (l *launcher) reapSupervisor() unix.WaitStatus {
	var how unix.WaitStatus
	for {
		if _, err := unix.Wait4(l.supervisor, &how, 0, nil); !errors.Is(err, unix.EINTR) {
			return how
		}
	}
}
