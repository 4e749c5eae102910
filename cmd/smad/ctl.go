package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/ctl"
)

func ctlCommand() *cobra.Command {
	var client ctl.Client
	command := &cobra.Command{
		Use:   "ctl COMMAND...",
		Short: "Send one command to a running bench or daemon",
		Long: `Send one command to a running bench or daemon.

  status [NODE]  every node, or every port of one
  watch          traps, state changes and refused Sets, as they happen
  help           the bench's console commands, any of which may be given here

The target is the bench that IBSIM_SOCKNAME names. If that is not set and
` + ctl.DaemonSocket + ` exists, it is the daemon there.`,
		Example: `  smad ctl status
  smad ctl --json watch
  smad ctl 'Unlink "L0"[5]'`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if client.Address == "" {
				client.Address = defaultControlSocket()
			}
			client.Out, client.Notes = cmd.OutOrStdout(), cmd.ErrOrStderr()
			client.Dir, _ = os.Getwd()
			return client.Do(cmd.Context(), args...)
		},
	}
	command.Flags().BoolVar(&client.JSON, "json", false, "print JSON: one object, or one a line for watch")
	command.Flags().StringVar(&client.Address, "socket", "", "the control socket's `path`, or @name")
	return command
}

func defaultControlSocket() string {
	if _, err := os.Stat(ctl.DaemonSocket); err == nil && os.Getenv("IBSIM_SOCKNAME") == "" {
		return ctl.DaemonSocket
	}
	return ctl.BenchSocket(socketName())
}
