package verify

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/result"
)

// group is a multicast LID and the end ports that should get its packets.
type group struct {
	mlid     attrs.LID
	members  []*port
	isMember map[*port]bool
	links    []result.Hop
}

func (g *group) addMember(end *port) {
	if !g.isMember[end] {
		g.isMember[end] = true
		g.members = append(g.members, end)
	}
}

func checkMulticast(ctx context.Context, subnets []*subnet) *result.Multicast {
	report := &result.Multicast{Groups: []result.Group{}}
	var found findings
	for _, s := range subnets {
		found.needTables(s, hw.Multicast)
		checkJoinedLIDs(s, &found)
		groups := findGroups(s)
		for _, mlid := range slices.Sorted(maps.Keys(groups)) {
			if ctx.Err() != nil {
				break
			}
			g := groups[mlid]
			g.check(&found)
			report.Groups = append(report.Groups, result.Group{MLID: mlid, Members: names(g.members), Links: g.links})
		}
	}
	report.Verdict = found.verdict()
	return report
}

// checkJoinedLIDs finds the members of one group to which the SA gave different LIDs.
func checkJoinedLIDs(s *subnet, found *findings) {
	inOrder := func(a, b attrs.GID) int { return bytes.Compare(a[:], b[:]) }
	firstMembers := map[attrs.GID]*port{}
	for _, end := range s.ends {
		for _, mgid := range slices.SortedFunc(maps.Keys(end.joined), inOrder) {
			if firstMembers[mgid] == nil {
				firstMembers[mgid] = end
			}
			first := firstMembers[mgid]
			if first.joined[mgid] == end.joined[mgid] {
				continue
			}
			found.add(fault{kind: result.MemberMissed, at: end}, 0, func() result.Finding {
				cause := fmt.Sprintf("both have joined %v, and %v was given LID %#x", mgid, end, uint32(end.joined[mgid]))
				return groupWitness(first.joined[mgid], first, end, cause)
			})
		}
	}
}

func findGroups(s *subnet) map[attrs.LID]*group {
	groups := map[attrs.LID]*group{}
	groupOf := func(mlid attrs.LID) *group {
		if groups[mlid] == nil {
			groups[mlid] = &group{mlid: mlid, isMember: map[*port]bool{}, links: []result.Hop{}}
		}
		return groups[mlid]
	}
	for _, sw := range s.switches {
		for mlid, ports := range sw.groups {
			for _, out := range ports {
				groupOf(mlid).addOutput(out)
			}
		}
	}
	for _, end := range s.ends {
		for _, mlid := range end.joined {
			groupOf(mlid).addMember(end)
		}
	}
	return groups
}

// addOutput notes a port that a switch copies the group's packets to.
func (g *group) addOutput(out *port) {
	if out.isEnd() {
		g.addMember(out)
		return
	}
	if out.peer == nil {
		return
	}
	g.links = append(g.links, out.hop())
	if out.peer.isHost() {
		g.addMember(out.peer)
	}
}

// check sends from one member of each switch, since the copies of the others'
// packets go the same way.
func (g *group) check(found *findings) {
	tried := map[*switchNode]bool{}
	for _, from := range g.members {
		home := from.home()
		switch {
		case !from.canSend():
			text := fmt.Sprintf("%v cannot send to group %#x: %s", from, uint32(g.mlid), from.whyNoData())
			found.addText(fault{kind: result.LinkDown, at: from}, text)
		case home != nil && !tried[home]:
			tried[home] = true
			g.checkFrom(from, found)
		}
	}
}

func (g *group) checkFrom(from *port, found *findings) {
	reached := g.flood(from, found)
	neighbor := slices.IndexFunc(g.members, func(p *port) bool { return p != from && p.home() == from.home() })
	for _, to := range g.members {
		sender := from
		if to == from && neighbor >= 0 {
			sender = g.members[neighbor]
		}
		if !reached[to] && to != sender {
			found.add(fault{kind: result.MemberMissed, at: to}, 0, func() result.Finding {
				return groupWitness(g.mlid, sender, to, g.whyMissed(to))
			})
		}
	}
}

// flood returns the hosts' ports and the switches' ports 0 that get a copy of a
// packet, and the ports by which it enters switches. The sender gets one too,
// for the sake of the other members of its switch.
func (g *group) flood(from *port, found *findings) (reached map[*port]bool) {
	reached = map[*port]bool{}
	entered := map[*switchNode]*port{from.home(): nil}
	queue := []*switchNode{from.home()}
	for len(queue) > 0 {
		sw := queue[0]
		queue = queue[1:]
		for _, out := range sw.groups[g.mlid] {
			if out.isEnd() {
				reached[out] = true
			}
			if out == entered[sw] || !out.carriesData() {
				continue
			}
			reached[out.peer] = true
			next := out.peer.owner
			if next == nil {
				continue
			}
			if _, again := entered[next]; again {
				found.add(fault{kind: result.CopiedTwice, at: out}, 0, func() result.Finding {
					return groupWitness(g.mlid, from, out.peer, fmt.Sprintf("%v brings %q a second copy", out, out.peer.name.Node))
				})
				continue
			}
			entered[next] = out.peer
			queue = append(queue, next)
		}
	}
	return reached
}

func (g *group) whyMissed(to *port) string {
	home := to.home()
	last := to
	if to.isHost() {
		last = to.peer
	}
	switch {
	case !slices.Contains(home.groups[g.mlid], last):
		return fmt.Sprintf("the table of %q lacks port %d", last.name.Node, last.name.Port)
	case to.isHost() && !last.carriesData():
		return last.whyNoData()
	}
	return fmt.Sprintf("no copy gets to %q", last.name.Node)
}

func groupWitness(mlid attrs.LID, from, to *port, cause string) result.Finding {
	return result.Finding{
		Text: fmt.Sprintf("group %#x, from %v to %v: %s", uint32(mlid), from, to, cause),
		From: &from.name,
		To:   &to.name,
		LID:  mlid,
	}
}
