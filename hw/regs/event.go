package regs

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// scanInterval is the least time between two looks at every link, unless the
// chip interrupts.
const scanInterval = 10 * time.Millisecond

// NextEvent implements hw.Device.
func (d *Device) NextEvent() (hw.Event, bool) {
	if d.enter() != nil {
		return hw.Event{}, false
	}
	if d.m.Event.Waiting(d.w) {
		d.takeEvent()
	} else if interrupted := d.rearm(); !d.m.Event.Ready.Exists() && (interrupted || time.Since(d.scanned) >= scanInterval) {
		d.scanLinks()
	}
	return d.saved.NextEvent()
}

// takeEvent moves the event in the registers to the queue.
func (d *Device) takeEvent() {
	var e hw.Event
	unknown := d.m.Event.Read(d.w, 0, &e)
	if d.leave(nil) != nil {
		return
	}
	if unknown == nil {
		d.raise(e)
	}
	d.save() // first, so that a kill cannot lose the latch
	d.m.Event.Release(d.w)
	d.signal.ring()
	if unknown != nil {
		d.signal.ready.Ring() // the agent stops asking, and more may wait
	}
}

// raise queues an event, and works the PortStateChange latch of a switch that
// has none.
func (d *Device) raise(e hw.Event) {
	if e.Kind == hw.LinkChanged && d.chipInfo.Type == attrs.Switch && !d.m.Latches {
		d.saved.UpdateNode(func(n *hw.Node) { n.PortStateChange = true })
	}
	d.saved.Raise(e)
}

func (d *Device) save() {
	if err := d.saved.Commit(); err != nil {
		d.options.Log.Error("cannot save a link change", "err", err)
	}
}

// rearm lets the chip interrupt again, and reports whether it had. The agent asks
// for events after every packet, so this is where it has caught up.
func (d *Device) rearm() bool {
	if !d.signal.fired.Swap(false) {
		return false
	}
	d.m.Interrupt.Acknowledge.Strike(d.w)
	if err := d.signal.unmask(); err != nil {
		d.options.Log.Error("cannot unmask the interrupt", "err", err)
	}
	if d.m.Interrupt.Acknowledge.Exists() {
		d.signal.ready.Ring() // what came just before the acknowledgement will not interrupt
	}
	return true
}

// scanLinks stands in for an event queue. It compares each port with its saved
// state, so it also finds what changed while no agent ran.
func (d *Device) scanLinks() {
	d.scanned = time.Now()
	changed := false
	for n := attrs.PortNum(1); n <= d.chipInfo.NumPorts; n++ {
		var now hw.Port
		saved, _ := d.saved.Port(n)
		// Armed and Active are one to the scan, which spares the file a write.
		if d.m.LinkState.Read(d.w, n, &now) != nil || min(now.State, attrs.Armed) == saved.State {
			continue
		}
		if d.leave(nil) != nil {
			return
		}
		// Only a manager leads from Init to Armed, and only a lost link leads back.
		if saved.State != attrs.Init || now.State == attrs.Down {
			d.raise(hw.Event{Kind: hw.LinkChanged, Port: n})
		}
		d.noteState(n, min(now.State, attrs.Armed))
		changed = true
	}
	if changed {
		d.save()
	}
}

// commanded keeps the scan from taking the effect of a command for an event.
func (d *Device) commanded(n attrs.PortNum, c hw.Command) {
	switch {
	case d.m.Event.Ready.Exists() || n == 0:
	case c.DropsLink():
		d.noteState(n, attrs.Down)
		d.save()
	case c == hw.Arm:
		d.scanLinks() // or a link that bounces before the next would look unchanged
	}
}

func (d *Device) noteState(n attrs.PortNum, state attrs.PortState) {
	d.saved.UpdatePort(n, func(p *hw.Port) { p.State = state })
}
