package agent

import (
	"cmp"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// single returns the row of an attribute that has one size and no modifier.
func single(id attrs.ID, has func(*hw.Info) bool, size int, get, set handler) attribute {
	return attribute{id: id, has: has, get: get, set: set, size: func(modifier uint32) int { return when(modifier == 0, size) }}
}

// countOf returns the number of ports or blocks that a modifier asks for.
func countOf(modifier uint32) int { return int(modifier >> 24) }

// counted returns the size function of a run of units. Those that are longer
// than a word start on one, and the last needs no padding.
func counted(size int) func(uint32) int {
	return func(modifier uint32) int {
		return when(countOf(modifier) > 0, (countOf(modifier)-1)*stride(size)+size)
	}
}

func stride(size int) int {
	if size < 8 {
		return size
	}
	return stl.Padded(size)
}

// series is an attribute that one SMP can carry for a run of ports or blocks.
type series struct {
	size int    // of one unit
	all  uint32 // the modifier bit that repeats a Set's data up to the last unit
	// units returns the first unit that a request names, and one past the last that exists.
	units    func(*Agent, *request) (first, end int)
	get, set unitHandler
}

type unitHandler func(a *Agent, r *request, unit int, data []byte) error

func (s series) row(id attrs.ID, has func(*hw.Info) bool) attribute {
	return attribute{
		id: id, has: has, size: counted(s.size),
		get: func(a *Agent, r *request) error { return s.each(a, r, s.get, false) },
		set: func(a *Agent, r *request) error { return s.each(a, r, s.set, r.modifier&s.all != 0) },
	}
}

// each goes on past a unit that is refused, and returns the first refusal.
func (s *series) each(a *Agent, r *request, do unitHandler, toEnd bool) (refused error) {
	count := countOf(r.modifier)
	first, end := s.units(a, r)
	if first+count > end || !r.isSet && r.modifier&s.all != 0 {
		return errModifier
	}
	if !toEnd {
		end = first + count
	}
	for unit := first; unit < end; unit++ {
		err := do(a, r, unit, r.data[(unit-first)%count*stride(s.size):][:s.size])
		if err != nil && !isRefusal(err) {
			return err
		}
		refused = cmp.Or(refused, err)
	}
	return refused
}

// allPorts is the bit of most series of ports that repeats a Set's data.
const allPorts = 1 << 8

// portUnits reads the port in a modifier's last byte. An adapter ignores it,
// and has only the port that the request came to.
func (a *Agent) portUnits(r *request) (first, end int) {
	if a.isSwitch() {
		return int(uint8(r.modifier)), int(a.info.NumPorts) + 1
	}
	return int(r.end), int(r.end) + 1
}

// blocks returns how many blocks a table has.
func (a *Agent) blocks(t hw.Table) int { return (a.info.TableSize(t) + blockSize - 1) / blockSize }

// readAll reads a table that fits in data. One that the port lacks reads as zeros.
func (a *Agent) readAll(t hw.Table, data []byte) error {
	if size := a.info.TableSize(t); size > 0 {
		return a.dev.ReadTable(t, 0, data[:size])
	}
	return nil
}

// writeAll writes a table from the start of data. One that the port lacks ignores it.
func (a *Agent) writeAll(t hw.Table, data []byte) error {
	if size := a.info.TableSize(t); size > 0 {
		return a.dev.WriteTable(t, 0, data[:size])
	}
	return nil
}

func portTable(kind hw.TableKind, port int) hw.Table {
	return hw.Table{Kind: kind, Port: attrs.PortNum(port)}
}

func readPortTable(kind hw.TableKind) unitHandler {
	return func(a *Agent, _ *request, port int, data []byte) error { return a.readAll(portTable(kind, port), data) }
}

func readEndTable(kind hw.TableKind) handler {
	return func(a *Agent, r *request) error { return a.readAll(hw.Table{Kind: kind, Port: r.end}, r.data) }
}

func writeEndTable(kind hw.TableKind) handler {
	return func(a *Agent, r *request) error { return a.writeAll(hw.Table{Kind: kind, Port: r.end}, r.data) }
}
