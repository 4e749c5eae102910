package peertest

import (
	"fmt"
	"strings"
)

// FatTree returns the topology of a full fat tree of two or three levels: hosts
// H0 and up, leaves L, aggregation switches A and cores C. A leaf's lower ports
// go to hosts. The first node is H0.
func FatTree(radix, levels int) string {
	var order []string
	cables := map[string]*strings.Builder{}
	join := func(a string, aPort int, b string, bPort int) {
		for _, end := range []string{a, b} {
			if cables[end] == nil {
				cables[end], order = &strings.Builder{}, append(order, end)
			}
		}
		fmt.Fprintf(cables[a], "[%d]\t%q[%d]\n", aPort, b, bPort)
		fmt.Fprintf(cables[b], "[%d]\t%q[%d]\n", bPort, a, aPort)
	}
	half, leaves := radix/2, radix
	if levels == 3 {
		leaves *= half
	}
	for n := range leaves {
		leaf := fmt.Sprint("L", n)
		for i := range half {
			join(fmt.Sprint("H", n*half+i), 1, leaf, i+1)
			if pod, j := n/half, n%half; levels == 3 {
				join(leaf, half+i+1, fmt.Sprint("A", pod*half+i), j+1)
				join(fmt.Sprint("A", n), half+i+1, fmt.Sprint("C", j*half+i), pod+1)
			} else {
				join(leaf, half+i+1, fmt.Sprint("C", i), n+1)
			}
		}
	}
	var text strings.Builder
	for _, name := range order {
		if name[0] == 'H' {
			fmt.Fprintf(&text, "Hca\t1 %q\n%s\n", name, cables[name])
		} else {
			fmt.Fprintf(&text, "Switch\t%d %q\n%s\n", radix, name, cables[name])
		}
	}
	return text.String()
}
