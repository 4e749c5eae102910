package agent

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// maxBurst bounds the packets taken between two looks at the context and calls.
const maxBurst = 64

// Serve runs the agent on a transport and the real clock. It returns nil when
// ctx ends, and an error when the transport is closed.
//
// It runs each function that arrives on calls, which may be nil, between two
// SMPs. That is how other goroutines reach the device safely.
func (a *Agent) Serve(ctx context.Context, t hw.Transport, calls <-chan func()) error {
	var events <-chan struct{}
	if n, ok := a.dev.(hw.Notifier); ok {
		events = n.Ready()
	}
	s := server{Agent: a, transport: t, start: time.Now()}
	s.packet.MAD = make(attrs.MAD, attrs.MaxMADSize)
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case call := <-calls:
			call()
		case <-t.Ready():
		case <-events:
		case <-timer.C:
		}
		more := s.burst()
		if s.closed != nil {
			return s.closed
		}
		timer.Stop()
		if at, ok := a.NextWake(); more || ok {
			timer.Reset(when(!more, at-s.now()))
		}
	}
}

type server struct {
	*Agent
	transport hw.Transport
	packet    hw.Packet
	start     time.Time
	closed    error
}

func (s *server) now() time.Duration { return time.Since(s.start) }

// burst serves the packets that wait, and reports whether more may.
func (s *server) burst() bool {
	p := &s.packet
	for range maxBurst {
		*p = hw.Packet{MAD: p.MAD[:0]}
		received, err := s.transport.Receive(p)
		s.check("receive", err)
		if received && err == nil && s.Handle(s.now(), p) {
			s.check("send", s.transport.Send(p))
		}
		for s.Poll(s.now(), p) {
			s.check("send trap", s.transport.Send(p))
		}
		if !received {
			return false
		}
	}
	return true
}

func (s *server) check(doing string, err error) {
	switch {
	case err == nil:
	case errors.Is(err, net.ErrClosed):
		s.closed = fmt.Errorf("%s: %w", doing, err)
	default:
		s.fail(s.now(), fmt.Errorf("%s: %w", doing, err))
	}
}
