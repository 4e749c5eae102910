package fabric

import (
	"github.com/smad/smad/attrs"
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
	MTUDiscards
	XmitConstraintErrors
	RcvConstraintErrors
	LinkIntegrityErrors
	BufferOverruns

	tallies        = BufferOverruns + 1
	trafficTallies = RcvWords + 1
)

// traffic holds the tallies that every packet moves.
type traffic [trafficTallies]uint64

// laneTraffic is what a port has carried with one SL on one VL. A port has a
// list of the few pairs that it has seen, since a table of all would take 16 kB.
type laneTraffic struct {
	traffic traffic
	next    *laneTraffic
	sl, vl  uint8
}

// Tally returns one of the port's counts.
func (p *Port) Tally(t Tally) uint64 {
	if t < trafficTallies {
		total := p.smps[t]
		for lane := p.lanes; lane != nil; lane = lane.next {
			total += lane.traffic[t]
		}
		return total
	}
	if p.rare == nil {
		return 0
	}
	return p.rare.tallies[t]
}

func (p *Port) count(t Tally) { p.extra().tallies[t]++ }

// trafficOn returns the tallies of an SL on a VL.
func (p *Port) trafficOn(sl, vl uint8) *traffic {
	if sl == 0 && vl == attrs.ManagementVL {
		return &p.smps
	}
	for lane := p.lanes; lane != nil; lane = lane.next {
		if lane.sl == sl && lane.vl == vl {
			return &lane.traffic
		}
	}
	p.lanes = &laneTraffic{next: p.lanes, sl: sl, vl: vl}
	return &p.lanes.traffic
}

// countPacket counts a packet in the tallies of one direction.
func (p *Port) countPacket(packets, words, multicast Tally, packet *Packet) {
	size := packet.words()
	if p.isOmniPath() {
		size = (size + 1) / 2 // it counts flits of 8 bytes
	}
	counts := p.trafficOn(packet.SL, packet.lane())
	counts[packets]++
	counts[words] += size
	if packet.isMulticast() {
		p.count(multicast)
	}
}

// Inject raises an event at the port, and counts it if ports count it.
func (p *Port) Inject(e hw.Event) {
	e.Port = p.Num
	switch e.Kind {
	case hw.LinkIntegrity:
		p.count(LinkIntegrityErrors)
	case hw.BufferOverrun:
		p.count(BufferOverruns)
		p.takeErrorAction(stl.DownBufferOverrun)
	case hw.WidthDowngraded:
		if p.CanLoseLane() {
			p.loseLane()
		}
		return
	}
	p.Node.Raise(e)
}

func (p *Port) clearCounters() {
	p.smps = traffic{}
	p.lanes = nil
	if p.rare != nil {
		clear(p.rare.tallies[:])
	}
}
