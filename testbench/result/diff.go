package result

import (
	"bufio"
	"fmt"
	"io"

	"github.com/smad/smad/attrs"
)

// Diff is what changed from one fabric to another.
type Diff struct {
	Changes []Change `json:"changes"`
	// Unknown counts the comparisons that were left out, since one side lacks the value.
	Unknown int `json:"unknown,omitempty"`
}

// Change is one difference. Before is empty for what was added, and After for
// what was removed. Nodes have their ids in the second fabric, if they are in it.
type Change struct {
	Kind   ChangeKind     `json:"kind"`
	Node   string         `json:"node"`
	Port   *attrs.PortNum `json:"port,omitempty"`
	What   string         `json:"what,omitempty"` // which property of a node or port
	Before string         `json:"before,omitempty"`
	After  string         `json:"after,omitempty"`

	// For routes: how many of a switch's entries changed, and the first of them.
	Count  int           `json:"count,omitempty"`
	Routes []RouteChange `json:"routes,omitempty"`
}

// ChangeKind says what a change is about.
type ChangeKind string

// The kinds of change.
const (
	NodeChange   ChangeKind = "node"
	CableChange  ChangeKind = "cable"
	StateChange  ChangeKind = "state"
	RateChange   ChangeKind = "rate"
	LIDChange    ChangeKind = "lid"
	RoutesChange ChangeKind = "routes"
)

// RouteChange is the ports that a switch sent a LID's packets to, and sends them to now.
type RouteChange struct {
	LID    attrs.LID `json:"lid"`
	Before []int     `json:"before"`
	After  []int     `json:"after"`
}

// WriteText implements [Result]. Equal fabrics print nothing, unless parts were unknown.
func (d *Diff) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for i := range d.Changes {
		d.Changes[i].writeText(out)
	}
	if d.Unknown > 0 {
		fmt.Fprintf(out, "# not compared, since one side lacks them: %d values\n", d.Unknown)
	}
	return out.Flush()
}

func (c *Change) writeText(out *bufio.Writer) {
	subject := fmt.Sprintf("%s %q", c.Kind, c.Node)
	if c.Port != nil {
		subject += fmt.Sprintf("[%d]", *c.Port)
	}
	if c.What != "" {
		subject += " " + c.What
	}
	switch {
	case c.Kind == RoutesChange:
		fmt.Fprintf(out, "~ %s: %d changed\n", subject, c.Count)
	case c.Before == "":
		fmt.Fprintf(out, "+ %s: %s\n", subject, c.After)
	case c.After == "":
		fmt.Fprintf(out, "- %s: %s\n", subject, c.Before)
	default:
		fmt.Fprintf(out, "~ %s: %s -> %s\n", subject, c.Before, c.After)
	}
	for _, route := range c.Routes {
		fmt.Fprintf(out, "    LID %d: ports %v -> %v\n", route.LID, route.Before, route.After)
	}
	if more := c.Count - len(c.Routes); more > 0 {
		fmt.Fprintf(out, "    and %d more\n", more)
	}
}
