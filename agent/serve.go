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

// maxBurst bounds the packets taken between two looks at the calls.
const maxBurst = 64

// Serve runs the agent on a transport and the real clock. It returns nil when
// ctx ends, and an error when the transport is closed. It may be called again,
// with the same transport or another; leases and traps keep their times.
//
// If the transport offers hw.GeneralServices, Serve answers QP 1 too, whenever
// no SMP waits.
//
// It runs each function that arrives on calls, which may be nil, between two
// MADs. That is how other goroutines reach the agent and the device safely.
//
// It asks for t.Ready each time before it waits, and calls t.Receive before the
// device when it wakes for anything but a call, so a wrapper can tell work from waiting.
func (a *Agent) Serve(ctx context.Context, t hw.Transport, calls <-chan func()) error {
	var events <-chan struct{}
	if notifier, ok := hw.As[hw.Notifier](a.dev); ok {
		events = notifier.Ready()
	}
	s := a.newServer(t)
	timer := time.NewTimer(0)
	defer timer.Stop()
	// A select picks at random, and could pass over the context while there is work.
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
			return nil
		case call := <-calls:
			a.now = s.now()
			call()
		case <-t.Ready():
		case <-events:
		case <-timer.C:
		}
		more := s.burst(ctx)
		if s.closed != nil {
			return s.closed
		}
		s.setTimer(timer, more)
	}
	return nil
}

// server is one run of Serve.
type server struct {
	agent     *Agent
	transport hw.Transport
	general   hw.GeneralServices // nil if the transport has no QP 1
	packet    hw.Packet
	closed    error
}

func (a *Agent) newServer(t hw.Transport) *server {
	if a.epoch.IsZero() {
		a.epoch = time.Now().Add(-a.now)
	}
	s := &server{agent: a, transport: t}
	s.general, _ = hw.As[hw.GeneralServices](t)
	s.packet.MAD = make(attrs.MAD, attrs.MaxMADSize)
	return s
}

func (s *server) now() time.Duration { return time.Since(s.agent.epoch) }

// setTimer books the next turn: at once if more packets may wait.
func (s *server) setTimer(timer *time.Timer, more bool) {
	if more {
		timer.Reset(0)
		return
	}
	if at, ok := s.agent.NextWake(); ok {
		timer.Reset(at - s.now())
		return
	}
	timer.Stop()
}

// burst serves the packets that wait, and reports whether more may. It sends at
// most one trap between two packets: if sending is slow, another is always due.
func (s *server) burst(ctx context.Context) bool {
	p := &s.packet
	for range maxBurst {
		received, err := s.receive(p)
		s.check("receive", err)
		if received && err == nil && s.agent.Handle(s.now(), p) {
			s.check("send", s.transport.Send(p))
		}
		sentTrap := s.agent.Poll(s.now(), p)
		if sentTrap {
			s.check("send trap", s.transport.Send(p))
		}
		if !received || s.closed != nil || ctx.Err() != nil {
			return false
		}
		if sentTrap {
			return true
		}
	}
	return true
}

// receive takes a packet from QP 1 only if none waits on QP 0.
func (s *server) receive(p *hw.Packet) (bool, error) {
	*p = hw.Packet{MAD: p.MAD[:0]}
	received, err := s.transport.Receive(p)
	if received || s.general == nil {
		return received, err
	}
	s.check("receive", err)
	return s.general.ReceiveGeneral(p)
}

func (s *server) check(doing string, err error) {
	if err == nil {
		return
	}
	err = fmt.Errorf("%s: %w", doing, err)
	if errors.Is(err, net.ErrClosed) {
		s.closed = err
		return
	}
	s.agent.now = s.now()
	s.agent.fail(err)
}
