package supervisor

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
)

const (
	// grace is how long a process has between SIGTERM and SIGKILL.
	grace = 10 * time.Second
	// endInterval is how often the processes that are to end are looked for.
	endInterval = 50 * time.Millisecond
)

// processTree is the command and its orphans, which the supervisor adopts: a host
// may let it read the memory of descendants only.
type processTree struct {
	job
	server   *server
	control  *channel
	launcher int
	group    *groupSignals
	changes  chan os.Signal // SIGCHLD

	commandPID int // 0 once it has exited
	startedAt  time.Time
	ended      message     // how it has exited
	failure    error       // why it could not go on
	stoppedBy  unix.Signal // 0 unless the command is stopped

	unanswered    int // messages that the launcher has not caught up with
	stoppedThread int // the launcher's deaf thread while we have stopped it, or 0

	// Once all are to end.
	ending <-chan time.Time
	killAt time.Time
	asked  map[int]bool // sent SIGTERM
}

func newProcessTree(j job, control *channel) (*processTree, error) {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return nil, os.NewSyscallError("prctl", err)
	}
	t := &processTree{
		job:      j,
		control:  control,
		launcher: os.Getppid(),
		group:    newGroupSignals(),
		changes:  make(chan os.Signal, 1),
		asked:    map[int]bool{},
	}
	signal.Notify(t.changes, unix.SIGCHLD)
	return t, nil
}

// start starts the command.
func (t *processTree) start(thread *filteredThread) error {
	home := t.server.home.conn
	if home.OmniPath && home.ManagerDir != "" {
		args := append([]string{mountHelperName, home.ManagerDir, t.path}, t.command...)
		err := t.spawn(thread, thisProgram, args, mountNamespace())
		if err == nil {
			return nil
		}
		t.server.warn("%s: %v", noMountsWarning, err)
	} else if home.OmniPath && t.server.home.target.Bench != "" {
		t.server.warn("the bench cannot make a folder in its TMPDIR, so opa-fm would use the host's %s", managerDir)
	}
	return t.spawn(thread, t.path, t.command, syscall.SysProcAttr{})
}

func (t *processTree) spawn(thread *filteredThread, path string, args []string, sys syscall.SysProcAttr) (err error) {
	sys.Pdeathsig = syscall.SIGKILL // without the supervisor, it could not even open a file
	thread.do(func() {
		t.commandPID, err = syscall.ForkExec(path, args, &syscall.ProcAttr{Env: os.Environ(), Files: standardFiles, Sys: &sys})
	})
	t.startedAt = time.Now()
	return err
}

// wait returns the last message for the launcher, once the last process has gone.
func (t *processTree) wait() message {
	incoming := t.control.incoming
	serverFailed := t.server.failed
	for {
		select {
		case <-t.changes:
			if !t.reap() {
				return t.result()
			}
		case m, ok := <-incoming:
			if !ok {
				incoming = nil
				t.endAll(0)
			}
			t.obey(m)
		case sig := <-t.group.incoming:
			t.group.note(sig)
		case <-t.group.overdue:
			t.dropUnreported()
		case err := <-serverFailed:
			serverFailed = nil
			t.failure = err
			t.endAll(grace)
		case <-t.ending:
			t.endChildren()
		}
	}
}

func (t *processTree) result() message {
	if t.failure != nil {
		return failure(t.failure)
	}
	return t.ended
}

func (t *processTree) obey(m message) {
	switch m.kind {
	case signalled:
		t.passOn(unix.Signal(m.number))
	case caughtUp:
		t.noteCaughtUp(m.number)
	case endAll:
		t.endAll(grace)
	}
}

// reap collects the news of the children, and reports whether to go on waiting.
// A nested supervisor leaves the command's orphans to the outer one.
func (t *processTree) reap() bool {
	for {
		var how unix.WaitStatus
		pid, err := unix.Wait4(-1, &how, unix.WNOHANG|unix.WUNTRACED|unix.WCONTINUED, nil)
		switch {
		case errors.Is(err, unix.ECHILD):
			return false
		case pid == 0:
			return t.commandPID != 0 || !t.nested || t.ending != nil
		case pid == t.commandPID:
			t.commandChanged(how)
		}
	}
}

func (t *processTree) commandChanged(how unix.WaitStatus) {
	if how.Stopped() {
		t.noteStop(how.StopSignal())
		return
	}
	t.noteContinue()
	if how.Continued() {
		return
	}
	t.commandPID = 0
	t.ended = message{kind: exited, number: how.ExitStatus()}
	if how.Signaled() {
		t.ended = message{kind: killed, number: int(how.Signal())}
	}
	if t.stopLeftovers {
		t.endAll(grace)
	}
}

// endAll asks every process to end, and kills those that are left after a time.
func (t *processTree) endAll(patience time.Duration) {
	killAt := time.Now().Add(patience)
	if t.ending == nil || killAt.Before(t.killAt) {
		t.killAt = killAt
	}
	if t.ending == nil {
		t.ending = time.Tick(endInterval)
	}
}

// endChildren asks each child once. Their own children become ours, and have
// their turn next time.
func (t *processTree) endChildren() {
	for _, pid := range children() {
		if time.Now().After(t.killAt) {
			signalProcess(pid, unix.SIGKILL)
		} else if !t.asked[pid] {
			t.asked[pid] = true
			signalProcess(pid, unix.SIGTERM)
			// opensm handles SIGCONT too, so a needless one could fail a call of its way out with EINTR.
			if isStopped(pid) {
				signalProcess(pid, unix.SIGCONT)
			}
		}
	}
}

func signalProcess(pid int, sig unix.Signal) {
	_ = unix.Kill(pid, sig) // it may just have ended
}

func children() []int {
	var pids []int
	dirs, _ := filepath.Glob("/proc/[0-9]*") // the pattern is valid
	for _, dir := range dirs {
		status := seccomp.ReadFields(dir + "/status")
		if status.Number("PPid", 10) == uint64(os.Getpid()) {
			pids = append(pids, int(status.Number("Pid", 10)))
		}
	}
	return pids
}

// statusOf takes the ID of a thread, or of a process for its main thread.
func statusOf(id int) seccomp.Fields { return seccomp.ReadFields(fmt.Sprintf("/proc/%d/status", id)) }

func isStopped(pid int) bool { return strings.HasPrefix(statusOf(pid).Text("State"), "T") }
