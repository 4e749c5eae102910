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
	peerPort portName
	at       Position
}

// portLine reads [p](guid) "peer"[q](guid) options # comment, or @[p] "alias".
func (p *parser) portLine(c lex.Cursor) error {
	if p.node == nil {
		if len(p.Nodes) == 0 && !strings.Contains(c.Rest(), `"`) {
			return nil // a title
		}
		return errors.New("this port line follows no Switch, Ca, Hca or Rt line")
	}
	isAlias := c.Take("@")
	from, err := p.ownPort(&c)
	if err != nil {
		return err
	}
	name, err := c.Quoted()
	if err != nil {
		return err
	}
	if isAlias {
		err = p.addAlias(name, from)
	} else {
		err = p.addCable(name, from, &c)
	}
	if err != nil {
		return err
	}
	for !c.Done() {
		if err := p.option(from.port(), &c); err != nil {
			return err
		}
	}
	if c.Take("#") {
		return p.portComment(from.port(), c.Rest())
	}
	return nil
}

// ownPort reads the port that a line starts with.
func (p *parser) ownPort(c *lex.Cursor) (End, error) {
	name, err := readPortName(c)
	if err != nil {
		return End{}, err
	}
	end, err := p.node.end(name.number)
	if err != nil {
		return End{}, err
	}
	guid, err := p.describePort(p.node, name)
	end.port().GUID = cmp.Or(guid, end.port().GUID)
	return end, err
}

// end returns a port that can take a cable.
func (n *Node) end(number attrs.PortNum) (End, error) {
	if number < 1 || number > n.NumPorts() {
		return End{}, fmt.Errorf("port %d is out of range: %q has ports 1 to %d", number, n.ID, n.NumPorts())
	}
	return End{Node: n, Port: number}, nil
}

func (p *parser) addAlias(name string, to End) error {
	full := p.module + "@" + name
	if other, taken := p.Aliases[full]; taken {
		return fmt.Errorf("%q already names %v", full, other)
	}
	if len(p.Aliases) == MaxPorts {
		return fmt.Errorf("more than %d port names", MaxPorts)
	}
	p.Aliases[full] = to
	return checkName(name)
}

func (p *parser) addCable(peer string, from End, c *lex.Cursor) error {
	if len(p.cables) >= p.ports {
		return fmt.Errorf("port %v is cabled twice, or an earlier port is", from)
	}
	peerPort, err := readPortName(c)
	p.cables = append(p.cables, &cable{from: from, peer: Qualify(p.module, peer), peerPort: peerPort, at: p.file.at})
	return err
}

// option reads key=value, or a rate such as 4xEDR.
func (p *parser) option(port *Port, c *lex.Cursor) error {
	if c.AtDigit() {
		word := c.Token()
		rate, ok := NamedRate(word)
		if !ok {
			return fmt.Errorf("unexpected %q: want a rate such as 4xEDR", word)
		}
		port.Rate = rate
		return nil
	}
	whole := *c
	key := c.Keyword()
	if !c.Take("=") {
		return whole.End()
	}
	if key == "v" {
		p.setVLCap(port, c.Word())
		return nil
	}
	known, err := port.Rate.setMask(key, c)
	if !known && c.Word() != "" {
		p.warn(p.file.at, "unknown option %q is ignored", key)
	}
	return err
}

// setVLCap takes the value of ibnetdiscover's v=, which is coded as in PortInfo.
func (p *parser) setVLCap(port *Port, text string) {
	value := lex.Cursor(text)
	code, err := value.Number("v=", uint64(attrs.VLs1), uint64(attrs.VLs15))
	if err != nil {
		p.warn(p.file.at, "%v; it is ignored", err)
		return
	}
	port.VLCap = attrs.VLs(code)
}

// portComment reads lid L lmc M "peer's description" lid L 4xEDR s=4 v=4.
// Whatever lies between the outermost quotes is only text.
func (p *parser) portComment(port *Port, text string) error {
	head := text
	tail := text
	if first := strings.IndexByte(text, '"'); first >= 0 {
		head = text[:first]
		tail = text[strings.LastIndexByte(text, '"')+1:]
	}
	if p.node.Type != attrs.Switch {
		if err := port.readLID(lex.Cursor(head)); err != nil {
			return err
		}
	}
	words := strings.Fields(tail)
	rate, hasRate := p.rateInComment(words)
	for _, word := range words {
		key, value, _ := strings.Cut(word, "=")
		if len(key) != 1 || value == "" {
			continue
		}
		key = strings.ToLower(key)
		if key == "v" {
			p.setVLCap(port, value)
		} else if !hasRate {
			if _, err := port.Rate.setMask(key, new(lex.Cursor(value))); err != nil {
				return err
			}
		}
	}
	if hasRate {
		port.Rate = rate
	}
	return nil
}

// isRateWithASpace knows 4x EDR, as ibnetdiscover -p prints it.
func isRateWithASpace(width, speed string) bool {
	if !strings.HasSuffix(width, "x") && !strings.HasSuffix(width, "X") {
		return false
	}
	_, isRate := NamedRate(width + speed)
	return isRate
}

// rateInComment finds a rate that stands alone or after a LID. Elsewhere it
// may be prose, such as "was 4xEDR".
func (p *parser) rateInComment(words []string) (Rate, bool) {
	for i, word := range words {
		followsLID := i >= 2 && strings.EqualFold(words[i-2], "lid") && isDigit(word[0])
		rate, isRate := NamedRate(word)
		if isRate && (followsLID || len(words) == 1) {
			return rate, true
		}
		if isRate || followsLID || i > 0 && isRateWithASpace(words[i-1], word) {
			p.warn(p.file.at, "%q is not taken as the link's rate: want a comment such as # lid 3 4xEDR", word)
		}
	}
	return Rate{}, false
}
