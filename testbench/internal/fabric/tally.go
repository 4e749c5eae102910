package fabric

import (
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// Tally is something that a port counts. Tallies only grow; a performance
// agent builds its resettable counters on them.
type Tally uint8

// The tallies.
const (
	XmitPackets Tally = iota
	XmitWords
	RcvPackets
	RcvWords
	MulticastXmitPackets
	MulticastRcvPackets
	LinkDowned
	DamagedPackets
	Misaddressed // reached an end port that lacks the DLID
	Unroutable
	Unmapped // no VL for the SL
	Looped
	InactiveDiscards
	XmitConstraintErrors
	RcvConstraintErrors
	LinkIntegrityErrors
	BufferOverruns

	tallies        = BufferOverruns + 1
	trafficTallies = RcvWords + 1
)

// Tally returns one of the port's counts.
func (p *Port) Tally(t Tally) uint64 {
	switch {
	case t < trafficTallies:
		return p.traffic[t]
	case p.rare == nil:
		return 0
	}
	return p.rare.tallies[t]
}

func (p *Port) count(t Tally) { p.extra().tallies[t]++ }

func (p *Port) countPacket(packets, words, multicast Tally, packet *Packet) {
	p.traffic[packets]++
	size := packet.words()
	if p.isOmniPath() {
		size = (size + 1) / 2 // it counts flits of 8 bytes
	}
	p.traffic[words] += size
	if packet.DLID.IsMulticast() {
		p.count(multicast)
	}
}

// Inject raises an event at the port, and counts it if ports count it.
func (p *Port) Inject(e hw.Event) {
	switch e.Port = p.Num; e.Kind {
	case hw.LinkIntegrity:
		p.count(LinkIntegrityErrors)
	case hw.BufferOverrun:
		p.count(BufferOverruns)
		p.actOn(stl.DownBufferOverrun)
	case hw.WidthDowngraded:
		if p.CanLoseLane() {
			p.loseLane()
		}
		return
	}
	p.Node.Raise(e)
}
