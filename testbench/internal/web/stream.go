package web

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/livemap"
)

const (
	// A stream rests restFactor times as long as its last update took, so that it
	// takes a small share of a manager's machine however large the fabric is.
	restFactor   = 30
	shortestRest = 200 * time.Millisecond
	longestRest  = 3 * time.Second
	// backlog is how many events of one sort wait for the next update. More are lost.
	backlog = 256
)

// update is one message of a stream. The first has the whole fabric.
type update struct {
	*livemap.Changes
	Events []*ctl.Event `json:"events,omitempty"`
	Lost   uint64       `json:"lost,omitempty"` // events since the last update
}

// serveStream sends server-sent events until the client goes.
func (s *Server) serveStream(w http.ResponseWriter, r *http.Request) {
	queue := newEventQueue()
	var stopWatching func()
	s.fabric.Do(func() { stopWatching = s.fabric.Watch(queue.add) })
	defer s.fabric.Do(stopWatching)

	w.Header().Set("Content-Type", "text/event-stream")
	reader := livemap.New(s.fabric)
	rest := time.Duration(0)
	for {
		select {
		case <-r.Context().Done():
			return
		case <-time.After(rest):
		}
		isFirst := rest == 0
		start := time.Now()
		next := update{Changes: reader.Changes(), Events: queue.take(), Lost: queue.lost.Swap(0)}
		if isFirst || len(next.Nodes)+len(next.Removed)+len(next.Events) > 0 {
			if err := send(w, next); err != nil {
				return
			}
		}
		rest = min(max(restFactor*time.Since(start), shortestRest), longestRest)
	}
}

func send(w http.ResponseWriter, next update) error {
	out := impatientWriter{w}
	if _, err := io.WriteString(out, "data: "); err != nil {
		return err
	}
	if err := json.NewEncoder(out).Encode(next); err != nil {
		return err
	}
	if _, err := io.WriteString(out, "\n"); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// eventQueue holds the agents' reports for one stream. Changes of state wait
// apart, so that a sweep's flood of them cannot push a trap out.
type eventQueue struct {
	states chan queuedReport
	others chan queuedReport
	lost   atomic.Uint64
}

type queuedReport struct {
	at     time.Time
	node   string
	report agent.Report
}

func newEventQueue() *eventQueue {
	return &eventQueue{states: make(chan queuedReport, backlog), others: make(chan queuedReport, backlog)}
}

// add runs under the fabric's lock, so it never waits.
func (q *eventQueue) add(n *fabric.Node, report agent.Report) {
	if !ctl.WorthWatching(&report) {
		return
	}
	queue := q.others
	if report.Kind == agent.StateChanged {
		queue = q.states
	}
	select {
	case queue <- queuedReport{at: time.Now(), node: n.ID, report: report}:
	default:
		q.lost.Add(1)
	}
}

// take returns the events that wait, oldest first.
func (q *eventQueue) take() []*ctl.Event {
	var events []*ctl.Event
	for _, queue := range []chan queuedReport{q.states, q.others} {
		for range len(queue) {
			queued := <-queue
			events = append(events, ctl.NewEvent(queued.at, queued.node, &queued.report))
		}
	}
	slices.SortStableFunc(events, func(a, b *ctl.Event) int { return a.Time.Compare(b.Time) })
	return events
}
