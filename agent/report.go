package agent

import (
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/traps"
)

// Report tells Options.Watch of one thing that the agent did.
type Report struct {
	Kind     ReportKind
	Port     attrs.PortNum
	OmniPath bool // which fabric's names apply

	// For Answered.
	Method    attrs.Method
	Attribute attrs.ID
	Modifier  uint32
	Status    attrs.Status
	Field     string // the first thing that was wrong, if it was refused

	// For StateChanged.
	State attrs.PortState
	Phys  attrs.PhysState

	Notice traps.Notice // for the trap kinds
	Err    error        // for Failed
}

// ReportKind says what a Report is about.
type ReportKind uint8

// The kinds of report. Every M_Key violation is a TrapRaised of trap 256.
const (
	Answered      ReportKind = iota + 1 // a request, which arrived on Port
	StateChanged                        // of Port
	TrapRaised                          // whether or not it can be sent
	TrapSent                            // for the first time or again
	TrapRepressed                       // by the manager
	LeaseExpired                        // and the port's M_Key can be read
	Failed                              // the device or the transport
)

var kindNames = map[ReportKind]string{
	Answered: "answered", StateChanged: "state", TrapRaised: "trap-raised", TrapSent: "trap-sent",
	TrapRepressed: "trap-repressed", LeaseExpired: "lease-expired", Failed: "error",
}

func (k ReportKind) String() string { return kindNames[k] }

// AttributeName names the attribute of an Answered report.
func (r Report) AttributeName() string {
	if r.OmniPath {
		return attrs.ClassSubnRouted.STLAttributeName(r.Attribute)
	}
	return r.Attribute.String()
}

// String describes the report on one line, without any key.
func (r Report) String() string {
	switch r.Kind {
	case Answered:
		request := fmt.Sprintf("%v(%s) modifier %#x", r.Method, r.AttributeName(), r.Modifier)
		if r.Status == attrs.StatusOK {
			return "answered " + request
		}
		return fmt.Sprintf("refused %s: %v", request, refusal{r.Status, r.Field})
	case StateChanged:
		return fmt.Sprintf("port %d is %v/%v", r.Port, r.State, r.Phys)
	case TrapRaised:
		return "raised " + r.describe()
	case TrapSent:
		return "sent " + r.describe()
	case TrapRepressed:
		return "the manager repressed " + r.describe()
	case LeaseExpired:
		return fmt.Sprintf("the M_Key lease of port %d expired", r.Port)
	}
	return fmt.Sprint("error: ", r.Err)
}

func (r *Report) describe() string {
	n := &r.Notice
	s := fmt.Sprintf("trap %d (%s)", n.Trap, n.Trap.Meaning())
	switch {
	case n.Trap == attrs.TrapBadMKey:
		s += fmt.Sprintf(": %v of attribute 0x%04x from LID %d", n.SMP.Method, uint16(n.SMP.Attribute), n.SLID)
	case n.Trap == attrs.TrapBadQKey:
		s += fmt.Sprintf(": %v from LID %d to %d", n.QKey, n.SLID, n.DLID)
	case n.Trap.Type() == attrs.NoticeSecurity:
		s += fmt.Sprintf(": %v from LID %d to %d", n.PKey, n.SLID, n.DLID)
	case n.Trap.Type() == attrs.NoticeSubnetManagement:
		s += ": " + n.GID.String()
	case r.OmniPath && n.Changes == stl.ChangedDowngradeEnabled:
		s += ": LinkWidthDowngradeEnabled"
	case n.Changes != 0:
		s += ": " + n.Changes.String()
	}
	if n.Port != 0 {
		s += fmt.Sprint(" at port ", n.Port)
	}
	return s
}

func (a *Agent) report(r *Report) {
	if a.options.Watch != nil {
		if a.isOmniPath() {
			r.OmniPath = true
		}
		a.options.Watch(*r)
	}
}
