package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/smad/smad/internal/cli"
	"github.com/smad/smad/testbench/topo"
)

func topoCommand() *cobra.Command {
	var options topo.Options
	var torusConfig bool
	command := &cobra.Command{
		Use:   "topo SHAPE [SIZE...]",
		Short: "Print the topology of a fat tree, a torus or another shape",
		Long: `Print the topology of a fat tree, a torus or another shape.

  fattree RADIX LEVELS    2 or 3 levels
  torus 4x3x3             any number of dimensions
  mesh 4x3                a torus without its wrap-around cables
  hypercube DIMENSIONS
  ring SWITCHES
  dragonfly [SWITCHES-PER-GROUP [GLOBAL-LINKS-PER-SWITCH]]    default 4 2
  random [SWITCHES [LINKS-PER-SWITCH]]                        default 16 4`,
		Example: `  smad topo fattree 36 2 --rate 4xNDR > fabric.topo
  smad topo torus 4x3x3 --torus-config > torus-2QoS.conf
  smad topo convert linkinfo.txt`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("want a shape; see smad topo --help")
			}
			if cmd.Flags().Changed("hosts") && options.Hosts < 1 {
				return errors.New("--hosts is at least 1")
			}
			generate := topo.Generate
			if torusConfig {
				generate = topo.TorusConfig
			}
			return cli.UnlessStalled(cmd.Context(), func() error {
				return generate(cmd.OutOrStdout(), strings.Join(args, " "), options)
			})
		},
	}
	flags := command.Flags()
	flags.IntVar(&options.Hosts, "hosts", 0, "the `number` of hosts on each switch (default 1), or each leaf of a fat tree (default half the radix)")
	flags.StringVar(&options.Rate, "rate", "", "the `rate` of every link, such as 4xEDR (default 4xSDR)")
	flags.Uint64Var(&options.Seed, "seed", 0, "a `number` that picks the random fabric")
	flags.BoolVar(&torusConfig, "torus-config", false, "print the shape's torus-2QoS.conf for opensm instead")
	command.AddCommand(convertCommand())
	return command
}

func convertCommand() *cobra.Command {
	var options topo.ConvertOptions
	command := &cobra.Command{
		Use:   "convert FILE",
		Short: "Print another tool's listing as a topology, or as Graphviz",
		Long: `Print another tool's listing as a topology, or as Graphviz.

FILE is a topology, or what ibnetdiscover -p or iblinkinfo printed, or the .lst
that opensm or ibdiagnet wrote. - is standard input.`,
		Example: `  iblinkinfo | smad topo convert - > fabric.topo
  smad topo convert --graphviz opensm-subnet.lst | dot -Tsvg > fabric.svg`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return cli.UnlessStalled(cmd.Context(), func() error { return convert(cmd, args[0], options) })
		},
	}
	command.Flags().BoolVar(&options.Graphviz, "graphviz", false, "print a graph in the DOT language")
	command.Flags().BoolVarP(&options.AllowDuplicateGUIDs, "Ignoredups", "I", false, "allow nodes to share a GUID")
	return command
}

func convert(cmd *cobra.Command, name string, options topo.ConvertOptions) error {
	in := cmd.InOrStdin()
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return err
		}
		defer file.Close()
		in = file
	}
	warnings, err := topo.Convert(cmd.OutOrStdout(), name, in, options)
	for _, warning := range warnings {
		fmt.Fprintln(cmd.ErrOrStderr(), "WARN", warning)
	}
	return err
}
