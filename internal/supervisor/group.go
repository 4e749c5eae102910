package supervisor

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// deliveryTime is how long a thread may take to begin handling a signal.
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

// forget drops the signals that have been sent so far.
func (g *groupSignals) forget() {
	g.catchUp()
	clear(g.unreported)
}

// catchUp notes the signals that have been sent so far.
func (g *groupSignals) catchUp() {
	awaitDelivery()
	for len(g.incoming) > 0 {
		g.note(<-g.incoming)
	}
}

// wentToGroup reports whether the supervisor too has got a signal that the
// launcher reports. The kernel signals a group's newest members first.
func (g *groupSignals) wentToGroup(sig unix.Signal) bool {
	g.catchUp()
	if g.unreported[sig] == 0 {
		time.Sleep(deliveryTime)
		g.catchUp()
	}
	if g.unreported[sig] == 0 {
		return false
	}
	g.unreported[sig]--
	return true
}
