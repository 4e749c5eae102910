package regs

import (
	"fmt"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
)

// violationKind is one of the two counts that PortInfo has.
type violationKind struct {
	field string
	clear hw.Command
	event hw.EventKind
}

var violationKinds = [...]violationKind{
	{field: "PKeyViolations", clear: hw.ClearPKeyViolations, event: hw.BadPKey},
	{field: "QKeyViolations", clear: hw.ClearQKeyViolations, event: hw.BadQKey},
}

// in returns the count's field of a port.
func (k *violationKind) in(p *hw.Port) *uint16 {
	if k.event == hw.BadPKey {
		return &p.PKeyViolations
	}
	return &p.QKeyViolations
}

// valueName is where the state keeps the register's reading at the last clear.
func (k *violationKind) valueName(n attrs.PortNum) string {
	return fmt.Sprintf("cleared.%s.%d", k.field, uint8(n))
}

// violations counts for a chip whose registers no command clears, or each read does.
type violations struct {
	ports [][len(violationKinds)]violationCount // by number
}

type violationCount struct {
	last  uint64 // what the register last read
	total uint64 // since the last clear
}

func newViolations(info *hw.Info, saved *state.Device) *violations {
	v := &violations{ports: make([][len(violationKinds)]violationCount, int(info.NumPorts)+1)}
	for n := range info.Ports() {
		for i := range violationKinds {
			v.ports[n][i].last, _ = saved.Value(violationKinds[i].valueName(n))
		}
	}
	return v
}

// countViolations corrects the counts of a port whose block was just read.
func (d *Device) countViolations(n attrs.PortNum, p *hw.Port) {
	for i, register := range d.m.Port(n).Violations {
		kind := &violationKinds[i]
		if !register.Exists() || register.Mode != hw.ClearsOnRead && d.m.HasCommand(kind.clear) {
			continue
		}
		count := &d.violations.ports[n][i]
		now := register.LastRead()
		// The all ones of a chip that is gone must not be added up.
		if now != count.last && d.checkID() == nil {
			count.add(now, register.Largest(), register.Mode)
		}
		*kind.in(p) = uint16(count.total)
	}
}

func (c *violationCount) add(now, largest uint64, mode hw.CounterMode) {
	added := (now - c.last) & largest
	if mode == hw.Sticks && now == largest {
		added = math.MaxUint16 // it counts no more
	}
	c.total += min(added, math.MaxUint16-c.total)
	if mode != hw.ClearsOnRead {
		c.last = now
	}
}

// clearViolations does smad's part of a command, if that is one which clears a count.
func (d *Device) clearViolations(n attrs.PortNum, c hw.Command) {
	for i := range violationKinds {
		kind := &violationKinds[i]
		if kind.clear != c {
			continue
		}
		_, _ = byMap{d}.Port(n) // so that what the register holds now is cleared too
		d.saved.UpdatePort(n, func(p *hw.Port) { *kind.in(p) = 0 })
		count := &d.violations.ports[n][i]
		count.total = 0
		if count.last != 0 {
			d.saved.SetValue(kind.valueName(n), count.last)
			d.saveObserved()
		}
	}
}

// countBadKey counts an event at an end port that has no register for it.
func (d *Device) countBadKey(e *hw.Event) {
	if !d.chip.HasPort(e.Port) || d.chip.EndPort(e.Port) != e.Port {
		return
	}
	for i, register := range d.m.Port(e.Port).Violations {
		kind := &violationKinds[i]
		if kind.event == e.Kind && !register.Exists() {
			d.saved.UpdatePort(e.Port, func(p *hw.Port) { *kind.in(p) = min(*kind.in(p), math.MaxUint16-1) + 1 })
		}
	}
}
