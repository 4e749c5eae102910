package diff

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/saved"
	"github.com/smad/smad/testbench/result"
)

// translate returns an end of this side as the other side names it, if that has the node.
func (s *side) translate(end saved.End) (saved.End, bool) {
	other := s.match[s.byID[end.Node]]
	if other == nil {
		return end, false
	}
	return saved.End{Node: other.ID, Port: end.Port}, true
}

// shares reports whether the other side has a cable of this one.
func (s *side) shares(cable saved.Cable, other *side) bool {
	a, hasA := s.translate(cable.A)
	b, hasB := s.translate(cable.B)
	return hasA && hasB && other.peers[a] == b
}

// mayBeHidden reports whether the other side could not see what is at an end of this one.
func (s *side) mayBeHidden(end saved.End, other *side) bool {
	there, found := s.translate(end)
	if !found {
		return false
	}
	_, isCabled := other.peers[there]
	p := other.byID[there.Node].Port(there.Port)
	return p != nil && !isCabled && (p.PeerUnknown || !p.Known)
}

// onlyHere returns the cables that the other side lacks, and counts those that it may have.
func (c *comparison) onlyHere(here, other *side) (cables []saved.Cable) {
	for _, cable := range here.Cables {
		if here.shares(cable, other) {
			continue
		}
		if here.mayBeHidden(cable.A, other) || here.mayBeHidden(cable.B, other) {
			c.diff.Unknown++
			continue
		}
		cables = append(cables, cable)
	}
	return cables
}

func (c *comparison) compareCables() {
	for _, cable := range c.onlyHere(&c.before, &c.after) {
		near, _ := c.before.translate(cable.A)
		far, _ := c.before.translate(cable.B)
		c.add(result.Change{Kind: result.CableChange, Node: near.Node, Port: new(near.Port), Before: endText(far)})
	}
	for _, cable := range c.onlyHere(&c.after, &c.before) {
		c.add(result.Change{Kind: result.CableChange, Node: cable.A.Node, Port: new(cable.A.Port), After: endText(cable.B)})
	}
}

func endText(end saved.End) string { return result.Port{Node: end.Node, Port: end.Port}.String() }

// portPair is one port in both fabrics.
type portPair struct {
	end      saved.End // in the second
	old, now *saved.Port
}

func (c *comparison) comparePorts(old, now *saved.Node) {
	for number := range now.Info.Ports() {
		pair := portPair{end: saved.End{Node: now.ID, Port: number}, old: old.Port(number), now: now.Port(number)}
		if pair.old == nil {
			continue
		}
		if number == now.Info.EndPort(number) {
			c.comparePort(pair, result.NodeChange, "guid", guidText, "GUID")
			c.comparePort(pair, result.LIDChange, "", lidText, "LID", "LMC")
		}
		c.compareLink(pair)
	}
}

// compareLink leaves out a link whose cable has changed, which says it all.
func (c *comparison) compareLink(pair portPair) {
	far, isCabled := c.after.peers[pair.end]
	if !isCabled || !c.after.shares(saved.Cable{A: pair.end, B: far}, &c.before) {
		return
	}
	if pair.old.Knows("State") && pair.now.Knows("State") {
		c.comparePort(pair, result.StateChange, "", stateText, "State", "Phys")
	} else {
		c.comparePort(pair, result.StateChange, "", physText, "Phys")
	}
	isFirstEnd := pair.end.Node < far.Node || pair.end.Node == far.Node && pair.end.Port < far.Port
	if isFirstEnd && pair.old.State.Phys == attrs.LinkUp && pair.now.State.Phys == attrs.LinkUp {
		c.comparePort(pair, result.RateChange, "", rateText, "WidthActive", "SpeedActive")
	}
}

// comparePort compares a text that is made of the named fields.
func (c *comparison) comparePort(pair portPair, kind result.ChangeKind, what string, text func(*saved.Port) string, fields ...string) {
	bothKnow := true
	for _, field := range fields {
		bothKnow = bothKnow && pair.old.Knows(field) && pair.now.Knows(field)
	}
	c.compare(result.Change{
		Kind:   kind,
		Node:   pair.end.Node,
		Port:   new(pair.end.Port),
		What:   what,
		Before: text(pair.old),
		After:  text(pair.now),
	}, bothKnow)
}

func guidText(p *saved.Port) string { return p.State.GUID.String() }

func lidText(p *saved.Port) string {
	if p.State.LMC == 0 {
		return fmt.Sprint(p.State.LID)
	}
	return fmt.Sprintf("%d lmc %d", p.State.LID, p.State.LMC)
}

func stateText(p *saved.Port) string { return fmt.Sprintf("%v/%v", p.State.State, p.State.Phys) }

func physText(p *saved.Port) string { return p.State.Phys.String() }

func rateText(p *saved.Port) string {
	return fmt.Sprintf("%v%v", p.State.WidthActive, p.State.SpeedActive)
}
