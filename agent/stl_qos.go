package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// stlLaneBits are the bits of an SL, SC or VL. Those above them are reserved.
const stlLaneBits = 0x1f

// clearReserved clears the reserved bits of each entry, whose first byte is an SL, SC or VL.
func clearReserved(data []byte, entrySize int) {
	for i := 0; i < len(data); i += entrySize {
		data[i] &= stlLaneBits
	}
}

// endPortMap returns the row of SLtoSC or SCtoSL, which take any values. See
// __subn_set_opa_sl_to_sc and __subn_set_opa_sc_to_sl in hfi1.
func endPortMap(id attrs.ID, kind hw.TableKind) attribute {
	set := func(a *Agent, r *request) error {
		clearReserved(r.data, 1)
		return a.writeAll(hw.Table{Kind: kind, Port: r.end}, r.data)
	}
	return attribute{id: id, size: fixedSize(len(stl.Map{})), get: readEndTable(kind), set: set}
}

// laneMap returns one of the SC-to-VL tables.
func laneMap(kind hw.TableKind) series {
	set := func(a *Agent, r *request, port int, data []byte) error {
		return a.setLaneMap(r, portTable(kind, port), data)
	}
	return series{size: len(stl.Map{}), repeats: allPorts, units: (*Agent).portUnits, get: readPortTable(kind), set: set}
}

// asynchronousUpdate, in an SC-to-VL modifier, asks for a change under traffic.
const asynchronousUpdate = 1 << 12

// setLaneMap follows __subn_set_opa_sc_to_vlt and __subn_set_opa_sc_to_vlnt in
// hfi1: the two tables that the ends of a link must agree on cannot change once it is Armed.
func (a *Agent) setLaneMap(r *request, t hw.Table, data []byte) error {
	if r.modifier&asynchronousUpdate != 0 {
		return errModifier
	}
	p, err := a.dev.Port(t.Port)
	if err != nil {
		return err
	}
	sharedWithPartner := t.Kind != hw.SCtoVLr && t.Port != 0
	if !r.check(!sharedWithPartner || p.State < attrs.Armed, "PortState") {
		return nil
	}
	clearReserved(data, 1)
	return a.writeAll(t, data)
}

var stlBuffers = series{
	size:    len(stl.BufferControlTable{}),
	repeats: allPorts,
	units:   (*Agent).portUnits,
	get:     readPortTable(hw.BufferControl),
	set:     (*Agent).setBuffers,
}

// setBuffers leaves it to the device to refuse limits, as __subn_set_opa_bct in hfi1 does.
func (a *Agent) setBuffers(_ *request, port int, data []byte) error {
	const reservedBytes = 2
	clear(data[:reservedBytes])
	return a.writeAll(portTable(hw.BufferControl, port), data)
}

var stlArbitration = series{
	size:    len(stl.VLArbitration{}),
	repeats: allPorts,
	units:   (*Agent).arbitrationUnits,
	get:     (*Agent).getSTLArbitration,
	set:     (*Agent).setSTLArbitration,
}

// arbitrationSections are the tables that the modifier's second byte picks from.
// See __subn_set_opa_vl_arb in hfi1.
var arbitrationSections = [...]hw.TableKind{hw.VLArbLow, hw.VLArbHigh, hw.VLArbPreempt, hw.PreemptMatrix}

func arbitrationSection(r *request) int { return int(uint8(upperHalf(r.modifier))) }

func arbitrationTable(r *request, port int) hw.Table {
	return portTable(arbitrationSections[arbitrationSection(r)], port)
}

// arbitrationUnits gives no port for a section that does not exist.
func (a *Agent) arbitrationUnits(r *request) (first, end int) {
	if arbitrationSection(r) >= len(arbitrationSections) {
		return 0, 0
	}
	return a.portUnits(r)
}

func (a *Agent) getSTLArbitration(r *request, port int, data []byte) error {
	return a.readAll(arbitrationTable(r, port), data)
}

func (a *Agent) setSTLArbitration(r *request, port int, data []byte) error {
	t := arbitrationTable(r, port)
	if a.info.TableSize(t) == 0 {
		return errUnsupported
	}
	if t.Kind != hw.PreemptMatrix {
		clearReserved(data, arbitrationEntrySize)
	}
	return a.writeAll(t, data)
}
