package supervisor

import (
	"os"
	"os/signal"
	"runtime"
	"slices"
	"sync"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// signalBacklog is how many signals may wait to be passed on.
const signalBacklog = 64

// jobControlSignals are passed on, and end no process.
var jobControlSignals = []unix.Signal{unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU, unix.SIGCONT, unix.SIGWINCH}

// endingSignals are passed on, and would end a Go program.
var endingSignals = []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM}

// quietSignals returns the others that are passed on, which a Go program ignores:
// all that one process sends another, but for those that the Go runtime or the
// C library keeps for itself.
func quietSignals() []unix.Signal {
	const firstRealTime unix.Signal = 35
	const lastRealTime unix.Signal = 64
	signals := []unix.Signal{unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM, unix.SIGVTALRM, unix.SIGIO, unix.SIGPWR}
	for sig := firstRealTime; sig <= lastRealTime; sig++ {
		signals = append(signals, sig)
	}
	return signals
}

func isStopSignal(sig unix.Signal) bool {
	return sig == unix.SIGTSTP || sig == unix.SIGTTIN || sig == unix.SIGTTOU
}

// ignoredAtStart lists the signals that this process inherited as ignored, as
// under nohup. It is made before any handler can hide that.
var ignoredAtStart = findIgnored()

func findIgnored() []unix.Signal {
	var ignored []unix.Signal
	for _, sig := range []unix.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGTSTP, unix.SIGTTIN, unix.SIGTTOU} {
		if isIgnored(sig) {
			ignored = append(ignored, sig)
		}
	}
	return ignored
}

// catch sends the signals that are not ignored to a channel.
func catch(to chan<- os.Signal, signals []unix.Signal) {
	for _, sig := range signals {
		if !slices.Contains(ignoredAtStart, sig) {
			signal.Notify(to, sig)
		}
	}
}

// unheard is a channel that nobody reads.
var unheard = make(chan os.Signal, 1)

// release undoes catch. The runtime takes two thread switches to let go of each
// signal, so those stay caught for which that makes no difference.
func release(to chan<- os.Signal) {
	catch(unheard, quietSignals())
	signal.Stop(to)
}

// signalAction is the kernel's struct sigaction, which is no larger on any CPU.
// It starts with the handler, and all zeros are the default action.
type signalAction [8]uintptr

// swapAction installs an action unless it is nil, and returns the old one.
func swapAction(sig unix.Signal, action *signalAction) *signalAction {
	const maskSize = 8
	old := new(signalAction)
	// It fails only for SIGSTOP, whose action is the default anyway.
	_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(sig), uintptr(unsafe.Pointer(action)), uintptr(unsafe.Pointer(old)), maskSize, 0, 0)
	return old
}

func isIgnored(sig unix.Signal) bool {
	const ignore = 1 // SIG_IGN
	return swapAction(sig, nil)[0] == ignore
}

// restoreDefault gives a signal its default action until undo is called. The Go
// runtime never gives up a stop signal that it has once caught.
func restoreDefault(sig unix.Signal) (undo func()) {
	old := swapAction(sig, new(signalAction))
	return func() { swapAction(sig, old) }
}

// awaitDelivery returns when the signals that this process has been sent are in
// their channels, however busy the machine is. It misses only one that a thread has
// just taken from the kernel, and has not yet begun to handle.
func awaitDelivery() {
	const patience = 2 * time.Second // for one that every thread blocks
	began := time.Now()
	for anyPending() && time.Since(began) < patience {
		time.Sleep(time.Millisecond)
	}
	// Stop waits until the runtime has handed over every signal that it holds.
	spare := make(chan os.Signal, 1)
	signal.Notify(spare, unix.SIGCONT)
	signal.Stop(spare)
}

// anyPending reports whether a signal waits for one of this process's threads to take it.
func anyPending() bool { return statusOf(os.Getpid()).Number("ShdPnd", 16) != 0 }

// deafThread returns the ID of a thread that blocks SIGCONT. One that is sent to that
// thread continues the launcher, but is not caught. So the supervisor's own does not
// come back to it, to continue a command that has stopped again.
var deafThread = sync.OnceValue(func() int {
	id := make(chan int)
	go func() {
		runtime.LockOSThread()
		var blocked unix.Sigset_t
		blocked.Val[0] = 1 << (unix.SIGCONT - 1)
		_ = unix.PthreadSigmask(unix.SIG_BLOCK, &blocked, nil) // cannot fail with these arguments
		id <- unix.Gettid()
		select {}
	}()
	return <-id
})
