package agent

import (
	"errors"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/perf"
)

// ibPerformance is also Omni-Path's class for requests in InfiniBand's format.
// Package perf has the attributes of both classes.
var ibPerformance = class{
	id:          attrs.ClassPerformance,
	baseVersion: attrs.VersionIB,
	version:     attrs.VersionIB,
	dataOffset:  perf.IBDataOffset,
	has:         (*Agent).hasCounters,
	serve:       (*Agent).servePerformance,
}

var stlPerformance = class{
	id:          attrs.ClassPerformance,
	baseVersion: attrs.VersionSTL,
	version:     attrs.VersionSTL,
	dataOffset:  attrs.HeaderSize,
	has:         (*Agent).hasCounters,
	authorize:   (*Agent).checkManagementPartition,
	serve:       (*Agent).servePerformance,
}

func (a *Agent) hasCounters() bool { return a.perf != nil }

func (a *Agent) servePerformance(r *request) error {
	if row := a.findVendorAttribute(r); row != nil {
		return a.dispatch(r, row)
	}
	err := a.perf.Answer(a.now, r.end, r.packet)
	if refused, ok := errors.AsType[*perf.Refusal](err); ok {
		return r.refuse(refused.Status, refused.Field)
	}
	return err
}

// checkManagementPartition follows hfi1_pkey_validation_pma. Another node must
// ask in the management partition, and a limited member may not ask a full one.
func (a *Agent) checkManagementPartition(r *request) error {
	p := r.packet
	allowed := p.PKey == attrs.DefaultPKey || isLoopedBack(p)
	if p.PKey == attrs.LimitedPKey {
		keys, err := a.peekBlock(block{Table: hw.Table{Kind: hw.PKeys, Port: r.end}})
		if err != nil {
			return err
		}
		allowed = !holdsKey(keys, attrs.DefaultPKey)
	}
	if !allowed {
		a.reportDropped(p, "P_Key")
		return errSilence
	}
	return nil
}

// pollCounters does not wait after an error as other timed work does, since a
// counter would overflow meanwhile.
func (a *Agent) pollCounters() {
	if a.perf == nil {
		return
	}
	if err := a.perf.Poll(a.now); err != nil {
		a.fail(err)
	}
}

var errNoCounters = errors.New("the device has no counters")

// ReadCounters sets values[i] to counter which[i] of a port as managers see it:
// 64 bits wide, and since they last cleared it. One that the device lacks is 0.
func (a *Agent) ReadCounters(port attrs.PortNum, which []hw.Counter, values []uint64) error {
	if a.perf == nil {
		return errNoCounters
	}
	return a.perf.ReadCounters(port, which, values)
}

// SetCounter makes a counter of a port go on from a value, as a manager's clear
// makes it go on from 0, and returns what it showed before. The name is
// Attribute.Field, such as PortCounters.SymbolErrorCounter or, on Omni-Path,
// PortStatus.PortRcvErrors.
func (a *Agent) SetCounter(port attrs.PortNum, name string, value uint64) (uint64, error) {
	if a.perf == nil {
		return 0, errNoCounters
	}
	return a.perf.SetCounter(port, name, value)
}
