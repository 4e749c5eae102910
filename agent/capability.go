package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// hostCaps are the capability bits that describe software above the agent.
const hostCaps = attrs.CapIsSM | attrs.CapSMDisabled | attrs.CapAutomaticMigration |
	attrs.CapCommunicationManagement | attrs.CapSNMPTunneling | attrs.CapDeviceManagement |
	attrs.CapVendorClass | attrs.CapBootManagement

// capabilities derives the masks from what the agent and the device really do.
func capabilities(info *hw.Info, widths attrs.Width, speeds attrs.Speed) (attrs.CapMask, attrs.CapMask2) {
	caps2 := when(info.Has(hw.SetDescription), attrs.Cap2SetNodeDescription) |
		when(info.Has(hw.FEC), attrs.Cap2PortInfoExtended) |
		when(widths&attrs.Width2x != 0, attrs.Cap2Width2x) |
		when(speeds&attrs.HDR != 0, attrs.Cap2HDR) |
		when(speeds&attrs.NDR != 0, attrs.Cap2NDR) |
		when(speeds&attrs.XDR != 0, attrs.Cap2ExtendedSpeeds2|attrs.Cap2XDR)
	caps := attrs.CapNotice | attrs.CapTrap | attrs.CapSystemImageGUID | attrs.CapDRNotice |
		attrs.CapMaskNotice | attrs.CapOtherLocalChangesNotice | attrs.CapMulticastPKeyTrapSuppression |
		when(info.HasLink(info.FirstPort()), attrs.CapClientReregistration) |
		when(info.Has(hw.SLMapping), attrs.CapSLMapping) |
		when(info.Has(hw.MKeyNVRAM), attrs.CapMKeyNVRAM) |
		when(info.Has(hw.PKeyNVRAM), attrs.CapPKeyNVRAM) |
		when(info.Has(hw.LED), attrs.CapLedInfo) |
		when(info.Has(hw.EnforceInbound) || info.Has(hw.EnforceOutbound), attrs.CapSwitchPKeyTrap) |
		when(info.MulticastCap > 0, attrs.CapMulticastFDBTop) |
		when(speeds >= attrs.FDR, attrs.CapExtendedSpeeds) |
		when(caps2 != 0, attrs.CapMask2Valid)
	return caps, caps2
}

// capMask returns an end port's CapabilityMask.
func (a *Agent) capMask(p *hw.Port) attrs.CapMask { return a.caps | p.Services&hostCaps }

// when returns v if condition holds, and otherwise zero.
func when[T any](condition bool, v T) (zero T) {
	if condition {
		return v
	}
	return zero
}
