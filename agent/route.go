package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
)

// step moves a directed-route SMP through this node, and addresses it if it
// must leave. sends says that it starts here, from local software or as a reply.
func (a *Agent) step(p *hw.Packet, sends bool) directed.Hop {
	at := directed.Node{IsSwitch: a.isSwitch(), NumPorts: a.info.NumPorts, Port: p.Port, Sends: sends}
	hop, port := directed.Step(p.MAD, at)
	switch hop {
	case directed.ByPort:
		address(p, attrs.PermissiveLID, attrs.PermissiveLID, port)
	case directed.ByLID:
		return a.continueByLID(p)
	}
	return hop
}

// continueByLID sends p down the LID-routed part that follows a directed one.
func (a *Agent) continueByLID(p *hw.Packet) directed.Hop {
	n := a.info.EndPort(p.Port)
	end, err := a.dev.Port(n)
	if err != nil {
		a.fail(err)
		return directed.Discard
	}
	to := directed.NextLID(p.MAD)
	if !a.isUnicast(to) {
		return directed.Discard
	}
	address(p, end.LID, to, n)
	return directed.ByLID
}

// isUnicast reports whether a LID can name one port of this node's fabric.
func (a *Agent) isUnicast(lid attrs.LID) bool {
	if a.isOmniPath() {
		return isSTLUnicast(lid)
	}
	return lid.IsUnicast()
}

// address makes p a packet for the wire.
func address(p *hw.Packet, from, to attrs.LID, port attrs.PortNum) {
	p.SLID = from
	p.DLID = to
	p.Port = port
	p.Local = false
}

// mayReplyThrough reports whether the reply to p may need the link of port n.
func (a *Agent) mayReplyThrough(p *hw.Packet, n attrs.PortNum) (bool, error) {
	m := p.MAD
	switch {
	case p.Local || n == 0:
		return false, nil
	case !m.IsDirected() || m.DrDLID() != attrs.PermissiveLID:
		return a.mayRouteThrough(p, p.SLID, n)
	case m.HopCount() > 0:
		// A kernel that steps the hops may give a switch's port 0 as the arrival port.
		arrival := attrs.PortNum(m.ReturnPath()[min(m.HopCount(), attrs.MaxHops)])
		return n == p.Port || n == arrival, nil
	case m.DrSLID() != attrs.PermissiveLID:
		return a.mayRouteThrough(p, m.DrSLID(), n)
	}
	return false, nil // a route of no hops
}

// mayRouteThrough reports whether a reply that goes by LID may leave by port n.
func (a *Agent) mayRouteThrough(p *hw.Packet, to attrs.LID, n attrs.PortNum) (bool, error) {
	if n == p.Port || !a.isSwitch() {
		return n == p.Port, nil
	}
	if uint32(to) >= a.info.LinearCap {
		return true, nil // the switch has some other table
	}
	entry := a.buffer(1)
	if err := a.dev.ReadTable(hw.Table{Kind: hw.Linear}, int(to), entry); err != nil {
		return false, err
	}
	return attrs.PortNum(entry[0]) == n, nil
}
