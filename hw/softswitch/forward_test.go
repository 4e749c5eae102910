package softswitch_test

import (
	"bytes"
	"runtime"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/internal/peertest"
)

// unknownPKey is in no table.
const unknownPKey = 0x8009

func TestUnicast(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 3)
	l.passes(1, 2, data(2))
	l.passes(1, 2, global(2, attrs.DefaultPKey))
	l.passes(1, 2, append(data(2), 0, 0, 0)) // Ethernet's padding
	l.passes(1, 2, sized(2, 4096))
	const bytes = 42 + 82 + 42 + 4130
	if in := l.counters(1); in.Received != 4 || in.ReceivedBytes != bytes {
		t.Errorf("port 1 counted %+v", in)
	}
	if out := l.counters(2); out.Sent != 4 || out.SentBytes != bytes {
		t.Errorf("port 2 counted %+v", out)
	}
	l.route(2, 3)
	l.passes(1, 3, data(2))

	const sendersOwn, unrouted, toMissingPort = 1, 9, 10
	l.route(0, 2)
	l.route(toMissingPort, 4)
	l.route(linearTop+1, 2)
	for _, lid := range []attrs.LID{0, sendersOwn, unrouted, toMissingPort, switchLID, linearTop + 1, attrs.PermissiveLID} {
		l.dropped(1, data(lid), 1, noRoute)
	}
	l.setPort(3, func(c *hw.PortConfig) { c.NeighborMTU = attrs.MTU256 })
	l.dropped(1, sized(3, 512), 3, tooLong)
	l.passes(1, 3, sized(3, 256))
}

func TestMulticast(t *testing.T) {
	t.Parallel()
	const group, unknownGroup, pastTheTable = 0xc123, 0xc124, 0xfffe
	l := newActiveLab(t, 18)
	l.join(group, 0, 1, 2, 15, 17)
	l.send(1, data(group))
	for _, n := range []attrs.PortNum{2, 15, 17} {
		l.arrives(n, data(group))
	}
	l.passes(2, 1, data(1))
	l.passes(2, 16, data(16))

	l.dropped(1, data(unknownGroup), 1, noRoute)
	l.dropped(1, data(pastTheTable), 1, noRoute)
	l.setNode(func(c *hw.NodeConfig) { c.MulticastTop = group - 1 })
	l.dropped(1, data(group), 1, noRoute)
	l.setNode(func(c *hw.NodeConfig) {
		c.DefaultMulticastPrimaryPort = 4
		c.DefaultMulticastNotPrimaryPort = 5
	})
	l.passes(1, 4, data(unknownGroup))
	l.passes(4, 5, data(unknownGroup))
}

func TestDataPassesOnlyActivePorts(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	peertest.Must(t, l.Control(2, hw.Poll))
	l.awaitState(2, attrs.Init)
	l.awaitFarCarrier(2)
	for _, next := range []hw.Command{hw.Arm, hw.Activate} {
		l.dropped(1, data(2), 2, notActive)
		l.dropped(2, data(1), 2, notActive)
		l.passes(1, 2, smp(2, 1))
		l.passes(2, 1, smp(1, 1))
		peertest.Must(t, l.Control(2, next))
	}
	l.passes(1, 2, data(2))
}

func TestPartitions(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 3)
	l.passes(1, 2, keyed(2, unknownPKey))
	l.setPort(1, func(c *hw.PortConfig) { c.EnforceInbound = true })
	l.setPort(2, func(c *hw.PortConfig) { c.EnforceOutbound = true })
	// The hosts are limited members of partition 1, and full members of partition 2.
	for n := range attrs.PortNum(3) {
		l.writeEntry(hw.Table{Kind: hw.PKeys, Port: n}, 1, 0x0001)
		l.writeEntry(hw.Table{Kind: hw.PKeys, Port: n}, 31, 0x8002)
	}

	l.dropped(1, global(3, unknownPKey), 1, badPKey)
	var events []hw.Event
	peertest.Eventually(t, "the event", func() bool {
		events = l.events()
		return len(events) > 0
	})
	want := hw.Event{Kind: hw.BadPKey, Port: 1, Packet: hw.BadPacket{
		SLID:      senderLID,
		DLID:      3,
		SL:        senderSL,
		PKey:      unknownPKey,
		SourceQP:  sourceQP,
		DestQP:    destQP,
		QKey:      qkey,
		SourceGID: senderGRH.Source,
		DestGID:   senderGRH.Dest,
	}}
	if events[0] != want {
		t.Errorf("got %+v, want %+v", events[0], want)
	}

	for _, key := range []attrs.PKey{0x8001, 0x0000, 0x8000} { // a limited member may not claim more
		l.dropped(1, keyed(3, key), 1, badPKey)
	}
	for _, key := range []attrs.PKey{0x0001, 0x0002, 0x8002} {
		l.passes(1, 3, keyed(3, key))
	}
	for _, key := range []attrs.PKey{0x0001, unknownPKey} { // a limited member may not hear from another
		l.dropped(3, keyed(2, key), 2, badPKey)
	}
	for _, key := range []attrs.PKey{0x8001, 0x0002, 0x8002} {
		l.passes(3, 2, keyed(2, key))
	}
	const group = attrs.FirstMulticastLID
	l.join(group, 1, 2)
	l.dropped(3, keyed(group, unknownPKey), 2, badPKey)
	l.arrives(1, keyed(group, unknownPKey))
}

func TestViolationsDoNotCrowdOutSMPs(t *testing.T) {
	t.Parallel()
	const flood = 5000
	const reportInterval = 100 * time.Millisecond
	l := newActiveLab(t, 2)
	l.setPort(1, func(c *hw.PortConfig) { c.EnforceInbound = true })
	start := time.Now()
	for range flood {
		l.send(1, keyed(2, unknownPKey))
	}
	l.send(1, smp(attrs.PermissiveLID, 1))
	l.take(l.Receive)
	got := len(l.events())
	// The limit is for each CPU that this goroutine may have run on.
	most := runtime.NumCPU() * (1 + int(time.Since(start)/reportInterval))
	if got > most {
		t.Errorf("%d events, want at most %d", got, most)
	}
	if c := l.counters(1); c.BadPKey != flood || c.Overrun != 0 {
		t.Errorf("counted %+v", c)
	}
}

func TestSMPsReachPortZero(t *testing.T) {
	t.Parallel()
	const tid = 5
	l := newActiveLab(t, 2)
	for _, lid := range []attrs.LID{switchLID, attrs.PermissiveLID} {
		l.send(2, smp(lid, tid))
		if p := l.take(l.Receive); p.Port != 2 || p.SLID != senderLID || p.DLID != lid || p.MAD.TID() != tid {
			t.Errorf("received %+v", p)
		}
	}
	for range 2000 {
		l.send(1, smp(switchLID, tid))
	}
	if l.counters(1).Overrun == 0 {
		t.Error("2000 SMPs that nobody read overran nothing")
	}
}

func TestSMPsLeavePortZero(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	trap := attrs.NewSMP(attrs.MethodTrap, attrs.IDNotice, 0)
	send := func(to attrs.LID, by attrs.PortNum) {
		peertest.Must(t, l.Send(&hw.Packet{MAD: trap, SLID: switchLID, DLID: to, Port: by}))
	}
	wantAt := func(host attrs.PortNum, to attrs.LID) {
		t.Helper()
		var d attrs.Datagram
		peertest.Must(t, encap.ParseIB(l.hosts[host].Next(), &d))
		if d.VL != attrs.ManagementVL || d.DLID != to || !bytes.Equal(d.Payload, trap) {
			t.Errorf("host %d got %+v", host, d)
		}
	}
	const unrouted = 500
	send(unrouted, 0)
	send(1, 0)
	wantAt(1, 1)
	send(1, 2)
	wantAt(2, 1)
	send(switchLID, 0)
	if got := l.take(l.Receive); !bytes.Equal(got.MAD, trap) {
		t.Errorf("port 0 sent itself %v", got.MAD)
	}
}

func TestMalformedFramesAreCounted(t *testing.T) {
	t.Parallel()
	const vlAndVersion, slAndNextHeader, packetWords, insideTheMAD = 14, 15, 19, 100 // offsets in a frame
	changed := func(frame []byte, at int, to byte) []byte {
		frame[at] = to
		return frame
	}
	l := newActiveLab(t, 2)
	bad := [][]byte{
		changed(data(2), vlAndVersion, 0x01),    // link version
		changed(data(2), vlAndVersion, 0xf0),    // data on VL 15
		changed(smp(2, 1), vlAndVersion, 0x00),  // QP 0 on a data VL
		changed(data(2), slAndNextHeader, 0x30), // a raw packet
		changed(data(2), slAndNextHeader, 0x33), // no room for its GRH
		changed(data(2), packetWords, 5),        // no room for its ICRC
		changed(data(2), packetWords, 11),       // longer than the frame
	}
	for size := vlAndVersion + 1; size < len(data(2)); size++ {
		bad = append(bad, data(2)[:size])
	}
	for _, frame := range bad {
		l.dropped(1, frame, 1, malformed)
	}
	l.passes(1, 2, data(2))

	l.send(2, changed(smp(attrs.PermissiveLID, 1), insideTheMAD, 1)) // fails its ICRC
	for _, size := range []int{24, 2048} {
		l.send(2, frame(&attrs.Datagram{VL: attrs.ManagementVL, DLID: attrs.PermissiveLID, Payload: make([]byte, size)}))
	}
	l.send(2, smp(attrs.PermissiveLID, 2))
	if p := l.take(l.Receive); p.MAD.TID() != 2 || l.counters(2).Malformed != 3 {
		t.Errorf("received TID %d, and counted %+v", p.MAD.TID(), l.counters(2))
	}
}
