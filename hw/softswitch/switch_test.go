package softswitch_test

import (
	"encoding/binary"
	"log/slog"
	"strings"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/softswitch"
)

func TestMain(m *testing.M) { rig.Main(m) }

// lab is a switch and the far ends of its cables, by port number.
type lab struct {
	testing.TB
	*softswitch.Switch
	config softswitch.Config
	far    []string
	hosts  []*rig.Tap
}

// newLab returns a switch whose cables have no carrier.
func newLab(t testing.TB, ports int) *lab {
	l := &lab{TB: t, far: []string{""}, config: softswitch.Config{Log: slog.New(slog.NewTextHandler(t.Output(), nil))}}
	for range ports {
		near, far := rig.Veth(t, 4200)
		l.config.Ports, l.far = append(l.config.Ports, near), append(l.far, far)
	}
	l.open()
	t.Cleanup(func() { rig.Must(t, l.Close()) })
	return l
}

func (l *lab) open() {
	s, err := softswitch.Open(l.config)
	rig.Must(l, err)
	l.Switch = s
}

// newActiveLab returns a switch with Active ports, which routes LID n to port n.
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
	l.setNode(func(c *hw.NodeConfig) { c.LinearTop = 1000 })
	return l
}

func (l *lab) activate(n attrs.PortNum) {
	l.awaitState(n, attrs.Init)
	rig.Eventually(l, "the far end's carrier", func() bool { return rig.Link(l, l.far[n]).Running })
	rig.Must(l, l.Control(n, hw.Arm))
	rig.Must(l, l.Control(n, hw.Activate))
}

func (l *lab) port(n attrs.PortNum) hw.Port {
	p, err := l.Port(n)
	rig.Must(l, err)
	return p
}

func (l *lab) events() (all []hw.Event) {
	for e, ok := l.NextEvent(); ok; e, ok = l.NextEvent() {
		all = append(all, e)
	}
	return all
}

func (l *lab) awaitState(n attrs.PortNum, want attrs.PortState) {
	l.Helper()
	rig.Eventually(l, "state "+want.String(), func() bool { l.events(); return l.port(n).State == want })
}

func (l *lab) setNode(change func(*hw.NodeConfig)) {
	node, _ := l.Node()
	change(&node.NodeConfig)
	rig.Must(l, l.SetNode(node.NodeConfig))
}

func (l *lab) setPort(n attrs.PortNum, change func(*hw.PortConfig)) {
	p := l.port(n)
	change(&p.PortConfig)
	rig.Must(l, l.SetPort(n, p.PortConfig))
}

func (l *lab) route(lid attrs.LID, n attrs.PortNum) {
	rig.Must(l, l.WriteTable(hw.Table{Kind: hw.Linear}, int(lid), []byte{byte(n)}))
}

func (l *lab) write16(t hw.Table, index int, v uint16) {
	rig.Must(l, l.WriteTable(t, 2*index, binary.BigEndian.AppendUint16(nil, v)))
}

func (l *lab) counters(n attrs.PortNum) softswitch.Counters {
	c, err := l.Counters(n)
	rig.Must(l, err)
	return c
}

func TestContract(t *testing.T) {
	t.Parallel()
	rig.NeedNetwork(t)
	hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
		l := newLab(t, 3)
		return hwtest.Fixture{Device: l.Switch, SetLink: func(n attrs.PortNum, up bool) { rig.SetUp(t, l.far[n], up) }}
	})
}

func TestForwardingOutlivesTheProcess(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 3)
	l.setPort(0, func(c *hw.PortConfig) { c.LID, c.MKey = 9, 0xfeed })
	rig.Must(t, l.Control(0, hw.ClearPortStateChange))
	before := l.port(0)
	rig.Must(t, l.Close())

	l.passes(1, 2, data(2))
	l.send(1, smp(attrs.PermissiveLID, 1)) // too old by the time anyone could read it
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
	l.send(1, smp(attrs.PermissiveLID, 2))
	if p := l.receive(); p.MAD.TID() != 2 {
		t.Errorf("the agent got the SMP with TID %d", p.MAD.TID())
	}
}

func TestOtherPortsMeanPowerOn(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 3)
	rig.Must(t, l.Close())
	dropped := l.config.Ports[2]
	l.config.Ports = l.config.Ports[:2]
	l.open()
	if node, _ := l.Node(); node.LinearTop != 0 || l.port(1).State != attrs.Init {
		t.Errorf("LinearTop is %d and port 1 is %v", node.LinearTop, l.port(1).State)
	}
	if left, err := netlink.FilterList(netdev.ByIndex(rig.Link(t, dropped).Index), netlink.HANDLE_MIN_INGRESS); len(left) > 0 || err != nil {
		t.Errorf("the port that was dropped still has %v, %v", left, err)
	}
}

func TestNetdevGoesAndReturns(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 2)
	rig.Must(t, netlink.LinkDel(netdev.ByIndex(l.hosts[2].Index)))
	l.awaitState(2, attrs.Down)
	rig.Must(t, l.Close())
	l.open()
	rig.AddVeth(t, l.config.Ports[1], l.far[2], 1500)
	l.hosts[2] = rig.OpenTap(t, l.far[2], encap.TypeIB)
	l.activate(2)
	l.passes(1, 2, data(2))
	l.passes(2, 1, data(1))
	if p := l.port(2); p.MTUCap != attrs.MTU1024 || p.NeighborMTU != attrs.MTU1024 {
		t.Errorf("on a netdev of 1500 bytes MTUCap is %v and NeighborMTU %v", p.MTUCap, p.NeighborMTU)
	}
}

func TestDisableReachesThePartner(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 1)
	rig.Must(t, l.Control(1, hw.Disable))
	rig.Must(t, l.Close())
	l.open()
	if rig.Link(t, l.far[1]).Running || l.port(1).Phys != attrs.Disabled {
		t.Errorf("the partner is %+v, and the port %v", rig.Link(t, l.far[1]), l.port(1).Phys)
	}
}

func TestOpenNamesTheCause(t *testing.T) {
	t.Parallel()
	busy := newLab(t, 1).config.Ports[0]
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
