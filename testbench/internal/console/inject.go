package console

import (
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/lex"
)

var events = map[string]hw.EventKind{
	"link-integrity":  hw.LinkIntegrity,
	"buffer-overrun":  hw.BufferOverrun,
	"flow-watchdog":   hw.FlowWatchdog,
	"mcast-create":    hw.MulticastCreated,
	"mcast-delete":    hw.MulticastDeleted,
	"width-downgrade": hw.WidthDowngraded,
}

func eventNames() string { return strings.Join(slices.Sorted(maps.Keys(events)), ", ") }

func init() {
	register(
		command{usage: `Inject "node"[port] EVENT`, effect: eventNames(), run: silent((*call).inject)},
		command{usage: `PerformanceSet "node"[port] ATTRIBUTE.FIELD=VALUE`, effect: "set a counter", run: silent((*call).performanceSet)},
	)
}

func (c *call) inject() error {
	n, p, err := c.target()
	if err != nil {
		return err
	}
	event, err := c.event()
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	if p == nil && n.IsSwitch() && !isAboutGroup(event.Kind) {
		return errWhichPort(n)
	}
	if p == nil {
		p = n.DefaultPort()
	}
	if err := checkEvent(p, event.Kind); err != nil {
		return err
	}
	p.Inject(event)
	return nil
}

func isAboutGroup(kind hw.EventKind) bool {
	return kind == hw.MulticastCreated || kind == hw.MulticastDeleted
}

func (c *call) event() (hw.Event, error) {
	name := c.args.Word()
	kind, known := events[strings.ToLower(name)]
	if !known {
		return hw.Event{}, fmt.Errorf("unknown event %q: want one of %s", name, eventNames())
	}
	if !isAboutGroup(kind) {
		return hw.Event{Kind: kind}, nil
	}
	gid, err := c.multicastGID()
	return hw.Event{Kind: kind, GID: gid}, err
}

func (c *call) multicastGID() (attrs.GID, error) {
	text := c.args.Word()
	gid, err := netip.ParseAddr(text)
	if err != nil || !gid.Is6() || !gid.IsMulticast() {
		return attrs.GID{}, fmt.Errorf("%q is not a multicast GID, such as ff12:401b:ffff::1", text)
	}
	return gid.As16(), nil
}

// checkEvent refuses an event that the port's hardware could not have.
func checkEvent(p *fabric.Port, kind hw.EventKind) error {
	if kind == hw.FlowWatchdog && !p.Node.IsSwitch() {
		return fmt.Errorf("only a switch has a flow control watchdog, and %q is not one", p.Node.ID)
	}
	if kind == hw.WidthDowngraded && !p.CanLoseLane() {
		return fmt.Errorf("only a trained Omni-Path link can lose a lane, and %v has none", p)
	}
	return nil
}

func (c *call) performanceSet() error {
	p, err := c.port()
	if err != nil {
		return err
	}
	name, text, _ := strings.Cut(c.args.Rest(), "=")
	c.args = lex.Cursor(text)
	value, err := c.lastNumber("the value after =", 0, math.MaxUint64)
	if err != nil {
		return err
	}
	return p.SetCounter(strings.TrimSpace(name), value)
}
