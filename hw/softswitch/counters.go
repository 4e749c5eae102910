package softswitch

import (
	"sync/atomic"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
)

// Counters is what a port has counted since power-on.
type Counters struct {
	// Well-formed packets that arrived, and packets forwarded out of the port.
	Received, ReceivedBytes uint64
	Sent, SentBytes         uint64

	// Packets dropped, on arrival or on departure.
	Malformed uint64 // short, inconsistent, or a MAD for the switch with a wrong CRC
	NotActive uint64 // the port's state does not pass it
	NoRoute   uint64 // the tables lead nowhere, or back where it came from
	TooLong   uint64 // for the port's NeighborMTU
	BadPKey   uint64
	Overrun   uint64 // an SMP found too many waiting for the agent
}

// ownCounters is what this process counts for a port, beside the kernel.
type ownCounters struct {
	malformed  atomic.Uint64 // MADs that passed the kernel's checks, but not ours
	received   traffic       // on port 0
	sent       traffic       // from port 0
	discarded  uint64        // from port 0, because the port's state does not pass them
	linkDowned uint64
}

type traffic struct {
	packets uint64
	words   uint64
}

const (
	wordSize = 4
	vcrcSize = 2
)

// count adds a packet, given from its LRH on.
func (t *traffic) count(packet []byte) {
	t.packets++
	t.words += uint64((*attrs.LRH)(packet).PacketWords())
}

// kernelCounters adds up what the program has counted for port n on each CPU.
func (s *Switch) kernelCounters(n attrs.PortNum) (bpfCounters, error) {
	var perCPU []bpfCounters
	if err := s.objects.Counters.Lookup(uint32(n), &perCPU); err != nil {
		return bpfCounters{}, err
	}
	var sum bpfCounters
	for _, c := range perCPU {
		sum.Received.Packets += c.Received.Packets
		sum.Received.MulticastPackets += c.Received.MulticastPackets
		sum.Received.Words += c.Received.Words
		sum.Sent.Packets += c.Sent.Packets
		sum.Sent.MulticastPackets += c.Sent.MulticastPackets
		sum.Sent.Words += c.Sent.Words
		sum.Malformed += c.Malformed
		sum.InactiveIn += c.InactiveIn
		sum.BadPkeyIn += c.BadPkeyIn
		sum.NoRoute += c.NoRoute
		sum.Looping += c.Looping
		sum.SmpOverrun += c.SmpOverrun
		sum.GeneralOverrun += c.GeneralOverrun
		sum.InactiveOut += c.InactiveOut
		sum.TooLong += c.TooLong
		sum.BadPkeyOut += c.BadPkeyOut
	}
	return sum, nil
}

// Counters reads the counters of port n. Any goroutine may call it.
func (s *Switch) Counters(n attrs.PortNum) (Counters, error) {
	k, err := s.kernelCounters(n)
	if err != nil {
		return Counters{}, err
	}
	return Counters{
		Received:      k.Received.Packets,
		ReceivedBytes: k.Received.Words*wordSize + k.Received.Packets*vcrcSize,
		Sent:          k.Sent.Packets,
		SentBytes:     k.Sent.Words*wordSize + k.Sent.Packets*vcrcSize,
		Malformed:     k.Malformed + s.own[n].malformed.Load(),
		NotActive:     k.InactiveIn + k.InactiveOut,
		NoRoute:       k.NoRoute + k.Looping,
		TooLong:       k.TooLong,
		BadPKey:       k.BadPkeyIn + k.BadPkeyOut,
		Overrun:       k.SmpOverrun,
	}, nil
}

// performanceCounter works out one of the counters that a manager reads. It
// reports false for a kind that the switch lacks.
func performanceCounter(kind hw.CounterKind, k *bpfCounters, own *ownCounters) (uint64, bool) {
	switch kind {
	case hw.XmitData:
		return k.Sent.Words + own.sent.words, true
	case hw.RcvData:
		return k.Received.Words + own.received.words, true
	case hw.XmitPkts:
		return k.Sent.Packets + own.sent.packets, true
	case hw.RcvPkts:
		return k.Received.Packets + own.received.packets, true
	case hw.MulticastXmitPkts:
		return k.Sent.MulticastPackets, true
	case hw.MulticastRcvPkts:
		return k.Received.MulticastPackets, true
	case hw.LinkDowned:
		return own.linkDowned, true
	case hw.RcvErrors, hw.MalformedPacketErrors:
		return k.Malformed + own.malformed.Load(), true
	case hw.RcvSwitchRelayErrors:
		return k.NoRoute + k.Looping, true
	case hw.DLIDMappingErrors:
		return k.NoRoute, true
	case hw.LoopingErrors:
		return k.Looping, true
	case hw.XmitDiscards:
		return k.InactiveOut + own.discarded + k.TooLong, true
	case hw.InactiveDiscards:
		return k.InactiveOut + own.discarded, true
	case hw.NeighborMTUDiscards:
		return k.TooLong, true
	case hw.XmitConstraintErrors:
		return k.BadPkeyOut, true
	case hw.RcvConstraintErrors:
		return k.BadPkeyIn, true
	case hw.VL15Dropped:
		return k.SmpOverrun, true
	case hw.QP1Dropped:
		return k.GeneralOverrun, true
	}
	return 0, false
}

// CounterSet implements hw.Counting.
func (s *Switch) CounterSet() hw.CounterSet {
	var set hw.CounterSet
	for kind := range hw.CounterKinds() {
		if _, ok := performanceCounter(kind, &bpfCounters{}, &ownCounters{}); ok {
			set.Counters = append(set.Counters, hw.CounterInfo{Kind: kind, Bits: 64})
		}
	}
	return set
}

// ReadCounters implements hw.Counting.
func (s *Switch) ReadCounters(n attrs.PortNum, which []hw.Counter, values []uint64) error {
	kernel, err := s.kernelCounters(n)
	if err != nil {
		return err
	}
	for i, counter := range which {
		values[i], _ = performanceCounter(counter.Kind, &kernel, &s.own[n])
	}
	return nil
}

// ClearCounter implements hw.Counting. No counter here sticks.
func (s *Switch) ClearCounter(attrs.PortNum, hw.Counter) error { return hw.ErrUnsupported }
