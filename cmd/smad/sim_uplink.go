package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
)

// A node's name and a path may hold colons; a netdev's name cannot.
var (
	socketUplink = regexp.MustCompile(`^(?P<node>.+?):(?P<port>\d+)=(?i:unix):(?P<path>.+)$`)
	netdevUplink = regexp.MustCompile(`^(?P<node>.+):(?P<port>\d+)=(?P<roce>(?i:roce):)?(?P<netdev>[^:]+)$`)
)

// attachUplinks carries out each --uplink flag.
func attachUplinks(bench *testbench.Bench, flags []string) error {
	for _, flag := range flags {
		if err := attachUplink(bench, flag); err != nil {
			return fmt.Errorf("--uplink=%s: %w", flag, err)
		}
	}
	return nil
}

func attachUplink(bench *testbench.Bench, flag string) error {
	form := netdevUplink
	if socketUplink.MatchString(flag) {
		form = socketUplink
	}
	parts := form.FindStringSubmatch(flag)
	if parts == nil {
		return errors.New("want NODE:PORT=NETDEV, NODE:PORT=roce:NETDEV or NODE:PORT=unix:PATH")
	}
	part := func(name string) string { return parts[form.SubexpIndex(name)] }
	port, err := strconv.ParseUint(part("port"), 10, 8)
	if err != nil {
		return fmt.Errorf("no node has a port %s", part("port"))
	}
	if form == socketUplink {
		return bench.UplinkSocket(part("node"), attrs.PortNum(port), part("path"))
	}
	return bench.Uplink(part("node"), attrs.PortNum(port), part("netdev"), part("roce") != "")
}
