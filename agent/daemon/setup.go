package daemon

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/agent/daemon/internal/prom"
	"github.com/smad/smad/agent/daemon/internal/systemd"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/closers"
)

// Setup is what a section is given, and what it hands back. Its methods may be
// called only until the section's method returns.
type Setup struct {
	// Context ends when the daemon stops.
	Context context.Context
	// Log never blocks.
	Log *slog.Logger
	// StateFile and KeepKeys are the [state] section, for hw/persist. The file's
	// folder exists when Open is called.
	StateFile string
	KeepKeys  bool
	// WantsTransport is false if another section gives the transport.
	WantsTransport bool
	// Strict is set for --check, which may refuse what a start puts up with.
	// Notes takes the remarks that it prints.
	Strict bool
	Notes  io.Writer
	// Starting is set if Open follows Check, which may then leave costly work to it.
	Starting bool
	// Trace, which is nil without --trace, takes one line with each Write and
	// never blocks. A trace or a dump shows keys only with ShowKeys.
	Trace    io.Writer
	ShowKeys bool

	// Open sets these.
	Device    hw.Device
	Transport hw.Transport
	// KernelPort says that Linux offers the port to other programs itself, so
	// that smad exec --socket is refused.
	KernelPort bool
	// Classes are a vendor's own management classes and attributes, if any.
	Classes []agent.Class

	config     *config
	manager    *systemd.Manager // nil unless the daemon is starting
	closers    closers.List
	collectors []func(*Metrics) error
	routines   []func(context.Context, *Daemon)
}

func newSetup(ctx context.Context, c *config, log *slog.Logger) *Setup {
	return &Setup{
		Context:   ctx,
		Log:       log,
		StateFile: c.state.File,
		KeepKeys:  c.state.KeepKeys,
		Notes:     io.Discard,
		config:    c,
	}
}

// Path returns a path from the configuration as it is to be opened: a relative
// one starts in the configuration's folder. An empty path stays empty.
func (s *Setup) Path(path string) string { return s.config.resolve(path) }

// Errorf returns an error that starts with the name of the configuration file.
func (s *Setup) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %w", s.config.path, fmt.Errorf(format, args...))
}

// ReadsAtStart is for Check. It names a file that Open reads, so that a reload
// can say that a change to it needs a restart.
func (s *Setup) ReadsAtStart(path string) { s.config.remember(path) }

// OnClose has c closed when the daemon stops, or fails to start. What was added
// last is closed first.
func (s *Setup) OnClose(c io.Closer) { s.closers.Add(c) }

// OnScrape has collect called, between two MADs, whenever the metrics are read.
// An error is logged.
func (s *Setup) OnScrape(collect func(*Metrics) error) {
	s.collectors = append(s.collectors, collect)
}

// Go runs the device's own software in a goroutine, once the daemon serves. The
// routine must return when ctx ends: the device is closed after that.
func (s *Setup) Go(routine func(ctx context.Context, d *Daemon)) {
	s.routines = append(s.routines, routine)
}

// KeepFile is for a device file whose closing disturbs the hardware. Under
// systemd, it returns the file at path that the service kept open for the last
// process, or else calls open and has the service keep the result. Elsewhere it
// only calls open. The caller closes the file, and releases any lock on it first.
func (s *Setup) KeepFile(path string, open func() (*os.File, error)) (*os.File, error) {
	if s.manager == nil {
		return open()
	}
	return s.manager.Keep(path, open)
}

// Metrics takes a section's samples for one scrape, in any order. Labels
// alternates names and values.
type Metrics struct {
	page prom.Page
}

// Counter adds a sample of a count that only grows.
func (m *Metrics) Counter(name string, value uint64, labels ...string) {
	m.page.Counter(name, value, labels...)
}

// Gauge adds a sample of a value that may fall.
func (m *Metrics) Gauge(name string, value float64, labels ...string) {
	m.page.Gauge(name, value, labels...)
}
