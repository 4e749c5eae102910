package rxe_test

import (
	"bytes"
	"net/netip"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/internal/ud"
	"github.com/smad/smad/hw/rxe"
	"github.com/smad/smad/internal/peertest"
)

// wiredLab has carrier, and taps on the far end.
type wiredLab struct {
	*lab
	v4   *rig.Tap
	v6   *rig.Tap
	self encap.Endpoint
	peer encap.Endpoint
}

func newWiredLab(t *testing.T, config rxe.Config) *wiredLab {
	l := &wiredLab{lab: newLab(t, config)}
	l.v4 = rig.OpenTap(t, l.far, encap.TypeIPv4)
	l.v6 = rig.OpenTap(t, l.far, encap.TypeIPv6)
	l.awaitPhys(attrs.LinkUp)
	near := rig.Link(t, l.near)
	l.self = encap.LinkLocal(near.MAC, near.EUI64())
	l.peer = encap.LinkLocal(l.v6.MAC, l.v6.EUI64())
	return l
}

func at(e encap.Endpoint, ip string) encap.Endpoint {
	return encap.Endpoint{MAC: e.MAC, IP: netip.MustParseAddr(ip)}
}

func smp(method attrs.Method, lid attrs.LID) attrs.Datagram {
	return *ud.FromMAD(&hw.Packet{MAD: attrs.NewSMP(method, attrs.IDPortInfo, 0), SLID: 3, DLID: lid})
}

func (l *wiredLab) send(from, to encap.Endpoint, d attrs.Datagram) {
	l.v6.Send(encap.AppendRoCE(nil, from, to, d))
}

// take waits for Receive or ReceiveGeneral to return a packet.
func (l *wiredLab) take(receive func(*hw.Packet) (bool, error)) hw.Packet {
	l.Helper()
	var p hw.Packet
	l.await("a MAD", func() bool {
		ok, err := receive(&p)
		peertest.Must(l, err)
		return ok
	})
	return p
}

// sends has the device send p, and returns its addresses on the wire.
func (l *wiredLab) sends(p *hw.Packet, tap *rig.Tap) (from, to encap.Endpoint) {
	peertest.Must(l, l.Send(p))
	for {
		var d attrs.Datagram
		from, to, err := encap.ParseRoCE(tap.Next(), &d)
		if err != nil {
			continue // the host's own IP traffic
		}
		if !bytes.Equal(d.Payload, p.MAD) || d.SLID != p.SLID || d.DLID != p.DLID {
			l.Errorf("sent %+v as %+v", p, d)
		}
		return from, to
	}
}

func (l *wiredLab) exchange(from, to encap.Endpoint) {
	l.Helper()
	l.send(from, to, smp(attrs.MethodGet, attrs.PermissiveLID))
	p := l.take(l.Receive)
	tap := l.v6
	if from.IP.Is4() {
		tap = l.v4
	}
	if to == encap.AllNodes {
		to = l.self
	}
	p.MAD.Answer(attrs.StatusOK)
	if gotFrom, gotTo := l.sends(&p, tap); gotFrom != to || gotTo != from {
		l.Errorf("the reply went from %v to %v, want from %v to %v", gotFrom, gotTo, to, from)
	}
}

func TestTransportContract(t *testing.T) {
	const ownLID = 7
	hwtest.RunTransport(t, func(t *testing.T) hwtest.TransportFixture {
		l := newWiredLab(t, rxe.Config{})
		p := l.port()
		p.LID = ownLID
		peertest.Must(t, l.SetPort(1, p.PortConfig))
		return hwtest.TransportFixture{
			Transport: l.Device,
			Address:   hw.Packet{Port: 1, SLID: 3, DLID: ownLID, PKey: attrs.DefaultPKey},
			Deliver:   func(p hw.Packet) { l.send(l.peer, l.self, *ud.FromMAD(&p)) },
			Collect: func() (hw.Packet, bool) {
				var d attrs.Datagram
				var p hw.Packet
				_, _, err := encap.ParseRoCE(l.v6.Next(), &d)
				ok := err == nil && ud.ToMAD(&d, 1, &p)
				return p, ok
			},
			Close: func() { peertest.Must(t, l.Close()) },
		}
	})
}

func TestOnlySoundSMPsFromPeersPass(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	l.addAddress("192.0.2.1/24")
	get := smp(attrs.MethodGet, attrs.PermissiveLID)
	sound := encap.AppendRoCE(nil, l.peer, l.self, get)
	damaged := bytes.Clone(sound)
	const insideTheBTH, insideTheMAD = 70, 200
	damaged[insideTheMAD] ^= 1
	for _, frame := range [][]byte{damaged, sound[:insideTheBTH], sound[:insideTheMAD]} {
		l.v6.Send(frame)
	}
	l.send(l.peer, l.self, attrs.Datagram{Payload: make([]byte, 256)})
	l.send(l.peer, at(l.self, "fe80::99"), get)
	const anotherLID = 44
	l.send(l.peer, l.self, smp(attrs.MethodGet, anotherLID))
	l.send(at(l.peer, "2001:db8::2"), l.self, get)
	l.send(at(l.peer, "192.0.2.2"), at(l.self, "192.0.2.1"), get)
	l.exchange(l.peer, l.self)
	l.exchange(l.peer, encap.AllNodes)
	if got, err := l.Counters(); got != (rxe.Counters{Malformed: 4, WrongAddress: 2, WrongPeer: 2}) || err != nil {
		t.Errorf("counted %+v, %v", got, err)
	}
}

func TestConfiguredPeersAndTheirTraps(t *testing.T) {
	l := newWiredLab(t, rxe.Config{Peers: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")}})
	l.addAddress("192.0.2.1/24")
	self := at(l.self, "192.0.2.1")
	manager := at(l.peer, "192.0.2.2")
	other := at(l.peer, "192.0.2.3")
	l.send(l.peer, l.self, smp(attrs.MethodGet, attrs.PermissiveLID))
	l.exchange(manager, self)

	l.send(manager, self, smp(attrs.MethodSet, attrs.PermissiveLID))
	p := l.take(l.Receive)
	p.MAD.Answer(attrs.StatusOK)
	l.sends(&p, l.v4)
	l.exchange(other, self)
	l.send(other, self, smp(attrs.MethodSet, attrs.PermissiveLID))
	l.take(l.Receive) // and no reply, as for a wrong M_Key
	trap := &hw.Packet{MAD: attrs.NewSMP(attrs.MethodTrap, attrs.IDNotice, 0), SLID: 7, DLID: 3}
	if _, to := l.sends(trap, l.v4); to != manager {
		t.Errorf("the trap went to %v", to)
	}
}

// rxe counts a packet as received only if its ICRC is right.
func TestKernelAcceptsOurFrames(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	l.addAddress("192.0.2.1/24")
	d := attrs.Datagram{PKey: attrs.DefaultPKey, SourceQP: 1, DestQP: 1, QKey: attrs.GeneralQKey, Payload: []byte("hello")}
	l.send(l.peer, l.self, d)
	l.send(at(l.peer, "192.0.2.2"), at(l.self, "192.0.2.1"), d)
	l.await("rxe to count both", func() bool { return l.count(hw.RcvPkts) == 2 })

	// The count goes on from there on a device that is made again.
	peertest.Must(t, netlink.RdmaLinkDel(l.config.Device))
	l.awaitPhys(attrs.Polling)
	if got := l.count(hw.RcvPkts); got != 2 {
		t.Errorf("without its device the port has received %d packets", got)
	}
	peertest.Must(t, netlink.RdmaLinkAdd(l.config.Device, "rxe", l.near))
	l.awaitPhys(attrs.LinkUp)
	l.send(l.peer, l.self, d)
	l.await("a third", func() bool { return l.count(hw.RcvPkts) == 3 })
	rig.SetUp(t, l.far, false)
	l.await("the loss of the link", func() bool { return l.count(hw.LinkDowned) > 0 })
}

func (l *lab) count(kind hw.CounterKind) uint64 {
	var value [1]uint64
	peertest.Must(l, l.ReadCounters(1, []hw.Counter{{Kind: kind}}, value[:]))
	return value[0]
}

func TestFloodOnQP1DoesNotCrowdOutSMPs(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	get := attrs.NewSMP(attrs.MethodGet, 1, 0)
	get.SetClass(attrs.ClassPerformance)
	request := ud.FromMAD(&hw.Packet{MAD: get, SLID: 3, DLID: attrs.PermissiveLID, QP: 1, PKey: attrs.DefaultPKey})
	for range 1000 {
		l.send(l.peer, l.self, *request)
	}
	l.exchange(l.peer, l.self)
	if l.count(hw.QP1Dropped) == 0 || l.count(hw.VL15Dropped) != 0 {
		t.Errorf("dropped %d MADs for QP 1, and %d SMPs", l.count(hw.QP1Dropped), l.count(hw.VL15Dropped))
	}

	p := l.take(l.ReceiveGeneral)
	if p.QP != 1 || p.QKey != attrs.GeneralQKey || p.SLID != 3 {
		t.Errorf("received %+v", p)
	}
	p.MAD.Answer(attrs.StatusOK)
	if _, to := l.sends(&p, l.v6); to != l.peer {
		t.Errorf("the reply went to %v", to)
	}
}

func TestBadKeys(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	violates := func(kind hw.EventKind, d attrs.Datagram) {
		t.Helper()
		before := l.port()
		l.send(l.peer, l.self, d)
		want := hw.BadPacket{
			PKey:      d.PKey,
			QKey:      d.QKey,
			SourceQP:  d.SourceQP,
			DestQP:    d.DestQP,
			SourceGID: l.peer.IP.As16(),
			DestGID:   l.self.IP.As16(),
		}
		if got := l.awaitEvent(kind, attrs.GID{}).Packet; got != want {
			t.Errorf("reported %+v, want %+v", got, want)
		}
		l.await("the count", func() bool {
			p := l.port()
			return p.PKeyViolations+p.QKeyViolations == before.PKeyViolations+before.QKeyViolations+1
		})
	}
	l.send(l.peer, at(l.self, "fe80::99"), attrs.Datagram{PKey: attrs.DefaultPKey, DestQP: 1, QKey: 1})
	violates(hw.BadPKey, attrs.Datagram{PKey: 0x8001, SourceQP: 5, DestQP: 1, QKey: attrs.GeneralQKey})

	// Real datagrams between two devices, whose QP has a key that only the kernel knows.
	peertest.Must(t, netlink.RdmaLinkAdd("rxe-"+l.far, "rxe", l.far))
	qp := pingpong(t, l.config.Device, "rxe-"+l.far)
	l.await("the true key to be found harmless", func() bool { return l.Suspects() == 0 })
	for range 2 {
		violates(hw.BadQKey, attrs.Datagram{PKey: attrs.DefaultPKey, SourceQP: 5, DestQP: qp, QKey: 0x2222})
	}
	violates(hw.BadQKey, attrs.Datagram{PKey: attrs.LimitedPKey, SourceQP: 5, DestQP: 1, QKey: 0x3333})

	if p := l.port(); p.PKeyViolations != 1 || p.QKeyViolations != 3 {
		t.Errorf("counted %d bad P_Keys and %d bad Q_Keys", p.PKeyViolations, p.QKeyViolations)
	}
	if slices.ContainsFunc(l.events, func(e hw.Event) bool { return e.Kind == hw.BadPKey || e.Kind == hw.BadQKey }) {
		t.Errorf("more events: %+v", l.events)
	}
}

// pingpong leaves a server waiting for its second datagram, and returns its QP.
func pingpong(t *testing.T, server, client string) attrs.QP {
	command := func(device, iterations string, peer ...string) *exec.Cmd {
		args := []string{"-d", device, "-g", "0", "-e", "-s", "64", "-n", iterations}
		return exec.Command("ibv_ud_pingpong", append(args, peer...)...)
	}
	peertest.Start(t, command(server, "2"))
	var printed string
	peertest.Eventually(t, "the server to listen", func() bool {
		out, err := command(client, "1", "127.0.0.1").CombinedOutput()
		printed = string(out)
		if err != nil && !strings.Contains(printed, "Couldn't connect") {
			t.Fatalf("%v: %s", err, printed)
		}
		return err == nil
	})
	number := regexp.MustCompile(`remote address: .*QPN (\w+)`).FindStringSubmatch(printed)[1]
	qp, err := strconv.ParseUint(number, 0, 24)
	peertest.Must(t, err)
	return attrs.QP(qp)
}
