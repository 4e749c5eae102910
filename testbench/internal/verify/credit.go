package verify

import (
	"context"
	"fmt"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/result"
)

// creditCheck finds which channels wait for which. A packet that holds a buffer
// of one channel waits for credit on the next of its path, and a cycle of such
// waits can deadlock. Only channels between switches can be in one, since a
// host waits for nothing before it takes a packet.
type creditCheck struct {
	report *result.CreditLoops
	found  findings
	graph  channelGraph
	usedSL [maxSLs]bool

	// For the subnet in hand.
	subnet *subnet
	sls    *pathSLs
	// starts has, by switch and output port, one path for each lane on which the
	// switch's hosts leave by it. It serves only if all paths have one SL.
	starts [][][]path
	// taken has, by switch, the lanes already followed from it to the LID in hand.
	taken [][]lane
}

const maxSLs = 16

// path is a way from a host to a LID, and the lane that it is on.
type path struct {
	from, to *port
	lid      attrs.LID
	sl       uint8
	lane     lane
}

func checkCreditLoops(ctx context.Context, subnets []*subnet, routes *result.Unicast, options Options) *result.CreditLoops {
	c := &creditCheck{report: &result.CreditLoops{SLSource: result.SLStated, SLs: []int{}}}
	c.found.needRoutes(routes)
	for _, s := range subnets {
		c.found.needTables(s, hw.SLtoVL, hw.SLtoSC, hw.SCtoSC, hw.SCtoVLt)
		sls, err := findSLs(ctx, s, options)
		if err != nil {
			c.report.SLSource = result.SLFromSA
			c.found.addText(fault{kind: result.SAFailed, at: s.manager}, err.Error())
			continue
		}
		if c.report.SLSource != result.SLAssumed {
			c.report.SLSource = sls.source
		}
		c.report.NoPath += sls.noPath
		c.checkSubnet(ctx, s, sls)
		if routes.OK && sls.noPath > 0 {
			c.findMissingPaths()
		}
	}
	for sl, used := range c.usedSL {
		if used {
			c.report.SLs = append(c.report.SLs, sl)
		}
	}
	c.report.Channels, c.report.Dependencies = c.graph.size()
	c.reportCycle(c.graph.findCycle())
	c.report.Verdict = c.found.verdict()
	return c.report
}

func (c *creditCheck) checkSubnet(ctx context.Context, s *subnet, sls *pathSLs) {
	c.subnet = s
	c.sls = sls
	c.taken = make([][]lane, len(s.switches))
	c.starts = make([][][]path, len(s.switches))
	for i, sw := range s.switches {
		c.starts[i] = make([][]path, len(sw.ports))
	}
	if sls.isUniform() {
		c.usedSL[sls.uniform] = true
	}
	for _, to := range s.hosts {
		if ctx.Err() != nil {
			return
		}
		for lid := range to.lids {
			c.checkLID(to, lid)
		}
	}
}

// findMissingPaths finds the hosts whose P_Keys let them talk, and for which the
// SA has no path. opensm answers so if their SL maps to VL 15 on the way.
func (c *creditCheck) findMissingPaths() {
	for _, from := range c.subnet.hosts {
		for _, to := range c.subnet.hosts {
			if from != to && slices.ContainsFunc(from.pkeys, to.admits) {
				c.wantPaths(from, to)
			}
		}
	}
}

func (c *creditCheck) wantPaths(from, to *port) {
	for lid := range to.lids {
		if _, hasPath := c.sls.of(from, lid); hasPath {
			continue
		}
		c.found.add(fault{kind: result.NoPath, at: from}, 1, func() result.Finding {
			return routeWitness(from, to, lid, "they share a partition, and the SA has no path")
		})
	}
}

// checkBackToBack takes the path over a cable from a host to a host.
func (c *creditCheck) checkBackToBack(to *port, lid attrs.LID) {
	sl, hasPath := c.sls.of(to.peer, lid)
	if hasPath {
		c.usedSL[sl] = true
		c.leave(&path{from: to.peer, to: to, lid: lid, sl: sl, lane: lane{class: sl}}, 0, to.peer)
	}
}

func (c *creditCheck) checkLID(to *port, lid attrs.LID) {
	if to.peer != nil && to.peer.isHost() {
		c.checkBackToBack(to, lid)
	}
	for i := range c.taken {
		c.taken[i] = c.taken[i][:0]
	}
	for _, sw := range c.subnet.switches {
		out := sw.route(lid)
		if len(sw.hosts) == 0 || out == nil || !out.carriesData() {
			continue
		}
		for _, p := range c.pathsFrom(out, to, lid) {
			p.to = to
			p.lid = lid
			c.follow(p, out)
		}
	}
}

// pathsFrom returns a path for each lane on which a switch's hosts leave by a port.
func (c *creditCheck) pathsFrom(out, to *port, lid attrs.LID) []path {
	if !c.sls.isUniform() || out.owner == to.home() {
		return c.startPaths(out, to, lid)
	}
	known := &c.starts[out.owner.index][out.name.Port]
	if *known == nil {
		*known = c.startPaths(out, to, lid)
	}
	return *known
}

func (c *creditCheck) startPaths(out, to *port, lid attrs.LID) []path {
	paths := []path{}
	for _, from := range out.owner.hosts {
		sl, hasPath := c.sls.of(from, lid)
		if from == to || !hasPath || !from.carriesData() {
			continue
		}
		c.usedSL[sl] = true
		p := path{from: from, to: to, lid: lid, sl: sl, lane: lane{class: sl}}
		if !c.leave(&p, 0, from) || !c.leave(&p, from.peer.name.Port, out) {
			continue
		}
		if !slices.ContainsFunc(paths, func(other path) bool { return other.lane == p.lane }) {
			paths = append(paths, p)
		}
	}
	return paths
}

// leave moves a path to its lane on the port out. It reports whether there is one.
func (c *creditCheck) leave(p *path, input attrs.PortNum, out *port) bool {
	next, usable := out.laneFor(input, p.lane.class)
	if !usable {
		c.found.add(fault{kind: result.NoVL, at: out}, 0, func() result.Finding {
			cause := fmt.Sprintf("%v gives SL %d VL %d, and its link has only %d in operation", out, p.sl, next.vl, out.usable)
			return routeWitness(p.from, p.to, p.lid, cause)
		})
		return false
	}
	p.lane = next
	return true
}

// follow takes a path on from a port, until it ends or joins one that was followed before.
func (c *creditCheck) follow(p path, out *port) {
	for {
		taken := &c.taken[out.owner.index]
		next := out.nextSwitch()
		if next == nil || slices.Contains(*taken, p.lane) {
			return
		}
		*taken = append(*taken, p.lane)
		held := channel{out: out, vl: p.lane.vl}
		input := out.peer.name.Port
		out = next.route(p.lid)
		if out == nil || !out.carriesData() || !c.leave(&p, input, out) {
			return
		}
		if !out.peer.isHost() {
			c.graph.add(held, channel{out: out, vl: p.lane.vl}, &p)
		}
	}
}

func (c *creditCheck) reportCycle(cycle []*dependency) {
	if cycle == nil {
		return
	}
	for _, d := range cycle {
		c.report.Cycle = append(c.report.Cycle, result.Channel{
			Hop:  d.held.out.hop(),
			VL:   d.held.vl,
			From: d.witness.from.name,
			To:   d.witness.to.name,
			LID:  d.witness.lid,
			SL:   d.witness.sl,
		})
	}
	text := fmt.Sprintf("%d channels wait for each other", len(cycle))
	c.found.addText(fault{kind: result.CreditLoop, at: cycle[0].held.out}, text)
}
