package rxe_test

import (
	"errors"
	"log/slog"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/internal/tc"
	"github.com/smad/smad/hw/rxe"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/peertest"
)

// lab is a real rxe device on one end of a veth.
type lab struct {
	*testing.T
	*rxe.Device
	config rxe.Config
	near   string
	far    string
	events []hw.Event
}

const testMKey = 0xfeed

// needGuest skips a test unless it has a machine of its own: rxe works only in
// the first network namespace.
func needGuest(t *testing.T) {
	if os.Getenv(rig.Isolated) == "" {
		t.Skip("make test-kernel runs this in a guest")
	}
}

// newLab returns a device without carrier.
func newLab(t *testing.T, config rxe.Config) *lab {
	needGuest(t)
	near, far := rig.Veth(t, 1500)
	l := newLabOn(t, near, config)
	l.far = far
	return l
}

func newLabOn(t *testing.T, near string, config rxe.Config) *lab {
	l := &lab{T: t, config: config, near: near}
	l.config.Device = "rxe-" + near
	l.config.Log = slog.New(slog.NewTextHandler(t.Output(), nil))
	rig.SetUp(t, near, true)
	peertest.Must(t, netlink.RdmaLinkAdd(l.config.Device, "rxe", near))
	l.open()
	t.Cleanup(func() { peertest.Must(t, l.Close()) })
	return l
}

func (l *lab) netdev() netlink.Link { return netdev.ByIndex(rig.Link(l, l.near).Index) }

func (l *lab) open() {
	d, err := rxe.Open(l.config)
	peertest.Must(l, err)
	l.Device = d
}

func (l *lab) file(name string) string { return filepath.Join(sysfs.Class, l.config.Device, name) }

func (l *lab) port() hw.Port {
	p, err := l.Port(1)
	peertest.Must(l, err)
	return p
}

// await takes events until done returns true.
func (l *lab) await(what string, done func() bool) {
	l.Helper()
	peertest.Eventually(l, what, func() bool {
		for {
			e, ok := l.NextEvent()
			if !ok {
				return done()
			}
			l.events = append(l.events, e)
		}
	})
}

func (l *lab) awaitPhys(want attrs.PhysState) {
	l.Helper()
	l.await(want.String(), func() bool { return l.port().Phys == want })
}

// awaitEvent removes the oldest event of a kind, and with a GID if it has one.
func (l *lab) awaitEvent(kind hw.EventKind, gid attrs.GID) hw.Event {
	l.Helper()
	matches := func(e hw.Event) bool { return e.Kind == kind && e.GID == gid }
	l.await("an event", func() bool { return slices.ContainsFunc(l.events, matches) })
	i := slices.IndexFunc(l.events, matches)
	found := l.events[i]
	l.events = slices.Delete(l.events, i, i+1)
	return found
}

func (l *lab) addAddress(text string) *netlink.Addr {
	address, err := netlink.ParseAddr(text)
	peertest.Must(l, err)
	peertest.Must(l, netlink.AddrAdd(l.netdev(), address))
	l.awaitEvent(hw.GIDAdded, netip.MustParsePrefix(text).Addr().As16())
	return address
}

func (l *lab) qdiscs() (kinds string) {
	all, err := netlink.QdiscList(l.netdev())
	peertest.Must(l, err)
	for _, q := range all {
		kinds += q.Type() + " "
	}
	return kinds
}

func TestContract(t *testing.T) {
	hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
		l := newLab(t, rxe.Config{})
		return hwtest.Fixture{
			Device:  l.Device,
			SetLink: func(_ attrs.PortNum, up bool) { rig.SetUp(t, l.far, up) },
		}
	})
}

func TestFollowsTheKernel(t *testing.T) {
	l := newLab(t, rxe.Config{})
	rig.SetUp(t, l.far, true)
	l.awaitPhys(attrs.LinkUp)
	if p := l.port(); uint64(p.GUID) != rig.Link(t, l.near).EUI64() || p.MTUCap != attrs.MTU1024 {
		t.Errorf("GUID %v, MTUCap %v", p.GUID, p.MTUCap)
	}

	address := l.addAddress("192.0.2.1/24")
	peertest.Must(t, netlink.AddrDel(l.netdev(), address))
	l.awaitEvent(hw.GIDRemoved, netip.MustParseAddr("192.0.2.1").As16())

	l.events = nil
	peertest.Must(t, os.WriteFile(l.file("node_desc"), []byte("db 1\n"), 0))
	l.awaitEvent(hw.DescriptionChanged, attrs.GID{})
	if node, _ := l.Node(); node.Description != (attrs.NodeDescription{'d', 'b', ' ', '1'}) {
		t.Errorf("description %q", node.Description[:])
	}

	if err := l.SetNode(hw.NodeConfig{Description: attrs.NewNodeDescription("mine")}); !errors.Is(err, hw.ErrUnsupported) {
		t.Errorf("another description gave %v", err)
	}

	peertest.Must(t, netlink.LinkSetMTU(l.netdev(), 4200))
	l.await("the new MTU", func() bool { return l.port().MTUCap == attrs.MTU4096 })
	rig.SetUp(t, l.near, false)
	l.awaitPhys(attrs.Disabled)
	rig.SetUp(t, l.near, true)
	l.awaitPhys(attrs.LinkUp)
}

func TestDeviceGoesAndReturns(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	p := l.port()
	p.MKey = testMKey
	peertest.Must(t, l.SetPort(1, p.PortConfig))
	peertest.Must(t, netlink.RdmaLinkDel(l.config.Device)) // waits for us to let go
	l.awaitPhys(attrs.Polling)
	if kinds := l.qdiscs(); strings.Contains(kinds, "clsact") {
		t.Errorf("the netdev of a device that is gone has %s", kinds)
	}
	peertest.Must(t, netlink.RdmaLinkAdd(l.config.Device, "rxe", l.near))
	l.awaitPhys(attrs.LinkUp)
	l.exchange(l.peer, l.self)
	if l.port().MKey != testMKey {
		t.Error("the port came back without its M_Key")
	}
	peertest.Must(t, netlink.LinkDel(netdev.ByIndex(l.v6.Index))) // it too waits for us to let go
	l.await("the port to go down", func() bool { return l.port().State == attrs.Down })
}

func TestDisable(t *testing.T) {
	for _, allowed := range []bool{false, true} {
		l := newWiredLab(t, rxe.Config{AllowDisable: allowed})
		peertest.Must(t, l.Control(1, hw.Disable))
		if running := rig.Link(t, l.near).Running; running == allowed || l.port().Phys != attrs.Disabled {
			t.Errorf("allowed %v: the netdev runs: %v, and the port is %v", allowed, running, l.port().Phys)
		}
		if allowed {
			rig.SetUp(t, l.near, true)
		} else {
			l.exchange(l.peer, l.self)
			peertest.Must(t, l.Control(1, hw.Poll))
		}
		l.awaitPhys(attrs.LinkUp)
	}
}

// A kill between the two steps of a Disable leaves just the netdev down.
func TestEnableAfterHalfADisable(t *testing.T) {
	l := newWiredLab(t, rxe.Config{AllowDisable: true})
	rig.SetUp(t, l.near, false)
	l.awaitPhys(attrs.Disabled)
	peertest.Must(t, l.Control(1, hw.Poll))
	l.awaitPhys(attrs.LinkUp)
}

func TestRemovedFilterIsPutBack(t *testing.T) {
	l := newWiredLab(t, rxe.Config{})
	rig.RemoveFilters(t, l.near)
	l.await("the filter", func() bool {
		held, _ := tc.RXE.Holds(l.netdev().Attrs().Index, "smad-rxe")
		return held
	})
	l.exchange(l.peer, l.self)
}

func TestRestart(t *testing.T) {
	l := newWiredLab(t, rxe.Config{StateFile: filepath.Join(t.TempDir(), "state")})
	p := l.port()
	p.LID = 7
	p.MKey = testMKey
	peertest.Must(t, l.SetPort(1, p.PortConfig))
	peertest.Must(t, l.Control(1, hw.Arm))
	peertest.Must(t, l.Control(1, hw.Activate))
	if _, err := rxe.Open(rxe.Config{Device: l.config.Device}); err == nil || !strings.Contains(err.Error(), "already using it") {
		t.Errorf("a second Open gave %v", err)
	}
	before := l.port()
	attached := l.qdiscs()
	peertest.Must(t, l.Close())
	if left := l.qdiscs(); !strings.Contains(attached, "clsact") || strings.Contains(left, "clsact") {
		t.Errorf("qdiscs while open: %s; after Close: %s", attached, left)
	}
	l.open()
	if got := l.port(); got != before {
		t.Errorf("the port came back as\n%+v, want\n%+v", got, before)
	}
}

func TestMissingDeviceNamesTheRemedy(t *testing.T) {
	for _, name := range []string{"no-such-rxe", "", "../net/lo"} {
		if _, err := rxe.Open(rxe.Config{Device: name}); err == nil || !strings.Contains(err.Error(), "rdma link add") {
			t.Errorf("%q: %v", name, err)
		}
	}
}
