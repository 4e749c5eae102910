package hw

import (
	"time"

	"github.com/smad/smad/attrs"
)

// Packet is a MAD and its addressing. The MAD's class says which QP it is for
// at this node: QP 0 for an SMP, and QP 1 for any other.
type Packet struct {
	// MAD is turned into the reply in place, so give it a capacity of
	// attrs.MaxMADSize.
	MAD        attrs.MAD
	SLID, DLID attrs.LID
	PKey       attrs.PKey
	SL         uint8
	// Port is the arrival port, then the egress port. On a switch, egress
	// port 0 means "wherever the forwarding table sends DLID".
	Port attrs.PortNum
	// Local marks a packet from, or for, software on this node's end port.
	Local bool
	// HopsDone marks a transport that steps directed routes itself, as the
	// Linux MAD layer does. It hands over only SMPs that end here.
	HopsDone bool
	// QP is the far end's QP: the source of what arrives on QP 1, and the
	// destination of what leaves it. QKey is the packet's Q_Key; a transport
	// whose hardware has checked it gives attrs.GeneralQKey. SMPs use neither.
	QP   attrs.QP
	QKey attrs.QKey
	// Resend is how long a trap waits for its repress before it is sent again.
	Resend time.Duration
}

// Transport carries SMPs between a node's QP 0 and its agent. The agent calls
// it from the goroutine that calls the Device. An error is reported and
// survived, unless it matches net.ErrClosed, which ends the service.
type Transport interface {
	Notifier
	// Receive reads the next packet into p, reusing the capacity of p.MAD. It
	// never blocks: it returns false if nothing waits.
	Receive(p *Packet) (bool, error)
	// Send transmits p, and keeps no reference to it. A link that the agent
	// takes down afterwards must not overtake it.
	Send(p *Packet) error
}

// GeneralServices is implemented by a Transport that carries QP 1 too, for
// performance management and the other classes. Ready and Send serve both QPs.
//
// QP 1 has a queue of its own, so that a flood on it neither delays SMPs nor
// takes their room. Hardware with one queue for both may instead give every MAD
// to Receive, in the order of arrival.
//
// The agent checks the Q_Key, the P_Key and the port's state. It sends a reply
// before it receives again, so a transport that needs more of a request to
// address its reply, such as a global route header, keeps that of the last one.
type GeneralServices interface {
	// ReceiveGeneral is Receive for QP 1. It sets PKey, QP and QKey.
	ReceiveGeneral(p *Packet) (bool, error)
}
