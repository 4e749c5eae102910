package madlayer

import (
	"slices"
	"syscall"
	"time"

	"github.com/smad/smad/attrs"
)

// send is a write that waits for its response, or for its segments to be acknowledged.
type send struct {
	message
	sender      *agent
	key         sendKey
	retriesLeft uint32
	stopTimer   func()
	done        bool
	window      // unused without RMPP
	// room holds a MAD of the usual size.
	room [attrs.MADSize]byte
}

// sendKey is what an arrival must match. Responses to several peers can share
// a TID, so those are told apart by the peer's LID.
type sendKey struct {
	tid      uint64
	class    attrs.Class
	response bool
	peer     attrs.LID
}

func keyOf(m *message, response bool) sendKey {
	key := sendKey{tid: m.mad.TID(), class: m.mad.Class(), response: response}
	if response {
		key.peer = m.lid
	}
	return key
}

// write checks a MAD from the program, and starts it on its way. See ib_umad_write.
func (a *agent) write(h header, m attrs.MAD) error {
	s := &send{sender: a, retriesLeft: h.retries, stopTimer: func() {}}
	s.message = message{header: h, mad: append(s.room[:0], m...)}
	segmented := a.kernelRMPP() && isSegment(s.mad)
	if err := a.prepare(&s.message, segmented); err != nil {
		return err
	}
	s.key = keyOf(&s.message, isResponse(s.mad))
	waiting := a.sends[s.key]
	ownSegment := !segmented && isSegment(s.mad)
	if waiting != nil && !ownSegment {
		return syscall.EINVAL
	}
	if isZeroHop(s.mad) || (s.timeoutMS == 0 && !segmented) {
		a.transmit(&s.header, s.mad)
		return nil
	}
	if !a.file.hold(len(s.mad)) {
		return syscall.ENOMEM
	}
	if waiting != nil {
		waiting.finish() // a program's next segment takes over the wait
	}
	if segmented {
		s.window = newWindow(s.mad, a.file.port.madSize(s.mad))
	}
	a.sends[s.key] = s
	s.attempt()
	return nil
}

// prepare checks a MAD, pads it, and gives a request the agent's TID.
func (a *agent) prepare(out *message, segmented bool) error {
	p := a.file.port
	class := out.mad.Class()
	packetSize := p.madSize(out.mad)
	switch {
	case len(out.mad) < dataOffset(class):
		return syscall.EINVAL
	case len(out.mad) > packetSize && !segmented:
		return syscall.EINVAL
	case a.rmppVersion != 0 && !hasRMPP(class):
		return syscall.EINVAL // see ib_post_send_mad
	}
	if packetSize == attrs.MADSize && !segmented {
		out.mad = padded(out.mad, packetSize)
	}
	if out.mad.IsDirected() && !p.mayLeave(out.mad) {
		return syscall.EINVAL
	}
	if !isResponse(out.mad) {
		out.mad.SetTID(a.ownTID(out.mad.TID()))
	}
	return nil
}

// transmit sends one packet from the agent's own queue pair to the one that h
// names. Unless both suit its class, the receiver would drop it.
func (a *agent) transmit(h *header, m attrs.MAD) {
	qp := queuePair(m.Class())
	if isZeroHop(m) || (a.qp == qp && h.qp == qp) {
		a.file.port.transmit(h, m)
	}
}

// attempt transmits, for the first time or again.
func (s *send) attempt() {
	if s.segments > 0 {
		s.sent = s.acknowledged
		s.fillWindow()
		return
	}
	s.sender.transmit(&s.header, s.mad)
	// On a bench, most responses have come by now and need no timer.
	if !s.done {
		s.wait(s.timeout())
	}
}

func (s *send) timeout() time.Duration { return time.Duration(s.timeoutMS) * time.Millisecond }

func (s *send) wait(d time.Duration) {
	s.stopTimer()
	s.stopTimer = s.sender.file.port.host.After(d, s.expire)
}

// expire tries again, or hands the program its own header back. A transfer
// that has been acknowledged in full is not repeated.
func (s *send) expire() {
	transferred := s.segments > 0 && s.acknowledged == s.segments
	if s.retriesLeft > 0 && !transferred {
		s.retriesLeft--
		s.attempt()
		return
	}
	s.finish()
	report := &message{header: s.header, mad: slices.Clone(s.mad[:attrs.HeaderSize])}
	report.status = uint32(syscall.ETIMEDOUT)
	s.sender.file.enqueue(report)
}

func (s *send) finish() {
	s.done = true
	s.stopTimer()
	delete(s.sender.sends, s.key)
	s.sender.file.release(len(s.mad))
}
