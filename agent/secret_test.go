package agent_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// These tests are of keys that must stay secret, and of what outlives a key.

func wantNoKey(t *testing.T, what string, data []byte) {
	t.Helper()
	if bytes.Contains(data, unhex(rightKeyBytes)) {
		t.Errorf("%s shows the key: %x", what, data)
	}
}

const otherKey attrs.MKey = 0x2222

// twoTenants returns an adapter whose port 1 has the right key, and port 2 another.
func twoTenants(t *testing.T) *node {
	n := newNode(t, mem.HCA(2))
	n.dev.lock(1, 2, 0)
	n.dev.UpdatePort(2, func(p *hw.Port) { p.MKey = otherKey })
	return n
}

func TestOnePortsKeyStaysOutOfAnothersNotices(t *testing.T) {
	for _, arrival := range []attrs.PortNum{1, 2} {
		n := twoTenants(t)
		n.key = rightKey
		n.port = arrival
		n.wantSilence(n.smp(set, portInfo, 2, nil))
		sent := n.advance(0)
		if len(sent) != 1 || sent[0].Port != 2 || trapNumber(sent[0].MAD) != trapBadMKey {
			t.Fatalf("sent %v", sent)
		}
		wantNoKey(t, "the trap", sent[0].MAD)
		// Not even once port 1 has moved on to another.
		n.dev.UpdatePort(1, func(p *hw.Port) { p.MKey = 0x3333 })
		n.port = 2
		n.key = otherKey
		wantNoKey(t, "the Notice queue", n.get(notice, 0))
	}
}

func TestAKeyThatIsOwedBackStaysOutOfNotices(t *testing.T) {
	n := twoTenants(t)
	n.key = rightKey
	request := n.portEdit(0, bytesAt{atMKey: "00000000000000aa"})
	n.dev.fault = func(call string) error {
		if call != "Port" && n.dev.port(1).MKey != rightKey {
			return errStuck
		}
		return nil
	}
	n.wantReply(busy, request)
	n.port = 2
	n.wantSilence(n.smp(set, ledInfo, 0, nil))
	wantBytes(t, n.advance(0)[0].MAD.Data(), bytesAt{atTrapNumber: "0100", atOfferedKey: hiddenKey})
}

func TestAVendorsKeyStaysOutOfNotices(t *testing.T) {
	n, f := newVendorNode(t, mem.HCA(1))
	n.dev.lock(1, 2, 0)
	f.key = otherKey
	n.key = otherKey
	n.wantSilence(n.smp(set, ledInfo, 0, nil))
	wantBytes(t, n.advance(0)[0].MAD.Data(), bytesAt{atTrapNumber: "0100", atOfferedKey: hiddenKey})
}

func TestAKeyThatBecomesRightLeavesItsNotices(t *testing.T) {
	n := twoTenants(t)
	n.port = 2
	n.key = wrongKey
	n.wantSilence(n.smp(set, ledInfo, 0, nil))
	wantBytes(t, n.advance(0)[0].MAD.Data(), bytesAt{atOfferedKey: wrongKeyBytes})
	n.dev.UpdatePort(1, func(p *hw.Port) { p.MKey = wrongKey })
	wantBytes(t, n.advance(trapInterval)[0].MAD.Data(), bytesAt{atOfferedKey: hiddenKey})
	n.key = otherKey
	wantBytes(t, n.get(notice, 0), bytesAt{atTrapNumber: "0100", atOfferedKey: hiddenKey})
}

func TestOnlyAPortsManagerReadsTheKeysThatWereTried(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	n.dev.lock(1, 0, 0)
	n.key = wrongKey
	n.wantSilence(n.smp(set, ledInfo, 0, nil))
	n.key = rightKey
	wantBytes(t, n.get(notice, 0), bytesAt{atOfferedKey: wrongKeyBytes})
	n.key = 0
	wantBytes(t, n.get(notice, 0), bytesAt{atTrapNumber: "0100", atOfferedKey: hiddenKey})
	n.dev.UpdatePort(1, func(p *hw.Port) { p.MKey = 0 })
	wantBytes(t, n.get(notice, 0), bytesAt{atTrapNumber: "0100", atOfferedKey: hiddenKey})
}

// leaseRunning returns an adapter whose lease of 10 s has just been started.
func leaseRunning(t *testing.T) *node {
	n := newNode(t, mem.HCA(1))
	n.dev.lock(1, 2, 10)
	n.key = wrongKey
	n.wantSilence(n.smp(get, nodeInfo, 0, nil))
	return n
}

func TestLeaseAndViolationsEndWithTheirKey(t *testing.T) {
	for kind, keepsTraps := range map[hw.EventKind]bool{hw.Reset: false, hw.PortReset: false, hw.MKeyChanged: true} {
		n := leaseRunning(t)
		n.dev.lock(1, 2, 600)
		n.dev.Raise(hw.Event{Kind: kind, Port: 1})
		sent := n.advance(time.Minute)
		n.key = rightKey
		wantBytes(t, n.get(portInfo, 0), bytesAt{atProtect: "80", atMKeyViolations: "0000"})
		hasNotice := n.get(notice, 0)[atNoticeCount] != 0
		if hasNotice != keepsTraps || len(sent) > 0 != keepsTraps {
			t.Errorf("event %d: %d traps were sent, and hasNotice is %v", kind, len(sent), hasNotice)
		}
	}
}

func TestAKeyWithNoLeaseNeverFallsToLevel0(t *testing.T) {
	n := leaseRunning(t)
	n.dev.lock(1, 2, 0) // with no event
	n.advance(time.Minute)
	n.wantSilence(n.smp(get, portInfo, 0, nil))
}

func TestAnExpiryThatCannotBeStoredStillShowsTheKey(t *testing.T) {
	n := leaseRunning(t)
	n.dev.failing(errStuck, "SetPort")
	if sent := n.advance(time.Minute); len(sent) < 25 {
		t.Errorf("only %d traps left in a minute", len(sent))
	}
	wantBytes(t, n.get(portInfo, 0), bytesAt{atMKey: rightKeyBytes, atProtect: "80"})
	n.wantSilence(n.smp(set, ledInfo, 0, nil))
	n.dev.fault = nil
	n.advance(time.Second)
	wantBytes(t, n.get(portInfo, 0), bytesAt{atMKey: rightKeyBytes, atProtect: "00"})

	n = leaseRunning(t)
	n.dev.failing(errStuck, "SetPort")
	n.advance(time.Minute)
	n.key = rightKey
	wantBytes(t, n.get(portInfo, 0), bytesAt{atProtect: "80"})
}

var ibIDs = []attrs.ID{
	notice, nodeDescription, nodeInfo, switchInfo, guidInfo, portInfo, pkeyTable, slToVL, vlArbitration, linearTable,
	randomTable, multicastTable, smInfo, vendorDiag, ledInfo, portInfoExtended, mellanoxPortInfo,
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// strangersSMP is well enough formed to get far, and random in all else.
func strangersSMP(r *rand.Rand, info *hw.Info) *hw.Packet {
	method := pick(r, get, get, set, set, trapRepress, attrs.Method(r.Uint32()))
	modifier := pick(r, 0, 0, 1, 2, knowsExtendedSpeeds|2, 0x10001, r.Uint32())
	m := attrs.NewSMP(method, pick(r, ibIDs...), modifier)
	for i := range m.Data() {
		m.Data()[i] = byte(r.Uint32() >> r.IntN(32))
	}
	m.SetMKey(pick(r, 0, rightKey^1<<r.IntN(64)))
	if r.IntN(2) == 0 {
		m.Direct(make([]attrs.PortNum, r.IntN(3))...)
		m.SetHopPointer(uint8(r.IntN(4)))
	}
	p := arriving(m)
	p.Port = 1 + attrs.PortNum(r.IntN(int(info.NumPorts)))
	p.Local = r.IntN(4) == 0
	return p
}

func TestStrangersChangeNothingAndLearnNoKey(t *testing.T) {
	seed := uint64(0)
	for _, info := range []hw.Info{mem.HCA(2), small(mem.Switch(3))} {
		for level := range uint8(4) {
			for _, lease := range []uint16{0, 0, 0, 20, 20, 20} {
				seed++
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					sufferStrangers(t, rand.New(rand.NewPCG(seed, 0)), info, level, lease)
				})
			}
		}
	}
}

func sufferStrangers(t *testing.T, r *rand.Rand, info hw.Info, level uint8, lease uint16) {
	n := newNode(t, info)
	lockAll := func() {
		for port := range info.Ports() {
			n.dev.lock(info.EndPort(port), level, lease)
		}
	}
	lockAll()
	before := snapshot(n.dev.Device)
	for n.now < time.Minute {
		var sent []*hw.Packet
		if p := strangersSMP(r, &info); n.Handle(n.now, p) {
			sent = append(sent, p)
		}
		sent = append(sent, n.advance(time.Duration(r.IntN(100))*time.Millisecond)...)
		if lease != 0 && n.now >= time.Duration(lease)*time.Second {
			continue // the level may have fallen
		}
		if got := n.dev.port(info.FirstPort()).MKeyProtect; got != level {
			t.Fatalf("the protect level is %d at %v", got, n.now)
		}
		for _, p := range sent {
			if level > 0 {
				wantNoKey(t, "a packet", p.MAD)
			}
		}
	}
	for port := range info.Ports() {
		n.dev.UpdatePort(info.EndPort(port), func(p *hw.Port) { p.MKeyProtect = level })
	}
	if snapshot(n.dev.Device) != before {
		t.Error("the device changed")
	}
}
