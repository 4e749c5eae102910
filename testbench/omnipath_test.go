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
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

// opaBench is A - S - B, seen from A. S has a free port 3.
type opaBench struct{ rig }

const opaTopology = `
Hca 1 "A"
[1] "S"[1]
Hca 1 "B"
[1] "S"[2]
Switch 3 "S"
[1] "A"[1]
[2] "B"[1]
`

// Parts of a modifier.
const (
	oneUnit             = 1 << 24 // one port or block
	startsConfiguration = 1 << 9
	atPort1             = 1 << 16          // of a P_Key table
	serialNumberRange   = 192<<19 | 31<<13 // of CableInfo: 32 bytes from address 192
)

// Omni-Path's width masks.
const (
	lanes1To2 = 0x03
	lanes1To3 = 0x07
	lanes3To4 = 0x0c
)

func newOPABench(t *testing.T) opaBench {
	return opaBench{newRig(t, opaTopology, testbench.Options{OmniPath: true})}
}

var opaPaths = map[string][]attrs.PortNum{"A": nil, "S": {1}, "B": {1, 2}}

func (b opaBench) smp(method attrs.Method, node string, id attrs.ID, modifier uint32, data []byte) []byte {
	b.Helper()
	m := stl.NewSMP(method, id, modifier).Direct(opaPaths[node]...)
	copy(m.Data(), data)
	return b.wantStatus(attrs.StatusOK, attrs.PermissiveLID, m).Data()
}

// edit reads a port as a manager that starts to configure it, and writes it back changed.
func (b opaBench) edit(node string, port uint32, state attrs.PortState, phys attrs.PhysState, change func(*stl.PortInfo)) {
	b.Helper()
	info := (*stl.PortInfo)(b.smp(attrs.MethodGet, node, attrs.IDPortInfo, oneUnit|startsConfiguration|port, nil))
	(*stl.PortStates)(info.States()).SetPortState(state)
	(*stl.PortStates)(info.States()).SetPhysState(phys)
	info.SetLID(attrs.LID(len(opaPaths[node]) + 1))
	info.SetMasterSMLID(1)
	if change != nil {
		change(info)
	}
	b.smp(attrs.MethodSet, node, attrs.IDPortInfo, oneUnit|port, info[:])
}

// expect checks fields of a port, as they print.
func (b opaBench) expect(node string, number attrs.PortNum, fields ...string) {
	b.Helper()
	printed := fmt.Sprintf(" %+v", b.port(node, number))
	got := strings.NewReplacer("{", " ", "}", " ").Replace(printed)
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
		return b.smp(attrs.MethodGet, node, stl.IDCableInfo, serialNumberRange|port, nil)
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
	b.bench.Watch(func(node string, r agent.Report) {
		if node == "B" && r.Notice.Trap == attrs.TrapGIDInService {
			inService = true
		}
	})
	b.edit("S", 2, attrs.Active, 0, nil)
	b.expect("B", 1, "State:Active")
	if !inService {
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
	b.bench.Watch(func(node string, r agent.Report) {
		if r.Notice.Trap == attrs.TrapLinkWidth {
			traps = append(traps, node+" "+r.String())
		}
	})
	b.edit("S", 2, 0, 0, func(p *stl.PortInfo) { p.SetDowngradeEnabled(lanes3To4) })
	b.run(`Inject "B"[1] width-downgrade`)
	b.expect("B", 1, "WidthActive:4x", "TxWidth:4x", "RxWidth:3x")
	b.expect("S", 2, "TxWidth:3x", "RxWidth:4x")
	b.run(`Inject "B"[1] width-downgrade`)
	b.expect("S", 2, "State:Init", "TxWidth:4x", "DownReason:WidthPolicy")
	b.expect("B", 1, "RxWidth:4x", "NeighborDownReason:WidthPolicy")
	if got := strings.Join(traps, ";"); got != "S raised trap 2048 (link width changed) at port 2" {
		t.Errorf("traps: %s", got)
	}
	if err := b.bench.Run(`Inject "S"[3] width-downgrade`, nil); err == nil {
		t.Error("a port with no link lost a lane")
	}
}

func TestOmniPathEndsThatDisagree(t *testing.T) {
	b := newOPABench(t)
	b.edit("B", 0, 0, 0, func(p *stl.PortInfo) { p.SetLinkWidthEnabled(lanes3To4) })
	b.edit("S", 2, 0, attrs.Polling, func(p *stl.PortInfo) { p.SetLinkWidthEnabled(lanes1To2) })
	b.expect("B", 1, "State:Down", "OfflineReason:WidthPolicy")
	b.edit("S", 2, 0, attrs.Polling, func(p *stl.PortInfo) { p.SetLinkWidthEnabled(lanes1To3) })
	b.expect("B", 1, "State:Init", "WidthActive:3x", "OfflineReason:None")
}

func TestOmniPathErrorAction(t *testing.T) {
	const onBufferOverrun = 1 << 31
	b := newOPABench(t)
	b.run(`Inject "S"[2] buffer-overrun`)
	b.expect("S", 2, "DownReason:None")
	b.edit("S", 2, 0, 0, func(p *stl.PortInfo) { p.SetPortErrorAction(onBufferOverrun) })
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

// The performance attributes.
const (
	portStatus        attrs.ID = 0x40
	clearPortStatus   attrs.ID = 0x41
	dataPortCounters  attrs.ID = 0x42
	errorPortCounters attrs.ID = 0x43
)

func TestOmniPathCountsFlits(t *testing.T) {
	// Offsets in the attributes.
	const (
		xmitData        = 8
		xmitPkts        = 24
		fmConfigErrors  = 192
		lastOfPortMask  = 31
		thirdOfSelector = 34
	)
	b := newOPABench(t)
	want := func(offset int, want uint64) {
		t.Helper()
		status, data := b.counters(attrs.MethodGet, portStatus, 1, nil)
		if status != attrs.StatusOK {
			t.Fatal(status)
		}
		if got := binary.BigEndian.Uint64(data[offset:]); got != want {
			t.Errorf("PortStatus has %d at %d, want %d", got, offset, want)
		}
	}
	b.smp(attrs.MethodGet, "S", attrs.IDNodeInfo, 0, nil)
	b.run(`PerformanceSet "A"[1] PortStatus.FMConfigErrors=7`)
	want(xmitData, (32+2048)/8)
	want(xmitPkts, 1)
	want(fmConfigErrors, 7)
	b.counters(attrs.MethodSet, clearPortStatus, 1, map[int]byte{lastOfPortMask: 1 << 1, thirdOfSelector: 1})
	want(xmitPkts, 1)
	want(fmConfigErrors, 0)
}

func TestOmniPathCounterRequests(t *testing.T) {
	const (
		errorInfo      attrs.ID     = 0x44
		tooLarge       attrs.Status = 0x100
		numberOfBlocks attrs.Status = 0x200
		lastOfPortMask              = 31
		port1                       = 1 << 1
	)
	onPort1 := map[int]byte{lastOfPortMask: port1}
	tests := map[string]struct {
		method  attrs.Method
		id      attrs.ID
		count   uint32
		request map[int]byte
		status  attrs.Status
		size    int
	}{
		"two VLs":      {method: attrs.MethodGet, id: portStatus, count: 1, request: map[int]byte{0: 1, 7: 3}, size: 216 + 2*112},
		"data":         {method: attrs.MethodGet, id: dataPortCounters, count: 1, request: map[int]byte{lastOfPortMask: port1, 35: 1}, size: 40 + 136 + 104},
		"errors":       {method: attrs.MethodGet, id: errorPortCounters, count: 1, request: onPort1, size: 40 + 96},
		"error info":   {method: attrs.MethodGet, id: errorInfo, count: 1, request: onPort1, size: 40 + 72},
		"no such port": {method: attrs.MethodGet, id: portStatus, count: 1, request: map[int]byte{0: 2}, status: attrs.StatusInvalidField},
		"too many VLs": {method: attrs.MethodGet, id: portStatus, count: 1, request: map[int]byte{5: 0xff, 6: 0xff, 7: 0xff}, status: tooLarge},
		"wrong count":  {method: attrs.MethodGet, id: dataPortCounters, count: 2, request: onPort1, status: numberOfBlocks},
		"read-only":    {method: attrs.MethodSet, id: dataPortCounters, count: 1, request: onPort1, status: attrs.StatusUnsupportedAttribute},
	}
	b := newOPABench(t)
	for name, test := range tests {
		status, data := b.counters(test.method, test.id, test.count, test.request)
		if status != test.status || status == attrs.StatusOK && len(data) != test.size {
			t.Errorf("%s: status %v with %d bytes", name, status, len(data))
		}
	}
}

func FuzzOmniPathCounters(f *testing.F) {
	for id := range byte(5) {
		f.Add(byte(portStatus)+id, id%2 == 1, byte(1), append(make([]byte, 31), 2, 0, 0, 0x80, 1))
	}
	f.Fuzz(func(t *testing.T, id byte, set bool, count byte, request []byte) {
		m := stl.NewSMP(attrs.MethodGet, attrs.ID(id), uint32(count)<<24)
		length := copy(m[attrs.HeaderSize:], request)
		m = m[:attrs.HeaderSize+length]
		m.SetClass(attrs.ClassPerformance)
		if set {
			m.SetMethod(attrs.MethodSet)
		}
		if reply, err := newOPABench(t).host.Request(attrs.PermissiveLID, m); err != nil || !reply.Valid() {
			t.Errorf("%v: %v", reply, err)
		}
	})
}

func TestOmniPathPrintsItsOwnTerms(t *testing.T) {
	var trace strings.Builder
	b := opaBench{newRig(t, opaTopology, testbench.Options{OmniPath: true, Trace: &trace})}
	b.smp(attrs.MethodGet, "S", stl.IDSLtoSC, 0, nil)
	b.run(`Inject "S"[2] width-downgrade`)
	b.run(`Status "S" PortStateInfo 1`)
	b.wantOutput(`Dump "S"`, "4x  25G Init/LinkUp\t# downgraded tx 4x rx 3x")
	peertest.WantText(t, trace.String(), "GetResp(SLtoSC)", "To=[0 1 2 3")
}

func TestOmniPathLimitedMemberCannotManage(t *testing.T) {
	limited := []byte{0x80, 0x01, 0x7f, 0xff}
	for node, modifier := range map[string]uint32{"A": oneUnit, "S": oneUnit | atPort1} {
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
