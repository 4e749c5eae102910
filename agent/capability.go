package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// hostCaps are the capability bits that describe software above the agent.
const hostCaps = attrs.CapIsSM | attrs.CapSMDisabled | attrs.CapAutomaticMigration |
	attrs.CapCommunicationManagement | attrs.CapSNMPTunneling | attrs.CapDeviceManagement |
	attrs.CapVendorClass | attrs.CapBootManagement

// agentCaps are what the agent does on any device.
const agentCaps = attrs.CapNotice | attrs.CapTrap | attrs.CapSystemImageGUID | attrs.CapDRNotice |
	attrs.CapMaskNotice | attrs.CapOtherLocalChangesNotice | attrs.CapMulticastPKeyTrapSuppression

// featureCaps are the capability bits that follow from a feature of the device.
var featureCaps = []struct {
	feature hw.Features
	caps    attrs.CapMask
	caps2   attrs.CapMask2
}{
	{feature: hw.SLMapping, caps: attrs.CapSLMapping},
	{feature: hw.MKeyNVRAM, caps: attrs.CapMKeyNVRAM},
	{feature: hw.PKeyNVRAM, caps: attrs.CapPKeyNVRAM},
	{feature: hw.LED, caps: attrs.CapLedInfo},
	{feature: hw.EnforceInbound, caps: attrs.CapSwitchPKeyTrap},
	{feature: hw.EnforceOutbound, caps: attrs.CapSwitchPKeyTrap},
	{feature: hw.SetDescription, caps2: attrs.Cap2SetNodeDescription},
	{feature: hw.FEC, caps2: attrs.Cap2PortInfoExtended},
}

// deriveCapabilities works the masks out from what the agent and the device really do.
func (a *Agent) deriveCapabilities() error {
	var widths attrs.Width
	var speeds attrs.Speed
	var readErr error
	anyRead := false
	for n := range a.info.Ports() {
		p, err := a.dev.Port(n)
		if err != nil {
			readErr = err // a port that fails answers Busy, and the others are served
			continue
		}
		anyRead = true
		widths |= p.WidthSupported
		speeds |= p.SpeedSupported
	}
	if !anyRead {
		return readErr
	}
	a.caps = agentCaps
	a.caps2 = linkCaps2(widths, speeds)
	for _, row := range featureCaps {
		if a.info.Has(row.feature) {
			a.caps |= row.caps
			a.caps2 |= row.caps2
		}
	}
	if a.info.HasLink(a.info.FirstPort()) {
		a.caps |= attrs.CapClientReregistration
	}
	if a.info.MulticastCap > 0 {
		a.caps |= attrs.CapMulticastFDBTop
	}
	if a.info.HierarchyCap > 0 {
		a.caps |= attrs.CapHierarchyInfo
	}
	if speeds >= attrs.FDR {
		a.caps |= attrs.CapExtendedSpeeds
	}
	if a.caps2 != 0 {
		a.caps |= attrs.CapMask2Valid
	}
	return nil
}

func linkCaps2(widths attrs.Width, speeds attrs.Speed) attrs.CapMask2 {
	var caps2 attrs.CapMask2
	if widths&attrs.Width2x != 0 {
		caps2 |= attrs.Cap2Width2x
	}
	if speeds&attrs.HDR != 0 {
		caps2 |= attrs.Cap2HDR
	}
	if speeds&attrs.NDR != 0 {
		caps2 |= attrs.Cap2NDR
	}
	if speeds&attrs.XDR != 0 {
		caps2 |= attrs.Cap2ExtendedSpeeds2 | attrs.Cap2XDR
	}
	return caps2
}

// capMask returns the CapabilityMask of end port n, whose state is p.
func (a *Agent) capMask(n attrs.PortNum, p *hw.Port) attrs.CapMask {
	return a.caps | (p.Services|a.end(n).services)&hostCaps
}
