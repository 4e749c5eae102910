package ctl

import (
	"encoding/json"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smad/smad/agent"
)

// watchBacklog is how far a watcher may fall behind before it loses events.
const watchBacklog = 1024

type watcher struct {
	reports chan sighting
	lost    atomic.Uint64
}

type sighting struct {
	at     time.Time
	node   string
	report agent.Report
}

// Publish offers an agent's report to the watchers. It neither blocks nor allocates.
func (s *Server) Publish(node string, r agent.Report) {
	if !worthWatching(&r) {
		return
	}
	for _, w := range *s.watchers.Load() {
		select {
		case w.reports <- sighting{time.Now(), node, r}:
		default:
			w.lost.Add(1)
		}
	}
}

func (s *Server) editWatchers(edit func([]*watcher) []*watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := edit(slices.Clone(*s.watchers.Load()))
	s.watchers.Store(&list)
}

// watch streams events until the client leaves or the server closes.
func (s *Server) watch(conn io.Reader, out *json.Encoder) error {
	w := &watcher{reports: make(chan sighting, watchBacklog)}
	s.editWatchers(func(list []*watcher) []*watcher { return append(list, w) })
	defer s.editWatchers(func(list []*watcher) []*watcher {
		return slices.DeleteFunc(list, func(other *watcher) bool { return other == w })
	})
	left := make(chan struct{})
	go func() {
		_, _ = conn.Read(make([]byte, 1))
		close(left)
	}()
	err := out.Encode(message{Watching: true})
	for err == nil {
		select {
		case <-left:
			return nil
		case <-s.closing.Done():
			return nil
		case seen := <-w.reports:
			err = out.Encode(message{Event: newEvent(seen.at, seen.node, &seen.report)})
		}
		if len(w.reports) == 0 && w.lost.Load() > 0 {
			err = out.Encode(message{Event: lostEvents(w.lost.Swap(0))})
		}
	}
	return err
}
