package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// keepLanes clears the reserved bits above each 5-bit SL, SC or VL, which are step bytes apart.
func keepLanes(data []byte, step int) []byte {
	for i := 0; i < len(data); i += step {
		data[i] &= 0x1f
	}
	return data
}

func endPortMap(id attrs.ID, kind hw.TableKind) attribute {
	return single(id, nil, len(stl.Map{}), readEndTable(kind), func(a *Agent, r *request) error {
		return a.writeAll(hw.Table{Kind: kind, Port: r.end}, keepLanes(r.data, 1))
	})
}

// laneMap is one of the SC-to-VL tables. The two that the ends of a link must
// agree on cannot change under traffic.
func laneMap(kind hw.TableKind) series {
	const asynchronous = 1 << 12
	return series{
		size: len(stl.Map{}), all: allPorts, units: (*Agent).portUnits, get: readPortTable(kind),
		set: func(a *Agent, r *request, port int, data []byte) error {
			switch p, err := a.dev.Port(attrs.PortNum(port)); {
			case err != nil:
				return err
			case r.modifier&asynchronous != 0:
				return errModifier
			case kind != hw.SCtoVLr && port != 0 && p.State >= attrs.Armed:
				return invalid("PortState")
			}
			return a.writeAll(portTable(kind, port), keepLanes(data, 1))
		},
	}
}

var stlBuffers = series{
	size: len(stl.BufferControlTable{}), all: allPorts, units: (*Agent).portUnits, get: readPortTable(hw.BufferControl),
	set: func(a *Agent, _ *request, port int, data []byte) error {
		clear(data[:2]) // reserved
		return a.writeAll(portTable(hw.BufferControl, port), data)
	},
}

// arbitrationSections are the tables that the modifier's second byte picks from.
var arbitrationSections = [...]hw.TableKind{hw.VLArbLow, hw.VLArbHigh, hw.VLArbPreempt, hw.PreemptMatrix}

func section(r *request) int { return int(uint8(r.modifier >> 16)) }

var stlArbitration = series{
	size: len(stl.VLArbitration{}), all: allPorts,
	units: func(a *Agent, r *request) (int, int) {
		first, end := a.portUnits(r)
		return first, when(section(r) < len(arbitrationSections), end)
	},
	get: func(a *Agent, r *request, port int, data []byte) error {
		return a.readAll(portTable(arbitrationSections[section(r)], port), data)
	},
	set: func(a *Agent, r *request, port int, data []byte) error {
		t := portTable(arbitrationSections[section(r)], port)
		if a.info.TableSize(t) == 0 {
			return errUnsupported
		}
		if t.Kind != hw.PreemptMatrix {
			keepLanes(data, 2)
		}
		return a.writeAll(t, data)
	},
}

// The bits of SCtoSC's modifier.
const (
	allEgressPorts  = 1 << 16
	allIngressPorts = 1 << 17
	secondSCtoSC    = 1 << 20
)

func scTable(r *request, in, out attrs.PortNum) hw.Table {
	t := hw.Table{Kind: hw.SCtoSC, Port: out, Index: uint8(in)}
	if r.modifier&secondSCtoSC != 0 {
		t.Kind = hw.SCtoSCExtended
	}
	return t
}

// scPorts returns the ports that block i of an SCtoSC request is for. The blocks
// are for consecutive egress ports or, if each is for all of those, ingress ports.
func (a *Agent) scPorts(r *request, i int) (in, out portRange, err error) {
	ingress, egress := int(uint8(r.modifier>>8)), int(uint8(r.modifier))
	everyIn, everyOut := r.modifier&allIngressPorts != 0, r.modifier&allEgressPorts != 0
	if everyOut {
		ingress += i
	} else {
		egress += i
	}
	pick := func(n int, every bool) portRange {
		return portRange{attrs.PortNum(n), max(attrs.PortNum(n), when(every, a.info.NumPorts))}
	}
	in, out = pick(ingress, everyIn), pick(egress, everyOut)
	if max(ingress, egress) > int(a.info.NumPorts) || a.info.TableSize(scTable(r, in.first, out.first)) == 0 ||
		!r.isSet && (everyIn || everyOut) || everyIn && everyOut && i > 0 {
		err = errModifier
	}
	return in, out, err
}

func scMap(r *request, i int) []byte { return r.data[i*len(stl.Map{}):][:len(stl.Map{})] }

func (a *Agent) getSCtoSC(r *request) error {
	for i := range countOf(r.modifier) {
		in, out, err := a.scPorts(r, i)
		if err == nil {
			err = a.readAll(scTable(r, in.first, out.first), scMap(r, i))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *Agent) setSCtoSC(r *request) error {
	count := countOf(r.modifier)
	_, _, err := a.scPorts(r, count-1) // before anything is written
	keepLanes(r.data, 1)
	for b := 0; err == nil && b < count; b++ {
		var in, out portRange
		in, out, err = a.scPorts(r, b)
		for o := out.first; err == nil && o <= out.last; o++ {
			for i := in.first; err == nil && i <= in.last; i++ {
				err = a.writeAll(scTable(r, i, o), scMap(r, b))
			}
		}
	}
	return err
}

// setManySCtoSC ignores port 0 and the ports that the switch lacks.
func (a *Agent) setManySCtoSC(r *request) (err error) {
	if a.info.TableSize(scTable(r, 1, 1)) == 0 {
		return errModifier
	}
	for rest := r.data; len(rest) > 0; rest = rest[len(stl.SCtoSCMultiSet{}):] {
		b := (*stl.SCtoSCMultiSet)(rest)
		ins, outs, lanes := (*stl.PortMask)(b.Ingress()), (*stl.PortMask)(b.Egress()), keepLanes(b.Map(), 1)
		for o := attrs.PortNum(1); o <= a.info.NumPorts; o++ {
			for i := attrs.PortNum(1); err == nil && outs.Has(o) && i <= a.info.NumPorts; i++ {
				if ins.Has(i) {
					err = a.writeAll(scTable(r, i, o), lanes)
				}
			}
		}
	}
	return err
}
