package daemon

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// stopwatch times the replies that pass through a transport.
type stopwatch struct {
	hw.Transport
	tally   *tally
	started time.Time // when the request in hand was taken; zero if there is none
}

func newStopwatch(transport hw.Transport, t *tally) *stopwatch {
	return &stopwatch{Transport: transport, tally: t}
}

// Unwrap is for hw.As.
func (s *stopwatch) Unwrap() hw.Transport { return s.Transport }

// Receive implements hw.Transport.
func (s *stopwatch) Receive(p *hw.Packet) (bool, error) {
	start := time.Now()
	received, err := s.Transport.Receive(p)
	s.started = time.Time{}
	if received && p.MAD.Valid() && !p.MAD.Method().IsResponse() {
		s.started = start
	}
	return received, err
}

// Send implements hw.Transport.
func (s *stopwatch) Send(p *hw.Packet) error {
	isReply := !s.started.IsZero() && p.MAD.Method() == attrs.MethodGetResp
	err := s.Transport.Send(p)
	if isReply {
		s.tally.smpReplies.Observe(time.Since(s.started))
	}
	return err
}
