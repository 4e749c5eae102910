package main

import (
	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/cli"
)

// version is set by the linker in packaged builds.
var version string

func versionLine() string { return cli.VersionLine(programName, version) }

func versionCommand() *cobra.Command { return sharedCommand(cli.Version(programName, version)) }
