package agent_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

const stlIdentity = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

func TestSTLSwitchInfo(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(48))
	n.dev.UpdateNode(func(s *hw.Node) { s.PortStateChange = true })
	before := n.get(0x12, 0)
	n.is(before, "0000c000 0000c000 00002000"+strings.Repeat("00", 55)+"04 0000 0020 ff 00 01 01 00 0c 0000 0009 0000 00000000")

	changes := map[int]string{12: "0000bfff f0001fff", 67: "9c", 73: "07", 78: "8a30"}
	reply := n.set(0x12, 0, stlPatch(before, changes))
	changes[67] = "98"
	want := fmt.Sprintf("%x", stlPatch(before, changes))
	n.is(reply, want)
	for _, bad := range []map[int]string{{12: "0000c000"}, {16: "f0002000"}, {16: "0000c000"}, {75: "02"}} {
		n.is(n.ask(0x1c, 2, 0x12, 0, stlPatch(reply, bad)), want)
	}
}

// TestSTLTables writes all ones, and reads the bits that the table has.
func TestSTLTables(t *testing.T) {
	hfi, sw, r := mem.HFI(1), mem.OPASwitch(70), strings.Repeat
	for name, c := range map[string]struct {
		info          hw.Info
		id            uint16
		modifier      uint32
		before, after string
	}{
		"switch P_Keys":     {sw, 0x16, 1<<24 | 3<<16, "80017fffffff" + r("00", 58), r("ff", 64)},
		"SLtoSC":            {hfi, 0x17, 0, stlIdentity, r("1f", 32)},
		"SCtoSL":            {sw, 0x82, 0, stlIdentity, r("1f", 32)},
		"SCtoSC":            {sw, 0x81, 2<<24 | 0x0345, r(stlIdentity, 2), r("1f", 64)},
		"second SCtoSC":     {sw, 0x81, 1<<24 | 1<<20 | 0x0345, stlIdentity, r("1f", 32)},
		"SCtoVLr":           {sw, 0x83, 2 << 24, r(stlIdentity, 2), r("1f", 64)},
		"SCtoVLt":           {hfi, 0x84, 1 << 24, stlIdentity, r("1f", 32)},
		"SCtoVLnt":          {sw, 0x85, 2 << 24, r("00", 32) + stlIdentity, r("00", 32) + r("1f", 32)},
		"low arbitration":   {hfi, 0x18, 1 << 24, r("00", 256), r("1fff", 16) + r("00", 224)},
		"high arbitration":  {sw, 0x18, 2<<24 | 1<<16 | 1, r("00", 512), r(r("1fff", 16)+r("00", 224), 2)},
		"preemption":        {sw, 0x18, 1<<24 | 2<<16 | 1, r("00", 256), r("1fff", 16) + r("00", 224)},
		"preemption matrix": {sw, 0x18, 1<<24 | 3<<16 | 1, r("00", 256), r("ff", 128) + r("00", 128)},
		"buffers":           {sw, 0x8a, 2<<24 | 1, r("00", 272), r("0000"+r("ff", 130)+"00000000", 2)},
		"multicast":         {sw, 0x1b, 2<<24 | 1022, r("00", 128), r("ff", 128)},
		"multicast from 64": {sw, 0x1b, 1<<24 | 1<<22, r("00", 64), r("000000000000007f", 8)},
		"multicast, beyond": {sw, 0x1b, 1<<24 | 3<<22, r("00", 64), r("00", 64)},
		"last port groups":  {sw, 0x89, 1<<24 | 31, r("00", 64), r("ff", 56) + r("00", 8)},
		"LEDs":              {sw, 0x31, 2<<24 | 69, r("00", 16), r("8000000000000000", 2)},
		"port congestion":   {sw, 0x8e, 3 << 24, r("00", 16), r("ff", 12) + "00000000"},
		"HFI congestion":    {hfi, 0x90, 0, r("00", 200), r("ff", 198) + "0000"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newSTLNode(t, c.info)
			n.is(n.get(c.id, c.modifier), c.before)
			n.is(n.set(c.id, c.modifier, bytes.Repeat([]byte{0xff}, len(c.after)/2)), c.after)
			n.is(n.get(c.id, c.modifier), c.after)
		})
	}
}

func TestSTLForwardingByLID(t *testing.T) {
	n, r := newSTLNode(t, mem.OPASwitch(8)), strings.Repeat
	for _, id := range []uint16{0x19, 0x88} {
		n.set(id, 2<<24|1, unhex(r("01", 64)+r("02", 64)))
		n.is(n.get(id, 4<<24), r("ff", 64)+r("01", 64)+r("02", 64)+r("ff", 64))
		n.set(id, 1<<24|1<<18|766, unhex(r("03", 64)))
		n.is(n.get(id, 3<<24|765), r("ff", 64)+r("03", 128))
	}
}

func TestSTLMulticastSharesTheDeviceTables(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(63))
	n.set(0x1b, 1<<24|2, stlPatch(make([]byte, 64), map[int]string{8: "0102030405060708"}))
	for position, want := range []string{"0708", "0506", "0304", "0102"} {
		mask := make([]byte, 2)
		if err := n.dev.ReadTable(hw.Table{Kind: hw.Multicast, Index: uint8(position)}, 2*17, mask); err != nil {
			t.Fatal(err)
		}
		n.is(mask, want)
	}
}

func TestSTLSCtoSCRanges(t *testing.T) {
	r := strings.Repeat
	blocks := unhex(r("01", 32) + r("02", 32))
	for name, c := range map[string]struct {
		id       uint16
		modifier uint32
		data     []byte
		want     string // what SC 0 maps to: a word for each ingress port
	}{
		"egress run":  {0x81, 2<<24 | 0x0202, blocks, "000 012 000"},
		"all egress":  {0x81, 2<<24 | 1<<16 | 0x0202, blocks, "000 011 022"},
		"all ingress": {0x81, 2<<24 | 1<<17 | 0x0201, blocks, "000 120 120"},
		"all of both": {0x81, 1<<24 | 3<<16 | 0x0102, blocks, "011 011 011"},
		"multi-set":   {0x94, 1 << 24, unhex(r("00", 31) + "0b" + r("00", 31) + "f4" + r("07", 32)), "070 000 070"},
	} {
		n := newSTLNode(t, mem.OPASwitch(3))
		n.set(c.id, c.modifier, c.data)
		var got []string
		for in := range uint32(3) {
			maps := n.get(0x81, 3<<24|(in+1)<<8|1)
			got = append(got, fmt.Sprintf("%d%d%d", maps[0], maps[32], maps[64]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %v, want %s", name, got, c.want)
		}
	}
}

func TestSTLTableRules(t *testing.T) {
	n, zeros := newSTLNode(t, mem.HFI(1)), make([]byte, 258)
	n.has(n.ask(0x1c, 2, 0x16, 1<<24, zeros), 0, "8001 7fff 0000")
	n.ask(0x0c, 2, 0x18, 1<<24|3<<16, zeros)
	n.set(0x87, 1<<24|0x200, unhex("00000003 00000000"))
	n.is(n.ask(0x1c, 2, 0x84, 1<<24, zeros), stlIdentity)
	n.is(n.ask(0x1c, 2, 0x85, 1<<24, zeros), stlIdentity)
}

func TestSTLCableInfo(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	module := stlPatch(make([]byte, 256), map[int]string{0: "11", 148: "736d6164"})
	if err := n.dev.WriteTable(hw.Table{Kind: hw.Cable, Port: 3}, 0, module); err != nil {
		t.Fatal(err)
	}
	n.is(n.get(0x32, 148<<19|2<<13|3), "736d61 0000000000")
	n.is(n.get(0x32, 4032<<19|63<<13|3), strings.Repeat("00", 64))
}

func TestSTLCongestion(t *testing.T) {
	sw, hfi, r := newSTLNode(t, mem.OPASwitch(4)), newSTLNode(t, mem.HFI(1)), strings.Repeat
	hfi.is(hfi.get(0x8b, 0), "0000 02 60 00000000")
	sw.is(sw.get(0x8c, 0), "01"+r("00", 1575))

	sw.is(sw.set(0x8d, 0, unhex("00000005"+r("ff", 72))), "00000005"+r("ff", 32)+r("00", 32)+"f0ff 0000 0000 0000 00000000")
	sw.is(sw.set(0x8d, 0, unhex("0000001a"+r("22", 72))), "0000001a"+r("ff", 32)+r("22", 32)+"f0ff 2000 2222 2222 00000000")
	sw.is(sw.set(0x8e, 2<<24|1, unhex("08020003 88020003")), "00000000 88020003")

	hfi.set(0x91, 1<<24|1, unhex("007f"+r("c001", 64)))
	hfi.is(hfi.get(0x91, 2<<24), "007f"+r("0000", 64)+r("c001", 64)+"000000000000")
	hfi.has(hfi.ask(0x1c, 2, 0x91, 1<<24, unhex("0080"+r("c001", 64))), 0, "007f 0000")

	const log = "00 0002 11223344 00000005 aabbcc"
	if err := hfi.dev.WriteTable(hw.Table{Kind: hw.HFICongestionLog, Port: 1}, 1, unhex(log)); err != nil {
		t.Fatal(err)
	}
	hfi.has(hfi.get(0x8f, 0), 0, "02"+log)
	hfi.has(hfi.get(0x8f, 0), 0, "02 00 0000 11223344 00000000 aabbcc")
}
