package regs

import (
	"cmp"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
)

// scanInterval is the least time between two looks at every link and every
// cause, unless the chip interrupts.
const scanInterval = 10 * time.Millisecond

// NextEvent implements hw.Device. The agent calls it after every packet and every
// signal, so this is also where interrupts are served and timers run.
func (d *Device) NextEvent() (hw.Event, bool) {
	d.eventErr = cmp.Or(d.eventErr, d.Do(d.collectEvents))
	return d.saved.NextEvent()
}

// EventErr implements hw.EventFailer.
func (d *Device) EventErr() error {
	err := cmp.Or(d.eventErr, d.saved.EventErr())
	d.eventErr = nil
	return err
}

func (d *Device) collectEvents() error {
	if d.m.Event.Waiting(d.io) {
		return d.takeEvent()
	}
	var err error
	interrupted := d.signal.fired.Swap(false)
	if interrupted || d.isScanDue() {
		err = d.serveInterrupt(interrupted)
		if !d.m.Event.Ready.Exists() {
			err = cmp.Or(err, d.scanLinks())
		}
		d.scanned = time.Now()
	}
	return cmp.Or(err, d.timers.runDue())
}

func (d *Device) isScanDue() bool {
	hasWork := !d.m.Event.Ready.Exists() || d.m.Interrupt.Causes != nil || d.hooks.Interrupt != nil
	return hasWork && time.Since(d.scanned) >= scanInterval
}

// takeEvent moves the event in the registers to the queue.
func (d *Device) takeEvent() error {
	var e hw.Event
	isKnown := d.m.Event.Read(d.io, 0, &e) == nil
	if err := d.verify(); err != nil {
		return err
	}
	if isKnown {
		d.raise(e)
	}
	d.saveObserved() // first, so that a kill cannot lose the latch
	d.m.Event.Release(d.io)
	d.signal.ringDoorbell()
	if !isKnown || e.Kind == hw.Reset {
		d.signal.ready.Notify() // the agent stops asking, and more may wait
	}
	return nil
}

// raise queues an event, and does to the state what the chip has done to its registers.
func (d *Device) raise(e hw.Event) {
	switch e.Kind {
	case hw.Reset:
		d.resetReported = true
		d.lost = true
		return // attach raises it
	case hw.PortReset:
		d.resetPort(e.Port)
	case hw.BadPKey, hw.BadQKey:
		d.countBadKey(&e)
	case hw.LinkChanged:
		if d.chip.Type == attrs.Switch && !d.m.Latches {
			d.saved.UpdateNode(func(n *hw.Node) { n.PortStateChange = true })
		}
	}
	d.saved.Raise(e)
}

// resetPort forgets a port's saved settings. A chip that can load an M_Key has
// loaded the port's new one, perhaps twice since the event.
func (d *Device) resetPort(n attrs.PortNum) {
	before, err := d.savedPort(n)
	if err != nil {
		return
	}
	d.saved.ResetPort(n)
	if d.m.Port(n).KeyLoaded.Exists() {
		d.saved.UpdatePort(n, func(p *hw.Port) { state.CopyKeys(p, &before) })
	}
}

// saveObserved saves what has happened already, and so cannot be refused.
func (d *Device) saveObserved() {
	if err := d.saved.Save(); err != nil {
		d.options.Log.Error("cannot save what the chip has done; smad tries again with each Set", "err", err)
	}
}

// serveInterrupt clears what made the chip interrupt, and lets it do so again.
func (d *Device) serveInterrupt(interrupted bool) error {
	wasSet, err := d.serveCauses()
	if d.hooks.Interrupt != nil && d.m.Interrupt.Causes == nil {
		err = d.hooks.Interrupt("", 0, 0)
	}
	if interrupted {
		d.m.Interrupt.Acknowledge(d.io, d.chip.NumPorts)
		err = cmp.Or(err, d.signal.unmask())
		d.noteBusMaster()
	}
	d.lookAgain(wasSet, interrupted && d.m.Interrupt.HasAcknowledge())
	return err
}

// lookAgain arranges for what came just before a clearing, and so will not
// interrupt. That may be a cause that was set just before the one that sums it up
// was cleared. A cause that stays set must not keep the CPU busy.
func (d *Device) lookAgain(clearedCause, acknowledged bool) {
	const maxRounds = 16
	d.causeRounds++
	if !clearedCause {
		d.causeRounds = 0
	}
	switch {
	case d.causeRounds > maxRounds:
		d.signal.retry()
	case clearedCause:
		d.signal.fire()
	case acknowledged:
		d.signal.ready.Notify()
	}
}

// serveCauses clears each cause, and reports whether any was set.
func (d *Device) serveCauses() (wasSet bool, err error) {
	for i := range d.m.Interrupt.Causes {
		cause := &d.m.Interrupt.Causes[i]
		for n := range cause.Ports(d.chip.NumPorts) {
			bits := cause.Take(d.io, n)
			if bits == 0 {
				continue
			}
			if err := d.verify(); err != nil {
				return false, err
			}
			wasSet = true
			err = cmp.Or(err, d.serveCause(cause.Name, cause.Event, cause.PortOf(n), bits))
		}
	}
	return wasSet, err
}

func (d *Device) serveCause(name string, event hw.EventKind, n attrs.PortNum, bits uint64) error {
	// The status of a link also changes by a command. The scan knows which changes are events.
	if event != 0 && event != hw.LinkChanged {
		d.raise(hw.Event{Kind: event, Port: n})
	}
	if d.hooks.Interrupt == nil {
		return nil
	}
	return d.hooks.Interrupt(name, n, bits)
}
