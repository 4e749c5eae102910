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
	// Classes are those that a daemon answers on QP 1.
	Classes []string `json:"classes,omitempty"`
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

// EndPort is what only a port with a LID has. It never holds a key.
type EndPort struct {
	GUID        string    `json:"guid"`
	LID         attrs.LID `json:"lid"`
	LMC         uint8     `json:"lmc"`
	SMLID       attrs.LID `json:"sm_lid"`
	IsSM        bool      `json:"is_sm"`
	MKeySet     bool      `json:"m_key_set"`
	MKeyProtect uint8     `json:"m_key_protect"`
	CCKeySet    bool      `json:"cc_key_set,omitempty"`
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
		port, err := readPort(device, &info, n)
		if err != nil {
			port = Port{Port: n, State: unknown, Physical: unknown, Error: err.Error()}
		}
		node.Ports = append(node.Ports, port)
	}
	return node, nil
}

func (n *Node) addAgentView(view AgentView) {
	for _, class := range view.Classes() {
		n.Classes = append(n.Classes, class.String())
	}
	for _, p := range n.Ports {
		if p.EndPort != nil && view.Services(p.Port)&attrs.CapIsSM != 0 {
			p.IsSM = true
		}
	}
}

func readPort(device hw.Device, info *hw.Info, n attrs.PortNum) (Port, error) {
	p, err := device.Port(n)
	if err != nil {
		return Port{}, err
	}
	port := newPort(info, n, &p)
	keyTable := hw.Table{Kind: hw.CongestionKey, Port: n}
	if port.EndPort == nil || info.TableSize(keyTable) == 0 {
		return port, nil
	}
	var key attrs.CongestionKeyInfo
	err = device.ReadTable(keyTable, 0, key[:])
	port.CCKeySet = key.Key() != 0
	return port, err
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
