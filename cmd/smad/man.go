//go:build man

package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/cobra/doc"
)

// The man command exists only under this tag, so that the shipped binary does
// not carry a Markdown converter.
func init() {
	buildCommands = append(buildCommands, &cobra.Command{
		Use:    "man DIR",
		Hidden: true,
		Args:   cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			root := cmd.Root()
			root.DisableAutoGenTag = true
			root.CompletionOptions.HiddenDefaultCmd = true
			header := &doc.GenManHeader{Section: "1", Source: "smad " + version, Manual: "smad"}
			return doc.GenManTree(root, header, args[0])
		},
	})
}
