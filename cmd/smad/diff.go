package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/smad/smad/testbench"
)

// The exit statuses of diff(1).
const (
	diffDiffers = 1
	diffTrouble = 2
)

func diffCommand() *cobra.Command {
	var options testbench.DiffOptions
	var asJSON bool
	command := &cobra.Command{
		Use:   "diff [flags] A B",
		Short: "Say what changed between two saved fabrics",
		Long: `Say what changed from fabric A to fabric B, in nodes, cables, rates, LIDs and routes.

Each is a file of the console's Save or of "smad snapshot", or a topology. The
exit status is 0 if they are the same, 1 if they differ, and 2 on trouble.`,
		Example: `  smad ctl Save before.fabric
  smad diff before.fabric after.fabric`,
		Annotations: ownSignals, // it has nothing to tidy up, so a signal may kill it
		RunE: func(cmd *cobra.Command, args []string) error {
			differs, err := printDiff(cmd.OutOrStdout(), args, options, asJSON)
			if err != nil {
				return errDiffTrouble(cmd, err)
			}
			if differs {
				return exitError{status: diffDiffers}
			}
			return nil
		},
	}
	command.Flags().BoolVar(&options.AllRoutes, "all-routes", false, "list every route that changed, not only each switch's first 8")
	command.Flags().BoolVar(&asJSON, "json", false, "print one JSON object")
	command.SetFlagErrorFunc(errDiffTrouble)
	return command
}

func errDiffTrouble(_ *cobra.Command, err error) error {
	return exitError{status: diffTrouble, err: fmt.Errorf("smad: %w", err)}
}

func printDiff(out io.Writer, files []string, options testbench.DiffOptions, asJSON bool) (differs bool, err error) {
	if len(files) != 2 {
		return false, errors.New("want two files; see smad diff --help")
	}
	diff, err := testbench.Diff(files[0], files[1], options)
	if err != nil {
		return false, err
	}
	if asJSON {
		err = json.NewEncoder(out).Encode(diff)
	} else {
		err = diff.WriteText(out)
	}
	return len(diff.Changes) > 0, err
}
