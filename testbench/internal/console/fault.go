package console

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"net/netip"
	"slices"
	"strings"
	"time"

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

func (c *call) inject() error {
	n, p, err := c.target()
	if err != nil {
		return err
	}
	name := c.args.Word()
	e := hw.Event{Kind: events[strings.ToLower(name)]}
	switch {
	case e.Kind == 0:
		return fmt.Errorf("unknown event %q: want one of %s", name, eventNames())
	case e.Kind == hw.MulticastCreated || e.Kind == hw.MulticastDeleted:
		text := c.args.Word()
		gid, err := netip.ParseAddr(text)
		if err != nil || !gid.Is6() || !gid.IsMulticast() {
			return fmt.Errorf("%q is not a multicast GID, such as ff12:401b:ffff::1", text)
		}
		e.GID = gid.As16()
	case e.Kind == hw.FlowWatchdog && !n.IsSwitch():
		return fmt.Errorf("only a switch has a flow control watchdog, and %q is not one", n.ID)
	case p == nil && n.IsSwitch():
		return fmt.Errorf("say which port, as in %q[1]", n.ID)
	case e.Kind == hw.WidthDowngraded && !cmp.Or(p, n.DefaultPort()).CanLoseLane():
		return fmt.Errorf("only a trained Omni-Path link can lose a lane, and %v has none", cmp.Or(p, n.DefaultPort()))
	}
	if err := c.args.End(); err != nil {
		return err
	}
	cmp.Or(p, n.DefaultPort()).Inject(e)
	return nil
}

// attribute reads an attribute's number, or a subnet management attribute's name.
func (c *call) attribute() (attrs.ID, error) {
	if rest := c.args.Rest(); rest == "" || rest[0] <= '9' {
		id, err := c.args.Number("attribute", 0, math.MaxUint16)
		return attrs.ID(id), err
	}
	name := c.args.Word()
	nameOf := attrs.ClassSubnRouted.AttributeName
	if c.Fabric.Nodes[0].Info.Has(hw.OmniPath) {
		nameOf = attrs.ClassSubnRouted.STLAttributeName
	}
	for id := range attrs.ID(0x100) {
		if strings.EqualFold(nameOf(id), name) {
			return id, nil
		}
	}
	return 0, fmt.Errorf("unknown attribute %q: want a number, or a name such as PortInfo", name)
}

func (c *call) errorRate() error {
	ports, errPorts := c.ports()
	percent, err := c.args.Number("error rate", 0, 100)
	rate := fabric.ErrorRate{Percent: uint8(percent)}
	if err == nil && !c.args.Done() {
		rate.Attribute, err = c.attribute()
	}
	if err = cmp.Or(errPorts, err, c.args.End()); err != nil {
		return err
	}
	for _, p := range ports {
		p.SetErrors(rate)
	}
	return nil
}

func (c *call) performanceSet() error {
	p, errPort := c.port()
	name, text, _ := strings.Cut(c.args.Rest(), "=")
	c.args = lex.Cursor(text)
	value, err := c.args.Number("the value after =", 0, math.MaxUint64)
	if err = cmp.Or(errPort, err, c.args.End()); err != nil {
		return err
	}
	return c.Bench.SetCounter(p, strings.TrimSpace(name), value)
}

func (c *call) delay() error {
	n, errNode := c.node()
	d, err := c.duration(time.Hour)
	if err = cmp.Or(errNode, err, c.args.End()); err == nil {
		n.Delay(d)
	}
	return err
}

func (c *call) mute() error {
	n, err := c.node()
	word := strings.ToLower(c.args.Word())
	if err == nil && word != "on" && word != "off" {
		err = fmt.Errorf("want on or off, not %q", word)
	}
	if err = cmp.Or(err, c.args.End()); err == nil {
		n.Mute(word == "on")
	}
	return err
}

func (c *call) refuse() error {
	n, errNode := c.node()
	id, errID := c.attribute()
	status, err := c.args.Number("status code", 0, math.MaxInt16)
	if err = cmp.Or(errNode, errID, err, c.args.End()); err == nil {
		n.Refuse(id, attrs.Status(status))
	}
	return err
}
