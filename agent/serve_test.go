package agent_test

import (
	"bytes"
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// wire is a transport with both queue pairs, for tests whose clock is synctest's.
type wire struct {
	ready    chan struct{}
	qp0, qp1 chan attrs.MAD
	sent     chan attrs.MAD
	sendTime time.Duration
}

func newWire() *wire {
	const room = 10000
	return &wire{
		ready: make(chan struct{}, 1),
		qp0:   make(chan attrs.MAD, room),
		qp1:   make(chan attrs.MAD, room),
		sent:  make(chan attrs.MAD, room),
	}
}

func (w *wire) Ready() <-chan struct{} { return w.ready }

func (w *wire) Receive(p *hw.Packet) (bool, error) { return takeFrom(w.qp0, p), nil }

func (w *wire) ReceiveGeneral(p *hw.Packet) (bool, error) { return takeFrom(w.qp1, p), nil }

func takeFrom(queue chan attrs.MAD, p *hw.Packet) bool {
	select {
	case m := <-queue:
		*p = *arriving(m)
		return true
	default:
		return false
	}
}

func (w *wire) Send(p *hw.Packet) error {
	time.Sleep(w.sendTime)
	w.sent <- bytes.Clone(p.MAD)
	return nil
}

func (w *wire) deliver(queue chan attrs.MAD, m attrs.MAD) {
	queue <- m
	select {
	case w.ready <- struct{}{}:
	default:
	}
}

// drain returns what has been sent since the last call.
func (w *wire) drain() []attrs.MAD {
	var sent []attrs.MAD
	for len(w.sent) > 0 {
		sent = append(sent, <-w.sent)
	}
	return sent
}

// serve runs Serve until stop is called, which waits for it to return.
func serve(t *testing.T, a *agent.Agent, w *wire) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- a.Serve(ctx, w, nil) }()
	return func() {
		cancel()
		if err := <-ended; err != nil {
			t.Error(err)
		}
	}
}

func TestASecondServeKeepsTheClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := activeDevice(mem.Switch(2))
		d.Raise(hw.Event{Kind: hw.LinkChanged, Port: 2})
		a := newAgent(t, d, agent.Options{})
		w := newWire()
		stop := serve(t, a, w)
		time.Sleep(time.Minute)
		stop()
		w.drain()

		time.Sleep(trapInterval)
		stop = serve(t, a, w)
		synctest.Wait()
		stop()
		if sent := w.drain(); len(sent) != 1 {
			t.Errorf("the trap that was due was sent %d times", len(sent))
		}
	})
}

func TestSlowSendingStarvesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := activeDevice(mem.HCA(2))
		d.Raise(hw.Event{Kind: hw.DescriptionChanged})
		w := newWire()
		w.sendTime = 3 * trapInterval
		stop := serve(t, newAgent(t, d, agent.Options{}), w)
		time.Sleep(time.Minute)
		issuers := map[attrs.LID]bool{}
		for _, m := range w.drain() {
			issuers[issuer(m)] = true
		}
		if len(issuers) != 2 {
			t.Errorf("only the ports with LIDs %v sent their traps", issuers)
		}

		w.deliver(w.qp0, attrs.NewSMP(get, nodeInfo, 0))
		time.Sleep(3 * w.sendTime)
		if !slices.ContainsFunc(w.drain(), func(m attrs.MAD) bool { return m.Method() == getResp }) {
			t.Error("the request was not answered")
		}

		asked := time.Now()
		stop()
		if took := time.Since(asked); took > w.sendTime {
			t.Errorf("Serve returned %v after it was cancelled", took)
		}
	})
}

func TestAFloodOnQP1DoesNotDelaySMPs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const flood = 1000
		w := newWire()
		w.sendTime = time.Millisecond
		for range flood {
			w.deliver(w.qp1, vendorMAD(get, temperature))
		}
		a := newAgent(t, activeDevice(mem.HCA(1)), agent.Options{Classes: new(firmware).classes()})
		stop := serve(t, a, w)
		defer stop()
		time.Sleep(100*w.sendTime + w.sendTime/2)
		before := len(w.drain())
		w.deliver(w.qp0, attrs.NewSMP(get, nodeInfo, 0))
		time.Sleep(time.Minute)

		after := w.drain()
		position := slices.IndexFunc(after, func(m attrs.MAD) bool { return m.Class().IsSMP() })
		if position != 1 {
			t.Errorf("the SMP waited for %d others, want only the one in hand", position)
		}
		if before+len(after) != flood+1 {
			t.Errorf("%d replies to %d requests", before+len(after), flood+1)
		}
	})
}
