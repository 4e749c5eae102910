package ctl

import (
	"fmt"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
)

// Event is one line of watch. Its JSON keys are stable.
type Event struct {
	Time      time.Time     `json:"time"`
	Node      string        `json:"node,omitempty"`
	Kind      string        `json:"kind"`
	Port      attrs.PortNum `json:"port"`
	Trap      attrs.Trap    `json:"trap,omitempty"`
	GID       string        `json:"gid,omitempty"`
	State     string        `json:"state,omitempty"`
	Physical  string        `json:"physical_state,omitempty"`
	Class     string        `json:"class,omitempty"` // unless it is an SMP
	Attribute string        `json:"attribute,omitempty"`
	Status    attrs.Status  `json:"status,omitempty"`
	Field     string        `json:"field,omitempty"`
	Lost      uint64        `json:"lost,omitempty"`
	Text      string        `json:"text"`
}

// WorthWatching leaves out the routine: all answers but refused Sets.
func WorthWatching(r *agent.Report) bool {
	if r.Kind != agent.Answered {
		return true
	}
	return r.Method == attrs.MethodSet && r.Status != attrs.StatusOK
}

// NewEvent returns a report as watch shows it.
func NewEvent(at time.Time, node string, r *agent.Report) *Event {
	e := &Event{Time: at, Node: node, Kind: r.Kind.String(), Port: r.Port, Trap: r.Notice.Trap, Text: r.String()}
	if r.Class != 0 && !r.Class.IsSMP() {
		e.Class = r.Class.String()
	}
	switch {
	case r.Kind == agent.Answered:
		e.Kind = "refused"
		e.setRequest(r)
	case r.Kind == agent.Dropped:
		e.setRequest(r)
	case r.Kind == agent.StateChanged:
		e.State = r.State.String()
		e.Physical = r.Phys.String()
	case r.Notice.Port != 0:
		e.Port = r.Notice.Port
	case r.Notice.GID != attrs.GID{}:
		e.GID = r.Notice.GID.String()
	}
	return e
}

func (e *Event) setRequest(r *agent.Report) {
	e.Attribute = r.AttributeName()
	e.Status = r.Status
	e.Field = r.Field
}

func lostEvents(count uint64) *Event {
	return &Event{
		Time: time.Now(),
		Kind: "lost",
		Lost: count,
		Text: fmt.Sprintf("%d events were lost: this reader is too slow", count),
	}
}
