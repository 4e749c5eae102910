package fabric

import (
	"iter"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
)

// The bench's own agents ask Node.refusal after their key check. What follows
// does the same from outside, for an agent that is another program.

// disarmRefusedSet turns a Set that is to be refused into a Get, so that the
// agent applies nothing; amendReply then gives the answer its status. A Set
// with a wrong M_Key stays as it is, for the agent to count and drop.
func (p *Port) disarmRefusedSet(m attrs.MAD) {
	if m.Method() != attrs.MethodSet || p.Node.refusalOf(m) == attrs.StatusOK {
		return
	}
	key := p.End().State().MKey
	if m.Class().IsSMP() && key != 0 && key != m.MKey() {
		return
	}
	m.SetMethod(attrs.MethodGet)
}

// amendReply turns the agent's reply into a refusal, if one is ordered.
func (n *Node) amendReply(reply attrs.MAD) {
	if n.faults == nil {
		return
	}
	status := n.refusalOf(reply)
	if status == attrs.StatusOK {
		return
	}
	reply.SetStatus(status)
	if reply.Class().IsSMP() {
		clear(reply.Data())
	} else {
		clear(reply[attrs.HeaderSize:])
	}
}

// refusalOf returns the status ordered for a MAD's attribute. An Aggregate is
// refused whole for any of its segments.
func (n *Node) refusalOf(m attrs.MAD) attrs.Status {
	for id := range attributesIn(m) {
		if status := n.refusal(m.Class(), id); status != attrs.StatusOK {
			return status
		}
	}
	return attrs.StatusOK
}

// attributesIn yields a MAD's attribute and, if that is an Aggregate, its segments'.
func attributesIn(m attrs.MAD) iter.Seq[attrs.ID] {
	return func(yield func(attrs.ID) bool) {
		isAggregate := m.BaseVersion() == attrs.VersionSTL && m.Class().IsSMP() && m.AttributeID() == stl.IDAggregate
		if !yield(m.AttributeID()) || !isAggregate {
			return
		}
		const headerSize, wordSize = len(stl.Segment{}), 8
		data := m.Data()
		for range uint8(m.Modifier()) {
			if len(data) < headerSize {
				return
			}
			segment := (*stl.Segment)(data)
			if !yield(segment.AttributeID()) {
				return
			}
			data = data[min(len(data), headerSize+wordSize*int(segment.Words())):]
		}
	}
}
