package daemon

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/agent/daemon/internal/systemd"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/umadsock"
	"github.com/smad/smad/internal/wrapping"
)

// Daemon is a running daemon, as the device's own software sees it: see
// [Setup.Go]. Its methods are safe for concurrent use. They wait for the agent,
// so no method of the device or the transport may call them.
type Daemon struct {
	program Program
	options Options
	output  *logOutput
	log     *slog.Logger
	hangUps chan os.Signal
	served  chan struct{} // closed when the agent has stopped, or failed to start

	// These are set before the agent's loop starts.
	started *config
	setup   *Setup
	manager *systemd.Manager
	agent   *agent.Agent
	tally   *tally           // nil if metrics are off
	host    *host            // nil with Setup.KernelPort
	umad    *umadsock.Server // likewise

	loop    *loop
	control atomic.Pointer[ctl.Server] // nil while there is no socket

	reloading sync.Mutex
}

func newDaemon(p Program, options Options) *Daemon {
	d := &Daemon{
		program: p,
		options: options,
		output:  newLogOutput(options.Stderr),
		hangUps: make(chan os.Signal, 1),
		served:  make(chan struct{}),
	}
	d.log = d.output.logger(d.output, &d.output.level)
	return d
}

func (d *Daemon) run(ctx context.Context) error {
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	signal.Notify(d.hangUps, syscall.SIGHUP)
	defer signal.Stop(d.hangUps)
	// While anything is notified of SIGPIPE, a log that has lost its reader does not end the process.
	brokenPipes := make(chan os.Signal, 1)
	signal.Notify(brokenPipes, syscall.SIGPIPE)
	defer signal.Stop(brokenPipes)
	defer d.output.Close()

	return untilStopped(ctx, func() error { return d.startAndServe(ctx) })
}

// startAndServe is the goroutine that calls the sections and the device.
func (d *Daemon) startAndServe(ctx context.Context) (err error) {
	d.started, err = d.program.load(ctx, d.options, forStart)
	if err != nil {
		return err
	}
	d.output.configure(d.started.log)

	ctx, stop := context.WithCancel(ctx)
	defer stop()
	d.loop = newLoop(ctx, d.started.hangAfter.Duration)
	d.setup = newSetup(ctx, d.started, d.log)
	var helpers sync.WaitGroup
	err = catchFault(func() error { return d.serve(ctx, &helpers) })
	stop()
	if d.umad != nil {
		d.umad.Close()
	}
	close(d.served)
	helpers.Wait()
	return errors.Join(err, catchFault(d.setup.closers.Close))
}

// serve starts the daemon and runs the agent. The helpers end with ctx.
func (d *Daemon) serve(ctx context.Context, helpers *sync.WaitGroup) (err error) {
	d.manager, err = systemd.Connect(d.log)
	if err != nil {
		return err
	}
	d.setup.OnClose(d.manager)
	// The sockets come first, so that a start that they refuse has not touched the device.
	if err := d.listenForScrapes(ctx, helpers); err != nil {
		return err
	}
	if err := d.listenForCommands(ctx, helpers); err != nil {
		return err
	}
	releaseStartupMemory()
	slow := time.AfterFunc(d.started.hangAfter.Duration, func() { d.log.Warn("still starting", "call", stuckCall()) })
	transport, err := d.openDevice()
	slow.Stop()
	if ctx.Err() != nil {
		return nil // a section may have given up because of that
	}
	if err != nil {
		return err
	}

	d.logServing()
	d.manager.Notify("READY=1")
	helpers.Go(func() { d.watchForHangs(ctx) })
	helpers.Go(func() { d.feedWatchdog(ctx) })
	helpers.Go(func() { d.reloadOnHangUp(ctx) })
	for _, routine := range d.setup.routines {
		helpers.Go(func() { routine(ctx, d) })
	}
	releaseStartupMemory()

	err = d.agent.Serve(ctx, transport, d.loop.calls)
	d.manager.Notify("STOPPING=1")
	d.log.Info("stopped")
	return err
}

func (d *Daemon) logServing() {
	info := d.setup.Device.Info()
	classes := []string{attrs.ClassSubnRouted.String()}
	for _, class := range d.agent.Classes() {
		classes = append(classes, class.String())
	}
	d.log.Info("serving", "type", info.Type, "ports", info.NumPorts, "classes", strings.Join(classes, ","), "control", d.started.control)
}

// openDevice opens the sections and makes the agent. It returns the transport to serve.
func (d *Daemon) openDevice() (hw.Transport, error) {
	if err := os.MkdirAll(filepath.Dir(d.setup.StateFile), 0o700); err != nil {
		return nil, fmt.Errorf("the folder of the state file: %w", err)
	}
	if err := d.openSections(); err != nil {
		return nil, err
	}
	d.manager.ForgetUnused()
	releaseStartupMemory()

	var err error
	d.agent, err = agent.New(d.setup.Device, agent.Options{
		GIDTraps: d.started.gidTraps,
		Classes:  d.setup.Classes,
		Watch:    d.onAgentReport,
		Log:      d.log,
	})
	if err != nil {
		return nil, err
	}
	transport := d.setup.Transport
	if !d.setup.KernelPort {
		d.host = newHost(d)
		d.umad = umadsock.NewServer(d.host, umadsock.Options{})
		transport = d.host
	}
	if d.tally != nil {
		d.tally.served = d.agent.Classes()
		transport = newStopwatch(transport, d.tally)
	}
	return &stepMarker{Transport: transport, steps: &d.loop.steps}, nil
}

func (d *Daemon) openSections() error {
	s := d.setup
	s.manager = d.manager
	s.ShowKeys = d.options.ShowKeys
	if d.options.Trace {
		s.Trace = d.output
	}
	for _, section := range d.started.sections {
		s.WantsTransport = d.started.wantsTransportOf(section)
		if err := section.Open(s); err != nil {
			return err
		}
		if s.Device == nil {
			return fmt.Errorf("[%s] gave no device", section.name)
		}
		if s.WantsTransport && s.Transport == nil {
			return fmt.Errorf("[%s] gave no transport, and no other section does", section.name)
		}
	}
	// A hidden Commit would have a Set answered, and lost at the next restart.
	return errors.Join(wrapping.Check(s.Device), wrapping.CheckTransport(s.Transport))
}

// onAgentReport runs on the agent's goroutine.
func (d *Daemon) onAgentReport(r agent.Report) {
	if d.host != nil {
		d.host.noteReport(&r)
	}
	d.report(r)
}

// report hands a report on, from any goroutine. Whoever can send MADs decides how
// many there are, so only what a manager or a cable did is logged by default.
func (d *Daemon) report(r agent.Report) {
	if d.tally != nil {
		d.tally.count(&r)
	}
	if control := d.control.Load(); control != nil {
		control.Publish(nodeName, r)
	}
	level := slog.LevelDebug
	if r.Kind == agent.StateChanged || r.Kind == agent.LeaseExpired {
		level = slog.LevelInfo
	}
	ctx := context.Background()
	if d.log.Enabled(ctx, level) {
		d.log.Log(ctx, level, r.String())
	}
}

// catchFault turns the fault of a mapping that has lost its file into an error.
func catchFault(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		cause := recover()
		if _, isFault := cause.(interface{ Addr() uintptr }); isFault {
			err = errors.New("the device's memory is gone: its file was shortened, or the device was removed")
		} else if cause != nil {
			panic(cause)
		}
	}()
	return use()
}
