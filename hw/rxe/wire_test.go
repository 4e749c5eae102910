package rxe_test

import (
	"bytes"
	"net/netip"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/rxe"
)

// wiredLab has carrier, and the test's hand on the far end.
type wiredLab struct {
	*lab
	v4, v6     *rig.Tap
	self, peer encap.Endpoint
}

func newWiredLab(t *testing.T, config rxe.Config) *wiredLab {
	l := &wiredLab{lab: newLab(t, config)}
	l.v4, l.v6 = rig.OpenTap(t, l.far, 0x0800), rig.OpenTap(t, l.far, encap.TypeIPv6)
	l.awaitPhys(attrs.LinkUp)
	near := rig.Link(t, l.near)
	l.self, l.peer = encap.LinkLocal(near.MAC, near.EUI64()), encap.LinkLocal(l.v6.MAC, l.v6.EUI64())
	return l
}

func at(e encap.Endpoint, ip string) encap.Endpoint {
	return encap.Endpoint{MAC: e.MAC, IP: netip.MustParseAddr(ip)}
}

func smp(method attrs.Method, lid attrs.LID) attrs.Datagram {
	return *encap.FromSMP(&hw.Packet{MAD: attrs.NewSMP(method, attrs.IDPortInfo, 0), SLID: 3, DLID: lid})
}

func (l *wiredLab) send(from, to encap.Endpoint, d attrs.Datagram) {
	l.v6.Send(encap.AppendRoCE(nil, from, to, d))
}

func (l *wiredLab) receive() (p hw.Packet) {
	l.Helper()
	l.await("an SMP", func() bool {
		ok, err := l.Receive(&p)
		rig.Must(l, err)
		return ok
	})
	return p
}

// sends has the device send p, and returns its addresses on the wire.
func (l *wiredLab) sends(p *hw.Packet, tap *rig.Tap) (from, to encap.Endpoint) {
	rig.Must(l, l.Send(p))
	for {
		var d attrs.Datagram
		if from, to, err := encap.ParseRoCE(tap.Next(), &d); err == nil {
			if !bytes.Equal(d.Payload, p.MAD) || d.SLID != p.SLID || d.DLID != p.DLID {
				l.Errorf("sent %+v as %+v", p, d)
			}
			return from, to
		}
	}
}

func (l *wiredLab) exchange(from, to encap.Endpoint) {
	l.Helper()
	l.send(from, to, smp(attrs.MethodGet, attrs.PermissiveLID))
	p, tap := l.receive(), l.v6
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

func TestOnlySoundSMPsFromPeersPass(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	l.addAddress("192.0.2.1/24")
	get := smp(attrs.MethodGet, attrs.PermissiveLID)
	sound := encap.AppendRoCE(nil, l.peer, l.self, get)
	damaged := bytes.Clone(sound)
	damaged[200] ^= 1
	for _, frame := range [][]byte{damaged, sound[:70], sound[:200]} {
		l.v6.Send(frame)
	}
	l.send(l.peer, l.self, attrs.Datagram{Payload: make([]byte, 256)})
	l.send(l.peer, at(l.self, "fe80::99"), get)
	l.send(l.peer, l.self, smp(attrs.MethodGet, 44))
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
	self, manager, other := at(l.self, "192.0.2.1"), at(l.peer, "192.0.2.2"), at(l.peer, "192.0.2.3")
	l.send(l.peer, l.self, smp(attrs.MethodGet, attrs.PermissiveLID))
	l.exchange(manager, self)

	l.send(manager, self, smp(attrs.MethodSet, attrs.PermissiveLID))
	p := l.receive()
	p.MAD.Answer(attrs.StatusOK)
	l.sends(&p, l.v4)
	l.exchange(other, self)
	l.send(other, self, smp(attrs.MethodSet, attrs.PermissiveLID))
	l.receive() // and no reply, as for a wrong M_Key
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
	l.await("rxe to count both", func() bool {
		count, err := os.ReadFile(l.file("ports/1/hw_counters/rcvd_pkts"))
		rig.Must(t, err)
		return string(count) == "2\n"
	})
}

func TestBadKeys(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	violates := func(kind hw.EventKind, d attrs.Datagram) {
		t.Helper()
		before := l.port()
		l.send(l.peer, l.self, d)
		want := hw.BadPacket{PKey: d.PKey, QKey: d.QKey, SourceQP: d.SourceQP, DestQP: d.DestQP, SourceGID: l.peer.IP.As16(), DestGID: l.self.IP.As16()}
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
	rig.Must(t, netlink.RdmaLinkAdd("rxe-"+l.far, "rxe", l.far))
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
	waiting := exec.Command("ibv_ud_pingpong", "-d", server, "-g", "0", "-e", "-s", "64", "-n", "2")
	rig.Must(t, waiting.Start())
	t.Cleanup(func() { _, _ = waiting.Process.Kill(), waiting.Wait() })
	var out []byte
	rig.Eventually(t, "the server to listen", func() bool {
		var err error
		if out, err = exec.Command("ibv_ud_pingpong", "-d", client, "-g", "0", "-e", "-s", "64", "-n", "1", "127.0.0.1").CombinedOutput(); !strings.Contains(string(out), "Couldn't connect") && err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return err == nil
	})
	qp, err := strconv.ParseUint(regexp.MustCompile(`remote address: .*QPN (\w+)`).FindStringSubmatch(string(out))[1], 0, 24)
	rig.Must(t, err)
	return attrs.QP(qp)
}
