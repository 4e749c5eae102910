package snapshot

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/internal/survey"
)

// switchInfoFields are those that come from SwitchInfo, by their names in package hw.
var switchInfoFields = []string{
	"LinearCap", "RandomCap", "MulticastCap", "LIDsPerPort", "PartitionEnforcementCap", "PortStateChange", "LinearTop",
	"MulticastTop", "DefaultPort", "DefaultMulticastPrimaryPort", "DefaultMulticastNotPrimaryPort", "LifeTime",
}

// nodeID names a node as ibnetdiscover does.
func nodeID(kind attrs.NodeType, guid attrs.GUID) string {
	letters := map[attrs.NodeType]string{attrs.CA: "H", attrs.Switch: "S", attrs.Router: "R"}
	return fmt.Sprintf("%s-%016x", letters[kind], uint64(guid))
}

func endOf(port *survey.Port) saved.End {
	return saved.End{Node: nodeID(port.Node.Info.Type, port.Node.State.GUID), Port: port.Number}
}

// addNode copies what the survey has read.
func (r *reader) addNode(surveyed *survey.Node) *node {
	n := &node{Node: surveyed, copy: saved.NewNode(nodeID(surveyed.Info.Type, surveyed.State.GUID), surveyed.Info)}
	r.snapshot.Nodes = append(r.snapshot.Nodes, n.copy)
	n.copy.State = surveyed.State
	if surveyed.DescriptionErr != nil {
		r.noteGap(surveyed, surveyed.DescriptionErr)
		n.markUnknown("Description")
	}
	if surveyed.SwitchInfoErr != nil {
		r.noteGap(surveyed, surveyed.SwitchInfoErr)
		n.markUnknown(switchInfoFields...)
	}
	n.copyEndPortAbilities()
	n.copyLinkAbilities()
	r.dropImpossibleSizes(n)
	for number := range surveyed.Info.Ports() {
		r.copyPort(n, &surveyed.Ports[number])
	}
	return n
}

func (n *node) markUnknown(fields ...string) { n.copy.Unknown = append(n.copy.Unknown, fields...) }

// firstKnown returns the first port that was read and is wanted, or nil.
func (n *node) firstKnown(wanted func(*survey.Port) bool) *survey.Port {
	for number := range n.Ports {
		if port := &n.Ports[number]; port.Known && wanted(port) {
			return port
		}
	}
	return nil
}

func isEndPort(port *survey.Port) bool { return port == port.Node.EndPort(port.Number) }

func (n *node) copyEndPortAbilities() {
	end := n.firstKnown(isEndPort)
	if end == nil {
		n.markUnknown("GUIDCap", "RespTimeValue")
		return
	}
	info := &n.copy.Info
	info.GUIDCap = end.GUIDCap
	info.RespTimeValue = end.RespTimeValue
	announced := map[hw.Features]bool{
		hw.SLMapping:      end.CapMask&attrs.CapSLMapping != 0,
		hw.LED:            end.CapMask&attrs.CapLedInfo != 0,
		hw.MKeyNVRAM:      end.CapMask&attrs.CapMKeyNVRAM != 0,
		hw.PKeyNVRAM:      end.CapMask&attrs.CapPKeyNVRAM != 0,
		hw.SetDescription: end.CapMask2&attrs.Cap2SetNodeDescription != 0,
		hw.FEC:            end.CapMask2&attrs.Cap2PortInfoExtended != 0,
	}
	for feature, isAnnounced := range announced {
		if isAnnounced {
			info.Features |= feature
		}
	}
}

func (n *node) copyLinkAbilities() {
	// Only the states of a port that is Down need be valid.
	port := n.firstKnown(func(p *survey.Port) bool { return p.Number != 0 && p.State != attrs.Down })
	if port == nil {
		n.markUnknown("VLArbHighCap", "VLArbLowCap")
		return
	}
	n.copy.Info.VLArbHighCap = port.VLArbHighCap
	n.copy.Info.VLArbLowCap = port.VLArbLowCap
}

// dropImpossibleSizes takes a size that no node can have for unknown, and so also its table.
func (r *reader) dropImpossibleSizes(n *node) {
	const (
		mostWeights = 2 * survey.WeightsPerBlock
		mostLIDs    = uint32(attrs.FirstMulticastLID)
		mostMLIDs   = 1<<16 - mostLIDs
	)
	drop := func(fields ...string) {
		if !n.copy.Unknown.Has(fields[0]) {
			r.noteGap(n.Node, fmt.Errorf("its %s is impossible", fields[0]))
			n.markUnknown(fields...)
		}
	}
	info := &n.copy.Info
	if info.GUIDCap == 0 {
		drop("GUIDCap")
	}
	if info.PartitionCap == 0 {
		drop("PartitionCap")
	}
	if info.VLArbHighCap > mostWeights || info.VLArbLowCap > mostWeights {
		drop("VLArbHighCap", "VLArbLowCap")
		info.VLArbHighCap = 0
		info.VLArbLowCap = 0
	}
	if info.MulticastCap > mostMLIDs {
		drop("MulticastCap")
		info.MulticastCap = 0
	}
	hasOneTable := (info.LinearCap == 0) != (info.RandomCap == 0)
	if n.IsSwitch() && (!hasOneTable || info.LinearCap > mostLIDs || info.RandomCap > mostLIDs) {
		drop("LinearCap", "RandomCap")
		info.LinearCap = 0
		info.RandomCap = 0
	}
}

func (r *reader) copyPort(n *node, port *survey.Port) {
	copied := n.copy.Port(port.Number)
	if port.Known {
		copied.Known = true
		copied.State = port.Port
		if isEndPort(port) {
			copied.Unknown = saved.Unknown{"MKey"}
		}
	}
	if port.Err != nil {
		r.noteGap(n.Node, port.Err)
	}
	far := port.Neighbor
	if far == nil {
		copied.PeerUnknown = port.DeadEnd != nil
		if port.DeadEnd != nil {
			r.noteGap(n.Node, port.DeadEnd)
		}
		return
	}
	// Each cable once, from its lower end.
	guid := n.State.GUID
	farGUID := far.Node.State.GUID
	if guid < farGUID || (guid == farGUID && port.Number < far.Number) {
		r.snapshot.Cables = append(r.snapshot.Cables, saved.Cable{A: endOf(port), B: endOf(far)})
	}
}
