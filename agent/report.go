package agent

import (
	"cmp"
	"fmt"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/traps"
)

// Report tells Options.Watch of one thing that the agent did.
type Report struct {
	Kind     ReportKind
	Port     attrs.PortNum
	OmniPath bool // which fabric's names apply

	// For Answered and Dropped.
	Class     attrs.Class // ClassSubnRouted for both classes of SMP
	Method    attrs.Method
	Attribute attrs.ID
	Modifier  uint32
	Status    attrs.Status
	Field     string // the first thing that was wrong, if it was refused or dropped
	name      string // of a vendor's attribute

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
	LeaseExpired                        // and the port's M_Key can be read, or with Class set its CC_Key
	Failed                              // the device or the transport
	Dropped                             // a MAD on QP 1, for its port's state or one of its keys
)

var kindNames = map[ReportKind]string{
	Answered: "answered", StateChanged: "state", TrapRaised: "trap-raised", TrapSent: "trap-sent",
	TrapRepressed: "trap-repressed", LeaseExpired: "lease-expired", Failed: "error", Dropped: "dropped",
}

func (k ReportKind) String() string { return kindNames[k] }

// AttributeName names the attribute of an Answered or Dropped report, as its class does.
func (r Report) AttributeName() string {
	class := cmp.Or(r.Class, attrs.ClassSubnRouted)
	switch {
	case r.name != "":
		return r.name
	case r.OmniPath:
		return class.STLAttributeName(r.Attribute)
	}
	return class.AttributeName(r.Attribute)
}

// String describes the report on one line, without any key.
func (r Report) String() string {
	switch r.Kind {
	case Answered:
		if r.Status == attrs.StatusOK {
			return "answered " + r.describeRequest()
		}
		return fmt.Sprintf("refused %s: %v %s", r.describeRequest(), r.Status, r.Field)
	case Dropped:
		return fmt.Sprintf("dropped %s: %s", r.describeRequest(), r.Field)
	case StateChanged:
		return fmt.Sprintf("port %d is %v/%v", r.Port, r.State, r.Phys)
	case TrapRaised:
		return "raised " + r.describeTrap()
	case TrapSent:
		return "sent " + r.describeTrap()
	case TrapRepressed:
		return "the manager repressed " + r.describeTrap()
	case LeaseExpired:
		if r.Class == attrs.ClassCongestion {
			return fmt.Sprintf("the CC_Key lease of port %d expired", r.Port)
		}
		return fmt.Sprintf("the M_Key lease of port %d expired", r.Port)
	}
	return fmt.Sprint("error: ", r.Err)
}

func (r *Report) describeRequest() string {
	s := fmt.Sprintf("%v(%s) modifier %#x", r.Method, r.AttributeName(), r.Modifier)
	if r.Class == 0 || r.Class.IsSMP() {
		return s
	}
	return r.Class.String() + " " + s
}

func (r *Report) describeTrap() string {
	n := &r.Notice
	s := fmt.Sprintf("trap %d (%s)", n.Trap, n.Trap.Meaning())
	switch {
	case n.Trap == attrs.TrapBadMKey, n.Trap == attrs.TrapBadCCKey:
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
	if a.options.Watch == nil {
		return
	}
	r.OmniPath = a.isOmniPath()
	a.options.Watch(*r)
}

// reportRequest reports the fate of a MAD that has not been turned into its reply yet.
func (a *Agent) reportRequest(kind ReportKind, p *hw.Packet, outcome refusal, vendorName string) {
	if a.options.Watch == nil {
		return
	}
	m := p.MAD[:attrs.HeaderSize] // one bounds check for all the fields
	// Stored one by one, for the reason given in newRequest.
	var r Report
	r.Kind = kind
	r.Port = p.Port
	r.OmniPath = a.isOmniPath()
	r.Class = classID(m)
	r.Method = m.Method()
	r.Attribute = m.AttributeID()
	r.Modifier = m.Modifier()
	r.Status = outcome.status
	r.Field = outcome.field
	r.name = vendorName
	a.options.Watch(r)
}

func (a *Agent) reportDropped(p *hw.Packet, field string) {
	a.reportRequest(Dropped, p, refusal{field: field}, "")
}
