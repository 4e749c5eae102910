package regs_test

import (
	"bytes"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/chip"
)

func TestContract(t *testing.T) {
	enhanced := mem.Switch(hw.MaxPorts)
	enhanced.Features = enhanced.Features&^hw.SLMapping | hw.EnhancedPort0
	random := mem.Switch(8)
	random.LinearCap = 0
	random.RandomCap = 100
	for name, tt := range map[string]struct {
		mapFile string
		info    hw.Info
	}{
		"HCA":             {info: mem.HCA(2)},
		"switch":          {info: mem.Switch(36)},
		"enhanced":        {info: enhanced},
		"random":          {info: random},
		"HFI":             {info: mem.HFI(2)},
		"OPA switch":      {info: mem.OPASwitch(48)},
		"example":         {mapFile: exampleMap, info: mem.Switch(8)},
		"no events":       {mapFile: exampleWithoutEvents(t), info: mem.Switch(8)},
		"no latch":        {mapFile: editedExample(t, "\nPortStateChange =", "\n#"), info: mem.Switch(8)},
		"a version 2 map": {mapFile: withRoomForAnyEntry(t), info: mem.Switch(8)},
		"a version 1 map": {mapFile: "testdata/v1.toml", info: mem.Switch(8)},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
				r := newRigWithoutChip(t, tt.mapFile, tt.info)
				r.counts = true
				r.powerOn()
				d := r.open()
				if tt.mapFile == "" && d.Info() != tt.info {
					t.Errorf("Info is\n%+v, want\n%+v", d.Info(), tt.info)
				}
				return hwtest.Fixture{Device: d, SetLink: r.setLink, Count: r.count}
			})
		})
	}
}

// withRoomForAnyEntry returns the version 2 map for the contract suite, which
// writes random bytes to tables and puts ports to sleep.
func withRoomForAnyEntry(t *testing.T) string {
	return editedMap(t, version2Map,
		`wire = "10:8", bits = "18:16"`, `wire = "15:8", bits = "23:16"`,
		`per-word = 6, layout = { wire = "4:0", bits = "4:0" }, entry-codes = { 255 = 31 }`, "per-word = 3",
		"Poll = 10,", "Poll = 10, Sleep = 11,")
}

func TestMailboxContract(t *testing.T) {
	for _, mapFile := range []string{"", exampleMap, version2Map} {
		t.Run(mapFile, func(t *testing.T) {
			hwtest.RunTransport(t, func(t *testing.T) hwtest.TransportFixture {
				r := newRig(t, mapFile, mem.Switch(8))
				_, mailbox := openMailbox(r)
				return hwtest.TransportFixture{
					Transport: mailbox,
					Address:   hw.Packet{Port: 3, SLID: 1, DLID: 2, PKey: attrs.DefaultPKey},
					Deliver:   func(p hw.Packet) { r.do(func(c *chip.Chip) { c.Deliver(&p) }) },
					Collect:   r.collect,
				}
			})
		})
	}
}

// The chip and the driver share their idea of a map, so only literal bytes show
// that it is the documented one.
func TestBytesInTheWindow(t *testing.T) {
	r := newRig(t, "", mem.Switch(8))
	d := r.open()
	changePort(t, d, 0, func(p *hw.Port) {
		p.LID = 0x1234
		p.LMC = 5
		p.Prefix = 0xfe80000000000a0b
	})
	must(t, d.WriteTable(hw.Table{Kind: hw.Linear}, 1, []byte{1, 2, 3, 4}))
	must(t, d.WriteTable(hw.Table{Kind: hw.SLtoVL, Port: 2, Index: 3}, 0, []byte{1, 2, 3, 4, 5, 6, 7, 8}))

	e := newRig(t, exampleMap, mem.Switch(8))
	d = e.open()
	changePort(t, d, 0, func(p *hw.Port) { p.LID = 0x1234 })
	changePort(t, d, 2, func(p *hw.Port) {
		p.WidthEnabled = attrs.Width1x
		p.SpeedEnabled = attrs.SDR | attrs.DDR
		p.DownDefault = attrs.Sleep
		p.NeighborMTU = attrs.MTU512
		p.OperationalVLs = attrs.VLs4
		p.VLHighLimit = 0xab
		p.EnforceInbound = true
	})
	must(t, d.WriteTable(hw.Table{Kind: hw.VLArbLow, Port: 2}, 0, []byte{1, 2, 3, 4}))
	must(t, d.Control(3, hw.Sleep))
	must(t, d.WriteTable(hw.Table{Kind: hw.Multicast}, 10, []byte{0x01, 0x23}))

	for _, tt := range []struct {
		*rig
		at   int
		want string
	}{
		{rig: r, at: 0x100, want: "0807060504030201"},
		{rig: r, at: 0x10080, want: "34120005"},
		{rig: r, at: 0x10088, want: "0b0a0000000080fe"},
		{rig: r, at: 0x20000, want: "ff01020304ff"},
		{rig: r, at: 0x101018, want: "0102030405060708"},
		{rig: e, at: 0x20, want: "0102030405060708"},
		{rig: e, at: 0x40, want: "12340000"},
		{rig: e, at: 0x1044, want: "00010602" + "0002ab41"},
		{rig: e, at: 0x1060, want: "03040102"},
		{rig: e, at: 0x18c, want: "00000002"},
		{rig: e, at: 0xc0, want: "00000123" + "01020005"},
	} {
		if got := tt.peek(tt.at, len(tt.want)/2); got != tt.want {
			t.Errorf("map %q at %#x: got %s, want %s", tt.Map, tt.at, got, tt.want)
		}
	}
}

func TestUnmappedBitsKeepTheirValue(t *testing.T) {
	r := newRig(t, exampleMap, mem.Switch(8))
	r.poke(0x40, "\x00\x00\xbe\xef")
	changePort(t, r.open(), 0, func(p *hw.Port) { p.LID = 7 })
	if got := r.peek(0x40, 4); got != "0007beef" {
		t.Errorf("the word is %s", got)
	}
}

func TestWhatTheMapLacksIsNotAdvertised(t *testing.T) {
	path := editedExample(t, "\nMulticast =", "\n#", "\nSLtoVL =", "\n#", "\nPKeys =", "\n#", "\nVLArbHigh =", "\n#",
		"SetDescription = true", "LED = true\nFEC = true")
	info := newRig(t, path, mem.Switch(8)).open().Info()
	want := hw.Info{
		Type: attrs.Switch, NumPorts: 8, VendorID: 0x1234, DeviceID: 0x5808, Revision: 1, RespTimeValue: 18,
		GUIDCap: 1, PartitionCap: 1, VLArbLowCap: 8, LinearCap: 1024,
	}
	if info != want {
		t.Errorf("got\n%+v, want\n%+v", info, want)
	}
}

func TestValuesOutsideTheMapAreErrors(t *testing.T) {
	r := newRig(t, exampleMap, mem.Switch(8))
	d := r.open()
	before := port(t, d, 1)
	c := before.PortConfig
	c.SMLID = 9
	c.HOQLife = 3
	c.OperationalVLs = attrs.VLs8
	wantError(t, d.SetPort(1, c), "port.OperationalVLs has no code")
	if port(t, d, 1) != before {
		t.Error("a SetPort that failed changed the port")
	}
	wantError(t, d.SetNode(hw.NodeConfig{LinearTop: 1024}), "node.LinearTop")
	wantError(t, d.Control(0, hw.StartConfiguration), "no code for StartConfiguration")
	wantError(t, d.Control(9, hw.Arm), "no port 9")
	wantError(t, d.WriteTable(hw.Table{Kind: hw.Linear}, 1024, []byte{1}), "no 1 bytes at 1024")
}

func TestUnexplainedCodeStopsOnlyItsPort(t *testing.T) {
	r := newRig(t, exampleWithoutEvents(t), mem.Switch(8))
	r.poke(0x1000, "\x3c\x00\x00\x00")
	r.setLink(2, true)
	d := r.open()
	_, err := d.Port(1)
	wantError(t, err, "port 1: register port.Phys reads 0xf")
	if got := events(d); port(t, d, 2).State != attrs.Init || len(got) != 1 {
		t.Errorf("port 2 is not served, with the events %+v", got)
	}
	must(t, d.Control(1, hw.Disable))
	port(t, d, 1)
}

func receive(t *testing.T, mailbox hw.Transport) hw.Packet {
	t.Helper()
	p := hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)}
	for {
		ok, err := mailbox.Receive(&p)
		must(t, err)
		if ok {
			return p
		}
		select {
		case <-mailbox.Ready():
		case <-time.After(patience):
			t.Fatal("nothing woke the agent")
		}
	}
}

func openMailbox(r *rig) (*regs.Device, hw.Transport) {
	d := r.open()
	mailbox, err := d.Mailbox()
	must(r.TB, err)
	return d, mailbox
}

func TestMailboxCarriesEveryField(t *testing.T) {
	mad := func(size int) attrs.MAD { return bytes.Repeat([]byte{1, 1, 3, 4, 5, 6, 7}, 300)[:size] }
	for name, tt := range map[string]struct {
		mapFile string
		polled  bool
		packet  hw.Packet
	}{
		"largest":    {packet: hw.Packet{MAD: mad(2048), SLID: 0x123456, DLID: 0xffff, PKey: 0x7fff, SL: 17, Port: 8, Local: true}},
		"odd length": {packet: hw.Packet{MAD: mad(37), SLID: 1, DLID: 2, Port: 3}},
		"polled":     {polled: true, packet: hw.Packet{MAD: mad(256), SLID: 1, DLID: 2, Port: 3}},
		"example":    {mapFile: exampleMap, packet: hw.Packet{MAD: mad(256), SLID: 1, DLID: 2, PKey: 0xffff, SL: 4, Port: 3}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, tt.mapFile, mem.Switch(8))
			if tt.polled {
				r.Interrupt = ""
			}
			_, mailbox := openMailbox(r)
			for i := range 5 {
				tt.packet.MAD[0] = byte(i)
				r.do(func(c *chip.Chip) { c.Deliver(&tt.packet) })
			}
			for i := range 5 {
				tt.packet.MAD[0] = byte(i)
				in := receive(t, mailbox)
				must(t, mailbox.Send(&in))
				if out := <-r.sent; !reflect.DeepEqual(in, tt.packet) || !reflect.DeepEqual(out, tt.packet) {
					t.Fatalf("received\n%+v and sent\n%+v, want\n%+v", in, out, tt.packet)
				}
			}
		})
	}
}

func TestPacketInHandOutlivesTheProcess(t *testing.T) {
	r := newRig(t, "", mem.HCA(1))
	r.do(func(c *chip.Chip) {
		c.Deliver(&hw.Packet{MAD: attrs.MAD{1}})
		c.Deliver(&hw.Packet{MAD: attrs.MAD{2}})
	})
	d, mailbox := openMailbox(r)
	receive(t, mailbox)
	d.Close()
	_, mailbox = openMailbox(r)
	first := receive(t, mailbox)
	second := receive(t, mailbox)
	if first.MAD[0] != 1 || second.MAD[0] != 2 {
		t.Errorf("got packets %d and %d, want 1 and 2", first.MAD[0], second.MAD[0])
	}
}

func TestLinkDownWaitsForTheReply(t *testing.T) {
	r := newRig(t, "", mem.HCA(1))
	r.Timeout = 20 * time.Millisecond
	d, mailbox := openMailbox(r)
	r.do(func(*chip.Chip) {
		must(t, mailbox.Send(&hw.Packet{MAD: attrs.MAD{1}, Port: 1}))
		wantError(t, d.Control(1, hw.Disable), "[transmit] registers stay busy")
		if got := r.peek(0x200, 4); got != "00000000" {
			t.Errorf("the command register is %s while the reply waits", got)
		}
	})
	eventually(t, "the command", func() bool { return d.Control(1, hw.Disable) == nil })
	r.do(func(*chip.Chip) {
		if want := []string{"packet", "command 5 on port 1"}; !slices.Equal(r.did[:2], want) {
			t.Errorf("the chip did %q, want %q", r.did, want)
		}
	})
}

// A file cannot play a bit that a written 1 clears, so the test is the chip.
func TestReadyThatIsClearedByWritingOne(t *testing.T) {
	r := newRig(t, exampleMap, mem.Switch(8))
	r.powerOff()
	r.Map = editedExample(t, "Ready = { at = 0x80, bits = 0 }", "Ready = { at = 0x84, bits = 0 }")
	r.poke(0, "\x58\x08")
	r.poke(0x84, "\x00\x00\x00\x31\x45\x00\x00\x00")
	if e, ok := r.open().NextEvent(); !ok || e != (hw.Event{Kind: hw.LinkIntegrity, Port: 5}) || r.peek(0x84, 4) != "00000001" {
		t.Errorf("got %+v, %v, and wrote %s", e, ok, r.peek(0x84, 4))
	}
}

func TestOpenRefusals(t *testing.T) {
	r := newRig(t, exampleMap, mem.Switch(8))
	try := func(change func(*regs.Options), want string) {
		t.Helper()
		o := r.Options
		change(&o)
		_, err := regs.Open(o)
		wantError(t, err, want)
	}
	try(func(o *regs.Options) { o.Map = "" }, "has 0x2000 bytes, but the map's size is 0x800000")
	try(func(o *regs.Options) { o.Map = editedExample(t, "expect = 0x5808", "expect = 0x5809") }, "has the chip ID 0x5808")
	try(func(o *regs.Options) { o.Interrupt = o.Window }, "neither a UIO device nor a named pipe")
	try(func(o *regs.Options) { o.Window += ".none" }, "no such file")
	r.open()
	try(func(o *regs.Options) { o.StateFile += "2" }, "another process serves the window")
	_, err := chip.Create(chip.Options{Window: r.Window, Interrupt: r.Interrupt}, mem.New(r.info, 1))
	wantError(t, err, "another process plays the chip")
}
