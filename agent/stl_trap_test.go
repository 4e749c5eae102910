package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// managedSTLSwitch has LID 5, and a manager at LID 9.
func managedSTLSwitch(t *testing.T) *stlNode {
	n := newSTLNode(t, mem.OPASwitch(4))
	n.change(success, 0, bytesAt{stlAtLID: "00000005", stlAtSMLID: "00000009"})
	return n
}

// trap returns the notice of the trap that is due within a second, or nil.
func (n *stlNode) trap() []byte {
	n.Helper()
	n.now += time.Second
	p := arriving(nil)
	if !n.Poll(n.now, p) {
		return nil
	}
	n.has(p.MAD, 0, "80018005 00000000 0000000000000001 0002 0000 00000000 0000000000000000")
	if p.SLID != 5 || p.DLID != 9 || p.PKey != 0x7fff {
		n.Errorf("the trap goes from %d to %d with P_Key %v", p.SLID, p.DLID, p.PKey)
	}
	return p.MAD[32:128]
}

func TestSTLTraps(t *testing.T) {
	gid := attrs.GID{0: 0xff, 15: 1}
	bad := hw.BadPacket{SLID: 7, DLID: 8, SourceQP: 0x10203, DestQP: 1, QKey: 0xabcdef01, PKey: 0x8123, SL: 17}
	noGIDs := strings.Repeat("00", 32)
	for _, c := range []struct {
		event           hw.Event
		header, details string
	}{
		{event: hw.Event{Kind: hw.GIDAdded, GID: gid}, header: "83000002 0040", details: "ff000000000000000000000000000001"},
		{event: hw.Event{Kind: hw.MulticastDeleted, GID: gid}, header: "83000002 0043", details: "ff000000000000000000000000000001"},
		{event: hw.Event{Kind: hw.LinkChanged, Port: 3}, header: "81000002 0080", details: "00000005"},
		{event: hw.Event{Kind: hw.LinkIntegrity, Port: 3}, header: "81000002 0081", details: "00000005 03"},
		{event: hw.Event{Kind: hw.BufferOverrun, Port: 3}, header: "81000002 0082", details: "00000005 03"},
		{event: hw.Event{Kind: hw.FlowWatchdog, Port: 3}, header: "81000002 0083", details: "00000005 03"},
		{event: hw.Event{Kind: hw.ServicesChanged}, header: "84000002 0090", details: "00000005 00400000 0000 0009 0000"},
		{event: hw.Event{Kind: hw.DescriptionChanged}, header: "84000002 0090", details: "00000005 00400000 0000 0009 0001"},
		{event: hw.Event{Kind: hw.DowngradeEnabledChanged}, header: "84000002 0090", details: "00000005 00400000 0000 0009 0008"},
		{event: hw.Event{Kind: hw.SystemImageGUIDChanged}, header: "84000002 0091", details: "0011750100000200 00000005"},
		{event: hw.Event{Kind: hw.BadPKey, Packet: bad}, header: "82000002 0101", details: "00000007 00000008 00008123 88000000" + noGIDs + "00010203 00000001"},
		{event: hw.Event{Kind: hw.BadQKey, Packet: bad}, header: "82000002 0102", details: "00000007 00000008 abcdef01 88000000" + noGIDs + "00010203 00000001"},
		{event: hw.Event{Kind: hw.BadPKey, Port: 3, Packet: bad}, header: "82000002 0103", details: "fc00 8123 00000007 00000008 88000000" + noGIDs + "01020300 00000100"},
		{event: hw.Event{Kind: hw.WidthDowngraded, Port: 3}, header: "84000002 0800", details: "00000005 03"},
	} {
		t.Run(c.header, func(t *testing.T) {
			n := managedSTLSwitch(t)
			n.dev.Raise(c.event)
			details := c.details + strings.Repeat("00", 64-len(unhex(c.details)))
			want := c.header + "0000 00000005 00000000 fe80000000000000 0011750100000200" + details
			n.is(n.trap(), want)

			repress := n.packet(trapRepress, notice, 0, nil)
			repress.MAD.SetTID(1)
			repress.PKey = 0x7fff
			n.Handle(n.now, repress)
			n.is(n.trap(), want) // a limited member cannot repress it
			repress.PKey = 0xffff
			n.Handle(n.now, repress)
			n.is(n.trap(), "")
		})
	}
}

func TestSTLMKey(t *testing.T) {
	n := managedSTLSwitch(t)
	n.change(success, 0, bytesAt{stlAtProtect: "40", stlAtMKey: rightKeyBytes})

	n.key = wrongKey
	n.has(n.get(portInfo, oneUnit), stlAtMKey, hiddenKey)
	n.has(n.get(portInfo, oneUnit|2), stlAtMKey, hiddenKey)
	n.has(n.ask(success, get, aggregate, 1, unhex("0015 001f 01000000")), 8+stlAtMKey, hiddenKey)
	if n.Handle(n.now, n.packet(set, aggregate, 1, unhex("0031 0001 01000001 8000000000000000"))) {
		t.Error("a stranger's Set was answered")
	}
	n.has(n.get(ledInfo, oneUnit|1), 0, "00")
	sent := n.trap()
	n.has(sent, 0, "82000002 0100")
	n.has(sent, 32, "00000009 00000000 02 00 0080 00000001 0000000000000bad")

	n.key = rightKey
	info := n.get(portInfo, oneUnit)
	n.has(info, stlAtMKeyViolations, "0001")
	n.has(info, stlAtMKey, rightKeyBytes)
	n.has(n.change(success, 2, bytesAt{stlAtMKey: wrongKeyBytes}), stlAtMKey, rightKeyBytes)
}
