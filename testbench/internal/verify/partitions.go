package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/result"
)

// partition has the end ports whose tables hold one P_Key.
type partition struct {
	base    attrs.PKey // without the membership bit
	full    []*port
	limited []*port
}

func checkPartitions(ctx context.Context, subnets []*subnet, routes *result.Unicast) *result.Partitions {
	report := &result.Partitions{Partitions: []result.Partition{}}
	var found findings
	found.needRoutes(routes)
	for _, s := range subnets {
		found.needTables(s, hw.PKeys)
		c := &enforcementCheck{found: &found, tree: newRouteTree(s), blockers: make([]*port, len(s.switches))}
		partitions := findPartitions(s)
		for _, base := range slices.Sorted(maps.Keys(partitions)) {
			p := partitions[base]
			blocked := c.countBlocked(ctx, p.base|attrs.FullMember, p.full, slices.Concat(p.full, p.limited))
			blocked += c.countBlocked(ctx, p.base, p.limited, p.full)
			report.Partitions = append(report.Partitions, result.Partition{
				PKey:    base,
				Full:    names(p.full),
				Limited: names(p.limited),
				Blocked: blocked,
			})
		}
		checkManagerKeys(s, &found)
	}
	report.Verdict = found.verdict()
	return report
}

// findPartitions counts a port that holds both forms of a key as a full member.
func findPartitions(s *subnet) map[attrs.PKey]*partition {
	partitions := map[attrs.PKey]*partition{}
	for _, end := range s.ends {
		best := map[attrs.PKey]attrs.PKey{}
		for _, key := range end.pkeys {
			best[key&^attrs.FullMember] |= key
		}
		for base, key := range best {
			if partitions[base] == nil {
				partitions[base] = &partition{base: base}
			}
			p := partitions[base]
			if key == base {
				p.limited = append(p.limited, end)
			} else {
				p.full = append(p.full, end)
			}
		}
	}
	return partitions
}

// checkManagerKeys finds the hosts that cannot ask the SA anything.
func checkManagerKeys(s *subnet, found *findings) {
	if s.manager == nil {
		return
	}
	for _, host := range s.hosts {
		if host != s.manager && !slices.ContainsFunc(host.pkeys, s.manager.admits) {
			text := fmt.Sprintf("no partition lets %v talk to the manager at %v", host, s.manager)
			found.addText(fault{kind: result.NoPKeyToManager, at: host}, text)
		}
	}
}

func (p *port) admits(key attrs.PKey) bool {
	return slices.ContainsFunc(p.pkeys, func(entry attrs.PKey) bool { return entry.Admits(key) })
}

// dropsInbound reports whether a switch's port refuses a key from its cable. A
// limited member may not claim to be a full one.
func (p *port) dropsInbound(key attrs.PKey) bool {
	return !p.isEnd() && p.enforceInbound && !slices.Contains(p.pkeys, key) && !slices.Contains(p.pkeys, key|attrs.FullMember)
}

func (p *port) dropsOutbound(key attrs.PKey) bool {
	return !p.isEnd() && p.enforceOutbound && !p.admits(key)
}

// enforcementCheck follows the routes between members past the switches' checks.
type enforcementCheck struct {
	found    *findings
	tree     *routeTree
	blockers []*port // by switch: the first port on the way on that drops the key
}

// senderSet is members whose packets fare alike: they enter one switch, and
// either all pass its check or are one host that does not.
type senderSet struct {
	home    *switchNode
	ports   []*port
	blocker *port
}

func groupSenders(key attrs.PKey, senders []*port) []*senderSet {
	var sets []*senderSet
	byHome := map[*switchNode]*senderSet{}
	for _, from := range senders {
		home := from.home()
		switch {
		case home == nil:
		case from.isHost() && from.peer.dropsInbound(key):
			sets = append(sets, &senderSet{home: home, ports: []*port{from}, blocker: from.peer})
		case byHome[home] == nil:
			byHome[home] = &senderSet{home: home, ports: []*port{from}}
			sets = append(sets, byHome[home])
		default:
			byHome[home].ports = append(byHome[home].ports, from)
		}
	}
	return sets
}

// countBlocked returns how many routes from senders to receivers drop a key.
// Routes that are broken anyway are left to the unicast check.
func (c *enforcementCheck) countBlocked(ctx context.Context, key attrs.PKey, senders, receivers []*port) (blocked int64) {
	sets := groupSenders(key, senders)
	for _, to := range receivers {
		if ctx.Err() != nil {
			break
		}
		for lid := range to.lids {
			c.tree.reset(to, lid)
			for _, set := range sets {
				c.tree.from(set.home)
			}
			c.findBlockers(key)
			for _, set := range sets {
				blocked += c.blockedFrom(set, key)
			}
		}
	}
	return blocked
}

func (c *enforcementCheck) findBlockers(key attrs.PKey) {
	for _, sw := range c.tree.order {
		way := &c.tree.steps[sw.index]
		var blocker *port
		switch {
		case !way.arrives():
		case way.out.dropsOutbound(key):
			blocker = way.out
		case way.next == nil:
		case way.out.peer.dropsInbound(key):
			blocker = way.out.peer
		default:
			blocker = c.blockers[way.next.index]
		}
		c.blockers[sw.index] = blocker
	}
}

func (c *enforcementCheck) blockedFrom(set *senderSet, key attrs.PKey) int64 {
	blocker := set.blocker
	if blocker == nil {
		blocker = c.blockers[set.home.index]
	}
	if blocker == nil || !c.tree.steps[set.home.index].arrives() {
		return 0
	}
	senders := set.ports
	if set.home == c.tree.to.home() {
		senders = without(senders, c.tree.to)
	}
	if len(senders) > 0 {
		c.found.add(fault{kind: result.PKeyBlocked, at: blocker}, int64(len(senders)), func() result.Finding {
			cause := fmt.Sprintf("%v enforces partitions, and its table does not pass P_Key %v", blocker, key)
			return routeWitness(senders[0], c.tree.to, c.tree.lid, cause)
		})
	}
	return int64(len(senders))
}
