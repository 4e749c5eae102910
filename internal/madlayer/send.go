package madlayer

import (
	"syscall"
	"time"

	"github.com/smad/smad/attrs"
)

// send is a write that waits for its response, or for its segments to be acknowledged.
type send struct {
	message
	agent     *agent
	key       sendKey
	retries   uint32 // that are left
	stopTimer func()
	done      bool
	window    // unused without RMPP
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
		key.peer = m.lid()
	}
	return key
}

// send checks a MAD from the program, and starts it on its way.
func (a *agent) send(h header, m attrs.MAD) error {
	p := a.file.port
	size, segmented := p.madSize(m), a.kernelRMPP() && isSegment(m)
	if len(m) < dataOffset(m.Class()) || len(m) > size && !segmented {
		return syscall.EINVAL
	}
	if size == attrs.MADSize && !segmented {
		m = padded(m, size)
	}
	if m.IsDirected() && !p.mayLeave(m) {
		return syscall.EINVAL
	}
	if !isResponse(m) {
		m.SetTID(a.stamp(m.TID()))
	}
	s := &send{message: message{h, m}, agent: a, retries: h.Retries, stopTimer: func() {}}
	s.key = keyOf(&s.message, isResponse(m))
	waiting := a.sends[s.key]
	if ownSegment := !segmented && isSegment(m); waiting != nil && !ownSegment {
		return syscall.EINVAL
	}
	if h.TimeoutMS == 0 && !segmented {
		p.transmit(&h, m)
		return nil
	}
	if !a.file.hold(len(m)) {
		return syscall.ENOMEM
	}
	if waiting != nil {
		waiting.finish() // a program's next segment takes over the wait
	}
	a.sends[s.key] = s
	if segmented {
		s.window = newWindow(m, size)
	}
	s.attempt()
	return nil
}

// stamp puts the agent's number in the upper half of a TID.
func (a *agent) stamp(tid uint64) uint64 { return uint64(a.number)<<32 | tid&0xffffffff }

// attempt transmits, for the first time or again. The timer comes first, as
// the response may arrive before the transmission returns.
func (s *send) attempt() {
	if s.segments > 0 {
		s.sent = s.acknowledged
		s.fillWindow()
		return
	}
	s.wait(s.timeout())
	s.agent.file.port.transmit(&s.header, s.mad)
}

func (s *send) timeout() time.Duration { return time.Duration(s.TimeoutMS) * time.Millisecond }

func (s *send) wait(d time.Duration) {
	s.stopTimer()
	s.stopTimer = s.agent.file.port.host.After(d, s.expire)
}

// expire tries again, or hands the program its own header back. A transfer
// that has been acknowledged in full is not repeated.
func (s *send) expire() {
	if s.retries > 0 && (s.segments == 0 || s.acknowledged < s.segments) {
		s.retries--
		s.attempt()
		return
	}
	s.finish()
	report := &message{s.header, append(attrs.MAD(nil), s.mad[:attrs.HeaderSize]...)}
	report.Status = uint32(syscall.ETIMEDOUT)
	s.agent.file.enqueue(report)
}

func (s *send) finish() {
	s.done = true
	s.stopTimer()
	delete(s.agent.sends, s.key)
	s.agent.file.release(len(s.mad))
}

// answered returns the send that an arrival answers, or nil.
func (a *agent) answered(in *message) *send { return a.sends[keyOf(in, !isResponse(in.mad))] }

// receive hands the program a whole message. A response needs a send that waits
// for it, unless it is a segment for a program that does RMPP itself.
func (a *agent) receive(in *message) {
	if isResponse(in.mad) {
		if s := a.answered(in); s != nil {
			s.finish()
		} else if a.kernelRMPP() || !isSegment(in.mad) {
			return
		}
	}
	in.Length = uint32(a.file.headerSize + len(in.mad))
	a.file.enqueue(in)
}
