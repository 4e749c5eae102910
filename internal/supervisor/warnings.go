package supervisor

import (
	"log/slog"
	"os"
	"os/signal"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	warningBacklog = 64
	// warningPatience is how long the last warnings may wait for their reader.
	warningPatience = 500 * time.Millisecond
)

// warnings logs from a goroutine of its own, so that a reader who stalls or
// leaves neither holds up the launcher's signals nor kills it.
type warnings struct {
	waiting    chan string
	lost       atomic.Int64
	done       chan struct{}
	brokenPipe chan os.Signal
}

func newWarnings(log *slog.Logger) *warnings {
	w := &warnings{waiting: make(chan string, warningBacklog), done: make(chan struct{}), brokenPipe: make(chan os.Signal, 1)}
	signal.Notify(w.brokenPipe, unix.SIGPIPE)
	go w.logAll(log)
	return w
}

func (w *warnings) add(text string) {
	select {
	case w.waiting <- text:
	default:
		w.lost.Add(1)
	}
}

func (w *warnings) logAll(log *slog.Logger) {
	defer close(w.done)
	defer signal.Stop(w.brokenPipe)
	for text := range w.waiting {
		log.Warn(text)
		if lost := w.lost.Swap(0); lost > 0 {
			log.Warn("warnings were lost", "count", lost)
		}
	}
}

func (w *warnings) close() {
	close(w.waiting)
	select {
	case <-w.done:
	case <-time.After(warningPatience):
	}
}
