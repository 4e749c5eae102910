package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/result"
)

// unicastCheck takes one destination LID at a time. All the hosts of a switch
// share its routes, so the cost is destinations times switches.
type unicastCheck struct {
	report *result.Unicast
	found  findings
	hops   []result.HopCount // by number of hops

	// For the subnet in hand.
	subnet   *subnet
	tree     *routeTree
	senders  [][]*port // by switch: its hosts whose links carry data
	distance []int     // by switch: cables to the destination's switch, at best
	flow     []int64   // by switch: hosts whose routes to the destination cross it
	loads    [][]int64 // by switch and port: routes between hosts
}

func checkUnicast(ctx context.Context, copied *fabricCopy) *result.Unicast {
	c := &unicastCheck{report: &result.Unicast{Hops: []result.HopCount{}, Links: []result.LinkLoad{}}}
	for _, s := range copied.subnets {
		c.checkSubnet(ctx, s)
	}
	if c.report.Routes == 0 && len(copied.cutOff) > 0 {
		c.found.addText(fault{kind: result.LinkDown, at: copied.subnets[0].ends[0]}, "no link joins any two end ports")
	}
	for hops, count := range c.hops {
		if count.Routes+count.Shortest > 0 {
			count.Hops = hops
			c.report.Hops = append(c.report.Hops, count)
		}
	}
	c.report.Verdict = c.found.verdict()
	return c.report
}

func (c *unicastCheck) checkSubnet(ctx context.Context, s *subnet) {
	c.start(s)
	c.found.needTables(s, hw.Linear)
	c.checkEnds()
	if len(s.switches) == 0 {
		c.checkBackToBack()
	}
	for _, home := range s.switches {
		if ctx.Err() != nil {
			return
		}
		c.measureDistances(home)
		for _, to := range append([]*port{home.self()}, home.hosts...) {
			for lid := range to.lids {
				c.checkLID(to, lid)
			}
		}
	}
	for _, sw := range s.switches {
		for _, out := range sw.links {
			c.report.Links = append(c.report.Links, result.LinkLoad{Hop: out.hop(), Routes: c.loads[sw.index][out.name.Port]})
		}
	}
}

func (c *unicastCheck) start(s *subnet) {
	c.subnet = s
	c.tree = newRouteTree(s)
	c.senders = make([][]*port, len(s.switches))
	c.distance = make([]int, len(s.switches))
	c.flow = make([]int64, len(s.switches))
	c.loads = make([][]int64, len(s.switches))
	for i, sw := range s.switches {
		c.senders[i] = sending(sw.hosts)
		c.loads[i] = make([]int64, len(sw.ports))
	}
}

// sending returns the hosts whose links carry data.
func sending(hosts []*port) []*port {
	return slices.DeleteFunc(slices.Clone(hosts), func(p *port) bool { return !p.carriesData() })
}

// checkEnds counts the routes, and fails those that no table could mend: to a
// port that has no LID, and from one that cannot send.
func (c *unicastCheck) checkEnds() {
	var lids int64
	for _, end := range c.subnet.ends {
		lids += int64(end.lidCount())
	}
	others := int64(len(c.subnet.ends) - 1)
	for _, end := range c.subnet.ends {
		c.report.Routes += others * int64(max(end.lidCount(), 1))
		if end.lid == 0 {
			c.failEnd(fault{kind: result.LIDMissing, at: end}, others, fmt.Sprintf("%v has no LID", end))
		}
		if !end.canSend() {
			c.failEnd(fault{kind: result.LinkDown, at: end}, lids-int64(end.lidCount()), fmt.Sprintf("%v cannot send: %s", end, end.whyNoData()))
		}
	}
}

func (c *unicastCheck) failEnd(what fault, routes int64, text string) {
	c.report.Failed += routes
	c.found.add(what, routes, func() result.Finding { return result.Finding{Text: text} })
}

// checkBackToBack takes two hosts with no switch between them.
func (c *unicastCheck) checkBackToBack() {
	for _, from := range sending(c.subnet.hosts) {
		for lid := range from.peer.lids {
			if !slices.Contains(slices.Collect(from.lids), lid) {
				c.countHops(1, 1, 1)
				continue
			}
			c.report.Failed++
			c.found.add(fault{kind: result.WrongHost, at: from}, 1, func() result.Finding {
				return routeWitness(from, from.peer, lid, fmt.Sprintf("%q keeps it for itself", from.name.Node))
			})
		}
	}
}

func (c *unicastCheck) measureDistances(home *switchNode) {
	const unknown = -1
	for i := range c.distance {
		c.distance[i] = unknown
	}
	c.distance[home.index] = 0
	queue := []*switchNode{home}
	for len(queue) > 0 {
		sw := queue[0]
		queue = queue[1:]
		for _, link := range sw.links {
			next := link.peer.owner
			if c.distance[next.index] == unknown {
				c.distance[next.index] = c.distance[sw.index] + 1
				queue = append(queue, next)
			}
		}
	}
}

func (c *unicastCheck) checkLID(to *port, lid attrs.LID) {
	c.tree.reset(to, lid)
	for _, sw := range c.subnet.switches {
		way := c.tree.from(sw)
		hosts := c.senders[sw.index]
		if sw == to.home() {
			hosts = without(hosts, to)
		}
		c.flow[sw.index] = 0
		if !way.arrives() {
			c.failSwitch(sw, hosts, way.fault)
		} else if to.isHost() && len(hosts) > 0 {
			c.flow[sw.index] = int64(len(hosts))
			c.measure(sw, hosts, way)
		}
	}
	for _, sw := range slices.Backward(c.tree.order) {
		way := &c.tree.steps[sw.index]
		if way.next != nil {
			c.loads[sw.index][way.out.name.Port] += c.flow[sw.index]
			c.flow[way.next.index] += c.flow[sw.index]
		}
	}
}

func without(ports []*port, unwanted *port) []*port {
	return slices.DeleteFunc(slices.Clone(ports), func(p *port) bool { return p == unwanted })
}

// failSwitch fails the routes to the tree's LID from a switch and from its hosts.
func (c *unicastCheck) failSwitch(sw *switchNode, hosts []*port, what fault) {
	if len(hosts) > 0 {
		c.fail(what, hosts[0], int64(len(hosts)))
	}
	to := c.tree.to
	manager := c.subnet.manager
	switch {
	case sw.self() == to || !sw.self().canSend():
	case what.kind == result.BlackHole && !to.isHost() && to != manager && sw.self() != manager:
		c.report.Unrouted++
	default:
		c.fail(what, sw.self(), 1)
	}
}

func (c *unicastCheck) fail(what fault, from *port, routes int64) {
	c.report.Failed += routes
	c.found.add(what, routes, func() result.Finding {
		return routeWitness(from, c.tree.to, c.tree.lid, c.tree.explain(what))
	})
}

// measure compares the way from a switch's hosts with the shortest.
func (c *unicastCheck) measure(sw *switchNode, hosts []*port, way *step) {
	hops := 1 + way.cables
	shortest := 1 + c.distance[sw.index] + 1
	c.countHops(hops, shortest, int64(len(hosts)))
	if hops == shortest {
		return
	}
	c.report.Longer += int64(len(hosts))
	worst := c.report.Detour
	if worst == nil || hops-shortest > worst.Hops-worst.Shortest {
		c.report.Detour = &result.Detour{From: hosts[0].name, To: c.tree.to.name, LID: c.tree.lid, Hops: hops, Shortest: shortest}
	}
}

func (c *unicastCheck) countHops(hops, shortest int, routes int64) {
	for len(c.hops) <= hops {
		c.hops = append(c.hops, result.HopCount{})
	}
	c.hops[hops].Routes += routes
	c.hops[shortest].Shortest += routes
}
