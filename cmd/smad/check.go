package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/check"
	"github.com/smad/smad/internal/cli"
	"github.com/smad/smad/internal/madclient"
	"github.com/smad/smad/internal/survey"
)

// The exit statuses of check, beside 0.
const (
	checkFailed = 1
	checkNotRun = 2
)

type checkFlags struct {
	clientFlags
	write   bool
	journal string
	undo    string
	json    bool
	junit   string
	isGUID  bool
	isRoute bool
}

func checkCommand() *cobra.Command {
	var f checkFlags
	command := &cobra.Command{
		Use:   "check [TARGET]",
		Short: "Test the management agents of anyone's fabric",
		Long: `Test the management agents of anyone's fabric.

TARGET is a LID, a GUID, or a directed route such as 0,1,5. With none, every node
is checked. By default the checks only read. With --write they also change one
target, and put everything back.

The exit status is 0 if no check fails, 1 if one does, and 2 if they could not run.
This is not IBTA's compliance test.`,
		Example: `  smad check
  smad check --write 0,1 --junit results.xml
  smad check --ibsim --json`,
		Annotations: ownSignals,
		RunE: func(_ *cobra.Command, args []string) error {
			ctx := cli.CatchSignals()
			if !f.write { // which must have time to put everything back
				cli.LimitStop(ctx, programName)
			}
			failed, err := f.run(ctx, args)
			if errors.Is(err, context.Canceled) {
				err = fmt.Errorf("interrupted: %w", err)
			}
			if err != nil {
				return couldNotCheck(nil, err)
			}
			if failed {
				return exitError{status: checkFailed}
			}
			return nil
		},
	}
	command.SetFlagErrorFunc(couldNotCheck)
	f.addTo(command)
	flags := command.Flags()
	flags.BoolVar(&f.write, "write", false, "also test Sets, port states, M_Key and traps on the target")
	flags.StringVar(&f.journal, "journal", "smad-check.undo", "the `file` in which --write keeps the old values meanwhile")
	flags.StringVar(&f.undo, "undo", "", "put back what a killed run left in its journal `file`")
	flags.BoolVar(&f.json, "json", false, "print the results as JSON")
	flags.StringVar(&f.junit, "junit", "", "also write the results to a `file` as JUnit XML")
	flags.BoolVarP(&f.isGUID, "Guid", "G", false, "TARGET is a GUID, however small")
	flags.BoolVarP(&f.isRoute, "Direct", "D", false, "TARGET must be a directed route")
	return command
}

func couldNotCheck(_ *cobra.Command, err error) error {
	return exitError{status: checkNotRun, err: fmt.Errorf("%s: %w", programName, err)}
}

func (f *checkFlags) run(ctx context.Context, args []string) (failed bool, err error) {
	switch {
	case len(args) > 1:
		return false, errors.New("check takes at most one target")
	case f.undo != "" && (f.write || len(args) > 0):
		return false, errors.New("--undo takes neither --write nor a target")
	case f.undo != "":
		return false, f.runUndo(ctx)
	case f.write && len(args) == 0:
		return false, errors.New("--write needs a target")
	}
	report, err := f.runChecks(ctx, args)
	if err != nil {
		return false, err
	}
	writeReport := report.WriteText
	if f.json {
		writeReport = report.WriteJSON
	}
	err = cli.UnlessStalled(ctx, func() error { return writeReport(os.Stdout) })
	return report.Count(check.Fail) > 0, errors.Join(err, f.writeJUnit(report))
}

func (f *checkFlags) runChecks(ctx context.Context, args []string) (*check.Report, error) {
	findTargets := func(fabric *survey.Fabric) ([]*survey.Port, error) { return fabric.EndPorts(), nil }
	if len(args) == 1 {
		target, err := f.parseTarget(args[0])
		if err != nil {
			return nil, err
		}
		findTargets = target.Find
	}
	client, err := f.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	progress := newProgressLine()
	fabric, err := discover(ctx, client, progress)
	if err != nil {
		return nil, err
	}
	targets, err := findTargets(fabric)
	if err != nil {
		return nil, err
	}

	if !f.write {
		defer progress.clear()
		return check.Read(ctx, client, fabric, targets, func(done int) { progress.show("checked %d of %d", done, len(targets)) })
	}
	if len(targets) > 1 {
		return nil, fmt.Errorf("%s names %d ports; give one by its route, such as %v", args[0], len(targets), targets[0].Route)
	}
	announce := func(text string) { fmt.Fprintln(os.Stderr, text) }
	return check.Write(ctx, client, fabric, targets[0], check.WriteOptions{Journal: f.journal, Announce: announce})
}

func (f *checkFlags) parseTarget(text string) (check.Target, error) {
	if f.isRoute {
		if _, err := madclient.ParseRoute(text); err != nil {
			return check.Target{}, err
		}
	}
	return check.ParseTarget(text, f.isGUID)
}

func (f *checkFlags) writeJUnit(report *check.Report) error {
	if f.junit == "" {
		return nil
	}
	file, err := os.Create(f.junit)
	if err != nil {
		return err
	}
	return errors.Join(report.WriteJUnit(file), file.Close())
}

func (f *checkFlags) runUndo(ctx context.Context) error {
	connect := func(key attrs.MKey) (*madclient.Client, error) { return f.connectWithKey(ctx, key) }
	values, err := check.Undo(ctx, f.undo, connect)
	if err != nil {
		return err
	}
	fmt.Printf("Everything is as it was. Attributes put back: %d.\n", values)
	return nil
}
