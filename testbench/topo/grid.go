package topo

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/topology"
)

// grid is a torus or a mesh. Its switches are numbered with the first dimension fastest.
type grid struct {
	sizes  []int
	closed bool // a torus
}

func (p *fabricPlan) torus(sizes []int) error { return p.buildGrid(&grid{sizes: sizes, closed: true}) }

func (p *fabricPlan) mesh(sizes []int) error { return p.buildGrid(&grid{sizes: sizes}) }

// buildGrid gives each dimension two ports after the hosts': upward, then
// downward. opensm's dor engine takes the dimensions in that order.
func (p *fabricPlan) buildGrid(g *grid) error {
	hosts := p.hostsPerSwitch(1)
	count := g.count()
	if err := p.setUniformSize(count, hosts, 2*len(g.sizes)); err != nil {
		return err
	}
	p.grid = g
	switches := make([]string, count)
	for i := range switches {
		switches[i] = g.name(i)
	}
	p.addHosts(switches, hosts)
	for i, name := range switches {
		for d := range g.sizes {
			next, exists := g.next(i, d)
			if exists {
				upward := hosts + 2*d + 1
				p.cable(end{name: name, port: upward}, end{name: switches[next], port: upward + 1})
			}
		}
	}
	return nil
}

// count returns the number of switches, or more than a topology may have.
func (g *grid) count() int {
	count := int64(1)
	for _, size := range g.sizes {
		count = min(count*int64(size), topology.MaxNodes+1)
	}
	return int(count)
}

// stride returns how far apart in number the neighbours of a dimension are.
func (g *grid) stride(dimension int) int {
	stride := 1
	for _, size := range g.sizes[:dimension] {
		stride *= size
	}
	return stride
}

func (g *grid) coordinate(i, dimension int) int { return i / g.stride(dimension) % g.sizes[dimension] }

// wraps reports whether a dimension's ends are joined. Two switches are joined already.
func (g *grid) wraps(dimension int) bool { return g.closed && g.sizes[dimension] > 2 }

// next returns the switch above i in a dimension.
func (g *grid) next(i, dimension int) (next int, exists bool) {
	coordinate := g.coordinate(i, dimension)
	if coordinate+1 < g.sizes[dimension] {
		return i + g.stride(dimension), true
	}
	return i - coordinate*g.stride(dimension), g.wraps(dimension)
}

// name gives a switch's coordinates, as in S2-0-1.
func (g *grid) name(i int) string {
	var coordinates []string
	for d := range g.sizes {
		coordinates = append(coordinates, strconv.Itoa(g.coordinate(i, d)))
	}
	return "S" + strings.Join(coordinates, "-")
}

// torusAxes are the dimensions that torus-2QoS knows.
const torusAxes = "xyz"

// writeTorusConfig follows opensm's torus-2QoS.conf(5).
func (p *fabricPlan) writeTorusConfig(w io.Writer) error {
	g := p.grid
	if g == nil || len(g.sizes) < 2 || len(g.sizes) > len(torusAxes) {
		return errors.New("torus-2QoS takes a torus or a mesh of two or three dimensions")
	}
	out := bufio.NewWriter(w)
	fmt.Fprint(out, "torus")
	for d := range len(torusAxes) {
		switch {
		case d >= len(g.sizes):
			fmt.Fprint(out, " 1m")
		case g.wraps(d):
			fmt.Fprintf(out, " %dt", g.sizes[d])
		default:
			fmt.Fprintf(out, " %dm", g.sizes[d])
		}
	}
	fmt.Fprintln(out)

	// The seed is the first switch and its neighbours.
	origin := topology.FirstSwitchGUID
	for d, size := range g.sizes {
		if size > 1 {
			fmt.Fprintf(out, "%cp_link %v %v\n", torusAxes[d], origin, origin+attrs.GUID(g.stride(d)))
		}
		if g.wraps(d) {
			fmt.Fprintf(out, "%cm_link %v %v\n", torusAxes[d], origin, origin+attrs.GUID((size-1)*g.stride(d)))
		}
	}
	const usualGroupPorts = 16
	if endPorts := p.hostsPerSwitch(1) + 1; endPorts > usualGroupPorts {
		fmt.Fprintln(out, "portgroup_max_ports", endPorts)
	}
	return out.Flush()
}
