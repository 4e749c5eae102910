package agent_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

var ibIDs = []attrs.ID{0x02, 0x10, 0x11, 0x12, 0x14, 0x15, 0x16, 0x17, 0x18, 0x19, 0x1a, 0x1b, 0x20, 0x30, 0x31, 0x33, 0xff90}

// snapshot returns all that a device holds, but for the protect bits.
func snapshot(d *mem.Device) string {
	var b bytes.Buffer
	info := d.Info()
	node, _ := d.Node()
	fmt.Fprintf(&b, "%#v", node)
	for n := range info.Ports() {
		p, _ := d.Port(n)
		p.MKeyProtect = 0
		fmt.Fprintf(&b, "%#v %x", p, uint64(p.MKey))
	}
	for table, size := range info.Tables() {
		data := make([]byte, size)
		_ = d.ReadTable(table, 0, data)
		b.Write(data)
	}
	return b.String()
}

// strangersSMP is well enough formed to get far, and random in all else.
func strangersSMP(r *rand.Rand, info *hw.Info) *hw.Packet {
	methods := []attrs.Method{get, get, set, set, 0x07, attrs.Method(r.Uint32())}
	modifiers := []uint32{0, 0, 1, 2, 0x80000002, 0x10001, r.Uint32()}
	m := attrs.NewSMP(methods[r.IntN(len(methods))], ibIDs[r.IntN(len(ibIDs))], modifiers[r.IntN(len(modifiers))])
	for i := range m.Data() {
		m.Data()[i] = byte(r.Uint32() >> r.IntN(32))
	}
	m.SetMKey([]attrs.MKey{0, rightKey ^ 1<<r.IntN(64)}[r.IntN(2)])
	p := arriving(m)
	if p.Port, p.Local = 1+attrs.PortNum(r.IntN(int(info.NumPorts))), r.IntN(4) == 0; r.IntN(2) == 0 {
		p.MAD.Direct(make([]attrs.PortNum, r.IntN(3))...).SetHopPointer(uint8(r.IntN(4)))
	}
	return p
}

func TestStrangersChangeNothingAndLearnNoKey(t *testing.T) {
	for seed := range uint64(48) {
		r := rand.New(rand.NewPCG(seed, 0))
		info := []hw.Info{mem.HCA(2), mem.Switch(3)}[seed%2]
		d, level, lease := activeDevice(info), uint8(seed/2%4), uint16(seed/8%2*20)
		for n := range info.Ports() {
			d.UpdatePort(info.EndPort(n), func(p *hw.Port) { p.MKey, p.MKeyProtect, p.MKeyLease = rightKey, level, lease })
		}
		a, before := newAgent(t, d, agent.Options{}), snapshot(d)
		for now := time.Duration(1); now < time.Minute; now += time.Duration(r.IntN(100)) * time.Millisecond {
			p := strangersSMP(r, &info)
			for sent := a.Handle(now, p); sent || a.Poll(now, p); sent = false {
				if locked := level > 0 && (lease == 0 || now < 20*time.Second); locked && bytes.Contains(p.MAD, unhex(rightKeyBytes)) {
					t.Fatalf("seed %d: %v reveals the key", seed, p.MAD)
				}
			}
			if p, _ := d.Port(info.FirstPort()); p.MKeyProtect != level && (p.MKeyProtect != 0 || lease == 0 || now < 20*time.Second) {
				t.Fatalf("seed %d: the protect level is %d at %v", seed, p.MKeyProtect, now)
			}
		}
		if snapshot(d) != before {
			t.Fatalf("seed %d: the device changed", seed)
		}
	}
}

func FuzzHandle(f *testing.F) {
	for i, id := range ibIDs {
		f.Add([]byte(attrs.NewSMP(set, id, 1)), uint8(i))
		f.Add([]byte(attrs.NewSMP(get, id, 0).Direct(1, 2)), uint8(i))
	}
	f.Fuzz(func(t *testing.T, data []byte, flags uint8) {
		info := []hw.Info{mem.HCA(2), mem.Switch(17)}[flags&1]
		a := newAgent(t, activeDevice(info), agent.Options{GIDTraps: true, Watch: func(r agent.Report) {
			if r.Kind == agent.Failed {
				t.Fatal("the agent misused its device:", r.Err)
			}
		}})
		for range 2 { // the second meets whatever the first has set
			p := arriving(data)
			p.Local, p.HopsDone, p.Port = flags&2 != 0, flags&4 != 0, attrs.PortNum(flags>>3)
			for sent := a.Handle(0, p); sent || a.Poll(0, p); sent = false {
				if !p.MAD.Valid() || !info.HasPort(p.Port) {
					t.Fatalf("sent %+v", p)
				}
			}
		}
	})
}

// hotPaths are the SMPs that a sweep is made of.
func hotPaths(t testing.TB) map[string]func() {
	a := newAgent(t, activeDevice(mem.Switch(36)), agent.Options{Watch: func(agent.Report) {}})
	p := arriving(attrs.NewSMP(get, 0x15, 3))
	a.Handle(0, p)
	portInfo := bytes.Clone(p.MAD.Data())
	portInfo[32], portInfo[33] = 0, 0
	replay := func(method attrs.Method, id attrs.ID, data []byte) func() {
		request := attrs.NewSMP(method, id, 3).Direct(1)
		request.SetHopPointer(1)
		copy(request.Data(), data)
		return func() {
			*p = hw.Packet{MAD: append(p.MAD[:0], request...), Port: 1}
			if !a.Handle(0, p) || p.MAD.Status() != 0 || a.Poll(0, p) {
				t.Fatal("not answered:", p.MAD)
			}
		}
	}
	return map[string]func(){
		"GetPortInfo": replay(get, 0x15, nil), "SetPortInfo": replay(set, 0x15, portInfo),
		"GetLFT": replay(get, 0x19, nil), "SetLFT": replay(set, 0x19, []byte{1, 2, 3}),
	}
}

func TestNoAllocationPerSMP(t *testing.T) {
	for name, smp := range hotPaths(t) {
		if n := testing.AllocsPerRun(100, smp); n != 0 {
			t.Errorf("%s: %v allocations", name, n)
		}
	}
}

func BenchmarkSMP(b *testing.B) {
	for _, name := range []string{"GetPortInfo", "SetPortInfo", "GetLFT", "SetLFT"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for smp := hotPaths(b)[name]; b.Loop(); {
				smp()
			}
		})
	}
}
