package console

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

func (c *call) readGUID() (attrs.GUID, error) {
	n, err := c.args.Number("GUID", 0, math.MaxUint64)
	return attrs.GUID(n), cmp.Or(err, c.args.End())
}

func (c *call) guid() error {
	n, p, errTarget := c.target()
	guid, err := c.readGUID()
	if err = cmp.Or(errTarget, err); err != nil {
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
	n, errNode := c.node()
	guid, err := c.readGUID()
	if err = cmp.Or(errNode, err); err != nil || n.State().SystemImageGUID == guid {
		return err
	}
	n.Update(func(s *hw.Node) { s.SystemImageGUID = guid })
	n.Raise(hw.Event{Kind: hw.SystemImageGUIDChanged})
	return nil
}

// describe takes everything between the outermost quotes, so the text may hold quotes.
func (c *call) describe() error {
	n, err := c.node()
	if err != nil {
		return err
	}
	text := c.args.Rest()
	if last := strings.LastIndexByte(text, '"'); last > 0 && text[0] == '"' {
		text = text[1:last]
	} else if text == "" {
		return errors.New("the description is missing")
	}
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

// baseLID also latches PortStateChange nearby, so that the next light sweep finds it.
func (c *call) baseLID() error {
	p, err := c.endPort()
	if err != nil {
		return err
	}
	lid, errLID := c.args.Number("LID", 1, uint64(attrs.MaxUnicastLID))
	lmc, errLMC := c.optional("LMC", uint64(p.State().LMC), 7)
	if err := cmp.Or(errLID, errLMC, c.args.End()); err != nil {
		return err
	}
	p.Update(func(s *hw.Port) { s.LID, s.LMC = attrs.LID(lid), uint8(lmc) })
	if near := cmp.Or(p.Peer(), p).Node; near.IsSwitch() {
		near.Update(func(s *hw.Node) { s.PortStateChange = true })
	}
	return nil
}

func (c *call) mkey() error {
	p, errPort := c.endPort()
	key, err := c.args.Number("", 0, math.MaxUint64)
	if err != nil {
		err = errors.New("want a key: a decimal or 0x number of 64 bits") // without echoing a mistyped one
	}
	level, errLevel := c.optional("protection level", 0, 3)
	lease, errLease := c.optional("lease", 0, math.MaxUint16)
	if err = cmp.Or(errPort, err, errLevel, errLease, c.args.End()); err != nil {
		return err
	}
	p.Update(func(s *hw.Port) { s.MKey, s.MKeyProtect, s.MKeyLease = attrs.MKey(key), uint8(level), uint16(lease) })
	return nil
}
