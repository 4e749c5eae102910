package topology

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/lex"
)

// nodeLine reads what follows the keyword: N "id" # "description" details.
func (p *parser) nodeLine(kind attrs.NodeType, c lex.Cursor) error {
	count, err := c.Number("the number of ports", 1, hw.MaxPorts)
	if err != nil {
		return err
	}
	name, err := c.Quoted()
	if err == nil && name == "" {
		err = errors.New("the node's name is empty")
	}
	if err = cmp.Or(err, checkName(name), c.End()); err != nil {
		return err
	}
	id, guid := strings.Clone(Qualify(p.module, name)), p.guid[kind]
	switch p.ports += int(count); {
	case len(p.Nodes) == MaxNodes || p.ports > MaxPorts:
		return fmt.Errorf("the topology has more than %d nodes or %d ports", MaxNodes, MaxPorts)
	case p.byID[id] != nil:
		return fmt.Errorf("node %q is already defined at %v", id, p.byID[id].At)
	case p.byGUID[guid] != nil && !p.options.AllowDuplicateGUIDs:
		return fmt.Errorf("GUID %v already belongs to %q; -I allows duplicates", guid, p.byGUID[guid].ID)
	}

	n := &Node{
		ID: id, Description: id, Index: len(p.Nodes), Type: kind, At: p.at, Ports: make([]Port, count+1),
		GUID: guid, SystemImageGUID: cmp.Or(p.next.image, guid), VendorID: p.next.vendorID, DeviceID: p.deviceID,
	}
	for i := range n.Ports {
		n.Ports[i].Rate = p.rate
		if kind != attrs.Switch {
			n.Ports[i].GUID = guid + attrs.GUID(i)
		}
	}
	if p.guid[kind]++; kind == attrs.Switch {
		n.Ports[0].GUID = cmp.Or(p.next.portZero, guid)
	} else {
		p.guid[kind] += attrs.GUID(count)
	}
	p.Nodes, p.node, p.next = append(p.Nodes, n), n, nextNode{}
	p.byID[id], p.byGUID[guid] = n, n
	if c.Take("#") {
		return n.comment(c.Rest())
	}
	return nil
}

var (
	bareDetails   = regexp.MustCompile(`(?i)(^|\s)((enhanced|base)\s+port\s+0|(lid|lmc)\s+\d)`)
	enhancedPort0 = regexp.MustCompile(`(?i)enhanced\s+port\s+0`)
)

// comment reads a description, which is only text, and a switch's details after it.
func (n *Node) comment(text string) error {
	var details string
	if last := strings.LastIndexByte(text, '"'); last > 0 && text[0] == '"' {
		n.Description, details = text[1:last], text[last+1:]
	} else {
		if at := bareDetails.FindStringIndex(text); at != nil {
			text, details = text[:at[0]], text[at[0]:]
		}
		n.Description = cmp.Or(strings.TrimSpace(text), n.ID)
	}
	if n.Type != attrs.Switch {
		return nil
	}
	n.EnhancedPort0 = enhancedPort0.MatchString(details)
	return n.Ports[0].readLID(lex.Cursor(details))
}

// readLID takes the first "lid L" and "lmc M" in a comment.
func (p *Port) readLID(c lex.Cursor) error {
	for haveLID := false; c.Rest() != ""; {
		key := strings.ToLower(c.Word())
		if c.Rest() == "" || c[0] < '0' || c[0] > '9' {
			continue
		}
		switch {
		case key == "lid" && !haveLID:
			// A port that no manager has reached may show the permissive LID.
			lid, err := c.Number("LID", 0, uint64(attrs.PermissiveLID))
			if haveLID = true; err != nil {
				return err
			}
			if attrs.LID(lid).IsUnicast() {
				p.LID = attrs.LID(lid)
			}
		case key == "lmc":
			lmc, err := c.Number("LMC", 0, 7)
			p.LMC = uint8(lmc)
			return err
		}
	}
	return nil
}
