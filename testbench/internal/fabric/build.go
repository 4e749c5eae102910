package fabric

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"runtime"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/testbench/internal/topology"
)

// Options adjusts a fabric.
type Options struct {
	RealTime                bool
	OmniPath                bool
	AllowDuplicateGUIDs     bool
	GIDTraps                bool
	Seed                    uint64
	LinearCap, MulticastCap uint32 // 0: as real hardware
}

// New builds the nodes of a topology, trains their links and starts their agents.
func New(t *topology.Topology, o Options) (*Fabric, error) {
	isLarge := len(t.Nodes) >= largeFabric
	if isLarge {
		runtime.GC()
	}
	f, err := newHardware(t, o)
	if err != nil {
		return nil, err
	}
	if isLarge {
		runtime.GC()
	}
	if err := f.start(); err != nil {
		return nil, err
	}
	return f, nil
}

// largeFabric is the number of nodes from which New collects garbage between its
// steps. The hardware then takes the parser's memory, and the agents the topology's.
const largeFabric = 1000

func newHardware(t *topology.Topology, o Options) (*Fabric, error) {
	f := newFabric(len(t.Nodes), o)
	for _, spec := range t.Nodes {
		n := f.newNodeFrom(spec)
		if err := n.Info.Validate(); err != nil {
			return nil, fmt.Errorf("%v: %q: %w", spec.At, n.ID, err)
		}
		f.enlist(n)
	}
	for name, end := range t.Aliases {
		f.aliases[name] = f.portAt(end)
	}
	for _, spec := range t.Nodes {
		f.plugCables(spec)
	}
	return f, nil
}

// start starts the agents and the clock.
func (f *Fabric) start() error {
	for _, n := range f.Nodes {
		if err := n.startAgent(); err != nil {
			return fmt.Errorf("%q: %w", n.ID, err)
		}
	}
	if f.options.RealTime {
		f.useRealTime()
	}
	return nil
}

func newFabric(nodes int, o Options) *Fabric {
	f := &Fabric{
		Nodes:   make([]*Node, 0, nodes),
		options: o,
		byID:    make(map[string]*Node, nodes),
		aliases: map[string]*Port{},
		random:  rand.New(rand.NewPCG(o.Seed, 0)),
	}
	f.polled.MAD = make(attrs.MAD, attrs.MaxMADSize)
	return f
}

// newNode returns a node that has no cables and no agent yet.
func (f *Fabric) newNode(id string, chip Chip) *Node {
	n := &Node{Fabric: f, ID: id, Info: chip.Info(), Chip: chip, startedAt: f.Now()}
	n.ports = make([]Port, 0, int(n.Info.NumPorts)+1-int(n.Info.FirstPort()))
	for number := range n.Info.Ports() {
		n.ports = append(n.ports, Port{Node: n, Num: number})
	}
	return n
}

func (f *Fabric) newNodeFrom(spec *topology.Node) *Node {
	n := f.newNode(spec.ID, newDevice(spec, f.options))
	n.Device = spec.Device
	for i := range n.ports {
		p := &n.ports[i]
		state := p.State()
		p.powerOn = powerOnSettings{lid: uint16(state.LID), lmc: state.LMC, width: state.WidthEnabled, speed: state.SpeedEnabled}
	}
	return n
}

// enlist makes a node one of the fabric's.
func (f *Fabric) enlist(n *Node) {
	f.Nodes = append(f.Nodes, n)
	f.byID[n.ID] = n
	f.ports += int(n.Info.NumPorts)
	if n.IsSwitch() {
		f.switches++
	}
}

func (f *Fabric) portAt(end topology.End) *Port { return f.Nodes[end.Node.Index].Port(end.Port) }

// plugCables plugs in one node's cables, and trains their links.
func (f *Fabric) plugCables(spec *topology.Node) {
	for number := 1; number < len(spec.Ports); number++ {
		p := f.Nodes[spec.Index].Port(attrs.PortNum(number))
		if peer := spec.Ports[number].Peer; peer.Node != nil {
			p.peer = f.portAt(peer)
			p.peer.peer = p
		}
		p.train()
	}
}

// newDevice returns a node's hardware as it is at power-on.
func newDevice(spec *topology.Node, o Options) *mem.Device {
	if o.OmniPath {
		spec = asOmniPath(spec)
	}
	info := newInfo(spec, o)
	d := mem.New(info, spec.GUID)
	d.UpdateNode(func(n *hw.Node) {
		n.SystemImageGUID = spec.SystemImageGUID
		n.Description = attrs.NewNodeDescription(spec.Description)
	})
	for number := range info.Ports() {
		d.UpdatePort(number, func(p *hw.Port) { describePort(p, spec, number) })
	}
	writeLabels(d, spec.Labels)
	return d
}

func newInfo(spec *topology.Node, o Options) hw.Info {
	info := standardInfo(spec.Type, spec.NumPorts(), o.OmniPath)
	info.Type = spec.Type
	info.VendorID, info.DeviceID = spec.VendorID, spec.DeviceID
	if spec.EnhancedPort0 {
		info.Features |= hw.EnhancedPort0
	}
	if spec.Type == attrs.Switch {
		info.LinearCap = cmp.Or(o.LinearCap, info.LinearCap)
		info.MulticastCap = cmp.Or(o.MulticastCap, info.MulticastCap)
	}
	if !o.OmniPath {
		addInfiniBandOptions(&info, spec)
	}
	spec.Hardware.Apply(&info)
	info.PortGroupForwardingCap = min(info.PortGroupForwardingCap, info.LinearCap)
	return info
}

// congestionBlocks is the size of an adapter's congestion control table, in blocks of 64 entries.
const congestionBlocks = 2

func addInfiniBandOptions(info *hw.Info, spec *topology.Node) {
	info.Features |= hw.CongestionManagement
	if info.HasLink(info.FirstPort()) {
		info.CongestionTableCap = congestionBlocks
	}
	if len(spec.Labels) > 0 {
		info.HierarchyCap = 1
	}
}

func standardInfo(kind attrs.NodeType, ports attrs.PortNum, omniPath bool) hw.Info {
	isSwitch := kind == attrs.Switch
	switch {
	case omniPath && isSwitch:
		return mem.OPASwitch(ports)
	case omniPath:
		return mem.HFI(ports)
	case isSwitch:
		return mem.Switch(ports)
	}
	return mem.HCA(ports)
}

// describePort gives a port what the topology says of it.
func describePort(p *hw.Port, spec *topology.Node, number attrs.PortNum) {
	port := &spec.Ports[number]
	supported := port.Rate.Supported()
	p.GUID = port.GUID
	p.LID, p.LMC = port.LID, port.LMC
	p.WidthSupported, p.SpeedSupported = supported.Width, supported.Speed
	p.WidthEnabled, p.SpeedEnabled = port.Rate.Width, port.Rate.Speed
	if number == 0 {
		p.WidthActive, p.SpeedActive = supported.Width.Best(), supported.Speed.Best()
	}
	if p.DowngradeEnabled != 0 {
		p.DowngradeEnabled = supported.Width
	}
	spec.ApplyPort(number, p)
}
