// Package perf is performance management, class 0x04, in both dialects. It
// answers from a device's hw.Counting, and like the agent that calls it, does
// no packet I/O and reads no clock.
package perf

import (
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Agent is the performance agent of one device. It is not safe for concurrent use.
type Agent struct {
	dev      hw.Device
	info     *hw.Info
	counting hw.Counting
	counters []hw.CounterInfo

	startAtZero bool // as the device promises

	// These stay nil until they are needed, which on a large bench is seldom.
	batch  *batch
	counts map[portCounter]count
	marks  map[portField]mark
	poller *poller
	sample *sample
}

// New returns the agent of a device, or nil if the device counts nothing. Every
// counter reads 0 at this moment.
func New(dev hw.Device, info *hw.Info) (*Agent, error) {
	counting, ok := hw.As[hw.Counting](dev)
	if !ok {
		return nil, nil
	}
	set := counting.CounterSet()
	if len(set.Counters) == 0 {
		return nil, nil
	}
	if err := set.Validate(); err != nil {
		return nil, err
	}
	a := &Agent{dev: dev, info: info, counting: counting, counters: set.Counters, startAtZero: set.StartAtZero}
	a.planPolls()
	a.Reset()
	return a, nil
}

// Refusal is an error status, and the field that earned it.
type Refusal struct {
	Status attrs.Status
	Field  string
}

func (r *Refusal) Error() string { return r.Status.String() + " " + r.Field }

var (
	errAttribute     = &Refusal{Status: attrs.StatusUnsupportedAttribute, Field: "AttributeID"}
	errModifier      = &Refusal{Status: attrs.StatusInvalidField, Field: "AttributeModifier"}
	errPortSelect    = &Refusal{Status: attrs.StatusInvalidField, Field: "PortSelect"}
	errCounterSelect = &Refusal{Status: attrs.StatusInvalidField, Field: "CounterSelect"}
)

// responseTime is ClassPortInfo's promise of about a second, as qib and hfi1 give it.
const responseTime = 18

// Answer replaces the attribute of a Get or Set that reached an end port with
// that of its reply. On Omni-Path that changes the length of p.MAD. The caller
// has checked the versions, and writes the reply's header. The error is a
// *Refusal or the device's.
func (a *Agent) Answer(now time.Duration, end attrs.PortNum, p *hw.Packet) error {
	if p.MAD.BaseVersion() == attrs.VersionSTL {
		return a.answerSTL(end, p)
	}
	return a.answerIB(now, end, p.MAD)
}

// Poll reads the narrow counters and advances a sample, if either is due.
func (a *Agent) Poll(now time.Duration) error {
	if err := a.pollCounters(now); err != nil {
		return err
	}
	return a.advanceSample(now)
}

// NextWake returns when Poll must next be called, or false if it need not be.
func (a *Agent) NextWake() (time.Duration, bool) {
	due, sampling := a.sampleDue()
	if a.poller == nil {
		return due, sampling
	}
	if sampling {
		return min(due, a.poller.due), true
	}
	return a.poller.due, true
}

// Reset forgets the counts, clears and sample of a device that is back at
// power-on. Every counter reads 0 again, even if the hardware has kept it.
func (a *Agent) Reset() {
	a.counts = nil
	a.marks = nil
	a.sample = nil
	if !a.startAtZero {
		a.startFromZero()
	}
}

// selectPort returns the port that a request numbers. An adapter reads 0 as the
// port that was asked.
func (a *Agent) selectPort(end, number attrs.PortNum) (attrs.PortNum, error) {
	if number == 0 {
		return end, nil
	}
	if !a.info.HasPort(number) {
		return 0, errPortSelect
	}
	return number, nil
}
