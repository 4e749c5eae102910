package agent

import (
	"errors"

	"github.com/smad/smad/attrs"
)

// dispatch serves one attribute from its row, which is nil if there is none. It
// leaves r.data zeroed unless that holds a reply or is for local software.
func (a *Agent) dispatch(r *request, row *attribute) error {
	r.filled = false
	r.refused = refusal{}
	err := a.runRow(r, row)
	if len(a.linkDrops) > 0 {
		a.settleLinkDrops(err == nil)
	}
	if err != nil {
		if !errors.Is(err, errForSoftware) {
			clear(r.data)
		}
		return err
	}
	r.filled = true
	if r.refused.status != attrs.StatusOK {
		return &r.refused
	}
	return nil
}

// runRow returns nil if r.data holds a reply, even one to a Set with invalid fields.
func (a *Agent) runRow(r *request, row *attribute) error {
	switch {
	case row != nil && row.pass != nil:
		return row.pass(a, r)
	case row == nil || !row.takes(r):
		return errUnsupported
	}
	if r.isSet {
		if err := a.runSet(r, row); err != nil {
			return err
		}
	}
	if row.get == nil {
		return nil
	}
	clear(r.data)
	return row.get(a, r)
}

// runSet follows subn_set_portinfo in qib: a bad modifier changes nothing, and
// any other refusal is answered with the values in force.
func (a *Agent) runSet(r *request, row *attribute) error {
	if err := row.set(a, r); err != nil {
		if asRefusal(err) == errModifier {
			return errModifier
		}
		if err := r.note(err); err != nil {
			return err
		}
	}
	return a.commit()
}

// injectedFault returns the refusal that Options.Refuse orders for the request, or nil.
func (a *Agent) injectedFault(r *request) error {
	if a.options.Refuse == nil {
		return nil
	}
	status := a.options.Refuse(r.class.id, r.id)
	if status == attrs.StatusOK {
		return nil
	}
	return r.refuse(status, "as ordered")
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

// passSMInfo hands SMInfo to the manager on this port, whose state it is. See
// process_subn in qib.
func (a *Agent) passSMInfo(r *request) error {
	p, err := a.dev.Port(r.end)
	if err != nil {
		return err
	}
	caps := a.capMask(r.end, &p)
	switch {
	case caps&attrs.CapSMDisabled != 0:
		return errSilence
	case caps&attrs.CapIsSM != 0:
		return errForSoftware
	}
	return errUnsupported
}
