package agent

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

type portCommand struct {
	port    attrs.PortNum
	command hw.Command
}

// changeState asks port n for a new state. If that drops a link that the reply
// may need, it waits for Poll.
func (a *Agent) changeState(r *request, n attrs.PortNum, c hw.Command) error {
	if c.DropsLink() && n != 0 && mayReplyThrough(r.packet, n) {
		// One entry a port, even if the caller never polls.
		for i := range a.afterReply {
			if a.afterReply[i].port == n {
				a.afterReply[i].command = c
				return nil
			}
		}
		a.afterReply = append(a.afterReply, portCommand{n, c})
		return nil
	}
	return a.control(n, c)
}

func mayReplyThrough(p *hw.Packet, n attrs.PortNum) bool {
	m := p.MAD
	purelyDirected := m.IsDirected() && m.DrSLID() == attrs.PermissiveLID && m.DrDLID() == attrs.PermissiveLID
	return !p.Local && (!purelyDirected || n == p.Port)
}

func (a *Agent) control(n attrs.PortNum, c hw.Command) error {
	if err := a.dev.Control(n, c); err != nil {
		return err
	}
	return a.stateChanged(n)
}

// controlAll gives port n those of the commands that are not 0. None may change its state.
func (a *Agent) controlAll(n attrs.PortNum, commands ...hw.Command) error {
	for _, c := range commands {
		if c != 0 {
			if err := a.dev.Control(n, c); err != nil {
				return err
			}
		}
	}
	return nil
}

// stateChanged follows up a change in a port's state, whoever made it.
func (a *Agent) stateChanged(n attrs.PortNum) error {
	p, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	a.report(&Report{Kind: StateChanged, Port: n, State: p.State, Phys: p.Phys})
	return a.updateService(n, &p)
}

// portAfterReply reads port n as it will be once the reply has left.
func (a *Agent) portAfterReply(n attrs.PortNum) (hw.Port, error) {
	p, err := a.dev.Port(n)
	for _, c := range a.afterReply {
		if c.port == n {
			p.Apply(c.command)
		}
	}
	return p, err
}
