package verify

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

// class is what picks a packet's VL at each port: on InfiniBand its SL, which
// never changes; on Omni-Path its service channel, which each switch may change.
type class = uint8

const classes = 32

// laneMap gives a VL, or another class, for each class.
type laneMap [classes]uint8

// lanes is how a port that sends picks a VL.
type lanes struct {
	// byInput has a map for each port that the packet may have come in by; a host
	// has one. On InfiniBand it gives the VL, and on Omni-Path the next class.
	byInput []*laneMap
	// Omni-Path's map from that class to the VL; nil on InfiniBand.
	toVL *laneMap
	// usable is the number of data VLs in operation: on InfiniBand, at both ends.
	usable uint8
}

// lane is a packet's class and VL on one link.
type lane struct {
	class class
	vl    uint8
}

// laneFor returns the lane on which a packet leaves, and whether it is in operation.
func (l *lanes) laneFor(input attrs.PortNum, c class) (lane, bool) {
	mapped := l.byInput[input][c%classes]
	next := lane{class: c, vl: mapped}
	if l.toVL != nil {
		next = lane{class: mapped, vl: l.toVL[mapped%classes]}
	}
	return next, next.vl < l.usable
}

// laneMaps keeps one copy of each map, since a fabric has millions and few differ.
type laneMaps map[laneMap]*laneMap

func (maps laneMaps) share(m laneMap) *laneMap {
	if maps[m] == nil {
		maps[m] = new(m)
	}
	return maps[m]
}

func (maps laneMaps) copyLanes(out *fabric.Port) lanes {
	if !out.Up() || out.Num == 0 {
		return lanes{}
	}
	n := out.Node
	inputs := 1
	if n.IsSwitch() {
		inputs = int(n.Info.NumPorts) + 1
	}
	l := lanes{byInput: make([]*laneMap, inputs), usable: out.DataLanes()}
	if n.Info.Has(hw.OmniPath) {
		l.toVL = maps.share(omniPathMap(n, hw.Table{Kind: hw.SCtoVLt, Port: out.Num}))
	} else if far := out.Peer(); far != nil {
		l.usable = min(l.usable, far.DataLanes())
	}
	for input := range l.byInput {
		l.byInput[input] = maps.share(inputMap(out, uint8(input)))
	}
	return l
}

func inputMap(out *fabric.Port, input uint8) laneMap {
	n := out.Node
	switch {
	case !n.Info.Has(hw.OmniPath):
		return slToVL(n, hw.Table{Kind: hw.SLtoVL, Port: out.Num, Index: input})
	case n.IsSwitch():
		return omniPathMap(n, hw.Table{Kind: hw.SCtoSC, Port: out.Num, Index: input})
	}
	return omniPathMap(n, hw.Table{Kind: hw.SLtoSC, Port: out.Num})
}

// slToVL gives VL 0 to every SL if the device has no such table.
func slToVL(n *fabric.Node, table hw.Table) laneMap {
	var packed attrs.SLtoVLTable
	copy(packed[:], readTable(n, table, len(packed)))
	var m laneMap
	for sl := range 2 * len(packed) {
		m[sl] = packed.VL(sl)
	}
	return m
}

func omniPathMap(n *fabric.Node, table hw.Table) laneMap {
	var m laneMap
	copy(m[:], readTable(n, table, len(stl.Map{})))
	return m
}
