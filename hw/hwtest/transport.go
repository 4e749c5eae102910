package hwtest

import (
	"bytes"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/wrapping"
)

// TransportFixture is an idle transport, and the test's hand on its far end.
type TransportFixture struct {
	Transport hw.Transport
	// Address holds the Port, SLID, DLID, PKey and SL of a LID-routed request
	// that reaches the transport. The suite adds the MAD, QP and QKey.
	Address hw.Packet
	// Deliver sends a packet to the transport, or drops it if there is no room.
	// It may arrive a little later.
	Deliver func(hw.Packet)
	// Collect returns the next packet that left the transport, if one has yet.
	Collect func() (hw.Packet, bool)
	// Close, if set, closes the transport for good.
	Close func()
}

// RunTransport checks the contract of a transport, and that of
// hw.GeneralServices if it has that. It calls open for each subtest.
func RunTransport(t *testing.T, open func(*testing.T) TransportFixture) {
	for _, c := range []struct {
		name  string
		check func(transportSuite)
	}{
		{name: "SMPs", check: transportSuite.smps},
		{name: "GeneralServices", check: transportSuite.generalServices},
		{name: "Close", check: transportSuite.close},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := transportSuite{T: t, TransportFixture: open(t)}
			must(t, wrapping.CheckTransport(s.Transport))
			c.check(s)
		})
	}
}

type transportSuite struct {
	*testing.T
	TransportFixture
}

// receiver is Receive or ReceiveGeneral.
type receiver func(*hw.Packet) (bool, error)

// request returns a Get of a class, with data that depends on tid.
func (s transportSuite) request(class attrs.Class, tid uint64) hw.Packet {
	p := s.Address
	p.MAD = attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0)
	p.MAD.SetClass(class)
	p.MAD.SetTID(tid)
	for i := range p.MAD.Data() {
		p.MAD.Data()[i] = byte(tid) + byte(i)
	}
	if !class.IsSMP() {
		p.QP = 1
		p.QKey = attrs.GeneralQKey
	}
	return p
}

// receive waits for a packet as the agent does: it looks again only when told to.
func (s transportSuite) receive(from receiver) *hw.Packet {
	s.Helper()
	buffer := make(attrs.MAD, attrs.MaxMADSize)
	timeout := time.After(patience)
	for {
		p := &hw.Packet{MAD: buffer[:0]}
		received, err := from(p)
		must(s.T, err)
		if received {
			if len(p.MAD) == 0 || &p.MAD[0] != &buffer[0] {
				s.Fatal("the transport did not receive into the caller's buffer")
			}
			return p
		}
		select {
		case <-s.Transport.Ready():
		case <-timeout:
			s.Fatal("no packet came, or Ready did not say so")
		}
	}
}

// wantSame compares two packets but for the upper half of the TID, which Linux takes for itself.
func (s transportSuite) wantSame(what string, got, want *hw.Packet) {
	s.Helper()
	if len(got.MAD) == len(want.MAD) {
		want.MAD.SetTID(got.MAD.TID()&^0xffffffff | want.MAD.TID()&0xffffffff)
	}
	if !bytes.Equal(got.MAD, want.MAD) {
		s.Fatalf("%s is\n%x, want\n%x", what, []byte(got.MAD), []byte(want.MAD))
	}
	if got.SL != want.SL {
		s.Errorf("%s has SL %d, want %d", what, got.SL, want.SL)
	}
	if want.MAD.Class().IsSMP() {
		return
	}
	if got.PKey != want.PKey || got.QP != want.QP || got.QKey != want.QKey {
		s.Errorf("%s has P_Key %v, QP %d and Q_Key %v, want %v, %d and %v",
			what, got.PKey, got.QP, got.QKey, want.PKey, want.QP, want.QKey)
	}
}

// exchange delivers a request, answers it, and collects the reply.
func (s transportSuite) exchange(from receiver, request hw.Packet) {
	s.Helper()
	s.Deliver(request)
	p := s.receive(from)
	s.wantSame("the request", p, &request)
	if p.SLID != request.SLID || p.Port != request.Port {
		s.Errorf("the request came from LID %d at port %d, want %d and %d", p.SLID, p.Port, request.SLID, request.Port)
	}

	p.MAD.Answer(attrs.StatusOK)
	p.SLID, p.DLID = p.DLID, p.SLID
	want := *p
	want.MAD = bytes.Clone(p.MAD)
	must(s.T, s.Transport.Send(p))
	clear(p.MAD) // Send may keep no reference
	eventually(s.T, "the reply", func() bool {
		reply, ok := s.Collect()
		if ok {
			s.wantSame("the reply", &reply, &want)
			if reply.DLID != request.SLID {
				s.Errorf("the reply went to LID %d, want %d", reply.DLID, request.SLID)
			}
		}
		return ok
	})
}

func (s transportSuite) wantIdle(from receiver) {
	s.Helper()
	p := &hw.Packet{MAD: make(attrs.MAD, 0, attrs.MaxMADSize)}
	received, err := from(p)
	must(s.T, err)
	if received {
		s.Fatalf("an idle transport gave %v", p.MAD)
	}
}

func (s transportSuite) smps() {
	s.wantIdle(s.Transport.Receive)
	for tid := range uint64(rounds) {
		s.exchange(s.Transport.Receive, s.request(attrs.ClassSubnRouted, tid+1))
	}
	s.wantIdle(s.Transport.Receive)
}

// generalServices checks QP 1, and that a flood on it leaves room for an SMP.
func (s transportSuite) generalServices() {
	general, ok := hw.As[hw.GeneralServices](s.Transport)
	if !ok {
		return
	}
	s.wantIdle(general.ReceiveGeneral)
	s.exchange(general.ReceiveGeneral, s.request(attrs.ClassPerformance, 1))

	const flood = 2000
	for tid := range uint64(flood) {
		s.Deliver(s.request(attrs.ClassPerformance, tid+2))
	}
	s.exchange(s.Transport.Receive, s.request(attrs.ClassSubnRouted, 1))
	if p := s.receive(general.ReceiveGeneral); p.MAD.Class() != attrs.ClassPerformance {
		s.Errorf("QP 1 gave %v", p.MAD)
	}
}

func (s transportSuite) close() {
	if s.Close == nil {
		return
	}
	s.Close()
	eventually(s.T, "an error that matches net.ErrClosed", func() bool {
		_, err := s.Transport.Receive(&hw.Packet{MAD: make(attrs.MAD, 0, attrs.MaxMADSize)})
		return errors.Is(err, net.ErrClosed)
	})
}
