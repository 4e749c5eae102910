package agent

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
	"github.com/smad/smad/traps"
)

// raise records a notice at end port n, and queues its trap if there is a
// manager to send it to.
func (a *Agent) raise(n attrs.PortNum, notice traps.Notice) error {
	a.report(&Report{Kind: TrapRaised, Port: n, Notice: notice})
	if notice.Trap.Type() == attrs.NoticeSubnetManagement && !a.options.GIDTraps {
		return nil
	}
	end := a.end(n)
	end.notices.Add(notice)
	// If the port cannot be read now, sending will find out.
	p, err := a.dev.Port(n)
	if err != nil || a.canTrap(&p) {
		end.traps.Add(notice)
	}
	return err
}

func (a *Agent) canTrap(p *hw.Port) bool {
	return p.LID != 0 && p.SMLID != 0 && (a.isSwitch() || p.State == attrs.Active)
}

// nextTrap writes end port n's next trap into p, if one is due.
func (a *Agent) nextTrap(now time.Duration, n attrs.PortNum, p *hw.Packet) (bool, error) {
	queue := &a.end(n).traps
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
	notice, tid, due := queue.Next(now, interval)
	if !due {
		return false, nil
	}
	*p = hw.Packet{MAD: p.MAD[:attrs.MADSize], SLID: port.LID, DLID: port.SMLID, SL: port.SMSL, PKey: attrs.DefaultPKey, Port: n, Resend: interval}
	m := p.MAD
	clear(m)
	m.SetBaseVersion(a.dialect.version)
	m.SetClass(attrs.ClassSubnRouted)
	m.SetClassVersion(a.dialect.version)
	m.SetMethod(attrs.MethodTrap)
	m.SetTID(uint64(tid))
	m.SetAttributeID(attrs.IDNotice)
	if err := a.dialect.trap(a, p, notice, port); err != nil {
		return false, err
	}
	a.report(&Report{Kind: TrapSent, Port: n, Notice: notice})
	return true, nil
}

// repress ends the trap that p names, if p has the right key.
func (a *Agent) repress(now time.Duration, p *hw.Packet) error {
	m, n := p.MAD, a.info.EndPort(p.Port)
	if m.ClassVersion() != m.BaseVersion() {
		return nil
	}
	verdict, err := a.checkKey(now, n, p)
	if err != nil || verdict == mkey.Violation || m.AttributeID() != attrs.IDNotice {
		return err
	}
	// The kernel's MAD layer overwrites the upper half of a trap's TID.
	if notice, ok := a.end(n).traps.Repress(uint32(m.TID())); ok {
		a.report(&Report{Kind: TrapRepressed, Port: n, Notice: notice})
	}
	return nil
}
