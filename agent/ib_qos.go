package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// The wildcards in the modifier of a switch's SLtoVL and SCtoSC. The input port
// is in its second byte, and the output port in its last.
const (
	allOutputPorts = 1 << 16
	allInputPorts  = 1 << 17
)

func inputPort(modifier uint32) attrs.PortNum { return attrs.PortNum(modifier >> 8) }

func outputPort(modifier uint32) attrs.PortNum { return attrs.PortNum(modifier) }

// portRange is a run of ports, both ends included.
type portRange struct{ first, last attrs.PortNum }

func onePort(n attrs.PortNum) portRange { return portRange{first: n, last: n} }

func (ports portRange) set() hw.PortSet {
	var set hw.PortSet
	for n := ports.first; n <= ports.last; n++ {
		set.Add(n)
	}
	return set
}

// portPairs names the tables from each of some input ports to each of some output ports.
type portPairs struct {
	kind    hw.TableKind
	in, out portRange
}

func (pairs portPairs) first() hw.Table {
	return hw.Table{Kind: pairs.kind, Port: pairs.out.first, Index: uint8(pairs.in.first)}
}

// writePairs stores one map in every table of the pairs. A device may take a wildcard whole.
func (a *Agent) writePairs(pairs portPairs, data []byte) error {
	if pairs.in.first == pairs.in.last && pairs.out.first == pairs.out.last {
		return a.writeAll(pairs.first(), data)
	}
	set := hw.TableSet{Kind: pairs.kind, Ports: pairs.out.set(), Indexes: pairs.in.set()}
	return hw.WriteTables(a.dev, set, 0, data[:a.info.TableSize(pairs.first())])
}

// slPorts returns the tables that an SLtoVL request names. An adapter ignores
// the modifier, as subn_set_sl_to_vl in qib does.
func (a *Agent) slPorts(r *request) (portPairs, error) {
	if !a.isSwitch() {
		return portPairs{kind: hw.SLtoVL, out: onePort(r.end)}, nil
	}
	if !r.isSet && r.modifier&(allInputPorts|allOutputPorts) != 0 {
		return portPairs{}, errModifier
	}
	// As osm_slvl_rcv_process in opensm understands it, "all" leaves a base port 0 out.
	all := portRange{first: 1, last: a.info.NumPorts}
	if a.info.HasLink(0) {
		all.first = 0
	}
	pairs := portPairs{kind: hw.SLtoVL, in: onePort(inputPort(r.modifier)), out: onePort(outputPort(r.modifier))}
	if r.modifier&allInputPorts != 0 {
		pairs.in = all
	}
	if r.modifier&allOutputPorts != 0 {
		pairs.out = all
	}
	if max(pairs.in.last, pairs.out.last) > a.info.NumPorts {
		return portPairs{}, errModifier
	}
	return pairs, nil
}

func (a *Agent) getSLtoVL(r *request) error {
	pairs, err := a.slPorts(r)
	if err != nil {
		return err
	}
	return a.readAll(pairs.first(), r.data)
}

// setSLtoVL checks no VL, as subn_set_sl_to_vl in qib does not.
func (a *Agent) setSLtoVL(r *request) error {
	pairs, err := a.slPorts(r)
	if err != nil {
		return err
	}
	return a.writePairs(pairs, r.data)
}

func (a *Agent) arbitrates() bool { return a.info.VLArbLowCap > 0 || a.info.VLArbHighCap > 0 }

// arbitrationBlocks are the blocks 1 to 4 of the modifier's upper half. See
// subn_set_vl_arb in qib, whose tables have only the first block of each.
var arbitrationBlocks = [...]block{
	{Table: hw.Table{Kind: hw.VLArbLow}, number: 0},
	{Table: hw.Table{Kind: hw.VLArbLow}, number: 1},
	{Table: hw.Table{Kind: hw.VLArbHigh}, number: 0},
	{Table: hw.Table{Kind: hw.VLArbHigh}, number: 1},
}

func (a *Agent) arbitrationBlock(r *request) (block, error) {
	n := a.tablePort(r, lowerHalf(r.modifier))
	number := int(upperHalf(r.modifier))
	if number < 1 || number > len(arbitrationBlocks) || !a.info.HasPort(n) {
		return block{}, errModifier
	}
	p, err := a.dev.Port(n)
	if err != nil {
		return block{}, err
	}
	if p.VLCap <= attrs.VLs1 {
		return block{}, errUnsupported // one lane needs no arbiter
	}
	b := arbitrationBlocks[number-1]
	b.Port = n
	return b, nil
}

func (a *Agent) getArbitration(r *request) error {
	b, err := a.arbitrationBlock(r)
	if err != nil {
		return err
	}
	return a.readBlock(b, r.data)
}

// An entry of an arbitration table is a VL, under reserved bits, and then a weight.
const (
	arbitrationEntrySize = 2
	ibVLBits             = 0x0f
)

func (a *Agent) setArbitration(r *request) error {
	b, err := a.arbitrationBlock(r)
	if err != nil {
		return err
	}
	for i := 0; i < len(r.data); i += arbitrationEntrySize {
		r.data[i] &= ibVLBits
	}
	return a.writeBlock(b, r.data)
}
