package agent

import (
	"errors"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
)

// Handle takes a MAD that reached this node's QP 0 or QP 1, or a directed-route
// SMP that local software wants sent. It reports whether p now holds something
// to send: the reply, the same SMP for its next hop, or, with p.Local set, a MAD
// for local software. Call Poll once that has left.
func (a *Agent) Handle(now time.Duration, p *hw.Packet) bool {
	a.now = now
	if !a.accepts(p) {
		return false
	}
	if p.MAD.Class().IsSMP() {
		return a.handleSMP(p)
	}
	return a.handleGeneral(p)
}

// accepts reports whether p is well formed, and addressed as its class must be.
func (a *Agent) accepts(p *hw.Packet) bool {
	m := p.MAD
	switch {
	case !m.Valid() || !a.info.HasPort(p.Port):
		return false
	case m.BaseVersion() == attrs.VersionSTL && !a.isOmniPath():
		return false
	case m.IsDirected():
		return true
	}
	return p.SLID != attrs.PermissiveLID && p.DLID != attrs.PermissiveLID
}

// handleSMP follows the order of process_subn in qib.
func (a *Agent) handleSMP(p *hw.Packet) bool {
	m := p.MAD
	if m.IsDirected() && !p.HopsDone {
		hop := a.step(p, p.Local)
		if hop != directed.Here {
			return hop != directed.Discard
		}
	}
	method := m.Method()
	switch {
	case m.Returning(), method == attrs.MethodGetResp, method == attrs.MethodTrap:
		return a.passUp(p)
	case a.isOmniPath() && !hasManagementKey(p):
		return false
	case method == attrs.MethodTrapRepress:
		a.takeRepress(p, a.dialect.smpClass(m))
		return false
	case !expectsReply(method):
		return false
	}
	if !a.answer(p, a.dialect.smpClass(m)) {
		return false
	}
	if a.isOmniPath() && m.Method() == attrs.MethodGetResp {
		p.PKey = a.sendingKey(a.info.EndPort(p.Port))
	}
	return true
}

// expectsReply reports whether an agent answers a method, if only to say that it does not know it.
func expectsReply(method attrs.Method) bool {
	switch method {
	case attrs.MethodSend, attrs.MethodReport, attrs.MethodTrap:
		return false
	}
	return !method.IsResponse()
}

// passUp addresses p to local software. A transport that steps hops itself has
// already offered it there.
func (a *Agent) passUp(p *hw.Packet) bool {
	p.Local = true
	p.Port = a.info.EndPort(p.Port)
	return !p.HopsDone
}

// newRequest makes p the request in hand.
func (a *Agent) newRequest(p *hw.Packet, c *class) *request {
	m := p.MAD
	// The fields are stored one by one: a struct literal is built and then copied,
	// which stalls the processor for a fifth of the time of a Get.
	r := &a.request
	*r = request{}
	r.packet = p
	r.class = c
	r.id = m.AttributeID()
	r.modifier = m.Modifier()
	r.end = a.info.EndPort(p.Port)
	r.isSet = m.Method() == attrs.MethodSet
	if c.id.IsSMP() {
		r.data = m.Data()
	} else {
		r.data = m[min(c.dataOffset, len(m)):]
	}
	return r
}

// answer turns a request of class c into its reply, and reports whether p is to be sent.
func (a *Agent) answer(p *hw.Packet, c *class) bool {
	r := a.newRequest(p, c)
	err := a.admit(r)
	if err == nil {
		err = a.serve(r)
	} else {
		clear(r.data)
	}
	var outcome refusal
	if err != nil {
		switch {
		case errors.Is(err, errSilence):
			return false
		case errors.Is(err, errForSoftware):
			return a.passUp(p)
		}
		outcome = a.errorOutcome(r, err)
	}
	a.reportRequest(Answered, p, outcome, r.vendorName)
	p.MAD.Answer(outcome.status)
	return a.turnBack(p)
}

// serve answers a request that has been admitted.
func (a *Agent) serve(r *request) error {
	if r.class.serve != nil {
		return r.class.serve(a, r)
	}
	return a.dispatch(r, a.find(r))
}

// admit checks the class version, the method and the class's key.
func (a *Agent) admit(r *request) error {
	m := r.packet.MAD
	knownMethod := r.isSet || m.Method() == attrs.MethodGet
	rightVersion := m.ClassVersion() == r.class.version
	switch {
	case !rightVersion && !knownMethod:
		return errSilence
	case !rightVersion:
		return errVersion
	case !knownMethod:
		return errMethod
	}
	if r.class.authorize != nil {
		if err := r.class.authorize(a, r); err != nil {
			return err
		}
	}
	return a.injectedFault(r)
}

// errorOutcome returns the status for a handler's error. A device that has
// failed earns Busy, after which the manager's retry must find the way in open.
func (a *Agent) errorOutcome(r *request, err error) refusal {
	if refused := asRefusal(err); refused != nil {
		return *refused
	}
	a.fail(err)
	a.undoAccessChange(r)
	if !r.keepData {
		clear(r.data)
	}
	return refusal{status: attrs.StatusBusy}
}

// takeRepress gives a TrapRepress to its class. It is never answered.
func (a *Agent) takeRepress(p *hw.Packet, c *class) {
	if p.MAD.ClassVersion() != c.version {
		return
	}
	if err := c.repress(a, a.newRequest(p, c)); err != nil {
		a.fail(err)
	}
}

// turnBack addresses a reply to where its request came from.
func (a *Agent) turnBack(p *hw.Packet) bool {
	if p.MAD.IsDirected() && !p.HopsDone && directed.StartsDirected(p.MAD) {
		hop := a.step(p, true)
		if hop == directed.Here {
			return a.passUp(p)
		}
		return hop != directed.Discard
	}
	p.SLID, p.DLID = p.DLID, p.SLID
	p.Port = a.info.EndPort(p.Port)
	return true
}
