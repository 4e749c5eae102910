package supervisor

import (
	"os"
	"os/signal"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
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

const (
	// deliveryTime is how long the runtime may take to hand over a signal.
	deliveryTime = 30 * time.Millisecond
	// reportTime is how long the launcher may take to report one.
	reportTime = 2 * time.Second
)

// groupSignals tells a signal that was sent to the launcher alone from one sent to
// its process group, as by the terminal. The supervisor and the command are in
// that group, so they have then got it too.
type groupSignals struct {
	incoming chan os.Signal
	// unreported counts those that the supervisor has got, and the launcher has
	// not reported yet.
	unreported map[unix.Signal]int
	// overdue fires when the launcher should have reported them all.
	overdue <-chan time.Time
}

func newGroupSignals() *groupSignals {
	g := &groupSignals{incoming: make(chan os.Signal, signalBacklog), unreported: map[unix.Signal]int{}}
	catch(g.incoming, endingSignals)
	catch(g.incoming, quietSignals())
	catch(g.incoming, jobControlSignals)
	return g
}

func (g *groupSignals) note(sig os.Signal) {
	g.unreported[sig.(unix.Signal)]++
	g.overdue = time.After(reportTime)
}

// forget drops the signals that have come so far.
func (g *groupSignals) forget() {
	for len(g.incoming) > 0 {
		<-g.incoming
	}
	clear(g.unreported)
}

// wentToGroup reports whether the supervisor too has got a signal that the
// launcher reports. The kernel signals a group's newest members first.
func (g *groupSignals) wentToGroup(sig unix.Signal) bool {
	for g.unreported[sig] == 0 {
		pending := isPending(sig)
		select {
		case got := <-g.incoming:
			g.note(got)
		case <-time.After(deliveryTime):
			if !pending && len(g.incoming) == 0 {
				return false
			}
		}
	}
	g.unreported[sig]--
	return true
}

// isPending reports whether a signal waits for one of this process's threads to take it.
func isPending(sig unix.Signal) bool {
	status := seccomp.ReadFields("/proc/self/status")
	waiting := status.Number("ShdPnd", 16) &^ status.Number("SigBlk", 16)
	return waiting&(1<<(sig-1)) != 0
}
