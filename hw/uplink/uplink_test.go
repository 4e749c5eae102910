package uplink_test

import (
	"sync/atomic"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/hw/internal/netdev"
	"github.com/smad/smad/hw/internal/rig"
	"github.com/smad/smad/hw/internal/ud"
	"github.com/smad/smad/hw/uplink"
	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { rig.Main(m) }

// end is a cable, with what it has reported.
type end struct {
	*uplink.Cable
	lastDLID atomic.Uint32
	changes  atomic.Uint32
}

func plug(t *testing.T, name string, roce bool) *end {
	e := new(end)
	cable, err := uplink.Open(uplink.Config{
		Netdev:         name,
		RoCE:           roce,
		CarrierChanged: func() { e.changes.Add(1) },
		Receive:        func(d *attrs.Datagram) { e.lastDLID.Store(uint32(d.DLID)) },
	})
	peertest.Must(t, err)
	t.Cleanup(func() { peertest.Must(t, cable.Close()) })
	e.Cable = cable
	return e
}

func (e *end) reaches(t *testing.T, far *end, lid attrs.LID) {
	t.Helper()
	peertest.Eventually(t, "carrier", func() bool { return e.Carrier() && far.Carrier() })
	// The kernel shows carrier a moment before it passes frames.
	peertest.Eventually(t, "the datagram", func() bool {
		peertest.Must(t, e.Send(&attrs.Datagram{DLID: lid}))
		return far.lastDLID.Load() == uint32(lid)
	})
}

func TestCableFollowsItsNetdev(t *testing.T) {
	nameA, nameB := rig.Veth(t, 1500)
	a := plug(t, nameA, false)
	b := plug(t, nameB, false)
	a.reaches(t, b, 1)

	before := b.changes.Load()
	peertest.Must(t, a.SetEnabled(true))
	peertest.Eventually(t, "the bounce to be seen", func() bool { return b.changes.Load() >= before+2 })
	b.reaches(t, a, 2)

	peertest.Must(t, netlink.LinkDel(netdev.ByIndex(rig.Link(t, nameA).Index)))
	peertest.Eventually(t, "the loss", func() bool { return !a.Carrier() && !b.Carrier() })
	rig.AddVeth(t, nameA, nameB, 1500)
	a.reaches(t, b, 3)

	frame := encap.AppendIB(nil, [6]byte{2}, &attrs.Datagram{DLID: 4})
	rig.OpenTap(t, nameA, encap.TypeIB).Send(frame[:30])
	peertest.Eventually(t, "a short frame to be counted", func() bool { return b.Dropped() == 1 })
}

func TestRoCELeavesItsNetdevAlone(t *testing.T) {
	nameA, nameB := rig.Veth(t, 1500)
	a := plug(t, nameA, true)
	b := plug(t, nameB, true)
	if rig.Link(t, nameA).Running {
		t.Error("Open set the netdev up")
	}
	rig.SetUp(t, nameA, true)
	rig.SetUp(t, nameB, true)
	peertest.Must(t, a.SetEnabled(false))
	a.reaches(t, b, 1)
}

func TestBounceIsFinishedAfterAnError(t *testing.T) {
	nameA, nameB := rig.Veth(t, 1500)
	a := plug(t, nameA, false)
	b := plug(t, nameB, false)
	a.reaches(t, b, 1)
	before := b.changes.Load()
	rig.WithoutDescriptors(t, func() {
		if err := a.SetEnabled(true); err == nil {
			t.Error("a netdev was bounced without a descriptor")
		}
	})
	peertest.Eventually(t, "the bounce to be seen", func() bool { return b.changes.Load() >= before+2 })
	a.reaches(t, b, 2)
}

func TestSMPOvertakesAFlood(t *testing.T) {
	performanceGet := attrs.NewSMP(attrs.MethodGet, 1, 0)
	performanceGet.SetClass(attrs.ClassPerformance)
	for _, roce := range []bool{false, true} {
		nameA, nameB := rig.Veth(t, 1500)
		rig.SetUp(t, nameA, true)
		rig.SetUp(t, nameB, true)
		a := plug(t, nameA, roce)
		smps := make(chan attrs.LID, 1)
		others := make(chan attrs.LID, 1)
		b, err := uplink.Open(uplink.Config{
			Netdev:         nameB,
			RoCE:           roce,
			CarrierChanged: func() {},
			Receive: func(d *attrs.Datagram) {
				if d.DestQP == 0 {
					smps <- d.DLID
					return
				}
				select {
				case others <- d.DLID:
				default:
				}
				<-t.Context().Done() // the rest of the flood piles up
			},
		})
		peertest.Must(t, err)
		defer b.Close()

		flood := ud.FromMAD(&hw.Packet{MAD: performanceGet, DLID: 1, QP: 1, PKey: attrs.DefaultPKey})
		peertest.Eventually(t, "the flood to arrive", func() bool {
			peertest.Must(t, a.Send(flood))
			return len(others) > 0
		})
		for range 2000 {
			peertest.Must(t, a.Send(flood))
		}
		peertest.Must(t, a.Send(ud.FromMAD(&hw.Packet{MAD: attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0), DLID: 2})))
		if lid := peertest.Await(t, "the SMP", smps); lid != 2 {
			t.Errorf("RoCE %v: the SMP is for LID %d", roce, lid)
		}
	}
}
