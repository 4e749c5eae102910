package uplink_test

import (
	"sync/atomic"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/uplink"
)

func TestMain(m *testing.M) { rig.Main(m) }

// end is a cable, with what it has reported.
type end struct {
	*uplink.Cable
	lastDLID, changes atomic.Uint32
}

func plug(t *testing.T, name string, roce bool) *end {
	e := new(end)
	cable, err := uplink.Open(uplink.Config{
		Netdev: name, RoCE: roce, CarrierChanged: func() { e.changes.Add(1) },
		Receive: func(d *attrs.Datagram) { e.lastDLID.Store(uint32(d.DLID)) },
	})
	rig.Must(t, err)
	t.Cleanup(func() { rig.Must(t, cable.Close()) })
	e.Cable = cable
	return e
}

func (e *end) reaches(t *testing.T, far *end, lid attrs.LID) {
	t.Helper()
	rig.Eventually(t, "carrier", func() bool { return e.Carrier() && far.Carrier() })
	// The kernel shows carrier a moment before it passes frames.
	rig.Eventually(t, "the datagram", func() bool {
		rig.Must(t, e.Send(&attrs.Datagram{DLID: lid}))
		return far.lastDLID.Load() == uint32(lid)
	})
}

func TestCableFollowsItsNetdev(t *testing.T) {
	nameA, nameB := rig.Veth(t, 1500)
	a, b := plug(t, nameA, false), plug(t, nameB, false)
	a.reaches(t, b, 1)

	before := b.changes.Load()
	rig.Must(t, a.SetEnabled(true))
	rig.Eventually(t, "the bounce to be seen", func() bool { return b.changes.Load() >= before+2 })
	b.reaches(t, a, 2)

	rig.Must(t, netlink.LinkDel(netdev.ByIndex(rig.Link(t, nameA).Index)))
	rig.Eventually(t, "the loss", func() bool { return !a.Carrier() && !b.Carrier() })
	rig.AddVeth(t, nameA, nameB, 1500)
	a.reaches(t, b, 3)

	tap, frame := rig.OpenTap(t, nameA, encap.TypeIB), encap.AppendIB(nil, [6]byte{2}, &attrs.Datagram{DLID: 4})
	tap.Send(frame[:30])
	rig.Eventually(t, "a short frame to be counted", func() bool { return b.Dropped() == 1 })
}

func TestRoCELeavesItsNetdevAlone(t *testing.T) {
	nameA, nameB := rig.Veth(t, 1500)
	a, b := plug(t, nameA, true), plug(t, nameB, true)
	if rig.Link(t, nameA).Running {
		t.Error("Open set the netdev up")
	}
	rig.SetUp(t, nameA, true)
	rig.SetUp(t, nameB, true)
	rig.Must(t, a.SetEnabled(false))
	a.reaches(t, b, 1)
}
