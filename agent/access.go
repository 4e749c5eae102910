package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// access is the part of an end port's settings that decides whether a request
// gets in. A manager that is answered Busy sends the same Set again, to the old
// LID and with the old key, so a Set that fails gives this part back.
type access struct {
	key     attrs.MKey
	lid     attrs.LID
	lease   uint16
	protect uint8
	lmc     uint8
}

func accessOf(c *hw.PortConfig) access {
	return access{key: c.MKey, lid: c.LID, lease: c.MKeyLease, protect: c.MKeyProtect, lmc: c.LMC}
}

func (x access) applyTo(c *hw.PortConfig) {
	c.MKey = x.key
	c.LID = x.lid
	c.MKeyLease = x.lease
	c.MKeyProtect = x.protect
	c.LMC = x.lmc
}

// storePort writes the settings of a Set(PortInfo) to port n. If the device
// refuses them, the Set goes on to its state change.
func (a *Agent) storePort(r *request, n attrs.PortNum, before, after *hw.PortConfig) error {
	if n == r.end && !r.changedAccess && accessOf(before) != accessOf(after) {
		r.changedAccess = true
		r.oldAccess = accessOf(before)
	}
	err := a.dev.SetPort(n, *after)
	// Even a write that fails may have taken effect.
	if n == r.end && (before.LID != after.LID || before.Prefix != after.Prefix) {
		a.updateService(n)
	}
	return r.note(err)
}

// undoAccessChange gives back the key and the LID that a failed request replaced.
// If the device fails again, the port answers Busy until Poll or a request succeeds.
func (a *Agent) undoAccessChange(r *request) {
	if !r.changedAccess {
		return
	}
	old := r.oldAccess
	a.end(r.end).undo = &old
	if err := a.finishUndo(r.end); err != nil {
		a.fail(err)
	}
}

// finishUndo writes back what undoAccessChange still owes end port n.
func (a *Agent) finishUndo(n attrs.PortNum) error {
	end := a.end(n)
	if end.undo == nil {
		return nil
	}
	port, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	if accessOf(&port.PortConfig) != *end.undo {
		end.undo.applyTo(&port.PortConfig)
		if err := a.dev.SetPort(n, port.PortConfig); err != nil {
			return err
		}
	}
	end.undo = nil
	a.updateService(n)
	// The old key is in force. A store that stays broken must not close the port.
	if err := a.commit(); err != nil {
		a.fail(err)
	}
	return nil
}
