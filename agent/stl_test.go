package agent_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// stlNode is an Omni-Path agent on an in-memory device. The tests write SMPs
// as literal bytes, so that they check the layouts too.
type stlNode struct {
	testing.TB
	*agent.Agent
	dev *mem.Device
	now time.Duration
	key uint64
}

const stlGUID = 0x0011750100000200

// newSTLNode returns a node whose ports 1 and 2 have trained.
func newSTLNode(t testing.TB, info hw.Info) *stlNode {
	n := &stlNode{TB: t, dev: mem.New(info, stlGUID)}
	for port := attrs.PortNum(1); port <= min(2, info.NumPorts); port++ {
		n.dev.UpdatePort(port, func(p *hw.Port) {
			p.State, p.Phys, p.WidthActive, p.SpeedActive = attrs.Init, attrs.LinkUp, attrs.Width4x, attrs.EDR
			p.OPALink = hw.OPALink{
				NeighborGUID: 0x0011750100000300, NeighborPort: 7, NeighborType: attrs.Switch, MgmtAllowed: true,
				TxWidth: attrs.Width4x, RxWidth: attrs.Width4x,
			}
		})
	}
	var err error
	if n.Agent, err = agent.New(n.dev, agent.Options{GIDTraps: true}); err != nil {
		t.Fatal(err)
	}
	return n
}

// packet returns a LID-routed SMP from LID 9 at port 1, in a buffer full of stale bytes.
func (n *stlNode) packet(method byte, id uint16, modifier uint32, data []byte) *hw.Packet {
	m := append(bytes.Repeat([]byte{0xee}, attrs.MaxMADSize)[:0], 0x80, 0x01, 0x80, method, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8)
	m = binary.BigEndian.AppendUint32(m, uint32(id)<<16)
	m = binary.BigEndian.AppendUint32(m, modifier)
	m = binary.BigEndian.AppendUint64(m, n.key)
	return &hw.Packet{MAD: append(m, data...), SLID: 9, DLID: 5, PKey: 0xffff, Port: 1}
}

// ask returns the data of the reply, which must have this status.
func (n *stlNode) ask(status uint16, method byte, id uint16, modifier uint32, data []byte) []byte {
	n.Helper()
	p := n.packet(method, id, modifier, data)
	header := bytes.Clone(p.MAD[:32])
	header[3] = 0x81
	binary.BigEndian.PutUint16(header[4:], status)
	if !n.Handle(n.now, p) || !bytes.Equal(p.MAD[:32], header) {
		n.Fatalf("method %d, attribute %#x, modifier %#x: the reply starts\n%x, want\n%x", method, id, modifier, []byte(p.MAD[:32]), header)
	}
	return p.MAD[32:]
}

func (n *stlNode) get(id uint16, modifier uint32) []byte {
	n.Helper()
	return n.ask(0, 1, id, modifier, nil)
}

func (n *stlNode) set(id uint16, modifier uint32, data []byte) []byte {
	n.Helper()
	return n.ask(0, 2, id, modifier, data)
}

// has checks the bytes of data at an offset.
func (n *stlNode) has(data []byte, offset int, text string) {
	n.Helper()
	want := unhex(text)
	if got := data[min(offset, len(data)):min(offset+len(want), len(data))]; !bytes.Equal(got, want) {
		n.Errorf("at byte %d: %x, want %x", offset, got, want)
	}
}

func (n *stlNode) is(data []byte, text string) {
	n.Helper()
	if want := unhex(text); !bytes.Equal(data, want) {
		n.Errorf("got\n%x, want\n%x", data, want)
	}
}

// stlPatch returns a copy of data with hex at each offset.
func stlPatch(data []byte, changes map[int]string) []byte {
	data = bytes.Clone(data)
	for offset, text := range changes {
		copy(data[offset:], unhex(text))
	}
	return data
}

// change echoes a port's PortInfo with no state change and these changes.
func (n *stlNode) change(status uint16, port uint32, changes map[int]string) []byte {
	n.Helper()
	info := stlPatch(n.get(0x15, 1<<24|port)[:242], map[int]string{19: "00"})
	return n.ask(status, 2, 0x15, 1<<24|port, stlPatch(info, changes))
}

func TestSTLNodeAttributes(t *testing.T) {
	info := mem.HFI(2)
	info.VendorID, info.DeviceID = 0x001175, 0x24f0
	n := newSTLNode(t, info)
	p := n.packet(1, 0x11, 0, nil)
	p.Port = 2
	n.Handle(0, p)
	n.is(p.MAD[32:], `80800102 00000000 0011750100000200 0011750100000200 0011750140000200 0010 24f0 00000011 02001175 00000000`)

	n.dev.UpdateNode(func(s *hw.Node) { s.Description = attrs.NewNodeDescription(strings.Repeat("a", 62) + "é") })
	n.is(n.get(0x10, 0), strings.Repeat("61", 62)+"0000")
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
	if n.Handle(0, n.packet(1, 0x11, 0, nil)) {
		t.Error("an HCA answered an Omni-Path SMP")
	}
}

func TestSTLManagementPKeys(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	for _, c := range []struct {
		key           attrs.PKey
		local, answer bool
	}{{0xffff, false, true}, {0x7fff, false, false}, {0x8001, false, false}, {0x7fff, true, true}, {0x8001, true, false}} {
		p := n.packet(1, 0x11, 0, nil)
		p.PKey, p.Local = c.key, c.local
		if got := n.Handle(0, p); got != c.answer || got && p.PKey != 0x7fff {
			t.Errorf("%+v: answered %v with P_Key %v", c, got, p.PKey)
		}
	}
	p := n.packet(2, 0x16, 1<<24, append(unhex("8001 0000 ffff"), make([]byte, 58)...))
	if !n.Handle(0, p) || p.PKey != 0xffff {
		t.Errorf("a port with only the full key answers with %v", p.PKey)
	}
}

func TestSTLDirectedRoute(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	route := stlPatch(make([]byte, 144), map[int]string{0: "ffffffff ffffffff 00 03"})
	p := n.packet(1, 0x15, 8<<24, route)
	p.MAD[1], p.MAD[6], p.MAD[7], p.Port = 0x81, 1, 1, 2
	if !n.Handle(0, p) || len(p.MAD) != 176 || p.Port != 2 {
		t.Fatalf("the reply has %d bytes and leaves by port %d", len(p.MAD), p.Port)
	}
	n.has(p.MAD, 0, "80818081 801c 0101") // 8 ports do not fit after a route
	n.has(p.MAD, 104, "00 02")
}

func TestSTLRefusals(t *testing.T) {
	hfi, sw := newSTLNode(t, mem.HFI(1)), newSTLNode(t, mem.OPASwitch(48))
	zeros := make([]byte, 2016)
	for name, c := range map[string]struct {
		node     *stlNode
		status   uint16
		method   byte
		id       uint16
		modifier uint32
		data     []byte
	}{
		"unknown attribute":       {sw, 0x0c, 1, 0x14, 0, nil},
		"Notice":                  {sw, 0x0c, 1, 0x02, 0, nil},
		"SMInfo with no manager":  {hfi, 0x0c, 1, 0x20, 0, nil},
		"unknown method":          {sw, 0x08, 4, 0x11, 0, nil},
		"Set of NodeInfo":         {sw, 0x0c, 2, 0x11, 0, zeros},
		"Get of the multi-set":    {sw, 0x0c, 1, 0x94, 1 << 24, nil},
		"SwitchInfo of an HFI":    {hfi, 0x0c, 1, 0x12, 0, nil},
		"SCtoVLr of an HFI":       {hfi, 0x0c, 1, 0x83, 1 << 24, nil},
		"HFI log of a base port":  {sw, 0x0c, 1, 0x8f, 0, nil},
		"NodeInfo with modifier":  {sw, 0x1c, 1, 0x11, 1, nil},
		"no ports":                {sw, 0x1c, 1, 0x15, 1, nil},
		"two ports of an HFI":     {hfi, 0x1c, 1, 0x15, 2 << 24, nil},
		"9 ports do not fit":      {sw, 0x1c, 1, 0x15, 9 << 24, nil},
		"32 blocks do not fit":    {sw, 0x1c, 1, 0x19, 32 << 24, nil},
		"past the last port":      {sw, 0x1c, 1, 0x87, 2<<24 | 48, nil},
		"past the last block":     {sw, 0x1c, 2, 0x19, 2<<24 | 767, zeros},
		"all ports in a Get":      {sw, 0x1c, 1, 0x15, 1<<24 | 0x101, nil},
		"truncated Set":           {sw, 0x1c, 2, 0x15, 1 << 24, zeros[:241]},
		"truncated second block":  {sw, 0x1c, 2, 0x19, 2 << 24, zeros[:127]},
		"arbitration section 4":   {sw, 0x1c, 1, 0x18, 1<<24 | 4<<16 | 1, nil},
		"SCtoSC from port 0":      {sw, 0x1c, 1, 0x81, 1<<24 | 1, nil},
		"SCtoSC past the ports":   {sw, 0x1c, 2, 0x81, 2<<24 | 1<<8 | 48, zeros},
		"asynchronous SCtoVLt":    {sw, 0x1c, 2, 0x84, 1<<24 | 1<<12 | 1, zeros},
		"cable across a page":     {sw, 0x1c, 1, 0x32, 100<<19 | 63<<13 | 1, nil},
		"cable of port 0":         {sw, 0x1c, 1, 0x32, 0, nil},
		"no module":               {sw, 0x0c, 1, 0x32, 1, nil},
		"third congestion block":  {hfi, 0x1c, 1, 0x91, 1<<24 | 2, nil},
		"P_Keys of a port 49":     {sw, 0x1c, 1, 0x16, 1<<24 | 49<<16, nil},
		"Aggregate of nothing":    {sw, 0x1c, 1, 0x80, 0, zeros},
		"Aggregate of 118":        {sw, 0x1c, 1, 0x80, 118, zeros},
		"Aggregate with no parts": {sw, 0x1c, 1, 0x80, 1, nil},
	} {
		t.Run(name, func(t *testing.T) {
			n := *c.node
			n.TB = t
			n.is(n.ask(c.status, c.method, c.id, c.modifier, c.data), "")
		})
	}
	for _, size := range []int{23, 31, 2049} {
		p := sw.packet(1, 0x11, 0, make([]byte, 2017))
		if p.MAD = p.MAD[:size]; sw.Handle(0, p) {
			t.Errorf("an SMP of %d bytes was answered", size)
		}
	}
}

func TestSTLAggregate(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	const info, led = "008b 0002 00000000", "0031 0001 01000002"

	// As opa-fm sends it: the Get ends after the last header.
	n.is(n.ask(0, 1, 0x80, 2, unhex(info+strings.Repeat("55", 16)+led)), info+"00000060"+strings.Repeat("00", 12)+led+"0000000000000000")

	on := led + "8000000000000000"
	for name, c := range map[string]struct {
		status       uint16
		second, want string
	}{
		"nested":         {0x0c, "0080 0001 00000001 0011000000000000", "0080 8001 00000001 0000000000000000"},
		"SMInfo":         {0x0c, "0020 0001 00000000 0000000000000000", "0020 8001"},
		"too small":      {0x1c, "0017 0001 00000000 0000000000000000", "0017 8001"},
		"data cut short": {0x1c, "0031 0001 01000001 80", "0031 8001 01000001 0000000000000000"},
		"no header":      {0x1c, "0031", "0031"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newSTLNode(t, mem.OPASwitch(4))
			n.has(n.ask(c.status, 2, 0x80, 2, unhex(on+c.second)), 0, on+c.want)
			n.has(n.get(0x31, 2<<24|1), 0, "0000000000000000 80") // the first stays in force
		})
	}

	big := stlPatch(make([]byte, 1032), map[int]string{0: "0010 007f", 1024: "0010 007f"})
	n.has(n.ask(0x1c, 1, 0x80, 2, big), 1024, "0010 807f")
}

func TestSTLAllocatesNothing(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(48))
	p := &hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)}
	for _, request := range stlSweep(n) {
		if allocations := testing.AllocsPerRun(20, func() { stlReplay(n, request, p) }); allocations != 0 || p.MAD.Status() != 0 {
			t.Errorf("%v: %v allocations", p.MAD, allocations)
		}
	}
}

// stlSweep returns the kinds of request that a manager sends to a switch.
func stlSweep(n *stlNode) []*hw.Packet {
	ones := bytes.Repeat([]byte{1}, 29*64)
	return []*hw.Packet{
		n.packet(1, 0x11, 0, nil),
		n.packet(1, 0x15, 1<<24|0x201, nil),
		n.packet(2, 0x15, 1<<24, n.get(0x15, 1<<24)),
		n.packet(2, 0x15, 7<<24|1, n.get(0x15, 7<<24|1)),
		n.packet(2, 0x12, 0, n.get(0x12, 0)),
		n.packet(2, 0x87, 49<<24, make([]byte, 49*8)),
		n.packet(2, 0x19, 29<<24, ones),
		n.packet(2, 0x1b, 1<<24, ones),
		n.packet(2, 0x81, 1<<24|0x0101, ones),
		n.packet(2, 0x8a, 1<<24|0x101, ones),
		n.packet(2, 0x8d, 0, ones),
		n.packet(1, 0x80, 2, unhex("008b 0001 00000000 0000000000000000 0015 001f 01000201")),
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
	p := &hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)}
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
	for id := range uint16(0x95) {
		f.Add([]byte(seeds.packet(1+byte(id/2%2), id, 1<<24|0x0101, make([]byte, 256)).MAD), id%3 == 0)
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
			if replies[i] = p.MAD; !p.MAD.Valid() || p.MAD.Status() == attrs.StatusBusy && p.MAD[3] != smp[3] {
				t.Fatalf("reply %v", p.MAD)
			}
		}
		if !bytes.Equal(replies[0], replies[1]) {
			t.Fatalf("the reply depends on the buffer:\n%x\n%x", []byte(replies[0]), []byte(replies[1]))
		}
	})
}
