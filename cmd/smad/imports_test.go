package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

const module = "github.com/smad/smad/"

// dependencies lists what the matching packages link, less the standard library.
// This module's packages go by their folders.
func dependencies(t *testing.T, pattern string) []string {
	t.Helper()
	const format = "{{if and .DepOnly (not .Standard)}}{{.ImportPath}}{{end}}"
	out, err := exec.Command("go", "list", "-deps", "-f", format, module+pattern).Output()
	peertest.Must(t, err)
	return strings.Fields(strings.ReplaceAll(string(out), module, ""))
}

// The core links little, so that a vendor pays only for the back end that they use.
func TestTheCoreLinksOnlyTheFloorsBelow(t *testing.T) {
	allowed := map[string][]string{
		"attrs":     {},
		"attrs/stl": {"attrs"},
		"mkey":      {"attrs"},
		"traps":     {"attrs"},
		"hw":        {"attrs", "attrs/stl"},
		"hw/mem":    {"attrs", "attrs/stl", "hw"},
		"agent":     {"attrs", "attrs/stl", "mkey", "traps", "hw"},
	}
	for pkg, below := range allowed {
		for _, dependency := range dependencies(t, pkg) {
			// An internal package is judged by what it links in turn.
			isInternal := strings.HasPrefix(dependency, "internal/") || strings.HasPrefix(dependency, pkg+"/internal/")
			if !isInternal && !slices.Contains(below, dependency) {
				t.Errorf("%s depends on %s", pkg, dependency)
			}
		}
	}
}

func TestImportsRunOneWay(t *testing.T) {
	forbidden := map[string][]string{
		"hw/...":        {"agent", "testbench", "cmd"},
		"agent/...":     {"testbench", "cmd"},
		"internal/...":  {"testbench", "cmd"},
		"testbench/...": {"cmd"},
	}
	for pattern, above := range forbidden {
		for _, dependency := range dependencies(t, pattern) {
			floor, _, _ := strings.Cut(dependency, "/")
			if slices.Contains(above, floor) {
				t.Errorf("%s depends on %s", pattern, dependency)
			}
		}
	}
}

func TestPackagesLeaveOutWhatTheyMust(t *testing.T) {
	backEnds := []string{"hw/regs", "hw/remote", "hw/rxe", "hw/softswitch", "hw/umad", "hw/cable"}
	heavy := []string{"github.com/spf13/cobra", "github.com/vishvananda/netlink", "github.com/cilium/ebpf", "testbench"}
	unwanted := map[string][]string{
		"agent/daemon":      backEnds,
		"cmd/smad/embedded": heavy,
		"internal/check":    {"agent", "mkey", "traps", "internal/perf"}, // or it would agree with itself
	}
	for pkg, others := range unwanted {
		for _, dependency := range dependencies(t, pkg) {
			if slices.Contains(others, dependency) {
				t.Errorf("%s depends on %s", pkg, dependency)
			}
		}
	}
}
