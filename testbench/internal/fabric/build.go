package fabric

import (
	"cmp"
	"fmt"
	"math/rand/v2"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/testbench/internal/topology"
)

// Options adjusts a fabric.
type Options struct {
	RealTime                bool
	OmniPath                bool
	GIDTraps                bool
	Seed                    uint64
	LinearCap, MulticastCap uint32 // 0: as real hardware
}

// New builds the nodes of a topology, trains their links and starts their agents.
func New(t *topology.Topology, o Options) (*Fabric, error) {
	f := &Fabric{
		Nodes:   make([]*Node, len(t.Nodes)),
		byID:    make(map[string]*Node, len(t.Nodes)),
		aliases: map[string]*Port{},
		random:  rand.New(rand.NewPCG(o.Seed, 0)),
	}
	f.trap.MAD = make(attrs.MAD, attrs.MaxMADSize)
	for i, spec := range t.Nodes {
		if o.OmniPath {
			spec = asOmniPath(spec)
		}
		f.Nodes[i] = f.newNode(spec, newDevice(spec, o))
	}
	at := func(e topology.End) *Port { return f.Nodes[e.Node.Index].Port(e.Port) }
	for name, e := range t.Aliases {
		f.aliases[name] = at(e)
	}
	for i, spec := range t.Nodes {
		for number, port := range spec.Ports {
			if port.Peer.Node != nil {
				p := f.Nodes[i].Port(attrs.PortNum(number))
				p.peer, at(port.Peer).peer = at(port.Peer), p
				p.train()
			} else if number != 0 {
				f.Nodes[i].Port(attrs.PortNum(number)).seat()
			}
		}
	}
	for i, n := range f.Nodes {
		a, err := agent.New(&silicon{n.Chip.(*mem.Device), n}, agent.Options{GIDTraps: o.GIDTraps, Watch: n.Report})
		if err != nil {
			return nil, fmt.Errorf("%v: %q: %w", t.Nodes[i].At, n.ID, err)
		}
		n.SMA = a
	}
	if o.RealTime {
		f.useRealTime()
	}
	return f, nil
}

func (f *Fabric) newNode(spec *topology.Node, chip Chip) *Node {
	n := &Node{Fabric: f, ID: spec.ID, Info: chip.Info(), Chip: chip}
	n.ports = make([]Port, 0, int(n.Info.NumPorts)+1-int(n.Info.FirstPort()))
	for number := range n.Info.Ports() {
		n.ports = append(n.ports, Port{Node: n, Num: number})
	}
	if f.byID[n.ID] = n; n.IsSwitch() {
		f.switches++
	}
	return n
}

func newDevice(spec *topology.Node, o Options) *mem.Device {
	newAdapter, newSwitch := mem.HCA, mem.Switch
	if o.OmniPath {
		newAdapter, newSwitch = mem.HFI, mem.OPASwitch
	}
	info := newAdapter(spec.NumPorts())
	if spec.Type == attrs.Switch {
		info = newSwitch(spec.NumPorts())
		info.LinearCap, info.MulticastCap = cmp.Or(o.LinearCap, info.LinearCap), cmp.Or(o.MulticastCap, info.MulticastCap)
		info.PortGroupForwardingCap = min(info.PortGroupForwardingCap, info.LinearCap)
	}
	if spec.EnhancedPort0 {
		info.Features |= hw.EnhancedPort0
	}
	info.Type, info.VendorID, info.DeviceID = spec.Type, spec.VendorID, spec.DeviceID

	d := mem.New(info, spec.GUID)
	d.UpdateNode(func(n *hw.Node) {
		n.SystemImageGUID, n.Description = spec.SystemImageGUID, attrs.NewNodeDescription(spec.Description)
	})
	for number := range info.Ports() {
		port := &spec.Ports[number]
		d.UpdatePort(number, func(p *hw.Port) {
			able := port.Rate.Supported()
			p.GUID, p.LID, p.LMC = port.GUID, port.LID, port.LMC
			p.WidthSupported, p.SpeedSupported = able.Width, able.Speed
			p.WidthEnabled, p.SpeedEnabled = port.Rate.Width, port.Rate.Speed
			if number == 0 {
				p.WidthActive, p.SpeedActive = able.Width.Best(), able.Speed.Best()
			}
		})
	}
	return d
}
