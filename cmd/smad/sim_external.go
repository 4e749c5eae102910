package main

import (
	"fmt"
	"strings"

	"github.com/smad/smad/testbench"
)

// attachExternal carries out each --external flag.
func attachExternal(bench *testbench.Bench, flags []string) error {
	for _, flag := range flags {
		node, dir, _ := strings.Cut(flag, "=")
		if node == "" || dir == "" {
			return fmt.Errorf("--external=%s: want NODE=DIR", flag)
		}
		if err := bench.External(node, dir); err != nil {
			return fmt.Errorf("--external=%s: %w", flag, err)
		}
	}
	return nil
}
