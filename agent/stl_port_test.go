package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

func TestSTLPortInfoAtLinkUp(t *testing.T) {
	n := newSTLNode(t, mem.HFI(1))
	n.is(n.get(0x15, 1<<24|9), `
		00000000 00008000 00 08 0000 0000 10 10   00000052 04 0c 00 00 10 01 0000 0000 0000
		0000 0000 00000000 00000001 07 00 00 00   0002 0002 0002 000f 000f 0008 000f 000f
		0008 0008 1084 0222 0000 000a 000a 1400   0000 0000 00000000 00000000 00000000
		0000 0000 00088003 00000000 00000000      0000000000000000 fe80000000000000
		4000000000000004 0000000000000000`+strings.Repeat("00", 64)+`
		0011750100000300 00400000 0000 0008       00000000 0880 0000 0000 80 0c 09 07 10 01
		0000 000000000000`)
}

func TestSTLPortInfoStoresWhatIsWritable(t *testing.T) {
	end := map[int]string{
		0: "00123456", 10: "0102 0304", 22: "43 1f 90 05 8001 8010", 36: "00010203 00040506", 47: "71", 56: "000c", 62: "0008",
		72: "0042 000a 0002 14a0 0011 0022 33 44", 87: "55", 92: "80172000", 98: "012c 00088483",
		108: "00000009 0000000000000000 fe80000000001234 7650000000000005",
	}
	external := map[int]string{0: "ffffffff 00008003", 22: "02", 24: "1c", 144: strings.Repeat("e8f1", 16)}
	for port, changes := range map[uint32]map[int]string{0: end, 2: external} {
		n := newSTLNode(t, mem.HFI(1))
		if port != 0 {
			n = newSTLNode(t, mem.OPASwitch(4))
		}
		want := fmt.Sprintf("%x", stlPatch(n.get(0x15, 1<<24|port), changes))
		n.is(n.change(0, port, changes), want)
		n.is(n.get(0x15, 1<<24|port), want)
	}
}

func TestSTLPortInfoIgnoresWhatIsNot(t *testing.T) {
	n := newSTLNode(t, mem.HFI(1))
	want := fmt.Sprintf("%x", n.get(0x15, 1<<24))
	n.is(n.change(0, 0, map[int]string{
		4: "00000000 0909", 14: "0909", 17: "7f", 20: "0500", 25: "00", 30: "0009 0009 0009", 44: "090909",
		48: "0001 0000 0001 0001 0000 0001 0001", 64: "0001 0001 0000 0000", 74: "0000 0000 0000", 135: "00",
		144: strings.Repeat("ff", 98),
	}), want)
}

func TestSTLInvalidFieldLeavesTheOthersInForce(t *testing.T) {
	for name, bad := range map[string]map[int]string{
		"25-bit LID": {0: "01000000"}, "multicast LID": {0: "f0000001"}, "MasterSMLID": {108: "ffffffff"},
		"OperationalVL": {25: "09"}, "speed": {50: "0001"}, "width": {56: "0018"}, "downgrade": {62: "0010"},
		"MTU": {128: "80"}, "packet formats": {76: "0001"}, "CRC": {71: "12"}, "state": {19: "04"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newSTLNode(t, mem.HFI(1))
			want := stlPatch(n.get(0x15, 1<<24), map[int]string{47: "11"})
			bad[47] = "11"
			n.is(n.change(0x1c, 0, bad), fmt.Sprintf("%x", want))
		})
	}
}

func TestSTLPortInfoForManyPorts(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(8))
	n.set(0x15, 1<<24|0x106, stlPatch(n.get(0x15, 1<<24|6), map[int]string{0: "00000042"}))
	all := n.get(0x15, 8<<24|1)
	for i, lid := range []string{"00", "00", "00", "00", "00", "42", "42", "42"} {
		n.has(all, 248*i+3, lid)
		n.has(all, 248*i+239, "01") // where the SMP arrived
	}
}

func TestSTLClearsAndReregister(t *testing.T) {
	n := newSTLNode(t, mem.HFI(1))
	n.dev.UpdatePort(1, func(p *hw.Port) {
		p.PKeyViolations, p.QKeyViolations, p.DownReason, p.NeighborDownReason = 3, 4, 36, 39
	})
	reply := n.change(0, 0, map[int]string{32: "0000", 45: "00", 47: "80"})
	n.has(reply, 32, "0000 0004")
	n.has(reply, 45, "00 27 80")
	n.has(n.change(0, 0, map[int]string{46: "00"}), 45, "00 00 00")
}

func TestSTLPortStates(t *testing.T) {
	for _, c := range []struct {
		from           byte // physical state and state, as on the wire
		marked, normal bool
		ask            byte
		status         uint16
		want           string // the flags, a reserved byte, the states
	}{
		{0x52, false, false, 0x00, 0, "000052"},
		{0x52, false, false, 0x03, 0x1c, "000052"},
		{0x52, true, false, 0x03, 0, "200053"},
		{0x52, true, true, 0x04, 0x1c, "300052"},
		{0x52, false, false, 0x01, 0x1c, "000052"},
		{0x53, true, false, 0x04, 0x1c, "200053"},
		{0x53, true, true, 0x04, 0, "300054"},
		{0x53, true, true, 0x02, 0x1c, "300053"},
		{0x54, true, true, 0x54, 0, "300054"},
		{0x54, true, true, 0x03, 0, "300054"},
		{0x54, true, true, 0x20, 0, "000021"},
		{0x54, true, true, 0x30, 0, "0d0031"},
		{0x54, true, true, 0x24, 0x1c, "300054"},
		{0x54, true, true, 0x90, 0x1c, "300054"},
		{0x21, false, false, 0x01, 0, "000021"},
		{0x21, false, false, 0x02, 0x1c, "000021"},
		{0x31, false, false, 0x20, 0, "000021"},
		{0x91, false, false, 0x20, 0, "000091"},
		{0x91, false, false, 0x30, 0, "0d0031"},
		{0x41, false, false, 0x20, 0x1c, "000041"},
	} {
		t.Run(fmt.Sprintf("%x to %02x", c.from, c.ask), func(t *testing.T) {
			for _, byPortInfo := range []bool{true, false} {
				n := newSTLNode(t, mem.OPASwitch(4))
				n.dev.UpdatePort(2, func(p *hw.Port) {
					p.Phys, p.State = attrs.PhysState(c.from>>4), attrs.PortState(c.from&15)
					p.ConfigurationStarted, p.NeighborNormal = c.marked, c.normal
				})
				if byPortInfo {
					n.has(n.change(c.status, 2, map[int]string{19: fmt.Sprintf("%02x", c.ask)}), 17, c.want)
				} else {
					n.has(n.ask(c.status, 2, 0x87, 1<<24|2, []byte{0, 0, 0, c.ask, 0, 0, 0, 0}), 1, c.want)
				}
				n.Poll(0, n.packet(0, 0, 0, nil))
				n.has(n.get(0x87, 1<<24|2), 1, c.want)
			}
		})
	}
}

func TestSTLConfigurationMark(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(3))
	const marked, unmarked, down = "00200052 00080008", "00000052 00080008", "00000021 00000000"
	n.is(n.get(0x87, 4<<24), unmarked+unmarked+unmarked+down)
	n.is(n.get(0x87, 2<<24|0x202), marked+down)
	n.has(n.set(0x87, 1<<24|0x201, unhex("00000003 00000000")), 0, "00200053")

	// A bounce forgets the mark and the neighbour, and keeps its reason.
	reply := n.change(0, 2, map[int]string{19: "20"})
	n.has(reply, 16, "00000021")
	n.has(reply, 44, "00 27 00")
	n.has(reply, 52, "0000")
	n.has(reply, 208, "0000000000000000")
}

func TestSTLStricterDowngradePolicyBouncesANarrowLink(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	n.has(n.change(0, 2, map[int]string{62: "0000"}), 19, "52")
	n.dev.UpdatePort(2, func(p *hw.Port) { p.RxWidth = attrs.Width3x })
	n.has(n.change(0, 2, map[int]string{62: "000c"}), 62, "000c 0008 0004")
	n.has(n.change(0, 2, map[int]string{62: "0008"}), 19, "21")

	n.dev.UpdatePort(1, func(p *hw.Port) { p.TxWidth = attrs.Width3x })
	n.has(n.change(0, 1, map[int]string{19: "30", 62: "0008"}), 19, "31")
}
