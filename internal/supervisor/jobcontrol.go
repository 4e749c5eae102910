package supervisor

import (
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// passOn gives the command, or after it its orphans, a signal that the launcher
// has got, unless they have got it already.
func (t *processTree) passOn(sig unix.Signal) {
	toGroup := t.group.wentToGroup(sig)
	if t.commandPID != 0 {
		deliver(t.commandPID, sig, toGroup && !t.mayHaveMissed(sig))
		return
	}
	if sig == unix.SIGINT || sig == unix.SIGTERM {
		t.endAll(grace)
		return
	}
	if isStopSignal(sig) {
		t.noteStop(sig) // there is no command to follow, and daemons go on
		return
	}
	if sig == unix.SIGCONT {
		t.noteContinue()
	}
	for _, pid := range children() {
		deliver(pid, sig, toGroup)
	}
}

// mayHaveMissed reports whether a signal for the group may be from before the fork:
// a thread of ours can have been slow to handle it. If the signal would have ended
// the command, passing it on does no harm.
func (t *processTree) mayHaveMissed(sig unix.Signal) bool {
	const slowest = 250 * time.Millisecond
	if time.Since(t.startedAt) > slowest || !slices.Contains(endingSignals, sig) {
		return false
	}
	caught := statusOf(t.commandPID).Number("SigCgt", 16)
	return caught&(1<<(sig-1)) == 0
}

// deliver signals a process. toGroup says that our process group has had the signal.
func deliver(pid int, sig unix.Signal, toGroup bool) {
	group, _ := unix.Getpgid(pid) // it is our child, so it exists
	switch {
	case toGroup && group == unix.Getpgrp():
		// It has the signal.
	case toGroup && group == pid:
		signalProcess(-group, sig) // but for us, this would be the group that got it
	default:
		signalProcess(pid, sig)
	}
}

// dropUnreported forgets the signals that the supervisor alone has got. But it
// passes SIGTERM on, which must end any process. A stopped launcher reports later.
func (t *processTree) dropUnreported() {
	if t.stoppedBy != 0 {
		t.group.overdue = time.After(reportTime)
		return
	}
	if t.group.unreported[unix.SIGTERM] > 0 {
		t.endAll(grace)
	}
	clear(t.group.unreported)
}

// noteStop has the launcher prepare to stop as the command has, so that the shell
// sees it. The supervisor sends the signal, and later SIGCONT, so that the two
// cannot arrive in the wrong order.
func (t *processTree) noteStop(sig unix.Signal) {
	if t.stoppedBy != 0 {
		return // it has run so briefly that the kernel did not tell
	}
	t.stoppedBy = sig
	t.server.suspendLeases()
	t.tellLauncher(message{kind: commandStopped, number: int(sig)})
}

func (t *processTree) noteContinue() {
	if t.stoppedBy == 0 {
		return
	}
	t.stoppedBy = 0
	if t.stoppedThread != 0 {
		_ = unix.Tgkill(t.launcher, t.stoppedThread, unix.SIGCONT) // it may have been killed
		t.stoppedThread = 0
	}
	t.tellLauncher(message{kind: commandContinued})
	t.server.resumeLeases()
}

func (t *processTree) tellLauncher(m message) {
	t.unanswered++
	t.control.send(m)
}

// noteCaughtUp acts only once the launcher knows the command's present state.
func (t *processTree) noteCaughtUp(deafThread int) {
	t.unanswered--
	if t.unanswered > 0 || t.stoppedBy == 0 || os.Getppid() != t.launcher {
		return
	}
	t.stoppedThread = deafThread
	signalProcess(t.launcher, t.stoppedBy)
}
