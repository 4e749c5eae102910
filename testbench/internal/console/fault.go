package console

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
)

func init() {
	register(
		command{usage: `Error "node"[port] PERCENT [ATTRIBUTE]`, effect: "lose that share of packets", run: silent((*call).errorRate)},
		command{usage: `Delay "node" DURATION`, effect: "make the agent slow, such as 300ms; 0 ends it", run: silent((*call).delay)},
		command{usage: `Mute "node" on|off`, effect: "make the agent silent", run: silent((*call).mute)},
		command{usage: `Status "node" ATTRIBUTE CODE`, effect: "make the agent refuse an attribute; 0 ends it", run: silent((*call).refuse)},
	)
}

const (
	maxDelay = time.Hour
	// namedAttributes bounds the search for an attribute's name. Higher numbers are vendors'.
	namedAttributes attrs.ID = 0x100
)

// attribute reads an attribute's number, or a subnet management attribute's name.
func (c *call) attribute() (attrs.ID, error) {
	if c.args.Done() || c.args.AtDigit() {
		id, err := c.args.Number("attribute", 0, math.MaxUint16)
		return attrs.ID(id), err
	}
	name := c.args.Word()
	nameOf := attrs.ClassSubnRouted.AttributeName
	if c.isOmniPath() {
		nameOf = attrs.ClassSubnRouted.STLAttributeName
	}
	for id := range namedAttributes {
		if strings.EqualFold(nameOf(id), name) {
			return id, nil
		}
	}
	return 0, fmt.Errorf("unknown attribute %q: want a number, or a name such as PortInfo", name)
}

func (c *call) isOmniPath() (is bool) {
	c.locked(func() { is = len(c.Fabric.Nodes) > 0 && c.Fabric.Nodes[0].Info.Has(hw.OmniPath) })
	return is
}

func (c *call) errorRate() error {
	ports, err := c.ports()
	if err != nil {
		return err
	}
	percent, err := c.args.Number("error rate", 0, 100)
	if err != nil {
		return err
	}
	rate := fabric.ErrorRate{Percent: uint8(percent)}
	if !c.args.Done() {
		rate.Attribute, err = c.attribute()
		if err != nil {
			return err
		}
	}
	if err := c.args.End(); err != nil {
		return err
	}
	for _, p := range ports {
		p.SetErrors(rate)
	}
	return nil
}

func (c *call) delay() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	d, err := c.duration(maxDelay)
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	n.Delay(fabric.AnyClass, d)
	return nil
}

func (c *call) mute() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	on, err := c.onOrOff()
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	n.Mute(fabric.AnyClass, on)
	return nil
}

func (c *call) onOrOff() (bool, error) {
	word := strings.ToLower(c.args.Word())
	if word != "on" && word != "off" {
		return false, fmt.Errorf("want on or off, not %q", word)
	}
	return word == "on", nil
}

func (c *call) refuse() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	id, err := c.attribute()
	if err != nil {
		return err
	}
	status, err := c.lastNumber("status code", 0, math.MaxInt16)
	if err != nil {
		return err
	}
	n.Refuse(fabric.AnyClass, id, attrs.Status(status))
	return nil
}
