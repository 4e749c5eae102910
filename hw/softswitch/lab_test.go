package softswitch_test

import (
	"bytes"
	"encoding/binary"
	"io"
	"log/slog"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/internal/ud"
	"github.com/smad/smad/hw/softswitch"
	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { rig.Main(m) }

const (
	jumboMTU  = 4200 // fits InfiniBand's largest
	linearTop = 1000
	switchLID = 900
)

// lab is a switch and the far ends of its cables, by port number.
type lab struct {
	testing.TB
	*softswitch.Switch
	config softswitch.Config
	logged strings.Builder
	far    []string
	hosts  []*rig.Tap
}

// newLab returns a switch whose cables have no carrier.
func newLab(t testing.TB, ports int) *lab {
	l := &lab{TB: t, far: []string{""}}
	l.config.Log = slog.New(slog.NewTextHandler(io.MultiWriter(t.Output(), &l.logged), nil))
	for range ports {
		near, far := rig.Veth(t, jumboMTU)
		l.config.Ports = append(l.config.Ports, near)
		l.far = append(l.far, far)
	}
	l.open()
	t.Cleanup(func() { peertest.Must(t, l.Close()) })
	return l
}

func (l *lab) open() {
	s, err := softswitch.Open(l.config)
	peertest.Must(l, err)
	l.Switch = s
}

func (l *lab) restart() {
	peertest.Must(l, l.Close())
	l.open()
}

// newActiveLab returns a switch with Active ports, which routes LID n to port n,
// and switchLID to port 0.
func newActiveLab(t testing.TB, ports int) *lab {
	l := newLab(t, ports)
	l.hosts = []*rig.Tap{nil}
	for _, name := range l.far[1:] {
		l.hosts = append(l.hosts, rig.OpenTap(t, name, encap.TypeIB))
	}
	for n := attrs.PortNum(1); int(n) <= ports; n++ {
		l.activate(n)
		l.route(attrs.LID(n), n)
	}
	l.route(switchLID, 0)
	l.setNode(func(c *hw.NodeConfig) { c.LinearTop = linearTop })
	return l
}

func (l *lab) netdev(n attrs.PortNum) string { return l.config.Ports[n-1] }

func (l *lab) activate(n attrs.PortNum) {
	l.awaitState(n, attrs.Init)
	l.awaitFarCarrier(n)
	peertest.Must(l, l.Control(n, hw.Arm))
	peertest.Must(l, l.Control(n, hw.Activate))
}

func (l *lab) awaitFarCarrier(n attrs.PortNum) {
	peertest.Eventually(l, "the far end's carrier", func() bool { return rig.Link(l, l.far[n]).Running })
}

func (l *lab) port(n attrs.PortNum) hw.Port {
	p, err := l.Port(n)
	peertest.Must(l, err)
	return p
}

func (l *lab) events() []hw.Event {
	var all []hw.Event
	for {
		e, ok := l.NextEvent()
		if !ok {
			return all
		}
		all = append(all, e)
	}
}

// await takes events until done returns true.
func (l *lab) await(what string, done func() bool) {
	l.Helper()
	peertest.Eventually(l, what, func() bool {
		l.events()
		return done()
	})
}

func (l *lab) awaitState(n attrs.PortNum, want attrs.PortState) {
	l.Helper()
	l.await("state "+want.String(), func() bool { return l.port(n).State == want })
}

func (l *lab) awaitLog(text string) {
	l.Helper()
	l.await(text, func() bool { return strings.Contains(l.logged.String(), text) })
}

func (l *lab) setNode(change func(*hw.NodeConfig)) {
	node, _ := l.Node()
	change(&node.NodeConfig)
	peertest.Must(l, l.SetNode(node.NodeConfig))
}

func (l *lab) setPort(n attrs.PortNum, change func(*hw.PortConfig)) {
	p := l.port(n)
	change(&p.PortConfig)
	peertest.Must(l, l.SetPort(n, p.PortConfig))
}

func (l *lab) route(lid attrs.LID, n attrs.PortNum) {
	peertest.Must(l, l.WriteTable(hw.Table{Kind: hw.Linear}, int(lid), []byte{byte(n)}))
}

// join adds ports to a multicast group.
func (l *lab) join(group attrs.LID, ports ...attrs.PortNum) {
	masks := map[uint8]uint16{}
	for _, n := range ports {
		masks[uint8(n/16)] |= 1 << (n % 16)
	}
	for position, mask := range masks {
		l.writeEntry(hw.Table{Kind: hw.Multicast, Index: position}, int(group-attrs.FirstMulticastLID), mask)
	}
}

// writeEntry is for tables with entries of 16 bits.
func (l *lab) writeEntry(t hw.Table, index int, value uint16) {
	peertest.Must(l, l.WriteTable(t, 2*index, binary.BigEndian.AppendUint16(nil, value)))
}

func (l *lab) counters(n attrs.PortNum) softswitch.Counters {
	c, err := l.Counters(n)
	peertest.Must(l, err)
	return c
}

func (l *lab) send(from attrs.PortNum, frame []byte) { l.hosts[from].Send(frame) }

// passes also fails if anything else has reached that host since the last time.
func (l *lab) passes(from, to attrs.PortNum, frame []byte) {
	l.Helper()
	l.send(from, frame)
	l.arrives(to, frame)
}

func (l *lab) arrives(to attrs.PortNum, frame []byte) {
	l.Helper()
	if got := l.hosts[to].Next(); !bytes.Equal(got, frame) {
		l.Fatalf("host %d got\n%x, want\n%x", to, got, frame)
	}
}

// dropped sends a frame, and waits for one counter of a port to rise by 1.
func (l *lab) dropped(from attrs.PortNum, frame []byte, at attrs.PortNum, counter func(softswitch.Counters) uint64) {
	l.Helper()
	want := counter(l.counters(at)) + 1
	l.send(from, frame)
	peertest.Eventually(l, "the drop to be counted", func() bool { return counter(l.counters(at)) == want })
}

func malformed(c softswitch.Counters) uint64 { return c.Malformed }
func notActive(c softswitch.Counters) uint64 { return c.NotActive }
func noRoute(c softswitch.Counters) uint64   { return c.NoRoute }
func tooLong(c softswitch.Counters) uint64   { return c.TooLong }
func badPKey(c softswitch.Counters) uint64   { return c.BadPKey }

// take waits for Receive or ReceiveGeneral to return a packet.
func (l *lab) take(receive func(*hw.Packet) (bool, error)) hw.Packet {
	l.Helper()
	for {
		var p hw.Packet
		ok, err := receive(&p)
		peertest.Must(l, err)
		if ok {
			return p
		}
		peertest.Await(l, "a MAD", l.Ready())
	}
}

// The headers of the tests' packets.
const (
	senderLID = 77
	senderSL  = 3
	sourceQP  = 5
	destQP    = 6
	qkey      = 7
)

var senderGRH = attrs.GRH{Source: attrs.GID{15: 0xaa}, Dest: attrs.GID{15: 0xbb}}

func frame(d *attrs.Datagram) []byte { return encap.AppendIB(nil, [6]byte{2, 0, 0, 0, 0, 1}, d) }

func datagram(to attrs.LID, key attrs.PKey, size int) *attrs.Datagram {
	return &attrs.Datagram{
		SL:       senderSL,
		SLID:     senderLID,
		DLID:     to,
		PKey:     key,
		SourceQP: sourceQP,
		DestQP:   destQP,
		QKey:     qkey,
		Payload:  make([]byte, size),
	}
}

func data(to attrs.LID) []byte                  { return keyed(to, attrs.DefaultPKey) }
func keyed(to attrs.LID, key attrs.PKey) []byte { return frame(datagram(to, key, 8)) }
func sized(to attrs.LID, size int) []byte       { return frame(datagram(to, attrs.DefaultPKey, size)) }

// global is keyed with a global route header.
func global(to attrs.LID, key attrs.PKey) []byte {
	d := datagram(to, key, 8)
	d.GRH = &senderGRH
	return frame(d)
}

func smp(to attrs.LID, tid uint64) []byte {
	m := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0)
	m.SetTID(tid)
	return frame(ud.FromMAD(&hw.Packet{MAD: m, SLID: senderLID, DLID: to}))
}

// performanceGet is for the switch's QP 1.
func performanceGet() *attrs.Datagram {
	d := datagram(switchLID, attrs.DefaultPKey, attrs.MADSize)
	d.DestQP = 1
	d.QKey = attrs.GeneralQKey
	copy(d.Payload, "\x01\x04\x01\x01") // base version, class, class version, method
	return d
}
