package fabric

import (
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Chip is a node's hardware, seen from the hardware's side. *mem.Device is one.
// Its reads do not fail for ports and tables that exist.
type Chip interface {
	hw.Device
	UpdateNode(func(*hw.Node))
	UpdatePort(attrs.PortNum, func(*hw.Port))
	ResetPort(attrs.PortNum)
	Raise(hw.Event)
}

// Node is one adapter, switch or router.
type Node struct {
	Fabric *Fabric
	ID     string
	Device string // its name under /sys/class/infiniband, or "" for the default
	Info   hw.Info
	Chip   Chip
	SMA    SMA
	// External says that the SMA is another program, so a packet that it has
	// not answered yet may still be answered, through Poll.
	External bool

	isAwake   bool
	off       bool
	unknown   tableKinds    // see KnowsTables
	startedAt time.Duration // when its power came on
	ports     []Port        // from Info.FirstPort()
	wake      *Timer
	faults    *faults
	onChange  hooks[func()]
}

// Replace gives the node another chip and agent. Its links stay as they are.
func (n *Node) Replace(chip Chip, sma SMA, external bool) {
	n.Chip = chip
	n.Info = chip.Info()
	n.SMA = sma
	n.External = external
	if n.Fabric.watched {
		n.startReports()
	}
	for _, p := range n.Ports() {
		p.reviewLink()
		if p.peer != nil {
			p.peer.reviewLink()
		}
	}
}

// IsSwitch reports whether the node forwards packets.
func (n *Node) IsSwitch() bool { return n.Info.Type == attrs.Switch }

// Port returns a port by number, or nil.
func (n *Node) Port(number attrs.PortNum) *Port {
	if !n.Info.HasPort(number) {
		return nil
	}
	return &n.ports[number-n.Info.FirstPort()]
}

// Ports returns every port, a switch's port 0 included.
func (n *Node) Ports() []*Port {
	ports := make([]*Port, len(n.ports))
	for i := range ports {
		ports[i] = &n.ports[i]
	}
	return ports
}

// DefaultPort returns the end port that software uses unless it picks one: the
// first that has a cable.
func (n *Node) DefaultPort() *Port {
	for i := range n.ports {
		if p := &n.ports[i]; p.Cabled() {
			return p.End()
		}
	}
	return &n.ports[0]
}

// State reads the node from its chip.
func (n *Node) State() hw.Node {
	state, _ := n.Chip.Node()
	return state
}

// Update changes the node from the hardware's side.
func (n *Node) Update(change func(*hw.Node)) {
	n.Chip.UpdateNode(change)
	n.Changed()
}

// Raise gives the node's agent an event.
func (n *Node) Raise(e hw.Event) {
	if n.SMA != nil { // while the fabric is built, the agent will find the state itself
		n.Chip.Raise(e)
		n.Wake()
	}
}

// OnChange calls fn whenever the node's chip may have changed, before the reply
// to a Set leaves, until stop is called.
func (n *Node) OnChange(fn func()) (stop func()) { return n.onChange.add(fn) }

// Changed runs the OnChange functions.
func (n *Node) Changed() { runAll(n.onChange) }

func (n *Node) startReports() {
	if a := n.ownAgent(); a != nil {
		a.SetWatch(n.Report)
	}
}

// Report passes an agent's report to the fabric's watchers.
func (n *Node) Report(r agent.Report) {
	for _, fn := range n.Fabric.watchers {
		(*fn)(n, r)
	}
}
