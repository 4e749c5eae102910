package topology

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
)

var graphvizShapes = map[attrs.NodeType]string{attrs.CA: "ellipse", attrs.Switch: "box", attrs.Router: "diamond"}

// WriteGraphviz prints the topology as an undirected graph in the DOT language.
func (t *Topology) WriteGraphviz(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintln(out, "graph fabric {")
	fmt.Fprintln(out, "\toverlap=false")
	fmt.Fprintln(out, "\tedge [fontsize=8]")
	for _, n := range t.Nodes {
		fmt.Fprintf(out, "\tn%d [shape=%s label=\"%s\\n%v\"]\n", n.Index, graphvizShapes[n.Type], graphvizText(n.Description), n.GUID)
	}
	for _, n := range t.Nodes {
		for i, port := range n.Ports {
			near := End{Node: n, Port: attrs.PortNum(i)}
			if port.Peer.Node != nil && near.isBefore(port.Peer) {
				writeEdge(out, near, port.Peer)
			}
		}
	}
	fmt.Fprintln(out, "}")
	return out.Flush()
}

func (e End) isBefore(other End) bool {
	if e.Node == other.Node {
		return e.Port < other.Port
	}
	return e.Node.Index < other.Node.Index
}

func writeEdge(out io.Writer, near, far End) {
	common := Rate{
		Width: near.port().Rate.Width & far.port().Rate.Width,
		Speed: near.port().Rate.Speed & far.port().Rate.Speed,
	}
	label := common.String()
	if common.Width == 0 || common.Speed == 0 {
		label = "down"
	}
	fmt.Fprintf(out, "\tn%d -- n%d [taillabel=%d headlabel=%d label=%q]\n", near.Node.Index, far.Node.Index, near.Port, far.Port, label)
}

// graphvizEscapes keeps Graphviz from reading escapes and entities in a label.
var graphvizEscapes = strings.NewReplacer(`\"`, `\"`, `\\`, `\\`, `\`, `\\`, "&", "&amp;")

// graphvizText shows control characters and stray bytes as Go would write them.
func graphvizText(text string) string {
	quoted := strconv.Quote(text)
	return graphvizEscapes.Replace(quoted[1 : len(quoted)-1])
}
