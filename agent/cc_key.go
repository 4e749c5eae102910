package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
	"github.com/smad/smad/traps"
)

// congestionPort is what the agent keeps of an end port's congestion control
// beyond the device's tables. A restart may lose all of it.
type congestionPort struct {
	guard   mkey.Guard
	traps   traps.Queue
	notices traps.Log
	manager trapAddress
	undo    undo
}

// congestionOf returns the state of end port n, which few ports ever need.
func (a *Agent) congestionOf(n attrs.PortNum) *congestionPort {
	end := a.end(n)
	if end.congestion == nil {
		end.congestion = new(congestionPort)
	}
	return end.congestion
}

// protectedLevel is the M_Key protect level that CC_Key's one bit stands for: a
// Get needs the key too. No public agent has CC_Key, so it follows M_Key in all else.
const protectedLevel = 2

func ccAccessOf(info *attrs.CongestionKeyInfo) access {
	x := access{key: info.Key(), lease: info.LeasePeriod(), ofCongestion: true}
	if info.ProtectBit() {
		x.protect = protectedLevel
	}
	return x
}

func (x access) putCCKey(out *attrs.CongestionKeyInfo) {
	out.SetKey(x.key)
	out.SetProtectBit(x.protect != 0)
	out.SetLeasePeriod(x.lease)
}

func (a *Agent) readCCKey(n attrs.PortNum) (access, error) {
	data, err := a.peekAll(hw.Table{Kind: hw.CongestionKey, Port: n})
	if err != nil {
		return access{}, err
	}
	return ccAccessOf((*attrs.CongestionKeyInfo)(data)), nil
}

func (a *Agent) writeCCKey(n attrs.PortNum, x access) error {
	info := (*attrs.CongestionKeyInfo)(a.buffer(blockSize))
	clear(info[:])
	x.putCCKey(info)
	return a.writeAll(hw.Table{Kind: hw.CongestionKey, Port: n}, info[:])
}

// restoreCCKey is restorePort for CC_Key.
func (a *Agent) restoreCCKey(n attrs.PortNum, old access) error {
	held, err := a.readCCKey(n)
	if err != nil {
		return err
	}
	if held == old {
		return nil
	}
	return a.writeCCKey(n, old)
}

// authorizeCongestion checks a request's CC_Key, and records a violation.
func (a *Agent) authorizeCongestion(r *request) error {
	if cc := a.end(r.end).congestion; cc != nil {
		if err := a.finishUndo(r.end, &cc.undo); err != nil {
			return err
		}
	}
	if err := a.expireCCLease(r.end); err != nil {
		a.fail(err) // the guard goes by the expiry all the same
	}
	held, err := a.readCCKey(r.end)
	if err != nil {
		return err
	}
	m := r.packet.MAD
	r.hasKey = held.key != 0 && held.key == m.MKey()
	if a.end(r.end).congestion == nil && (held.key == 0 || r.hasKey) {
		return nil // and there is no lease to stop
	}
	lock := newLock(held.key, held.protect, held.lease)
	if a.congestionOf(r.end).guard.Check(a.now, lock, m.Method(), m.MKey()) != mkey.Violation {
		return nil
	}
	a.reportDropped(r.packet, "CC_Key")
	a.raiseBadCCKey(r)
	return errSilence
}

// expireCCLease is expireLease for CC_Key.
func (a *Agent) expireCCLease(n attrs.PortNum) error {
	cc := a.end(n).congestion
	if cc == nil || !cc.guard.Expired(a.now) {
		return nil
	}
	held, err := a.readCCKey(n)
	if err != nil {
		return err
	}
	if held.lease == 0 {
		cc.guard.StopLease() // the timer was another key's
		return nil
	}
	held.protect = 0
	if err := a.writeCCKey(n, held); err != nil {
		return err
	}
	if err := a.commit(); err != nil {
		return err
	}
	cc.guard.StopLease()
	a.report(&Report{Kind: LeaseExpired, Port: n, Class: attrs.ClassCongestion})
	return nil
}

func (a *Agent) getCCKey(r *request) error {
	held, err := a.readCCKey(r.end)
	if err != nil {
		return err
	}
	held.key = r.shownKey(held.key)
	out := (*attrs.CongestionKeyInfo)(r.data)
	held.putCCKey(out)
	if cc := a.end(r.end).congestion; cc != nil {
		out.SetViolations(cc.guard.Violations())
	}
	return nil
}

// setCCKey clears the count of violations if it is written as 0, and otherwise
// leaves it, as congestion_key_info in ibccconfig expects.
func (a *Agent) setCCKey(r *request) error {
	old, err := a.readCCKey(r.end)
	if err != nil {
		return err
	}
	in := (*attrs.CongestionKeyInfo)(r.data)
	if cc := a.end(r.end).congestion; cc != nil && in.Violations() == 0 {
		cc.guard.ClearViolations()
	}
	next := ccAccessOf(in)
	r.noteAccessChange(old, next)
	return a.writeCCKey(r.end, next)
}
