package ctl

import (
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
	Error    string        `json:"error,omitempty"` // why the port could not be read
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

// unknown is the state of a port that could not be read.
const unknown = "Unknown"

func readNode(name string, device hw.Device) (*Node, error) {
	info := device.Info()
	state, err := device.Node()
	if err != nil {
		return nil, err
	}
	node := &Node{
		Name:        name,
		Type:        info.Type.String(),
		GUID:        state.GUID.String(),
		Description: state.Description.String(),
	}
	for n := range info.Ports() {
		p, err := device.Port(n)
		if err != nil {
			node.Ports = append(node.Ports, Port{Port: n, State: unknown, Physical: unknown, Error: err.Error()})
			continue
		}
		node.Ports = append(node.Ports, newPort(&info, n, &p))
	}
	return node, nil
}

func newPort(info *hw.Info, n attrs.PortNum, p *hw.Port) Port {
	port := Port{Port: n, State: p.State.String(), Physical: p.Phys.String()}
	if p.State != attrs.Down && p.WidthActive != 0 {
		port.Width = p.WidthActive.String()
		port.Speed = p.SpeedActive.String()
	}
	if n == info.EndPort(n) {
		port.EndPort = &EndPort{
			GUID:        p.GUID.String(),
			LID:         p.LID,
			LMC:         p.LMC,
			SMLID:       p.SMLID,
			IsSM:        p.Services&attrs.CapIsSM != 0,
			MKeySet:     p.MKey != 0,
			MKeyProtect: p.MKeyProtect,
		}
	}
	if info.Has(hw.OmniPath) {
		port.addOPA(p)
	}
	return port
}
