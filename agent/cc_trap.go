package agent

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// trapAddress is where a class's traps go, as its manager has written it in ClassPortInfo.
type trapAddress struct {
	lid  attrs.LID // 0: nowhere
	qp   attrs.QP
	qkey attrs.QKey
	pkey attrs.PKey
	sl   uint8
}

// The bits of ClassPortInfo's CapabilityMask that every class has.
const (
	classSendsTraps = 1 << iota
	classHasNotices
)

func (a *Agent) getCCPortInfo(r *request) error {
	const aboutASecond = 18 // as in cc_get_classportinfo in qib
	out := (*attrs.ClassPortInfo)(r.data)
	out.SetBaseVersion(attrs.VersionIB)
	out.SetClassVersion(ccVersion)
	out.SetCapabilityMask(classSendsTraps | classHasNotices)
	out.SetRespTimeValue(max(a.info.RespTimeValue, aboutASecond))
	if cc := a.end(r.end).congestion; cc != nil {
		out.SetTrapLID(cc.manager.lid)
		out.SetTrapQP(cc.manager.qp)
		out.SetTrapQKey(cc.manager.qkey)
		out.SetTrapPKey(cc.manager.pkey)
		out.SetTrapSL(cc.manager.sl)
	}
	return nil
}

// setCCPortInfo takes an address that a trap can be sent to, whole or not at all.
// A GID would need a global route header, which no transport sends.
func (a *Agent) setCCPortInfo(r *request) error {
	in := (*attrs.ClassPortInfo)(r.data)
	to := trapAddress{lid: in.TrapLID(), qp: in.TrapQP(), qkey: in.TrapQKey(), pkey: in.TrapPKey(), sl: in.TrapSL()}
	r.check(in.TrapGID() == attrs.GID{}, "TrapGID")
	if to.lid != 0 {
		own, err := a.findPKey(r.end, to.pkey|attrs.FullMember)
		if err != nil {
			return err
		}
		r.check(to.lid.IsUnicast(), "TrapLID")
		r.check(to.qp != 0, "TrapQP")
		r.check(own != 0, "TrapP_Key")
	}
	if r.refused.status == attrs.StatusOK {
		a.congestionOf(r.end).manager = to
	}
	return nil
}

func (a *Agent) getCCNotice(r *request) error { return a.showNotice(r, &a.congestionOf(r.end).notices) }

func (a *Agent) setCCNotice(r *request) error {
	removeNotices(r, &a.congestionOf(r.end).notices)
	return nil
}

func (a *Agent) raiseBadCCKey(r *request) {
	m := r.packet.MAD
	notice := traps.Notice{
		Trap: attrs.TrapBadCCKey,
		SLID: r.packet.SLID,
		SMP:  traps.BadSMP{MKey: a.showableKey(m.MKey()), Method: m.Method(), Attribute: r.id, Modifier: r.modifier},
	}
	a.report(&Report{Kind: TrapRaised, Port: r.end, Notice: notice})
	cc := a.congestionOf(r.end)
	cc.notices.Add(notice)
	if cc.manager.lid != 0 {
		cc.traps.Add(notice)
	}
}

// putBadCCKey follows ntc_cckey_0 in opensm's ib_types.h.
func putBadCCKey(d *attrs.BadCCKeyDetails, n *traps.Notice) {
	d.SetLID(n.SLID)
	d.SetMethod(n.SMP.Method)
	d.SetAttributeID(n.SMP.Attribute)
	d.SetModifier(n.SMP.Modifier)
	d.SetDestQP(generalQP)
	d.SetKey(n.SMP.MKey)
}

// pollCongestion is pollEndPort for congestion control.
func (a *Agent) pollCongestion(n attrs.PortNum, p *hw.Packet) bool {
	cc := a.end(n).congestion
	if cc == nil {
		return false
	}
	a.retryLater(a.finishUndo(n, &cc.undo))
	a.retryLater(a.expireCCLease(n))
	sent, err := a.nextCCTrap(n, p)
	a.retryLater(err)
	return sent
}

// nextCCTrap writes end port n's next congestion control trap into p, if one is due.
func (a *Agent) nextCCTrap(n attrs.PortNum, p *hw.Packet) (bool, error) {
	cc := a.end(n).congestion
	if cc.traps.Len() == 0 {
		return false, nil
	}
	port, err := a.dev.Port(n)
	if err != nil {
		return false, err
	}
	to := cc.manager
	key, err := a.findPKey(n, to.pkey|attrs.FullMember)
	if err != nil {
		return false, err
	}
	if to.lid == 0 || key == 0 || port.LID == 0 || !a.carriesData(n, &port) {
		cc.traps.Clear()
		return false, nil
	}
	interval := traps.Interval(port.SubnetTimeout)
	notice, tid, due := cc.traps.Next(a.now, interval)
	if !due {
		return false, nil
	}
	m := newTrap(p.MAD, &ibCongestion, tid)
	*p = hw.Packet{MAD: m, SLID: port.LID, DLID: to.lid, SL: to.sl, PKey: key, QP: to.qp, QKey: to.qkey, Port: n, Resend: interval}
	notice.SMP.MKey = a.showableKey(notice.SMP.MKey)
	if err := a.putNotice((*attrs.Notice)(m[ccDataOffset:]), &notice, n, &port); err != nil {
		return false, err
	}
	a.report(&Report{Kind: TrapSent, Port: n, Notice: notice})
	return true, nil
}

// repressCongestion ends the trap that r names, if r has the right key.
func (a *Agent) repressCongestion(r *request) error {
	err := a.authorizeCongestion(r)
	if errors.Is(err, errSilence) {
		return nil
	}
	if cc := a.end(r.end).congestion; cc != nil && err == nil {
		a.repress(r, &cc.traps)
	}
	return err
}
