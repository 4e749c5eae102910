package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/snapshot"
)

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
	command.Flags().StringVarP(&f.output, "output", "o", "", "the `file` to write")
	command.Flags().BoolVar(&f.anonymize, "anonymize", false, "replace GUIDs and descriptions, for a bug report")
	return command
}

func (f *snapshotFlags) run(ctx context.Context) error {
	if f.output == "" {
		return errors.New("snapshot needs -o FILE")
	}
	taken, err := f.take(ctx)
	if err != nil {
		return err
	}
	if f.anonymize {
		taken.Anonymize()
	}
	if err := saved.WriteFile(f.output, taken.Fabric); err != nil {
		return err
	}
	for _, gap := range taken.Gaps {
		fmt.Fprintln(os.Stderr, "not read:", gap)
	}
	_, err = fmt.Printf("Nodes: %d. Cables: %d. Requests that failed: %d.\n", len(taken.Nodes), len(taken.Cables), taken.GapCount)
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
