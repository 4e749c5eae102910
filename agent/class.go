package agent

import (
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// dialect is what differs between InfiniBand and Omni-Path.
type dialect struct {
	subnet  *class   // of the dialect's own SMPs
	classes []*class // all of them
	// putTrap fills in the attribute of a trap from an end port.
	putTrap func(a *Agent, p *hw.Packet, n traps.Notice, end hw.Port) error
}

// smpClass returns the class of an SMP that the agent accepts.
func (d *dialect) smpClass(m attrs.MAD) *class {
	if m.BaseVersion() == d.subnet.baseVersion {
		return d.subnet
	}
	return &stlProbe
}

// class is one row of the table of management classes. A request meets its
// class, then the class's key, then its attribute, and then the device.
type class struct {
	id          attrs.Class // ClassSubnRouted stands for both classes of SMP
	baseVersion uint8
	version     uint8
	dataOffset  int               // where the attribute starts; an SMP knows its own
	has         func(*Agent) bool // nil: every node
	// authorize checks the class's key, and returns errSilence for a wrong one. It may be nil.
	authorize handler
	// repress takes a TrapRepress. It is nil if the class sends no traps.
	repress handler
	// serve answers a request that has been admitted. It is nil if every
	// attribute fills the MAD, so that finding its row and dispatching is enough.
	serve      handler
	attributes []attribute // searched in order, so the commonest come first
}

// attribute is one row of a class. A Set runs set and then get, so its reply is
// what the device holds. Both see the same request.
type attribute struct {
	id  attrs.ID
	has func(*Agent) bool // nil: every node
	get handler           // finds r.data zeroed; nil: a Set is echoed, a Get refused
	set handler           // nil: read-only
	// pass replaces get and set for an attribute that is not the agent's.
	pass handler
	// size gives the length of an Omni-Path attribute, or 0 for a bad modifier.
	size func(modifier uint32) int
}

// A handler returns nil, a *refusal, errSilence, errForSoftware or a device error.
type handler func(*Agent, *request) error

// takes reports whether the row has the request's method.
func (row *attribute) takes(r *request) bool {
	if r.isSet {
		return row.set != nil
	}
	return row.get != nil
}

// classID returns the class that a MAD has in the table.
func classID(m attrs.MAD) attrs.Class {
	if m.IsDirected() {
		return attrs.ClassSubnRouted
	}
	return m.Class()
}

// findClass returns the class that answers m on this node, or nil.
func (a *Agent) findClass(m attrs.MAD) *class {
	id := classID(m)
	for _, c := range a.dialect.classes {
		if c.id == id && c.baseVersion == m.BaseVersion() && a.has(c.has) {
			return c
		}
	}
	return a.findVendorClass(m)
}

// hasOwnClass reports whether the agent answers a class on this node without a vendor's help.
func (a *Agent) hasOwnClass(id attrs.Class) bool {
	for _, c := range a.dialect.classes {
		if c.id == id && a.has(c.has) {
			return true
		}
	}
	return false
}

// find returns the row of the request's attribute on this node, or nil.
func (a *Agent) find(r *request) *attribute {
	rows := r.class.attributes
	for i := range rows {
		if rows[i].id == r.id && a.has(rows[i].has) {
			return &rows[i]
		}
	}
	return a.findVendorAttribute(r)
}

// Classes returns the management classes that the agent answers on QP 1, in order.
func (a *Agent) Classes() []attrs.Class {
	var ids []attrs.Class
	for _, c := range a.dialect.classes {
		if a.has(c.has) {
			ids = append(ids, c.id)
		}
	}
	for i := range a.options.Classes {
		ids = append(ids, a.options.Classes[i].Class)
	}
	slices.Sort(ids)
	return slices.DeleteFunc(slices.Compact(ids), attrs.Class.IsSMP)
}

// has reports whether this node meets the condition of a class or an attribute.
func (a *Agent) has(condition func(*Agent) bool) bool {
	return condition == nil || condition(a)
}

func hasFeature(f hw.Features) func(*Agent) bool {
	return func(a *Agent) bool { return a.info.Has(f) }
}

func (a *Agent) hasLinearTable() bool { return a.isSwitch() && a.info.LinearCap > 0 }

// hasTable is the condition that the node's first end port has a table.
func hasTable(kind hw.TableKind) func(*Agent) bool {
	return func(a *Agent) bool {
		return a.info.TableSize(hw.Table{Kind: kind, Port: a.info.FirstPort()}) > 0
	}
}
