package fabric

import (
	"cmp"
	"slices"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
)

// flow is what has passed a port in one direction.
type flow struct {
	packets uint64
	words   uint64 // flits on Omni-Path
}

func (f *flow) add(more flow) {
	f.packets += more.packets
	f.words += more.words
}

// traffic is what a port has sent and received.
type traffic struct{ sent, received flow }

// laneTraffic is what a port has carried with one SL on one VL. A port has a
// list of the few pairs that it has seen, since a table of all would take 8 kB.
type laneTraffic struct {
	traffic
	next   *laneTraffic
	sl, vl uint8
}

// count is a counter that is not worked out from a port's traffic.
type count struct {
	counter hw.Counter
	value   uint64
}

// trafficOn returns the traffic of an SL on a VL.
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

// direction names the counters that a packet moves as it leaves or arrives.
type direction struct {
	packets, data, multicast hw.CounterKind
	vlPackets, vlData        hw.CounterKind
	slData                   hw.CounterKind
}

var (
	outbound = direction{
		packets: hw.XmitPkts, data: hw.XmitData, multicast: hw.MulticastXmitPkts,
		vlPackets: hw.VLXmitPkts, vlData: hw.VLXmitData, slData: hw.SLXmitData,
	}
	inbound = direction{
		packets: hw.RcvPkts, data: hw.RcvData, multicast: hw.MulticastRcvPkts,
		vlPackets: hw.VLRcvPkts, vlData: hw.VLRcvData, slData: hw.SLRcvData,
	}
)

// counters returns those that any packet of an SL on a VL moves.
func (d *direction) counters(sl, vl uint8) [5]hw.Counter {
	return [...]hw.Counter{
		{Kind: d.packets},
		{Kind: d.data},
		{Kind: d.vlPackets, Index: vl},
		{Kind: d.vlData, Index: vl},
		{Kind: d.slData, Index: sl},
	}
}

// share returns how much of a counter is a flow of one SL on one VL.
func (d *direction) share(c hw.Counter, f flow, sl, vl uint8) uint64 {
	switch {
	case c.Kind == d.packets, c.Kind == d.vlPackets && c.Index == vl:
		return f.packets
	case c.Kind == d.data, c.Kind == d.vlData && c.Index == vl, c.Kind == d.slData && c.Index == sl:
		return f.words
	}
	return 0
}

func (t *traffic) share(c hw.Counter, sl, vl uint8) uint64 {
	return outbound.share(c, t.sent, sl, vl) + inbound.share(c, t.received, sl, vl)
}

// Counted returns what the port's silicon has counted since its power came on.
func (p *Port) Counted(c hw.Counter) uint64 {
	total := p.smps.share(c, 0, attrs.ManagementVL)
	for lane := p.lanes; lane != nil; lane = lane.next {
		total += lane.share(c, lane.sl, lane.vl)
	}
	if p.rare == nil {
		return total
	}
	for _, other := range p.rare.counts {
		if other.counter == c {
			total += other.value
		}
	}
	return total
}

// countPacket counts a packet that leaves or arrives by p.
func (p *Port) countPacket(d *direction, packet *Packet) {
	one := packet.asFlow()
	if p.isOmniPath() {
		one.words = (one.words + 1) / 2
	}
	sl, vl := packet.SL, packet.lane()
	if d == &outbound {
		p.trafficOn(sl, vl).sent.add(one)
	} else {
		p.trafficOn(sl, vl).received.add(one)
	}
	if packet.isMulticast() {
		p.count(d.multicast)
	}
	if p.Node.External {
		for _, c := range d.counters(sl, vl) {
			p.countInChip(c, d.share(c, one, sl, vl))
		}
	}
}

// appendMovedCounters appends, in order, the few counters that may not be 0.
func (p *Port) appendMovedCounters(list []hw.Counter) []hw.Counter {
	addLane := func(sl, vl uint8) {
		sent, received := outbound.counters(sl, vl), inbound.counters(sl, vl)
		list = append(list, sent[:]...)
		list = append(list, received[:]...)
	}
	addLane(0, attrs.ManagementVL)
	for lane := p.lanes; lane != nil; lane = lane.next {
		addLane(lane.sl, lane.vl)
	}
	if p.rare != nil {
		for _, other := range p.rare.counts {
			list = append(list, other.counter)
		}
	}
	// Omni-Path has more SLs and VLs than counters.
	list = slices.DeleteFunc(list, func(c hw.Counter) bool { return int(c.Index) >= c.Kind.Indexes() })
	slices.SortFunc(list, func(a, b hw.Counter) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Index, b.Index))
	})
	return slices.Compact(list)
}

// sums gives the counter that each detail is part of.
var sums = map[hw.CounterKind]hw.CounterKind{
	hw.LocalPhysicalErrors:   hw.RcvErrors,
	hw.MalformedPacketErrors: hw.RcvErrors,
	hw.DLIDMappingErrors:     hw.RcvSwitchRelayErrors,
	hw.VLMappingErrors:       hw.RcvSwitchRelayErrors,
	hw.LoopingErrors:         hw.RcvSwitchRelayErrors,
	hw.InactiveDiscards:      hw.XmitDiscards,
	hw.NeighborMTUDiscards:   hw.XmitDiscards,
}

// count counts one event, and in its sum too if it is a detail.
func (p *Port) count(kind hw.CounterKind) {
	p.addTo(hw.Counter{Kind: kind}, 1)
	if sum, isDetail := sums[kind]; isDetail {
		p.addTo(hw.Counter{Kind: sum}, 1)
	}
}

// addTo adds to a counter, modulo 2^64.
func (p *Port) addTo(c hw.Counter, amount uint64) {
	p.countInChip(c, amount)
	rare := p.extra()
	for i := range rare.counts {
		if rare.counts[i].counter == c {
			rare.counts[i].value += amount
			return
		}
	}
	rare.counts = append(rare.counts, count{counter: c, value: amount})
}

// CountingChip is a Chip with counter registers of its own, as an external node has.
type CountingChip interface {
	Count(port attrs.PortNum, c hw.Counter, amount uint64)
}

func (p *Port) countInChip(c hw.Counter, amount uint64) {
	if chip, hasRegisters := p.Node.Chip.(CountingChip); hasRegisters {
		chip.Count(p.Num, c, amount)
	}
}

func (p *Port) clearCounters() {
	p.smps = traffic{}
	p.lanes = nil
	if p.rare != nil {
		p.rare.counts = nil
	}
}

// Inject raises an event at the port, and counts it if ports count it.
func (p *Port) Inject(e hw.Event) {
	e.Port = p.Num
	switch e.Kind {
	case hw.LinkIntegrity:
		p.count(hw.LocalLinkIntegrityErrors)
	case hw.BufferOverrun:
		p.count(hw.ExcessiveBufferOverruns)
		p.count(hw.BufferOverrunErrors)
		p.takeErrorAction(stl.DownBufferOverrun)
	case hw.WidthDowngraded:
		if p.CanLoseLane() {
			p.loseLane()
		}
		return
	}
	p.Node.Raise(e)
}
