package layout

import (
	"errors"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/schema"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs/internal/window"
)

// Identify reads what the chip is. It leaves out what the map has no registers
// for, and fails if the rest does not fit in the map.
func (m *Map) Identify(w *window.Window) (hw.Info, error) {
	var info hw.Info
	var flags features
	m.info.Preset(&info)
	m.features.Preset(&flags)
	if err := errors.Join(m.info.Read(w, 0, &info), m.features.Read(w, 0, &flags)); err != nil {
		return info, err
	}
	for bit, on := range flags {
		if on {
			info.Features |= 1 << bit
		}
	}
	m.trim(&info)
	if err := info.Validate(); err != nil {
		return info, m.misfit("info", "describes no usable device: %v", err)
	}
	return info, m.fit(&info)
}

// Announce writes what Identify reads, as a chip does.
func (m *Map) Announce(w *window.Window, info hw.Info) error {
	var flags features
	for bit := range flags {
		flags[bit] = info.Has(1 << bit)
	}
	return errors.Join(m.info.Write(w, 0, &info, All), m.features.Write(w, 0, &flags, All))
}

// PowerOn returns the device that holds what the registers do not, as it is at
// power-on: with the chip's abilities, and the map's constants.
func (m *Map) PowerOn(w *window.Window, info hw.Info) (*mem.Device, error) {
	var node hw.Node
	m.Node.Preset(&node)
	err := m.Node.Read(w, 0, &node)
	d := mem.New(info, node.GUID)
	d.UpdateNode(m.Node.Preset)
	for n := range info.Ports() {
		d.UpdatePort(n, func(p *hw.Port) {
			m.Port(n).Preset(p)
			err = errors.Join(err, m.Port(n).Read(w, n, p))
		})
		d.ResetPort(n)
		d.UpdatePort(n, m.Port(n).Preset)
	}
	return d, err
}

// trim takes away what the chip could not be told to do.
func (m *Map) trim(i *hw.Info) {
	has := func(k hw.TableKind) bool { return m.tables[k] != nil }
	for feature, possible := range map[hw.Features]bool{
		hw.SLMapping:         has(hw.SLtoVL) || has(hw.SLtoSC),
		hw.LED:               m.Node.Has("LED") || m.port.Has("LED"),
		hw.FEC:               m.port.Has("FECActive"),
		hw.EnforceInbound:    m.port.Has("EnforceInbound") && has(hw.PKeys),
		hw.EnforceOutbound:   m.port.Has("EnforceOutbound") && has(hw.PKeys),
		hw.FilterRawInbound:  m.port.Has("FilterRawInbound"),
		hw.FilterRawOutbound: m.port.Has("FilterRawOutbound"),
		hw.ReceiveVLMapping:  has(hw.SCtoVLr),
		hw.ExtendedSCtoSC:    has(hw.SCtoSCExtended),
	} {
		if !possible {
			i.Features &^= feature
		}
	}
	for capacity, kind := range map[string]hw.TableKind{
		"GUIDCap": hw.GUIDs, "PartitionCap": hw.PKeys, "PartitionEnforcementCap": hw.PKeys,
		"VLArbLowCap": hw.VLArbLow, "VLArbHighCap": hw.VLArbHigh, "VLArbPreemptCap": hw.VLArbPreempt,
		"LinearCap": hw.Linear, "RandomCap": hw.Random, "MulticastCap": hw.Multicast,
		"PortGroupCap": hw.PortGroups, "PortGroupForwardingCap": hw.PortGroupForwarding, "CongestionTableCap": hw.CongestionControl,
	} {
		if !has(kind) {
			schema.Info.Find(capacity).Set(i, 0)
		}
	}
	// Every end port has its own GUID and the default partition.
	i.GUIDCap, i.PartitionCap = max(i.GUIDCap, 1), max(i.PartitionCap, 1)
}

func (m *Map) fit(i *hw.Info) error {
	isSwitch := i.Type == attrs.Switch
	switch {
	case i.NumPorts > m.ports:
		return m.misfit("ports", "is %d, but the chip has %d", m.ports, i.NumPorts)
	case !m.port.Covers(i.NumPorts):
		return m.misfit("port", "has no registers for port %d: see stride and first-port", i.NumPorts)
	case isSwitch && !m.port.Covers(0) && m.port0.constants == nil && m.port0.registers == nil:
		return m.misfit("port", "starts at port 1, so a switch needs a [port0] section")
	case isSwitch && i.Features&(hw.EnhancedPort0|hw.OmniPath) != 0 && !m.Port(0).Has("State"):
		return m.misfit("port0", "needs a State register for EnhancedPort0 or OmniPath")
	case !m.port.Has("State"):
		return m.misfit("port", "needs a register for State, not a constant")
	case m.Command.stride != 0 && !m.Command.Covers(i.FirstPort()):
		return m.misfit("command", "has no registers for port %d", i.FirstPort())
	case i.Has(hw.OmniPath) && m.ReceiveMAD.Size != 0 && (!m.Receive.Has("Length") || !m.Transmit.Has("Length")):
		return m.misfit("receive", "and [transmit] need a Length on Omni-Path")
	}
	for t, size := range i.Tables() {
		switch all := m.tables[t.Kind]; {
		case all == nil || t.Port < all.first:
		case !all.Covers(t.Port):
			return m.misfit(all.path, "has no table for port %d: see port-stride and first-port", t.Port)
		case uint32(t.Index) >= all.indexes:
			return m.misfit(all.path, "has %d indexes, but the chip needs more", all.indexes)
		case size > all.Size:
			return m.misfit(all.path, "has %d bytes, but the chip's capacity needs %d", all.Size, size)
		}
	}
	return nil
}

func (m *Map) misfit(path, format string, args ...any) error {
	return fmt.Errorf("%s:%d: %q %s", m.Name, m.source.line(path), path, fmt.Sprintf(format, args...))
}

// Saved names the settings that the map has no register for.
func (m *Map) Saved() (names []string) {
	for _, f := range schema.Node {
		if f.Config && !m.Node.Has(f.Name) {
			names = append(names, "node."+f.Name)
		}
	}
	for _, f := range schema.Port {
		if f.Config && !m.port.Has(f.Name) && !m.port0.Has(f.Name) {
			names = append(names, "port."+f.Name)
		}
	}
	return names
}
