package daemon

import (
	"fmt"
	"slices"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/madlayer"
)

// hostPort is an end port as programs use it. It implements umadsock.Port.
type hostPort struct {
	host   *host
	number attrs.PortNum
	layer  *madlayer.Port // nil until a program opens the port

	watchers        []*func(reregister bool)
	changed         bool // the watchers are about to be told
	reregisterAsked bool // by the request in hand
	reregister      bool // the watchers are about to be told of that too
}

func (p *hostPort) Device() hw.Device           { return p.host.daemon.setup.Device }
func (p *hostPort) Number() attrs.PortNum       { return p.number }
func (p *hostPort) Attach(layer *madlayer.Port) { p.layer = layer }

// Send takes a MAD from a program.
func (p *hostPort) Send(from *hw.Packet) {
	packet := *from
	packet.Port = p.number
	isPermissive := packet.DLID == attrs.PermissiveLID
	switch {
	case isPermissive && packet.MAD.IsDirected():
		packet.Local = true // the agent takes the first step
	case isPermissive && p.host.info.Has(hw.OmniPath):
		packet.Local = true
		p.addressToSelf(&packet)
	default:
		packet.Local = p.ownsLID(packet.DLID)
	}
	if !packet.Local {
		p.check(p.host.Transport.Send(&packet))
		return
	}
	if len(p.host.toAgent) < maxToAgent {
		packet.MAD = slices.Clone(packet.MAD)
		p.host.toAgent = append(p.host.toAgent, packet)
	}
}

// addressToSelf is for Omni-Path's tools, which use the permissive LID to read the
// counters of their own port, whatever its state.
func (p *hostPort) addressToSelf(packet *hw.Packet) {
	state, err := p.Device().Port(p.number)
	p.check(err)
	packet.SLID = state.LID
	packet.DLID = state.LID
}

// deliver reports whether a program took a packet that the agent sends. A trap
// for a manager on this very port need not go round through the device.
func (p *hostPort) deliver(packet *hw.Packet) bool {
	if p.layer == nil {
		return false
	}
	isOwnTrap := packet.MAD.Method() == attrs.MethodTrap && p.ownsLID(packet.DLID)
	return (packet.Local || isOwnTrap) && p.layer.Deliver(packet)
}

func (p *hostPort) ownsLID(lid attrs.LID) bool {
	state, err := p.Device().Port(p.number)
	return err == nil && state.OwnsLID(lid)
}

// check reports a program's failure. The log has it only at the debug level,
// since the program decides how many there are, and sees its own time-outs.
func (p *hostPort) check(err error) {
	if err != nil {
		p.host.daemon.report(agent.Report{Kind: agent.Failed, Port: p.number, Err: fmt.Errorf("for a local program: %w", err)})
	}
}

func (p *hostPort) SetSM(on bool) {
	var services attrs.CapMask
	if on {
		services = attrs.CapIsSM
	}
	p.check(p.host.daemon.agent.SetServices(p.number, services))
}

func (p *hostPort) Query(get attrs.MAD) attrs.MAD {
	reply := append(make(attrs.MAD, 0, attrs.MaxMADSize), get...)
	return p.host.daemon.agent.Query(0, p.number, reply)
}

func (p *hostPort) Watch(fn func(reregister bool)) (stop func()) {
	p.watchers = append(p.watchers, &fn)
	return func() {
		p.watchers = slices.DeleteFunc(p.watchers, func(other *func(bool)) bool { return other == &fn })
	}
}

// noteRequest sees each SMP before the agent turns it into its reply.
func (p *hostPort) noteRequest(m attrs.MAD) {
	p.reregisterAsked = len(p.watchers) > 0 && asksToReregister(m)
}

func asksToReregister(m attrs.MAD) bool {
	if !m.Valid() || !m.Class().IsSMP() || m.Method() != attrs.MethodSet || m.AttributeID() != attrs.IDPortInfo {
		return false
	}
	if m.BaseVersion() == attrs.VersionSTL {
		var info stl.PortInfo
		copy(info[:], m.Data())
		return info.ClientReregister()
	}
	return (*attrs.PortInfo)(m.Data()).ClientReregister()
}

// noteReport has the watchers told, once the agent is free, if the port may have changed.
func (p *hostPort) noteReport(r *agent.Report) {
	isSet := r.Kind == agent.Answered && r.Method == attrs.MethodSet && r.Class.IsSMP()
	mayChange := isSet || r.Kind == agent.StateChanged || r.Kind == agent.TrapRaised
	if !mayChange || len(p.watchers) == 0 {
		return
	}
	if isSet && p.reregisterAsked {
		p.reregister = true
		p.reregisterAsked = false
	}
	if !p.changed {
		p.changed = true
		p.host.After(0, p.tellWatchers)
	}
}

func (p *hostPort) tellWatchers() {
	reregister := p.reregister
	p.reregister = false
	p.changed = false
	for _, fn := range slices.Clone(p.watchers) {
		(*fn)(reregister)
	}
}
