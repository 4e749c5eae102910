package softswitch

import "github.com/smad/smad/attrs"

// Counters is what a port has counted since power-on.
type Counters struct {
	// Well-formed packets that arrived, and packets forwarded out of the port.
	Received, ReceivedBytes uint64
	Sent, SentBytes         uint64

	// Packets dropped, on arrival or on departure.
	Malformed uint64 // short, inconsistent, or an SMP with a wrong CRC
	NotActive uint64 // the port's state does not pass it
	NoRoute   uint64 // the tables lead nowhere, or back where it came from
	TooLong   uint64 // for the port's NeighborMTU
	BadPKey   uint64
	Overrun   uint64 // an SMP found too many waiting for the agent
}

// Counters reads the counters of port n. Any goroutine may call it.
func (s *Switch) Counters(n attrs.PortNum) (Counters, error) {
	var perCPU []bpfCounters
	if err := s.objects.Counters.Lookup(uint32(n), &perCPU); err != nil {
		return Counters{}, err
	}
	sum := Counters{Malformed: s.malformed[n].Load()}
	for _, c := range perCPU {
		sum.Received += c.Received
		sum.ReceivedBytes += c.ReceivedBytes
		sum.Sent += c.Sent
		sum.SentBytes += c.SentBytes
		sum.Malformed += c.Malformed
		sum.NotActive += c.NotActive
		sum.NoRoute += c.NoRoute
		sum.TooLong += c.TooLong
		sum.BadPKey += c.BadPkey
		sum.Overrun += c.Overrun
	}
	return sum, nil
}
