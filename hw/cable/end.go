// Package cable plugs ports of another process into the test bench, at the far
// end of `smad sim --uplink=NODE:PORT=unix:PATH`. It needs no privileges.
//
// [Plug] does all of it for any hw.Device. [Dial] gives the bare cable to a model
// of a chip, which has its own link states and forwarding.
package cable

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/cablemsg"
	"github.com/smad/smad/internal/sock"
)

// redialPause is the time between two tries to reach the bench.
const redialPause = 100 * time.Millisecond

// Port is told what happens on a cable, by one goroutine that holds no lock of
// the End's. It may call the End, but not close it.
type Port interface {
	// LinkUp says that the link has trained. If it crosses a new Offer on its
	// way, the answer to that follows.
	LinkUp(width attrs.Width, speed attrs.Speed)
	// LinkDown says that the link was lost, other than by an Offer.
	LinkDown()
	// Receive gets each datagram that arrives, and must not keep it.
	Receive(*attrs.Datagram)
}

// End is the far end of one cable. It is safe for concurrent use, and only Close blocks.
type End struct {
	path    string
	port    Port
	log     *slog.Logger
	stop    context.CancelFunc
	stopped chan struct{}

	mu    sync.Mutex
	conn  *cablemsg.Conn // nil while the bench is away
	offer cablemsg.Training
	up    bool
}

// Dial returns at once, and reaches for the bench's socket until Close. The bench
// may come later, and go and return. Nothing trains before the first Offer. The
// default log is slog.Default().
func Dial(path string, port Port, log *slog.Logger) *End {
	ctx, stop := context.WithCancel(context.Background())
	e := &End{
		path:    path,
		port:    port,
		log:     cmp.Or(log, slog.Default()).With("cable", path),
		stop:    stop,
		stopped: make(chan struct{}),
	}
	go e.run(ctx)
	return e
}

// Offer drops any link, and says what the port will train to from now on. Its
// state is Polling, Sleep or Disabled.
func (e *End) Offer(phys attrs.PhysState, widths attrs.Width, speeds attrs.Speed) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.up = false
	e.offer = cablemsg.Training{Serial: e.offer.Serial + 1, Phys: phys, Width: widths, Speed: speeds}
	e.sendOffer()
}

func (e *End) sendOffer() {
	if e.conn != nil && e.offer.Serial != 0 {
		e.conn.Send(&cablemsg.Message{Type: cablemsg.Offer, Training: e.offer})
	}
}

// Send transmits a datagram, and does not keep it. It is lost if the link is down
// or the bench has fallen behind. A later Offer does not overtake an SMP.
func (e *End) Send(d *attrs.Datagram) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.up {
		e.conn.Send(&cablemsg.Message{Type: cablemsg.Packet, Datagram: *d})
	}
}

// Close pulls the cable. The port is not called afterwards.
func (e *End) Close() error {
	e.stop()
	<-e.stopped
	return nil
}

func (e *End) run(ctx context.Context) {
	defer close(e.stopped)
	lastCause := ""
	for {
		err := e.session(ctx)
		if ctx.Err() != nil {
			return
		}
		if err.Error() != lastCause {
			lastCause = err.Error()
			e.log.Info("waiting for the bench", "cause", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(redialPause):
		}
	}
}

// session serves one connection, and returns why it ended.
func (e *End) session(ctx context.Context) error {
	socket, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: e.path})
	if err != nil {
		return err
	}
	defer socket.Close()
	// A path has permissions, but anybody can listen on an abstract name.
	if strings.HasPrefix(e.path, "@") && !sock.Trusted(socket) {
		return errors.New("another user holds the socket")
	}
	stopWatching := context.AfterFunc(ctx, func() { socket.Close() })
	defer stopWatching()
	conn, err := cablemsg.Greet(socket)
	if err != nil {
		return err
	}
	defer conn.Close()
	e.connect(conn)
	err = e.receive(conn)
	wasUp := e.connect(nil)
	if wasUp && ctx.Err() == nil {
		e.port.LinkDown()
	}
	if errors.Is(err, io.EOF) {
		return errors.New("it has closed the socket")
	}
	return err
}

// connect replaces the connection, and reports whether that cost a link.
func (e *End) connect(conn *cablemsg.Conn) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	wasUp := e.up
	e.up = false
	e.conn = conn
	e.sendOffer()
	return wasUp
}

func (e *End) receive(conn *cablemsg.Conn) error {
	var m cablemsg.Message
	for {
		err := conn.Receive(&m)
		if errors.Is(err, cablemsg.ErrDamaged) {
			continue
		}
		if err != nil {
			return err
		}
		e.take(&m)
	}
}

func (e *End) take(m *cablemsg.Message) {
	switch m.Type {
	case cablemsg.Up:
		if e.setUp(true, m.Training.Serial) {
			e.port.LinkUp(m.Training.Width, m.Training.Speed)
		}
	case cablemsg.Down:
		if e.setUp(false, m.Training.Serial) {
			e.port.LinkDown()
		}
	case cablemsg.Packet:
		if e.isUp() {
			e.port.Receive(&m.Datagram)
		}
	}
}

// setUp reports false if the link is so already, or the bench speaks of an earlier offer.
func (e *End) setUp(up bool, serial uint32) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if serial != e.offer.Serial || up == e.up {
		return false
	}
	e.up = up
	return true
}

func (e *End) isUp() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.up
}
