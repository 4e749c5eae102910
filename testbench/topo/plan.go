package topo

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/topology"
)

// fabricPlan is the nodes and cables of a shape.
type fabricPlan struct {
	options     Options
	nodes       []*node // in the order of their first cables
	byName      map[string]*node
	hosts       int
	switchPorts int
	grid        *grid // if the shape is a torus or a mesh
}

type node struct {
	name   string
	isHost bool
	cables map[int]end // by port
}

// end is one port of the node with a name.
type end struct {
	name string
	port int
}

func newPlan(options Options) *fabricPlan {
	return &fabricPlan{options: options, byName: map[string]*node{}}
}

// hostsPerSwitch returns the option, or else a shape's usual number.
func (p *fabricPlan) hostsPerSwitch(usual int) int {
	if p.options.Hosts == 0 {
		return usual
	}
	return min(p.options.Hosts, topology.MaxNodes) // setSize refuses it, without overflowing
}

// setSize gives the switches their number of ports. It refuses, before anything
// is built, a fabric that the bench would not load.
func (p *fabricPlan) setSize(switches, switchPorts, hosts int64) error {
	if switchPorts > hw.MaxPorts {
		return fmt.Errorf("a switch would need more than %d ports", hw.MaxPorts)
	}
	if switches+hosts > topology.MaxNodes || switches*switchPorts+hosts > topology.MaxPorts {
		return fmt.Errorf("the fabric would have more than %d nodes or %d ports", topology.MaxNodes, topology.MaxPorts)
	}
	p.switchPorts = int(switchPorts)
	return nil
}

// setUniformSize is setSize for switches that all have hosts.
func (p *fabricPlan) setUniformSize(switches, hostsEach, linksEach int) error {
	return p.setSize(int64(switches), int64(hostsEach+linksEach), int64(switches)*int64(hostsEach))
}

func (p *fabricPlan) node(name string) *node {
	if p.byName[name] == nil {
		p.byName[name] = &node{name: name, cables: map[int]end{}}
		p.nodes = append(p.nodes, p.byName[name])
	}
	return p.byName[name]
}

func (p *fabricPlan) cable(a, b end) {
	p.node(a.name).cables[a.port] = b
	p.node(b.name).cables[b.port] = a
}

// addHost cables the next host to a switch's port.
func (p *fabricPlan) addHost(to end) {
	name := numbered("H", p.hosts)
	p.hosts++
	p.node(name).isHost = true
	p.cable(end{name: name, port: 1}, to)
}

// addHosts fills the first ports of each switch with hosts.
func (p *fabricPlan) addHosts(switches []string, each int) {
	for _, name := range switches {
		for i := range each {
			p.addHost(end{name: name, port: i + 1})
		}
	}
}

func numbered(prefix string, n int) string { return prefix + strconv.Itoa(n) }

func (p *fabricPlan) write(w io.Writer, rate string) error {
	var comment string
	if rate != "" {
		comment = "\t# " + rate
	}
	out := bufio.NewWriter(w)
	for _, n := range p.nodes {
		if n.isHost {
			fmt.Fprintf(out, "Hca\t1 %q\n", n.name)
		} else {
			fmt.Fprintf(out, "Switch\t%d %q\n", p.switchPorts, n.name)
		}
		for _, port := range slices.Sorted(maps.Keys(n.cables)) {
			peer := n.cables[port]
			fmt.Fprintf(out, "[%d]\t%q[%d]%s\n", port, peer.name, peer.port, comment)
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}
