package survey_test

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/snapshot"
	"github.com/smad/smad/internal/survey"
)

const agentTime = time.Millisecond

// slowAgents is a wire on which each directed route takes agentTime to answer.
type slowAgents struct {
	strangers

	mu          sync.Mutex
	waiting     map[string]int // by route
	mostWaiting int            // at one agent
}

func (s *slowAgents) Send(departures []madclient.Departure) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range departures {
		m := slices.Clone(d.MAD)
		if !m.IsDirected() {
			s.replies <- s.answer(m)
			continue
		}
		route := string(m.InitialPath()[1 : m.HopCount()+1])
		s.requests++
		s.waiting[route]++
		s.mostWaiting = max(s.mostWaiting, s.waiting[route])
		time.AfterFunc(agentTime, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.waiting[route]--
			s.replies <- s.answer(m)
		})
	}
	return nil
}

func TestRequestsAreSpreadOverTheAgents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const outstanding = 8
		tree := switches{ports: 7, guid: guidForEachRoute(), linearCap: 0xc000, linearTop: 0x3fff}
		wire := &slowAgents{waiting: map[string]int{}}
		wire.replies = make(chan attrs.MAD, madclient.MaxOutstanding)
		wire.answer = func(m attrs.MAD) attrs.MAD {
			m = tree.answer(m)
			if m.IsDirected() && m.HopCount() == 1 && m.AttributeID() == attrs.IDPortInfo {
				(*attrs.PortInfo)(m.Data()).SetPhysState(attrs.Polling) // the tree ends here
			}
			return m
		}
		client, err := madclient.New(t.Context(), wire, madclient.Options{Timeout: time.Second, Outstanding: outstanding})
		peertest.Must(t, err)
		defer client.Close()

		began := time.Now()
		fabric, err := survey.Discover(t.Context(), client, func(int) {})
		peertest.Must(t, err)
		_, err = snapshot.Take(t.Context(), client, fabric, func(int) {})
		peertest.Must(t, err)

		if wire.mostWaiting != outstanding/2 {
			t.Errorf("%d requests waited at one agent", wire.mostWaiting)
		}
		inFlight := float64(wire.requests) / float64(time.Since(began)/agentTime)
		if inFlight < outstanding-1 || inFlight > outstanding {
			t.Errorf("%.1f requests were in flight on average", inFlight)
		}
	})
}
