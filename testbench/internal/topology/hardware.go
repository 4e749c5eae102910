package topology

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/lex"
)

// Hardware is what the lines above a node say of its abilities. The zero value
// changes nothing.
type Hardware struct {
	MTU            attrs.MTU // 0 if not given
	VLs            attrs.VLs // 0 if not given
	PartitionCap   Size
	EnforcementCap Size
	GUIDCap        Size
	LinearCap      Size
	MulticastCap   Size
	Without        hw.Features
}

// Size is the number of entries in a table, if a file gives it.
type Size struct {
	Entries uint32
	Given   bool
}

func (s Size) or(usual uint32) uint32 {
	if s.Given {
		return s.Entries
	}
	return usual
}

// Apply changes the usual capacities and features of a node.
func (h *Hardware) Apply(info *hw.Info) {
	info.Features &^= h.Without
	info.PartitionCap = uint16(h.PartitionCap.or(uint32(info.PartitionCap)))
	info.GUIDCap = uint8(h.GUIDCap.or(uint32(info.GUIDCap)))
	if !info.Has(hw.OmniPath) && h.Without&hw.CongestionManagement != 0 {
		info.CongestionTableCap = 0
	}
	if info.Type != attrs.Switch {
		return
	}
	info.PartitionEnforcementCap = uint16(h.EnforcementCap.or(uint32(info.PartitionEnforcementCap)))
	if info.PartitionEnforcementCap == 0 {
		info.Features &^= hw.EnforceInbound | hw.EnforceOutbound
	}
	info.LinearCap = h.LinearCap.or(info.LinearCap)
	info.MulticastCap = h.MulticastCap.or(info.MulticastCap)
	info.PortGroupForwardingCap = min(info.PortGroupForwardingCap, info.LinearCap)
}

// ApplyPort changes the usual MTU and VLs of one of the node's ports, as it is
// at power-on. An MTU only ever falls.
func (n *Node) ApplyPort(number attrs.PortNum, p *hw.Port) {
	if n.Hardware.MTU != 0 {
		p.MTUCap = min(p.MTUCap, n.Hardware.MTU)
		p.NeighborMTU = p.MTUCap
	}
	vls := cmp.Or(n.Ports[number].VLCap, n.Hardware.VLs)
	if vls != 0 {
		p.VLCap = vls
		p.OperationalVLs = vls
	}
}

// sizeSetting is a line that gives the size of a table.
type sizeSetting struct {
	key         string
	least, most uint64
	size        *Size
}

func (h *Hardware) sizes() []sizeSetting {
	const (
		unicastLIDs   = uint64(attrs.FirstMulticastLID)
		multicastLIDs = uint64(attrs.PermissiveLID-attrs.FirstMulticastLID) + 1
		maxPKeys      = 1 << 12 // far above any adapter's
	)
	return []sizeSetting{
		{key: "partitioncap", least: 1, most: maxPKeys, size: &h.PartitionCap},
		{key: "enforcementcap", least: 0, most: maxPKeys, size: &h.EnforcementCap},
		{key: "guidcap", least: 1, most: math.MaxUint8, size: &h.GUIDCap},
		{key: "linearcap", least: 1, most: unicastLIDs, size: &h.LinearCap},
		{key: "mcastcap", least: 0, most: multicastLIDs, size: &h.MulticastCap},
	}
}

var (
	mtuNames = map[string]attrs.MTU{
		"256": attrs.MTU256, "512": attrs.MTU512, "1024": attrs.MTU1024, "2048": attrs.MTU2048,
		"4096": attrs.MTU4096, "8192": attrs.MTU8192, "10240": attrs.MTU10240, "default": 0,
	}
	vlNames = map[string]attrs.VLs{
		"1": attrs.VLs1, "2": attrs.VLs2, "4": attrs.VLs4, "8": attrs.VLs8, "15": attrs.VLs15, "default": 0,
	}
	// featureNames are what without= can take away.
	featureNames = map[string]hw.Features{
		"sl-mapping":          hw.SLMapping,
		"led":                 hw.LED,
		"set-description":     hw.SetDescription,
		"fec":                 hw.FEC,
		"mellanox-port-info":  hw.MellanoxPortInfo,
		"enforce-inbound":     hw.EnforceInbound,
		"enforce-outbound":    hw.EnforceOutbound,
		"filter-raw-inbound":  hw.FilterRawInbound,
		"filter-raw-outbound": hw.FilterRawOutbound,
		"congestion-control":  hw.CongestionManagement,
		"receive-vl-mapping":  hw.ReceiveVLMapping,
		"extended-sc-to-sc":   hw.ExtendedSCtoSC,
	}
)

// set reads the value of a hardware line. It returns false if key names none.
func (h *Hardware) set(key string, value *lex.Cursor) (known bool, err error) {
	switch key {
	case "mtu":
		h.MTU, err = choose(mtuNames, value, "an MTU of 256, 512, 1024, 2048, 4096, 8192 or 10240")
		return true, err
	case "vls":
		h.VLs, err = choose(vlNames, value, "1, 2, 4, 8 or 15 data VLs")
		return true, err
	case "without":
		h.Without, err = readFeatures(value)
		return true, err
	}
	for _, setting := range h.sizes() {
		if setting.key == key {
			return true, setting.read(value)
		}
	}
	return false, nil
}

func choose[T any](choices map[string]T, value *lex.Cursor, want string) (T, error) {
	word := value.Token()
	choice, found := choices[strings.ToLower(word)]
	if !found {
		return choice, fmt.Errorf("want %s, or default, not %q", want, word)
	}
	return choice, nil
}

func (s sizeSetting) read(value *lex.Cursor) error {
	peek := *value
	if peek.Keyword() == "default" {
		*value = peek
		*s.size = Size{}
		return nil
	}
	entries, err := value.Number(s.key, s.least, s.most)
	*s.size = Size{Entries: uint32(entries), Given: true}
	return err
}

// readFeatures reads names that commas or spaces separate.
func readFeatures(value *lex.Cursor) (hw.Features, error) {
	list, _, _ := strings.Cut(strings.ToLower(value.Rest()), "#")
	*value = ""
	var features hw.Features
	for name := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		feature, known := featureNames[name]
		if !known && name != "default" {
			return 0, errUnknownAbility(name)
		}
		features |= feature
	}
	return features, nil
}

func errUnknownAbility(name string) error {
	names := slices.Sorted(maps.Keys(featureNames))
	return fmt.Errorf("%q cannot be taken away: want default, or some of %s; "+
		"the agent's own abilities, such as traps and ClientReregister, always stay", name, strings.Join(names, ", "))
}

// lines returns the lines that lead from other hardware to h.
func (h *Hardware) lines(before *Hardware) []string {
	var lines []string
	if h.MTU != before.MTU {
		lines = append(lines, "mtu="+nameOf(mtuNames, h.MTU))
	}
	if h.VLs != before.VLs {
		lines = append(lines, "vls="+nameOf(vlNames, h.VLs))
	}
	sizesBefore := before.sizes()
	for i, setting := range h.sizes() {
		switch {
		case *setting.size == *sizesBefore[i].size:
		case setting.size.Given:
			lines = append(lines, fmt.Sprintf("%s=%d", setting.key, setting.size.Entries))
		default:
			lines = append(lines, setting.key+"=default")
		}
	}
	if h.Without != before.Without {
		lines = append(lines, "without="+featureList(h.Without))
	}
	return lines
}

func nameOf[T comparable](names map[string]T, value T) string {
	for name, v := range names {
		if v == value {
			return name
		}
	}
	return ""
}

func featureList(features hw.Features) string {
	var names []string
	for name, feature := range featureNames {
		if features&feature != 0 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return cmp.Or(strings.Join(names, ","), "default")
}
