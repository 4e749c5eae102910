package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/closers"
	"github.com/smad/smad/internal/ctl"
	"github.com/smad/smad/internal/sock"
	"github.com/smad/smad/testbench"
)

// loadFailure is ibsim's exit status for a bad topology.
const loadFailure = 255

func simCommand() *cobra.Command {
	var flags simFlags
	command := &cobra.Command{
		Use:   "sim [flags] TOPOLOGY [-- CMD...]",
		Short: "Run a fabric of agents, in place of ibsim",
		Long: `Run a fabric of agents, in place of ibsim.

TOPOLOGY is an ibsim topology file, the output of ibnetdiscover, or a fabric that
Save or "smad snapshot" wrote. Commands are read from standard input;
Help lists them. IBSIM_SOCKNAME names the sockets.

With CMD there is no console: the bench starts, runs CMD as "smad exec" would,
stops whatever CMD leaves running, and exits with its status.

With --script the file's commands run beside CMD. At their end, or at the first
that fails, both stop; the exit status is 0 if none failed.`,
		Example: `  smad sim -s fabric.topo
  ibsim-run opensm
  smad sim fabric.topo -- ibnetdiscover
  smad sim --script spine-fails.txt fabric.topo -- opensm -f opensm.log`,
		RunE: func(cmd *cobra.Command, args []string) error { return parseAndRunSim(cmd, args, &flags) },
	}
	flags.declare(command.Flags())
	flags.job.declare(command.Flags())
	return command
}

func parseAndRunSim(cmd *cobra.Command, args []string, flags *simFlags) error {
	if dash := cmd.ArgsLenAtDash(); dash > 0 {
		flags.job.command = args[dash:]
		args = args[:dash]
		if len(flags.job.command) == 0 {
			return errors.New("want a command after --")
		}
	}
	switch {
	case flags.version:
		fmt.Fprintln(cmd.OutOrStdout(), versionLine())
		return nil
	case flags.usage:
		return cmd.Help()
	case len(args) != 1:
		return errors.New("want one topology file; see smad sim --help")
	}
	if err := flags.resolve(cmd.Flags()); err != nil {
		return err
	}
	s := &simulation{flags: flags, options: flags.bench}
	defer s.opened.Close()
	if err := s.prepare(cmd.Context(), args[0]); err != nil {
		return err
	}
	return s.run(cmd.Context())
}

// simulation is one run of smad sim.
type simulation struct {
	flags   *simFlags
	options testbench.Options
	bench   *testbench.Bench
	files   []*outputFile
	opened  closers.List
}

// prepare does all that can refuse the start, and only then empties the output files.
func (s *simulation) prepare(ctx context.Context, topology string) error {
	if len(s.flags.job.command) > 0 {
		s.options.SocketName = privateSocketName()
	}
	if err := checkScript(s.flags.script); err != nil {
		return err
	}
	if err := s.openOutputs(); err != nil {
		return err
	}
	if err := s.load(ctx, topology); err != nil {
		return err
	}
	if err := s.checkSocketName(); err != nil {
		return err
	}
	if err := attachExternal(s.bench, s.flags.external); err != nil {
		return err
	}
	if err := attachUplinks(s.bench, s.flags.uplinks); err != nil {
		return err
	}
	if err := s.listen(); err != nil {
		return err
	}
	if err := s.serveWeb(); err != nil {
		return err
	}
	for _, file := range s.files {
		if err := file.Begin(); err != nil {
			return err
		}
	}
	return nil
}

// checkSocketName refuses a second bench before it touches the first one's
// windows and netdevs.
func (s *simulation) checkSocketName() error {
	listener, err := sock.Listen(ctl.BenchSocket(s.options.SocketName))
	if err != nil {
		return errSocketName(err)
	}
	return listener.Close()
}

func errSocketName(err error) error { return fmt.Errorf("%w; set another IBSIM_SOCKNAME", err) }

func (s *simulation) openOutputs() (err error) {
	stderr := spoolStderr()
	s.opened.Add(stderr)
	log.SetOutput(stderr)
	s.options.Log = plainLog()
	s.options.Output = os.Stdout
	if s.flags.trace {
		s.options.Trace = stderr
	}
	if s.flags.outputFile != "" {
		s.options.Output, err = s.openFile(s.flags.outputFile, 0o666)
		if err != nil {
			return err
		}
	}
	if s.flags.pcapFile != "" {
		s.options.Capture, err = s.openFile(s.flags.pcapFile, privateMode)
	}
	return err
}

func (s *simulation) openFile(path string, mode os.FileMode) (io.Writer, error) {
	file, err := openOutput(path, mode, s.options.Log)
	if err != nil {
		return nil, err
	}
	s.opened.Add(file)
	s.files = append(s.files, file)
	return file, nil
}

func (s *simulation) load(ctx context.Context, topology string) (err error) {
	// Loading may wait for a pipe, and has nothing to tidy up if it is interrupted.
	stopWatching := context.AfterFunc(ctx, func() { os.Exit(loadFailure) })
	defer stopWatching()
	setGCPercent(loadingGCPercent)
	s.bench, err = testbench.Load(topology, s.options)
	if err != nil {
		return exitError{status: loadFailure, err: err}
	}
	s.opened.AddFunc(s.bench.Close)
	setGCPercent(servingGCPercent)
	return nil
}

// Nearly all of the heap is the fabric, which stays. So collecting while it is
// built frees little, and afterwards Go's default would let the process double.
const (
	loadingGCPercent = 200
	servingGCPercent = 25
)

func setGCPercent(percent int) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent)
	}
}

// listen opens the control socket and, unless the console is to, the clients' sockets.
func (s *simulation) listen() error {
	control, err := ctl.Listen(ctl.BenchSocket(s.options.SocketName), controlledBench{Bench: s.bench})
	if err != nil {
		return errSocketName(err)
	}
	s.opened.AddFunc(control.Close)
	s.bench.Watch(control.Publish)
	if err := s.bench.Run(fmt.Sprint("Verbose ", min(s.flags.verbosity, math.MaxUint8)), nil); err != nil {
		return err
	}
	if s.flags.start || s.flags.script != "" || len(s.flags.job.command) > 0 {
		return s.bench.Run("Start", nil)
	}
	return nil
}

func (s *simulation) run(ctx context.Context) error {
	if s.flags.script != "" {
		return s.runScenario(ctx)
	}
	if len(s.flags.job.command) > 0 {
		return s.flags.job.runOn(ctx, s.bench)
	}
	// A reader of the console that stalls holds up only this goroutine.
	go func() {
		printBanner(s.options.Output, s.flags)
		if !s.flags.noConsole {
			runConsole(s.bench, os.Stdin, s.options.Output)
		}
	}()
	select {
	case <-ctx.Done():
	case <-s.bench.Done():
	}
	return s.bench.Err()
}

// printBanner prints ibsim's lines, which scripts wait for. Unlike ibsim's,
// they mean that the sockets are open.
func printBanner(w io.Writer, flags *simFlags) {
	fmt.Fprintf(w, `########################
Network simulator ready.
MaxNetNodes    = %d
MaxNetSwitches = %[1]d
MaxNetPorts    = %d
MaxLinearCap   = %d
MaxMcastCap    = %d
`, testbench.MaxNodes, testbench.MaxPorts, cmp.Or(flags.bench.LinearCap, maxLinearCap), flags.bench.MulticastCap)
}
