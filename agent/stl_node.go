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
	const gapStart, gapEnd = 4, 8
	var info attrs.NodeInfo
	if err := a.putNodeInfo(&info, r); err != nil {
		return err
	}
	copy(r.data, info[:gapStart])
	copy(r.data[gapEnd:], info[gapStart:])
	return nil
}

// getSTLDescription gives up the last character if the text would not end in a NUL.
func (a *Agent) getSTLDescription(r *request) error {
	if err := a.getDescription(r); err != nil {
		return err
	}
	end := len(r.data) - 1
	for end > 0 && !utf8.RuneStart(r.data[end]) {
		end--
	}
	clear(r.data[end:])
	return nil
}

const (
	linearRouting         = 1
	multicastBits         = 4 // the leading bits of a LID that mark it as multicast
	collectiveBits        = 1 // the bits after those that mark a collective
	adaptiveRoutingFields = 0xfff0
)

func (a *Agent) getSTLSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	info := &a.info
	out := (*stl.SwitchInfo)(r.data)
	out.SetLinearFDBCap(info.LinearCap)
	out.SetPortGroupFDBCap(info.PortGroupForwardingCap)
	out.SetMulticastFDBCap(info.MulticastCap)
	out.SetLinearFDBTop(node.LinearTop)
	out.SetMulticastFDBTop(stl.WideLID(node.MulticastTop))
	out.SetLifeTimeValue(node.LifeTime)
	out.SetPortStateChange(node.PortStateChange || a.localStateChange)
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
	return nil
}

// setSTLSwitchInfo holds each top to its table. hfi1 is an adapter, so no public
// agent has this Set; opa-fm judges it.
func (a *Agent) setSTLSwitchInfo(r *request) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	in := (*stl.SwitchInfo)(r.data)
	if r.check(uint32(in.LinearFDBTop()) < a.info.LinearCap, "LinearFDBTop") {
		node.LinearTop = in.LinearFDBTop()
	}
	a.takeSTLMulticastTop(r, &node, in.MulticastFDBTop())
	if r.check(in.PortGroupTop() <= a.info.PortGroupCap, "PortGroupTop") {
		node.PortGroupTop = in.PortGroupTop()
	}
	r.check(in.RoutingModeEnabled() <= linearRouting, "RoutingModeEnabled")
	if a.info.PortGroupCap > 0 {
		node.AdaptiveRouting = in.AdaptiveRouting() & adaptiveRoutingFields
	}
	node.LifeTime = in.LifeTimeValue()
	return a.storeSwitch(r, &node, in.PortStateChange())
}

// takeSTLMulticastTop stores the top in its 16-bit form, as the device has it.
func (a *Agent) takeSTLMulticastTop(r *request, node *hw.Node, top attrs.LID) {
	if top == 0 {
		node.MulticastTop = 0
		return
	}
	entry := top - stl.FirstMulticastLID
	if r.check(uint32(entry) < a.info.MulticastCap, "MulticastFDBTop") {
		node.MulticastTop = attrs.FirstMulticastLID + entry
	}
}

var stlLED = series{
	size:    len(stl.LEDInfo{}),
	repeats: allPorts,
	units:   (*Agent).portUnits,
	get:     (*Agent).getSTLLED,
	set:     (*Agent).setSTLLED,
}

func (a *Agent) getSTLLED(_ *request, port int, data []byte) error {
	p, err := a.dev.Port(attrs.PortNum(port))
	if err != nil {
		return err
	}
	(*stl.LEDInfo)(data).SetOn(p.LED)
	return nil
}

// setSTLLED follows __subn_set_opa_led_info in hfi1.
func (a *Agent) setSTLLED(_ *request, port int, data []byte) error {
	p, err := a.dev.Port(attrs.PortNum(port))
	if err != nil {
		return err
	}
	p.LED = (*stl.LEDInfo)(data).On()
	return a.dev.SetPort(attrs.PortNum(port), p.PortConfig)
}

// CableInfo's modifier holds the length less one, and the address. A read stays
// inside one page of the module's memory. See __subn_get_opa_cable_info in hfi1.
const (
	cableLengthShift  = 13
	cableLengthBits   = 0x3f
	cableAddressShift = 19
	cableAddressBits  = 0xfff
	cablePageSize     = 128
)

var errNoModule = &refusal{status: attrs.StatusUnsupportedAttribute, field: "no module"}

func cableLength(modifier uint32) int { return int(modifier>>cableLengthShift&cableLengthBits) + 1 }

func (a *Agent) getCableInfo(r *request) error {
	port, end := a.portUnits(r)
	address := int(r.modifier >> cableAddressShift & cableAddressBits)
	if port == 0 || port >= end || address%cablePageSize+len(r.data) > cablePageSize {
		return errModifier
	}
	settings, err := a.linkSettings(attrs.PortNum(port))
	if err != nil {
		return err
	}
	if settings.PortType() != stl.PortStandard {
		return errModifier
	}
	cable := portTable(hw.Cable, port)
	identifier := a.buffer(1)
	if err := a.dev.ReadTable(cable, 0, identifier); err != nil {
		return err
	}
	if identifier[0] == 0 {
		return errNoModule
	}
	if address >= hw.CableSize {
		return nil
	}
	return a.dev.ReadTable(cable, address, r.data)
}
