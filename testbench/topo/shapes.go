package topo

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/topology"
)

type shape struct {
	name        string
	usage       string // of its sizes
	least, most int    // how many sizes it takes
	defaults    []int
	build       func(p *fabricPlan, sizes []int) error
}

const maxDimensions = 16

var shapes = []shape{
	{name: "fattree", usage: "RADIX LEVELS", least: 2, most: 2, build: (*fabricPlan).fatTree},
	{name: "torus", usage: "4x3x3", least: 1, most: maxDimensions, build: (*fabricPlan).torus},
	{name: "mesh", usage: "4x3", least: 1, most: maxDimensions, build: (*fabricPlan).mesh},
	{name: "hypercube", usage: "DIMENSIONS", least: 1, most: 1, build: (*fabricPlan).hypercube},
	{name: "ring", usage: "SWITCHES", least: 1, most: 1, build: (*fabricPlan).torus},
	{name: "dragonfly", usage: "[SWITCHES-PER-GROUP [GLOBAL-LINKS-PER-SWITCH]]", most: 2, defaults: []int{4, 2}, build: (*fabricPlan).dragonfly},
	{name: "random", usage: "[SWITCHES [LINKS-PER-SWITCH]]", most: 2, defaults: []int{16, 4}, build: (*fabricPlan).random},
}

// readSizes reads numbers that spaces or an x separate.
func (s *shape) readSizes(text string) ([]int, error) {
	var sizes []int
	for word := range strings.FieldsSeq(strings.ReplaceAll(text, "x", " ")) {
		size, err := strconv.Atoi(word)
		if err != nil || size < 1 || size > topology.MaxNodes {
			return nil, fmt.Errorf("%q is not a size from 1 to %d: want %s %s", word, topology.MaxNodes, s.name, s.usage)
		}
		sizes = append(sizes, size)
	}
	if len(sizes) < s.least || len(sizes) > s.most {
		return nil, fmt.Errorf("want %s %s", s.name, s.usage)
	}
	if len(sizes) < len(s.defaults) {
		sizes = append(sizes, s.defaults[len(sizes):]...)
	}
	return sizes, nil
}

// fatTree has leaves L, cores C and, with three levels, aggregation switches A
// in pods. A switch's lower ports lead down.
func (p *fabricPlan) fatTree(sizes []int) error {
	radix, levels := sizes[0], sizes[1]
	if radix%2 != 0 || radix > hw.MaxPorts || levels < 2 || levels > 3 {
		return fmt.Errorf("a fat tree has an even radix up to %d, and 2 or 3 levels", hw.MaxPorts)
	}
	half := radix / 2
	hosts := p.hostsPerSwitch(half)
	downPorts := max(half, hosts)
	leaves := radix
	switches := leaves + half
	if levels == 3 {
		leaves = radix * half
		switches = 2*leaves + half*half
	}
	if err := p.setSize(int64(switches), int64(downPorts+half), int64(leaves)*int64(hosts)); err != nil {
		return err
	}
	for n := range leaves {
		leaf := numbered("L", n)
		pod := n / half
		inPod := n % half
		for i := range downPorts {
			if i < hosts {
				p.addHost(end{name: leaf, port: i + 1})
			}
			if i >= half {
				continue
			}
			uplink := end{name: leaf, port: downPorts + i + 1}
			if levels == 2 {
				p.cable(uplink, end{name: numbered("C", i), port: n + 1})
				continue
			}
			p.cable(uplink, end{name: numbered("A", pod*half+i), port: inPod + 1})
			p.cable(end{name: numbered("A", n), port: half + i + 1}, end{name: numbered("C", inPod*half+i), port: pod + 1})
		}
	}
	return nil
}

func numberedSwitches(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = numbered("S", i)
	}
	return names
}

// hypercube gives each dimension one port, the same at both ends, as opensm's
// dor engine expects.
func (p *fabricPlan) hypercube(sizes []int) error {
	dimensions := sizes[0]
	if dimensions > maxDimensions {
		return fmt.Errorf("a hypercube has at most %d dimensions", maxDimensions)
	}
	hosts := p.hostsPerSwitch(1)
	if err := p.setUniformSize(1<<dimensions, hosts, dimensions); err != nil {
		return err
	}
	switches := numberedSwitches(1 << dimensions)
	p.addHosts(switches, hosts)
	for i, name := range switches {
		for d := range dimensions {
			port := hosts + d + 1
			p.cable(end{name: name, port: port}, end{name: switches[i^(1<<d)], port: port})
		}
	}
	return nil
}

// dragonfly joins all the switches of a group, and each two groups by one
// cable. It has as many groups as the global links allow.
func (p *fabricPlan) dragonfly(sizes []int) error {
	perGroup := min(sizes[0], hw.MaxPorts+1) // too many either way
	globalLinks := min(sizes[1], hw.MaxPorts)
	groups := perGroup*globalLinks + 1
	hosts := p.hostsPerSwitch(1)
	if err := p.setUniformSize(groups*perGroup, hosts, perGroup-1+globalLinks); err != nil {
		return err
	}
	var switches []string
	for i := range groups * perGroup {
		switches = append(switches, fmt.Sprintf("G%d-S%d", i/perGroup, i%perGroup))
	}
	p.addHosts(switches, hosts)

	// globalEnd is a group's n-th global port.
	globalEnd := func(group, n int) end {
		return end{name: switches[group*perGroup+n/globalLinks], port: hosts + perGroup + n%globalLinks}
	}
	for group := range groups {
		members := switches[group*perGroup : (group+1)*perGroup]
		for high := range members {
			for low := range high {
				p.cable(end{name: members[low], port: hosts + high}, end{name: members[high], port: hosts + low + 1})
			}
		}
		for lower := range group {
			p.cable(globalEnd(lower, group-1), globalEnd(group, lower))
		}
	}
	return nil
}

// random joins the switches by a random tree, and then pairs their free ports
// at random. A port stays free if it draws its own switch or a neighbour.
func (p *fabricPlan) random(sizes []int) error {
	count, links := sizes[0], sizes[1]
	if links < 2 {
		return errors.New("a random fabric needs at least 2 links per switch")
	}
	hosts := p.hostsPerSwitch(1)
	if err := p.setUniformSize(count, hosts, links); err != nil {
		return err
	}
	switches := numberedSwitches(count)
	p.addHosts(switches, hosts)

	random := rand.New(rand.NewPCG(p.options.Seed, 0))
	var free []end
	draw := func() end {
		i := random.IntN(len(free))
		drawn := free[i]
		free[i] = free[len(free)-1]
		free = free[:len(free)-1]
		return drawn
	}
	for i, name := range switches {
		port := hosts + 1
		if i > 0 {
			p.cable(draw(), end{name: name, port: port})
			port++
		}
		for ; port <= p.switchPorts; port++ {
			free = append(free, end{name: name, port: port})
		}
	}
	for len(free) >= 2 {
		a := draw()
		b := draw()
		if a.name != b.name && !slices.Contains(p.node(a.name).neighbors(), b.name) {
			p.cable(a, b)
		}
	}
	return nil
}

func (n *node) neighbors() []string {
	var names []string
	for _, peer := range n.cables {
		names = append(names, peer.name)
	}
	return names
}
