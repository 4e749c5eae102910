// Package daemon is all of `smad run` and `smad ctl` around a device of your
// own: a configuration file, a control socket, metrics, a log and systemd.
//
// A [Program] lists its back ends. Each is a [Section] of the configuration
// file, whose Open method puts a device and a transport into a [Setup]. Package
// hw/persist adds saved state to any device, and package mapped is the section
// for a chip with a register map.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/smad/smad/internal/cli"
)

// Program is a daemon for some kinds of device.
type Program struct {
	// Name is the program's, and gives the default paths /etc/NAME/NAME.toml,
	// /run/NAME/ctl.sock and /var/lib/NAME/state.
	Name string
	// Version is what the command version prints. The default is the main module's.
	Version string
	// BackEnds are the sections that the configuration may have. It must have one
	// that gives a device, and may add one that is TransportOnly.
	BackEnds []BackEnd
	// Samples are texts, such as a commented configuration, that the flag
	// run --print-NAME prints.
	Samples map[string]string
}

// BackEnd is one kind of section in the configuration file.
type BackEnd struct {
	// Name is the section's, without brackets.
	Name string
	// New returns a pointer to a struct with toml tags that holds the defaults.
	// The section's keys are read into it, and any other key is refused.
	New func() Section
	// TransportOnly marks a section that gives a transport for another's device.
	// It is opened second, and may wrap that device.
	TransportOnly bool
}

// Section is a back end's part of the configuration. It may also be a [Checker],
// [Dumper] or [Reloader].
type Section interface {
	// Open sets s.Device and, if s.WantsTransport, s.Transport. It takes the
	// hardware over as it is, so that a restart disturbs nothing.
	Open(s *Setup) error
}

// Checker is a section that can find mistakes in itself and in the files that it
// names. Check runs before Open, for --check and for a reload, and touches no hardware.
type Checker interface {
	Check(s *Setup) error
}

// Dumper is a section that can print its device's registers, for --dump. Dump is
// called in place of Open, and a daemon may be serving the device meanwhile.
type Dumper interface {
	Dump(s *Setup, out io.Writer) error
}

// Reloader is a section with keys that can change while the daemon runs.
type Reloader interface {
	// Reload takes such keys over from next, which has the same type and has
	// passed Check, and returns all their names. It runs between two MADs, and
	// changes nothing if it fails.
	Reload(next Section) (keys []string, err error)
}

// Options are the flags of the command run.
type Options struct {
	// Config is the configuration file. The default is /etc/NAME/NAME.toml.
	Config string
	// Check and Dump do what their flags do, in place of serving.
	Check, Dump bool
	// Trace gives the sections a Setup.Trace.
	Trace bool
	// ShowKeys lets traces and dumps show keys.
	ShowKeys bool
	// Stdout gets what Check and Dump print, and Stderr the log and the trace.
	// The defaults are the process's.
	Stdout, Stderr io.Writer
}

// Main is the program's main function, with the commands run, ctl and version.
func (p Program) Main() {
	run := func(ctx context.Context, options cli.RunOptions) error { return p.Run(ctx, Options(options)) }
	socket := func() string { return cli.ControlSocket(p.Name) }
	cli.Main(p.Name, cli.Run(p.Name, p.Samples, run), cli.Ctl(p.Name, socket), cli.Version(p.Name, p.Version))
}

// Run is the command run. It serves the configured device until ctx ends, and
// leaves the device running. Meanwhile it handles SIGHUP and SIGPIPE, and keeps
// the process's heap small.
//
// If a call to the device hangs, Run returns an error shortly after ctx has
// ended, and leaves that call behind.
func (p Program) Run(ctx context.Context, options Options) error {
	if p.Name == "" {
		return errors.New("the program has no name")
	}
	options.Config = cmp.Or(options.Config, cli.ConfigFile(p.Name))
	options.Stdout = cmp.Or[io.Writer](options.Stdout, os.Stdout)
	options.Stderr = cmp.Or[io.Writer](options.Stderr, os.Stderr)
	switch {
	case options.Check:
		return untilStopped(ctx, func() error { return p.check(ctx, options) })
	case options.Dump:
		return untilStopped(ctx, func() error { return p.dump(ctx, options) })
	}
	return newDaemon(p, options).run(ctx)
}

// purpose is what a configuration is read for.
type purpose uint8

const (
	forStart purpose = iota
	forReload
	forCheck
)

// load reads and checks the configuration.
func (p Program) load(ctx context.Context, options Options, why purpose) (*config, error) {
	c, err := p.readConfig(options.Config)
	if err != nil {
		return nil, err
	}
	var mistakes []error
	for _, s := range c.sections {
		if checker, ok := s.Section.(Checker); ok {
			setup := newSetup(ctx, c, slog.New(slog.DiscardHandler))
			setup.Starting = why == forStart
			if why == forCheck {
				setup.Strict = true
				setup.Notes = options.Stdout
			}
			setup.WantsTransport = c.wantsTransportOf(s)
			mistakes = append(mistakes, checker.Check(setup))
		}
	}
	return c, errors.Join(mistakes...)
}

func (p Program) check(ctx context.Context, options Options) error {
	if _, err := p.load(ctx, options, forCheck); err != nil {
		return err
	}
	_, err := fmt.Fprintln(options.Stdout, options.Config, "is valid")
	return err
}

func (p Program) dump(ctx context.Context, options Options) (err error) {
	// A map that cannot work yet can still be dumped, so this skips the checks.
	c, err := p.readConfig(options.Config)
	if err != nil {
		return err
	}
	device := c.sections[0]
	dumper, ok := device.Section.(Dumper)
	if !ok {
		return fmt.Errorf("[%s] has no registers to dump", device.name)
	}
	setup := newSetup(ctx, c, slog.New(slog.NewTextHandler(options.Stderr, nil)))
	setup.ShowKeys = options.ShowKeys
	defer func() { err = errors.Join(err, setup.closers.Close()) }()
	return catchFault(func() error { return dumper.Dump(setup, options.Stdout) })
}
