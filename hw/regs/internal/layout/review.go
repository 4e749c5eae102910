package layout

import (
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/schema"
)

// Unworkable reports why no manager could run a chip by a map that Parse accepts.
func (m *Map) Unworkable(needsMailbox bool) error {
	for _, c := range m.neededCommands() {
		if !m.HasCommand(c) {
			m.source.failAt("command.Code", "has no code for %s, which a manager needs", schema.Commands.Name(int(c)))
		}
	}
	m.requireStates()
	m.requireOmniPathStates()
	m.requireRoomForAbilities()
	if m.CheckEntries(hw.Linear, 0, []byte{byte(attrs.NoRoute)}) != nil {
		m.source.failAt(m.tables[hw.Linear].path, "has no room for 255, which a manager writes for no route: see entry-codes")
	}
	if m.Event.Ready.Exists() && !m.HasEvent(hw.LinkChanged) {
		m.source.failAt("event.Kind", "has no code for LinkChanged, so no manager would hear of a cable")
	}
	if needsMailbox && !m.HasMailbox() {
		return m.NoMailbox()
	}
	return m.source.takeProblems()
}

var omniPathBit = schema.Features.Number("OmniPath") - 1

func (m *Map) neededCommands() []hw.Command {
	commands := []hw.Command{hw.Arm, hw.Activate, hw.Poll, hw.Disable}
	if m.Latches {
		commands = append(commands, hw.ClearPortStateChange)
	}
	if m.port.Provides("ConfigurationStarted") {
		commands = append(commands, hw.StartConfiguration)
	}
	if m.port.Provides("DownReason") {
		commands = append(commands, hw.ClearDownReason)
	}
	if m.port.Provides("NeighborDownReason") {
		commands = append(commands, hw.ClearNeighborDownReason)
	}
	return commands
}

// requireOmniPathStates asks for what the agent waits for before Arm and before Activate.
func (m *Map) requireOmniPathStates() {
	_, flags := m.constantInfo()
	if !flags[omniPathBit] {
		return
	}
	var constants hw.Port
	m.port.Preset(&constants)
	if !constants.ConfigurationStarted && !m.port.Provides("ConfigurationStarted") {
		m.source.failAt("port.ConfigurationStarted", "is missing, so an Omni-Path port would never be armed")
	}
	if !constants.NeighborNormal && !m.port.Provides("NeighborNormal") {
		m.source.failAt("port.NeighborNormal", "is missing, so an Omni-Path port would never become Active")
	}
}

func (m *Map) requireStates() {
	state := m.port.find("State")
	if state == nil {
		return
	}
	for _, s := range []attrs.PortState{attrs.Down, attrs.Init, attrs.Armed, attrs.Active} {
		if state.value.check(uint64(s)) != nil {
			m.source.failAt("port.State", "has no code or no room for %v", s)
		}
	}
}

// settingOf gives, for each ability of a port, the setting that a manager raises to it.
var settingOf = map[string]string{
	"WidthSupported": "WidthEnabled",
	"SpeedSupported": "SpeedEnabled",
	"MTUCap":         "NeighborMTU",
	"VLCap":          "OperationalVLs",
}

func (m *Map) requireRoomForAbilities() {
	for _, ability := range m.port.constants {
		setting := m.port.find(settingOf[ability.Name])
		if setting != nil && setting.value.check(ability.number) != nil {
			m.source.failAt(setting.value.name, "has no code or no room for %s, which is the port's %s",
				nameOf(ability.Type, ability.number), ability.Name)
		}
	}
}

// Withheld names the capacities and features that the map gives the chip, and that
// are not advertised because it has no registers for them.
func (m *Map) Withheld(needsMailbox bool) []string {
	stated, flags := m.constantInfo()
	stated.Features = flags.bits()
	left := stated
	m.trimFeatures(&left)
	m.trimCapacities(&left)
	var names []string
	for _, f := range schema.Info {
		if f.Name != "Features" && f.Get(&left) < f.Get(&stated) {
			names = append(names, "info."+f.Name)
		}
	}
	for bit, name := range schema.Features {
		if stated.Has(1<<bit) && !left.Has(1<<bit) {
			names = append(names, "features."+name)
		}
	}
	hasQP1 := m.General.Ready.Exists() || m.Receive.Has("QP")
	if needsMailbox && m.Counters.set != nil && !hasQP1 {
		names = append(names, "counters")
	}
	return names
}

// needNoChip are the tables whose Set asks nothing of the chip. Unless it is mapped,
// GUIDs has no room for an alias.
var needNoChip = []hw.TableKind{hw.GUIDs, hw.CongestionKey, hw.CongestionLog, hw.SwitchCongestionLog, hw.HFICongestionLog}

// SavedTables names the kinds of table that a manager can set and the chip must
// act on, but that the map lacks. It returns none for a chip that says what it
// is only in its registers.
func (m *Map) SavedTables() []string {
	if !m.hasConstantInfo() {
		return nil
	}
	id, _ := m.fit(m.constantInfo()) // Parse has checked it
	var names []string
	for t := range id.Tables() {
		if !t.Kind.ReadOnly() && !slices.Contains(needNoChip, t.Kind) && !m.HasTable(t.Kind) {
			names = append(names, "tables."+schema.Tables.Name(int(t.Kind)))
		}
	}
	return slices.Compact(names)
}

// Saved names the settings that the map has no register for.
func (m *Map) Saved() []string {
	var names []string
	for _, f := range schema.NodeMembers {
		if f.Config && !m.Node.Provides(f.Name) {
			names = append(names, "node."+f.Name)
		}
	}
	for _, f := range schema.PortMembers {
		if f.Config && !m.port.Provides(f.Name) && !m.port0.Provides(f.Name) {
			names = append(names, "port."+f.Name)
		}
	}
	return names
}

// The settings that do nothing unless the hardware acts on them, by who has them.
// Those of a feature are not here: without registers it is not advertised.
var (
	everyChipActsOn = strings.Fields(`port.LID port.LMC port.WidthEnabled port.SpeedEnabled port.DownDefault
		port.NeighborMTU port.OperationalVLs port.PhyErrorLimit port.OverrunLimit`)
	switchActsOn   = strings.Fields(`node.LifeTime port.HOQLife port.VLStallCount`)
	omniPathActsOn = strings.Fields(`port.DowngradeEnabled port.ActiveOptimize`)
)

// MustActOn reports whether a setting that Saved names needs the hardware. It
// assumes the most of a chip that says what it is only in its registers.
func (m *Map) MustActOn(name string) bool {
	info := hw.Info{Type: attrs.Switch}
	flags := features{}
	flags[omniPathBit] = m.features.Has("OmniPath")
	m.info.Preset(&info)
	m.features.Preset(&flags)
	switch name {
	case "node.LinearTop":
		return m.HasTable(hw.Linear)
	case "node.MulticastTop", "node.DefaultMulticastPrimaryPort", "node.DefaultMulticastNotPrimaryPort":
		return m.HasTable(hw.Multicast)
	case "node.DefaultPort":
		return m.HasTable(hw.Random)
	case "node.PortGroupTop", "node.AdaptiveRouting":
		return m.HasTable(hw.PortGroups)
	case "port.VLHighLimit":
		return m.HasTable(hw.VLArbHigh)
	}
	if strings.HasPrefix(name, "port.FECEnabled") {
		return m.port.Provides("FECActive")
	}
	return slices.Contains(everyChipActsOn, name) ||
		info.Type == attrs.Switch && slices.Contains(switchActsOn, name) ||
		flags[omniPathBit] && slices.Contains(omniPathActsOn, name)
}
