package topology

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/lex"
)

const maxLMC = 7

// nodeLine reads what follows the keyword: N "id" # "description" details.
func (p *parser) nodeLine(kind attrs.NodeType, c lex.Cursor) error {
	numPorts, err := c.Number("the number of ports", 1, hw.MaxPorts)
	if err != nil {
		return err
	}
	name, err := c.Quoted()
	if err != nil {
		return err
	}
	if name == "" {
		return errors.New("the node's name is empty")
	}
	if err := checkName(name); err != nil {
		return err
	}
	if err := c.End(); err != nil {
		return err
	}
	p.file.hasNodes = true
	p.node, err = p.addNode(kind, attrs.PortNum(numPorts), name, p.file.at)
	if err != nil || !c.Take("#") {
		return err
	}
	return p.node.readComment(c.Rest())
}

// addNode makes a node from the settings in force.
func (p *parser) addNode(kind attrs.NodeType, numPorts attrs.PortNum, name string, at Position) (*Node, error) {
	id := strings.Clone(Qualify(p.module, name))
	guid := p.guid[kind]
	p.ports += int(numPorts)
	switch {
	case len(p.Nodes) == MaxNodes || p.ports > MaxPorts:
		return nil, fmt.Errorf("the topology has more than %d nodes or %d ports", MaxNodes, MaxPorts)
	case p.byID[id] != nil:
		return nil, fmt.Errorf("node %q is already defined at %v", id, p.byID[id].At)
	case p.byGUID[guid] != nil && !p.options.AllowDuplicateGUIDs:
		return nil, fmt.Errorf("GUID %v already belongs to %q; -I allows duplicates", guid, p.byGUID[guid].ID)
	}

	n := &Node{
		ID:              id,
		Description:     id,
		Index:           len(p.Nodes),
		Type:            kind,
		DeviceID:        p.deviceID,
		VendorID:        p.next.vendorID,
		GUID:            guid,
		SystemImageGUID: cmp.Or(p.next.systemImageGUID, guid),
		Ports:           make([]Port, int(numPorts)+1),
		At:              at,
		Device:          p.device,
		Hardware:        p.hardware,
		defaultRate:     p.rate,
	}
	for i := range n.Ports {
		n.Ports[i].Rate = p.rate
		if kind != attrs.Switch {
			n.Ports[i].GUID = guid + attrs.GUID(i)
		}
	}
	if kind == attrs.Switch {
		n.Ports[0].GUID = cmp.Or(p.next.portZeroGUID, guid)
	}
	p.passNode(n)
	p.Nodes = append(p.Nodes, n)
	p.byID[id] = n
	p.byGUID[guid] = n
	return n, nil
}

var (
	switchDetails = pattern(`(?i)(^|\s)((enhanced|base)\s+port\s+0|(lid|lmc)\s+\d)`)
	enhancedPort0 = pattern(`(?i)enhanced\s+port\s+0`)
)

// readComment reads a description, which is only text, and a switch's details after it.
func (n *Node) readComment(text string) error {
	var details string
	lastQuote := strings.LastIndexByte(text, '"')
	if lastQuote > 0 && text[0] == '"' {
		n.Description = text[1:lastQuote]
		details = text[lastQuote+1:]
	} else {
		end := len(text)
		if match := switchDetails().FindStringIndex(text); match != nil {
			end = match[0]
		}
		n.Description = cmp.Or(strings.TrimSpace(text[:end]), n.ID)
		details = text[end:]
	}
	if n.Type != attrs.Switch {
		return nil
	}
	n.EnhancedPort0 = enhancedPort0().MatchString(details)
	return n.Ports[0].readLID(lex.Cursor(details))
}

// readLID takes the first "lid L" and "lmc M" in a comment.
func (p *Port) readLID(c lex.Cursor) error {
	haveLID := false
	for c.Rest() != "" {
		key := strings.ToLower(c.Word())
		if !c.AtDigit() {
			continue
		}
		if key == "lmc" {
			lmc, err := c.Number("LMC", 0, maxLMC)
			p.LMC = uint8(lmc)
			return err
		}
		if key == "lid" && !haveLID {
			lid, err := c.Number("LID", 0, uint64(attrs.PermissiveLID))
			if err != nil {
				return err
			}
			haveLID = true
			p.setLID(attrs.LID(lid))
		}
	}
	return nil
}

// setLID ignores the permissive LID, which a port may show before a manager reaches it.
func (p *Port) setLID(lid attrs.LID) {
	if lid.IsUnicast() {
		p.LID = lid
	}
}
