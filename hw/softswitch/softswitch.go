// Package softswitch is an InfiniBand switch whose ports are Linux netdevs. An
// eBPF program forwards in the kernel, by maps that hold all of the switch's
// state, so it goes on while no process has the switch open.
package softswitch

//go:generate ../internal/tc/generate.sh forward.c

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"

	"github.com/cilium/ebpf"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/hw/internal/wake"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/closers"
)

// The capacities, as in forward.c.
const (
	maxPorts = 63
	numPKeys = 32
	numMLIDs = 4096
)

// respTimeValue promises a reply within about a second.
const respTimeValue = 18

// Config describes a switch.
type Config struct {
	// Ports names the netdevs of ports 1 and up, at most 63.
	Ports []string
	// GUID is the node's. By default it is made of the first port's MAC address.
	GUID attrs.GUID
	// Description is the node description, at most 64 bytes. One that SetNode gave
	// outlives a restart, unless this has changed.
	Description string
	// Log is told of netdevs that cannot be used. The default is slog.Default().
	Log *slog.Logger
}

// Validate reports what is wrong with c, without looking at any netdev.
func (c Config) Validate() error {
	if len(c.Ports) == 0 || len(c.Ports) > maxPorts {
		return fmt.Errorf("a soft switch has 1 to %d ports, not %d", maxPorts, len(c.Ports))
	}
	for i, name := range c.Ports {
		if slices.Contains(c.Ports[:i], name) {
			return fmt.Errorf("%q is listed twice; give each port a netdev of its own", name)
		}
	}
	if len(c.Description) > len(attrs.NodeDescription{}) {
		return errors.New("a description has at most 64 bytes")
	}
	return nil
}

// Switch implements hw.Device, hw.Counting, hw.Transport and hw.GeneralServices.
// Like any device, it is for one goroutine at a time.
type Switch struct {
	// base holds the events, and a copy of the node and ports that are in the maps.
	base    *mem.Device
	info    hw.Info
	log     *slog.Logger
	ready   wake.Signal
	closers closers.List

	configured attrs.NodeDescription // Config.Description, as the maps have it

	filter  string // the name of the tc filters
	objects bpfObjects
	tables  map[hw.TableKind]*ebpf.Memory
	rings   tc.Rings
	own     [maxPorts + 1]ownCounters

	cables        []cable // by port number
	watcher       *netdev.Watcher
	linksChanged  atomic.Bool
	lastLinkError string

	socket   *netdev.Socket
	received tc.Record
	askerGRH *attrs.GRH // of the last MAD for QP 1
	frame    []byte     // to send
	looped   *hw.Packet // sent by port 0 to itself
}

// Open takes over the switch that forwards between these netdevs. If there is
// none with the same ports and GUID, it powers one on and sets the netdevs up,
// all of which must then exist.
func Open(c Config) (*Switch, error) {
	if err := c.Validate(); err != nil {
		return nil, err
	}
	s := &Switch{
		log:    cmp.Or(c.Log, slog.Default()),
		ready:  wake.NewSignal(),
		filter: filterName(c),
		info: hw.Info{
			Type:                    attrs.Switch,
			NumPorts:                attrs.PortNum(len(c.Ports)),
			Features:                hw.EnforceInbound | hw.EnforceOutbound,
			RespTimeValue:           respTimeValue,
			GUIDCap:                 1,
			PartitionCap:            numPKeys,
			PartitionEnforcementCap: numPKeys,
			LinearCap:               uint32(attrs.FirstMulticastLID),
			MulticastCap:            numMLIDs,
		},
	}
	if err := s.open(c); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Switch) open(c Config) error {
	links, err := s.claim(c.Ports)
	if err != nil {
		return err
	}
	s.base = mem.New(s.info, cmp.Or(c.GUID, attrs.GUID(links[0].EUI64())))
	if err := s.load(links); err != nil {
		return err
	}
	if err := s.describe(c.Description); err != nil {
		return err
	}
	if err := s.openTransport(); err != nil {
		return err
	}
	s.watcher, err = netdev.Watch(s.noteLinks)
	if err != nil {
		return err
	}
	s.closers.Add(s.watcher)
	return s.followLinks()
}

// claim checks every netdev before anything is done to one. A missing one has a
// zero Link.
func (s *Switch) claim(names []string) ([]netdev.Link, error) {
	var links []netdev.Link
	s.cables = []cable{{}} // port 0 has none
	for _, name := range names {
		link, err := encap.FindCable(name)
		if err != nil && !errors.Is(err, netdev.ErrMissing) {
			return nil, err
		}
		if err := s.closers.Keep(netdev.Claim(name)); err != nil {
			return nil, err
		}
		links = append(links, link)
		s.cables = append(s.cables, cable{name: name})
	}
	return links, nil
}

// describe leaves a description that SetNode gave alone, until the configured one changes.
func (s *Switch) describe(text string) error {
	configured := attrs.NewNodeDescription(text)
	if configured == s.configured {
		return nil
	}
	s.configured = configured
	node, _ := s.base.Node()
	if node.Description != configured {
		s.base.Raise(hw.Event{Kind: hw.DescriptionChanged})
	}
	node.Description = configured
	return s.SetNode(node.NodeConfig)
}

// Close lets go of the switch, and leaves it forwarding.
func (s *Switch) Close() error { return s.closers.Close() }

// Ready implements hw.Notifier.
func (s *Switch) Ready() <-chan struct{} { return s.ready }
