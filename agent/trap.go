package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
	"github.com/smad/smad/traps"
)

// raise records a notice at end port n, and queues its trap if there is a
// manager to send it to.
func (a *Agent) raise(n attrs.PortNum, notice traps.Notice) {
	a.report(&Report{Kind: TrapRaised, Port: n, Notice: notice})
	if notice.Trap.Type() == attrs.NoticeSubnetManagement && !a.options.GIDTraps {
		return
	}
	owed := a.backlogOf(n)
	owed.notices.Add(notice)
	p, err := a.dev.Port(n)
	if err != nil {
		a.fail(err)
	}
	// If the port cannot be read now, sending will find out.
	if err != nil || a.canTrap(&p) {
		owed.traps.Add(notice)
	}
}

// canTrap follows qib_send_trap, in which an adapter's port must be Active.
func (a *Agent) canTrap(p *hw.Port) bool {
	return p.LID != 0 && p.SMLID != 0 && (a.isSwitch() || p.State == attrs.Active)
}

// nextTrap writes end port n's next trap into p, if one is due.
func (a *Agent) nextTrap(n attrs.PortNum, p *hw.Packet) (bool, error) {
	queue := &a.backlogOf(n).traps
	if queue.Len() == 0 {
		return false, nil
	}
	port, err := a.dev.Port(n)
	if err != nil {
		return false, err
	}
	if !a.canTrap(&port) {
		queue.Clear()
		return false, nil
	}
	interval := traps.Interval(port.SubnetTimeout)
	notice, tid, due := queue.Next(a.now, interval)
	if !due {
		return false, nil
	}
	*p = hw.Packet{
		MAD:  newTrap(p.MAD, a.dialect.subnet, tid),
		SLID: port.LID, DLID: port.SMLID, SL: port.SMSL, PKey: attrs.DefaultPKey,
		Port: n, Resend: interval,
	}
	notice.SMP.MKey = a.showableKey(notice.SMP.MKey)
	if err := a.dialect.putTrap(a, p, notice, port); err != nil {
		return false, err
	}
	a.report(&Report{Kind: TrapSent, Port: n, Notice: notice})
	return true, nil
}

// newTrap writes a Trap(Notice) of class c, with no data, into a buffer.
func newTrap(buffer attrs.MAD, c *class, tid uint32) attrs.MAD {
	m := buffer[:attrs.MADSize]
	clear(m)
	m.SetBaseVersion(c.baseVersion)
	m.SetClass(c.id)
	m.SetClassVersion(c.version)
	m.SetMethod(attrs.MethodTrap)
	m.SetTID(uint64(tid))
	m.SetAttributeID(attrs.IDNotice)
	return m
}

// repressSMP ends the trap that r names, if r has the right key. See
// subn_handle_opa_trap_repress in hfi1.
func (a *Agent) repressSMP(r *request) error {
	verdict, err := a.checkMKey(r, r.end)
	if err != nil {
		return err
	}
	if verdict != mkey.Violation {
		a.repress(r, &a.backlogOf(r.end).traps)
	}
	return nil
}

// repress ends the trap of a queue that r names.
func (a *Agent) repress(r *request, queue *traps.Queue) {
	if r.id != attrs.IDNotice {
		return
	}
	// The kernel's MAD layer overwrites the upper half of a trap's TID.
	tid := uint32(r.packet.MAD.TID())
	if notice, ok := queue.Repress(tid); ok {
		a.report(&Report{Kind: TrapRepressed, Port: r.end, Notice: notice})
	}
}
