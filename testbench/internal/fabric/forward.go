package fabric

import (
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// firstHop sends a packet out of the node that addressed it, and forwards it
// from there. It returns what forward does.
func (f *Fabric) firstHop(n *Node, p *Packet) (*Port, Outcome) {
	out := n.Port(p.Port)
	if p.DLID != attrs.PermissiveLID {
		if end := out.End(); end.ownsLID(p.DLID) {
			return end, Outcome{}
		}
		if out.Num == 0 {
			return f.forward(out, p)
		}
	}
	in, outcome := out.transmit(p, out)
	if in == nil {
		return nil, outcome
	}
	return f.forward(in, p)
}

// forward takes a packet that has come in by a port through the switches. It
// returns the port by which the packet enters its destination, or else nil and
// what became of it.
func (f *Fabric) forward(in *Port, p *Packet) (*Port, Outcome) {
	if p.DLID == attrs.PermissiveLID {
		return relayDirected(in, p)
	}
	// Forwarding depends on the DLID alone, so meeting a switch twice is a loop.
	for range f.switches + 1 {
		if !in.Node.IsSwitch() {
			if !in.ownsLID(p.DLID) {
				in.count(hw.MalformedPacketErrors)
				return nil, f.drop(in, p, WrongLID)
			}
			return in, Outcome{}
		}
		out := in.Node.Route(p.DLID)
		if out == nil {
			in.count(hw.DLIDMappingErrors)
			return nil, f.drop(in, p, NoRoute)
		}
		if out.Num == 0 {
			return in, Outcome{}
		}
		next, outcome := out.transmit(p, in)
		if next == nil {
			return nil, outcome
		}
		in = next
	}
	in.count(hw.LoopingErrors)
	return nil, f.drop(in, p, RoutingLoop)
}

// Route returns the port that a switch's linear table gives for a LID, or nil.
func (n *Node) Route(lid attrs.LID) *Port {
	if !lid.IsUnicast() {
		// An Omni-Path switch may own a LID that is beyond every table.
		if own := n.Port(0); own != nil && own.ownsLID(lid) {
			return own
		}
		return nil
	}
	if lid > n.State().LinearTop {
		return nil
	}
	entry := n.Fabric.scratch[:1]
	if err := n.Chip.ReadTable(hw.Table{Kind: hw.Linear}, int(lid), entry); err != nil {
		return nil
	}
	return n.Port(attrs.PortNum(entry[0]))
}

func (p *Port) ownsLID(lid attrs.LID) bool {
	state := p.State()
	return state.OwnsLID(lid)
}
