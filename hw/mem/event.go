package mem

import (
	"fmt"
	"slices"

	"github.com/smad/smad/hw"
)

// The limits on the events that wait for an agent.
const (
	maxRepeatedEvents = 1024
	maxGIDEvents      = 1 << 16
)

// Raise queues an event for the agent. Once 1,024 wait, it leaves out an event
// if one of the same kind and port waits, since the agent reads the state when
// it takes that one. Events about GIDs each say something new: they are lost
// only behind 65,536 others, which EventErr reports.
func (d *Device) Raise(e hw.Event) {
	if namesGID(e.Kind) {
		if len(d.events) >= maxGIDEvents {
			d.lostEvents++
			return
		}
	} else if len(d.events) >= maxRepeatedEvents && d.repeats(e) {
		return
	}
	d.events = append(d.events, e)
}

func namesGID(kind hw.EventKind) bool {
	return kind == hw.GIDAdded || kind == hw.GIDRemoved || kind == hw.MulticastCreated || kind == hw.MulticastDeleted
}

// repeats reports whether an event like e waits, and no reset follows it that
// would make the agent forget it.
func (d *Device) repeats(e hw.Event) bool {
	for _, waiting := range slices.Backward(d.events) {
		if waiting.Kind == e.Kind && waiting.Port == e.Port {
			return true
		}
		if isReset(waiting.Kind) && !isReset(e.Kind) {
			return false
		}
	}
	return false
}

func isReset(kind hw.EventKind) bool { return kind == hw.Reset || kind == hw.PortReset }

// NextEvent implements hw.Device.
func (d *Device) NextEvent() (hw.Event, bool) {
	if len(d.events) == 0 {
		return hw.Event{}, false
	}
	e := d.events[0]
	d.events = d.events[1:]
	if len(d.events) == 0 {
		d.events = nil // an idle node keeps no buffer
	}
	return e, true
}

// EventErr implements hw.EventFailer. It reports each loss once.
func (d *Device) EventErr() error {
	if d.lostEvents == 0 {
		return nil
	}
	err := fmt.Errorf("%d events about GIDs were lost behind %d others", d.lostEvents, maxGIDEvents)
	d.lostEvents = 0
	return err
}
