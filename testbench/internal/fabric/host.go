package fabric

import (
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/lex"
)

// HostPort returns the end port where software attaches. name is a node's id,
// description or GUID, with [port] to pick one; "" is the first node, or on
// Omni-Path, whose tools do not run on switches, the first adapter.
func (f *Fabric) HostPort(name string) (*Port, error) {
	if name == "" {
		return f.firstHost().DefaultPort(), nil
	}
	n, p, err := f.findHost(name)
	if err == nil && p != nil {
		return p.End(), nil
	}
	if err == nil {
		return n.DefaultPort(), nil
	}
	nodeName, number, hasPort := cutPort(name)
	if !hasPort {
		return nil, err
	}
	n, _, err = f.findHost(nodeName)
	if err != nil {
		return nil, err
	}
	p = n.Port(number)
	if p == nil || p != p.End() {
		return nil, fmt.Errorf("%q has no port %d that software can use", n.ID, number)
	}
	return p, nil
}

func (f *Fabric) firstHost() *Node {
	for _, n := range f.Nodes {
		if !n.IsSwitch() || !n.Info.Has(hw.OmniPath) {
			return n
		}
	}
	return f.Nodes[0]
}

// findHost is Find, but takes the first of the nodes that share a description,
// as ibsim does for SIM_HOST.
func (f *Fabric) findHost(name string) (*Node, *Port, error) {
	n, p, err := f.Find(name)
	if err == nil {
		return n, p, nil
	}
	for _, n := range f.Nodes {
		if n.State().Description.String() == name {
			return n, nil, nil
		}
	}
	return nil, nil, err
}

// cutPort splits name[port].
func cutPort(name string) (node string, port attrs.PortNum, found bool) {
	bracket := strings.LastIndexByte(name, '[')
	if bracket <= 0 {
		return "", 0, false
	}
	suffix := lex.Cursor(name[bracket:])
	number, _, err := suffix.Port()
	return strings.Trim(name[:bracket], `"`), attrs.PortNum(number), err == nil && suffix == ""
}
