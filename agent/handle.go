package agent

import (
	"errors"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/directed"
)

// Handle takes an SMP that reached this node's QP 0, or a directed-route SMP
// that local software wants sent. It reports whether p now holds something to
// send: the reply, the same SMP for its next hop, or, with p.Local set, an SMP
// for local software. Call Poll once that has left.
func (a *Agent) Handle(now time.Duration, p *hw.Packet) bool {
	if !a.accepts(p) {
		return false
	}
	m := p.MAD
	if m.IsDirected() && !p.HopsDone {
		if next := a.step(now, p, p.Local); next != directed.Here {
			return next != directed.Discard
		}
	}
	switch method := m.Method(); {
	case m.Returning(), method == attrs.MethodGetResp, method == attrs.MethodTrap:
		return a.passUp(p)
	case a.isOmniPath() && !hasManagementKey(p):
		return false
	case method == attrs.MethodTrapRepress:
		if err := a.repress(now, p); err != nil {
			a.fail(now, err)
		}
		return false
	case method == attrs.MethodSend, method == attrs.MethodReport, method.IsResponse():
		return false
	}
	return a.answer(now, p)
}

func (a *Agent) accepts(p *hw.Packet) bool {
	m := p.MAD
	if !m.Valid() || m.BaseVersion() == attrs.VersionSTL && !a.isOmniPath() || !a.info.HasPort(p.Port) {
		return false
	}
	return m.IsDirected() ||
		m.Class() == attrs.ClassSubnRouted && p.SLID != attrs.PermissiveLID && p.DLID != attrs.PermissiveLID
}

// passUp addresses p to local software. A transport that steps hops itself has
// already offered it there.
func (a *Agent) passUp(p *hw.Packet) bool {
	p.Local, p.Port = true, a.info.EndPort(p.Port)
	return !p.HopsDone
}

// answer turns a request into its reply.
func (a *Agent) answer(now time.Duration, p *hw.Packet) bool {
	m := p.MAD
	r := &a.request
	// These are filled in place and early: copying a struct just after its small
	// fields were stored stalls the processor, which costs a fifth of a Get.
	var outcome Report
	outcome.Kind, outcome.Port, outcome.Method, outcome.Attribute, outcome.Modifier = Answered, p.Port, m.Method(), m.AttributeID(), m.Modifier()
	*r = request{}
	r.packet, r.end, r.isSet, r.modifier, r.data = p, a.info.EndPort(p.Port), m.Method() == attrs.MethodSet, m.Modifier(), m.Data()

	err := a.admit(now, r)
	if err == nil {
		err = a.dialect.serve(a, r)
	} else {
		clear(r.data)
	}
	switch {
	case err == nil:
	case isRefusal(err):
		refused, _ := errors.AsType[refusal](err)
		outcome.Status, outcome.Field = refused.status, refused.field
	case errors.Is(err, errSilence):
		return false
	case errors.Is(err, errForManager):
		return a.passUp(p)
	default:
		a.fail(now, err)
		clear(r.data)
		outcome.Status = attrs.StatusBusy
	}
	a.report(&outcome)
	m.Answer(outcome.Status)
	if a.isOmniPath() {
		p.PKey = a.sendingKey(r.end)
	}
	return a.turnBack(now, p)
}

// admit checks the class version, the M_Key and the method.
func (a *Agent) admit(now time.Duration, r *request) error {
	m := r.packet.MAD
	known := r.isSet || m.Method() == attrs.MethodGet
	switch rightVersion := m.ClassVersion() == m.BaseVersion(); {
	case !rightVersion && !known:
		return errSilence
	case !rightVersion:
		return errVersion
	case !known:
		return errMethod
	}
	return a.authorize(now, r)
}

// turnBack addresses a reply to where its request came from.
func (a *Agent) turnBack(now time.Duration, p *hw.Packet) bool {
	if m := p.MAD; m.IsDirected() && !p.HopsDone && m.DrDLID() == attrs.PermissiveLID {
		next := a.step(now, p, true)
		if next == directed.Here {
			return a.passUp(p)
		}
		return next != directed.Discard
	}
	p.SLID, p.DLID, p.Port = p.DLID, p.SLID, a.info.EndPort(p.Port)
	return true
}
