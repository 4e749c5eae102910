package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/cmd/smad/internal/backends"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/internal/cli"
)

func runCommand() *cobra.Command {
	program := daemon.Program{Name: programName, BackEnds: backends.All()}
	samples := map[string]string{"map": regs.ReferenceMap()}
	command := sharedCommand(cli.Run(programName, samples, func(ctx context.Context, options cli.RunOptions) error {
		return program.Run(ctx, daemon.Options(options))
	}))
	command.Example += "\n  smad run --print-map > mychip.toml"
	return command
}
