package agent_test

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// InfiniBand's congestion control.
const (
	ccClass attrs.Class = 0x21

	classPortInfo   attrs.ID = 0x01
	ccInfo          attrs.ID = 0x11
	ccKeyInfo       attrs.ID = 0x12
	ccLog           attrs.ID = 0x13
	ccSwitchSetting attrs.ID = 0x14
	ccPortSetting   attrs.ID = 0x15
	ccCASetting     attrs.ID = 0x16
	ccControlTable  attrs.ID = 0x17
	ccTimestamp     attrs.ID = 0x18

	atCCLog = 32 // in the MAD; the other attributes are at atData

	// In ClassPortInfo.
	atTrapGID  = 40
	atTrapSL   = 57
	atTrapLID  = 60
	atTrapPKey = 62
	atTrapQP   = 65
)

// trapsToManager is a ClassPortInfo that asks for traps at QP 9 of LID 7, on SL 3.
var trapsToManager = patch(make([]byte, 72), bytesAt{atTrapSL: "30 0000 0007 ffff 00 000009 12345678"})

func withCongestion(info hw.Info) hw.Info {
	info.Features |= hw.CongestionManagement
	info.CongestionTableCap = 2
	return info
}

// cc returns a congestion control request that carries the node's key as its CC_Key.
func (n *node) cc(method attrs.Method, id attrs.ID, modifier uint32, data []byte) attrs.MAD {
	m := generalMAD(ccClass, 2, method, id)
	binary.BigEndian.PutUint32(m[20:], modifier)
	binary.BigEndian.PutUint64(m[24:], uint64(n.key))
	copy(m[atData:], data)
	return m
}

// ccGet fills the request with junk, which must not come back.
func (n *node) ccGet(id attrs.ID, modifier uint32) []byte {
	n.Helper()
	request := n.cc(get, id, modifier, nil)
	copy(request[atCCLog:], junk)
	reply := n.wantReply(success, request)
	if id == ccLog {
		return reply[atCCLog:]
	}
	wantOnly(n, reply[atCCLog:atData], "")
	return reply[atData:]
}

// ccSet also checks that the reply is what a Get then reads.
func (n *node) ccSet(status attrs.Status, id attrs.ID, modifier uint32, data string) []byte {
	n.Helper()
	reply := n.wantReply(status, n.cc(set, id, modifier, unhex(data)))[atData:]
	wantOnly(n, n.ccGet(id, modifier), hex.EncodeToString(reply))
	return reply
}

func TestCongestionCapabilities(t *testing.T) {
	hca := newNode(t, withCongestion(mem.HCA(1)))
	sw := newNode(t, withCongestion(mem.Switch(4)))
	wantOnly(t, hca.ccGet(classPortInfo, 0), "01 02 0003 00000012")
	wantOnly(t, hca.ccGet(ccInfo, 0), "0000 02")
	wantOnly(t, sw.ccGet(ccInfo, 0), "")
	for _, id := range []attrs.ID{ccSwitchSetting, ccPortSetting, noSuchAttribute} {
		hca.wantReply(unsupported, hca.cc(get, id, 0, nil))
	}
	for _, id := range []attrs.ID{ccCASetting, ccControlTable} {
		sw.wantReply(unsupported, sw.cc(get, id, 0, nil)) // a base port 0 sends no flows
	}
	for _, id := range []attrs.ID{ccInfo, ccLog, ccTimestamp} {
		hca.wantReply(unsupported, hca.cc(set, id, 0, nil))
	}
	hca.wantReply(invalidField, hca.cc(get, ccInfo, 1, nil))
	hca.wantReply(badVersion, generalMAD(ccClass, 1, get, ccInfo))

	enhanced := withCongestion(mem.Switch(4))
	enhanced.Features |= hw.EnhancedPort0
	wantOnly(t, newNode(t, enhanced).ccSet(success, ccCASetting, 0, "0001"), "0001")
}

func TestSwitchCongestionTakesWhatItsControlMapPicks(t *testing.T) {
	n := newNode(t, withCongestion(mem.Switch(4)))
	wantOnly(t, n.ccSet(success, ccSwitchSetting, 0, "ffffffe5"+times("ff", 188)), "00000005"+times("ff", 32)+times("00", 32)+"f0ff")
	wantOnly(t, n.ccSet(success, ccSwitchSetting, 0, "0000001a"+times("22", 72)), "0000001a"+times("ff", 32)+times("22", 32)+"f0ff 2000 2222 2222")
}

func TestPortCongestionTakesTheValidElements(t *testing.T) {
	n := newNode(t, withCongestion(mem.Switch(49)))
	wantOnly(t, n.ccSet(success, ccPortSetting, 0, "0f010002 b3040005 c6000000"), "00000000 83040005 c6000000")
	wantOnly(t, n.ccSet(success, ccPortSetting, 0, ""), "00000000 83040005 c6000000")
	wantOnly(t, n.ccSet(success, ccPortSetting, 1, times("81020003", 48)), times("81020003", 2)) // ports 48 and 49
	n.wantReply(invalidField, n.cc(get, ccPortSetting, 2, nil))
	held := make([]byte, 4)
	if err := n.dev.Device.ReadTable(hw.Table{Kind: hw.PortCongestion, Port: 49}, 0, held); err != nil {
		t.Fatal(err)
	}
	wantOnly(t, held, "81020003")
}

func TestCACongestionTakesTheSLsOfItsControlMap(t *testing.T) {
	n := newNode(t, withCongestion(mem.HCA(2)))
	wantOnly(t, n.ccSet(success, ccCASetting, 0, "ffff 0002"+times("1111223344ffffff", 16)), "0001 0002 0000000000000000 1111223344")
	wantOnly(t, n.ccSet(success, ccCASetting, 0, "0000 0001 0005060708"), "0000 0001 0005060708000000 1111223344")
	n.port = 2
	wantOnly(t, n.ccGet(ccCASetting, 0), "")
}

func TestCongestionControlTable(t *testing.T) {
	n := newNode(t, withCongestion(mem.HCA(1)))
	wantOnly(t, n.ccSet(success, ccControlTable, 1, "007f ffff"+times("c001", 70)), "007f 0000"+times("c001", 64))
	wantOnly(t, n.ccGet(ccControlTable, 0), "007f")
	wantOnly(t, n.ccSet(invalidField, ccControlTable, 0, "0080 0000 c002"), "007f")
	for _, block := range []uint32{2, 0x100, 0xffffffff} {
		n.wantReply(invalidField, n.cc(set, ccControlTable, block, nil))
	}
}

func TestCongestionLogAndTimestamp(t *testing.T) {
	for _, tt := range []struct {
		info               hw.Info
		empty              string
		held, first, again string
	}{
		{
			info:  mem.Switch(4),
			empty: "01 00 0000 00000100",
			held:  "00 01 0002 11223344" + times("00", 31) + "04 aabb",
			first: "01 01 0002 11223344" + times("00", 31) + "04 aabb",
			again: "01 01 0000 11223344" + times("00", 32) + "aabb",
		},
		{
			info:  mem.HCA(1),
			empty: "02 00 0000 0000 0000 00000100",
			held:  "00 00 0002 0005 0000 11223344 aabb",
			first: "02 00 0002 0005 0000 11223344 aabb",
			again: "02 00 0000 0000 0000 11223344 aabb",
		},
	} {
		n := newNode(t, withCongestion(tt.info))
		n.now = 0x100 * 1024 * time.Nanosecond
		wantOnly(t, n.ccGet(ccLog, 0), tt.empty)
		wantOnly(t, n.ccGet(ccTimestamp, 0), "00000100")
		if err := n.dev.Device.WriteTable(hw.Table{Kind: hw.CongestionLog, Port: tt.info.FirstPort()}, 0, unhex(tt.held)); err != nil {
			t.Fatal(err)
		}
		wantOnly(t, n.ccGet(ccTimestamp, 0), "11223344")
		wantOnly(t, n.ccGet(ccLog, 0), tt.first)
		wantOnly(t, n.ccGet(ccLog, 0), tt.again)
	}
}

// ccLocked returns an adapter with the right CC_Key and a lease of 10 s, whose traps have an address.
func ccLocked(t *testing.T, protectBit string) *node {
	n := newNode(t, withCongestion(mem.HCA(1)))
	n.key = rightKey
	n.ccSet(success, ccKeyInfo, 0, rightKeyBytes+protectBit+"000a")
	n.ccSet(success, classPortInfo, 0, hex.EncodeToString(trapsToManager))
	n.key = wrongKey
	return n
}

const unprotected, protected = "0000", "8000"

func TestCCKeyGuardsSetsAndWithItsBitGets(t *testing.T) {
	n := ccLocked(t, unprotected)
	n.wantSilence(n.cc(set, ccCASetting, 0, unhex("0001")))
	wantOnly(t, n.ccGet(ccCASetting, 0), "")
	wantOnly(t, n.ccGet(ccKeyInfo, 0), rightKeyBytes+"0000 000a 0001")
	wantBytes(t, n.get(portInfo, 0), bytesAt{atMKeyViolations: "0000"})

	n = ccLocked(t, protected)
	n.wantSilence(n.cc(get, ccKeyInfo, 0, nil))
	n.wantSilence(n.cc(get, noSuchAttribute, 0, nil))
	if dropped := n.reported(agent.Dropped); len(dropped) != 2 || dropped[0].Field != "CC_Key" {
		t.Errorf("the drops are %v", dropped)
	}
	if reply := n.Query(n.now, 1, n.cc(get, ccKeyInfo, 0, nil)); reply == nil || bytes.Contains(reply, unhex(rightKeyBytes)) {
		t.Errorf("the node's own driver got %x", []byte(reply))
	}
	n.key = rightKey
	wantOnly(t, n.ccSet(success, ccKeyInfo, 0, rightKeyBytes+"ffff 000a 0007 ffff"), rightKeyBytes+"8000 000a 0002")
	wantOnly(t, n.ccSet(success, ccKeyInfo, 0, rightKeyBytes+"8000 000a 0000"), rightKeyBytes+"8000 000a 0000")
}

func TestCCKeyLease(t *testing.T) {
	n := ccLocked(t, protected)
	n.wantSilence(n.cc(get, ccInfo, 0, nil))
	n.advance(9 * time.Second)
	n.wantSilence(n.cc(get, ccInfo, 0, nil)) // and does not put the expiry off
	n.advance(time.Second)
	if expired := n.reported(agent.LeaseExpired); len(expired) != 1 || expired[0].String() != "the CC_Key lease of port 1 expired" {
		t.Errorf("the reports are %v", expired)
	}
	wantOnly(t, n.ccGet(ccKeyInfo, 0), rightKeyBytes+"0000 000a 0002")
	n.wantSilence(n.cc(set, ccKeyInfo, 0, nil))

	for name, stop := range map[string]func(*node){
		"the right key": func(n *node) { n.wantReply(success, patch(n.cc(get, ccInfo, 0, nil), bytesAt{24: rightKeyBytes})) },
		"a reset":       func(n *node) { n.dev.Raise(hw.Event{Kind: hw.PortReset, Port: 1}) },
	} {
		n = ccLocked(t, protected)
		n.wantSilence(n.cc(get, ccInfo, 0, nil))
		stop(n)
		n.advance(time.Minute)
		if n.exchange(n.cc(get, ccInfo, 0, nil)) != nil {
			t.Errorf("%s did not stop the lease", name)
		}
	}
}

func TestABadCCKeyIsTrappedUntilRepressed(t *testing.T) {
	const want = "82 000001 0000 000b 0000  0001 02 00 0017 0000 00000005 00000001" + wrongKeyBytes
	n := ccLocked(t, protected)
	n.wantSilence(n.cc(set, ccControlTable, 5, nil))
	sent := n.advance(trapInterval)
	if len(sent) != 2 {
		t.Fatalf("sent %v", sent)
	}
	p := sent[0]
	if p.DLID != 7 || p.SLID != 11 || p.QP != 9 || p.QKey != 0x12345678 || p.PKey != 0xffff || p.SL != 3 {
		t.Errorf("the trap is addressed as %+v", p)
	}
	wantOnly(t, p.MAD[:atData], "01 21 02 05 0000 0000 0000000000000001 0002")
	wantOnly(t, p.MAD[atData:], want)

	n.wantSilence(patch(p.MAD, bytesAt{atMethod: "07", 24: rightKeyBytes}))
	if sent := n.advance(time.Minute); len(sent) > 0 {
		t.Errorf("after the repress, sent %v", sent)
	}
	n.key = rightKey
	wantOnly(t, n.ccGet(notice, 0), strings.Replace(want, "000b 0000", "000b 0001", 1))
	wantOnly(t, n.ccSet(success, notice, 0, "00 000000 0000 0000 0001"), "7f 000000 0000 0000 8000")
	wantOnly(t, n.get(notice, 0), "7f") // the subnet manager's queue is another
}

func TestACCTrapNeedsAnAddressThatWorks(t *testing.T) {
	n := newNode(t, withCongestion(mem.HCA(1)))
	for _, bad := range []bytesAt{{atTrapGID: "fe80"}, {atTrapLID: "c000"}, {atTrapPKey: "8005"}, {atTrapQP: "000000"}} {
		reply := n.ccSet(invalidField, classPortInfo, 0, hex.EncodeToString(patch(trapsToManager, bad)))
		wantOnly(t, reply, "01 02 0003 00000012")
	}
	n.wantReply(success, n.cc(set, ccKeyInfo, 0, unhex(rightKeyBytes)))
	n.wantSilence(n.cc(set, ccKeyInfo, 0, nil))
	if sent := n.advance(time.Minute); len(sent) > 0 {
		t.Errorf("sent %v", sent)
	}
}

func TestOneClasssKeyStaysOutOfTheOthersNotices(t *testing.T) {
	n := ccLocked(t, protected)
	n.dev.UpdatePort(1, func(p *hw.Port) { p.MKey = otherKey })
	n.key = rightKey
	n.wantSilence(n.smp(set, ledInfo, 0, nil))
	n.key = otherKey
	n.wantSilence(n.cc(set, ccKeyInfo, 0, nil))
	sent := n.advance(0)
	if len(sent) != 2 {
		t.Fatalf("sent %v", sent)
	}
	wantBytes(t, sent[0].MAD.Data(), bytesAt{atTrapNumber: "0100", atOfferedKey: hiddenKey})
	wantBytes(t, sent[1].MAD.Data(), bytesAt{atTrapNumber: "0000", atDetails + 16: hiddenKey})
}

func TestACCKeyExpiryThatCannotBeStoredStillShowsTheKey(t *testing.T) {
	n := ccLocked(t, protected)
	n.wantSilence(n.cc(get, ccInfo, 0, nil))
	n.dev.failing(errStuck, "WriteTable")
	n.advance(time.Minute)
	wantBytes(t, n.ccGet(ccKeyInfo, 0), bytesAt{0: rightKeyBytes})
	n.wantSilence(n.cc(set, ccKeyInfo, 0, nil))
}
