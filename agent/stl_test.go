package agent_test

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

func TestSTLNodeAttributes(t *testing.T) {
	info := mem.HFI(2)
	info.VendorID = 0x001175
	info.DeviceID = 0x24f0
	n := newSTLNode(t, info)
	p := n.packet(get, nodeInfo, 0, nil)
	p.Port = 2
	n.Handle(0, p)
	n.is(p.MAD[stlHeaderSize:], `80800102 00000000 0011750100000200 0011750100000200 0011750140000200 0010 24f0 00000011 02001175 00000000`)

	n.dev.UpdateNode(func(s *hw.Node) { s.Description = attrs.NewNodeDescription(strings.Repeat("a", 62) + "é") })
	n.is(n.get(nodeDescription, 0), strings.Repeat("61", 62)+"0000")
}

func TestSTLAnswersTheInfiniBandProbe(t *testing.T) {
	n := newSTLNode(t, mem.HFI(1))
	for id, status := range map[attrs.ID]string{attrs.IDNodeInfo: "8000", attrs.IDPortInfo: "800c"} {
		p := &hw.Packet{MAD: attrs.NewSMP(attrs.MethodGet, id, 0).Direct(), Port: 1, Local: true, PKey: 0x7fff}
		if !n.Handle(0, p) || len(p.MAD) != 256 {
			t.Fatalf("%v: no reply of 256 bytes", id)
		}
		n.has(p.MAD, 0, "01810181"+status)
		if id == attrs.IDNodeInfo {
			n.has(p.MAD, 64, "80800101 0011750100000200")
		}
	}
}

func TestSTLIsNotSpokenByInfiniBandNodes(t *testing.T) {
	n := newSTLNode(t, mem.HCA(1))
	if n.Handle(0, n.packet(get, nodeInfo, 0, nil)) {
		t.Error("an HCA answered an Omni-Path SMP")
	}
}

func TestSTLManagementPKeys(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	for _, c := range []struct {
		key           attrs.PKey
		local, answer bool
	}{
		{key: 0xffff, answer: true},
		{key: 0x7fff},
		{key: 0x8001},
		{key: 0x7fff, local: true, answer: true},
		{key: 0x8001, local: true},
	} {
		p := n.packet(get, nodeInfo, 0, nil)
		p.PKey = c.key
		p.Local = c.local
		if got := n.Handle(0, p); got != c.answer || got && p.PKey != 0x7fff {
			t.Errorf("%+v: answered %v with P_Key %v", c, got, p.PKey)
		}
	}
	p := n.packet(set, pkeyTable, oneUnit, append(unhex("8001 0000 ffff"), make([]byte, 58)...))
	if !n.Handle(0, p) || p.PKey != 0xffff {
		t.Errorf("a port with only the full key answers with %v", p.PKey)
	}
}

func TestSTLDirectedRoute(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	route := patch(make([]byte, 144), bytesAt{0: "ffffffff ffffffff 00 03"})
	p := n.packet(get, portInfo, 8*oneUnit, route)
	copy(p.MAD, unhex("80 81 80 01 0000 01 01")) // directed, at the end of its one hop
	p.Port = 2
	if !n.Handle(0, p) || len(p.MAD) != 176 || p.Port != 2 {
		t.Fatalf("the reply has %d bytes and leaves by port %d", len(p.MAD), p.Port)
	}
	n.has(p.MAD, 0, "80818081 801c 0101") // 8 ports do not fit after a route
	n.has(p.MAD, 104, "00 02")
}

func TestSTLRefusals(t *testing.T) {
	hfi := newSTLNode(t, mem.HFI(1))
	sw := newSTLNode(t, mem.OPASwitch(48))
	zeros := make([]byte, 2016)
	for name, c := range map[string]struct {
		node     *stlNode
		status   attrs.Status
		method   attrs.Method
		id       attrs.ID
		modifier uint32
		data     []byte
	}{
		"unknown attribute":       {node: sw, status: unsupported, method: get, id: guidInfo},
		"Notice":                  {node: sw, status: unsupported, method: get, id: notice},
		"SMInfo with no manager":  {node: hfi, status: unsupported, method: get, id: smInfo},
		"unknown method":          {node: sw, status: unknownMethod, method: noSuchMethod, id: nodeInfo},
		"Set of NodeInfo":         {node: sw, status: unsupported, method: set, id: nodeInfo, data: zeros},
		"Get of the multi-set":    {node: sw, status: unsupported, method: get, id: scToSCMultiSet, modifier: oneUnit},
		"SwitchInfo of an HFI":    {node: hfi, status: unsupported, method: get, id: switchInfo},
		"SCtoVLr of an HFI":       {node: hfi, status: unsupported, method: get, id: scToVLr, modifier: oneUnit},
		"HFI log of a base port":  {node: sw, status: unsupported, method: get, id: hfiLog},
		"NodeInfo with modifier":  {node: sw, status: invalidField, method: get, id: nodeInfo, modifier: 1},
		"no ports":                {node: sw, status: invalidField, method: get, id: portInfo, modifier: 1},
		"two ports of an HFI":     {node: hfi, status: invalidField, method: get, id: portInfo, modifier: 2 * oneUnit},
		"9 ports do not fit":      {node: sw, status: invalidField, method: get, id: portInfo, modifier: 9 * oneUnit},
		"32 blocks do not fit":    {node: sw, status: invalidField, method: get, id: linearTable, modifier: 32 * oneUnit},
		"past the last port":      {node: sw, status: invalidField, method: get, id: portStateInfo, modifier: 2*oneUnit | 48},
		"past the last block":     {node: sw, status: invalidField, method: set, id: linearTable, modifier: 2*oneUnit | 767, data: zeros},
		"all ports in a Get":      {node: sw, status: invalidField, method: get, id: portInfo, modifier: oneUnit | 0x101},
		"truncated Set":           {node: sw, status: invalidField, method: set, id: portInfo, modifier: oneUnit, data: zeros[:241]},
		"truncated second block":  {node: sw, status: invalidField, method: set, id: linearTable, modifier: 2 * oneUnit, data: zeros[:127]},
		"arbitration section 4":   {node: sw, status: invalidField, method: get, id: vlArbitration, modifier: oneUnit | 4<<16 | 1},
		"SCtoSC from port 0":      {node: sw, status: invalidField, method: get, id: scToSC, modifier: oneUnit | 1},
		"SCtoSC past the ports":   {node: sw, status: invalidField, method: set, id: scToSC, modifier: 2*oneUnit | 1<<8 | 48, data: zeros},
		"asynchronous SCtoVLt":    {node: sw, status: invalidField, method: set, id: scToVLt, modifier: oneUnit | 1<<12 | 1, data: zeros},
		"cable across a page":     {node: sw, status: invalidField, method: get, id: cableInfo, modifier: 100<<19 | 63<<13 | 1},
		"cable of port 0":         {node: sw, status: invalidField, method: get, id: cableInfo},
		"no module":               {node: sw, status: unsupported, method: get, id: cableInfo, modifier: 1},
		"third congestion block":  {node: hfi, status: invalidField, method: get, id: hfiControlTable, modifier: oneUnit | 2},
		"P_Keys of a port 49":     {node: sw, status: invalidField, method: get, id: pkeyTable, modifier: oneUnit | 49<<16},
		"Aggregate of nothing":    {node: sw, status: invalidField, method: get, id: aggregate, data: zeros},
		"Aggregate of 118":        {node: sw, status: invalidField, method: get, id: aggregate, modifier: 118, data: zeros},
		"Aggregate with no parts": {node: sw, status: invalidField, method: get, id: aggregate, modifier: 1},
	} {
		t.Run(name, func(t *testing.T) {
			n := c.node
			n.TB = t
			n.is(n.ask(c.status, c.method, c.id, c.modifier, c.data), "")
		})
	}
	for _, size := range []int{23, 31, 2049} {
		p := sw.packet(get, nodeInfo, 0, make([]byte, 2017))
		p.MAD = p.MAD[:size]
		if sw.Handle(0, p) {
			t.Errorf("an SMP of %d bytes was answered", size)
		}
	}
}

func TestSTLAggregate(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	const info = "008b 0002 00000000"
	const led = "0031 0001 01000002"

	// As opa-fm sends it: the Get ends after the last header.
	n.is(n.ask(success, get, aggregate, 2, unhex(info+strings.Repeat("55", 16)+led)), info+"00000060"+strings.Repeat("00", 12)+led+"0000000000000000")

	on := led + "8000000000000000"
	for name, c := range map[string]struct {
		status       attrs.Status
		second, want string
	}{
		"nested":         {status: unsupported, second: "0080 0001 00000001 0011000000000000", want: "0080 8001 00000001 0000000000000000"},
		"SMInfo":         {status: unsupported, second: "0020 0001 00000000 0000000000000000", want: "0020 8001"},
		"too small":      {status: invalidField, second: "0017 0001 00000000 0000000000000000", want: "0017 8001"},
		"data cut short": {status: invalidField, second: "0031 0001 01000001 80", want: "0031 8001 01000001 0000000000000000"},
		"no header":      {status: invalidField, second: "0031", want: "0031"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newSTLNode(t, mem.OPASwitch(4))
			n.has(n.ask(c.status, set, aggregate, 2, unhex(on+c.second)), 0, on+c.want)
			n.has(n.get(ledInfo, 2*oneUnit|1), 0, "0000000000000000 80") // the first stays in force
		})
	}

	big := patch(make([]byte, 1032), bytesAt{0: "0010 007f", 1024: "0010 007f"})
	n.has(n.ask(invalidField, get, aggregate, 2, big), 1024, "0010 807f")
}

func TestSTLAllocatesNothing(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(48))
	n.stopWatching()
	p := arriving(nil)
	for _, request := range stlSweep(n) {
		if allocations := testing.AllocsPerRun(20, func() { stlReplay(n, request, p) }); allocations != 0 || p.MAD.Status() != 0 {
			t.Errorf("%v: %v allocations", p.MAD, allocations)
		}
	}
}

// stopWatching gives n an agent that does nothing for the test but answer.
func (n *stlNode) stopWatching() { n.Agent = newAgent(n, n.dev.Device, agent.Options{}) }

// stlSweep returns the kinds of request that a manager sends to a switch.
func stlSweep(n *stlNode) []*hw.Packet {
	ones := bytes.Repeat([]byte{1}, 29*64)
	return []*hw.Packet{
		n.packet(get, nodeInfo, 0, nil),
		n.packet(get, portInfo, oneUnit|0x201, nil),
		n.packet(set, portInfo, oneUnit, n.get(portInfo, oneUnit)),
		n.packet(set, portInfo, 7*oneUnit|1, n.get(portInfo, 7*oneUnit|1)),
		n.packet(set, switchInfo, 0, n.get(switchInfo, 0)),
		n.packet(set, portStateInfo, 49*oneUnit, make([]byte, 49*8)),
		n.packet(set, linearTable, 29*oneUnit, ones),
		n.packet(set, multicastTable, oneUnit, ones),
		n.packet(set, scToSC, oneUnit|0x0101, ones),
		n.packet(set, bufferControl, oneUnit|0x101, ones),
		n.packet(set, stlSwitchCongestion, 0, ones),
		n.packet(get, aggregate, 2, unhex("008b 0001 00000000 0000000000000000 0015 001f 01000201")),
	}
}

func stlReplay(n *stlNode, request, p *hw.Packet) {
	mad := append(p.MAD[:0], request.MAD...)
	*p = *request
	p.MAD = mad
	n.Handle(0, p)
}

func BenchmarkSTL(b *testing.B) {
	n := newSTLNode(b, mem.OPASwitch(48))
	n.stopWatching()
	p := arriving(nil)
	sweep := stlSweep(n)
	for name, request := range map[string]*hw.Packet{"GetPortInfo": sweep[1], "SetPortInfo": sweep[2], "Set29LinearBlocks": sweep[6]} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				stlReplay(n, request, p)
			}
		})
	}
}

// FuzzSTL checks that no SMP panics, reaches outside the device's tables, or
// gets a reply that is malformed or shows what the buffer held before.
func FuzzSTL(f *testing.F) {
	seeds := newSTLNode(f, mem.OPASwitch(48))
	for _, p := range stlSweep(seeds) {
		f.Add([]byte(p.MAD), true)
	}
	for id := range scToSCMultiSet + 1 {
		method := []attrs.Method{get, get, set, set}[id%4]
		f.Add([]byte(seeds.packet(method, id, oneUnit|0x0101, make([]byte, 256)).MAD), id%3 == 0)
	}
	f.Fuzz(func(t *testing.T, smp []byte, isSwitch bool) {
		info := mem.HFI(2)
		if isSwitch {
			info = mem.OPASwitch(70)
		}
		var replies [2]attrs.MAD
		for i, stale := range []byte{0xee, 0x11} {
			n := newSTLNode(t, info)
			p := &hw.Packet{MAD: append(bytes.Repeat([]byte{stale}, attrs.MaxMADSize)[:0], smp...), SLID: 9, DLID: 5, PKey: 0xffff, Port: 1}
			if !n.Handle(0, p) {
				return
			}
			replies[i] = p.MAD
			answered := p.MAD[atMethod] != smp[atMethod]
			if !p.MAD.Valid() || answered && p.MAD.Status() == busy {
				t.Fatalf("reply %v", p.MAD)
			}
		}
		if !bytes.Equal(replies[0], replies[1]) {
			t.Fatalf("the reply depends on the buffer:\n%x\n%x", []byte(replies[0]), []byte(replies[1]))
		}
	})
}

func TestSTLLIDsPastInfiniBandsUnicastRange(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	n.change(success, 0, bytesAt{stlAtLID: "0000c122", stlAtSMLID: "0000c123"})
	n.change(invalidField, 0, bytesAt{stlAtLID: "0000ffff"})

	// A route that starts by LID at 0xc123, and has no directed hops.
	p := n.packet(get, nodeInfo, 0, patch(make([]byte, 144), bytesAt{0: "0000c123 ffffffff"}))
	p.MAD.SetClass(attrs.ClassSubnDirected)
	if !n.Handle(0, p) || p.MAD.Method() != getResp || p.SLID != 0xc122 || p.DLID != 0xc123 {
		t.Errorf("the reply is %+v", p)
	}

	const atLIDs = stlHeaderSize + 32
	for dlid, want := range map[attrs.LID]string{0xc122: "0000c123 0000c122", 0xc001: "0000c123 f0000001"} {
		n.dev.Raise(hw.Event{Kind: hw.BadQKey, Packet: hw.BadPacket{SLID: 0xc123, DLID: dlid}})
		n.now += time.Second
		trap := n.advance(0)[0].MAD
		n.has(trap, atLIDs, want)
		n.wantSilence(patch(trap, bytesAt{atMethod: "07"}))
	}
}
