package console

import (
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

func init() {
	register(
		command{usage: `Guid "node"[port] GUID`, effect: "set the node's GUID, or a port's", run: silent((*call).guid)},
		command{usage: `Baselid "node"[port] LID [LMC]`, effect: "change a LID behind the manager's back", run: silent((*call).baseLID)},
		command{usage: `Describe "node" "text"`, effect: "change the node description: trap 144", run: silent((*call).describe)},
		command{usage: `SysImageGuid "node" GUID`, effect: "change the system image GUID: trap 145", run: silent((*call).systemImage)},
		command{usage: `MKey "node"[port] KEY [LEVEL] [LEASE]`, effect: "give a port an M_Key; the lease is in seconds", run: silent((*call).mkey)},
	)
}

const (
	maxLMC        = 7
	maxProtection = 3
)

func (c *call) lastGUID() (attrs.GUID, error) {
	n, err := c.lastNumber("GUID", 0, math.MaxUint64)
	return attrs.GUID(n), err
}

func (c *call) guid() error {
	n, p, err := c.target()
	if err != nil {
		return err
	}
	guid, err := c.lastGUID()
	if err != nil {
		return err
	}
	if p == nil {
		n.Update(func(s *hw.Node) { s.GUID = guid })
		p = n.Port(0) // a switch's port has its node's GUID
	}
	if p != nil {
		p.End().Update(func(s *hw.Port) { s.GUID = guid })
	}
	return nil
}

func (c *call) systemImage() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	guid, err := c.lastGUID()
	if err != nil {
		return err
	}
	if n.State().SystemImageGUID != guid {
		n.Update(func(s *hw.Node) { s.SystemImageGUID = guid })
		n.Raise(hw.Event{Kind: hw.SystemImageGUIDChanged})
	}
	return nil
}

func (c *call) describe() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	if c.args.Rest() == "" {
		return errors.New("the description is missing")
	}
	text := descriptionText(c.args.Rest())
	description := attrs.NewNodeDescription(text)
	if len(text) > len(description) {
		return fmt.Errorf("the description has %d bytes, and %d fit", len(text), len(description))
	}
	if n.State().Description != description {
		n.Update(func(s *hw.Node) { s.Description = description })
		n.Raise(hw.Event{Kind: hw.DescriptionChanged})
	}
	return nil
}

// descriptionText drops the outermost quotes if they enclose everything but a
// comment. Any other text stays whole, with its quotes.
func descriptionText(text string) string {
	last := strings.LastIndexByte(text, '"')
	if last <= 0 || text[0] != '"' {
		return text
	}
	after := strings.TrimSpace(text[last+1:])
	if after != "" && after[0] != '#' {
		return text
	}
	return text[1:last]
}

func (c *call) baseLID() error {
	p, err := c.endPort()
	if err != nil {
		return err
	}
	lid, err := c.args.Number("LID", 1, uint64(attrs.MaxUnicastLID))
	if err != nil {
		return err
	}
	lmc, err := c.optional("LMC", uint64(p.State().LMC), maxLMC)
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	p.Update(func(s *hw.Port) {
		s.LID = attrs.LID(lid)
		s.LMC = uint8(lmc)
	})
	// The next light sweep finds the change by the nearest switch's PortStateChange.
	nearest := p.Node
	if p.Peer() != nil {
		nearest = p.Peer().Node
	}
	if nearest.IsSwitch() {
		nearest.Update(func(s *hw.Node) { s.PortStateChange = true })
	}
	return nil
}

func (c *call) mkey() error {
	p, err := c.endPort()
	if err != nil {
		return err
	}
	key, err := c.args.Number("", 0, math.MaxUint64)
	if err != nil {
		// The usual message would echo a mistyped key.
		return errors.New("want a key: a decimal or 0x number of 64 bits")
	}
	level, err := c.optional("protection level", 0, maxProtection)
	if err != nil {
		return err
	}
	lease, err := c.optional("lease", 0, math.MaxUint16)
	if err != nil {
		return err
	}
	if err := c.args.End(); err != nil {
		return err
	}
	p.SetMKey(attrs.MKey(key), uint8(level), uint16(lease))
	return nil
}
