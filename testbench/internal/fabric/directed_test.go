package fabric_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench/internal/fabric"
	"github.com/smad/smad/testbench/internal/topology"
)

// ring has a two-port adapter, a free port and a switch cabled to itself.
const ring = `
Hca 2 "A"
[1] "S1"[1]
[2] "S2"[1]
Switch 3 "S1"
[2] "S2"[2]
[3] "S3"[1]
Switch 4 "S2"
[3] "S3"[2]
Switch 5 "S3"
[3] "B"[1]
[4] "S3"[5]
Hca 1 "B"
`

func build(t testing.TB, text string, options fabric.Options) *fabric.Fabric {
	t.Helper()
	read, err := topology.Read("test", strings.NewReader(text), topology.Options{})
	if err != nil {
		t.Fatal(err)
	}
	f, err := fabric.New(read, options)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// The silicon relays for the bench's own agents only, so marking the nodes
// external gives every hop to the code that runs on a device.
func TestSiliconRelaysAsAgentsDo(t *testing.T) {
	for _, omniPath := range []bool{false, true} {
		t.Run(fmt.Sprint("omniPath=", omniPath), func(t *testing.T) {
			options := fabric.Options{OmniPath: omniPath}
			silicon := build(t, ring, options)
			agents := build(t, ring, options)
			for _, n := range agents.Nodes {
				n.External = true
			}
			random := rand.New(rand.NewPCG(1, 2))
			farReplies := 0
			for range 5000 {
				m := randomSMP(random, omniPath)
				sender := random.Int()
				got := sendFrom(silicon, sender, m)
				want := sendFrom(agents, sender, m)
				if !slices.Equal(got.delivered, want.delivered) || !slices.Equal(got.counts, want.counts) {
					t.Fatalf("sent %x\nthe silicon gave %v\nthe agents gave  %v", []byte(m), got, want)
				}
				if len(got.delivered) > 0 && m.HopCount() >= 3 && m.HopPointer() == 0 {
					farReplies++
				}
			}
			if farReplies < 50 {
				t.Errorf("only %d SMPs came back from three hops or more", farReplies)
			}
		})
	}
}

// randomSMP returns a directed-route SMP with, now and then, an odd header.
func randomSMP(random *rand.Rand, omniPath bool) attrs.MAD {
	odd := func() bool { return random.IntN(10) == 0 }
	m := attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct()
	if omniPath != odd() {
		m = stl.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct()
	}
	for i := 1; i <= attrs.MaxHops; i++ {
		m.InitialPath()[i], m.ReturnPath()[i] = byte(1+random.IntN(3)), byte(1+random.IntN(3))
		if odd() {
			m.InitialPath()[i], m.ReturnPath()[i] = byte(random.IntN(7)), byte(random.IntN(7))
		}
	}
	m.SetHopCount(uint8(random.IntN(6)))
	if odd() {
		m.Answer(attrs.StatusOK)
		m.SetHopPointer(m.HopCount() + 1)
	}
	if odd() {
		m.SetHopPointer(uint8(random.IntN(8)))
	}
	if odd() {
		m.SetHopCount(uint8(attrs.MaxHops + random.IntN(2)))
	}
	if odd() {
		m.SetDrSLID(1)
	}
	if odd() {
		m.SetDrDLID(1)
	}
	return m
}

var movedBySMPs = []hw.CounterKind{
	hw.XmitPkts, hw.XmitData, hw.RcvPkts, hw.RcvData,
	hw.RcvErrors, hw.RcvSwitchRelayErrors, hw.XmitDiscards, hw.RcvConstraintErrors,
}

// effects is what software and the port counters saw of an SMP.
type effects struct {
	delivered []string
	counts    []uint64
}

// sendFrom sends m from one of the fabric's end ports.
func sendFrom(f *fabric.Fabric, sender int, m attrs.MAD) (seen effects) {
	var ports, ends []*fabric.Port
	for _, n := range f.Nodes {
		ports = append(ports, n.Ports()...)
	}
	f.Do(func() {
		for _, port := range ports {
			if port != port.End() {
				continue
			}
			ends = append(ends, port)
			stop := port.Listen(func(p *fabric.Packet) bool {
				seen.delivered = append(seen.delivered, fmt.Sprintf("%v %d %v %v %v %x", port, p.Port, p.Local, p.SLID, p.DLID, []byte(p.MAD)))
				return true
			})
			defer stop()
		}
		packet := fabric.NewPacket(hw.Packet{MAD: m, DLID: attrs.PermissiveLID, PKey: attrs.DefaultPKey})
		f.Send(ends[sender%len(ends)], packet)
		for _, port := range ports {
			for _, kind := range movedBySMPs {
				seen.counts = append(seen.counts, port.Counted(hw.Counter{Kind: kind}))
			}
		}
	})
	return seen
}
