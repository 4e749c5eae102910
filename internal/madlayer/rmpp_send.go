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
	return window{segments: uint32(max((len(m)-offset+each-1)/each, 1)), invited: 1}
}

// fillWindow sends the segments that have been invited. An acknowledgement may
// move the window on, or finish the send, during any transmission.
func (s *send) fillWindow() {
	if s.TimeoutMS == 0 {
		s.wait(ackTimeout)
	} else {
		s.wait(min(s.timeout(), ackTimeout))
	}
	for !s.done && s.sent < min(s.invited, s.segments) {
		s.sent++
		s.agent.file.port.transmit(&s.header, s.segment(s.sent))
	}
}

// segment returns packet n. A payload length counts each segment's copy of the
// class header, but not the padding of the last.
func (s *send) segment(n uint32) attrs.MAD {
	size, offset := s.agent.file.port.madSize(s.mad), dataOffset(s.mad.Class())
	data, each := s.mad[offset:], size-offset
	part := data[int(n-1)*each : min(int(n)*each, len(data))]
	m := append(append(make(attrs.MAD, 0, size), s.mad[:offset]...), part...)

	r, classHeader := rmppHeader{kind: typeData, segment: n}, offset-rmppHeaderEnd
	if n == 1 {
		r.flags, r.length = flagFirst, uint32(int(s.segments)*classHeader+len(data))
	}
	if n == s.segments {
		r.flags, r.length = r.flags|flagLast, uint32(classHeader+len(part))
	}
	r.store(m)
	if size > attrs.MADSize && s.segments == 1 {
		return m // a lone Omni-Path packet keeps its length
	}
	return padded(m, size)
}

func (a *agent) receiveAck(in *message, r rmppHeader) {
	switch s := a.answered(in); {
	case r.status != 0:
		a.abort(in, statusBadStatus)
	case r.length < r.segment:
		a.abort(in, statusWindowTooSmall)
	case s == nil || s.acknowledged == s.segments:
	case r.segment > min(s.segments, s.invited):
		a.abort(in, statusSegmentTooBig)
	case r.length >= s.invited && r.segment >= s.acknowledged:
		s.advance(in, r)
	}
}

// advance moves the window on after an acknowledgement that is not stale.
func (s *send) advance(in *message, ack rmppHeader) {
	if ack.segment > s.acknowledged {
		s.retries = s.Retries
	}
	s.acknowledged, s.invited, s.sent = ack.segment, ack.length, max(s.sent, ack.segment)
	switch {
	case s.acknowledged < s.segments:
		if s.sent < min(s.invited, s.segments) {
			s.fillWindow()
		}
	case s.TimeoutMS == 0:
		s.finish()
	default:
		// A response is to follow. Acknowledging segment 0 turns the transfer round.
		s.wait(s.timeout())
		s.agent.reply(in, rmppHeader{kind: typeAck, length: receiveWindow})
	}
}
