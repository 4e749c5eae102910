package testbench_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench"
)

// opaBench is A - S - B, seen from A. S has a free port 3.
type opaBench struct {
	*testing.T
	*testbench.Bench
	host *testbench.Host
}

func newOPABench(t *testing.T) opaBench { return newOPABenchWith(t, testbench.Options{OmniPath: true}) }

func newOPABenchWith(t *testing.T, options testbench.Options) opaBench {
	b, err := testbench.New("Hca 1 \"A\"\n[1] \"S\"[1]\n\nHca 1 \"B\"\n[1] \"S\"[2]\n\nSwitch 3 \"S\"\n[1] \"A\"[1]\n[2] \"B\"[1]\n", options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	host, err := b.Attach("A")
	if err != nil {
		t.Fatal(err)
	}
	return opaBench{t, b, host}
}

var opaPaths = map[string][]attrs.PortNum{"A": nil, "S": {1}, "B": {1, 2}}

func (b opaBench) smp(method attrs.Method, node string, id attrs.ID, modifier uint32, data []byte) []byte {
	b.Helper()
	m := stl.NewSMP(method, id, modifier).Direct(opaPaths[node]...)
	copy(m.Data(), data)
	reply, err := b.host.Request(attrs.PermissiveLID, m)
	if err != nil || reply.Status() != attrs.StatusOK {
		b.Fatalf("%v at %s: %v, %v", m, node, reply, err)
	}
	return reply.Data()
}

// edit reads a port as a manager that starts to configure it, and writes it back changed.
func (b opaBench) edit(node string, port uint32, state attrs.PortState, phys attrs.PhysState, change func(*stl.PortInfo)) {
	b.Helper()
	info := (*stl.PortInfo)(b.smp(attrs.MethodGet, node, attrs.IDPortInfo, 1<<24|1<<9|port, nil))
	(*stl.PortStates)(info.States()).SetPortState(state)
	(*stl.PortStates)(info.States()).SetPhysState(phys)
	info.SetLID(attrs.LID(len(opaPaths[node]) + 1))
	info.SetMasterSMLID(1)
	if change != nil {
		change(info)
	}
	b.smp(attrs.MethodSet, node, attrs.IDPortInfo, 1<<24|port, info[:])
}

func (b opaBench) run(command string) {
	b.Helper()
	if err := b.Bench.Run(command, nil); err != nil {
		b.Fatal(err)
	}
}

// expect checks fields of a port, as they print.
func (b opaBench) expect(node string, number attrs.PortNum, fields ...string) {
	b.Helper()
	var got string
	_ = b.Inspect(node, func(d hw.Device) {
		p, _ := d.Port(number)
		got = " " + strings.NewReplacer("{", " ", "}", " ").Replace(fmt.Sprintf("%+v", p))
	})
	for _, field := range fields {
		if !strings.Contains(got, " "+field+" ") {
			b.Errorf("%s[%d] lacks %s:%s", node, number, field, got)
		}
	}
}

func TestOmniPathLinksKnowTheirNeighbours(t *testing.T) {
	b := newOPABench(t)
	b.expect("B", 1, "GUID:0x0011750100100002", "NeighborGUID:0x0011750100200000", "NeighborPort:2", "NeighborType:Switch", "MgmtAllowed:true", "TxWidth:4x")
	b.expect("S", 2, "NeighborGUID:0x0011750100100002", "NeighborPort:1", "NeighborType:CA", "EnforceInbound:true")
	b.expect("S", 3, "Phys:Offline", "OfflineReason:NoLocalMedia")

	cable := func(node string, port uint32) []byte {
		return b.smp(attrs.MethodGet, node, stl.IDCableInfo, 192<<19|31<<13|port, nil)
	}
	if !bytes.Equal(cable("S", 2), cable("B", 0)) || bytes.Equal(cable("S", 2), cable("S", 1)) {
		t.Error("serial numbers do not pair the ends of a cable")
	}

	b.run(`Unlink "S"[2]`)
	b.expect("S", 2, "Phys:Offline", "NeighborGUID:0x0000000000000000", "DownReason:NeighborUnknown")
	b.run(`Link "S"[3] "B"[1]`)
	b.expect("B", 1, "State:Init", "NeighborPort:3", "OfflineReason:None", "DownReason:NeighborUnknown")
}

func TestOmniPathActivation(t *testing.T) {
	b := newOPABench(t)
	b.edit("S", 2, attrs.Armed, 0, nil)
	b.expect("S", 2, "NeighborNormal:false")
	b.expect("B", 1, "NeighborNormal:true")
	b.edit("B", 0, attrs.Armed, 0, func(p *stl.PortInfo) { p.SetIsActiveOptimizeEnabled(true) })
	inService := false
	b.Watch(func(node string, r agent.Report) {
		inService = inService || node == "B" && r.Notice.Trap == attrs.TrapGIDInService
	})
	b.edit("S", 2, attrs.Active, 0, nil)
	if b.expect("B", 1, "State:Active"); !inService {
		t.Error("B's agent missed that its port followed the switch to Active")
	}

	b.edit("S", 2, 0, attrs.Polling, nil)
	b.expect("S", 2, "State:Init", "ConfigurationStarted:false", "NeighborNormal:false", "DownReason:Bounce")
	b.expect("B", 1, "State:Init", "ActiveOptimize:false", "DownReason:None", "NeighborDownReason:Bounce")
	b.edit("S", 2, 0, attrs.Disabled, nil)
	b.expect("S", 2, "Phys:Disabled", "DownReason:Bounce") // the first cause survives
	b.expect("B", 1, "Phys:Polling")
}

func TestOmniPathWidthDowngrade(t *testing.T) {
	b := newOPABench(t)
	var traps []string
	b.Watch(func(node string, r agent.Report) {
		if r.Notice.Trap == attrs.TrapLinkWidth {
			traps = append(traps, node+" "+r.String())
		}
	})
	b.edit("S", 2, 0, 0, func(p *stl.PortInfo) { p.SetDowngradeEnabled(0x0c) })
	b.run(`Inject "B"[1] width-downgrade`)
	b.expect("B", 1, "WidthActive:4x", "TxWidth:4x", "RxWidth:3x")
	b.expect("S", 2, "TxWidth:3x", "RxWidth:4x")
	b.run(`Inject "B"[1] width-downgrade`)
	b.expect("S", 2, "State:Init", "TxWidth:4x", "DownReason:WidthPolicy")
	b.expect("B", 1, "RxWidth:4x", "NeighborDownReason:WidthPolicy")
	if got := strings.Join(traps, ";"); got != "S raised trap 2048 (link width changed) at port 2" {
		t.Errorf("traps: %s", got)
	}
	if err := b.Bench.Run(`Inject "S"[3] width-downgrade`, nil); err == nil {
		t.Error("a port with no link lost a lane")
	}
}

func TestOmniPathEndsThatDisagree(t *testing.T) {
	b := newOPABench(t)
	b.edit("B", 0, 0, 0, func(p *stl.PortInfo) { p.SetLinkWidthEnabled(0x0c) })
	b.edit("S", 2, 0, attrs.Polling, func(p *stl.PortInfo) { p.SetLinkWidthEnabled(0x03) })
	b.expect("B", 1, "State:Down", "OfflineReason:WidthPolicy")
	b.edit("S", 2, 0, attrs.Polling, func(p *stl.PortInfo) { p.SetLinkWidthEnabled(0x07) })
	b.expect("B", 1, "State:Init", "WidthActive:3x", "OfflineReason:None")
}

func TestOmniPathErrorAction(t *testing.T) {
	b := newOPABench(t)
	b.run(`Inject "S"[2] buffer-overrun`)
	b.expect("S", 2, "DownReason:None")
	b.edit("S", 2, 0, 0, func(p *stl.PortInfo) { p.SetPortErrorAction(1 << 31) })
	b.run(`Inject "S"[2] buffer-overrun`)
	b.expect("S", 2, "DownReason:BufferOverrun")
}

// counters sends A's own performance agent a request, as opainfo does before the port has a LID.
func (b opaBench) counters(method attrs.Method, id attrs.ID, count uint32, request map[int]byte) (attrs.Status, []byte) {
	b.Helper()
	m := stl.NewSMP(method, id, count<<24)[:64]
	m.SetClass(attrs.ClassPerformance)
	for offset, value := range request {
		m[24+offset] = value
	}
	reply, err := b.host.Request(attrs.PermissiveLID, m)
	if err != nil {
		b.Fatal(err)
	}
	return reply.Status(), reply[24:]
}

func TestOmniPathCounters(t *testing.T) {
	b := newOPABench(t)
	b.smp(attrs.MethodGet, "S", attrs.IDNodeInfo, 0, nil)
	b.run(`PerformanceSet "A"[1] PortStatus.FMConfigErrors=7`)
	for _, c := range []struct {
		method  attrs.Method
		id      attrs.ID
		count   uint32
		request map[int]byte
		status  attrs.Status
		size    int
		values  map[int]uint64
	}{
		{attrs.MethodGet, 0x40, 1, map[int]byte{0: 1, 7: 3}, 0, 216 + 2*112, map[int]uint64{0: 1<<56 | 3, 8: (32 + 2048) / 8, 24: 1, 192: 7, 208: 5 << 48}},
		{attrs.MethodGet, 0x42, 1, map[int]byte{31: 2, 35: 1}, 0, 40 + 136 + 104, map[int]uint64{40: 1<<56 | 5, 64: 1, 168: 7}},
		{attrs.MethodGet, 0x43, 1, map[int]byte{31: 2}, 0, 40 + 96, map[int]uint64{40: 1 << 56, 112: 7, 128: 0}},
		{attrs.MethodGet, 0x44, 1, map[int]byte{31: 2}, 0, 40 + 72, map[int]uint64{40: 1 << 56}},
		{attrs.MethodSet, 0x41, 1, map[int]byte{31: 2, 34: 1}, 0, 40, nil},
		{attrs.MethodGet, 0x40, 1, nil, 0, 216, map[int]uint64{24: 1, 192: 0}},
		{attrs.MethodGet, 0x40, 1, map[int]byte{0: 2}, 0x1c, 0, nil},
		{attrs.MethodGet, 0x40, 1, map[int]byte{5: 0xff, 6: 0xff, 7: 0xff}, 0x100, 0, nil},
		{attrs.MethodGet, 0x42, 2, map[int]byte{31: 2}, 0x200, 0, nil},
		{attrs.MethodSet, 0x42, 1, map[int]byte{31: 2}, 0x0c, 0, nil},
	} {
		status, data := b.counters(c.method, c.id, c.count, c.request)
		if status != c.status || len(data) != c.size {
			t.Fatalf("%+v: status %v with %d bytes", c, status, len(data))
		}
		for offset, want := range c.values {
			if got := binary.BigEndian.Uint64(data[offset:]); got != want {
				t.Errorf("attribute %#x has %#x at %d, want %#x", uint16(c.id), got, offset, want)
			}
		}
	}
}

func FuzzOmniPathCounters(f *testing.F) {
	for id := range byte(5) {
		f.Add(0x40+id, id%2 == 1, byte(1), append(make([]byte, 31), 2, 0, 0, 0x80, 1))
	}
	f.Fuzz(func(t *testing.T, id byte, set bool, count byte, request []byte) {
		m := stl.NewSMP(attrs.MethodGet, attrs.ID(id), uint32(count)<<24)
		m = m[:attrs.HeaderSize+copy(m[attrs.HeaderSize:], request)]
		if m.SetClass(attrs.ClassPerformance); set {
			m.SetMethod(attrs.MethodSet)
		}
		if reply, err := newOPABench(t).host.Request(attrs.PermissiveLID, m); err != nil || !reply.Valid() {
			t.Errorf("%v: %v", reply, err)
		}
	})
}

func TestOmniPathPrintsItsOwnTerms(t *testing.T) {
	var trace, dump strings.Builder
	b := newOPABenchWith(t, testbench.Options{OmniPath: true, Trace: &trace})
	b.smp(attrs.MethodGet, "S", stl.IDSLtoSC, 0, nil)
	b.run(`Inject "S"[2] width-downgrade`)
	b.run(`Status "S" PortStateInfo 1`)
	if err := b.Bench.Run(`Dump "S"`, &dump); err != nil || !strings.Contains(dump.String(), "4x  25G Init/LinkUp\t# downgraded tx 4x rx 3x") {
		t.Errorf("%v\n%s", err, &dump)
	}
	if got := trace.String(); !strings.Contains(got, "GetResp(SLtoSC)") || !strings.Contains(got, "To=[0 1 2 3") {
		t.Error(got)
	}
}

func TestOmniPathLimitedMemberCannotManage(t *testing.T) {
	limited := []byte{0x80, 0x01, 0x7f, 0xff}
	for node, modifier := range map[string]uint32{"A": 1 << 24, "S": 1<<24 | 1<<16} {
		b := newOPABench(t)
		b.smp(attrs.MethodSet, node, attrs.IDPKeyTable, modifier, limited)
		_, err := b.host.Request(attrs.PermissiveLID, stl.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0).Direct(1, 2))
		if !errors.Is(err, testbench.ErrNoReply) || !strings.Contains(err.Error(), "bad P_Key") {
			t.Errorf("with the full key gone from %s: %v", node, err)
		}
		b.smp(attrs.MethodGet, "A", attrs.IDNodeInfo, 0, nil)
	}
}

func TestOmniPathRefusesWhatItLacks(t *testing.T) {
	for text, want := range map[string]string{`Rt 2 "R"`: "routers", `Hca 5 "H"`: "at most 4 ports"} {
		if _, err := testbench.New(text, testbench.Options{OmniPath: true}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
