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
	n.is(n.get(portInfo, oneUnit|9), `
		00000000 00008000 00 08 0000 0000 10 10   00000052 04 0c 00 00 10 01 0000 0000 0000
		0000 0000 00000000 00000001 07 00 00 00   0002 0002 0002 000f 000f 0008 000f 000f
		0008 0008 1084 0222 0000 000a 000a 1400   0000 0000 00000000 00000000 00000000
		0000 0000 00088003 00000000 00000000      0000000000000000 fe80000000000000
		4000000000000004 0000000000000000`+strings.Repeat("00", 64)+`
		0011750100000300 00400000 0000 0008       00000000 0880 0000 0000 80 0c 09 07 10 01
		0000 000000000000`)
}

func TestSTLPortInfoStoresWhatIsWritable(t *testing.T) {
	end := bytesAt{
		0: "00123456", 10: "0102 0304", 22: "43 1f 90 05 8001 8010", 36: "00010203 00040506", 47: "71", 56: "000c", 62: "0008",
		72: "0042 000a 0002 14a0 0011 0022 33 44", 87: "55", 92: "80172000", 98: "012c 00088483",
		108: "00000009 0000000000000000 fe80000000001234 7650000000000005",
	}
	external := bytesAt{0: "ffffffff 00008003", 22: "02", 24: "1c", 144: strings.Repeat("e8f1", 16)}
	for port, changes := range map[uint32]bytesAt{0: end, 2: external} {
		n := newSTLNode(t, mem.HFI(1))
		if port != 0 {
			n = newSTLNode(t, mem.OPASwitch(4))
		}
		want := fmt.Sprintf("%x", patch(n.get(portInfo, oneUnit|port), changes))
		n.is(n.change(success, port, changes), want)
		n.is(n.get(portInfo, oneUnit|port), want)
	}
}

func TestSTLPortInfoIgnoresWhatIsNot(t *testing.T) {
	n := newSTLNode(t, mem.HFI(1))
	want := fmt.Sprintf("%x", n.get(portInfo, oneUnit))
	n.is(n.change(success, 0, bytesAt{
		4: "00000000 0909", 14: "0909", 17: "7f", 20: "0500", 25: "00", 30: "0009 0009 0009", 44: "090909",
		48: "0001 0000 0001 0001 0000 0001 0001", 64: "0001 0001 0000 0000", 74: "0000 0000 0000", 135: "00",
		144: strings.Repeat("ff", 98),
	}), want)
}

func TestSTLInvalidFieldLeavesTheOthersInForce(t *testing.T) {
	for name, bad := range map[string]bytesAt{
		"25-bit LID": {0: "01000000"}, "multicast LID": {0: "f0000001"}, "MasterSMLID": {108: "ffffffff"},
		"OperationalVL": {25: "09"}, "speed": {50: "0001"}, "width": {56: "0018"}, "downgrade": {62: "0010"},
		"MTU": {128: "80"}, "packet formats": {76: "0001"}, "CRC": {71: "12"}, "state": {19: "04"},
	} {
		t.Run(name, func(t *testing.T) {
			n := newSTLNode(t, mem.HFI(1))
			want := patch(n.get(portInfo, oneUnit), bytesAt{stlAtSubnetTimeout: "11"})
			bad[stlAtSubnetTimeout] = "11"
			n.is(n.change(invalidField, 0, bad), fmt.Sprintf("%x", want))
		})
	}
}

func TestSTLPortInfoForManyPorts(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(8))
	n.set(portInfo, oneUnit|0x106, patch(n.get(portInfo, oneUnit|6), bytesAt{stlAtLID: "00000042"}))
	all := n.get(portInfo, 8*oneUnit|1)
	for i, lid := range []string{"00", "00", "00", "00", "00", "42", "42", "42"} {
		n.has(all, 248*i+3, lid)
		n.has(all, 248*i+239, "01") // where the SMP arrived
	}
}

func TestSTLClearsAndReregister(t *testing.T) {
	n := newSTLNode(t, mem.HFI(1))
	n.dev.UpdatePort(1, func(p *hw.Port) {
		p.PKeyViolations = 3
		p.QKeyViolations = 4
		p.DownReason = 36
		p.NeighborDownReason = 39
	})
	reply := n.change(success, 0, bytesAt{stlAtPKeyViolations: "0000", stlAtDownReason: "00", stlAtSubnetTimeout: "80"})
	n.has(reply, stlAtPKeyViolations, "0000 0004")
	n.has(reply, stlAtDownReason, "00 27 80")
	n.has(n.change(success, 0, bytesAt{46: "00"}), stlAtDownReason, "00 00 00")
}

func TestSTLPortStates(t *testing.T) {
	for _, c := range []struct {
		from           byte // physical state and state, as on the wire
		marked, normal bool
		ask            byte
		status         attrs.Status
		want           string // the flags, a reserved byte, the states
	}{
		{from: 0x52, ask: 0x00, want: "000052"},
		{from: 0x52, ask: 0x03, status: invalidField, want: "000052"},
		{from: 0x52, marked: true, ask: 0x03, want: "200053"},
		{from: 0x52, marked: true, normal: true, ask: 0x04, status: invalidField, want: "300052"},
		{from: 0x52, ask: 0x01, status: invalidField, want: "000052"},
		{from: 0x53, marked: true, ask: 0x04, status: invalidField, want: "200053"},
		{from: 0x53, marked: true, normal: true, ask: 0x04, want: "300054"},
		{from: 0x53, marked: true, normal: true, ask: 0x02, status: invalidField, want: "300053"},
		{from: 0x54, marked: true, normal: true, ask: 0x54, want: "300054"},
		{from: 0x54, marked: true, normal: true, ask: 0x03, want: "300054"},
		{from: 0x54, marked: true, normal: true, ask: 0x20, want: "000021"},
		{from: 0x54, marked: true, normal: true, ask: 0x30, want: "0d0031"},
		{from: 0x54, marked: true, normal: true, ask: 0x24, status: invalidField, want: "300054"},
		{from: 0x54, marked: true, normal: true, ask: 0x90, status: invalidField, want: "300054"},
		{from: 0x21, ask: 0x01, want: "000021"},
		{from: 0x21, ask: 0x02, status: invalidField, want: "000021"},
		{from: 0x31, ask: 0x20, want: "000021"},
		{from: 0x91, ask: 0x20, want: "000091"},
		{from: 0x91, ask: 0x30, want: "0d0031"},
		{from: 0x41, ask: 0x20, status: invalidField, want: "000041"},
	} {
		t.Run(fmt.Sprintf("%x to %02x", c.from, c.ask), func(t *testing.T) {
			for _, byPortInfo := range []bool{true, false} {
				n := newSTLNode(t, mem.OPASwitch(4))
				n.dev.UpdatePort(2, func(p *hw.Port) {
					p.Phys = attrs.PhysState(c.from >> 4)
					p.State = attrs.PortState(c.from & 15)
					p.ConfigurationStarted = c.marked
					p.NeighborNormal = c.normal
				})
				if byPortInfo {
					n.has(n.change(c.status, 2, bytesAt{stlAtStates: fmt.Sprintf("%02x", c.ask)}), 17, c.want)
				} else {
					n.has(n.ask(c.status, set, portStateInfo, oneUnit|2, []byte{0, 0, 0, c.ask, 0, 0, 0, 0}), 1, c.want)
				}
				n.Poll(0, arriving(nil))
				n.has(n.get(portStateInfo, oneUnit|2), 1, c.want)
			}
		})
	}
}

func TestSTLConfigurationMark(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(3))
	const (
		marked   = "00200052 00080008"
		unmarked = "00000052 00080008"
		down     = "00000021 00000000"
	)
	n.is(n.get(portStateInfo, 4*oneUnit), unmarked+unmarked+unmarked+down)
	n.is(n.get(portStateInfo, 2*oneUnit|0x202), marked+down)
	n.has(n.set(portStateInfo, oneUnit|0x201, unhex("00000003 00000000")), 0, "00200053")

	// A bounce forgets the mark and the neighbour, and keeps its reason.
	reply := n.change(success, 2, bytesAt{stlAtStates: "20"})
	n.has(reply, 16, "00000021")
	n.has(reply, 44, "00 27 00")
	n.has(reply, 52, "0000")
	n.has(reply, 208, "0000000000000000")
}

func TestSTLStricterDowngradePolicyBouncesANarrowLink(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	n.has(n.change(success, 2, bytesAt{stlAtDowngrade: "0000"}), stlAtStates, "52")
	n.dev.UpdatePort(2, func(p *hw.Port) { p.RxWidth = attrs.Width3x })
	n.has(n.change(success, 2, bytesAt{stlAtDowngrade: "000c"}), stlAtDowngrade, "000c 0008 0004")
	n.has(n.change(success, 2, bytesAt{stlAtDowngrade: "0008"}), stlAtStates, "21")

	n.dev.UpdatePort(1, func(p *hw.Port) { p.TxWidth = attrs.Width3x })
	n.has(n.change(success, 1, bytesAt{stlAtStates: "30", stlAtDowngrade: "0008"}), stlAtStates, "31")
}

func TestSTLNarrowLinkStillChecksTheNewState(t *testing.T) {
	n := newSTLNode(t, mem.OPASwitch(4))
	n.dev.UpdatePort(2, func(p *hw.Port) { p.RxWidth = attrs.Width3x })
	const initToActive = "04"
	n.has(n.change(invalidField, 2, bytesAt{stlAtStates: initToActive, stlAtDowngrade: "0008"}), stlAtStates, "21")
}
