package agent_test

import (
	"bytes"
	"testing"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// These tests are of the rules of QP 1, with a vendor's class to answer.

func (n *node) wantPassedUp(p *hw.Packet) {
	n.Helper()
	before := bytes.Clone(p.MAD)
	if !n.Handle(n.now, p) || !p.Local || !bytes.Equal(p.MAD, before) {
		n.Errorf("%v did not reach local software as it was: %+v", attrs.MAD(before), p)
	}
}

func TestAReplyOnQP1GoesBackInItsPartition(t *testing.T) {
	n, _ := newVendorNode(t, mem.HCA(1))
	n.wantReply(success, n.smp(set, pkeyTable, 3, unhex("8005 0006")))
	for offered, want := range map[attrs.PKey]attrs.PKey{0xffff: 0xffff, 0x7fff: 0xffff, 0x0005: 0x8005, 0x8006: 0x0006} {
		p := arriving(vendorMAD(get, temperature))
		p.PKey = offered
		p.QP = 77
		p.SL = 3
		answered := n.Handle(0, p)
		if !answered || p.Local || p.PKey != want || p.QP != 77 || p.SL != 3 || p.DLID != managerLID || p.SLID != firstLID {
			t.Errorf("P_Key %v: answered is %v, with %+v", offered, answered, p)
		}
	}
}

func TestQP1DropsABadKey(t *testing.T) {
	for _, tt := range []struct {
		pkey       attrs.PKey
		qkey       attrs.QKey
		violations string
		notice     string
	}{
		{pkey: 0x8009, qkey: 0x80010000, violations: "0001 0000", notice: "0101 000b 0000 0000 0001 000a 00008009 00 000001 00 000001"},
		{pkey: 0x0006, qkey: 0x80010000, violations: "0001 0000", notice: "0101 000b 0000 0000 0001 000a 00000006"}, // both are limited
		{pkey: 0x8000, qkey: 0x80010000, violations: "0001 0000", notice: "0101"},                                   // an empty entry
		{pkey: 0xffff, qkey: 0x80010001, violations: "0000 0001", notice: "0102 000b 0000 0000 0001 000a 80010001"},
	} {
		n, _ := newVendorNode(t, mem.HCA(1))
		n.wantReply(success, n.smp(set, pkeyTable, 3, unhex("0006")))
		p := arriving(vendorMAD(get, temperature))
		p.PKey = tt.pkey
		p.QKey = tt.qkey
		if n.Handle(n.now, p) || len(n.reported(agent.Dropped)) != 1 {
			t.Fatalf("%+v was not dropped", tt)
		}
		wantBytes(t, n.advance(0)[0].MAD.Data(), bytesAt{atTrapNumber: tt.notice})
		wantBytes(t, n.get(portInfo, 0), bytesAt{atPKeyViolations: tt.violations})
		cleared := n.wantReply(success, n.portEdit(0, bytesAt{atPKeyViolations: "0000 0000"}))
		wantBytes(t, cleared.Data(), bytesAt{atPKeyViolations: "0000 0000"})
	}
}

func TestQP1NeedsAnActivePortButForItsOwnSoftware(t *testing.T) {
	for _, state := range []attrs.PortState{attrs.Down, attrs.Init, attrs.Armed} {
		n, _ := newVendorNode(t, mem.HCA(1))
		n.dev.UpdatePort(1, inState(state))
		n.wantSilence(vendorMAD(get, temperature))
		p := arriving(vendorMAD(get, temperature))
		p.Local = true
		if !n.Handle(0, p) || !p.Local || p.MAD.Method() != getResp {
			t.Errorf("in %v, local software got %+v", state, p)
		}
	}
}

func TestWhatTheAgentDoesNotServeIsForSoftware(t *testing.T) {
	const subnetAdministration, congestion = 0x03, 0x21
	n, _ := newVendorNode(t, mem.Switch(2))
	for _, m := range []attrs.MAD{
		generalMAD(subnetAdministration, 2, get, 0x35),
		generalMAD(congestion, 2, get, 0x11), // this device has none
		vendorMAD(getResp, temperature),
		vendorMAD(trapMethod, notice),
		vendorMAD(trapRepress, notice),
		vendorMAD(attrs.MethodSend, temperature),
	} {
		n.wantPassedUp(arriving(m))
		// A kernel has offered it there already.
		p := arriving(m)
		p.HopsDone = true
		if n.Handle(0, p) {
			t.Errorf("%v went back to the kernel", m)
		}
	}
}

func TestTheKernelsChecksAreNotRepeated(t *testing.T) {
	n, _ := newVendorNode(t, mem.HCA(1))
	n.wantReply(success, n.smp(set, pkeyTable, 0, unhex("8001")))
	p := arriving(vendorMAD(get, temperature))
	p.HopsDone = true
	if !n.Handle(0, p) || p.MAD.Method() != getResp {
		t.Errorf("got %+v", p)
	}
}
