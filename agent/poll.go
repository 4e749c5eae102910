package agent

import (
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// maxEventsPerPoll keeps a device whose events never end from starving SMPs.
const maxEventsPerPoll = 1024

// Poll does the work that no SMP asks for: it drops the links that waited for a
// reply to leave, takes the device's events, and expires leases. It reports
// whether it wrote a trap into p, whose MAD needs a capacity of
// attrs.MaxMADSize. Call it until it returns false.
func (a *Agent) Poll(now time.Duration, p *hw.Packet) bool {
	for _, c := range a.afterReply {
		if err := a.control(c.port, c.command); err != nil {
			a.fail(now, err)
		}
	}
	a.afterReply = a.afterReply[:0]
	a.takeEvents(now)

	if now < a.retryAt {
		return false
	}
	for i := range a.ends {
		n, sent := a.endNum(i), false
		err := a.expireLease(now, n)
		if err == nil {
			sent, err = a.nextTrap(now, n, p)
		}
		if err != nil {
			a.fail(now, err)
			a.retryAt = now + errorInterval
		}
		if sent {
			return true
		}
	}
	return false
}

func (a *Agent) takeEvents(now time.Duration) {
	for range maxEventsPerPoll {
		e, ok := a.dev.NextEvent()
		if a.moreEvents = ok; !ok {
			return
		}
		if err := a.onEvent(&e); err != nil {
			a.fail(now, err)
		}
	}
}

// NextWake returns when Poll must next be called, unless a packet or an event
// comes first. The time may be in the past. An idle agent returns false.
func (a *Agent) NextWake() (at time.Duration, ok bool) {
	if a.moreEvents || len(a.afterReply) > 0 {
		return 0, true
	}
	consider := func(t time.Duration, pending bool) {
		if pending && (!ok || t < at) {
			at, ok = t, true
		}
	}
	for i := range a.ends {
		end := &a.ends[i]
		consider(end.guard.Expiry())
		if end.traps.Len() > 0 {
			// On an error the interval is the shortest, and Poll reports it.
			p, _ := a.dev.Port(a.endNum(i))
			consider(end.traps.Due(traps.Interval(p.SubnetTimeout)))
		}
	}
	return max(at, a.retryAt), ok
}
