package ctl

import (
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Node is one node in status. Its JSON keys, and Port's, are stable.
type Node struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	GUID        string `json:"guid"`
	Description string `json:"description"`
	Ports       []Port `json:"ports"`
}

// Port is one port in status.
type Port struct {
	Port     attrs.PortNum `json:"port"`
	State    string        `json:"state"`
	Physical string        `json:"physical_state"`
	Width    string        `json:"width,omitempty"`
	Speed    string        `json:"speed,omitempty"`
	*EndPort
	*OPALink
}

// EndPort is what only a port with a LID has. It never holds the M_Key.
type EndPort struct {
	GUID        string    `json:"guid"`
	LID         attrs.LID `json:"lid"`
	LMC         uint8     `json:"lmc"`
	SMLID       attrs.LID `json:"sm_lid"`
	IsSM        bool      `json:"is_sm"`
	MKeySet     bool      `json:"m_key_set"`
	MKeyProtect uint8     `json:"m_key_protect"`
}

func describe(name string, dev hw.Device) (*Node, error) {
	info := dev.Info()
	state, err := dev.Node()
	if err != nil {
		return nil, err
	}
	node := &Node{Name: name, Type: info.Type.String(), GUID: state.GUID.String(), Description: state.Description.String()}
	for n := range info.Ports() {
		p, err := dev.Port(n)
		if err != nil {
			return nil, err
		}
		port := Port{Port: n, State: p.State.String(), Physical: p.Phys.String()}
		if p.State != attrs.Down && p.WidthActive != 0 {
			port.Width, port.Speed = p.WidthActive.String(), p.SpeedActive.String()
		}
		if n == info.EndPort(n) {
			port.EndPort = &EndPort{
				GUID: p.GUID.String(), LID: p.LID, LMC: p.LMC, SMLID: p.SMLID,
				IsSM: p.Services&attrs.CapIsSM != 0, MKeySet: p.MKey != 0, MKeyProtect: p.MKeyProtect,
			}
		}
		if info.Has(hw.OmniPath) {
			port.addOPA(&p)
		}
		node.Ports = append(node.Ports, port)
	}
	return node, nil
}

// printStatus prints a line for each node or, if there is only one, for each port.
func printStatus(out io.Writer, nodes []*Node) error {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "NODE\tTYPE\tGUID\tLID\tPORTS\tDESCRIPTION")
	for _, n := range nodes {
		var lids, states []string
		count := map[string]int{}
		for _, p := range n.Ports {
			if p.EndPort != nil {
				lids = append(lids, fmt.Sprint(p.LID))
			}
			if p.Port != 0 {
				count[p.State]++
			}
		}
		for state := attrs.Active; state >= attrs.Down; state-- {
			if count[state.String()] > 0 {
				states = append(states, fmt.Sprint(count[state.String()], " ", state))
			}
		}
		fmt.Fprintf(w, "%q\t%s\t%s\t%s\t%s\t%q\n", n.Name, n.Type, n.GUID, strings.Join(lids, ","), strings.Join(states, ", "), n.Description)
	}
	if len(nodes) == 1 {
		fmt.Fprintln(w, "\nPORT\tSTATE\tRATE\t")
		for _, p := range nodes[0].Ports {
			notes := strings.TrimPrefix(strings.Join(append([]string{p.summary()}, p.linkNotes()...), "; "), "; ")
			fmt.Fprintf(w, "%d\t%s/%s\t%s%s\t%s\n", p.Port, p.State, p.Physical, p.Width, p.Speed, notes)
		}
	}
	return w.Flush()
}

func (p *EndPort) summary() string {
	if p == nil {
		return ""
	}
	s := fmt.Sprintf("LID %d, LMC %d, manager at LID %d", p.LID, p.LMC, p.SMLID)
	if p.MKeySet {
		s += fmt.Sprintf(", M_Key set at level %d", p.MKeyProtect)
	}
	if p.IsSM {
		s += ", IsSM"
	}
	return s
}
