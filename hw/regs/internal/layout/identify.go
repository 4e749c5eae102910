package layout

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/schema"
)

// Identity is what a chip is.
type Identity struct {
	hw.Info
	Counts bool // it has the map's counters
}

// Identify reads what the chip is. It leaves out what the map has no registers
// for, and fails if the rest does not fit in the map.
func (m *Map) Identify(io *IO) (Identity, error) {
	info, flags := m.constantInfo()
	if err := errors.Join(m.info.Read(io, 0, &info), m.features.Read(io, 0, &flags)); err != nil {
		return Identity{}, err
	}
	return m.fit(info, flags)
}

func (m *Map) constantInfo() (hw.Info, features) {
	var info hw.Info
	flags := features{countersFeature: true}
	m.info.Preset(&info)
	m.features.Preset(&flags)
	return info, flags
}

// hasConstantInfo reports whether the map says all that matters of what the chip is.
func (m *Map) hasConstantInfo() bool {
	for _, r := range m.info.registers {
		if r.Name != "VendorID" && r.Name != "DeviceID" && r.Name != "Revision" {
			return false
		}
	}
	return m.features.registers == nil
}

// checkConstantInfo is Identify without a chip, if that can be done.
func (m *Map) checkConstantInfo() error {
	if !m.hasConstantInfo() {
		return nil
	}
	_, err := m.fit(m.constantInfo())
	return err
}

func (m *Map) fit(info hw.Info, flags features) (Identity, error) {
	id := Identity{Info: info}
	id.Features = flags.bits()
	id.Counts = flags[countersFeature] && m.Counters.set != nil
	m.trimFeatures(&id.Info)
	m.trimCapacities(&id.Info)
	if err := id.Validate(); err != nil {
		return id, m.errorAt("info", "describes no usable device: %v", err)
	}
	m.fitPorts(&id.Info)
	m.fitTables(&id.Info)
	return id, m.source.takeProblems()
}

// Announce writes what Identify reads, as a chip does.
func (m *Map) Announce(io *IO, id Identity) error {
	flags := features{countersFeature: id.Counts}
	for bit := range countersFeature {
		flags[bit] = id.Has(1 << bit)
	}
	return errors.Join(m.info.Write(io, 0, &id.Info, All), m.features.Write(io, 0, &flags, All))
}

// PowerOn returns the device that holds what the registers do not, as it is at
// power-on: with the chip's abilities, and the map's constants. A code that the
// map does not explain is left for a read of that port to report.
func (m *Map) PowerOn(io *IO, info hw.Info) *mem.Device {
	var node hw.Node
	m.Node.Preset(&node)
	_ = m.Node.Read(io, 0, &node)
	d := mem.New(info, node.GUID)
	d.UpdateNode(m.Node.Preset)
	for n := range info.Ports() {
		block := m.Port(n)
		d.UpdatePort(n, block.Preset)
		d.UpdatePort(n, func(p *hw.Port) { _ = block.Read(io, n, p) })
		d.ResetPort(n)
		d.UpdatePort(n, block.Preset)
	}
	m.Label(d)
	return d
}

// Label gives a device the map's labels.
func (m *Map) Label(d *mem.Device) {
	for n, label := range m.labels {
		_ = d.WriteTable(hw.Table{Kind: hw.Hierarchy, Port: n}, 0, label[:]) // the chip may lack the port
	}
}

// trimFeatures takes away what the chip could not be told to do.
func (m *Map) trimFeatures(i *hw.Info) {
	has := m.HasTable
	possible := map[hw.Features]bool{
		hw.SLMapping:            has(hw.SLtoVL) || has(hw.SLtoSC),
		hw.LED:                  m.Node.Provides("LED") || m.port.Provides("LED"),
		hw.FEC:                  m.port.Provides("FECActive"),
		hw.EnforceInbound:       m.port.Provides("EnforceInbound") && has(hw.PKeys),
		hw.EnforceOutbound:      m.port.Provides("EnforceOutbound") && has(hw.PKeys),
		hw.FilterRawInbound:     m.port.Provides("FilterRawInbound"),
		hw.FilterRawOutbound:    m.port.Provides("FilterRawOutbound"),
		hw.ReceiveVLMapping:     has(hw.SCtoVLr),
		hw.ExtendedSCtoSC:       has(hw.SCtoSCExtended),
		hw.CongestionManagement: has(hw.SwitchCongestion) || has(hw.CACongestion),
	}
	for feature, isPossible := range possible {
		if !isPossible {
			i.Features &^= feature
		}
	}
}

// capacities gives the table that each capacity of hw.Info counts.
var capacities = map[string]hw.TableKind{
	"GUIDCap":                 hw.GUIDs,
	"PartitionCap":            hw.PKeys,
	"PartitionEnforcementCap": hw.PKeys,
	"VLArbLowCap":             hw.VLArbLow,
	"VLArbHighCap":            hw.VLArbHigh,
	"VLArbPreemptCap":         hw.VLArbPreempt,
	"LinearCap":               hw.Linear,
	"RandomCap":               hw.Random,
	"MulticastCap":            hw.Multicast,
	"PortGroupCap":            hw.PortGroups,
	"PortGroupForwardingCap":  hw.PortGroupForwarding,
	"CongestionTableCap":      hw.CongestionControl,
	"HierarchyCap":            hw.Hierarchy,
}

// trimCapacities takes away the tables that the map lacks.
func (m *Map) trimCapacities(i *hw.Info) {
	for capacity, kind := range capacities {
		if !m.HasTable(kind) {
			schema.Info.Find(capacity).Set(i, 0)
		}
	}
	// Every end port has its own GUID and the default partition.
	i.GUIDCap = max(i.GUIDCap, 1)
	i.PartitionCap = max(i.PartitionCap, 1)
	if m.labels != nil {
		i.HierarchyCap = 1
	}
}

func (m *Map) fitPorts(i *hw.Info) {
	fail := m.source.failAt
	if i.NumPorts > m.ports {
		fail("ports", "is %d, but the chip has %d", m.ports, i.NumPorts)
	} else if !m.port.Covers(i.NumPorts) {
		fail("port", "has no registers for port %d: see stride and first-port", i.NumPorts)
	}
	if !m.port.Provides("State") {
		fail("port", "needs a register for State, not a constant")
	}
	if i.Type == attrs.Switch {
		hasStates := i.Has(hw.EnhancedPort0) || i.Has(hw.OmniPath)
		if !m.port.Covers(0) && m.port0.isEmpty() {
			fail("port", "starts at port 1, so a switch needs a [port0] section")
		} else if hasStates && !m.Port(0).Provides("State") {
			fail("port0", "needs a State register for EnhancedPort0 or OmniPath")
		}
	}
	if m.Version == 1 || i.HasLink(i.FirstPort()) || m.Latches {
		if m.Command.stride != 0 && !m.Command.Covers(i.FirstPort()) {
			fail("command", "has no registers for port %d", i.FirstPort())
		}
	}
	hasLengths := m.Receive.Has("Length") && m.Transmit.Has("Length")
	if i.Has(hw.OmniPath) && m.HasMailbox() && !hasLengths {
		fail("receive", "and [transmit] need a Length on Omni-Path")
	}
}

// fitTables reports the first misfit of each kind of table.
func (m *Map) fitTables(i *hw.Info) {
	var failed hw.TableKind
	for t, size := range i.Tables() {
		all := m.tables[t.Kind]
		if all == nil || all.forGo || t.Port < all.first || t.Kind == failed {
			continue
		}
		switch {
		case !all.Covers(t.Port):
			m.source.failAt(all.path, "has no table for port %d: see port-stride and first-port", t.Port)
		case uint32(t.Index) >= all.indexes:
			m.source.failAt(all.path, "has %d indexes, but the chip needs more", all.indexes)
		case size > all.Size:
			m.source.failAt(all.path, "has %d bytes, but the chip's capacity needs %d", all.Size, size)
		default:
			continue
		}
		failed = t.Kind
	}
}
