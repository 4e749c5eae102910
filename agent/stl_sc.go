package agent

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// A switch's SC-to-SC tables. No public agent has them; the modifier is as
// opa-fm writes it.

// secondSCtoSC, in the modifier, picks the extended tables.
const secondSCtoSC = 1 << 20

func scKind(r *request) hw.TableKind {
	if r.modifier&secondSCtoSC != 0 {
		return hw.SCtoSCExtended
	}
	return hw.SCtoSC
}

// scPorts returns the tables that block i of an SCtoSC request is for. The blocks
// are for consecutive output ports or, if each is for all of those, input ports.
// A wildcard reaches from the port that is named to the last.
func (a *Agent) scPorts(r *request, i int) (portPairs, error) {
	allIn := r.modifier&allInputPorts != 0
	allOut := r.modifier&allOutputPorts != 0
	if !r.isSet && (allIn || allOut) {
		return portPairs{}, errModifier
	}
	if allIn && allOut && i > 0 {
		return portPairs{}, errModifier // the first block has filled every table
	}
	in := int(inputPort(r.modifier))
	out := int(outputPort(r.modifier))
	if allOut {
		in += i
	} else {
		out += i
	}
	if max(in, out) > int(a.info.NumPorts) {
		return portPairs{}, errModifier
	}
	pairs := portPairs{kind: scKind(r), in: onePort(attrs.PortNum(in)), out: onePort(attrs.PortNum(out))}
	if a.info.TableSize(pairs.first()) == 0 {
		return portPairs{}, errModifier
	}
	if allIn {
		pairs.in.last = a.info.NumPorts
	}
	if allOut {
		pairs.out.last = a.info.NumPorts
	}
	return pairs, nil
}

// scMap returns block i of an SCtoSC request.
func scMap(r *request, i int) []byte {
	const size = len(stl.Map{})
	return r.data[i*size : (i+1)*size]
}

func (a *Agent) getSCtoSC(r *request) error {
	for i := range countOf(r.modifier) {
		pairs, err := a.scPorts(r, i)
		if err != nil {
			return err
		}
		if err := a.readAll(pairs.first(), scMap(r, i)); err != nil {
			return err
		}
	}
	return nil
}

func (a *Agent) setSCtoSC(r *request) error {
	count := countOf(r.modifier)
	// A bad modifier must change nothing, so the last block is checked first.
	if _, err := a.scPorts(r, count-1); err != nil {
		return err
	}
	clearReserved(r.data, 1)
	for i := range count {
		pairs, err := a.scPorts(r, i)
		if err != nil {
			return err
		}
		if err := a.writePairs(pairs, scMap(r, i)); err != nil {
			return err
		}
	}
	return nil
}

// setManySCtoSC writes each map between the ports of its two masks.
func (a *Agent) setManySCtoSC(r *request) error {
	if a.info.TableSize(hw.Table{Kind: scKind(r), Port: 1, Index: 1}) == 0 {
		return errModifier
	}
	for data := range slices.Chunk(r.data, len(stl.SCtoSCMultiSet{})) {
		in := (*stl.SCtoSCMultiSet)(data)
		set := hw.TableSet{
			Kind:    scKind(r),
			Ports:   a.externalPorts((*stl.PortMask)(in.Egress())),
			Indexes: a.externalPorts((*stl.PortMask)(in.Ingress())),
		}
		clearReserved(in.Map(), 1)
		if err := hw.WriteTables(a.dev, set, 0, in.Map()); err != nil {
			return err
		}
	}
	return nil
}

// externalPorts returns the ports of a mask, less port 0 and those that the switch lacks.
func (a *Agent) externalPorts(mask *stl.PortMask) hw.PortSet {
	var set hw.PortSet
	for n := range a.info.Ports() {
		if n != 0 && mask.Has(n) {
			set.Add(n)
		}
	}
	return set
}
