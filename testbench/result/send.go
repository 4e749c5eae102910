package result

import (
	"bufio"
	"fmt"
	"io"

	"github.com/smad/smad/attrs"
)

// Send is the answer of Send.
type Send struct {
	From Port      `json:"from"`
	DLID attrs.LID `json:"dlid"`
	// Copies has one entry for a unicast packet, and one for each copy of a multicast one.
	Copies []Copy `json:"copies"`
}

// Copy is where a packet ended.
type Copy struct {
	Fate   Fate   `json:"fate"`
	At     *Port  `json:"at,omitempty"`     // nil if it left the bench
	Reason string `json:"reason,omitempty"` // why it was dropped
}

// Fate is what became of a packet.
type Fate string

// The fates.
const (
	Arrived   Fate = "arrived"
	Dropped   Fate = "dropped"
	LeftBench Fate = "left" // by an uplink
)

func (c Copy) String() string {
	switch c.Fate {
	case Arrived:
		return fmt.Sprintf("arrived at %v", c.At)
	case Dropped:
		return fmt.Sprintf("dropped at %v: %s", c.At, c.Reason)
	}
	return "left the bench by an uplink"
}

// WriteText implements [Result].
func (s *Send) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, c := range s.Copies {
		fmt.Fprintln(out, c)
	}
	return out.Flush()
}

// Route is the answer of Route. If the route is broken, Hops ends where it does.
type Route struct {
	From    Port      `json:"from"`
	FromLID attrs.LID `json:"from_lid"`
	To      Port      `json:"to"`
	ToLID   attrs.LID `json:"to_lid"`
	Hops    []Hop     `json:"hops"`
	Arrives bool      `json:"arrives"`
}

// Hop is one crossing of a cable.
type Hop struct {
	Out Port `json:"out"`
	In  Port `json:"in"`
}

// WriteText implements [Result], in ibsim's words.
func (r *Route) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	fmt.Fprintf(out, "From node %q port %d lid %d\n", r.From.Node, r.From.Port, r.FromLID)
	for _, hop := range r.Hops {
		fmt.Fprintf(out, "[%d] -> %v\n", hop.Out.Port, hop.In)
	}
	if r.Arrives {
		fmt.Fprintf(out, "To node %q port %d lid %d\n", r.To.Node, r.To.Port, r.ToLID)
	}
	return out.Flush()
}
