package verify

import "slices"

// channel is one VL of the cable on a port, in the direction that leaves the port.
type channel struct {
	out *port
	vl  uint8
}

// dependency says that some packet holds one channel while it waits for another.
type dependency struct {
	held    channel
	wanted  *vertex
	witness path
}

type vertex struct {
	channel
	waitsFor []dependency
	progress progress
	via      *dependency // by which a search came here
}

// channelGraph has the channels that depend on another, or that another depends on.
type channelGraph struct {
	byChannel map[channel]*vertex
	vertices  []*vertex // in the order of their finding, so that the answer is repeatable
}

func (g *channelGraph) vertex(c channel) *vertex {
	if v := g.byChannel[c]; v != nil {
		return v
	}
	if g.byChannel == nil {
		g.byChannel = map[channel]*vertex{}
	}
	v := &vertex{channel: c}
	g.byChannel[c] = v
	g.vertices = append(g.vertices, v)
	return v
}

func (g *channelGraph) add(held, wanted channel, witness *path) {
	v := g.vertex(held)
	for i := range v.waitsFor {
		if v.waitsFor[i].wanted.channel == wanted {
			return
		}
	}
	v.waitsFor = append(v.waitsFor, dependency{held: held, wanted: g.vertex(wanted), witness: *witness})
}

func (g *channelGraph) size() (channels, dependencies int) {
	for _, v := range g.vertices {
		dependencies += len(v.waitsFor)
	}
	return len(g.vertices), dependencies
}

// findCycle returns a cycle, or nil if there is none. It is the shortest through
// its first channel: the one that a depth-first search meets can have thousands.
func (g *channelGraph) findCycle() []*dependency {
	for _, v := range g.vertices {
		if onCycle := searchFrom(v); onCycle != nil {
			return g.shortestCycle(onCycle)
		}
	}
	return nil
}

// searchFrom goes depth first, and returns a vertex that is on a cycle, or nil.
func searchFrom(start *vertex) *vertex {
	if start.progress != unvisited {
		return nil
	}
	type frame struct {
		*vertex
		tried int
	}
	start.progress = onPath
	stack := []frame{{vertex: start}}
	for len(stack) > 0 {
		top := &stack[len(stack)-1]
		if top.tried == len(top.waitsFor) {
			top.progress = followed
			stack = stack[:len(stack)-1]
			continue
		}
		next := top.waitsFor[top.tried].wanted
		top.tried++
		if next.progress == onPath {
			return next
		}
		if next.progress == unvisited {
			next.progress = onPath
			stack = append(stack, frame{vertex: next})
		}
	}
	return nil
}

// shortestCycle goes breadth first from a vertex that is on a cycle, back to it.
func (g *channelGraph) shortestCycle(start *vertex) []*dependency {
	queue := []*vertex{start}
	for start.via == nil {
		v := queue[0]
		queue = queue[1:]
		for i := range v.waitsFor {
			d := &v.waitsFor[i]
			if d.wanted.via == nil {
				d.wanted.via = d
				queue = append(queue, d.wanted)
			}
		}
	}
	cycle := []*dependency{start.via}
	for cycle[len(cycle)-1].held != start.channel {
		previous := g.byChannel[cycle[len(cycle)-1].held]
		cycle = append(cycle, previous.via)
	}
	slices.Reverse(cycle)
	return cycle
}
