// Package agent is the Subnet Management Agent: it answers a manager's SMPs
// from a hw.Device, enforces M_Key, and turns the device's events into traps. It
// answers the management classes of QP 1 in the same way, a vendor's included.
// It speaks InfiniBand, or Omni-Path if the device does.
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
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/perf"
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
	// Classes are a vendor's own classes and attributes. The agent keeps the
	// slice and never changes it, so agents may share one.
	Classes []Class
	// Refuse, if set, injects faults. It is asked about each Get and Set that has
	// passed its key check, and about each segment of an Aggregate. A status other
	// than StatusOK becomes the answer, and nothing is applied. It is given
	// ClassSubnRouted for both classes of SMP.
	Refuse func(attrs.Class, attrs.ID) attrs.Status
}

// Agent serves one device. It is not safe for concurrent use.
type Agent struct {
	dev         hw.Device
	committer   hw.Committer   // nil if the device is none
	eventFailer hw.EventFailer // likewise
	perf        *perf.Agent    // nil if the device counts nothing
	info        hw.Info
	options     Options
	dialect     *dialect
	ends        []endPort
	caps        attrs.CapMask
	caps2       attrs.CapMask2

	nextEnd uint8 // where Poll starts, so that end ports take turns to send
	// localStateChange adds to the device's PortStateChange, which no command latches.
	localStateChange bool

	now     time.Duration // as the last Handle or Poll was told
	epoch   time.Time     // the zero of Serve's clock
	request request       // the MAD in hand; kept here so that it is not allocated
	vendor  *vendorCall   // likewise; nil until a vendor's attribute is asked for
	scratch []byte        // see buffer

	linkDrops []linkDrop // those that wait for a reply to leave, or for the device
	eventsDue earliest   // when to look for events that the last Poll left in the device

	retryAt time.Duration // timed work waits until then after a device error
	logAt   time.Duration // the next error may be logged then
}

// endPort is the little that the agent keeps for a port with a LID. A restart
// may lose all of it.
type endPort struct {
	guard      mkey.Guard
	service    service
	services   attrs.CapMask // from SetServices
	dropped    droppedMADs
	backlog    *backlog        // nil until it has something to keep
	congestion *congestionPort // likewise
}

// backlog is what an end port owes its subnet manager. On a large bench most
// ports never owe anything.
type backlog struct {
	traps   traps.Queue
	notices traps.Log
	undo    undo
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
		a.dialect = &omniPath
	}
	a.committer, _ = hw.As[hw.Committer](dev)
	a.eventFailer, _ = hw.As[hw.EventFailer](dev)
	a.ends = make([]endPort, a.info.EndPort(a.info.NumPorts)-a.info.FirstPort()+1)
	if err := a.survey(); err != nil {
		return nil, fmt.Errorf("device: %w", err)
	}
	if err := a.validateClasses(); err != nil {
		return nil, err
	}
	return a, nil
}

// survey picks the device up in whatever state it is in.
func (a *Agent) survey() error {
	if err := a.deriveCapabilities(); err != nil {
		return err
	}
	for i := range a.ends {
		p, err := a.dev.Port(a.endNum(i))
		if err != nil {
			continue // it is announced when it can be read
		}
		a.ends[i].service = service{announced: inService(&p), prefix: p.Prefix}
	}
	node, err := a.dev.Node()
	if err != nil {
		return err
	}
	// A link may have changed while no agent ran, or before its trap was repressed.
	if node.PortStateChange && a.isSwitch() {
		a.raise(0, traps.Notice{Trap: attrs.TrapLinkState})
	}
	a.perf, err = perf.New(a.dev, &a.info)
	return err
}

func (a *Agent) isSwitch() bool { return a.info.Type == attrs.Switch }

func (a *Agent) isOmniPath() bool { return a.info.Has(hw.OmniPath) }

// isEndPort reports whether port n has a LID and an M_Key of its own.
func (a *Agent) isEndPort(n attrs.PortNum) bool { return n == a.info.EndPort(n) }

// end returns the state of the end port that speaks for port n.
func (a *Agent) end(n attrs.PortNum) *endPort { return &a.ends[a.info.EndPort(n)-a.info.FirstPort()] }

// backlogOf returns the backlog of end port n, which it makes if there is none.
func (a *Agent) backlogOf(n attrs.PortNum) *backlog {
	end := a.end(n)
	if end.backlog == nil {
		end.backlog = new(backlog)
	}
	return end.backlog
}

// endNum returns the number of a.ends[i].
func (a *Agent) endNum(i int) attrs.PortNum { return a.info.FirstPort() + attrs.PortNum(i) }

// buffer returns room for a call of the device, until it is next asked for. A
// local array would escape to the heap at each call.
func (a *Agent) buffer(size int) []byte {
	if size > len(a.scratch) {
		a.scratch = make([]byte, max(size, blockSize))
	}
	return a.scratch[:size]
}

// commit makes the writes so far durable, on a device that batches them.
func (a *Agent) commit() error {
	if a.committer == nil {
		return nil
	}
	return a.committer.Commit()
}

// errorInterval paces both the retries and the log lines of a failing device.
const errorInterval = time.Second

// fail reports a device or transport error.
func (a *Agent) fail(err error) {
	a.report(&Report{Kind: Failed, Err: err})
	if a.now >= a.logAt {
		a.logAt = a.now + errorInterval
		a.options.Log.Error("device error", "err", err)
	}
}
