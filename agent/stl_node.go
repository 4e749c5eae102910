package agent

import (
	"unicode/utf8"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// getSTLNodeInfo answers in InfiniBand's layout and opens the gap: Omni-Path's
// is the same with four reserved bytes after the first four.
func (a *Agent) getSTLNodeInfo(r *request) error {
	out := r.data
	r.data = a.scratch[:blockSize]
	err := a.getNodeInfo(r)
	copy(out, r.data[:4])
	copy(out[8:], r.data[4:])
	r.data = out
	return err
}

// getSTLDescription gives up the last character if the text would not end in a NUL.
func (a *Agent) getSTLDescription(r *request) error {
	err := a.getDescription(r)
	end := len(r.data) - 1
	for end > 0 && !utf8.RuneStart(r.data[end]) {
		end--
	}
	clear(r.data[end:])
	return err
}

const (
	linearRouting = 1
	// The leading bits of a LID that mark it as multicast, and the bits after
	// them that mark a collective.
	multicastBits, collectiveBits = 4, 1
	adaptiveRoutingFields         = 0xfff0
)

func (a *Agent) getSTLSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	info, out := &a.info, (*stl.SwitchInfo)(r.data)
	out.SetLinearFDBCap(info.LinearCap)
	out.SetPortGroupFDBCap(info.PortGroupForwardingCap)
	out.SetMulticastFDBCap(info.MulticastCap)
	out.SetLinearFDBTop(node.LinearTop)
	out.SetMulticastFDBTop(stl.WideLID(node.MulticastTop))
	out.SetLifeTimeValue(node.LifeTime)
	out.SetPortStateChange(node.PortStateChange)
	out.SetPartitionEnforcementCap(info.PartitionEnforcementCap)
	out.SetPortGroupCap(info.PortGroupCap)
	out.SetPortGroupTop(node.PortGroupTop)
	out.SetRoutingModeSupported(linearRouting)
	out.SetRoutingModeEnabled(linearRouting)
	out.SetEnhancedPort0(info.Has(hw.EnhancedPort0))
	out.SetCollectiveMask(collectiveBits)
	out.SetMulticastMask(multicastBits)
	out.SetAdaptiveRouting(node.AdaptiveRouting)
	out.SetIsExtendedSCtoSCSupported(info.Has(hw.ExtendedSCtoSC))
	out.SetIsAdaptiveRoutingSupported(info.PortGroupCap > 0)
	return err
}

func (a *Agent) setSTLSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	var v verdict
	in := (*stl.SwitchInfo)(r.data)
	if top := in.LinearFDBTop(); v.check(uint32(top) < a.info.LinearCap, "LinearFDBTop") {
		node.LinearTop = top
	}
	top := in.MulticastFDBTop()
	if entry := top - stl.FirstMulticastLID; v.check(top == 0 || uint32(entry) < a.info.MulticastCap, "MulticastFDBTop") {
		node.MulticastTop = when(top != 0, attrs.FirstMulticastLID+entry)
	}
	if v.check(in.PortGroupTop() <= a.info.PortGroupCap, "PortGroupTop") {
		node.PortGroupTop = in.PortGroupTop()
	}
	v.check(in.RoutingModeEnabled() <= linearRouting, "RoutingModeEnabled")
	node.AdaptiveRouting = when(a.info.PortGroupCap > 0, in.AdaptiveRouting()&adaptiveRoutingFields)
	node.LifeTime = in.LifeTimeValue()
	return v.or(a.storeSwitch(&node, in.PortStateChange()))
}

var stlLED = series{
	size: len(stl.LEDInfo{}), all: allPorts, units: (*Agent).portUnits,
	get: func(a *Agent, _ *request, port int, data []byte) error {
		p, err := a.dev.Port(attrs.PortNum(port))
		(*stl.LEDInfo)(data).SetOn(p.LED)
		return err
	},
	set: func(a *Agent, _ *request, port int, data []byte) error {
		p, err := a.dev.Port(attrs.PortNum(port))
		if err != nil {
			return err
		}
		p.LED = (*stl.LEDInfo)(data).On()
		return a.dev.SetPort(attrs.PortNum(port), p.PortConfig)
	},
}

func cableLength(modifier uint32) int { return int(modifier>>13&0x3f) + 1 }

// getCableInfo reads from one page of a module's memory.
func (a *Agent) getCableInfo(r *request) error {
	const page = 128
	port, end := a.portUnits(r)
	address := int(r.modifier >> 19 & 0xfff)
	if port == 0 || port >= end || address%page+len(r.data) > page {
		return errModifier
	}
	settings, err := a.linkSettings(attrs.PortNum(port))
	if err != nil {
		return err
	}
	if settings.PortType() != stl.PortStandard {
		return errModifier
	}
	cable, identifier := portTable(hw.Cable, port), a.scratch[:1]
	switch err := a.dev.ReadTable(cable, 0, identifier); {
	case err != nil:
		return err
	case identifier[0] == 0:
		return refusal{attrs.StatusUnsupportedAttribute, "no module"}
	case address >= hw.CableSize:
		return nil
	}
	return a.dev.ReadTable(cable, address, r.data)
}
