package daemon

import (
	"context"
	"sync/atomic"

	"github.com/smad/smad/hw"
)

// noStep stands for the time in which the agent's loop waits for work.
const noStep uint64 = 0

// steps shows other goroutines whether the agent's loop gets on. A step is one
// call, or one look for a packet with all that follows from it.
type steps struct {
	begun   chan struct{} // holds a token if a step has begun since the last was taken
	count   uint64        // only the loop uses it
	running atomic.Uint64
}

// begin runs for each MAD, so it reads no clock.
func (s *steps) begin() {
	s.count++
	s.running.Store(s.count)
	select {
	case s.begun <- struct{}{}:
	default:
	}
}

// awaitWork returns the step that is under way. If there is none, it waits until
// one has begun, and returns what is under way by then. It also returns when ctx ends.
func (s *steps) awaitWork(ctx context.Context) uint64 {
	select {
	case <-s.begun: // of a step that is over, or of the current one
	default:
	}
	if step := s.current(); step != noStep {
		return step
	}
	select {
	case <-s.begun:
	case <-ctx.Done():
	}
	return s.current()
}

// current returns the number of the step that is under way, or noStep.
func (s *steps) current() uint64 { return s.running.Load() }

// isStillAt reports whether a step that current returned has yet to end.
func (s *steps) isStillAt(step uint64) bool { return step != noStep && step == s.current() }

// stepMarker tells the steps of agent.Serve from its calls to the transport: it
// asks for Ready each time before it waits, and looks for a packet when it wakes.
type stepMarker struct {
	hw.Transport
	steps *steps
}

// Unwrap is for hw.As.
func (m *stepMarker) Unwrap() hw.Transport { return m.Transport }

// Ready implements hw.Transport.
func (m *stepMarker) Ready() <-chan struct{} {
	ready := m.Transport.Ready()
	m.steps.running.Store(noStep)
	return ready
}

// Receive implements hw.Transport.
func (m *stepMarker) Receive(p *hw.Packet) (bool, error) {
	m.steps.begin()
	return m.Transport.Receive(p)
}
