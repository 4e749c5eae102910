package topology

import (
	"fmt"
	"math"
	"regexp"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

var (
	nodeKeywords = map[string]attrs.NodeType{"switch": attrs.Switch, "ca": attrs.CA, "hca": attrs.CA, "rt": attrs.Router, "router": attrs.Router}
	guidKeywords = map[string]attrs.NodeType{"switchguid": attrs.Switch, "caguid": attrs.CA, "hcaguid": attrs.CA, "rtguid": attrs.Router}

	// What follows the first word of a node's line.
	nodeShape = regexp.MustCompile(`^\d+\s*"`)
)

func (p *parser) line(c lex.Cursor) error {
	switch {
	case c.Done():
		return nil
	case c[0] == '[' || c[0] == '@':
		return p.portLine(c)
	}
	p.node = nil
	lowerCase := c[0] >= 'a'
	key := c.Keyword()
	rest := c.Rest()
	switch quoted := strings.Contains(rest, `"`); {
	case nodeKeywords[key] != 0 && (quoted || len(p.Nodes) > 0):
		return p.nodeLine(nodeKeywords[key], c)
	case strings.HasPrefix(rest, "=") || strings.HasPrefix(rest, "+"):
		return p.setting(key, c)
	case key == "include" && (quoted || lowerCase):
		name, err := c.Quoted()
		if err != nil {
			return err
		}
		return p.include(name)
	case key == "do" && (quoted || lowerCase || len(p.Nodes) > 0):
		if len(p.Commands) == maxCommands {
			return fmt.Errorf("more than %d commands", maxCommands)
		}
		p.Commands = append(p.Commands, Command{rest, p.module, p.at})
	case key == "module" && quoted:
		return p.setting(key, c)
	case nodeShape.MatchString(rest):
		return fmt.Errorf("unknown node type %q: want Switch, Ca, Hca or Rt", key)
	case guidKeywords[key] != 0 || key == "vendid" || key == "devid" || key == "sysimgguid":
		return fmt.Errorf("%s needs an =", key)
	}
	// Anything else is a title, a chassis heading or a tool's message.
	return nil
}

// setting reads a key=value line.
func (p *parser) setting(key string, c lex.Cursor) (err error) {
	c.Take("=")
	var n uint64
	switch kind := guidKeywords[strings.TrimSuffix(key, "s")]; {
	case kind != 0:
		err = p.nextGUID(kind, &c)
	case key == "sysimgguid":
		p.next.image, err = readGUID(&c)
	case key == "vendid":
		n, err = c.Number("vendor ID", 0, 1<<24-1)
		p.next.vendorID = uint32(n)
	case key == "devid":
		n, err = c.Number("device ID", 0, math.MaxUint16)
		p.deviceID = uint16(n)
	case key == "pdebug":
		_, err = c.Number("debug level", 0, math.MaxUint16)
	case key == "module":
		if p.module, err = c.Quoted(); err == nil {
			err = checkName(p.module)
		}
	default:
		var known bool
		if known, err = p.rate.setMask(key, &c); !known {
			if key != "" { // else a rule under a title
				p.warn(p.at, "unknown setting %q is ignored", key)
			}
			return nil
		}
	}
	if err != nil {
		return err
	}
	return c.End()
}

func (p *parser) nextGUID(kind attrs.NodeType, c *lex.Cursor) error {
	relative := c.Take("+")
	guid, err := readGUID(c)
	if err != nil {
		return err
	}
	if !relative {
		p.guidFloor[kind], guid = guid, 0
	}
	p.guid[kind] = p.guidFloor[kind] + guid
	p.next.portZero, err = portGUID(c)
	return err
}

func readGUID(c *lex.Cursor) (attrs.GUID, error) {
	if peek := *c; len(peek.Rest()) > 1 && peek[0] == '0' && peek[1] >= '0' && peek[1] <= '9' {
		return 0, fmt.Errorf("GUID %q could be octal, decimal or hexadecimal: start it with 0x", peek.Token())
	}
	n, err := c.Number("GUID", 0, math.MaxUint64)
	return attrs.GUID(n), err
}

// portGUID reads ibnetdiscover's hexadecimal GUID in parentheses, if there is one.
func portGUID(c *lex.Cursor) (attrs.GUID, error) {
	if !c.Take("(") {
		return 0, nil
	}
	digits := lex.Cursor("0x" + strings.TrimPrefix(strings.ToLower(c.Token()), "0x"))
	n, err := digits.Number("port GUID", 0, math.MaxUint64)
	if err == nil && !c.Take(")") {
		err = fmt.Errorf("want ) after the port GUID, found %q", c.Word())
	}
	return attrs.GUID(n), err
}

func checkName(name string) error {
	if strings.ContainsAny(name, "#@") {
		return fmt.Errorf("the name %q may not hold # or @", name)
	}
	return nil
}
