package agent

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// dialect is what differs between fabrics: layouts and Set rules.
type dialect struct {
	version    uint8
	attributes []attribute
	// serve answers a request that has been admitted.
	serve handler
	// trap fills in the attribute of a trap from an end port.
	trap func(a *Agent, p *hw.Packet, n traps.Notice, end hw.Port) error
}

// attribute is one row of a dispatch table. A Set runs set and then get, so its
// reply is what the device holds. Both see the same request.
type attribute struct {
	id  attrs.ID
	has func(*hw.Info) bool // nil: every node
	get handler             // finds r.data zeroed; nil: a Set is echoed, a Get refused
	set handler             // nil: read-only
	// pass replaces get and set for an attribute that is not the agent's.
	pass handler
	// size gives the length of an Omni-Path attribute, or 0 for a bad modifier.
	size func(modifier uint32) int
}

func (row *attribute) takes(r *request) bool {
	return r.isSet && row.set != nil || !r.isSet && row.get != nil
}

// A handler returns nil, a refusal, errSilence, errForManager or a device error.
type handler func(*Agent, *request) error

// request is a Get or Set that ends at this node.
type request struct {
	packet   *hw.Packet
	data     []byte // the attribute, in the packet
	modifier uint32
	end      attrs.PortNum // the end port that it reached

	isSet        bool
	hideKey      bool // the M_Key was wrong, but the Get is tolerated
	reregistered bool // the reply echoes ClientReregister
	retraining   bool // the reply shows Init, where the link is headed
	filled       bool // data holds the reply
}

// refusal is an error status, and the field that earned it.
type refusal struct {
	status attrs.Status
	field  string
}

func (r refusal) Error() string { return r.status.String() + " " + r.field }

func isRefusal(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

func invalid(field string) error { return refusal{attrs.StatusInvalidField, field} }

var (
	errVersion     error = refusal{attrs.StatusBadVersion, "ClassVersion"}
	errMethod      error = refusal{attrs.StatusUnsupportedMethod, "Method"}
	errUnsupported error = refusal{attrs.StatusUnsupportedAttribute, "AttributeID"}
	errModifier          = invalid("AttributeModifier")

	errSilence    = errors.New("no reply")
	errForManager = errors.New("for the local manager")
)

// verdict collects the outcome of a Set whose valid fields apply even if others
// are invalid. It remembers the first invalid one.
type verdict struct{ field string }

// check notes field as invalid unless valid, which it returns.
func (v *verdict) check(valid bool, field string) bool {
	if !valid && v.field == "" {
		v.field = field
	}
	return valid
}

// or returns a device error if there is one, and otherwise the verdict.
func (v *verdict) or(err error) error {
	if err == nil && v.field != "" {
		return invalid(v.field)
	}
	return err
}

// dispatch serves a request from its row, which is nil if there is none.
func (a *Agent) dispatch(r *request, row *attribute) error {
	if row != nil && row.pass != nil {
		err := row.pass(a, r)
		if !errors.Is(err, errForManager) {
			clear(r.data)
		}
		return err
	}
	if row == nil || !row.takes(r) {
		clear(r.data)
		return errUnsupported
	}
	var refused error
	if r.isSet {
		refused = row.set(a, r)
		if refused != nil && !isRefusal(refused) {
			return refused
		}
		if c, ok := a.dev.(hw.Committer); ok {
			if err := c.Commit(); err != nil {
				return err
			}
		}
	}
	if refused != nil && errors.Is(refused, errModifier) {
		clear(r.data)
		return refused
	}
	if row.get != nil {
		clear(r.data)
		if err := row.get(a, r); err != nil {
			return err
		}
	}
	r.filled = true
	return refused
}

func (a *Agent) find(id attrs.ID) *attribute {
	for i := range a.dialect.attributes {
		if row := &a.dialect.attributes[i]; row.id == id && (row.has == nil || row.has(&a.info)) {
			return row
		}
	}
	return nil
}

func isSwitch(i *hw.Info) bool { return i.Type == attrs.Switch }

func feature(f hw.Features) func(*hw.Info) bool {
	return func(i *hw.Info) bool { return i.Has(f) }
}

// unmodified wraps the handler of an attribute whose modifier must be 0.
func unmodified(h handler) handler {
	return func(a *Agent, r *request) error {
		if r.modifier != 0 {
			return errModifier
		}
		return h(a, r)
	}
}

// passSMInfo hands SMInfo to the manager on this port, whose state it is.
func (a *Agent) passSMInfo(r *request) error {
	p, err := a.dev.Port(r.end)
	switch {
	case err != nil:
		return err
	case p.Services&attrs.CapSMDisabled != 0:
		return errSilence
	case p.Services&attrs.CapIsSM != 0:
		return errForManager
	}
	return errUnsupported
}
