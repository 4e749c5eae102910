// Package cabled is the daemon's section [cables], which plugs the ports of any
// device into the test bench. See package hw/cable.
package cabled

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/smad/smad/agent/daemon"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/cable"
)

// BackEnd returns [cables] as smad has it.
func BackEnd() daemon.BackEnd {
	return daemon.BackEnd{Name: "cables", New: func() daemon.Section { return new(section) }, TransportOnly: true}
}

type section struct {
	// Ports gives the bench's socket for each port's number.
	Ports map[string]string `toml:"ports"`
}

func (c *section) paths(s *daemon.Setup) (map[attrs.PortNum]string, error) {
	if len(c.Ports) == 0 {
		return nil, s.Errorf(`[cables] needs ports, such as ports = { 1 = "port1.sock" }`)
	}
	paths := map[attrs.PortNum]string{}
	for _, key := range slices.Sorted(maps.Keys(c.Ports)) {
		number, err := strconv.ParseUint(key, 10, 8)
		if err != nil || number == 0 || number > hw.MaxPorts {
			return nil, s.Errorf("[cables] ports: %q is not a port number from 1 to %d", key, hw.MaxPorts)
		}
		path := c.Ports[key]
		if !strings.HasPrefix(path, "@") {
			path = s.Path(path)
		}
		_, portTaken := paths[attrs.PortNum(number)]
		if path == "" || portTaken || slices.Contains(slices.Collect(maps.Values(paths)), path) {
			return nil, s.Errorf("[cables] ports: port %d needs one socket, of its own", number)
		}
		paths[attrs.PortNum(number)] = path
	}
	return paths, nil
}

func (c *section) Check(s *daemon.Setup) error {
	_, err := c.paths(s)
	return err
}

func (c *section) Open(s *daemon.Setup) error {
	paths, err := c.paths(s)
	if err != nil {
		return err
	}
	node, err := cable.Plug(s.Device, paths, s.Log)
	if err != nil {
		return s.Errorf("[cables]: %w", err)
	}
	s.OnClose(node)
	s.Device = node
	s.Transport = node
	return nil
}
