package softswitch_test

import (
	"maps"
	"reflect"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
	"github.com/smad/smad/internal/peertest"
)

type counts = map[hw.CounterKind]uint64

// counts returns the performance counters of a port that are not 0.
func (l *lab) counts(n attrs.PortNum) counts {
	found := counts{}
	for _, counter := range l.CounterSet().Counters {
		var value [1]uint64
		peertest.Must(l, l.ReadCounters(n, []hw.Counter{{Kind: counter.Kind}}, value[:]))
		if value[0] != 0 {
			found[counter.Kind] = value[0]
		}
	}
	return found
}

func (l *lab) wantCounts(n attrs.PortNum, want counts) {
	l.Helper()
	if got := l.counts(n); !maps.Equal(got, want) {
		l.Errorf("port %d counted\n%v, want\n%v", n, got, want)
	}
}

func TestPerformanceCounters(t *testing.T) {
	t.Parallel()
	const group, unrouted = attrs.FirstMulticastLID, 9
	const dataWords, longWords = 10, 136 // with payloads of 8 and 512 bytes
	l := newActiveLab(t, 4)
	l.join(group, 2)
	l.setPort(2, func(c *hw.PortConfig) {
		c.NeighborMTU = attrs.MTU256
		c.EnforceInbound = true
		c.EnforceOutbound = true
	})
	peertest.Must(t, l.Control(3, hw.Disable))

	l.passes(1, 2, data(2))
	l.passes(1, 2, data(group))
	l.dropped(1, data(2)[:30], 1, malformed)
	l.dropped(1, data(unrouted), 1, noRoute)
	l.dropped(1, data(1), 1, noRoute)
	l.dropped(1, sized(2, 512), 2, tooLong)
	l.dropped(1, keyed(2, unknownPKey), 2, badPKey)
	l.dropped(1, data(3), 3, notActive)
	l.dropped(2, keyed(1, unknownPKey), 2, badPKey)

	l.wantCounts(1, counts{
		hw.RcvPkts:               7,
		hw.RcvData:               6*dataWords + longWords,
		hw.MulticastRcvPkts:      1,
		hw.RcvErrors:             1,
		hw.MalformedPacketErrors: 1,
		hw.RcvSwitchRelayErrors:  2,
		hw.DLIDMappingErrors:     1,
		hw.LoopingErrors:         1,
	})
	l.wantCounts(2, counts{
		hw.XmitPkts:             2,
		hw.XmitData:             2 * dataWords,
		hw.MulticastXmitPkts:    1,
		hw.RcvPkts:              1,
		hw.RcvData:              dataWords,
		hw.XmitDiscards:         1,
		hw.NeighborMTUDiscards:  1,
		hw.XmitConstraintErrors: 1,
		hw.RcvConstraintErrors:  1,
	})
	l.wantCounts(3, counts{hw.LinkDowned: 1, hw.XmitDiscards: 1, hw.InactiveDiscards: 1})
	l.wantCounts(4, counts{})
}

func TestQP1ExchangesMADs(t *testing.T) {
	t.Parallel()
	const words = 82 // of a MAD with a GRH
	l := newActiveLab(t, 2)
	l.route(senderLID, 2)
	request := performanceGet()
	request.GRH = &senderGRH
	l.send(2, frame(request))
	p := l.take(l.ReceiveGeneral)
	if p.Port != 2 || p.QP != sourceQP || p.QKey != attrs.GeneralQKey || p.PKey != attrs.DefaultPKey {
		t.Errorf("received %+v", p)
	}

	p.MAD.Answer(attrs.StatusOK)
	p.SLID, p.DLID = p.DLID, p.SLID
	p.Port = 0
	peertest.Must(t, l.Send(&p))
	var got attrs.Datagram
	peertest.Must(t, encap.ParseIB(l.hosts[2].Next(), &got))
	want := attrs.Datagram{
		SL:       senderSL,
		SLID:     switchLID,
		DLID:     senderLID,
		PKey:     attrs.DefaultPKey,
		SourceQP: 1,
		DestQP:   sourceQP,
		QKey:     attrs.GeneralQKey,
		GRH:      &attrs.GRH{Source: senderGRH.Dest, Dest: senderGRH.Source},
		Payload:  p.MAD,
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("the reply is\n%+v, want\n%+v", got, want)
	}
	for _, n := range []attrs.PortNum{0, 2} {
		l.wantCounts(n, counts{hw.RcvPkts: 1, hw.RcvData: words, hw.XmitPkts: 1, hw.XmitData: words})
	}

	peertest.Must(t, l.Control(2, hw.Poll))
	l.awaitState(2, attrs.Init)
	peertest.Must(t, l.Send(&p))
	if got := l.counts(2); got[hw.InactiveDiscards] != 1 || got[hw.XmitPkts] != 1 {
		t.Errorf("after a reply for a port in Init, it counted %v", got)
	}
}

func TestFloodOnQP1DoesNotCrowdOutSMPs(t *testing.T) {
	t.Parallel()
	l := newActiveLab(t, 1)
	for range 2000 {
		l.send(1, frame(performanceGet()))
	}
	l.send(1, smp(switchLID, 1))
	if p := l.take(l.Receive); !p.MAD.Class().IsSMP() {
		t.Errorf("the SMP waited behind %v", p.MAD)
	}
	if got := l.counts(1); got[hw.QP1Dropped] == 0 || got[hw.VL15Dropped] != 0 {
		t.Errorf("counted %v", got)
	}
}
