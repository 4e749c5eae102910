package console

import (
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/lex"
	"github.com/smad/smad/testbench/internal/mellanox"
)

func init() {
	register(
		command{usage: `Error "node"[port] PERCENT [ATTRIBUTE] [class=C]`, effect: "lose that share of packets", run: silent((*call).errorRate)},
		command{usage: `Delay "node" DURATION [class=C]`, effect: "make the agent slow, such as 300ms; 0 ends it", run: silent((*call).delay)},
		command{usage: `Mute "node" on|off [class=C]`, effect: "make the agent silent", run: silent((*call).mute)},
		command{usage: `Status "node" ATTRIBUTE CODE [class=C]`, effect: "make the agent refuse an attribute; 0 ends it", run: silent((*call).refuse)},
	)
}

const (
	maxDelay = time.Hour
	// namedAttributes bounds the search for an attribute's name. Higher numbers are vendors'.
	namedAttributes attrs.ID = 0x100
)

var classNames = map[string]attrs.Class{
	"smp":         attrs.ClassSubnRouted,
	"subn":        attrs.ClassSubnRouted,
	"perf":        attrs.ClassPerformance,
	"performance": attrs.ClassPerformance,
	"cc":          attrs.ClassCongestion,
	"congestion":  attrs.ClassCongestion,
	"mellanox":    mellanox.Class,
}

// classOption ends a line, but for a comment. It is read first, because it
// says what an attribute's name means.
var classOption = regexp.MustCompile(`(?i)^([^#]*?)(?:^|\s)class\s*=\s*([^\s#]*)\s*(?:#.*)?$`)

// takeClass removes class=C from the end of the line. Without it, it returns fabric.AnyClass.
func (c *call) takeClass() (attrs.Class, error) {
	match := classOption.FindStringSubmatch(c.args.Rest())
	if match == nil {
		return fabric.AnyClass, nil
	}
	c.args = lex.Cursor(match[1])
	if class, known := classNames[strings.ToLower(match[2])]; known {
		return class, nil
	}
	digits := lex.Cursor(match[2])
	class, err := digits.Number("class", 1, math.MaxUint8)
	if err != nil || !digits.Done() {
		return 0, fmt.Errorf("unknown class %q: want smp, perf, cc, mellanox, or a number from 1 to 255", match[2])
	}
	return attrs.Class(class), nil
}

// attribute reads an attribute's number, or its name in a class. For
// fabric.AnyClass the name is one of subnet management's.
func (c *call) attribute(class attrs.Class) (attrs.ID, error) {
	if c.args.Done() || c.args.AtDigit() {
		id, err := c.args.Number("attribute", 0, math.MaxUint16)
		return attrs.ID(id), err
	}
	if class == fabric.AnyClass {
		class = attrs.ClassSubnRouted
	}
	name := c.args.Word()
	nameOf := class.AttributeName
	if c.isOmniPath() {
		nameOf = class.STLAttributeName
	}
	for id := range namedAttributes {
		if strings.EqualFold(nameOf(id), name) {
			return id, nil
		}
	}
	return 0, fmt.Errorf("unknown attribute %q of class %v: want a number, or a name as the trace shows it", name, class)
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
	class, err := c.takeClass()
	if err != nil {
		return err
	}
	percent, err := c.args.Number("error rate", 0, 100)
	if err != nil {
		return err
	}
	rate := fabric.ErrorRate{Percent: uint8(percent), Class: class}
	if !c.args.Done() {
		rate.Attribute, err = c.attribute(class)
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
	class, err := c.takeClass()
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
	n.Delay(class, d)
	return nil
}

func (c *call) mute() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	class, err := c.takeClass()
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
	n.Mute(class, on)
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
	class, err := c.takeClass()
	if err != nil {
		return err
	}
	id, err := c.attribute(class)
	if err != nil {
		return err
	}
	status, err := c.lastNumber("status code", 0, math.MaxInt16)
	if err != nil {
		return err
	}
	n.Refuse(class, id, attrs.Status(status))
	return nil
}
