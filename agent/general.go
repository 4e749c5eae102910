package agent

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// droppedMADs counts what the agent has dropped on an end port's QP 1. The two
// violation counts add to the device's own, and stop at 0xffff.
type droppedMADs struct {
	badPKeys uint16
	badQKeys uint16
}

// handleGeneral takes a MAD that reached QP 1, the general services interface.
func (a *Agent) handleGeneral(p *hw.Packet) bool {
	replyKey, admitted := a.admitGeneral(p)
	if !admitted {
		return false
	}
	m := p.MAD
	c := a.findClass(m)
	switch {
	case c == nil:
		return a.passUp(p)
	case m.Method() == attrs.MethodTrapRepress && c.repress != nil:
		a.takeRepress(p, c)
		return false
	case !expectsReply(m.Method()):
		return a.passUp(p)
	}
	if !a.answer(p, c) {
		return false
	}
	if m.Method() == attrs.MethodGetResp {
		p.PKey = replyKey
	}
	return true
}

// admitGeneral applies the rules of QP 1, and returns the end port's own P_Key for
// the packet's partition. Linux's qib checks the Q_Key in qib_ud_rcv, and leaves
// the P_Key of this QP to the chip.
func (a *Agent) admitGeneral(p *hw.Packet) (attrs.PKey, bool) {
	if p.HopsDone {
		return p.PKey, true // the kernel that steps the hops has applied them too
	}
	n := a.info.EndPort(p.Port)
	port, err := a.dev.Port(n)
	if err != nil {
		a.fail(err)
		return 0, false
	}
	// What the port's own software sends to it needs no link.
	loopedBack := isLoopedBack(p)
	if !a.carriesData(n, &port) && !loopedBack {
		a.reportDropped(p, "PortState")
		return 0, false
	}
	offered := p.PKey
	if loopedBack {
		offered |= attrs.FullMember // two limited members may not talk, but a port may to itself
	}
	key, err := a.findPKey(n, offered)
	if err != nil {
		a.fail(err)
		return 0, false
	}
	dropped := &a.end(n).dropped
	switch {
	case key == 0:
		dropped.badPKeys = addViolations(dropped.badPKeys, 1)
		a.reportDropped(p, "P_Key")
		a.onBadPKey(n, badPacket(p))
		return 0, false
	case p.QKey != attrs.GeneralQKey:
		dropped.badQKeys = addViolations(dropped.badQKeys, 1)
		a.reportDropped(p, "Q_Key")
		a.onBadQKey(n, badPacket(p))
		return 0, false
	}
	return key, true
}

// isLoopedBack reports whether p is from the end port that it has reached.
func isLoopedBack(p *hw.Packet) bool { return p.Local || p.SLID == p.DLID }

// carriesData reports whether end port n, whose state is p, takes more than SMPs.
func (a *Agent) carriesData(n attrs.PortNum, p *hw.Port) bool {
	return p.State == attrs.Active || !a.info.HasLink(n)
}

// findPKey returns the entry of end port n's table that admits a key, or 0.
func (a *Agent) findPKey(n attrs.PortNum, offered attrs.PKey) (attrs.PKey, error) {
	table := hw.Table{Kind: hw.PKeys, Port: n}
	for number := range a.blocks(table) {
		keys, err := a.peekBlock(block{Table: table, number: uint32(number)})
		if err != nil {
			return 0, err
		}
		for key := range eachPKey(keys) {
			if key.Admits(offered) {
				return key, nil
			}
		}
	}
	return 0, nil
}

// eachPKey yields the entries of a part of a P_Key table.
func eachPKey(keys []byte) iter.Seq[attrs.PKey] {
	return func(yield func(attrs.PKey) bool) {
		for i := 0; i < len(keys); i += 2 {
			if !yield(attrs.PKey(binary.BigEndian.Uint16(keys[i:]))) {
				return
			}
		}
	}
}

// generalQP is the queue pair of every management class but the SMPs.
const generalQP attrs.QP = 1

func badPacket(p *hw.Packet) hw.BadPacket {
	return hw.BadPacket{
		SLID: p.SLID, DLID: p.DLID, SourceQP: p.QP, DestQP: generalQP,
		QKey: p.QKey, PKey: p.PKey, SL: p.SL,
	}
}

// addViolations adds to a count that stops at 0xffff.
func addViolations(count, more uint16) uint16 {
	return count + min(more, math.MaxUint16-count)
}
