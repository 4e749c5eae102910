package softswitch_test

import (
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/internal/ud"
	"github.com/smad/smad/hw/softswitch"
	"github.com/smad/smad/internal/peertest"
)

func TestContract(t *testing.T) {
	t.Parallel()
	rig.NeedNetwork(t)
	hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
		l := newLab(t, 3)
		return hwtest.Fixture{
			Device:  l.Switch,
			SetLink: func(n attrs.PortNum, up bool) { rig.SetUp(t, l.far[n], up) },
		}
	})
}

func TestForwardingOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	const staleTID, freshTID = 1, 2
	l := newActiveLab(t, 3)
	l.setPort(0, func(c *hw.PortConfig) {
		c.LID = switchLID
		c.MKey = 0xfeed
	})
	peertest.Must(t, l.Control(0, hw.ClearPortStateChange))
	before := l.port(0)
	peertest.Must(t, l.Close())

	l.passes(1, 2, data(2))
	l.send(1, smp(attrs.PermissiveLID, staleTID))
	rig.SetUp(t, l.far[3], false)
	rig.SetUp(t, l.far[3], true)
	l.open()

	l.passes(2, 1, data(1))
	if l.port(0) != before || l.port(1).State != attrs.Active || l.counters(2).Sent != 1 {
		t.Errorf("port 0 is %+v, port 1 %v, and port 2 sent %d", l.port(0), l.port(1).State, l.counters(2).Sent)
	}
	l.awaitState(3, attrs.Init)
	if node, _ := l.Node(); !node.PortStateChange {
		t.Error("a link that bounced in between did not latch PortStateChange")
	}
	l.send(1, smp(attrs.PermissiveLID, freshTID))
	if p := l.take(l.Receive); p.MAD.TID() != freshTID {
		t.Errorf("the agent got the SMP with TID %d", p.MAD.TID())
	}
}

func TestDescriptionOutlivesARestartUntilReconfigured(t *testing.T) {
	t.Parallel()
	l := newLab(t, 1)
	want := func(text string) {
		t.Helper()
		l.restart()
		if node, _ := l.Node(); node.Description.String() != text {
			t.Errorf("the description is %q, want %q", node.Description, text)
		}
	}
	l.config.Description = "configured"
	want("configured")
	l.setNode(func(c *hw.NodeConfig) { c.Description = attrs.NewNodeDescription("described") })
	want("described")
	l.config.Description = "reconfigured"
	want("reconfigured")
}

func TestTransportContract(t *testing.T) {
	t.Parallel()
	rig.NeedNetwork(t)
	hwtest.RunTransport(t, func(t *testing.T) hwtest.TransportFixture {
		l := newActiveLab(t, 1)
		return hwtest.TransportFixture{
			Transport: l.Switch,
			Address:   hw.Packet{Port: 1, SLID: senderLID, DLID: switchLID, PKey: attrs.DefaultPKey, SL: senderSL},
			Deliver:   func(p hw.Packet) { l.send(1, frame(ud.FromMAD(&p))) },
			Collect: func() (hw.Packet, bool) {
				var d attrs.Datagram
				var p hw.Packet
				peertest.Must(t, encap.ParseIB(l.hosts[1].Next(), &d))
				ok := ud.ToMAD(&d, 1, &p)
				return p, ok
			},
			Close: func() { peertest.Must(t, l.Close()) },
		}
	})
}

func TestOtherPortsMeanPowerOn(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 3)
	dropped := rig.Link(t, l.netdev(3))
	l.config.Ports = l.config.Ports[:2]
	l.restart()
	if node, _ := l.Node(); node.LinearTop != 0 || l.port(1).State != attrs.Init {
		t.Errorf("LinearTop is %d and port 1 is %v", node.LinearTop, l.port(1).State)
	}
	left, err := netlink.FilterList(netdev.ByIndex(dropped.Index), netlink.HANDLE_MIN_INGRESS)
	if len(left) > 0 || err != nil {
		t.Errorf("the port that was dropped still has %v, %v", left, err)
	}
}

func TestNetdevGoesAndReturns(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	peertest.Must(t, netlink.LinkDel(netdev.ByIndex(l.hosts[2].Index)))
	l.awaitState(2, attrs.Down)
	l.restart()
	rig.AddVeth(t, l.netdev(2), l.far[2], 1500)
	l.hosts[2] = rig.OpenTap(t, l.far[2], encap.TypeIB)
	l.activate(2)
	l.passes(1, 2, data(2))
	l.passes(2, 1, data(1))
	if p := l.port(2); p.MTUCap != attrs.MTU1024 || p.NeighborMTU != attrs.MTU1024 {
		t.Errorf("on a netdev of 1500 bytes MTUCap is %v and NeighborMTU %v", p.MTUCap, p.NeighborMTU)
	}
}

func TestRemovedFilterIsPutBack(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	rig.RemoveFilters(t, l.netdev(2))
	l.awaitLog("tc filter was removed")
	l.passes(2, 1, data(1))
}

func TestDisableReachesThePartner(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 1)
	peertest.Must(t, l.Control(1, hw.Disable))
	l.restart()
	if rig.Link(t, l.far[1]).Running || l.port(1).Phys != attrs.Disabled {
		t.Errorf("the partner is %+v, and the port %v", rig.Link(t, l.far[1]), l.port(1).Phys)
	}
}

// Without descriptors, a command gets as far as one that a kill cuts short.
func TestNextProcessFinishesALinkDrop(t *testing.T) {
	l := newActiveLab(t, 2)
	rig.WithoutDescriptors(t, func() {
		peertest.Must(t, l.Control(1, hw.Poll))
		peertest.Must(t, l.Control(2, hw.Disable))
	})
	peertest.Must(t, l.Close())
	rig.SetUp(t, l.netdev(1), false) // half of the bounce
	l.open()
	l.awaitState(1, attrs.Init)
	if rig.Link(t, l.far[2]).Running {
		t.Error("the partner of the disabled port has carrier")
	}
}

func TestFullTableOfDescriptorsCostsNoLink(t *testing.T) {
	l := newActiveLab(t, 2)
	rig.WithoutDescriptors(t, func() {
		peertest.Must(t, l.Control(1, hw.Poll))
		l.awaitLog("too many open files")
	})
	l.awaitState(1, attrs.Init)
	if got := l.port(2).State; got != attrs.Active {
		t.Errorf("the other port is %v", got)
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	t.Parallel()
	busy := newLab(t, 1).netdev(1)
	free, _ := rig.Veth(t, 1500)
	small, _ := rig.Veth(t, 300)
	for want, config := range map[string]softswitch.Config{
		"1 to 63 ports, not 0":   {},
		"1 to 63 ports, not 64":  {Ports: make([]string, 64)},
		`"nope": no such netdev`: {Ports: []string{free, "nope"}},
		"no such netdev":         {Ports: []string{strings.Repeat("x", 40)}},
		"not Ethernet":           {Ports: []string{"lo"}},
		"raise it to 354":        {Ports: []string{small}},
		"already using it":       {Ports: []string{busy}},
		"a netdev of its own":    {Ports: []string{free, free}},
		"at most 64 bytes":       {Ports: []string{free}, Description: strings.Repeat("x", 65)},
	} {
		if _, err := softswitch.Open(config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
