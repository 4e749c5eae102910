package hw

import (
	"time"

	"github.com/smad/smad/attrs"
)

// Packet is an SMP and its addressing.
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
