package agent_test

import (
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

func FuzzHandle(f *testing.F) {
	for i, id := range ibIDs {
		f.Add([]byte(attrs.NewSMP(set, id, 1)), uint8(i))
		f.Add([]byte(attrs.NewSMP(get, id, 0).Direct(1, 2)), uint8(i))
	}
	f.Add([]byte(vendorMAD(set, fanSpeed)), uint8(8))
	for id := range ccTimestamp + 1 {
		f.Add([]byte(generalMAD(ccClass, 2, set, id)), uint8(8+id%2))
	}
	f.Fuzz(func(t *testing.T, data []byte, flags uint8) {
		const isSwitch, isLocal, hopsDone, portShift = 1, 2, 4, 3
		info := mem.HCA(2)
		if flags&isSwitch != 0 {
			info = mem.Switch(17)
		}
		n := newNodeWith(t, activeDevice(withCongestion(info)), agent.Options{GIDTraps: true, Classes: new(firmware).classes()})
		for range 2 { // the second meets whatever the first has set
			p := arriving(data)
			p.Local = flags&isLocal != 0
			p.HopsDone = flags&hopsDone != 0
			p.Port = attrs.PortNum(flags >> portShift)
			var sent []*hw.Packet
			if n.Handle(n.now, p) {
				sent = append(sent, p)
			}
			for _, p := range append(sent, n.advance(0)...) {
				if !p.MAD.Valid() || !info.HasPort(p.Port) {
					t.Fatalf("sent %+v", p)
				}
			}
		}
		if failed := n.reported(agent.Failed); len(failed) > 0 {
			t.Fatal("the agent misused its device:", failed)
		}
	})
}

// A hotPath answers one request again and again.
type hotPath struct {
	name    string
	request attrs.MAD
	status  attrs.Status
}

// hotPaths returns the SMPs that a sweep is made of, and some other requests, for a switch.
func hotPaths(t testing.TB) []hotPath {
	n := newNode(t, mem.Switch(36))
	directed := func(m attrs.MAD) attrs.MAD {
		m.Direct(1).SetHopPointer(1)
		return m
	}
	return []hotPath{
		{name: "GetPortInfo", request: directed(n.smp(get, portInfo, 3, nil))},
		{name: "SetPortInfo", request: directed(n.portEdit(3, nil))},
		{name: "GetLFT", request: directed(n.smp(get, linearTable, 3, nil))},
		{name: "SetLFT", request: directed(n.smp(set, linearTable, 3, []byte{1, 2, 3}))},
		{name: "InvalidField", request: n.portEdit(3, bytesAt{atMTU: "00"}), status: invalidField},
		{name: "Unsupported", request: n.smp(get, noSuchAttribute, 0, nil), status: unsupported},
		{name: "VendorClass", request: vendorMAD(set, fanSpeed)},
	}
}

// replay returns the function that sends the request once.
func (h hotPath) replay(t testing.TB) func() {
	options := agent.Options{Watch: func(agent.Report) {}, Classes: new(firmware).classes()}
	a := newAgent(t, activeDevice(mem.Switch(36)), options)
	p := arriving(nil)
	return func() {
		*p = hw.Packet{MAD: append(p.MAD[:0], h.request...), SLID: managerLID, Port: 1, PKey: 0xffff, QKey: 0x80010000}
		if !a.Handle(0, p) || p.MAD.Status() != h.status || a.Poll(0, p) {
			t.Fatal("not answered:", p.MAD)
		}
	}
}

func TestNoAllocationPerMAD(t *testing.T) {
	for _, h := range hotPaths(t) {
		if n := testing.AllocsPerRun(100, h.replay(t)); n != 0 {
			t.Errorf("%s: %v allocations", h.name, n)
		}
	}
}

func BenchmarkSMP(b *testing.B) {
	for _, h := range hotPaths(b) {
		b.Run(h.name, func(b *testing.B) {
			b.ReportAllocs()
			send := h.replay(b)
			for b.Loop() {
				send()
			}
		})
	}
}
