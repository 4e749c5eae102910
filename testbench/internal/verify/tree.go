package verify

import (
	"fmt"
	"strings"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench/result"
)

// routeTree is what the switches do with packets for one LID. A switch forwards
// by the LID alone, so each switch is followed once, however many routes cross it.
type routeTree struct {
	to    *port
	lid   attrs.LID
	steps []step        // by switch
	order []*switchNode // those followed so far; each comes after the one that it forwards to
	path  []*switchNode // being followed
}

// step is the way on from one switch.
type step struct {
	progress progress
	out      *port       // nil if the table has no entry
	next     *switchNode // nil if the way ends here
	cables   int         // from here to the destination
	fault    fault       // that the way ends in; its kind is "" if the packet arrives
}

type progress uint8

const (
	unvisited progress = iota
	onPath
	followed
)

func (s *step) arrives() bool { return s.fault.kind == "" }

func newRouteTree(s *subnet) *routeTree { return &routeTree{steps: make([]step, len(s.switches))} }

// reset starts on another LID.
func (t *routeTree) reset(to *port, lid attrs.LID) {
	for _, sw := range t.order {
		t.steps[sw.index] = step{}
	}
	t.order = t.order[:0]
	t.to = to
	t.lid = lid
}

// from returns the way from a switch.
func (t *routeTree) from(start *switchNode) *step {
	t.path = t.path[:0]
	at := start
	for at != nil && t.steps[at.index].progress == unvisited {
		t.path = append(t.path, at)
		at = t.lookUp(at)
	}
	if at != nil && t.steps[at.index].progress == onPath {
		last := &t.steps[t.path[len(t.path)-1].index]
		last.fault = fault{kind: result.RoutingLoop, at: last.out}
		last.next = nil
	}
	for i := len(t.path) - 1; i >= 0; i-- {
		s := &t.steps[t.path[i].index]
		s.progress = followed
		if s.next != nil {
			s.cables = t.steps[s.next.index].cables + 1
			s.fault = t.steps[s.next.index].fault
		}
		t.order = append(t.order, t.path[i])
	}
	return &t.steps[start.index]
}

// lookUp fills in what one switch does, and returns the next switch or nil.
func (t *routeTree) lookUp(sw *switchNode) *switchNode {
	s := &t.steps[sw.index]
	s.progress = onPath
	s.out = sw.route(t.lid)
	switch {
	case s.out == nil:
		s.fault = fault{kind: result.BlackHole, at: sw.self()}
	case s.out == t.to:
	case s.out == sw.self():
		s.fault = fault{kind: result.WrongHost, at: s.out}
	case !s.out.carriesData():
		s.fault = fault{kind: result.LinkDown, at: s.out}
	case s.out.peer == t.to:
		s.cables = 1
	case s.out.peer.isHost():
		s.fault = fault{kind: result.WrongHost, at: s.out}
	default:
		s.next = s.out.peer.owner
	}
	return s.next
}

// explain says in words what a fault of this tree is.
func (t *routeTree) explain(what fault) string {
	switch what.kind {
	case result.BlackHole:
		return fmt.Sprintf("%q has no route to it", what.at.name.Node)
	case result.LinkDown:
		return what.at.whyNoData()
	case result.RoutingLoop:
		return "it goes round by " + t.loopFrom(what.at)
	}
	if what.at.isEnd() {
		return fmt.Sprintf("%q keeps it for itself", what.at.name.Node)
	}
	return fmt.Sprintf("%v hands it to %v", what.at, what.at.peer)
}

func (t *routeTree) loopFrom(first *port) string {
	ports := []string{first.String()}
	out := first.peer.owner.route(t.lid)
	for out != first {
		ports = append(ports, out.String())
		out = out.peer.owner.route(t.lid)
	}
	return strings.Join(ports, ", ")
}
