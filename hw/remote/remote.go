// Package remote is a device in another process, such as a switch vendor's SDK,
// reached over a Unix socket. The folder c has the library for that side, and
// docs/remote.md the protocol.
//
// The other process may die, stall or send nonsense. Calls then fail, and the
// Device connects again by itself. Wrap it in hw/persist, with SurviveReset, to
// give a process that has restarted its settings back.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/mem"
)

// Options says where the other process listens.
type Options struct {
	// Socket is the path of its socket.
	Socket string
	// Timeout is how long a call waits for its reply. The default is 150 ms, so
	// that a manager hears Busy before it gives up.
	Timeout time.Duration
	// Log is told when the connection comes and goes. The default is slog.Default().
	Log *slog.Logger
}

const defaultTimeout = 150 * time.Millisecond

// Device implements hw.Device, hw.Notifier, hw.EventFailer, hw.Committer,
// hw.CommandChecker, hw.WildcardWriter and hw.Counting. Any goroutine may call
// Stats and Close, and one at a time the rest.
type Device struct {
	options     Options
	description *description
	ready       wake.Signal
	stop        context.CancelFunc
	stopped     chan struct{}

	// These belong to the caller's goroutine.
	request []byte
	lastID  uint32
	timer   *time.Timer
	cache   portCache

	replied chan error // the outcome of the call that waits

	mu      sync.Mutex
	conn    net.Conn // nil while there is none
	lost    error    // why there is none
	session uint64
	reset   bool // NextEvent has yet to report a reset
	call    call
	reply   []byte      // the body of the last reply
	events  *mem.Device // used only as a queue
	smps    packetQueue
	general packetQueue
	stats   Stats
}

// Stats says how the connection has fared.
type Stats struct {
	Connected      bool
	Connections    uint64 // the first included
	Timeouts       uint64 // calls that got no reply in time
	DroppedPackets uint64 // that found too many waiting for the agent
}

// Open waits until the other process answers, or ctx ends. It gives up at once on
// one that it could never serve.
func Open(ctx context.Context, options Options) (*Device, error) {
	if options.Socket == "" || strings.HasPrefix(options.Socket, "@") {
		return nil, errors.New("the socket must be a file, whose mode guards the keys that pass through it")
	}
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	options.Log = cmp.Or(options.Log, slog.Default())
	d := &Device{
		options: options,
		ready:   wake.NewSignal(),
		stopped: make(chan struct{}),
		timer:   time.NewTimer(options.Timeout),
		replied: make(chan error, 1),
	}
	conn, err := d.connect(ctx)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", options.Socket, err)
	}
	life, stop := context.WithCancel(context.Background())
	d.stop = stop
	go d.keepConnected(life, conn)
	return d, nil
}

// Close hangs up, and leaves the other process and its hardware running.
func (d *Device) Close() error {
	d.stop()
	<-d.stopped
	return nil
}

// Stats returns the present figures.
func (d *Device) Stats() Stats {
	d.mu.Lock()
	defer d.mu.Unlock()
	stats := d.stats
	stats.Connected = d.conn != nil
	return stats
}

// Ready implements hw.Notifier.
func (d *Device) Ready() <-chan struct{} { return d.ready }

// NextEvent implements hw.Device. After the other process has restarted, or
// reported a reset, every call fails until NextEvent has returned hw.Reset: the
// device may have lost its M_Keys.
func (d *Device) NextEvent() (hw.Event, bool) {
	d.cache.close()
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.reset {
		d.reset = false
		return hw.Event{Kind: hw.Reset}, true
	}
	if d.unavailable() != nil {
		return hw.Event{}, false // the agent could not read what the event is about
	}
	return d.events.NextEvent()
}

// EventErr implements hw.EventFailer.
func (d *Device) EventErr() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return cmp.Or(d.unavailable(), d.events.EventErr())
}
