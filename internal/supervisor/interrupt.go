package supervisor

import (
	"os"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

// interrupted says that SIGINT has ended the command, or kept it from starting.
var interrupted atomic.Bool

// endedBy returns the status of a command that a signal has ended.
func endedBy(sig unix.Signal) int {
	interrupted.Store(sig == unix.SIGINT)
	return signalStatus + int(sig)
}

// PassOnInterrupt is for a program that has tidied up after Run, and is about to
// exit with the command's status. If Ctrl-C has ended the command, it dies of
// SIGINT too. A shell shows the same status, but ends a script only for that.
func PassOnInterrupt(status int) {
	if status != signalStatus+int(unix.SIGINT) || !interrupted.Load() || !inForeground() {
		return
	}
	restoreDefault(unix.SIGINT)
	signalProcess(os.Getpid(), unix.SIGINT)
	time.Sleep(time.Second) // another thread may be the one that takes it
}

func inForeground() bool {
	terminal, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(terminal)
	group, err := unix.IoctlGetUint32(terminal, unix.TIOCGPGRP)
	return err == nil && int(group) == unix.Getpgrp()
}
