package daemon

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// stopwatch times the replies that pass through a transport.
type stopwatch struct {
	hw.Transport
	general hw.GeneralServices // nil if the transport has no QP 1
	tally   *tally
	started time.Time // when the request in hand was taken; zero if there is none
}

func newStopwatch(transport hw.Transport, t *tally) *stopwatch {
	general, _ := hw.As[hw.GeneralServices](transport)
	return &stopwatch{Transport: transport, general: general, tally: t}
}

// Unwrap is for hw.As.
func (s *stopwatch) Unwrap() hw.Transport { return s.Transport }

// Receive implements hw.Transport.
func (s *stopwatch) Receive(p *hw.Packet) (bool, error) {
	start := time.Now()
	received, err := s.Transport.Receive(p)
	s.restart(start, received, p)
	return received, err
}

// ReceiveGeneral implements hw.GeneralServices.
func (s *stopwatch) ReceiveGeneral(p *hw.Packet) (bool, error) {
	if s.general == nil {
		return false, nil
	}
	start := time.Now()
	received, err := s.general.ReceiveGeneral(p)
	s.restart(start, received, p)
	return received, err
}

func (s *stopwatch) restart(start time.Time, received bool, p *hw.Packet) {
	s.started = time.Time{}
	if received && p.MAD.Valid() && !p.MAD.Method().IsResponse() {
		s.started = start
	}
}

// Send implements hw.Transport.
func (s *stopwatch) Send(p *hw.Packet) error {
	isReply := !s.started.IsZero() && p.MAD.Method() == attrs.MethodGetResp
	replies := s.tally.gmpReplies
	if p.MAD.Class().IsSMP() {
		replies = s.tally.smpReplies
	}
	err := s.Transport.Send(p)
	if isReply {
		replies.Observe(time.Since(s.started))
	}
	return err
}
