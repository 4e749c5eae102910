package topology

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

// cable is one port line. Its peer may be defined further down.
type cable struct {
	from     End
	peer     string
	peerPort attrs.PortNum
	peerGUID attrs.GUID
	at       Position
}

// portLine reads [p](guid) "peer"[q](guid) options # comment, or @[p] "alias".
func (p *parser) portLine(c lex.Cursor) error {
	if p.node == nil {
		if len(p.Nodes) == 0 && !strings.Contains(c.Rest(), `"`) {
			return nil // a title or a shell prompt
		}
		return errors.New("this port line follows no Switch, Ca, Hca or Rt line")
	}
	isAlias := c.Take("@")
	number, guid, err := portName(&c)
	if err != nil {
		return err
	}
	if number < 1 || number > p.node.NumPorts() {
		return fmt.Errorf("port %d is out of range: %q has ports 1 to %d", number, p.node.ID, p.node.NumPorts())
	}
	from := End{p.node, number}
	port := from.port()
	if p.node.Type != attrs.Switch {
		port.GUID = cmp.Or(guid, port.GUID)
	}
	name, err := c.Quoted()
	if err != nil {
		return err
	}
	if isAlias {
		err = p.alias(name, from)
	} else {
		err = p.cable(name, from, &c)
	}
	if err != nil {
		return err
	}
	for !c.Done() {
		if err := p.option(port, &c); err != nil {
			return err
		}
	}
	if c.Take("#") {
		return p.portComment(port, c.Rest())
	}
	return nil
}

// portName reads [p][ext n](guid), of which any part may be missing. The
// number defaults to 1.
func portName(c *lex.Cursor) (attrs.PortNum, attrs.GUID, error) {
	number, found, err := c.Port()
	if err != nil {
		return 0, 0, err
	}
	if !found {
		number = 1
	}
	if c.Take("[") { // the label on a chassis
		_, rest, _ := strings.Cut(c.Rest(), "]")
		*c = lex.Cursor(rest)
	}
	guid, err := portGUID(c)
	return attrs.PortNum(number), guid, err
}

func (p *parser) alias(name string, to End) error {
	full := p.module + "@" + name
	switch other, taken := p.Aliases[full]; {
	case taken:
		return fmt.Errorf("%q already names %v", full, other)
	case len(p.Aliases) == MaxPorts:
		return fmt.Errorf("more than %d port names", MaxPorts)
	}
	p.Aliases[full] = to
	return checkName(name)
}

func (p *parser) cable(peer string, from End, c *lex.Cursor) error {
	if len(p.cables) >= p.ports {
		return fmt.Errorf("port %v is cabled twice, or an earlier port is", from)
	}
	number, guid, err := portName(c)
	p.cables = append(p.cables, cable{from, Qualify(p.module, peer), number, guid, p.at})
	return err
}

func (p *parser) option(port *Port, c *lex.Cursor) error {
	whole := *c
	key := c.Keyword()
	if !c.Take("=") {
		return whole.End()
	}
	known, err := port.Rate.setMask(key, c)
	if !known && c.Word() != "" && key != "v" { // v= is ibnetdiscover's VLCap
		p.warn(p.at, "unknown option %q is ignored", key)
	}
	return err
}

// portComment reads lid L lmc M "peer's description" lid L 4xEDR. Whatever lies
// between the outermost quotes is only text.
func (p *parser) portComment(port *Port, text string) error {
	head, tail := text, text
	if first := strings.IndexByte(text, '"'); first >= 0 {
		head, tail = text[:first], text[strings.LastIndexByte(text, '"')+1:]
	}
	if p.node.Type != attrs.Switch {
		if err := port.readLID(lex.Cursor(head)); err != nil {
			return err
		}
	}
	words := strings.Fields(tail)
	for i, word := range words {
		afterLID := i >= 2 && strings.EqualFold(words[i-2], "lid") && word[0] >= '0' && word[0] <= '9'
		rate, ok := namedRate(word)
		if ok && (afterLID || len(words) == 1) {
			port.Rate = rate
			return nil
		}
		if ok || afterLID {
			p.warn(p.at, "%q is not taken as the link's rate: want a comment such as # lid 3 4xEDR", word)
		}
	}
	for _, word := range words {
		if len(word) > 2 && word[1] == '=' {
			value := lex.Cursor(word[2:])
			if _, err := port.Rate.setMask(strings.ToLower(word[:1]), &value); err != nil {
				return err
			}
		}
	}
	return nil
}
