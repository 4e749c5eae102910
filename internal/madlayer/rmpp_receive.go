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
	receiver     *agent
	key          transferKey
	received     uint32
	acknowledged uint32
	invited      uint32
	complete     bool
	stopTimer    func()
}

func (a *agent) receiveData(in *message, r rmppHeader) {
	m := in.mad
	key := transferKey{tid: m.TID(), peer: in.lid, class: m.Class(), classVersion: m.ClassVersion(), method: m.Method()}
	t := a.transfers[key]
	isFirst := r.flags&flagFirst != 0
	switch {
	case r.status != 0:
		a.reply(in, rmppHeader{kind: typeAbort, status: statusBadStatus})
	case isFirst != (r.segment == 1):
		a.reply(in, rmppHeader{kind: typeAbort, status: statusBadSegment})
	case t == nil:
		if r.segment == 1 {
			a.startTransfer(key, in, r)
		}
	case r.segment > t.invited:
		// It is outside the window.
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
	t := &transfer{message: message{header: in.header, mad: headers}, receiver: a, key: key, invited: 1}
	t.stopTimer = a.file.port.host.After(transferTimeout, t.expire)
	a.transfers[key] = t
	t.add(in, r)
}

// add takes the next segment.
func (t *transfer) add(in *message, r rmppHeader) {
	f := t.receiver.file
	offset := dataOffset(t.key.class)
	last := r.flags&flagLast != 0
	data := in.mad[offset:]
	if last && r.length <= uint32(len(in.mad)-rmppHeaderEnd) {
		data = in.mad[offset:max(rmppHeaderEnd+int(r.length), offset)]
	}
	if headerSize+len(t.mad)+len(data) > MaxMessage || f.held+len(data) > maxHeld {
		t.forget()
		t.receiver.reply(in, rmppHeader{kind: typeStop, status: statusNoResources})
		return
	}
	t.mad = append(t.mad, data...)
	t.received = r.segment
	f.held += len(data)
	if last {
		t.finish(in)
	} else if t.received == t.invited {
		t.invited += receiveWindow
		t.acknowledge(in)
	}
}

// finish hands the whole message to the program.
func (t *transfer) finish(last *message) {
	f := t.receiver.file
	whole := t.message
	f.held -= len(t.mad)
	t.mad = nil
	t.complete = true
	t.stopTimer()
	t.stopTimer = f.port.host.After(lingerTime, t.forget)
	t.acknowledge(last)
	t.receiver.receive(&whole)
}

func (t *transfer) expire() {
	t.forget()
	t.receiver.reply(&t.message, rmppHeader{kind: typeAbort, status: statusTooLong})
}

func (t *transfer) acknowledge(in *message) {
	t.acknowledged = t.received
	t.receiver.reply(in, rmppHeader{kind: typeAck, segment: t.received, length: t.invited})
}

func (t *transfer) forget() {
	t.stopTimer()
	delete(t.receiver.transfers, t.key)
	t.receiver.file.release(len(t.mad))
}
