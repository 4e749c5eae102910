// Package ctl is the control socket of a bench or a daemon, and its client.
//
// The client writes one command on one line. The server answers with lines of
// JSON, the last of which has "ok" or "error".
package ctl

import (
	"fmt"
	"io"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// DaemonSocket is where a daemon listens unless its configuration says otherwise.
const DaemonSocket = "/run/smad/ctl.sock"

// BenchSocket returns the abstract socket of the bench with this IBSIM_SOCKNAME.
func BenchSocket(name string) string { return "@" + name + ":smad-ctl" }

// Target is what a control socket controls.
type Target interface {
	// Run runs any command but status and watch.
	Run(command string, out io.Writer) error
	Nodes() []string
	// Inspect calls fn while nothing else uses the node's device.
	Inspect(node string, fn func(hw.Device)) error
}

// message is one line of an answer. One field is set.
type message struct {
	Output   string `json:"output,omitempty"`
	Node     *Node  `json:"node,omitempty"`
	Watching bool   `json:"watching,omitempty"`
	Event    *Event `json:"event,omitempty"`
	Error    string `json:"error,omitempty"`
	OK       bool   `json:"ok,omitempty"`
}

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
	Attribute string        `json:"attribute,omitempty"`
	Status    attrs.Status  `json:"status,omitempty"`
	Field     string        `json:"field,omitempty"`
	Text      string        `json:"text"`
}

// worthWatching leaves out the routine: all answers but refused Sets.
func worthWatching(r *agent.Report) bool {
	return r.Kind != agent.Answered || r.Method == attrs.MethodSet && r.Status != attrs.StatusOK
}

func newEvent(at time.Time, node string, r *agent.Report) *Event {
	e := &Event{Time: at, Node: node, Kind: r.Kind.String(), Port: r.Port, Trap: r.Notice.Trap, Text: r.String()}
	switch {
	case r.Kind == agent.Answered:
		e.Kind, e.Attribute, e.Status, e.Field = "refused", r.AttributeName(), r.Status, r.Field
	case r.Kind == agent.StateChanged:
		e.State, e.Physical = r.State.String(), r.Phys.String()
	case r.Notice.Port != 0:
		e.Port = r.Notice.Port
	case r.Notice.GID != attrs.GID{}:
		e.GID = r.Notice.GID.String()
	}
	return e
}

func lostEvents(n uint64) *Event {
	return &Event{Time: time.Now(), Kind: "lost", Text: fmt.Sprintf("%d events were lost: this reader is too slow", n)}
}
