package agent_test

import (
	"bytes"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

func TestDirectedRouteSteps(t *testing.T) {
	// An outcome is the port that the SMP leaves by, or one of these.
	const dropped, answered, passedUp = 255, 254, 253
	hca := mem.HCA(2)
	sw := mem.Switch(8)
	for _, tt := range []struct {
		name               string
		info               hw.Info
		returning, local   bool
		pointer, count     uint8
		next               byte // in both paths
		want, pointerAfter uint8
	}{
		{name: "an adapter starts a path", info: hca, local: true, count: 2, next: 1, want: 1, pointerAfter: 1},
		{name: "but not by its other port", info: hca, local: true, count: 2, next: 2, want: dropped},
		{name: "or for the wire", info: hca, count: 2, next: 1, want: dropped},
		{name: "an adapter does not relay", info: hca, pointer: 1, count: 2, next: 1, want: dropped},
		{name: "not a reply either", info: hca, returning: true, pointer: 2, count: 2, next: 1, want: dropped},
		{name: "a switch relays", info: sw, pointer: 1, count: 3, next: 8, want: 8, pointerAfter: 2},
		{name: "but not past its last port", info: sw, pointer: 1, count: 3, next: 9, want: dropped},
		{name: "or to port 0", info: sw, pointer: 1, count: 3, next: 0, want: dropped},
		{name: "a switch relays a reply", info: sw, returning: true, pointer: 2, count: 3, next: 7, want: 7, pointerAfter: 1},
		{name: "the end answers", info: hca, pointer: 63, count: 63, next: 2, want: answered, pointerAfter: 63},
		{name: "a reply ends at software", info: hca, returning: true, pointer: 1, count: 3, next: 1, want: passedUp},
		{name: "64 hops", info: sw, pointer: 1, count: 64, next: 2, want: dropped},
		{name: "a pointer past the end", info: sw, pointer: 5, count: 3, next: 2, want: dropped},
		{name: "and on the way back", info: sw, returning: true, pointer: 5, count: 3, next: 2, want: dropped},
	} {
		m := attrs.NewSMP(get, nodeInfo, 0).Direct()
		copy(m[atPaths:], bytes.Repeat([]byte{tt.next}, 128))
		m[atHopPointer] = tt.pointer
		m[atHopCount] = tt.count
		if tt.returning {
			copy(m[atMethod:], unhex("81 80"))
		}
		p := &hw.Packet{MAD: m, SLID: attrs.PermissiveLID, DLID: attrs.PermissiveLID, Port: 1, Local: tt.local}
		sent := newNode(t, tt.info).Handle(0, p)
		got := uint8(p.Port)
		switch {
		case !sent:
			got = dropped
		case p.Local:
			got = passedUp
		case !tt.returning && m.Method() == getResp && p.Port == 1:
			got = answered
		}
		if got != tt.want || sent && m[atHopPointer] != tt.pointerAfter {
			t.Errorf("%s: outcome %d with pointer %d, want %d with %d", tt.name, got, m[atHopPointer], tt.want, tt.pointerAfter)
		}
	}
}

func TestMalformedPacketsAreDropped(t *testing.T) {
	n, _ := newVendorNode(t, mem.HCA(1))
	for _, request := range []attrs.MAD{attrs.NewSMP(get, nodeInfo, 0), vendorMAD(get, temperature)} {
		n.wantReply(success, request)
		for name, damage := range map[string]func(*hw.Packet){
			"empty":           func(p *hw.Packet) { p.MAD = nil },
			"short":           func(p *hw.Packet) { p.MAD = p.MAD[:255] },
			"long":            func(p *hw.Packet) { p.MAD = p.MAD[:257] },
			"base version 2":  func(p *hw.Packet) { p.MAD[0] = 2 },
			"Omni-Path's":     func(p *hw.Packet) { p.MAD[0] = 0x80 },
			"permissive SLID": func(p *hw.Packet) { p.SLID = attrs.PermissiveLID },
			"permissive DLID": func(p *hw.Packet) { p.DLID = attrs.PermissiveLID },
			"no such port":    func(p *hw.Packet) { p.Port = 2 },
		} {
			p := arriving(request)
			damage(p)
			if n.Handle(0, p) {
				t.Errorf("%s: %v was not dropped", name, request)
			}
		}
	}
}

func TestRandomForwardingTable(t *testing.T) {
	info := mem.Switch(4)
	info.LinearCap = 0
	info.RandomCap = 17
	info.LIDsPerPort = 4
	n := newNode(t, info)
	wantBytes(t, n.get(switchInfo, 0), bytesAt{0: "0000 0011 2000 0000 00 ff ff 01 0004"})
	wantOnly(t, n.wantReply(success, n.smp(set, randomTable, 1, unhex("0040 a0 03 0050 80 04"))).Data(), "0040 a0 03")
	wantOnly(t, n.get(randomTable, 1), "0040 a0 03")
	n.wantReply(invalidField, n.smp(get, randomTable, 2, nil))
	n.wantReply(unsupported, n.smp(get, linearTable, 0, nil))
}

func TestXDRsEnabledField(t *testing.T) {
	// Byte 56 reads 0x28 with XDR supported, and ends in the field.
	for _, tt := range []struct {
		name           string
		enabled        attrs.Speed
		xdr, extended  string
		status         attrs.Status
		wantXDR, wantE string
	}{
		{name: "7 is all", enabled: attrs.EDR, xdr: "07", extended: "00", wantXDR: "09", wantE: "02"},
		{name: "on, beside an echoed none", xdr: "01", extended: "1e", wantXDR: "09", wantE: "1e"},
		{name: "on, beside a new none", enabled: attrs.EDR, xdr: "01", extended: "1e", wantXDR: "09", wantE: "1e"},
		{name: "an echo of both", enabled: attrs.XDR, xdr: "01", extended: "1e", wantXDR: "09", wantE: "1e"},
		{name: "echoed, beside a new none", enabled: attrs.EDR | attrs.XDR, xdr: "01", extended: "1e", wantXDR: "08", wantE: "1e"},
		{name: "0, beside none", enabled: attrs.XDR, xdr: "00", extended: "1e", wantXDR: "08", wantE: "1e"},
		{name: "0, beside all", xdr: "00", extended: "1f", wantXDR: "09", wantE: "0f"},
		{name: "an unknown speed", enabled: attrs.EDR, xdr: "02", extended: "00", status: invalidField, wantXDR: "08", wantE: "02"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			d := activeDevice(mem.HCA(1))
			d.UpdatePort(1, func(p *hw.Port) {
				p.SpeedSupported |= attrs.XDR
				p.SpeedEnabled = attrs.SDR | tt.enabled
			})
			n := newNodeWith(t, d, agent.Options{})
			request := n.portEdit(knowsExtendedSpeeds, bytesAt{atExtSpeeds2: tt.xdr, atExtEnabled: tt.extended})
			wantBytes(t, n.wantReply(tt.status, request).Data(), bytesAt{atExtSpeeds2: tt.wantXDR, atExtEnabled: tt.wantE})
		})
	}
}

func TestTrapsArePacedAndAnIdleAgentSleeps(t *testing.T) {
	n := newNode(t, mem.Switch(4))
	wantIdle := func() {
		t.Helper()
		if _, wakes := n.NextWake(); wakes || len(n.advance(time.Hour)) > 0 {
			t.Fatal("an idle agent has work")
		}
	}
	wantTrap := func(after time.Duration, number int) {
		t.Helper()
		sent := n.advance(after)
		if len(sent) != 1 || trapNumber(sent[0].MAD) != number || sent[0].DLID != managerLID || sent[0].SLID != firstLID || sent[0].SL != 5 {
			t.Fatalf("want trap %d, got %+v", number, sent)
		}
		n.wantSilence(patch(sent[0].MAD, bytesAt{atMethod: "07"}))
	}
	wantIdle()
	n.dev.Raise(hw.Event{Kind: hw.DescriptionChanged})
	n.dev.Raise(hw.Event{Kind: hw.LinkChanged, Port: 2})
	wantTrap(0, trapLinkState)
	if early := n.advance(trapInterval - 1); len(early) > 0 {
		t.Fatal("two traps in one interval")
	}
	wantTrap(1, trapLocalChange)
	wantIdle()
}

func TestTrap144LeavesWhileBadKeysKeepComing(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	n.dev.lock(1, 2, 0)
	n.dev.Raise(hw.Event{Kind: hw.LinkIntegrity, Port: 1}) // never repressed
	n.dev.Raise(hw.Event{Kind: hw.DescriptionChanged})
	sent := map[int]int{}
	for range 10 {
		n.key++
		n.wantSilence(n.smp(get, nodeInfo, 0, nil))
		for _, p := range n.advance(trapInterval) {
			sent[trapNumber(p.MAD)]++
		}
	}
	if sent[trapLocalChange] == 0 || sent[trapBadMKey] == 0 || sent[trapLinkIntegrity] < 5 {
		t.Errorf("in ten intervals, sent %v", sent)
	}
}

func TestAFailedReadLosesNoTrap(t *testing.T) {
	for _, call := range []string{"Port", "ReadTable"} {
		d := activeDevice(mem.HCA(1))
		d.UpdatePort(1, inState(attrs.Armed))
		n := newNodeWith(t, d, agent.Options{GIDTraps: true})
		d.UpdatePort(1, inState(attrs.Active))
		d.Raise(hw.Event{Kind: hw.LinkActivated, Port: 1})
		d.Raise(hw.Event{Kind: hw.BadPKey, Port: 1, Packet: hw.BadPacket{DLID: 0xc001}})
		n.dev.failing(errStuck, call)
		n.advance(0)
		n.dev.fault = nil
		sent := map[int]bool{}
		for _, p := range n.advance(time.Minute) {
			sent[trapNumber(p.MAD)] = true
		}
		if !sent[trapGIDInService] || !sent[trapBadPKey] {
			t.Errorf("after %s failed, sent %v", call, sent)
		}
	}
}

func TestSuppressedMulticastPKeyTrap(t *testing.T) {
	n := newNode(t, mem.HCA(1))
	n.dev.UpdatePort(1, func(p *hw.Port) { p.MulticastPKeyTrapSuppression = 1 })
	for _, dlid := range []attrs.LID{0xc001, 11} {
		n.dev.Raise(hw.Event{Kind: hw.BadPKey, Port: 1, Packet: hw.BadPacket{DLID: dlid}})
		if sent := len(n.advance(0)) > 0; sent == dlid.IsMulticast() {
			t.Errorf("DLID %#x: trap sent is %v", dlid, sent)
		}
	}
}

func TestHierarchyInfo(t *testing.T) {
	const index = 1 << 8
	newNode(t, mem.Switch(4)).wantReply(unsupported, attrs.NewSMP(get, hierarchyInfo, 2))
	for _, info := range []hw.Info{mem.Switch(4), mem.HCA(2)} {
		info.HierarchyCap = 3
		n := newNode(t, info)
		for offset, block := range map[int]string{0: "0000000000000003 0000 20 00 00000007 00000001", 64: "0000000000000004 0000 10 00 00000002"} {
			if err := n.dev.Device.WriteTable(hw.Table{Kind: hw.Hierarchy, Port: 2}, offset, unhex(block)); err != nil {
				t.Fatal(err)
			}
		}
		wantOnly(t, n.get(hierarchyInfo, 1), "0000000000000000 0200")
		port := uint32(2)
		if info.Type == attrs.CA {
			n.port = 2
			port = 9 // an adapter answers for the arrival port
		} else {
			n.wantReply(invalidField, n.smp(get, hierarchyInfo, 5, nil))
		}
		wantOnly(t, n.get(hierarchyInfo, port), "0000000000000003 0201 20 00 00000007 00000001")
		wantOnly(t, n.get(hierarchyInfo, index|port), "0000000000000004 0201 10 00 00000002")
		n.wantReply(invalidField, n.smp(get, hierarchyInfo, 3*index|port, nil))
		n.wantReply(unsupported, n.smp(set, hierarchyInfo, port, nil))
		if n.get(portInfo, 0)[atCapMask]&0x80 == 0 {
			t.Error("the capability bit is clear")
		}
	}
}
