package peertest

import (
	"fmt"
	"strings"
)

// FatTree returns the topology of a full fat tree of two or three levels: hosts
// H0 and up, leaves L, aggregation switches A and cores C. A leaf's lower ports
// go to hosts. The first node is H0.
func FatTree(radix, levels int) string {
	half := radix / 2
	leaves := radix
	if levels == 3 {
		leaves *= half
	}
	tree := cabling{lines: map[string]*strings.Builder{}}
	for n := range leaves {
		leaf := fmt.Sprint("L", n)
		pod := n / half
		inPod := n % half
		for i := range half {
			uplink := half + i + 1
			tree.join(fmt.Sprint("H", n*half+i), 1, leaf, i+1)
			if levels == 3 {
				tree.join(leaf, uplink, fmt.Sprint("A", pod*half+i), inPod+1)
				tree.join(fmt.Sprint("A", n), uplink, fmt.Sprint("C", inPod*half+i), pod+1)
			} else {
				tree.join(leaf, uplink, fmt.Sprint("C", i), n+1)
			}
		}
	}

	var text strings.Builder
	for _, name := range tree.nodes {
		if name[0] == 'H' {
			fmt.Fprintf(&text, "Hca\t1 %q\n%s\n", name, tree.lines[name])
		} else {
			fmt.Fprintf(&text, "Switch\t%d %q\n%s\n", radix, name, tree.lines[name])
		}
	}
	return text.String()
}

// cabling collects each node's port lines.
type cabling struct {
	nodes []string // in the order of their first cables
	lines map[string]*strings.Builder
}

func (c *cabling) join(a string, aPort int, b string, bPort int) {
	c.addLine(a, aPort, b, bPort)
	c.addLine(b, bPort, a, aPort)
}

func (c *cabling) addLine(node string, port int, neighbor string, neighborPort int) {
	if c.lines[node] == nil {
		c.lines[node] = &strings.Builder{}
		c.nodes = append(c.nodes, node)
	}
	fmt.Fprintf(c.lines[node], "[%d]\t%q[%d]\n", port, neighbor, neighborPort)
}
