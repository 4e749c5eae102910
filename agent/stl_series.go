package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// fixedSize returns the size function of an attribute that has one size and no modifier.
func fixedSize(size int) func(uint32) int {
	return func(modifier uint32) int {
		if modifier != 0 {
			return 0
		}
		return size
	}
}

// countOf returns the number of ports or blocks that a modifier asks for, in its first byte.
func countOf(modifier uint32) int { return int(modifier >> 24) }

// countedSize returns the size function of a run of units. The last needs no padding.
func countedSize(unitSize int) func(uint32) int {
	return func(modifier uint32) int {
		count := countOf(modifier)
		if count == 0 {
			return 0
		}
		return (count-1)*stride(unitSize) + unitSize
	}
}

// stride returns the distance between two units. Those that are longer than a word start on one.
func stride(unitSize int) int {
	if unitSize < segmentWordSize {
		return unitSize
	}
	return stl.Padded(unitSize)
}

// series is an attribute that one SMP can carry for a run of units: ports or blocks.
type series struct {
	size    int    // of one unit
	repeats uint32 // the modifier bit that repeats a Set's data up to the last unit, or 0
	// units returns the first unit that a request names, and one past the last that exists.
	units    func(*Agent, *request) (first, end int)
	get, set unitHandler
}

type unitHandler func(a *Agent, r *request, unit int, data []byte) error

func (s series) row(id attrs.ID, has func(*Agent) bool) attribute {
	return attribute{id: id, has: has, size: countedSize(s.size), get: s.getAll, set: s.setAll}
}

// unitData returns the data of the request's unit i.
func (s *series) unitData(r *request, i int) []byte {
	start := i * stride(s.size)
	return r.data[start : start+s.size]
}

func (s *series) getAll(a *Agent, r *request) error {
	count := countOf(r.modifier)
	first, end := s.units(a, r)
	if first+count > end || !r.isSet && r.modifier&s.repeats != 0 {
		return errModifier
	}
	for i := range count {
		if err := s.get(a, r, first+i, s.unitData(r, i)); err != nil {
			return err
		}
	}
	return nil
}

// setAll goes on past a unit that is refused.
func (s *series) setAll(a *Agent, r *request) error {
	count := countOf(r.modifier)
	first, end := s.units(a, r)
	if first+count > end {
		return errModifier
	}
	if r.modifier&s.repeats == 0 {
		end = first + count
	}
	for i := range end - first {
		err := s.set(a, r, first+i, s.unitData(r, i%count))
		if asRefusal(err) == errModifier {
			return err
		}
		if err := r.note(err); err != nil {
			return err
		}
	}
	return nil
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

func portTable(kind hw.TableKind, port int) hw.Table {
	return hw.Table{Kind: kind, Port: attrs.PortNum(port)}
}

func readPortTable(kind hw.TableKind) unitHandler {
	return func(a *Agent, _ *request, port int, data []byte) error {
		return a.readAll(portTable(kind, port), data)
	}
}
