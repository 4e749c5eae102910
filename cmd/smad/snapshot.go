package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/snapshot"
)

const standardOutput = "-"

type snapshotFlags struct {
	clientFlags
	output    string
	anonymize bool
}

func snapshotCommand() *cobra.Command {
	var f snapshotFlags
	command := &cobra.Command{
		Use:   "snapshot -o FILE",
		Short: "Copy a real fabric into a file that the bench can run",
		Long: `Copy a real fabric into a file that the bench can run.

It only reads: identities, capabilities, cables, port settings, forwarding, P_Key
and QoS tables, and counters. What cannot be read is marked as unknown. No M_Key
is stored.`,
		Example: `  smad snapshot -o today.fabric
  smad diff yesterday.fabric today.fabric
  smad sim today.fabric -- smad ctl Verify`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context()) },
	}
	f.addTo(command)
	command.Flags().StringVarP(&f.output, "output", "o", "", "the `file` to write, or - for standard output")
	command.Flags().BoolVar(&f.anonymize, "anonymize", false, "replace GUIDs and descriptions, for a bug report")
	return command
}

func (f *snapshotFlags) run(ctx context.Context) error {
	if f.output == "" {
		return errors.New("snapshot needs -o FILE")
	}
	// A large fabric takes minutes, which a mistyped folder should not cost.
	if f.output != standardOutput {
		if err := unix.Access(filepath.Dir(f.output), unix.W_OK); err != nil {
			return fmt.Errorf("cannot write %s: %w", f.output, err)
		}
	}
	taken, err := f.take(ctx)
	if err != nil {
		return err
	}
	if f.anonymize {
		taken.Anonymize()
	}
	summary := os.Stdout
	if f.output == standardOutput {
		summary = os.Stderr
		err = saved.Write(os.Stdout, taken.Fabric)
	} else {
		err = saved.WriteFile(f.output, taken.Fabric)
	}
	if err != nil {
		return err
	}
	for _, gap := range taken.Gaps {
		fmt.Fprintln(os.Stderr, "not read:", gap)
	}
	_, err = fmt.Fprintf(summary, "Nodes: %d. Cables: %d. Requests that failed: %d.\n", len(taken.Nodes), len(taken.Cables), taken.GapCount)
	return err
}

func (f *snapshotFlags) take(ctx context.Context) (*snapshot.Snapshot, error) {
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
	defer progress.clear()
	return snapshot.Take(ctx, client, fabric, func(done int) { progress.show("read %d of %d nodes", done, len(fabric.Nodes)) })
}
