// Package agent is the Subnet Management Agent: it answers a manager's SMPs
// from a hw.Device, enforces M_Key, and turns the device's events into traps. It
// speaks InfiniBand, or Omni-Path if the device does.
//
// The core does no packet I/O and reads no clock. Its caller passes the time,
// as a duration since any fixed moment, and follows this loop, as
// [Agent.Serve] does:
//
//	for each packet:                     if a.Handle(now, p) { send(p) }
//	after it, an event, or at NextWake:  for a.Poll(now, p) { send(p) }
package agent

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/mkey"
	"github.com/smad/smad/traps"
)

// Options adjusts an agent. The zero value is a good default.
type Options struct {
	// GIDTraps sends traps 64 to 67 to the manager too, not only to Watch. A
	// manager normally raises them itself, and would report each twice.
	GIDTraps bool
	// Watch, if set, is told what the agent does. It must not call the agent.
	Watch func(Report)
	// Log gets device and transport errors, one a second at most. The default
	// is slog.Default().
	Log *slog.Logger
}

// Agent serves one device. It is not safe for concurrent use.
type Agent struct {
	dev     hw.Device
	info    hw.Info
	options Options
	dialect *dialect
	caps    attrs.CapMask
	caps2   attrs.CapMask2
	ends    []endPort

	request    request       // the SMP in hand; kept here so that it is not allocated
	afterReply []portCommand // links to drop once the reply has left
	scratch    []byte        // for Omni-Path's reads of the device, which would escape to the heap
	moreEvents bool          // the last Poll left events in the device

	retryAt time.Duration // timed work waits until then after a device error
	logAt   time.Duration // the next error may be logged then
}

// endPort is the little that the agent keeps for a port with a LID. A restart
// may lose all of it.
type endPort struct {
	guard     mkey.Guard
	traps     traps.Queue
	notices   traps.Log
	inService bool
}

// New returns the agent of a device, and changes nothing in it.
func New(dev hw.Device, options Options) (*Agent, error) {
	a := &Agent{dev: dev, info: dev.Info(), options: options, dialect: &infiniBand}
	if err := a.info.Validate(); err != nil {
		return nil, fmt.Errorf("device: %w", err)
	}
	if a.options.Log == nil {
		a.options.Log = slog.Default()
	}
	if a.isOmniPath() {
		a.dialect, a.scratch = &omniPath, make([]byte, len(stl.PortInfo{}))
	}
	a.ends = make([]endPort, max(a.info.EndPort(a.info.NumPorts), 1))
	if err := a.survey(); err != nil {
		return nil, fmt.Errorf("device: %w", err)
	}
	return a, nil
}

// survey picks the device up in whatever state it is in.
func (a *Agent) survey() error {
	var widths attrs.Width
	var speeds attrs.Speed
	for n := range a.info.Ports() {
		p, err := a.dev.Port(n)
		if err != nil {
			return err
		}
		widths |= p.WidthSupported
		speeds |= p.SpeedSupported
		if n == a.info.EndPort(n) {
			a.end(n).inService = inService(&p)
		}
	}
	a.caps, a.caps2 = capabilities(&a.info, widths, speeds)

	// A link may have changed while no agent ran, or before its trap was repressed.
	node, err := a.dev.Node()
	if err != nil || !node.PortStateChange || !a.isSwitch() {
		return err
	}
	return a.raise(0, traps.Notice{Trap: attrs.TrapLinkState})
}

func (a *Agent) isSwitch() bool { return a.info.Type == attrs.Switch }

func (a *Agent) isOmniPath() bool { return a.info.Has(hw.OmniPath) }

// end returns the state of the end port that speaks for port n.
func (a *Agent) end(n attrs.PortNum) *endPort { return &a.ends[a.info.EndPort(n)-a.info.FirstPort()] }

// endNum returns the number of a.ends[i].
func (a *Agent) endNum(i int) attrs.PortNum { return a.info.FirstPort() + attrs.PortNum(i) }

// errorInterval paces both the retries and the log lines of a failing device.
const errorInterval = time.Second

// fail reports a device or transport error.
func (a *Agent) fail(now time.Duration, err error) {
	a.report(&Report{Kind: Failed, Err: err})
	if now >= a.logAt {
		a.logAt = now + errorInterval
		a.options.Log.Error("device error", "err", err)
	}
}
