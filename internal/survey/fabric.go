// Package survey finds the nodes and cables of anyone's fabric by directed-route
// Gets, as ibnetdiscover does. No fabric can make it hang or swell.
package survey

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madclient"
)

// The most that a survey takes in. A subnet has 49,151 LIDs.
const (
	MaxNodes = 1 << 16
	MaxPorts = 1 << 20
)

// Fabric is what a survey found.
type Fabric struct {
	OmniPath bool
	// Nodes are in the order of their distance, the local one first.
	Nodes []*Node
	// Local is the end port on which the client runs.
	Local *Port
}

// Node is an adapter, switch or router.
type Node struct {
	// Info and State hold what the attributes that were read say.
	Info  hw.Info
	State hw.Node
	// BaseVersion and ClassVersion are as in NodeInfo.
	BaseVersion, ClassVersion uint8
	// Route is a shortest one, and Arrival the port where it ends.
	Route   madclient.Route
	Arrival attrs.PortNum
	// Ports is indexed by number. An adapter's port 0 is unused.
	Ports []Port

	// These are nil if the attribute was read.
	DescriptionErr, SwitchInfoErr *Failure
}

// IsSwitch reports whether the node has a port 0 and forwards.
func (n *Node) IsSwitch() bool { return n.Info.Type == attrs.Switch }

// EndPort returns the port that holds the LID and capabilities for port number.
func (n *Node) EndPort(number attrs.PortNum) *Port { return &n.Ports[n.Info.EndPort(number)] }

func (n *Node) String() string {
	return fmt.Sprintf("%v %v %q", n.Info.Type, n.State.GUID, n.State.Description.String())
}

// Port is a port of a node.
type Port struct {
	Node   *Node
	Number attrs.PortNum
	// Route leads to the agent that answers for the port. It is nil for an
	// adapter's port that no cable led to.
	Route    madclient.Route
	Neighbor *Port
	// DeadEnd says why no usable node was found behind the port's link.
	DeadEnd *Failure

	// Known says that PortInfo was read, and gave what follows. Otherwise Err says
	// why not, unless it was never asked for.
	Known bool
	Err   *Failure
	hw.Port
	CapMask       attrs.CapMask
	CapMask2      attrs.CapMask2
	LocalPortNum  attrs.PortNum
	GUIDCap       uint8
	VLArbHighCap  uint8
	VLArbLowCap   uint8
	RespTimeValue uint8
	// VLCount and OperationalVLCount are plain numbers in both dialects.
	VLCount, OperationalVLCount int
}

// Arrival returns the port at which Route ends.
func (p *Port) Arrival() attrs.PortNum {
	if p.Node.IsSwitch() {
		return p.Node.Arrival
	}
	return p.Number
}

// Failure is a request that got no good reply.
type Failure struct {
	Request string
	Err     error
}

func (f *Failure) Error() string { return fmt.Sprintf("%s: %v", f.Request, f.Err) }

func (f *Failure) Unwrap() error { return f.Err }

// EndPorts lists the ports that have an agent of their own and were reached: a
// switch's port 0, and each cabled port of another node.
func (f *Fabric) EndPorts() []*Port {
	var ports []*Port
	for _, node := range f.Nodes {
		for number := range node.Info.Ports() {
			port := &node.Ports[number]
			if port == node.EndPort(number) && port.Route != nil {
				ports = append(ports, port)
			}
		}
	}
	return ports
}

// Follow returns the port at which a route arrives, or nil.
func (f *Fabric) Follow(route madclient.Route) *Port {
	at := f.Local
	for hop, egress := range route {
		canLeave := at.Node.IsSwitch() || (hop == 0 && egress == at.Number)
		if !canLeave || int(egress) >= len(at.Node.Ports) || at.Node.Ports[egress].Neighbor == nil {
			return nil
		}
		at = at.Node.Ports[egress].Neighbor
	}
	return at
}
