package ctl

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"github.com/smad/smad/agent"
)

// watchBacklog is how far a watcher may fall behind before it loses events.
const watchBacklog = 1024

// watcher is one client's queue of reports.
type watcher struct {
	queue chan queuedReport
	lost  atomic.Uint64 // since the last report that was queued
}

type queuedReport struct {
	at         time.Time
	node       string
	report     agent.Report
	lostBefore uint64
}

// Publish offers an agent's report to the watchers. It neither blocks nor allocates.
func (s *Server) Publish(node string, r agent.Report) {
	if !WorthWatching(&r) {
		return
	}
	for _, w := range *s.watchers.Load() {
		lost := w.lost.Swap(0)
		select {
		case w.queue <- queuedReport{at: time.Now(), node: node, report: r, lostBefore: lost}:
		default:
			w.lost.Add(lost + 1)
		}
	}
}

func (s *Server) addWatcher(w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := append(slices.Clone(*s.watchers.Load()), w)
	s.watchers.Store(&list)
}

func (s *Server) removeWatcher(w *watcher) {
	s.mu.Lock()
	defer s.mu.Unlock()
	list := slices.DeleteFunc(slices.Clone(*s.watchers.Load()), func(other *watcher) bool { return other == w })
	s.watchers.Store(&list)
}

// watch streams events until the client leaves or the server closes.
func (s *Server) watch(ctx context.Context, out *json.Encoder) error {
	w := &watcher{queue: make(chan queuedReport, watchBacklog)}
	s.addWatcher(w)
	defer s.removeWatcher(w)
	err := message{Watching: true}.send(out)
	for err == nil {
		select {
		case <-ctx.Done():
			return nil
		case <-s.closing:
			s.removeWatcher(w)
			return w.drain(out)
		case next := <-w.queue:
			err = w.send(&next, out)
		}
	}
	return err
}

// drain sends what is still queued.
func (w *watcher) drain(out *json.Encoder) error {
	for len(w.queue) > 0 {
		next := <-w.queue
		if err := w.send(&next, out); err != nil {
			return err
		}
	}
	return sendLoss(w.lost.Swap(0), out)
}

// send sends a report, with the losses on either side of it.
func (w *watcher) send(next *queuedReport, out *json.Encoder) error {
	if err := sendLoss(next.lostBefore, out); err != nil {
		return err
	}
	event := message{Event: NewEvent(next.at, next.node, &next.report)}
	if err := event.send(out); err != nil {
		return err
	}
	if len(w.queue) > 0 {
		return nil
	}
	return sendLoss(w.lost.Swap(0), out)
}

func sendLoss(count uint64, out *json.Encoder) error {
	if count == 0 {
		return nil
	}
	return message{Event: lostEvents(count)}.send(out)
}
