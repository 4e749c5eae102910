package madlayer

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
)

// mayLeave is the kernel's check of a directed-route SMP that a program writes.
// See handle_outgoing_dr_smp.
func (p *Port) mayLeave(m attrs.MAD) bool {
	if !m.Valid() {
		return false
	}
	if !directed.StartsDirected(m) {
		return true
	}
	if p.Number == 0 {
		return directed.InRange(m) // a switch can send by any port, and relay
	}
	hop, _ := directed.Next(m, directed.Node{NumPorts: hw.MaxPorts, Port: p.Number, Sends: true})
	return hop != directed.Discard
}

// isZeroHop reports whether m is an SMP between software on a port and that
// port itself. The kernel posts none to a queue pair, so it never waits for the
// response, and hands over any that comes. See local_completions.
func isZeroHop(m attrs.MAD) bool {
	return m.IsDirected() && m.HopCount() == 0 && directed.IsPure(m)
}

// IsLocalRequest reports whether m is a zero-hop request that a program has
// written to this layer. If nobody takes it, it gets no answer at all.
func (p *Port) IsLocalRequest(m attrs.MAD) bool {
	return m.Valid() && isZeroHop(m) && !isResponse(m) && p.agents[agentNumber(m)] != nil
}

// HasSMA reports whether a program has registered to be the port's Subnet
// Management Agent: it takes directed-route Sets but, unlike a manager, no traps.
func (p *Port) HasSMA() bool {
	for _, a := range p.servers {
		if a.class == attrs.ClassSubnDirected && a.takes(attrs.MethodSet) && !a.takes(attrs.MethodTrap) {
			return true
		}
	}
	return false
}
