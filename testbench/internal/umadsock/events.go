package umadsock

import (
	"encoding/binary"
	"slices"
	"syscall"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

// The verbs events that concern a port: values of enum ibv_event_type.
const (
	eventPortActive = 9
	eventPortError  = 10
	eventLID        = 11
	eventPKey       = 12
	eventSM         = 13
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
	ports      []*fabric.Port
	seen       []portView
	queue      []event
	onReadable func()
	stop       func()
}

func newEvents(ports []*fabric.Port, onReadable func()) *events {
	e := &events{ports: ports, seen: viewPorts(ports), onReadable: onReadable}
	e.stop = ports[0].Node.OnChange(e.compare)
	return e
}

func (e *events) compare() {
	views := viewPorts(e.ports)
	for i, now := range views {
		was, n := &e.seen[i], e.ports[i].Num
		e.raise(was.State != attrs.Active && now.State == attrs.Active, event{n, eventPortActive})
		e.raise(was.State == attrs.Active && now.State != attrs.Active, event{n, eventPortError})
		e.raise(was.LID != now.LID || was.LMC != now.LMC, event{n, eventLID})
		e.raise(!slices.Equal(was.pkeys, now.pkeys), event{n, eventPKey})
		e.raise(was.SMLID != now.SMLID || was.SMSL != now.SMSL, event{n, eventSM})
		e.raise(!slices.Equal(was.gids, now.gids), event{n, eventGID})
	}
	e.seen = views
}

// raise moves an unread duplicate to the end, which bounds the queue and keeps
// the last word on a port's state true.
func (e *events) raise(happened bool, news event) {
	if happened {
		e.queue = append(slices.DeleteFunc(e.queue, func(old event) bool { return old == news }), news)
		e.onReadable()
	}
}

func (e *events) Readable() bool { return len(e.queue) > 0 }

func (e *events) Read(size int) ([]byte, error) {
	switch {
	case !e.Readable():
		return nil, syscall.EAGAIN
	case size < eventSize:
		return nil, syscall.EINVAL
	}
	b := make([]byte, eventSize)
	binary.NativeEndian.PutUint64(b, uint64(e.queue[0].port))
	binary.NativeEndian.PutUint32(b[8:], e.queue[0].kind)
	e.queue = e.queue[1:]
	return b, nil
}

func (e *events) Close() { e.stop() }
