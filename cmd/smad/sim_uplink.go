package main

import (
	"fmt"
	"regexp"
	"strconv"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
)

// A node's name may hold colons; a netdev's cannot.
var uplinkFlag = regexp.MustCompile(`^(.+):(\d+)=((?i:roce):)?([^:]+)$`)

// attachUplinks carries out each --uplink flag.
func attachUplinks(bench *testbench.Bench, flags []string) error {
	for _, flag := range flags {
		parts := uplinkFlag.FindStringSubmatch(flag)
		if parts == nil {
			return fmt.Errorf("--uplink=%s: want NODE:PORT=NETDEV or NODE:PORT=roce:NETDEV", flag)
		}
		port, err := strconv.ParseUint(parts[2], 10, 8)
		if err != nil {
			return fmt.Errorf("--uplink=%s: no node has a port %s", flag, parts[2])
		}
		if err := bench.Uplink(parts[1], attrs.PortNum(port), parts[4], parts[3] != ""); err != nil {
			return fmt.Errorf("--uplink=%s: %w", flag, err)
		}
	}
	return nil
}
