package remote

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/schema"
)

// headerCheck is a C file that compiles only if the header agrees with Go.
type headerCheck struct {
	*testing.T
	identifiers map[string]string // by their plain form
	source      strings.Builder
}

// plain drops what differs between a name in C and in Go, but for the case of constants.
func plain(name string) string { return strings.ReplaceAll(name, "_", "") }

func (c *headerCheck) find(name string) string {
	identifier, ok := c.identifiers[plain(name)]
	if !ok {
		c.Errorf("the header lacks %s", name)
	}
	return identifier
}

func (c *headerCheck) equal(expression string, value int) {
	fmt.Fprintf(&c.source, "_Static_assert(%s == %d, \"\");\n", expression, value)
}

func (c *headerCheck) constant(name string, value int) {
	c.equal(c.find("SMAD"+strings.ToUpper(name)), value)
}

func checkRecord[T any](c *headerCheck, tag string, r record[T]) {
	c.equal("sizeof(struct "+tag+")", r.size)
	if want := len(schema.Of[T]()); len(r.fields) != want {
		c.Errorf("%s has %d of Go's %d fields: a new one needs a new version of the protocol", tag, len(r.fields), want)
	}
	for i, f := range r.fields {
		var path []string
		if f.Config && !strings.HasSuffix(tag, "config") {
			path = append(path, "config")
		}
		for part := range strings.SplitSeq(strings.TrimPrefix(f.Name, "Packet."), ".") {
			path = append(path, c.find(strings.ToLower(part)))
		}
		member := strings.Join(path, ".")
		c.equal(fmt.Sprintf("offsetof(struct %s, %s)", tag, member), r.offsets[i])
		c.equal(fmt.Sprintf("sizeof(((struct %s *)0)->%s)", tag, member), int(f.Type.Size()))
	}
}

func (c *headerCheck) constants() {
	for prefix, names := range map[string]schema.Names{"": schema.Commands, "Table": schema.Tables, "Event": schema.Events} {
		for i, name := range names {
			c.constant(prefix+name, i+1)
		}
	}
	for bit, name := range schema.Features {
		c.constant("Has"+name, 1<<bit)
	}
	for kind := range hw.CounterKinds() {
		c.constant("Count"+kind.String(), int(kind))
	}
	for speed := attrs.SDR; speed <= attrs.XDR; speed <<= 1 {
		c.constant(speed.String(), int(speed))
	}
	for width := attrs.Width1x; width <= attrs.Width3x; width <<= 1 {
		c.constant("Width"+width.String(), int(width))
	}
}

// A round trip cannot catch a wrong offset, since a device stores what it is given.
func TestTheHeaderAgreesWithGo(t *testing.T) {
	peertest.Need(t, "cc")
	text, err := os.ReadFile("c/smad_remote.h")
	peertest.Must(t, err)
	code := regexp.MustCompile(`(?s)/\*.*?\*/`).ReplaceAllString(string(text), "")
	c := &headerCheck{T: t, identifiers: map[string]string{}}
	for _, identifier := range regexp.MustCompile(`\w+`).FindAllString(code, -1) {
		c.identifiers[plain(identifier)] = identifier
	}
	checkRecord(c, "smad_info", infoRecord)
	checkRecord(c, "smad_node", nodeRecord)
	checkRecord(c, "smad_node_config", nodeConfigRecord)
	checkRecord(c, "smad_port", portRecord)
	checkRecord(c, "smad_port_config", portConfigRecord)
	checkRecord(c, "smad_event", eventRecord)
	checkRecord(c, "smad_counter_info", counterRecord)
	checkRecord(c, "smad_packet", addressRecord)
	c.constants()

	cmd := exec.Command("cc", "-fsyntax-only", "-include", "c/smad_remote.h", "-x", "c", "-")
	cmd.Stdin = strings.NewReader(c.source.String())
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}

// converse makes every call once, on an Omni-Path probe.
func converse(t *testing.T, d *Device) {
	node, err := d.Node()
	peertest.Must(t, err)
	if node.GUID != 0x1122334455667788 || !node.PortStateChange || node.Description.String() != "probe" {
		t.Errorf("the node is %+v", node)
	}
	peertest.Must(t, d.SetNode(hw.NodeConfig{LinearTop: 0x1234}))
	if err := d.SetNode(hw.NodeConfig{LifeTime: statusInvalid}); !errors.Is(err, hw.ErrInvalid) {
		t.Errorf("an invalid value gave %v", err)
	}
	port, err := d.Port(2)
	peertest.Must(t, err)
	if port.LID != 0x102 || port.State != attrs.Active {
		t.Errorf("the port is %+v", port)
	}
	peertest.Must(t, d.SetPort(1, hw.PortConfig{LID: 77, MKeyLease: 0x0102}))
	peertest.Must(t, d.Control(2, hw.ClearQKeyViolations))
	if e := awaitEvent(t, d, hw.BadQKey); e.Port != 2 || e.Packet.QKey != 0xbad {
		t.Errorf("the event is %+v", e)
	}
	converseOnTables(t, d)
	converseOnCounters(t, d)
	converseOnPackets(t, d)
}

func converseOnTables(t *testing.T, d *Device) {
	data := make([]byte, 3)
	peertest.Must(t, d.ReadTable(hw.Table{Kind: hw.Linear}, 64, data))
	if !bytes.Equal(data, []byte{70, 71, 72}) {
		t.Errorf("the table holds %v", data)
	}
	peertest.Must(t, d.WriteTable(hw.Table{Kind: hw.SCtoSC, Port: 1, Index: 2}, 4, data))
	peertest.Must(t, d.WriteTables(hw.TableSet{Kind: hw.SCtoSC, Ports: hw.PortSet{6}, Indexes: hw.PortSet{2}}, 1, data))
	peertest.Must(t, d.Commit())
}

func converseOnCounters(t *testing.T, d *Device) {
	vl15 := hw.Counter{Kind: hw.VLRcvPkts, Index: 15}
	values := make([]uint64, 2)
	peertest.Must(t, d.ReadCounters(2, []hw.Counter{{Kind: hw.XmitData}, vl15}, values))
	if !slices.Equal(values, []uint64{2000, 2015}) {
		t.Errorf("the counters are %v", values)
	}
	peertest.Must(t, d.ClearCounter(2, vl15))
}

func converseOnPackets(t *testing.T, d *Device) {
	transport, err := d.Transport()
	peertest.Must(t, err)
	mad := stl.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0)[:32]
	sent := hw.Packet{MAD: mad, SLID: 1, DLID: 2, PKey: 0x7fff, SL: 3, Port: 1, QP: 4, QKey: 5, Local: true}
	if got := loop(t, transport, sent); fmt.Sprint(*got) != fmt.Sprint(sent) {
		t.Errorf("the packet came back as %+v", got)
	}
}

// loop has the probe send a request back.
func loop(t *testing.T, transport hw.Transport, request hw.Packet) *hw.Packet {
	peertest.Must(t, transport.Send(&request))
	p := &hw.Packet{MAD: make(attrs.MAD, 0, attrs.MaxMADSize)}
	peertest.Eventually(t, "the packet", func() bool {
		received, err := transport.Receive(p)
		peertest.Must(t, err)
		return received
	})
	return p
}

// testdata/v1.hex is version 1 of the protocol. Never edit it.
func TestBothSidesSpeakVersion1(t *testing.T) {
	if binary.NativeEndian.Uint16([]byte{1, 0}) != 1 {
		t.Skip("the fixture is little-endian")
	}
	path := socketPath(t)
	probe := startProbe(t, path, hw.Info{
		Type: attrs.Switch, NumPorts: 2, Features: hw.OmniPath, VendorID: 0xabcdef,
		GUIDCap: 1, PartitionCap: 4, PartitionEnforcementCap: 2, LinearCap: 1024,
	})
	r := newRelay(t, path)
	converse(t, open(t, r.path, longTimeout))

	messages := r.take()
	clear(messages[1].message[16:24]) // the session
	var got strings.Builder
	for _, m := range messages {
		sender := "device"
		if m.toDevice {
			sender = "daemon"
		}
		fmt.Fprintf(&got, "%s %x %x\n", sender, m.message[:headerSize], m.message[headerSize:])
	}
	want, err := os.ReadFile("testdata/v1.hex")
	peertest.Must(t, err)
	if !slices.Equal(strings.Fields(got.String()), strings.Fields(string(want))) {
		t.Errorf("the messages were\n%s", &got)
	}
	probe.WaitFor("port 1 lid 77\ntable 12 port 1 at 4 ends with 72\ntables 12 ports 0x6 at 1 length 3\ncommit\nclear port 2 index 15\n")
}

// The library guards the callbacks by its own idea of each table's size.
func TestTheLibraryKnowsEveryTable(t *testing.T) {
	congested := mem.Switch(2)
	congested.Features |= hw.CongestionManagement | hw.EnhancedPort0
	congested.CongestionTableCap = 2
	congested.HierarchyCap = 2
	congested.LinearCap = 0
	congested.RandomCap = 100
	adapter := mem.HCA(2)
	adapter.Features |= hw.CongestionManagement
	adapter.CongestionTableCap = 1
	for _, info := range []hw.Info{mem.Switch(2), congested, adapter, mem.HFI(2), mem.OPASwitch(2)} {
		path := socketPath(t)
		startProbe(t, path, info)
		d := open(t, path, longTimeout)
		for kind := range hw.Hierarchy + 2 {
			for place := range uint8(16) {
				wantTableSize(t, d, hw.Table{Kind: kind, Port: attrs.PortNum(place / 4), Index: place % 4})
			}
		}
	}
}

func wantTableSize(t *testing.T, d *Device, table hw.Table) {
	hasByte := func(offset int) bool {
		_, err := d.ask(header{kind: typeReadTable}, appendRange(d.newBody(), table, offset, 1), 1)
		return err == nil
	}
	size := d.description.info.TableSize(table)
	if hasByte(size) || size > 0 && !hasByte(size-1) {
		t.Errorf("%+v of %+v has %d bytes, but not for the library", table, d.Info(), size)
	}
}

func TestALongTableCrossesInParts(t *testing.T) {
	path := socketPath(t)
	probe := startProbe(t, path, mem.Switch(2))
	d := open(t, path, longTimeout)
	data := make([]byte, 10000)
	peertest.Must(t, d.ReadTable(hw.Table{Kind: hw.Linear}, 0, data))
	for i, b := range data {
		if b != byte(int(hw.Linear)+i%251) {
			t.Fatalf("byte %d is %d", i, b)
		}
	}
	peertest.Must(t, d.WriteTable(hw.Table{Kind: hw.Linear}, 0, data))
	probe.WaitFor(fmt.Sprint("at 8192 ends with ", data[len(data)-1]))
}

// The packet and its reply are one round trip, and each call is another.
func TestGetPortInfoTakesThreeRoundTrips(t *testing.T) {
	for name, c := range map[string]struct {
		info    hw.Info
		request attrs.MAD
	}{
		"a switch's port":            {info: mem.Switch(4), request: attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 2)},
		"an adapter's other port":    {info: mem.HCA(2), request: attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 2)},
		"an Omni-Path switch's port": {info: mem.OPASwitch(4), request: stl.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 1<<24|2)},
		"an Omni-Path adapter":       {info: mem.HFI(1), request: stl.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 1<<24)},
	} {
		path := socketPath(t)
		startProbe(t, path, c.info)
		r := newRelay(t, path)
		d := open(t, r.path, longTimeout)
		transport, err := d.Transport()
		peertest.Must(t, err)
		a, err := agent.New(d, agent.Options{})
		peertest.Must(t, err)
		p := loop(t, transport, hw.Packet{MAD: c.request, SLID: 1, DLID: 0x100, Port: 1, PKey: attrs.DefaultPKey})
		r.take()
		if !a.Handle(0, p) || p.MAD.Status() != attrs.StatusOK {
			t.Errorf("%s: the reply is %v", name, p.MAD)
		}
		if calls := len(r.take()) / 2; calls > 2 {
			t.Errorf("%s: %d calls", name, calls)
		}
	}
}

func TestNothingIsReadFromAnEarlierMAD(t *testing.T) {
	d, p, transport, request := startActiveSwitch(t)
	request.MAD = attrs.NewSMP(attrs.MethodGet, attrs.IDPortInfo, 0)
	p.deliver(request)
	peertest.Eventually(t, "the packet", func() bool {
		received, _ := transport.Receive(&hw.Packet{})
		return received
	})
	state := func() attrs.PortState {
		port, err := d.Port(lastPort)
		peertest.Must(t, err)
		return port.State
	}
	before := state()
	peertest.Must(t, d.Control(lastPort, hw.Disable))
	if after := state(); before != attrs.Active || after != attrs.Down {
		t.Errorf("a write took the port from %v to %v", before, after)
	}
	peertest.Must(t, d.Control(lastPort, hw.Poll))
	state()
	awaitEvent(t, d, hw.LinkChanged)
	if got := state(); got != attrs.Init {
		t.Errorf("after its event the port is %v", got)
	}
}
