// Command smad is a Subnet Management Agent for InfiniBand and Omni-Path, and a
// test bench made of the same agent.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
)

// exitError ends the program with a status. Its err, if any, is printed as it is.
type exitError struct {
	status int
	err    error
}

func (e exitError) Error() string { return fmt.Sprint("exit status ", e.status) }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	command := rootCommand()
	if filepath.Base(os.Args[0]) == "ibsim" {
		command.SetArgs(append([]string{"sim"}, os.Args[1:]...))
	}
	err := command.ExecuteContext(ctx)
	stop()
	if err == nil {
		return
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{1, fmt.Errorf("smad: %w", err)}
	}
	if exit.err != nil {
		fmt.Fprintln(os.Stderr, exit.err)
	}
	os.Exit(exit.status)
}

// buildCommands are the commands that only packaging needs.
var buildCommands []*cobra.Command

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "smad",
		Short:         "A Subnet Management Agent for InfiniBand and Omni-Path, and a test bench made of it",
		SilenceUsage:  true,
		SilenceErrors: true,
	}
	root.AddCommand(
		demoCommand(),
		simCommand(),
		execCommand(),
		runCommand(),
		ctlCommand(),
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
