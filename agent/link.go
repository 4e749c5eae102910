package agent

import (
	"fmt"
	"slices"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// linkDrop is a command that takes a link down, and has not been carried out yet.
type linkDrop struct {
	at      time.Duration // not before then, after the device has failed
	port    attrs.PortNum
	command hw.Command
	// promised says that its Set has been answered. Until then a failure cancels it.
	promised bool
}

// changeState gives port n a command for a new state, if c is not 0, and reports
// whether the device took it. One that drops a link that the reply may need waits for Poll.
func (a *Agent) changeState(r *request, n attrs.PortNum, c hw.Command) (bool, error) {
	if c == 0 {
		return false, nil
	}
	mustWait := false
	var err error
	if c.DropsLink() {
		mustWait, err = a.mayReplyThrough(r.packet, n)
		if err != nil {
			return false, err
		}
	}
	if mustWait {
		err = a.postponeDrop(n, c)
	} else {
		err = a.control(n, c)
	}
	return err == nil, r.noteField(err, "PortState")
}

// postponeDrop first asks whether the device has the command, since the reply
// will say that it has been carried out.
func (a *Agent) postponeDrop(n attrs.PortNum, c hw.Command) error {
	if checker, ok := hw.As[hw.CommandChecker](a.dev); ok {
		if err := checker.CheckCommand(n, c); err != nil {
			return err
		}
	}
	a.linkDrops = append(a.linkDrops, linkDrop{port: n, command: c})
	return nil
}

// settleLinkDrops ends a Set: the drops that it postponed are promised if it was
// answered, and forgotten if not. A port keeps only its last, so the list is
// bounded even if the caller never polls.
func (a *Agent) settleLinkDrops(answered bool) {
	for {
		i := slices.IndexFunc(a.linkDrops, func(d linkDrop) bool { return !d.promised })
		if i < 0 {
			return
		}
		drop := a.linkDrops[i]
		a.linkDrops = slices.Delete(a.linkDrops, i, i+1)
		if answered {
			a.cancelLinkDrop(drop.port)
			drop.promised = true
			a.linkDrops = append(a.linkDrops, drop)
		}
	}
}

// cancelLinkDrop forgets the drop that port n was promised, which something later replaces.
func (a *Agent) cancelLinkDrop(n attrs.PortNum) {
	a.linkDrops = slices.DeleteFunc(a.linkDrops, func(d linkDrop) bool { return d.promised && d.port == n })
}

// dropLinks carries out the drops that are due. The manager has been told that
// they happened, so one that fails is tried again until the device takes or refuses it.
func (a *Agent) dropLinks() {
	// From the end, since a drop that is done leaves the list.
	for i := len(a.linkDrops) - 1; i >= 0; i-- {
		drop := a.linkDrops[i]
		if a.now < drop.at {
			continue
		}
		err := a.control(drop.port, drop.command)
		if err == nil {
			err = a.commit()
		} else if asRefusal(err) != nil {
			a.cancelLinkDrop(drop.port)
			a.stateChanged(drop.port)
			a.announceLocalLinkChange() // the manager takes the link for down
		} else {
			a.linkDrops[i].at = a.now + errorInterval
		}
		if err != nil {
			a.fail(fmt.Errorf("taking port %d down: %w", drop.port, err))
		}
	}
}

// announceLocalLinkChange has a switch call its manager to a link that is not as
// the manager left it, although the device has latched no change.
func (a *Agent) announceLocalLinkChange() {
	if a.isSwitch() {
		a.localStateChange = true
		a.raise(0, traps.Notice{Trap: attrs.TrapLinkState})
	}
}

// control gives port n a command that changes its state.
func (a *Agent) control(n attrs.PortNum, c hw.Command) error {
	if err := a.dev.Control(n, c); err != nil {
		a.end(n).service.stale = true // even a command that fails may have taken effect
		return err
	}
	a.cancelLinkDrop(n)
	a.stateChanged(n)
	return nil
}

// stateChanged follows up a change in a port's state, whoever made it.
func (a *Agent) stateChanged(n attrs.PortNum) {
	p, err := a.dev.Port(n)
	if err != nil {
		a.fail(err)
	} else {
		a.report(&Report{Kind: StateChanged, Port: n, State: p.State, Phys: p.Phys})
	}
	if a.isEndPort(n) {
		a.updateService(n)
	}
}

// portAfterReply reads port n as it will be once the reply has left.
func (a *Agent) portAfterReply(n attrs.PortNum) (hw.Port, error) {
	p, err := a.dev.Port(n)
	a.anticipateDrops(n, &p)
	return p, err
}

// anticipateDrops changes p, the state of port n, as the drops that wait will.
func (a *Agent) anticipateDrops(n attrs.PortNum, p *hw.Port) {
	for _, drop := range a.linkDrops {
		if drop.port == n {
			p.Apply(drop.command)
		}
	}
}
