package agent

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
)

// step moves a directed-route SMP through this node, and addresses it if it
// must leave. sends says that it starts here, from local software or as a reply.
func (a *Agent) step(now time.Duration, p *hw.Packet, sends bool) directed.Hop {
	at := directed.Node{IsSwitch: a.isSwitch(), NumPorts: a.info.NumPorts, Port: p.Port, Sends: sends}
	hop, port := directed.Step(p.MAD, at)
	switch hop {
	case directed.ByPort:
		address(p, attrs.PermissiveLID, attrs.PermissiveLID, port)
	case directed.ByLID:
		return a.continueByLID(now, p)
	}
	return hop
}

// continueByLID sends p down the LID-routed part that follows a directed one.
func (a *Agent) continueByLID(now time.Duration, p *hw.Packet) directed.Hop {
	n := a.info.EndPort(p.Port)
	end, err := a.dev.Port(n)
	if err != nil {
		a.fail(now, err)
		return directed.Discard
	}
	to := directed.NextLID(p.MAD)
	if !to.IsUnicast() {
		return directed.Discard
	}
	address(p, end.LID, to, n)
	return directed.ByLID
}

// address makes p a packet for the wire.
func address(p *hw.Packet, from, to attrs.LID, port attrs.PortNum) {
	p.SLID = from
	p.DLID = to
	p.Port = port
	p.Local = false
}
