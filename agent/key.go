package agent

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
	"github.com/smad/smad/traps"
)

// authorize checks a request's M_Key at the end port that it reached. PortInfo
// of an adapter's other port holds that port's key, so it must pass there too.
// Only InfiniBand can ask for that.
func (a *Agent) authorize(now time.Duration, r *request) error {
	verdict, err := a.checkKey(now, r.end, r.packet)
	if err != nil {
		return err
	}
	shown := verdict
	if n := r.modifier &^ extendedSpeedsBit; !a.isSwitch() && !a.isOmniPath() && r.packet.MAD.AttributeID() == attrs.IDPortInfo &&
		n != 0 && n != uint32(r.end) && n <= uint32(a.info.NumPorts) {
		if shown, err = a.checkKey(now, attrs.PortNum(n), r.packet); err != nil {
			return err
		}
	}
	if verdict == mkey.Violation || shown == mkey.Violation {
		return errSilence
	}
	r.hideKey = shown == mkey.AllowHideKey
	return nil
}

// checkKey judges p at end port n, and records a violation.
func (a *Agent) checkKey(now time.Duration, n attrs.PortNum, p *hw.Packet) (mkey.Verdict, error) {
	if err := a.expireLease(now, n); err != nil {
		return mkey.Violation, err
	}
	port, err := a.dev.Port(n)
	if err != nil {
		return mkey.Violation, err
	}
	m := p.MAD
	lock := mkey.Lock{Key: port.MKey, Protect: port.MKeyProtect, Lease: time.Duration(port.MKeyLease) * time.Second}
	verdict := a.end(n).guard.Check(now, lock, m.Method(), m.MKey())
	if verdict != mkey.Violation {
		return verdict, nil
	}
	bad := traps.BadSMP{MKey: m.MKey(), Method: m.Method(), Attribute: m.AttributeID(), Modifier: m.Modifier()}
	if m.IsDirected() {
		bad.Directed, bad.DrSLID, bad.HopCount = true, m.DrSLID(), min(m.HopCount(), attrs.MaxHops)
		copy(bad.ReturnPath[:], m.ReturnPath()[:bad.HopCount+1])
	}
	if err := a.raise(n, traps.Notice{Trap: attrs.TrapBadMKey, SLID: p.SLID, SMP: bad}); err != nil {
		a.fail(now, err) // a violation gets no reply, not even Busy
	}
	return verdict, nil
}

// expireLease lifts a port's protection once its lease has run out, so that a
// new manager can read the key.
func (a *Agent) expireLease(now time.Duration, n attrs.PortNum) error {
	guard := &a.end(n).guard
	if !guard.Expired(now) {
		return nil
	}
	port, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	port.MKeyProtect = 0
	if err := a.dev.SetPort(n, port.PortConfig); err != nil {
		return err
	}
	guard.StopLease()
	a.report(&Report{Kind: LeaseExpired, Port: n})
	return nil
}
