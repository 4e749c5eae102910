package agent_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

const stlIdentity = "000102030405060708090a0b0c0d0e0f101112131415161718191a1b1c1d1e1f"

// times repeats hexadecimal bytes.
func times(text string, count int) string { return strings.Repeat(text, count) }

func TestSTLSwitchInfo(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(48))
	n.dev.UpdateNode(func(s *hw.Node) { s.PortStateChange = true })
	before := n.get(switchInfo, 0)
	n.is(before, "0000c000 0000c000 00002000"+times("00", 55)+"04 0000 0020 ff 00 01 01 00 0c 0000 0009 0000 00000000")

	changes := bytesAt{12: "0000bfff f0001fff", 67: "9c", 73: "07", 78: "8a30"}
	reply := n.set(switchInfo, 0, patch(before, changes))
	changes[67] = "98"
	want := fmt.Sprintf("%x", patch(before, changes))
	n.is(reply, want)
	for _, bad := range []bytesAt{{12: "0000c000"}, {16: "f0002000"}, {16: "0000c000"}, {75: "02"}} {
		n.is(n.ask(invalidField, set, switchInfo, 0, patch(reply, bad)), want)
	}
}

// TestSTLTables writes all ones, and reads the bits that the table has.
func TestSTLTables(t *testing.T) {
	hfi := mem.HFI(1)
	sw := mem.OPASwitch(70)
	for name, c := range map[string]struct {
		info          hw.Info
		id            attrs.ID
		modifier      uint32
		before, after string
	}{
		"switch P_Keys":     {info: sw, id: pkeyTable, modifier: oneUnit | 3<<16, before: "80017fffffff" + times("00", 58), after: times("ff", 64)},
		"SLtoSC":            {info: hfi, id: slToSC, before: stlIdentity, after: times("1f", 32)},
		"SCtoSL":            {info: sw, id: scToSL, before: stlIdentity, after: times("1f", 32)},
		"SCtoSC":            {info: sw, id: scToSC, modifier: 2*oneUnit | 0x0345, before: times(stlIdentity, 2), after: times("1f", 64)},
		"second SCtoSC":     {info: sw, id: scToSC, modifier: oneUnit | 1<<20 | 0x0345, before: stlIdentity, after: times("1f", 32)},
		"SCtoVLr":           {info: sw, id: scToVLr, modifier: 2 * oneUnit, before: times(stlIdentity, 2), after: times("1f", 64)},
		"SCtoVLt":           {info: hfi, id: scToVLt, modifier: oneUnit, before: stlIdentity, after: times("1f", 32)},
		"SCtoVLnt":          {info: sw, id: scToVLnt, modifier: 2 * oneUnit, before: times("00", 32) + stlIdentity, after: times("00", 32) + times("1f", 32)},
		"low arbitration":   {info: hfi, id: vlArbitration, modifier: oneUnit, before: times("00", 256), after: times("1fff", 16) + times("00", 224)},
		"high arbitration":  {info: sw, id: vlArbitration, modifier: 2*oneUnit | 1<<16 | 1, before: times("00", 512), after: times(times("1fff", 16)+times("00", 224), 2)},
		"preemption":        {info: sw, id: vlArbitration, modifier: oneUnit | 2<<16 | 1, before: times("00", 256), after: times("1fff", 16) + times("00", 224)},
		"preemption matrix": {info: sw, id: vlArbitration, modifier: oneUnit | 3<<16 | 1, before: times("00", 256), after: times("ff", 128) + times("00", 128)},
		"buffers":           {info: sw, id: bufferControl, modifier: 2*oneUnit | 1, before: times("00", 272), after: times("0000"+times("ff", 130)+"00000000", 2)},
		"multicast":         {info: sw, id: multicastTable, modifier: 2*oneUnit | 1022, before: times("00", 128), after: times("ff", 128)},
		"multicast from 64": {info: sw, id: multicastTable, modifier: oneUnit | 1<<22, before: times("00", 64), after: times("000000000000007f", 8)},
		"multicast, beyond": {info: sw, id: multicastTable, modifier: oneUnit | 3<<22, before: times("00", 64), after: times("00", 64)},
		"last port groups":  {info: sw, id: portGroupTable, modifier: oneUnit | 31, before: times("00", 64), after: times("ff", 56) + times("00", 8)},
		"LEDs":              {info: sw, id: ledInfo, modifier: 2*oneUnit | 69, before: times("00", 16), after: times("8000000000000000", 2)},
		"port congestion":   {info: sw, id: stlPortCongestion, modifier: 3 * oneUnit, before: times("00", 16), after: times("ff", 12) + "00000000"},
		"HFI congestion":    {info: hfi, id: hfiCongestionSetting, before: times("00", 200), after: times("ff", 198) + "0000"},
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
	n := newSTLNode(t, mem.OPASwitch(8))
	for _, id := range []attrs.ID{linearTable, portGroupForwarding} {
		n.set(id, 2*oneUnit|1, unhex(times("01", 64)+times("02", 64)))
		n.is(n.get(id, 4*oneUnit), times("ff", 64)+times("01", 64)+times("02", 64)+times("ff", 64))
		n.set(id, oneUnit|1<<18|766, unhex(times("03", 64)))
		n.is(n.get(id, 3*oneUnit|765), times("ff", 64)+times("03", 128))
	}
}

func TestSTLMulticastSharesTheDeviceTables(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(63))
	n.set(multicastTable, oneUnit|2, patch(make([]byte, 64), bytesAt{8: "0102030405060708"}))
	for position, want := range []string{"0708", "0506", "0304", "0102"} {
		mask := make([]byte, 2)
		if err := n.dev.ReadTable(hw.Table{Kind: hw.Multicast, Index: uint8(position)}, 2*17, mask); err != nil {
			t.Fatal(err)
		}
		n.is(mask, want)
	}
}

func TestSTLSCtoSCRanges(t *testing.T) {
	blocks := unhex(times("01", 32) + times("02", 32))
	for name, c := range map[string]struct {
		id       attrs.ID
		modifier uint32
		data     []byte
		want     string // what SC 0 maps to: a word for each ingress port
	}{
		"egress run":  {id: scToSC, modifier: 2*oneUnit | 0x0202, data: blocks, want: "000 012 000"},
		"all egress":  {id: scToSC, modifier: 2*oneUnit | 1<<16 | 0x0202, data: blocks, want: "000 011 022"},
		"all ingress": {id: scToSC, modifier: 2*oneUnit | 1<<17 | 0x0201, data: blocks, want: "000 120 120"},
		"all of both": {id: scToSC, modifier: oneUnit | 3<<16 | 0x0102, data: blocks, want: "011 011 011"},
		"multi-set":   {id: scToSCMultiSet, modifier: oneUnit, data: unhex(times("00", 31) + "0b" + times("00", 31) + "f4" + times("07", 32)), want: "070 000 070"},
	} {
		n := newSTLNode(t, mem.OPASwitch(3))
		n.set(c.id, c.modifier, c.data)
		var got []string
		for in := range uint32(3) {
			maps := n.get(scToSC, 3*oneUnit|(in+1)<<8|1)
			got = append(got, fmt.Sprintf("%d%d%d", maps[0], maps[32], maps[64]))
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: %v, want %s", name, got, c.want)
		}
	}
}

func TestSTLTableRules(t *testing.T) {
	n := newSTLNode(t, mem.HFI(1))
	zeros := make([]byte, 258)
	n.has(n.ask(invalidField, set, pkeyTable, oneUnit, zeros), 0, "8001 7fff 0000")
	n.ask(unsupported, set, vlArbitration, oneUnit|3<<16, zeros)
	n.set(portStateInfo, oneUnit|0x200, unhex("00000003 00000000"))
	n.is(n.ask(invalidField, set, scToVLt, oneUnit, zeros), stlIdentity)
	n.is(n.ask(invalidField, set, scToVLnt, oneUnit, zeros), stlIdentity)
}

func TestSTLCableInfo(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	module := patch(make([]byte, 256), bytesAt{0: "11", 148: "736d6164"})
	if err := n.dev.Device.WriteTable(hw.Table{Kind: hw.Cable, Port: 3}, 0, module); err != nil {
		t.Fatal(err)
	}
	n.is(n.get(cableInfo, 148<<19|2<<13|3), "736d61 0000000000")
	n.is(n.get(cableInfo, 4032<<19|63<<13|3), times("00", 64))
}

func TestSTLCongestion(t *testing.T) {
	sw := newSTLNode(t, mem.OPASwitch(4))
	hfi := newSTLNode(t, mem.HFI(1))
	hfi.is(hfi.get(stlCongestionInfo, 0), "0000 02 60 00000000")
	sw.is(sw.get(stlSwitchLog, 0), "01"+times("00", 1575))

	sw.is(sw.set(stlSwitchCongestion, 0, unhex("00000005"+times("ff", 72))), "00000005"+times("ff", 32)+times("00", 32)+"f0ff 0000 0000 0000 00000000")
	sw.is(sw.set(stlSwitchCongestion, 0, unhex("0000001a"+times("22", 72))), "0000001a"+times("ff", 32)+times("22", 32)+"f0ff 2000 2222 2222 00000000")
	sw.is(sw.set(stlPortCongestion, 2*oneUnit|1, unhex("08020003 88020003")), "00000000 88020003")

	hfi.set(hfiControlTable, oneUnit|1, unhex("007f"+times("c001", 64)))
	hfi.is(hfi.get(hfiControlTable, 2*oneUnit), "007f"+times("0000", 64)+times("c001", 64)+"000000000000")
	hfi.has(hfi.ask(invalidField, set, hfiControlTable, oneUnit, unhex("0080"+times("c001", 64))), 0, "007f 0000")

	const log = "00 0002 11223344 00000005 aabbcc"
	if err := hfi.dev.WriteTable(hw.Table{Kind: hw.HFICongestionLog, Port: 1}, 1, unhex(log)); err != nil {
		t.Fatal(err)
	}
	hfi.has(hfi.get(hfiLog, 0), 0, "02"+log)
	hfi.has(hfi.get(hfiLog, 0), 0, "02 00 0000 11223344 00000000 aabbcc")
}
