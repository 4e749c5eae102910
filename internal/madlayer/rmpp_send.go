package madlayer

import (
	"time"

	"github.com/smad/smad/attrs"
)

// ackTimeout is the longest wait for an acknowledgement.
const ackTimeout = 2 * time.Second

// window is the progress of an outgoing transfer. Segments count from 1.
type window struct {
	segments     uint32
	sent         uint32
	acknowledged uint32
	invited      uint32 // the last segment that the receiver has room for
}

func newWindow(m attrs.MAD, madSize int) window {
	offset := dataOffset(m.Class())
	each := madSize - offset
	segments := (len(m) - offset + each - 1) / each
	return window{segments: uint32(max(segments, 1)), invited: 1}
}

// fillWindow sends the segments that have been invited. An acknowledgement may
// move the window on, or finish the send, during any transmission.
func (s *send) fillWindow() {
	if s.timeoutMS == 0 {
		s.wait(ackTimeout)
	} else {
		s.wait(min(s.timeout(), ackTimeout))
	}
	for !s.done && s.sent < min(s.invited, s.segments) {
		s.sent++
		s.sender.transmit(&s.header, s.segment(s.sent))
	}
}

// segment returns packet n. A payload length counts each segment's copy of the
// class header, but not the padding of the last.
func (s *send) segment(n uint32) attrs.MAD {
	size := s.sender.file.port.madSize(s.mad)
	offset := dataOffset(s.mad.Class())
	data := s.mad[offset:]
	each := size - offset
	part := data[int(n-1)*each : min(int(n)*each, len(data))]
	m := make(attrs.MAD, 0, size)
	m = append(m, s.mad[:offset]...)
	m = append(m, part...)

	r := rmppHeader{kind: typeData, segment: n}
	classHeader := offset - rmppHeaderEnd
	if n == 1 {
		r.flags |= flagFirst
		r.length = uint32(int(s.segments)*classHeader + len(data))
	}
	if n == s.segments {
		r.flags |= flagLast
		r.length = uint32(classHeader + len(part))
	}
	r.store(m)
	if size > attrs.MADSize && s.segments == 1 {
		return m // a lone Omni-Path packet keeps its length
	}
	return padded(m, size)
}

func (a *agent) receiveAck(in *message, r rmppHeader) {
	s := a.sendAnsweredBy(in)
	switch {
	case r.status != 0:
		a.abort(in, statusBadStatus)
	case r.length < r.segment:
		a.abort(in, statusWindowTooSmall)
	case s == nil || s.acknowledged == s.segments:
		// No transfer waits for it.
	case r.segment > min(s.segments, s.invited):
		a.abort(in, statusSegmentTooBig)
	case r.length >= s.invited && r.segment >= s.acknowledged:
		s.advance(in, r)
	}
}

// advance moves the window on after an acknowledgement that is not stale.
func (s *send) advance(in *message, ack rmppHeader) {
	if ack.segment > s.acknowledged {
		s.retriesLeft = s.retries
	}
	s.acknowledged = ack.segment
	s.invited = ack.length
	s.sent = max(s.sent, ack.segment)
	switch {
	case s.acknowledged < s.segments:
		if s.sent < min(s.invited, s.segments) {
			s.fillWindow()
		}
	case s.timeoutMS == 0:
		s.finish()
	default:
		// A response is to follow. Acknowledging segment 0 turns the transfer round.
		s.wait(s.timeout())
		s.sender.reply(in, rmppHeader{kind: typeAck, length: receiveWindow})
	}
}
