package pma

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/fabric"
)

// counter is one field of a counter attribute. Its value is the sum of its
// tallies, shifted by resets and by PerformanceSet. One with no tallies counts
// something that the bench does not model, and moves only when it is set.
type counter struct {
	name          string
	offset, width int // in bits
	plus, minus   []fabric.Tally
}

func of(t ...fabric.Tally) []fabric.Tally { return t }

const (
	idClassPortInfo attrs.ID = 0x01
	idPortCounters  attrs.ID = 0x12
)

// tables lists each attribute's counters in the order of its CounterSelect bits.
var tables = map[attrs.ID][]counter{
	idPortCounters: {
		{"SymbolErrorCounter", 32, 16, nil, nil},
		{"LinkErrorRecoveryCounter", 48, 8, nil, nil},
		{"LinkDownedCounter", 56, 8, of(fabric.LinkDowned), nil},
		{"PortRcvErrors", 64, 16, of(fabric.DamagedPackets, fabric.Misaddressed), nil},
		{"PortRcvRemotePhysicalErrors", 80, 16, nil, nil},
		{"PortRcvSwitchRelayErrors", 96, 16, of(fabric.Unroutable, fabric.Unmapped, fabric.Looped), nil},
		{"PortXmitDiscards", 112, 16, of(fabric.InactiveDiscards), nil},
		{"PortXmitConstraintErrors", 128, 8, of(fabric.XmitConstraintErrors), nil},
		{"PortRcvConstraintErrors", 136, 8, of(fabric.RcvConstraintErrors), nil},
		{linkIntegrityErrors, 152, 4, of(fabric.LinkIntegrityErrors), nil},
		{bufferOverrunErrors, 156, 4, of(fabric.BufferOverruns), nil},
		{"VL15Dropped", 176, 16, nil, nil},
		{"PortXmitData", 192, 32, of(fabric.XmitWords), nil},
		{"PortRcvData", 224, 32, of(fabric.RcvWords), nil},
		{"PortXmitPkts", 256, 32, of(fabric.XmitPackets), nil},
		{"PortRcvPkts", 288, 32, of(fabric.RcvPackets), nil},
		{"PortXmitWait", 320, 32, nil, nil}, // bit 0 of CounterSelect2
	},
	0x15: {
		{"PortLocalPhysicalErrors", 32, 16, of(fabric.DamagedPackets), nil},
		{"PortMalformedPacketErrors", 48, 16, of(fabric.Misaddressed), nil},
		{"PortBufferOverrunErrors", 64, 16, of(fabric.BufferOverruns), nil},
		{"PortDLIDMappingErrors", 80, 16, of(fabric.Unroutable), nil},
		{"PortVLMappingErrors", 96, 16, of(fabric.Unmapped), nil},
		{"PortLoopingErrors", 112, 16, of(fabric.Looped), nil},
	},
	0x16: {
		{"PortInactiveDiscards", 32, 16, of(fabric.InactiveDiscards), nil},
		{"PortNeighborMTUDiscards", 48, 16, nil, nil},
		{"PortSwLifetimeLimitDiscards", 64, 16, nil, nil},
		{"PortSwHOQLifetimeLimitDiscards", 80, 16, nil, nil},
	},
	0x17: {{"PortOpRcvPkts", 32, 32, nil, nil}, {"PortOpRcvData", 64, 32, nil, nil}},
	0x18: {{"PortXmitFlowPkts", 32, 32, nil, nil}, {"PortRcvFlowPkts", 64, 32, nil, nil}},
	0x19: perLane("PortVLOpPackets", 16),
	0x1a: perLane("PortVLOpData", 32),
	0x1b: perLane("PortVLXmitFlowCtlUpdateErrors", 2),
	0x1c: perLane("PortVLXmitWaitCounters", 16),
	0x1d: {
		{"PortXmitData", 64, 64, of(fabric.XmitWords), nil},
		{"PortRcvData", 128, 64, of(fabric.RcvWords), nil},
		{"PortXmitPkts", 192, 64, of(fabric.XmitPackets), nil},
		{"PortRcvPkts", 256, 64, of(fabric.RcvPackets), nil},
		{"PortUnicastXmitPkts", 320, 64, of(fabric.XmitPackets), of(fabric.MulticastXmitPackets)},
		{"PortUnicastRcvPkts", 384, 64, of(fabric.RcvPackets), of(fabric.MulticastRcvPackets)},
		{"PortMulticastXmitPkts", 448, 64, of(fabric.MulticastXmitPackets), nil},
		{"PortMulticastRcvPkts", 512, 64, of(fabric.MulticastRcvPackets), nil},
	},
}

// The two counters that have a threshold in PortInfo.
const (
	linkIntegrityErrors = "LocalLinkIntegrityErrors"
	bufferOverrunErrors = "ExcessiveBufferOverrunErrors"
)

func perLane(name string, width int) []counter {
	lanes := make([]counter, 16)
	for vl := range lanes {
		lanes[vl] = counter{name: fmt.Sprint(name, vl), offset: 32 + vl*width, width: width}
	}
	return lanes
}

func (c *counter) tally(p *fabric.Port) (n uint64) {
	for _, t := range c.plus {
		n += p.Tally(t)
	}
	for _, t := range c.minus {
		n -= p.Tally(t)
	}
	return n
}

func (c *counter) most() uint64 { return 1<<c.width - 1 }

// put writes v into zeroed data.
func (c *counter) put(data []byte, v uint64) {
	for i := range c.width {
		bit := c.offset + c.width - 1 - i
		data[bit/8] |= byte(v>>i&1) << (7 - bit%8)
	}
}
