package fabric

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/topology"
)

// What first-generation Omni-Path hardware reports.
const (
	opaVendor   = 0x001175
	opaHFI      = 0x24f0
	opaSwitch   = 0x2718
	opaGUIDBase = opaVendor<<40 | 1<<32
)

// asOmniPath returns a node of a topology file as Omni-Path hardware would have
// it. opa-fm leaves out an adapter whose GUID has an empty upper half, and
// quarantines one whose port GUIDs are not derived from it.
func asOmniPath(spec *topology.Node) *topology.Node {
	widen := func(g attrs.GUID) attrs.GUID {
		if g>>32 == 0 {
			return g | opaGUIDBase
		}
		return g
	}
	n := *spec
	n.GUID, n.SystemImageGUID, n.Ports = widen(n.GUID), widen(n.SystemImageGUID), slices.Clone(n.Ports)
	n.VendorID, n.DeviceID = cmp.Or(n.VendorID, opaVendor), cmp.Or(n.DeviceID, opaHFI)
	if n.Type == attrs.Switch {
		n.DeviceID = cmp.Or(spec.DeviceID, opaSwitch)
	}
	for i := range n.Ports {
		p := &n.Ports[i]
		width := attrs.Width1x | attrs.Width2x | attrs.Width3x | attrs.Width4x
		if best := p.Rate.Width.Best(); i != 0 && (best == attrs.Width1x || best == attrs.Width2x) {
			width = attrs.Width1x | best
		}
		p.Rate, p.GUID = topology.Rate{Width: width, Speed: attrs.EDR}, 0
		if n.Type != attrs.Switch {
			p.GUID = n.GUID&^(3<<30) | attrs.GUID(i-1)&3<<30
		} else if i == 0 {
			p.GUID = n.GUID
		}
	}
	return &n
}

// module returns the memory of the module at either end of p's cable: a passive
// copper QSFP28, in the layout of SFF-8636. It is blank if there is no cable.
func (p *Port) module() []byte {
	memory := make([]byte, 256)
	if !p.Cabled() {
		return memory
	}
	// Both ends show one serial number.
	serial := func(end *Port) string {
		return fmt.Sprintf("%012X-%03d", uint64(end.Node.State().GUID)<<16>>16, end.Num)
	}
	const qsfp28, flatMemory, noConnector, passiveCopper, metres = 0x11, 0x04, 0x23, 0xa0, 1
	memory[0], memory[2], memory[128], memory[130], memory[146], memory[147] = qsfp28, flatMemory, qsfp28, noConnector, metres, passiveCopper
	copy(memory[148:], fmt.Sprintf("%-16s", "smad"))
	copy(memory[168:], fmt.Sprintf("%-16s%-2s", "bench cable", "1"))
	copy(memory[196:], min(serial(p), serial(cmp.Or(p.peer, p)))+"000101  ")
	for _, sum := range [...]struct{ from, at int }{{128, 191}, {192, 223}} {
		for _, b := range memory[sum.from:sum.at] {
			memory[sum.at] += b
		}
	}
	return memory
}

// seat makes an Omni-Path port notice whether a cable is plugged in. Without
// one it does not poll.
func (p *Port) seat() {
	if !p.isOmniPath() || p.Num == 0 {
		return
	}
	_ = p.Node.Chip.WriteTable(hw.Table{Kind: hw.Cable, Port: p.Num}, 0, p.module())
	p.Update(func(s *hw.Port) {
		switch s.OfflineReason = 0; {
		case s.Phys == attrs.Disabled:
		case p.Cabled():
			s.Phys = attrs.Polling
		default:
			s.Phys, s.OfflineReason = attrs.Offline, stl.OfflineNoMedia
		}
	})
}
