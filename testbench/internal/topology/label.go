package topology

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

const maxLabel = 64

// portName is a port as a file writes it: [p][ext n](label)(guid), of which
// any part may be missing. Which parenthesis is which depends on the node.
type portName struct {
	number attrs.PortNum
	suffix *portSuffix // nil if the number stands alone
}

type portSuffix struct {
	chassis       string // the n of [ext n]
	first, second string // in parentheses
}

// readPortName reads a portName. Its number defaults to 1.
func readPortName(c *lex.Cursor) (portName, error) {
	name := portName{number: 1}
	number, found, err := c.Port()
	if err != nil {
		return name, err
	}
	if found {
		name.number = attrs.PortNum(number)
	}
	if rest := c.Rest(); rest != "" && (rest[0] == '[' || rest[0] == '(') {
		name.suffix, err = readPortSuffix(c)
	}
	return name, err
}

func readPortSuffix(c *lex.Cursor) (*portSuffix, error) {
	chassis, _, err := enclosed(c, "[", "]")
	if err != nil {
		return nil, err
	}
	suffix := &portSuffix{chassis: strings.TrimSpace(strings.TrimPrefix(strings.ToLower(chassis), "ext"))}
	suffix.first, _, err = enclosed(c, "(", ")")
	if err != nil {
		return nil, err
	}
	suffix.second, _, err = enclosed(c, "(", ")")
	return suffix, err
}

// longGUID is longer than any label that looks hexadecimal, or starts as a number does.
var longGUID = pattern(`^(0[xX]|[0-9a-fA-F]{4}[[:alnum:]]{5,}$)`)

// isMeantAsGUID takes a GUID with a typing error too, so that it is refused.
func isMeantAsGUID(text string) bool { return longGUID().MatchString(text) }

// describePort gives a port the label in its name, and returns the GUID there, or 0.
func (p *parser) describePort(n *Node, name portName) (attrs.GUID, error) {
	if name.suffix == nil {
		return 0, nil
	}
	label, guidText := p.labelAndGUID(n, name)
	if len(label) > maxLabel {
		return 0, fmt.Errorf("the label of port %d is longer than %d bytes", name.number, maxLabel)
	}
	p.sawLabel = p.sawLabel || label != ""
	if strings.EqualFold(label, "N/A") {
		label = ""
	}
	n.setLabel(name.number, cmp.Or(label, name.suffix.chassis))
	if guidText == "" {
		return 0, nil
	}
	guid, ok := hexGUID(guidText)
	if !ok {
		return 0, errPortGUID(guidText)
	}
	if n.Type == attrs.Switch {
		return 0, nil // only its port 0 has one
	}
	return guid, nil
}

// labelAndGUID tells the two parentheses apart. ibdiagnet writes the label
// first; ibnetdiscover writes only the GUID, and none for a switch's port.
func (p *parser) labelAndGUID(n *Node, name portName) (label, guid string) {
	first := name.suffix.first
	second := name.suffix.second
	if second != "" {
		if isMeantAsGUID(first) && !isMeantAsGUID(second) {
			return second, first
		}
		return first, second
	}
	value, isHex := hexGUID(first)
	isLabel := !isHex || n.Type == attrs.Switch && value != n.Ports[0].GUID
	if isLabel && !isMeantAsGUID(first) {
		return first, ""
	}
	if p.sawLabel && first == strconv.Itoa(int(name.number)) {
		return first, ""
	}
	return "", first
}
