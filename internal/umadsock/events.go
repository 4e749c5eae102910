package umadsock

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"syscall"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The verbs events that concern a port: values of enum ib_event_type.
const (
	eventPortActive = 9
	eventPortError  = 10
	eventLID        = 11
	eventPKey       = 12
	eventSM         = 13
	eventReregister = 17
	eventGID        = 18
)

const eventSize = 16 // struct ib_uverbs_async_event_desc

type event struct {
	port attrs.PortNum
	kind uint32
}

// events is the file on which a verbs context hears that it should read sysfs again.
type events struct {
	inert
	queue      []event
	onReadable func()
	stops      []func()
}

// portView is what the events of a port are about.
type portView struct {
	State
	pkeys []byte
	guids []byte
}

func viewPort(p Port) (portView, error) {
	state, stateErr := readState(p)
	pkeys, pkeysErr := readTable(p, hw.PKeys)
	guids, guidsErr := readTable(p, hw.GUIDs)
	return portView{State: state, pkeys: pkeys, guids: guids}, errors.Join(stateErr, pkeysErr, guidsErr)
}

func newEvents(ports []Port, onReadable func()) *events {
	e := &events{onReadable: onReadable}
	for _, p := range ports {
		e.watch(p)
	}
	return e
}

func (e *events) watch(p Port) {
	seen, _ := viewPort(p) // if it fails, the next look finds changes, which is harmless
	stop := p.Watch(func(reregister bool) {
		if now, err := viewPort(p); err == nil {
			for _, kind := range changes(seen, now) {
				e.raise(event{port: p.Number(), kind: kind})
			}
			seen = now
		}
		if reregister {
			e.raise(event{port: p.Number(), kind: eventReregister})
		}
	})
	e.stops = append(e.stops, stop)
}

// changes returns the kinds of event that lead from one view to another.
func changes(was, now portView) []uint32 {
	var kinds []uint32
	wasActive := was.State.State == attrs.Active
	isActive := now.State.State == attrs.Active
	if isActive && !wasActive {
		kinds = append(kinds, eventPortActive)
	}
	if wasActive && !isActive {
		kinds = append(kinds, eventPortError)
	}
	if was.LID != now.LID || was.LMC != now.LMC {
		kinds = append(kinds, eventLID)
	}
	if !bytes.Equal(was.pkeys, now.pkeys) {
		kinds = append(kinds, eventPKey)
	}
	if was.SMLID != now.SMLID || was.SMSL != now.SMSL {
		kinds = append(kinds, eventSM)
	}
	if was.Prefix != now.Prefix || was.GUID != now.GUID || !bytes.Equal(was.guids, now.guids) {
		kinds = append(kinds, eventGID)
	}
	return kinds
}

// raise moves an unread duplicate to the end, which bounds the queue and keeps
// the last word on a port's state true.
func (e *events) raise(news event) {
	e.queue = slices.DeleteFunc(e.queue, func(old event) bool { return old == news })
	e.queue = append(e.queue, news)
	e.onReadable()
}

func (e *events) Readable() bool { return len(e.queue) > 0 }

func (e *events) Read(dst []byte, size int) ([]byte, error) {
	if !e.Readable() {
		return dst, syscall.EAGAIN
	}
	if size < eventSize {
		return dst, syscall.EINVAL
	}
	next := e.queue[0]
	e.queue = e.queue[1:]
	dst = binary.NativeEndian.AppendUint64(dst, uint64(next.port))
	dst = binary.NativeEndian.AppendUint32(dst, next.kind)
	return binary.NativeEndian.AppendUint32(dst, 0), nil
}

func (e *events) Close() {
	for _, stop := range e.stops {
		stop()
	}
}
