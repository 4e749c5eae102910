package agent

import (
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// maxEventsPerPoll keeps a device whose events never end from starving SMPs.
const maxEventsPerPoll = 1024

// Poll does the work that no MAD asks for: it drops the links that waited for a
// reply to leave, takes the device's events, and expires leases. It reports
// whether it wrote a trap into p, whose MAD needs a capacity of
// attrs.MaxMADSize. Call it until it returns false, or again at NextWake.
func (a *Agent) Poll(now time.Duration, p *hw.Packet) bool {
	a.now = now
	if len(a.linkDrops) > 0 {
		a.dropLinks()
	}
	a.takeEvents()
	a.pollCounters()
	if now < a.retryAt {
		return false
	}
	for range a.ends {
		i := int(a.nextEnd)
		a.nextEnd++
		if int(a.nextEnd) == len(a.ends) {
			a.nextEnd = 0
		}
		if !a.ends[i].isIdle() && a.pollEndPort(a.endNum(i), p) {
			return true
		}
	}
	return false
}

// isIdle reports whether an end port has no timed work, which is so after nearly every MAD.
func (end *endPort) isIdle() bool {
	_, leaseRuns := end.guard.Expiry()
	if leaseRuns || end.service.stale || end.congestion != nil {
		return false
	}
	return end.backlog == nil || end.backlog.traps.Len() == 0 && !end.backlog.undo.pending
}

// pollEndPort does the timed work of end port n, and reports whether p holds its trap.
// A device that cannot be written must not hold back the traps, so each step stands alone.
func (a *Agent) pollEndPort(n attrs.PortNum, p *hw.Packet) bool {
	a.retryLater(a.finishUndo(n, &a.backlogOf(n).undo))
	a.retryLater(a.expireLease(n))
	if service := &a.end(n).service; service.stale {
		err := a.announceChanges(n)
		service.stale = err != nil
		a.retryLater(err)
	}
	sent, err := a.nextTrap(n, p)
	a.retryLater(err)
	return sent || a.pollCongestion(n, p)
}

// retryLater reports the error of timed work, if there is one, and puts that work off.
func (a *Agent) retryLater(err error) {
	if err != nil {
		a.fail(err)
		a.retryAt = a.now + errorInterval
	}
}

func (a *Agent) takeEvents() {
	for range maxEventsPerPoll {
		e, ok := a.dev.NextEvent()
		if !ok {
			a.checkEventDelivery()
			return
		}
		a.onEvent(e)
	}
	a.eventsDue = earliest{at: 0, pending: true}
}

// checkEventDelivery books another look at a device that has events, but could not deliver one.
func (a *Agent) checkEventDelivery() {
	a.eventsDue = earliest{}
	if a.eventFailer == nil {
		return
	}
	if err := a.eventFailer.EventErr(); err != nil {
		a.fail(fmt.Errorf("taking events: %w", err))
		a.eventsDue = earliest{at: a.now + errorInterval, pending: true}
	}
}

// NextWake returns when Poll must next be called, unless a packet or an event
// comes first. The time may be in the past. An idle agent returns false.
func (a *Agent) NextWake() (at time.Duration, ok bool) {
	var wake earliest
	for i := range a.ends {
		a.addEndPortWakes(&wake, a.endNum(i))
	}
	wake.at = max(wake.at, a.retryAt)
	wake.add(a.eventsDue.at, a.eventsDue.pending)
	if a.perf != nil {
		wake.add(a.perf.NextWake())
	}
	for _, drop := range a.linkDrops {
		wake.add(drop.at, true)
	}
	return wake.at, wake.pending
}

func (a *Agent) addEndPortWakes(wake *earliest, n attrs.PortNum) {
	end := a.end(n)
	wake.add(0, end.service.stale)
	wake.add(end.guard.Expiry())
	if owed := end.backlog; owed != nil {
		wake.add(0, owed.undo.pending)
		wake.add(a.trapDue(n, &owed.traps))
	}
	if cc := end.congestion; cc != nil {
		wake.add(0, cc.undo.pending)
		wake.add(cc.guard.Expiry())
		wake.add(a.trapDue(n, &cc.traps))
	}
}

// trapDue returns when a queue of end port n may next send, if it has a trap.
func (a *Agent) trapDue(n attrs.PortNum, queue *traps.Queue) (time.Duration, bool) {
	if queue.Len() == 0 {
		return 0, false
	}
	// On an error the interval is the shortest, and Poll reports it.
	p, _ := a.dev.Port(n)
	return queue.Due(traps.Interval(p.SubnetTimeout))
}

// earliest finds the first of several times.
type earliest struct {
	at      time.Duration
	pending bool
}

// add considers a time, if something is pending then.
func (e *earliest) add(at time.Duration, pending bool) {
	if pending && (!e.pending || at < e.at) {
		*e = earliest{at: at, pending: true}
	}
}
