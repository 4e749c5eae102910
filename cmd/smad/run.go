package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/smad/smad/cmd/smad/internal/daemon"
	"github.com/smad/smad/hw/regs"
)

func runCommand() *cobra.Command {
	var path string
	var check, printMap bool
	command := &cobra.Command{
		Use:   "run [--config FILE]",
		Short: "Serve one device",
		Long: `Run is the daemon: it answers a subnet manager for the one device that the
configuration names. Stopping it, in any way, leaves links and tables as they are.`,
		Example: `  smad run --config /etc/smad/smad.toml --check
  smad run --print-map > mychip.toml`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			out := cmd.OutOrStdout()
			if printMap {
				_, err := fmt.Fprint(out, regs.ReferenceMap())
				return err
			}
			config, err := daemon.Load(path)
			if err != nil {
				return err
			}
			if !check {
				return daemon.Run(cmd.Context(), config, config.Logger(cmd.ErrOrStderr()))
			}
			if err := config.Check(out); err != nil {
				return err
			}
			_, err = fmt.Fprintln(out, path, "is valid")
			return err
		},
	}
	flags := command.Flags()
	flags.StringVar(&path, "config", "/etc/smad/smad.toml", "read the configuration from `FILE`")
	flags.BoolVar(&check, "check", false, "validate the configuration and its register map, and exit")
	flags.BoolVar(&printMap, "print-map", false, "print the reference register map, and exit")
	return command
}
