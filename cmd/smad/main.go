// Command smad is a Subnet Management Agent for InfiniBand and Omni-Path, and a
// test bench made of the same agent.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/cli"
	"github.com/smad/smad/internal/supervisor"
)

const programName = "smad"

// exitError ends the program with a status. Its err, if any, is printed as it is.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint("exit status ", e.status) }

func main() {
	root := rootCommand()
	if filepath.Base(os.Args[0]) == "ibsim" {
		root.SetArgs(append([]string{"sim"}, os.Args[1:]...))
	}
	ctx := context.Background()
	root.PersistentPreRun = func(command *cobra.Command, _ []string) {
		ctx = handleSignals(command)
		command.SetContext(ctx)
	}
	err := root.Execute()
	if exit, ok := errors.AsType[exitError](err); ok {
		supervisor.PassOnInterrupt(exit.status)
		cli.Exit(ctx, exit.status, exit.err)
	}
	cli.Finish(ctx, programName, err)
}

const signalsKey = "signals"

// ownSignals are the annotations of a command that passes signals on to another
// program. Main installs no handler for it.
var ownSignals = map[string]string{signalsKey: "own"}

// handleSignals returns the context of a command, which SIGINT and SIGTERM end.
func handleSignals(command *cobra.Command) context.Context {
	if command.Annotations[signalsKey] == ownSignals[signalsKey] {
		return context.Background()
	}
	ctx := cli.CatchSignals()
	// A program after "--" gets the signal too, and may take its time.
	if command.ArgsLenAtDash() < 0 {
		cli.LimitStop(ctx, programName)
	}
	return ctx
}

// sharedCommand adopts a command that a vendor's daemon has too.
func sharedCommand(shared *cli.Command) *cobra.Command {
	command := &cobra.Command{
		Use:     shared.Use,
		Short:   shared.Short,
		Long:    shared.Long,
		Example: shared.Example,
		RunE:    func(cmd *cobra.Command, args []string) error { return shared.Run(cmd.Context(), args) },
	}
	command.Flags().AddFlagSet(shared.Flags)
	return command
}

// buildCommands are the commands that only packaging needs.
var buildCommands []*cobra.Command

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           programName,
		Short:         "A Subnet Management Agent for InfiniBand and Omni-Path, and a test bench made of it",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		demoCommand(),
		simCommand(),
		execCommand(),
		diffCommand(),
		attachCommand(),
		runCommand(),
		ctlCommand(),
		topoCommand(),
		checkCommand(),
		snapshotCommand(),
		versionCommand(),
	)
	root.AddCommand(buildCommands...)
	return root
}

// socketName returns the base name of the bench's sockets.
func socketName() string {
	if name := os.Getenv("IBSIM_SOCKNAME"); name != "" {
		return name
	}
	return "sim"
}
