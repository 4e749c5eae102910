// Package topology reads and writes fabric descriptions in the format of ibsim
// and ibnetdiscover. It also reads the port listings of other tools.
package topology

import (
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
)

// Limits, far above any subnet: one has at most 49,151 LIDs.
const (
	MaxNodes    = 1 << 17
	MaxPorts    = 1 << 20
	maxBytes    = 1 << 28 // of all files together
	maxIncludes = 1 << 16
	maxDepth    = 32
	maxCommands = 1 << 18
	maxWarnings = 100
)

// Topology is a checked description of nodes and cables.
type Topology struct {
	Nodes    []*Node
	Aliases  map[string]End // by "module@name"
	Commands []Command      // from "do" lines
	Warnings []string
}

// Node is one adapter, switch or router.
type Node struct {
	ID, Description string
	Index           int // in Topology.Nodes
	Type            attrs.NodeType
	EnhancedPort0   bool
	DeviceID        uint16
	VendorID        uint32
	GUID            attrs.GUID
	SystemImageGUID attrs.GUID
	Ports           []Port // by number; only a switch uses entry 0
	At              Position

	// Device is the name of the node's device on its host, or "" for the default.
	Device string
	// Labels has what is printed beside a port, such as "1/2/1", where the file says.
	Labels map[attrs.PortNum]string
	// Hardware is how the node differs from the usual. Many nodes share one.
	Hardware *Hardware

	defaultRate Rate // in force at its line
}

// NumPorts returns the number of ports that can take a cable.
func (n *Node) NumPorts() attrs.PortNum { return attrs.PortNum(len(n.Ports) - 1) }

// setLabel keeps the first label that a file gives a port.
func (n *Node) setLabel(port attrs.PortNum, label string) {
	if label == "" || n.Labels[port] != "" {
		return
	}
	if n.Labels == nil {
		n.Labels = map[attrs.PortNum]string{}
	}
	n.Labels[port] = strings.Clone(label)
}

// Port is one port and its cable.
type Port struct {
	Peer End
	GUID attrs.GUID // of an end port
	LID  attrs.LID
	LMC  uint8
	Rate Rate
	// VLCap is what a dump's v= says, or 0.
	VLCap attrs.VLs
}

// End names a port. Its Node is nil where there is no cable.
type End struct {
	Node *Node
	Port attrs.PortNum
}

func (e End) port() *Port { return &e.Node.Ports[e.Port] }

func (e End) String() string { return fmt.Sprintf("%q[%d]", e.Node.ID, e.Port) }

// Command is a console command in a topology file.
type Command struct {
	Line   string
	Module string // in force where it stood
	At     Position
}

// Position is a line of a file.
type Position struct {
	File string
	Line int
}

func (p Position) String() string { return fmt.Sprintf("%s:%d", p.File, p.Line) }

// Qualify returns the full form of a node's name or an "@alias" used in a module.
func Qualify(module, name string) string {
	switch {
	case strings.HasPrefix(name, "@"):
		return module + name
	case module == "" || strings.ContainsAny(name, "#@"):
		return name
	}
	return module + "#" + name
}

func (t *Topology) warn(at Position, format string, args ...any) {
	switch {
	case len(t.Warnings) < maxWarnings:
		t.Warnings = append(t.Warnings, at.String()+": "+fmt.Sprintf(format, args...))
	case len(t.Warnings) == maxWarnings:
		t.Warnings = append(t.Warnings, at.String()+": further warnings are left out")
	}
}
