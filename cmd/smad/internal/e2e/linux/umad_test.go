package linux_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/hw/umad"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/internal/peertest"
)

// The addresses of a playedAdapter's port.
const (
	playedGUID = 0x78
	playedLID  = 4
	secondPKey = 0x8001
)

// playedAdapter is an adapter that passes MADs up, and whose silicon is the test.
type playedAdapter struct {
	*testing.T
	driver    *os.File
	device    string
	transport *umad.Transport
}

func newPlayedAdapter(t *testing.T) *playedAdapter {
	a := &playedAdapter{T: t, driver: openDriver(t)}
	a.write(portState(func(m *kernelmsg.Port) {
		m.LID = playedLID
		m.Prefix = attrs.DefaultPrefix
		m.GUIDs[0] = playedGUID
		m.PKeys[1] = secondPKey
	}))
	a.write(register(func(m *kernelmsg.Register) {
		m.NodeGUID = playedGUID
		m.PKeys = 2
	}))
	dir, err := sysfs.Find(playedGUID)
	peertest.Must(t, err)
	a.device = filepath.Base(string(dir))
	a.transport, err = umad.Open(umad.Options{Device: a.device})
	peertest.Must(t, err)
	t.Cleanup(func() { a.transport.Close() })
	peertest.Must(t, a.transport.Register(attrs.ClassPerformance, 1, 0))
	return a
}

func (a *playedAdapter) write(message []byte) {
	_, err := a.driver.Write(message)
	peertest.Must(a, err)
}

// sent waits for a packet that the kernel sends.
func (a *playedAdapter) sent() attrs.Datagram {
	peertest.Must(a, a.driver.SetReadDeadline(time.Now().Add(time.Minute)))
	for {
		message := make([]byte, kernelmsg.MaxSize)
		n, err := a.driver.Read(message)
		peertest.Must(a, err)
		if kernelmsg.Type(message[0]) == kernelmsg.TypePacket {
			d, err := kernelmsg.ParsePacket(message[:n])
			peertest.Must(a, err)
			return d
		}
	}
}

func (a *playedAdapter) deliver(p hw.Packet) {
	d := attrs.Datagram{SL: p.SL, SLID: p.SLID, DLID: p.DLID, PKey: p.PKey, SourceQP: p.QP, DestQP: p.QP, QKey: p.QKey, Payload: p.MAD}
	a.write(kernelmsg.AppendPacket(nil, 1, &d))
}

func (a *playedAdapter) collect() (hw.Packet, bool) {
	d := a.sent()
	return hw.Packet{MAD: d.Payload, SL: d.SL, SLID: d.SLID, DLID: d.DLID, PKey: d.PKey, QP: d.DestQP, QKey: d.QKey}, true
}

func TestInGuestUmadContract(t *testing.T) {
	needGuest(t)
	hwtest.RunTransport(t, func(t *testing.T) hwtest.TransportFixture {
		a := newPlayedAdapter(t)
		return hwtest.TransportFixture{
			Transport: a.transport,
			Address:   hw.Packet{Port: 1, SLID: 9, DLID: playedLID, PKey: attrs.DefaultPKey, SL: 2},
			Deliver:   a.deliver,
			Collect:   a.collect,
			Close:     func() { peertest.Must(t, a.transport.Close()) },
		}
	})
}

func TestInGuestUmadReplyFollowsItsRequest(t *testing.T) {
	const askerLID, askerQP = 9, 77
	a := newPlayedAdapter(t)
	own := attrs.DefaultPrefix.GID(playedGUID)
	asker := attrs.DefaultPrefix.GID(0x99)
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDClassPortInfo, 0)
	get.SetClass(attrs.ClassPerformance)
	a.write(kernelmsg.AppendPacket(nil, 1, &attrs.Datagram{
		SLID:     askerLID,
		DLID:     playedLID,
		PKey:     secondPKey,
		SourceQP: askerQP,
		DestQP:   1,
		QKey:     attrs.GeneralQKey,
		GRH:      &attrs.GRH{Source: asker, Dest: own},
		Payload:  get,
	}))
	var p hw.Packet
	peertest.Eventually(t, "the request", func() bool {
		ok, err := a.transport.ReceiveGeneral(&p)
		peertest.Must(t, err)
		return ok
	})
	p.MAD.Answer(attrs.StatusOK)
	p.SLID, p.DLID = p.DLID, p.SLID
	peertest.Must(t, a.transport.Send(&p))

	const anyDistance = 0xff // the kernel's hop limit for a reply
	want := attrs.Datagram{
		SLID:     playedLID,
		DLID:     askerLID,
		PKey:     secondPKey,
		SourceQP: 1,
		DestQP:   askerQP,
		QKey:     attrs.GeneralQKey,
		GRH:      &attrs.GRH{Source: own, Dest: asker, HopLimit: anyDistance},
		Payload:  p.MAD,
	}
	if got := a.sent(); !reflect.DeepEqual(got, want) {
		t.Errorf("the reply is\n%+v with %+v, want\n%+v with %+v", got, got.GRH, want, want.GRH)
	}
}

func TestInGuestUmadLeavesAClassToItsHolder(t *testing.T) {
	const class = 0x09 // a vendor's, without an OUI
	a := newPlayedAdapter(t)
	holder, err := umad.Open(umad.Options{Device: a.device, Vendor: &umad.Vendor{Class: class}})
	peertest.Must(t, err)
	defer holder.Close()
	peertest.Must(t, a.transport.Register(class, 1, 0))
	get := attrs.NewSMP(attrs.MethodGet, attrs.IDClassPortInfo, 0)
	get.SetClass(class)
	get.SetTID(1)
	a.deliver(hw.Packet{MAD: get, SLID: 9, DLID: playedLID, PKey: attrs.DefaultPKey, QP: 1, QKey: attrs.GeneralQKey})
	wantMAD(t, holder, attrs.MethodGet, 1)
}
