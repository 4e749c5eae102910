package softswitch_test

import (
	"bytes"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/softswitch"
)

func frame(d *attrs.Datagram) []byte { return encap.AppendIB(nil, [6]byte{2, 0, 0, 0, 0, 1}, d) }

func keyed(to attrs.LID, key attrs.PKey, size int) []byte {
	return frame(&attrs.Datagram{SL: 3, SLID: 77, DLID: to, PKey: key, SourceQP: 5, DestQP: 6, QKey: 7, Payload: make([]byte, size)})
}

func data(to attrs.LID) []byte { return keyed(to, attrs.DefaultPKey, 8) }

func smp(to attrs.LID, tid uint64) []byte {
	m := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0)
	m.SetTID(tid)
	return frame(encap.FromSMP(&hw.Packet{MAD: m, SLID: 77, DLID: to}))
}

// withGRH puts a global route header in a frame. The switch checks no CRC.
func withGRH(f []byte) []byte {
	grh := make([]byte, 40)
	grh[0], grh[23], grh[39] = 0x60, 0xaa, 0xbb
	f = slices.Insert(f, 22, grh...)
	f[15] |= 3
	f[19] += 10
	return f
}

func (l *lab) send(from attrs.PortNum, f []byte) { l.hosts[from].Send(f) }

// passes also fails if anything else has reached that host since the last time.
func (l *lab) passes(from, to attrs.PortNum, f []byte) {
	l.Helper()
	l.send(from, f)
	l.arrives(to, f)
}

func (l *lab) arrives(to attrs.PortNum, f []byte) {
	l.Helper()
	if got := l.hosts[to].Next(); !bytes.Equal(got, f) {
		l.Fatalf("host %d got\n%x, want\n%x", to, got, f)
	}
}

// dropped sends a frame, and waits for one counter of a port to rise by 1.
func (l *lab) dropped(from attrs.PortNum, f []byte, at attrs.PortNum, counter func(softswitch.Counters) uint64) {
	l.Helper()
	want := counter(l.counters(at)) + 1
	l.send(from, f)
	rig.Eventually(l, "the drop to be counted", func() bool { return counter(l.counters(at)) == want })
}

func malformed(c softswitch.Counters) uint64 { return c.Malformed }
func notActive(c softswitch.Counters) uint64 { return c.NotActive }
func noRoute(c softswitch.Counters) uint64   { return c.NoRoute }
func tooLong(c softswitch.Counters) uint64   { return c.TooLong }
func badPKey(c softswitch.Counters) uint64   { return c.BadPKey }

func (l *lab) receive() (p hw.Packet) {
	l.Helper()
	for {
		ok, err := l.Receive(&p)
		if rig.Must(l, err); ok {
			return p
		}
		select {
		case <-l.Ready():
		case <-time.After(rig.Patience):
			l.Fatal("no SMP came")
		}
	}
}

func TestUnicast(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 3)
	l.passes(1, 2, data(2))
	l.passes(1, 2, withGRH(data(2)))
	l.passes(1, 2, append(data(2), 0, 0, 0)) // Ethernet's padding
	l.passes(1, 2, keyed(2, attrs.DefaultPKey, 4096))
	if in, out := l.counters(1), l.counters(2); in.Received != 4 || out.Sent != 4 || in.ReceivedBytes != 4296 || out.SentBytes != 4296 {
		t.Errorf("port 1 counted %+v, port 2 %+v", in, out)
	}
	l.route(2, 3)
	l.passes(1, 3, data(2))

	l.route(0, 2)
	l.route(10, 4)
	l.route(11, 0)
	l.route(1001, 2)
	for _, lid := range []attrs.LID{0, 1, 9, 10, 11, 1001, attrs.PermissiveLID} {
		l.dropped(1, data(lid), 1, noRoute)
	}
	l.setPort(3, func(c *hw.PortConfig) { c.NeighborMTU = attrs.MTU256 })
	l.dropped(1, keyed(3, attrs.DefaultPKey, 512), 3, tooLong)
	l.passes(1, 3, keyed(3, attrs.DefaultPKey, 256))
}

func TestMulticast(t *testing.T) {
	t.Parallel()
	const group = 0xc123
	l := newActiveLab(t, 18)
	l.write16(hw.Table{Kind: hw.Multicast}, group-0xc000, 1<<0|1<<1|1<<2|1<<15)
	l.write16(hw.Table{Kind: hw.Multicast, Index: 1}, group-0xc000, 1<<(17-16))
	l.send(1, data(group))
	for _, n := range []attrs.PortNum{2, 15, 17} {
		l.arrives(n, data(group))
	}
	l.passes(2, 1, data(1))
	l.passes(2, 16, data(16))

	l.dropped(1, data(group+1), 1, noRoute)
	l.dropped(1, data(0xfffe), 1, noRoute)
	l.setNode(func(c *hw.NodeConfig) { c.MulticastTop = group - 1 })
	l.dropped(1, data(group), 1, noRoute)
	l.setNode(func(c *hw.NodeConfig) { c.DefaultMulticastPrimaryPort, c.DefaultMulticastNotPrimaryPort = 4, 5 })
	l.passes(1, 4, data(group+1))
	l.passes(4, 5, data(group+1))
}

func TestDataPassesOnlyActivePorts(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	rig.Must(t, l.Control(2, hw.Poll))
	l.awaitState(2, attrs.Init)
	rig.Eventually(t, "carrier", func() bool { return rig.Link(t, l.far[2]).Running })
	for _, next := range []hw.Command{hw.Arm, hw.Activate} {
		l.dropped(1, data(2), 2, notActive)
		l.dropped(2, data(1), 2, notActive)
		l.passes(1, 2, smp(2, 1))
		l.passes(2, 1, smp(1, 1))
		rig.Must(t, l.Control(2, next))
	}
	l.passes(1, 2, data(2))
}

func TestPartitions(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 3)
	l.passes(1, 2, keyed(2, 0x8009, 8))
	l.setPort(1, func(c *hw.PortConfig) { c.EnforceInbound = true })
	l.setPort(2, func(c *hw.PortConfig) { c.EnforceOutbound = true })
	for n := range attrs.PortNum(3) {
		l.write16(hw.Table{Kind: hw.PKeys, Port: n}, 1, 0x0001)
		l.write16(hw.Table{Kind: hw.PKeys, Port: n}, 31, 0x8002)
	}

	l.dropped(1, withGRH(keyed(3, 0x8009, 8)), 1, badPKey)
	var events []hw.Event
	rig.Eventually(t, "the event", func() bool { events = l.events(); return len(events) > 0 })
	want := hw.Event{Kind: hw.BadPKey, Port: 1, Packet: hw.BadPacket{
		SLID: 77, DLID: 3, SL: 3, PKey: 0x8009, SourceQP: 5, DestQP: 6, QKey: 7, SourceGID: attrs.GID{15: 0xaa}, DestGID: attrs.GID{15: 0xbb},
	}}
	if events[0] != want {
		t.Errorf("got %+v, want %+v", events[0], want)
	}

	for _, key := range []attrs.PKey{0x8001, 0x0000, 0x8000} { // a limited member may not claim more
		l.dropped(1, keyed(3, key, 8), 1, badPKey)
	}
	for _, key := range []attrs.PKey{0x0001, 0x0002, 0x8002} {
		l.passes(1, 3, keyed(3, key, 8))
	}
	for _, key := range []attrs.PKey{0x0001, 0x8009} { // nor hear from another
		l.dropped(3, keyed(2, key, 8), 2, badPKey)
	}
	for _, key := range []attrs.PKey{0x8001, 0x0002, 0x8002} {
		l.passes(3, 2, keyed(2, key, 8))
	}
	l.write16(hw.Table{Kind: hw.Multicast}, 0, 1<<1|1<<2)
	l.dropped(3, keyed(0xc000, 0x8009, 8), 2, badPKey)
	l.arrives(1, keyed(0xc000, 0x8009, 8))
}

func TestViolationsDoNotCrowdOutSMPs(t *testing.T) {
	t.Parallel()
	const flood = 5000
	l := newActiveLab(t, 2)
	l.setPort(1, func(c *hw.PortConfig) { c.EnforceInbound = true })
	start := time.Now()
	for range flood {
		l.send(1, keyed(2, 0x8009, 8))
	}
	l.send(1, smp(attrs.PermissiveLID, 1))
	l.receive()
	// One every 100 ms on each CPU that this goroutine may have run on.
	if got, most := len(l.events()), runtime.NumCPU()*(1+int(time.Since(start)/(100*time.Millisecond))); got > most {
		t.Errorf("%d events, want at most %d", got, most)
	}
	if c := l.counters(1); c.BadPKey != flood || c.Overrun != 0 {
		t.Errorf("counted %+v", c)
	}
}

func TestPortZero(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	l.route(9, 0)
	for _, lid := range []attrs.LID{9, attrs.PermissiveLID} {
		l.send(2, smp(lid, 5))
		if p := l.receive(); p.Port != 2 || p.SLID != 77 || p.DLID != lid || p.MAD.TID() != 5 {
			t.Errorf("received %+v", p)
		}
	}
	m := attrs.NewSMP(attrs.MethodTrap, attrs.IDNotice, 0)
	for _, c := range []struct {
		lid       attrs.LID
		port, out attrs.PortNum
	}{{500, 0, attrs.NoRoute}, {1, 0, 1}, {1, 2, 2}, {9, 0, 0}} {
		p := &hw.Packet{MAD: m, SLID: 9, DLID: c.lid, Port: c.port}
		rig.Must(t, l.Send(p))
		switch c.out {
		case attrs.NoRoute:
		case 0:
			if got := l.receive(); !bytes.Equal(got.MAD, m) {
				t.Errorf("port 0 sent itself %v", got.MAD)
			}
		default:
			var d attrs.Datagram
			if err := encap.ParseIB(l.hosts[c.out].Next(), &d); err != nil || d.VL != 15 || d.DLID != c.lid || !bytes.Equal(d.Payload, m) {
				t.Errorf("host %d got %+v, %v", c.out, d, err)
			}
		}
	}
	for range 2000 {
		l.send(1, smp(9, 6))
	}
	if l.counters(1).Overrun == 0 {
		t.Error("2000 SMPs that nobody read overran nothing")
	}
}

func TestMalformedFramesAreCounted(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	changed := func(f []byte, at int, to byte) []byte { f[at] = to; return f }
	bad := [][]byte{
		changed(data(2), 14, 0x01),   // link version
		changed(data(2), 14, 0xf0),   // data on VL 15
		changed(smp(2, 1), 14, 0x00), // QP 0 on a data VL
		changed(data(2), 15, 0x30),   // a raw packet
		changed(data(2), 15, 0x33),   // no room for its GRH
		changed(data(2), 19, 5),      // no room for its ICRC
		changed(data(2), 19, 11),     // longer than the frame
	}
	for size := 15; size < len(data(2)); size++ {
		bad = append(bad, data(2)[:size])
	}
	for _, f := range bad {
		l.dropped(1, f, 1, malformed)
	}
	l.passes(1, 2, data(2))

	l.send(2, changed(smp(attrs.PermissiveLID, 1), 100, 1)) // fails its ICRC
	l.send(2, frame(&attrs.Datagram{VL: 15, DLID: attrs.PermissiveLID, Payload: make([]byte, 24)}))
	l.send(2, frame(&attrs.Datagram{VL: 15, DLID: attrs.PermissiveLID, Payload: make([]byte, 2048)}))
	l.send(2, smp(attrs.PermissiveLID, 2))
	if p := l.receive(); p.MAD.TID() != 2 || l.counters(2).Malformed != 3 {
		t.Errorf("received TID %d, and counted %+v", p.MAD.TID(), l.counters(2))
	}
}
