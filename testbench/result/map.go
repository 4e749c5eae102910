package result

import (
	"bufio"
	"cmp"
	"fmt"
	"io"

	"github.com/smad/smad/attrs"
)

// Map is the answer of Map: the nodes and cables as they stand.
type Map struct {
	OmniPath bool      `json:"omni_path"`
	Nodes    []MapNode `json:"nodes"`
}

// MapNode is one node of a Map.
type MapNode struct {
	Name        string        `json:"name"` // its id
	Type        string        `json:"type"`
	Description string        `json:"description"`
	GUID        attrs.GUID    `json:"guid"`
	NumPorts    attrs.PortNum `json:"num_ports"`
	Off         bool          `json:"off,omitempty"`
	// Ports leaves out a switch's external ports that have never had a cable.
	Ports []MapPort `json:"ports"`
}

// MapPort is one port of a Map. It never holds a key.
type MapPort struct {
	Port attrs.PortNum `json:"port"`
	// Peer is the other end of its cable or, if that is Pulled, where the cable went.
	Peer   Port   `json:"peer,omitzero"`
	Pulled bool   `json:"pulled,omitempty"`
	Uplink bool   `json:"uplink,omitempty"`
	State  string `json:"state"`
	// Phys is left out if it is LinkUp.
	Phys string `json:"physical_state,omitempty"`
	// Rate is a trained link's, such as 4xEDR. CouldBe is a better one that both ends support.
	Rate    string `json:"rate,omitempty"`
	CouldBe string `json:"could_be,omitempty"`
	// ErrorPercent is what the Error command has set.
	ErrorPercent uint8 `json:"error_percent,omitempty"`

	// For an end port.
	GUID    attrs.GUID `json:"guid,omitzero"`
	LID     attrs.LID  `json:"lid,omitempty"`
	LMC     uint8      `json:"lmc,omitempty"`
	IsSM    bool       `json:"is_sm,omitempty"`
	Master  bool       `json:"master,omitempty"` // its own LID is its manager's
	MKeySet bool       `json:"m_key_set,omitempty"`
}

// WriteText implements [Result].
func (m *Map) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, n := range m.Nodes {
		fmt.Fprintf(out, "%s %q %v %q\n", n.Type, n.Name, n.GUID, n.Description)
		for i := range n.Ports {
			n.Ports[i].writeText(out)
		}
	}
	return out.Flush()
}

func (p *MapPort) writeText(out io.Writer) {
	fmt.Fprintf(out, "  [%d] %s/%s", p.Port, p.State, cmp.Or(p.Phys, "LinkUp"))
	if p.Rate != "" {
		fmt.Fprint(out, " ", p.Rate)
	}
	if p.CouldBe != "" {
		fmt.Fprintf(out, " (could be %s)", p.CouldBe)
	}
	if p.LID != 0 {
		fmt.Fprint(out, " lid ", p.LID)
	}
	switch {
	case p.Pulled:
		fmt.Fprint(out, " pulled from ", p.Peer)
	case p.Uplink:
		fmt.Fprint(out, " to an uplink")
	case p.Peer != Port{}:
		fmt.Fprint(out, " to ", p.Peer)
	}
	fmt.Fprintln(out)
}

// Show is the answer of Show: a port and its node, decoded.
type Show struct {
	Port       Port        `json:"port"`
	Attributes []Attribute `json:"attributes"`
	Counters   []Counter   `json:"counters"`
}

// Attribute is one attribute as the node's agent would answer it. Keys are hidden.
type Attribute struct {
	Name   string  `json:"name"`
	Fields []Field `json:"fields"`
}

// Field is one decoded field.
type Field struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Counter is a performance counter, as a manager would read it.
type Counter struct {
	Name string `json:"name"`
	// Value is a string in JSON, whose numbers hold only 53 bits in most readers.
	Value uint64 `json:"value,string"`
}

// WriteText implements [Result]. It leaves out the counters that are 0.
func (s *Show) WriteText(w io.Writer) error {
	out := bufio.NewWriter(w)
	for _, attribute := range s.Attributes {
		fmt.Fprintf(out, "%s of %v:\n", attribute.Name, s.Port)
		for _, field := range attribute.Fields {
			fmt.Fprintf(out, "  %-34s %s\n", field.Name, field.Value)
		}
	}
	fmt.Fprintf(out, "Counters of %v:\n", s.Port)
	for _, counter := range s.Counters {
		if counter.Value != 0 {
			fmt.Fprintf(out, "  %-34s %d\n", counter.Name, counter.Value)
		}
	}
	return out.Flush()
}
