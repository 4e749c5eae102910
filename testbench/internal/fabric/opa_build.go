package fabric

import (
	"cmp"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/topology"
)

// What first-generation Omni-Path hardware reports.
const (
	opaVendor   = 0x001175
	opaHFI      = 0x24f0
	opaSwitch   = 0x2718
	opaGUIDBase = opaVendor<<40 | 1<<32
)

// asOmniPath returns a node of a topology file as Omni-Path hardware would have it.
func asOmniPath(spec *topology.Node) *topology.Node {
	n := *spec
	n.GUID = omniPathGUID(n.GUID)
	n.SystemImageGUID = omniPathGUID(n.SystemImageGUID)
	n.VendorID = cmp.Or(n.VendorID, opaVendor)
	if n.Type == attrs.Switch {
		n.DeviceID = cmp.Or(n.DeviceID, opaSwitch)
	} else {
		n.DeviceID = cmp.Or(n.DeviceID, opaHFI)
	}
	n.Ports = slices.Clone(n.Ports)
	for i := range n.Ports {
		p := &n.Ports[i]
		p.Rate = omniPathRate(p.Rate, attrs.PortNum(i))
		p.GUID = omniPathPortGUID(&n, attrs.PortNum(i))
	}
	return &n
}

// omniPathGUID fills an empty upper half, for which opa-fm leaves an adapter out.
func omniPathGUID(guid attrs.GUID) attrs.GUID {
	if guid>>32 == 0 {
		return guid | opaGUIDBase
	}
	return guid
}

// omniPathPortGUID numbers an adapter's ports in bits 31 and 30 of its GUID:
// opa-fm quarantines any other.
func omniPathPortGUID(n *topology.Node, port attrs.PortNum) attrs.GUID {
	const portShift, portBits = 30, 3 << 30
	if n.Type != attrs.Switch {
		return n.GUID&^portBits | attrs.GUID(port-1)<<portShift&portBits
	}
	if port == 0 {
		return n.GUID
	}
	return 0
}

// omniPathRate keeps only that a cable has one or two lanes.
func omniPathRate(rate topology.Rate, port attrs.PortNum) topology.Rate {
	width := attrs.Width1x | attrs.Width2x | attrs.Width3x | attrs.Width4x
	best := rate.Width.Best()
	if port != 0 && (best == attrs.Width1x || best == attrs.Width2x) {
		width = attrs.Width1x | best
	}
	return topology.Rate{Width: width, Speed: attrs.EDR}
}
