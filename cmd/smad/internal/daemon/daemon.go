// Package daemon is `smad run`: one agent on one device, with a control socket,
// metrics and systemd's notifications around it.
package daemon

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"time"

	"github.com/VictoriaMetrics/metrics"
	systemd "github.com/coreos/go-systemd/v22/daemon"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/ctl"
)

// gcPercent keeps the heap near 1 MB instead of 4. Serving SMPs allocates
// nothing, so it costs little.
const gcPercent = 25

// nodeName is what status and watch call the daemon's one node.
const nodeName = "local"

type daemon struct {
	backEnd
	calls   chan func()
	stopped <-chan struct{}
	control *ctl.Server // nil if there is no socket
	tally   *tally      // nil if metrics are off
}

// Run serves the configured device until ctx ends, and leaves it running.
func Run(ctx context.Context, c *Config, log *slog.Logger) (err error) {
	defer debug.SetGCPercent(debug.SetGCPercent(gcPercent))
	if err := c.Check(io.Discard); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	d := &daemon{backEnd: backEnd{log: log, metrics: metrics.NewSet()}, calls: make(chan func()), stopped: ctx.Done()}
	defer func() { err = errors.Join(err, d.close()) }()
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer survive(&err)

	if err := os.MkdirAll(filepath.Dir(c.State.File), 0o700); err != nil {
		return fmt.Errorf("the folder of the state file: %w", err)
	}
	if err := d.open(c); err != nil {
		return err
	}
	if address := c.Metrics.Listen.address; address != "" {
		if d.tally, err = serveMetrics(address, &d.backEnd); err != nil {
			return err
		}
	}
	if c.Control != "" {
		if d.control, err = listen(c.Control, d); err != nil {
			return err
		}
		defer d.control.Close()
		defer stop() // first, so that no client waits for the agent
	}
	a, err := agent.New(d.device, agent.Options{GIDTraps: c.GIDTraps, Watch: d.watch, Log: log})
	if err != nil {
		return err
	}
	info := d.device.Info()
	log.Info("serving", "type", info.Type, "ports", info.NumPorts, "control", c.Control)
	d.notify(systemd.SdNotifyReady)
	go d.feedWatchdog()
	debug.FreeOSMemory() // no collection would come for the garbage of starting

	err = a.Serve(ctx, d.transport, d.calls)
	d.notify(systemd.SdNotifyStopping)
	log.Info("stopped")
	return err
}

// survive turns the fault of a mapping that has lost its file into an error.
func survive(err *error) {
	switch cause := recover().(type) {
	case nil:
	case interface{ Addr() uintptr }:
		*err = errors.New("the device's memory is gone: its file was shortened, or the device was removed")
	default:
		panic(cause)
	}
}

func listen(address string, target ctl.Target) (*ctl.Server, error) {
	if !strings.HasPrefix(address, "@") {
		if err := os.MkdirAll(filepath.Dir(address), 0o700); err != nil {
			return nil, fmt.Errorf("the folder of the control socket: %w", err)
		}
	}
	return ctl.Listen(address, target)
}

// watch hands the agent's reports on. Whoever can send SMPs decides how many
// there are, so only what a manager or a cable did is logged by default.
func (d *daemon) watch(r agent.Report) {
	if d.tally != nil {
		d.tally.count(&r)
	}
	if d.control != nil {
		d.control.Publish(nodeName, r)
	}
	level := slog.LevelDebug
	if r.Kind == agent.StateChanged || r.Kind == agent.LeaseExpired {
		level = slog.LevelInfo
	}
	if ctx := context.Background(); d.log.Enabled(ctx, level) {
		d.log.Log(ctx, level, r.String())
	}
}

// call runs fn between two SMPs, and waits for it.
func (d *daemon) call(fn func()) error {
	done := make(chan struct{})
	select {
	case d.calls <- func() { defer close(done); fn() }:
		<-done
		return nil
	case <-d.stopped:
		return errors.New("the daemon is stopping")
	}
}

// notify tells systemd, if that started the daemon.
func (d *daemon) notify(state string) {
	if _, err := systemd.SdNotify(false, state); err != nil {
		d.log.Warn("cannot notify systemd", "err", err)
	}
}

// feedWatchdog shows systemd that the agent's loop still turns. A device that
// fails does not stop it, since a restart would not help.
func (d *daemon) feedWatchdog() {
	limit, _ := systemd.SdWatchdogEnabled(false)
	for limit > 0 && d.call(func() {}) == nil {
		d.notify(systemd.SdNotifyWatchdog)
		select {
		case <-time.After(limit / 3):
		case <-d.stopped:
		}
	}
}

// Run implements ctl.Target.
func (d *daemon) Run(command string, _ io.Writer) error {
	return fmt.Errorf("a daemon knows the commands status and watch, not %q", command)
}

// Nodes implements ctl.Target.
func (d *daemon) Nodes() []string { return []string{nodeName} }

// Inspect implements ctl.Target.
func (d *daemon) Inspect(node string, fn func(hw.Device)) error {
	if node != nodeName {
		return fmt.Errorf("a daemon has one node, %q", nodeName)
	}
	return d.call(func() { fn(d.device) })
}
