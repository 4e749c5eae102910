package topology

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/internal/lex"
)

const maxLabel = 64

// portName is a port as a file writes it: [p][ext n](label)(guid), of which
// any part may be missing. Which parenthesis is which depends on the node.
type portName struct {
	number        attrs.PortNum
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
	chassis, _, err := enclosed(c, "[", "]")
	if err != nil {
		return name, err
	}
	name.chassis = strings.TrimSpace(strings.TrimPrefix(strings.ToLower(chassis), "ext"))
	name.first, _, err = enclosed(c, "(", ")")
	if err != nil {
		return name, err
	}
	name.second, _, err = enclosed(c, "(", ")")
	return name, err
}

// meantAsGUID is longer than any label, or starts as a number does.
var meantAsGUID = regexp.MustCompile(`^(0[xX]|[0-9a-fA-F]{4}[[:alnum:]]{5,}$)`)

// describePort gives a port the label in its name, and returns the GUID there, or 0.
func (p *parser) describePort(n *Node, name portName) (attrs.GUID, error) {
	label, guidText := p.labelAndGUID(n, name)
	if len(label) > maxLabel {
		return 0, fmt.Errorf("the label of port %d is longer than %d bytes", name.number, maxLabel)
	}
	p.sawLabel = p.sawLabel || label != ""
	if strings.EqualFold(label, "N/A") {
		label = ""
	}
	n.setLabel(name.number, cmp.Or(label, name.chassis))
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
	if name.first == "" {
		return "", name.second
	}
	if meantAsGUID.MatchString(name.first) && !meantAsGUID.MatchString(name.second) {
		return name.second, name.first
	}
	if name.second != "" {
		return name.first, name.second
	}
	value, isHex := hexGUID(name.first)
	switch {
	case !isHex:
		return name.first, ""
	case n.Type == attrs.Switch && value != n.Ports[0].GUID:
		return name.first, ""
	case p.sawLabel && name.first == strconv.Itoa(int(name.number)):
		return name.first, ""
	}
	return "", name.first
}
