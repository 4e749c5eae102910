package madlayer

import (
	"slices"
	"time"

	"github.com/smad/smad/attrs"
)

const (
	// transferTimeout is how long all the segments of a message may take.
	transferTimeout = 40 * time.Second
	// A finished transfer lingers, in case its last acknowledgement is lost.
	lingerTime = 10 * time.Second
)

type transferKey struct {
	tid          uint64
	peer         attrs.LID
	class        attrs.Class
	classVersion uint8
	method       attrs.Method
}

// transfer is an incoming message. Segments are taken in order only: the sender
// goes back to the last acknowledged one when its timer runs out.
type transfer struct {
	message
	agent        *agent
	key          transferKey
	received     uint32
	acknowledged uint32
	invited      uint32
	complete     bool
	stopTimer    func()
}

func (a *agent) receiveData(in *message, r rmppHeader) {
	m := in.mad
	key := transferKey{m.TID(), in.lid(), m.Class(), m.ClassVersion(), m.Method()}
	switch t := a.transfers[key]; {
	case r.status != 0:
		a.reply(in, rmppHeader{kind: typeAbort, status: statusBadStatus})
	case (r.segment == 1) != (r.flags&flagFirst != 0):
		a.reply(in, rmppHeader{kind: typeAbort, status: statusBadSegment})
	case t == nil:
		if r.segment == 1 {
			a.startTransfer(key, in, r)
		}
	case r.segment > t.invited:
	case t.complete || r.segment <= t.acknowledged:
		t.acknowledge(in)
	case r.segment == t.received+1:
		t.add(in, r)
	}
}

func (a *agent) startTransfer(key transferKey, in *message, r rmppHeader) {
	headers := slices.Clone(in.mad[:dataOffset(key.class)])
	if !a.file.hold(len(headers)) {
		return
	}
	t := &transfer{message: message{in.header, headers}, agent: a, key: key, invited: 1}
	t.stopTimer = a.file.port.host.After(transferTimeout, func() {
		t.forget()
		a.reply(&t.message, rmppHeader{kind: typeAbort, status: statusTooLong})
	})
	a.transfers[key] = t
	t.add(in, r)
}

// add takes the next segment.
func (t *transfer) add(in *message, r rmppHeader) {
	f, offset, last := t.agent.file, dataOffset(t.key.class), r.flags&flagLast != 0
	data := in.mad[offset:]
	if last && r.length <= uint32(len(in.mad)-rmppHeaderEnd) {
		data = in.mad[offset:max(rmppHeaderEnd+int(r.length), offset)]
	}
	if headerSize+len(t.mad)+len(data) > MaxMessage || f.held+len(data) > maxHeld {
		t.forget()
		t.agent.reply(in, rmppHeader{kind: typeStop, status: statusNoResources})
		return
	}
	t.mad, t.received = append(t.mad, data...), r.segment
	f.held += len(data)
	switch {
	case last:
		whole := t.message
		f.held -= len(t.mad)
		t.mad, t.complete = nil, true
		t.stopTimer()
		t.stopTimer = f.port.host.After(lingerTime, t.forget)
		t.acknowledge(in)
		t.agent.receive(&whole)
	case t.received == t.invited:
		t.invited += receiveWindow
		t.acknowledge(in)
	}
}

func (t *transfer) acknowledge(in *message) {
	t.acknowledged = t.received
	t.agent.reply(in, rmppHeader{kind: typeAck, segment: t.received, length: t.invited})
}

func (t *transfer) forget() {
	t.stopTimer()
	delete(t.agent.transfers, t.key)
	t.agent.file.release(len(t.mad))
}
