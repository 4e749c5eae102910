package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
	"github.com/smad/smad/traps"
)

// authorizeSMP checks a request's M_Key at the end port that it reached. See
// check_mkey in qib.
func (a *Agent) authorizeSMP(r *request) error {
	verdict, err := a.checkMKey(r, r.end)
	if err != nil {
		return err
	}
	shown := verdict
	if other, ok := a.otherEndPort(r); ok {
		shown, err = a.checkMKey(r, other)
		if err != nil {
			return err
		}
	}
	if verdict == mkey.Violation || shown == mkey.Violation {
		return errSilence
	}
	r.hideKey = shown == mkey.AllowHideKey
	return nil
}

// otherEndPort returns the port whose PortInfo a request names, if that is
// another port of an adapter. It holds that port's key, so the request must pass
// there too, as in subn_get_portinfo in qib. Only InfiniBand can ask for it.
func (a *Agent) otherEndPort(r *request) (attrs.PortNum, bool) {
	if a.isSwitch() || a.isOmniPath() || r.id != attrs.IDPortInfo {
		return 0, false
	}
	number := r.modifier &^ extendedSpeedsBit
	if number == 0 || number == uint32(r.end) || number > uint32(a.info.NumPorts) {
		return 0, false
	}
	return attrs.PortNum(number), true
}

// checkMKey judges a request at end port n, and records a violation.
func (a *Agent) checkMKey(r *request, n attrs.PortNum) (mkey.Verdict, error) {
	end := a.end(n)
	if !end.isIdle() {
		if err := a.finishUndo(n, &a.backlogOf(n).undo); err != nil {
			return mkey.Violation, err
		}
		if err := a.expireLease(n); err != nil {
			a.fail(err) // the guard goes by the expiry all the same
		}
	}
	port, err := a.dev.Port(n)
	if err != nil {
		return mkey.Violation, err
	}
	m := r.packet.MAD
	lock := newLock(port.MKey, port.MKeyProtect, port.MKeyLease)
	r.hasKey = lock.Key != 0 && lock.Key == m.MKey()
	verdict := end.guard.Check(a.now, lock, m.Method(), m.MKey())
	if verdict == mkey.Violation {
		a.raiseBadMKey(n, r.packet)
	}
	return verdict, nil
}

func (a *Agent) raiseBadMKey(n attrs.PortNum, p *hw.Packet) {
	m := p.MAD
	bad := traps.BadSMP{
		MKey:      a.showableKey(m.MKey()),
		Method:    m.Method(),
		Attribute: m.AttributeID(),
		Modifier:  m.Modifier(),
	}
	if m.IsDirected() {
		bad.Directed = true
		bad.DrSLID = m.DrSLID()
		bad.HopCount = min(m.HopCount(), attrs.MaxHops)
		copy(bad.ReturnPath[:], m.ReturnPath()[:bad.HopCount+1])
	}
	a.raise(n, traps.Notice{Trap: attrs.TrapBadMKey, SLID: p.SLID, SMP: bad})
}

// showableKey returns a key that was offered in vain, for a notice. It returns 0
// if the key opens, or may open, any port of this node. A key can become right
// while its notice waits, so this is asked again whenever the notice is shown.
func (a *Agent) showableKey(offered attrs.MKey) attrs.MKey {
	if offered == 0 {
		return 0
	}
	for i := range a.ends {
		opens, err := a.opens(offered, a.endNum(i))
		if err != nil {
			a.fail(err)
		}
		if opens || err != nil {
			return 0
		}
	}
	return offered
}

// opens reports whether a key is end port n's in any class.
func (a *Agent) opens(key attrs.MKey, n attrs.PortNum) (bool, error) {
	port, err := a.dev.Port(n)
	if err != nil {
		return false, err
	}
	if port.MKey == key || a.end(n).owesBack(key) {
		return true, nil
	}
	if a.managesCongestion() {
		cc, err := a.readCCKey(n)
		if err != nil {
			return false, err
		}
		if cc.key == key {
			return true, nil
		}
	}
	return a.isVendorKey(key, n)
}

// expireLease lifts a port's protection once its lease has run out, so that a
// new manager can read the key. See check_mkey in qib.
func (a *Agent) expireLease(n attrs.PortNum) error {
	guard := &a.end(n).guard
	if !guard.Expired(a.now) {
		return nil
	}
	port, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	if port.MKeyLease == 0 {
		guard.StopLease() // the timer was another key's, and the event that says so is on its way
		return nil
	}
	port.MKeyProtect = 0
	if err := a.dev.SetPort(n, port.PortConfig); err != nil {
		return err
	}
	if err := a.commit(); err != nil {
		return err
	}
	guard.StopLease()
	a.report(&Report{Kind: LeaseExpired, Port: n})
	return nil
}
