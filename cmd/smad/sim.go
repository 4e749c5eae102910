package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/ctl"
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

TOPOLOGY is an ibsim topology file or the output of ibnetdiscover. Commands are
read from standard input; Help lists them. IBSIM_SOCKNAME names the sockets.

With CMD there is no console: the bench starts, runs CMD as "smad exec" would,
stops whatever CMD leaves running, and exits with its status.`,
		Example: `  smad sim -s fabric.topo
  ibsim-run opensm
  smad sim fabric.topo -- ibnetdiscover`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash > 0 {
				if args, flags.job.command = args[:dash], args[dash:]; len(flags.job.command) == 0 {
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
			return runSim(cmd.Context(), args[0], &flags)
		},
	}
	flags.declare(command.Flags())
	flags.job.declare(command.Flags())
	return command
}

func runSim(ctx context.Context, topology string, flags *simFlags) error {
	options := flags.bench
	options.Output, options.Log = os.Stdout, plainLog()
	if len(flags.job.command) > 0 {
		options.SocketName = privateSocketName()
	}
	if flags.trace {
		options.Trace = os.Stderr
	}
	if flags.outputFile != "" {
		f, err := os.Create(flags.outputFile)
		if err != nil {
			return err
		}
		defer f.Close()
		options.Output = f
	}
	if flags.pcapFile != "" {
		f, err := createPrivate(flags.pcapFile)
		if err != nil {
			return err
		}
		defer f.Close()
		options.Capture = f
	}

	// Loading may wait for a pipe, and has nothing to tidy up if it is interrupted.
	loaded := context.AfterFunc(ctx, func() { os.Exit(loadFailure) })
	bench, err := testbench.Load(topology, options)
	if loaded(); err != nil {
		return exitError{loadFailure, err}
	}
	defer bench.Close()
	if err := attachExternal(bench, flags.external); err != nil {
		return err
	}
	if err := attachUplinks(bench, flags.uplinks); err != nil {
		return err
	}
	control, err := ctl.Listen(ctl.BenchSocket(options.SocketName), bench)
	if err != nil {
		return fmt.Errorf("%w; set another IBSIM_SOCKNAME", err)
	}
	defer control.Close()
	bench.Watch(control.Publish)
	if err := bench.Run(fmt.Sprint("Verbose ", min(flags.verbosity, 255)), nil); err != nil {
		return err
	}
	if len(flags.job.command) > 0 {
		return flags.job.runOn(bench)
	}
	if flags.start {
		if err := bench.Run("Start", nil); err != nil {
			return err
		}
	}

	printBanner(options.Output, flags)
	if !flags.noConsole {
		go runConsole(bench, os.Stdin, options.Output)
	}
	select {
	case <-ctx.Done():
	case <-bench.Done():
	}
	return bench.Err()
}

// createPrivate empties or creates a file that only its owner can read.
func createPrivate(path string) (*os.File, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && info.Mode().IsRegular() {
		if err := f.Chmod(0o600); err != nil { // it may have existed
			return nil, errors.Join(err, f.Close())
		}
	}
	return f, nil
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
