// Package spool keeps a slow, stalled or departed reader of a log, trace or
// capture from holding up the code that writes it.
package spool

import (
	"io"
	"slices"
	"sync"
	"time"
)

// patience is how long Close waits for a reader that takes nothing.
const patience = 500 * time.Millisecond

// maxClose bounds Close, for a reader that takes a little now and then.
const maxClose = 2 * time.Second

// Options are the settings of a Writer.
type Options struct {
	// Limit is the most bytes that wait. As many again may be on their way out.
	Limit int
	// Notice, if set, returns the record that stands in for lost ones.
	Notice func(lost uint64) []byte
	// Failed, if set, is called from the Writer's goroutine when the output
	// starts to fail. Later records are tried all the same.
	Failed func(error)
	// StopOnError ends the output at the first error, for a format that cannot
	// be read past a gap.
	StopOnError bool
}

// Writer queues records for a goroutine of its own, which writes them out. Each
// Write is one record: it goes out whole and in order, or is counted as lost.
type Writer struct {
	out      io.Writer
	options  Options
	wake     chan struct{}
	progress chan struct{}
	done     chan struct{}

	mu         sync.Mutex
	waiting    batch
	lost       uint64 // in all
	unreported uint64 // since the last notice
	inFlight   uint64 // records that the goroutine is writing
	closed     bool
}

// batch is a run of records.
type batch struct {
	data    []byte
	records uint64
	noticed uint64 // the losses that its notices report
}

// New starts a Writer on out. It never closes out.
func New(out io.Writer, options Options) *Writer {
	w := &Writer{
		out:      out,
		options:  options,
		wake:     make(chan struct{}, 1),
		progress: make(chan struct{}, 1),
		done:     make(chan struct{}),
	}
	go w.run()
	return w
}

// Write queues one record. It never blocks and never fails.
func (w *Writer) Write(record []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.closed || len(w.waiting.data)+len(record) > w.options.Limit {
		w.lost++
		w.unreported++
		return len(record), nil
	}
	w.queueNotice()
	w.waiting.data = append(w.waiting.data, record...)
	w.waiting.records++
	signal(w.wake)
	return len(record), nil
}

// Lost returns how many records did not go out.
func (w *Writer) Lost() uint64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.lost
}

// Close writes out what waits, unless the reader has stalled. What is left then
// counts as lost.
func (w *Writer) Close() error {
	w.mu.Lock()
	w.queueNotice()
	w.closed = true
	w.mu.Unlock()
	signal(w.wake)

	deadline := time.After(maxClose)
	for {
		select {
		case <-w.done:
			return nil
		case <-w.progress:
			continue
		case <-time.After(patience):
		case <-deadline:
		}
		w.abandon()
		return nil
	}
}

// abandon counts everything that has not gone out as lost.
func (w *Writer) abandon() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.closed = true
	w.lost += w.inFlight + w.waiting.records
	w.inFlight = 0
	w.waiting = batch{}
}

// queueNotice marks a gap in the output, if there is one.
func (w *Writer) queueNotice() {
	if w.closed || w.unreported == 0 || w.options.Notice == nil {
		return
	}
	w.waiting.data = append(w.waiting.data, w.options.Notice(w.unreported)...)
	w.waiting.noticed += w.unreported
	w.unreported = 0
}

func (w *Writer) run() {
	defer close(w.done)
	var spare []byte
	failing := false
	for range w.wake {
		next, isLast := w.take(spare)
		spare = next.data
		if len(next.data) > 0 {
			err := w.writeOut(next.data)
			w.account(next, err)
			if err != nil && !failing && w.options.Failed != nil {
				w.options.Failed(err)
			}
			failing = err != nil
		}
		if failing && w.options.StopOnError {
			w.abandon()
			return
		}
		if isLast {
			return
		}
	}
}

// take swaps the waiting records for an empty buffer.
func (w *Writer) take(spare []byte) (next batch, isLast bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	next = w.waiting
	w.waiting = batch{data: spare[:0]}
	w.inFlight = next.records
	return next, w.closed
}

// pieceSize is a pipe's capacity, so that Close can tell slow from stalled.
const pieceSize = 64 << 10

func (w *Writer) writeOut(data []byte) error {
	for piece := range slices.Chunk(data, pieceSize) {
		if _, err := w.out.Write(piece); err != nil {
			return err
		}
		signal(w.progress)
	}
	return nil
}

// account settles a batch that was written. If that failed, all of it counts as lost.
func (w *Writer) account(written batch, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if err != nil {
		w.lost += w.inFlight
		w.unreported += w.inFlight + written.noticed
	} else if w.unreported > 0 {
		w.queueNotice()
		signal(w.wake)
	}
	w.inFlight = 0
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
