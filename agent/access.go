package agent

import (
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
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
	// ofCongestion says that the key, its lease and its protection are CC_Key's.
	ofCongestion bool
}

func accessOf(c *hw.PortConfig) access {
	return access{key: c.MKey, lid: c.LID, lease: c.MKeyLease, protect: c.MKeyProtect, lmc: c.LMC}
}

func newLock(key attrs.MKey, protect uint8, leaseSeconds uint16) mkey.Lock {
	return mkey.Lock{Key: key, Protect: protect, Lease: time.Duration(leaseSeconds) * time.Second}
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
	if n == r.end {
		r.noteAccessChange(accessOf(before), accessOf(after))
	}
	err := a.dev.SetPort(n, *after)
	// Even a write that fails may have taken effect.
	if n == r.end && (before.LID != after.LID || before.Prefix != after.Prefix) {
		a.updateService(n)
	}
	return r.note(err)
}

// undo is what a Set that ended in Busy must give back, while the device fails at that too.
type undo struct {
	old     access
	pending bool
}

func (u *undo) restores(key attrs.MKey) bool { return u.pending && u.old.key == key }

// owesBack reports whether a key will be the port's again once the device works.
func (end *endPort) owesBack(key attrs.MKey) bool {
	if end.backlog != nil && end.backlog.undo.restores(key) {
		return true
	}
	return end.congestion != nil && end.congestion.undo.restores(key)
}

// undoAccessChange gives back the key and the LID that a failed request replaced.
// If the device fails again, the class answers Busy until Poll or a request succeeds.
func (a *Agent) undoAccessChange(r *request) {
	if !r.changedAccess {
		return
	}
	u := &a.backlogOf(r.end).undo
	if r.oldAccess.ofCongestion {
		u = &a.congestionOf(r.end).undo
	}
	*u = undo{old: r.oldAccess, pending: true}
	if err := a.finishUndo(r.end, u); err != nil {
		a.fail(err)
	}
}

// finishUndo writes back what undoAccessChange still owes end port n.
func (a *Agent) finishUndo(n attrs.PortNum, u *undo) error {
	if !u.pending {
		return nil
	}
	restore := a.restorePort
	if u.old.ofCongestion {
		restore = a.restoreCCKey
	}
	err := restore(n, u.old)
	if err != nil && asRefusal(err) == nil {
		return err
	}
	// Neither a device that refuses the old values, nor a store that stays broken,
	// may close the port for good.
	u.pending = false
	if err == nil {
		err = a.commit()
	}
	if err != nil {
		a.fail(fmt.Errorf("taking back the key and LID of port %d: %w", n, err))
	}
	return nil
}

// restorePort writes only what has changed, since the write that failed may have had no effect.
func (a *Agent) restorePort(n attrs.PortNum, old access) error {
	port, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	if accessOf(&port.PortConfig) != old {
		old.applyTo(&port.PortConfig)
		if err := a.dev.SetPort(n, port.PortConfig); err != nil {
			return err
		}
	}
	a.updateService(n)
	return nil
}

// noteAccessChange remembers what a request is about to replace, unless it has replaced it before.
func (r *request) noteAccessChange(old, next access) {
	if old != next && !r.changedAccess {
		r.changedAccess = true
		r.oldAccess = old
	}
}
