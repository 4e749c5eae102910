package mem

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// HCA returns the capacities of a current adapter. Set Type for a router.
func HCA(ports attrs.PortNum) hw.Info {
	return hw.Info{
		Type:          attrs.CA,
		NumPorts:      ports,
		Revision:      0xa1,
		Features:      hw.SLMapping | hw.LED | hw.FEC | hw.MellanoxPortInfo,
		RespTimeValue: 16,
		GUIDCap:       8,
		PartitionCap:  128,
		VLArbHighCap:  8,
		VLArbLowCap:   8,
	}
}

// Switch returns the capacities of a current switch with a base port 0.
func Switch(ports attrs.PortNum) hw.Info {
	return hw.Info{
		Type:     attrs.Switch,
		NumPorts: ports,
		Revision: 0xa1,
		Features: hw.SLMapping | hw.LED | hw.FEC | hw.MellanoxPortInfo | hw.SetDescription |
			hw.EnforceInbound | hw.EnforceOutbound | hw.FilterRawInbound | hw.FilterRawOutbound,
		RespTimeValue:           19,
		GUIDCap:                 1,
		PartitionCap:            8,
		VLArbHighCap:            8,
		VLArbLowCap:             8,
		PartitionEnforcementCap: 32,
		LinearCap:               49152,
		MulticastCap:            8192,
	}
}

// ndrPort returns the abilities of port n.
func ndrPort(info *hw.Info, n attrs.PortNum, node attrs.GUID) hw.Port {
	p := hw.Port{
		WidthSupported: attrs.Width1x | attrs.Width2x | attrs.Width4x,
		SpeedSupported: attrs.SDR | attrs.DDR | attrs.QDR | attrs.FDR | attrs.EDR | attrs.HDR | attrs.NDR,
		MTUCap:         attrs.MTU4096,
		VLCap:          attrs.VLs8,
	}
	if n == info.EndPort(n) {
		p.GUID = node + attrs.GUID(n)
		p.VLCap = attrs.VLs4
	}
	if n == 0 {
		p.WidthActive = p.WidthSupported.Best()
		p.SpeedActive = p.SpeedSupported.Best()
	}
	return p
}
