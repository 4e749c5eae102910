package agent

import (
	"errors"
	"fmt"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// The methods in this file are for the node's own software. Like all of an
// Agent's they need its goroutine, which Serve's calls give. Call Poll afterwards.

// ControlPort enables or resets a port's link with hw.Poll, or disables it with
// hw.Disable. If that takes a switch's link down, the switch sets
// PortStateChange and sends trap 128, since the manager did not ask for it.
func (a *Agent) ControlPort(n attrs.PortNum, c hw.Command) error {
	if n == 0 || !a.info.HasPort(n) {
		return fmt.Errorf("port %d has no cable: the ports are 1 to %d", n, a.info.NumPorts)
	}
	if !c.DropsLink() {
		return errors.New("only a manager moves a port's logical state")
	}
	before, err := a.dev.Port(n)
	if err != nil {
		return err
	}
	if err := a.control(n, c); err != nil {
		return err
	}
	if before.State != attrs.Down {
		a.announceLocalLinkChange()
	}
	return a.commit()
}

// Describe gives the node a description, and sends trap 144 if it is a new one.
func (a *Agent) Describe(description attrs.NodeDescription) error {
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	if node.Description == description {
		return a.commit()
	}
	node.Description = description
	if err := a.dev.SetNode(node.NodeConfig); err != nil {
		return err
	}
	node, err = a.dev.Node()
	if err == nil && node.Description != description {
		return fmt.Errorf("the device keeps its description: %w", hw.ErrUnsupported)
	}
	a.raiseEverywhere(traps.Notice{Trap: attrs.TrapLocalChange, Changes: attrs.ChangedDescription})
	return errors.Join(err, a.commit())
}

// SetServices says which capability bits local software holds on an end port,
// such as attrs.CapIsSM while a manager runs there. They add to the device's
// own, and a change sends trap 144.
func (a *Agent) SetServices(n attrs.PortNum, services attrs.CapMask) error {
	if !a.info.HasPort(n) || !a.isEndPort(n) {
		return fmt.Errorf("port %d is not an end port", n)
	}
	if services&^hostCaps != 0 {
		return fmt.Errorf("%v is not for software to set", services&^hostCaps)
	}
	if end := a.end(n); end.services != services {
		end.services = services
		a.raise(n, traps.Notice{Trap: attrs.TrapLocalChange})
	}
	return nil
}

// Services returns what SetServices last set for the end port that speaks for port n.
func (a *Agent) Services(n attrs.PortNum) attrs.CapMask {
	if !a.info.HasPort(n) {
		return 0
	}
	return a.end(n).services
}

// SetGIDTraps changes Options.GIDTraps.
func (a *Agent) SetGIDTraps(on bool) { a.options.GIDTraps = on }

// SetWatch changes Options.Watch. An agent that has none spends nothing on reports.
func (a *Agent) SetWatch(watch func(Report)) { a.options.Watch = watch }

// Query answers a Get for the node's own driver, which needs no key and may ask
// in any port state. Nothing is reported. It turns m into the reply, which on
// Omni-Path needs a capacity of attrs.MaxMADSize, and returns that. It returns nil
// unless the answer is OK. Keys read as 0. Under Serve, which keeps the clock, pass 0 for now.
func (a *Agent) Query(now time.Duration, n attrs.PortNum, m attrs.MAD) attrs.MAD {
	if !m.Valid() || m.Method() != attrs.MethodGet || !a.info.HasPort(n) {
		return nil
	}
	a.now = max(a.now, now)
	c := a.findClass(m)
	if c == nil {
		return nil
	}
	p := &hw.Packet{MAD: m, Port: n, Local: true, PKey: attrs.DefaultPKey}
	r := a.newRequest(p, c)
	r.hideKey = true
	if err := a.serve(r); err != nil {
		return nil
	}
	p.MAD.Answer(attrs.StatusOK)
	return p.MAD
}
