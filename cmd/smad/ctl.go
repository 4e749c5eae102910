package main

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/cli"
	"github.com/smad/smad/internal/ctl"
)

func ctlCommand() *cobra.Command {
	command := sharedCommand(cli.Ctl(programName, defaultControlSocket))
	command.Short = "Send one command to a running bench or daemon"
	command.Long = `Send one command to a running bench or daemon. A daemon takes these:

` + ctl.DaemonHelp + `

A bench takes status [NODE], watch, and every console command; help lists them.
A command ends when smad ctl does, and finds its files from this folder.

The target is the bench that IBSIM_SOCKNAME names. If that is not set and
` + cli.ControlSocket(programName) + ` exists, it is the daemon there.`
	command.Example += `
  smad ctl 'Unlink "L0"[5]'`
	return command
}

func defaultControlSocket() string {
	daemonSocket := cli.ControlSocket(programName)
	_, err := os.Stat(daemonSocket)
	if err == nil && os.Getenv("IBSIM_SOCKNAME") == "" {
		return daemonSocket
	}
	return ctl.BenchSocket(socketName())
}
