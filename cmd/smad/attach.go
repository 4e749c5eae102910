package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/cmd/smad/internal/attach"
	"github.com/smad/smad/hw/sysfs"
)

func attachCommand() *cobra.Command {
	var node string
	command := &cobra.Command{
		Use:   "attach --node NODE",
		Short: "Make a node of a bench an InfiniBand adapter of this kernel",
		Long: `Make a node of the bench that IBSIM_SOCKNAME names an InfiniBand adapter of this
kernel, until smad is stopped. It needs root, and the module smad_ib.

Programs then use the real /dev/infiniband and sysfs, and IPoIB works. If the node
is external, its SMPs are passed up to a daemon with the section [umad].`,
		Example: `  smad attach --node H0 &
  opensm`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if node == "" {
				return errors.New("want --node NODE; see smad attach --help")
			}
			return attach.Run(cmd.Context(), attach.Options{
				Bench:      socketName(),
				Node:       node,
				Registered: func(guid attrs.GUID, passUp bool) { announceAdapter(cmd.OutOrStdout(), node, guid, passUp) },
			})
		},
	}
	command.Flags().StringVar(&node, "node", "", "the adapter `NODE`, by its id, description or GUID")
	return command
}

func announceAdapter(out io.Writer, node string, guid attrs.GUID, passUp bool) {
	device := guid.String()
	if dir, err := sysfs.Find(guid); err == nil {
		device = filepath.Base(string(dir))
	}
	if passUp {
		fmt.Fprintf(out, "%q is attached as %s, which passes SMPs up\n", node, device)
	} else {
		fmt.Fprintf(out, "%q is attached as %s\n", node, device)
	}
}
