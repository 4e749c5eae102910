// Package saved is the file format of a whole fabric, which the bench's Save
// command and smad snapshot write. docs/saved-fabrics.md describes it.
//
// Whatever its writer could not read is marked as unknown, never invented.
package saved

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Fabric is a set of nodes and the cables between them.
type Fabric struct {
	Nodes  []*Node
	Cables []Cable // each once
}

// Cable joins two ports.
type Cable struct{ A, B End }

// End is one end of a cable.
type End struct {
	Node string // its ID
	Port attrs.PortNum
}

// Node is one adapter, switch or router.
type Node struct {
	ID     string // unique, and not empty
	Device string // its name under /sys/class/infiniband, or ""
	Off    bool   // its power is
	Info   hw.Info
	State  hw.Node
	// Unknown names fields of Info and State. Type and NumPorts are always known.
	Unknown Unknown
	Ports   []Port // from Info.FirstPort()
	// Tables holds the tables that are known. Add to it with AddTable.
	Tables []TableRange
}

// NewNode returns a node whose ports and tables are all unknown.
func NewNode(id string, info hw.Info) *Node {
	n := &Node{ID: id, Info: info}
	n.Ports = make([]Port, int(info.NumPorts)+1-int(info.FirstPort()))
	return n
}

// Port returns a port by number, or nil.
func (n *Node) Port(number attrs.PortNum) *Port {
	if !n.Info.HasPort(number) {
		return nil
	}
	return &n.Ports[number-n.Info.FirstPort()]
}

// Port is one port. The zero value is a port of which nothing is known.
type Port struct {
	// Known says that State was read, but for the fields that Unknown names.
	Known   bool
	State   hw.Port
	Unknown Unknown
	// PeerUnknown marks a link whose far end could not be read. It has no Cable.
	PeerUnknown bool
	// Counters holds the counters that are known, as a manager reads them. With
	// OtherCountersZero all are, and it need hold only those that are not 0.
	Counters          []Counter
	OtherCountersZero bool
}

// Knows reports whether a field of State is known.
func (p *Port) Knows(field string) bool { return p.Known && !p.Unknown.Has(field) }

// Counter is a counter and its value.
type Counter struct {
	hw.Counter
	Value uint64
}

// Unknown lists fields by their names in Go, such as "LinearTop" or "FECEnabled.HDR".
type Unknown []string

// Has reports whether a field is unknown.
func (u Unknown) Has(field string) bool { return slices.Contains(u, field) }
