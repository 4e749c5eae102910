package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// TestImportsRunOneWay holds the layers apart, so that a vendor links only the
// back end that they use.
func TestImportsRunOneWay(t *testing.T) {
	const module = "github.com/smad/smad/"
	for pkg, allowed := range map[string][]string{
		"attrs":     {},
		"attrs/stl": {"attrs"},
		"mkey":      {"attrs"},
		"traps":     {"attrs"},
		"hw":        {"attrs", "attrs/stl"},
		"hw/mem":    {"attrs", "attrs/stl", "hw"},
		"agent":     {"attrs", "attrs/stl", "mkey", "traps", "hw"},
	} {
		out, err := exec.Command("go", "list", "-deps", "-f", "{{if and .DepOnly (not .Standard)}}{{.ImportPath}}{{end}}", module+pkg).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, dependency := range strings.Fields(string(out)) {
			if !slices.Contains(allowed, strings.TrimPrefix(dependency, module)) {
				t.Errorf("%s depends on %s", pkg, dependency)
			}
		}
	}
	out, err := exec.Command("go", "list", "-deps", module+"hw/...").Output()
	if err != nil || strings.Contains(string(out), module+"agent") || strings.Contains(string(out), module+"testbench") {
		t.Errorf("a back end depends on a layer above it (%v)", err)
	}
}
