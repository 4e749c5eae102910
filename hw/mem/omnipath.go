package mem

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// HFI returns the capacities of an Omni-Path adapter, as Linux's hfi1 has them.
func HFI(ports attrs.PortNum) hw.Info {
	return hw.Info{
		Type:               attrs.CA,
		NumPorts:           ports,
		Revision:           0x11,
		Features:           hw.OmniPath | hw.LED,
		RespTimeValue:      16,
		GUIDCap:            1,
		PartitionCap:       16,
		VLArbHighCap:       16,
		VLArbLowCap:        16,
		CongestionTableCap: 2,
	}
}

// OPASwitch returns the capacities of an Omni-Path switch with a base port 0.
func OPASwitch(ports attrs.PortNum) hw.Info {
	return hw.Info{
		Type:                    attrs.Switch,
		NumPorts:                ports,
		Revision:                0x11,
		Features:                hw.OmniPath | hw.LED | hw.EnforceInbound | hw.EnforceOutbound | hw.ReceiveVLMapping | hw.ExtendedSCtoSC,
		RespTimeValue:           16,
		GUIDCap:                 1,
		PartitionCap:            32,
		VLArbHighCap:            16,
		VLArbLowCap:             16,
		VLArbPreemptCap:         16,
		PartitionEnforcementCap: 32,
		LinearCap:               49152,
		MulticastCap:            8192,
		PortGroupCap:            255,
		PortGroupForwardingCap:  49152,
	}
}

// opaPort returns the abilities of port n.
func opaPort(info *hw.Info, n attrs.PortNum, node attrs.GUID) hw.Port {
	p := hw.Port{
		WidthSupported: attrs.Width1x | attrs.Width2x | attrs.Width3x | attrs.Width4x,
		SpeedSupported: attrs.EDR,
		MTUCap:         attrs.MTU10240,
		VLCap:          attrs.VLs8,
	}
	switch {
	case n == 0:
		p.GUID = node
		p.MgmtAllowed = true
		p.WidthSupported = attrs.Width4x
		p.WidthActive = attrs.Width4x
		p.TxWidth = attrs.Width4x
		p.RxWidth = attrs.Width4x
		p.SpeedActive = attrs.EDR
		p.MTUCap = attrs.MTU2048
		p.VLCap = attrs.VLs1
	case info.Type == attrs.CA:
		// opa-fm quarantines an adapter unless bits 31 and 30 number its ports.
		const portShift = 30
		p.GUID = node&^(3<<portShift) | attrs.GUID(n-1)<<portShift
	}
	return p
}

// The power-on values of the tables that do not start as zeros.
var (
	portZeroSettings = linkSettings(false)
	cabledSettings   = linkSettings(true)
	identityMap      = newIdentityMap()
)

func newIdentityMap() string {
	var m stl.Map
	for i := range m {
		m[i] = byte(i)
	}
	return string(m[:])
}

// opaPowerOn returns how an Omni-Path table starts; zeros follow.
func opaPowerOn(t hw.Table, node attrs.NodeType) string {
	switch t.Kind {
	case hw.PKeys:
		if node == attrs.Switch {
			return "\x80\x01\x7f\xff\xff\xff"
		}
		return "\x80\x01\x7f\xff"
	case hw.SLtoSC, hw.SCtoSL, hw.SCtoSC, hw.SCtoSCExtended, hw.SCtoVLr, hw.SCtoVLt, hw.SCtoVLnt:
		return identityMap
	case hw.LinkSettings:
		if t.Port == 0 {
			return portZeroSettings
		}
		return cabledSettings
	}
	return ""
}

// linkSettings returns a link layer like hfi1's.
func linkSettings(cabled bool) string {
	const (
		stlMode      = 4
		crc16        = 2
		formats9B16B = 0x0a
		vl15         = attrs.ManagementVL
	)
	var p stl.PortInfo
	p.SetPortType(stl.PortFixed)
	p.SetFlowControlMask(1 << vl15)
	p.SetOperationalVL(1)
	p.SetSAQP(1)
	p.SetLinkModeSupported(stlMode)
	p.SetLinkModeEnabled(stlMode)
	p.SetLinkModeActive(stlMode)
	p.SetCRCModeSupported(crc16)
	p.SetCRCModeEnabled(crc16)
	p.SetCRCModeActive(crc16)
	p.SetPacketFormatsSupported(formats9B16B)
	p.SetPacketFormatsEnabled(formats9B16B)
	p.SetDistanceSupported(1)
	p.SetDistanceEnabled(1)
	p.SetNeighborMTU(0, attrs.MTU2048)
	p.SetNeighborMTU(vl15, attrs.MTU2048)
	if cabled {
		p.SetPortType(stl.PortStandard)
		p.SetBufferAlloc(3) // units of 64 bytes
		p.SetVL15Init(272)
		p.SetOverallBufferSpace(2176)
		p.SetReplayBufferDepth(128)
		p.SetReplayWireDepth(12)
	}
	return string(p[:])
}
