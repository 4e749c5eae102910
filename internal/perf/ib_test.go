package perf_test

import (
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

func TestPortCounters(t *testing.T) {
	r := newRig(t, mem.Switch(4), everyKind()...)
	for i, kind := range []hw.CounterKind{
		hw.SymbolErrors, hw.LinkErrorRecovery, hw.LinkDowned, hw.RcvErrors, hw.RcvRemotePhysicalErrors,
		hw.RcvSwitchRelayErrors, hw.XmitDiscards, hw.XmitConstraintErrors, hw.RcvConstraintErrors,
		hw.LocalLinkIntegrityErrors, hw.ExcessiveBufferOverruns, hw.QP1Dropped, hw.VL15Dropped,
		hw.XmitData, hw.RcvData, hw.XmitPkts, hw.RcvPkts, hw.XmitWait,
	} {
		r.count(2, kind, uint64(i+1))
	}
	r.want(r.ib(get, portCounters, "0002"), 0,
		"0002 0000 0001 02 03 0004 0005 0006 0007 08 09 00 ab 000c 000d 0000000e 0000000f 00000010 00000011 00000012")

	// This clears the symbol errors, the overruns, PortRcvPkts and QP1Dropped.
	r.want(r.ib(set, portCounters, "0002 8401"+strings.Repeat("00", 14)+"02"), 0,
		"0002 8401 0000 02 03 0004 0005 0006 0007 08 09 00 a0 0000 000d 0000000e 0000000f 00000010 00000000 00000012")

	// The 64-bit errors share that clear, and the 64-bit traffic counters do not.
	r.count(2, hw.MulticastRcvPkts, 2)
	reply := r.ib(get, extended, "0002")
	r.want(reply, 32, "0000000000000011 0000000000000010 000000000000000f 0000000000000000 0000000000000002")
	r.want(reply, 72, "0000000000000000 0000000000000002")
	r.want(reply, 160, "000000000000000d 0000000000000012 0000000000000000")

	// CounterSelect2 clears PortXmitWait.
	r.want(r.ib(set, extended, "0002 0000 00001000"), 160, "000000000000000d 0000000000000000")
}

func TestNarrowFieldsStopAndPortsAddUp(t *testing.T) {
	r := newRig(t, mem.Switch(4), everyKind()...)
	r.count(1, hw.SymbolErrors, 0x9000)
	r.count(4, hw.SymbolErrors, 0x9000)
	r.count(1, hw.LocalLinkIntegrityErrors, 100)
	r.count(1, hw.XmitData, 1<<40)
	r.chip.Count(1, hw.Counter{Kind: hw.VLXmitFlowCtlUpdateErrors, Index: 1}, 9)
	r.chip.Count(1, hw.Counter{Kind: hw.VLXmitFlowCtlUpdateErrors, Index: 15}, 2)

	reply := r.ib(get, portCounters, "0001")
	r.want(reply, 4, "9000")
	r.want(reply, 19, "f0 0000 0000 ffffffff")
	r.want(r.ib(get, vlUpdateErrors, "0001"), 4, "30000002")
	r.want(r.ib(get, portCounters, "00ff"), 4, "ffff")
	r.want(r.ib(get, extended, "00ff"), 72, "0000000000012000")
	r.ib(set, portCounters, "00ff ffff")
	r.want(r.ib(get, portCounters, "0004"), 4, "0000")
}

func TestWhatADeviceLacksIsRefused(t *testing.T) {
	full := newRig(t, mem.Switch(4), everyKind()...)
	full.want(full.ib(get, classPortInfo, ""), 0, "0101 d300 00000052")

	r := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.XmitData, Bits: 64}, hw.CounterInfo{Kind: hw.VLRcvPkts, Bits: 64, Indexes: 2})
	r.want(r.ib(get, classPortInfo, ""), 0, "0101 0400 00000012")
	r.chip.Count(1, hw.Counter{Kind: hw.VLRcvPkts, Index: 1}, 7)
	r.want(r.ib(get, vlOpPackets, "0001"), 4, "0000 0007 0000")
	r.wantRefusal(get, xmitDataSL, "0001", attrs.StatusUnsupportedAttribute)
	r.wantRefusal(get, extendedSpeeds, "0001", attrs.StatusUnsupportedAttribute)
	r.wantRefusal(get, portStatus, "0001", attrs.StatusUnsupportedAttribute)
	r.wantRefusal(set, classPortInfo, "", attrs.StatusUnsupportedAttribute)
	r.wantRefusal(get, portCounters, "0002", attrs.StatusInvalidField)
	r.wantRefusal(get, portCounters, "00ff", attrs.StatusInvalidField)
	r.wantRefusal(set, samplesControl, sampleRequest("00000000 00000001", "0002"), attrs.StatusInvalidField)

	errorsOnly := newRig(t, mem.HCA(1), hw.CounterInfo{Kind: hw.LinkDowned, Bits: 64})
	errorsOnly.wantRefusal(get, samplesControl, "0001", attrs.StatusUnsupportedAttribute)
}

func TestExtendedSpeedsFollowTheFECMode(t *testing.T) {
	const reedSolomon = 2
	r := newRig(t, mem.HCA(1), everyKind()...)
	r.chip.Count(1, hw.Counter{Kind: hw.LaneFECCorrectableBlocks, Index: 1}, 3)
	r.chip.Count(1, hw.Counter{Kind: hw.LaneRSCorrectedSymbols, Index: 1}, 5)
	r.count(1, hw.RSUncorrectableBlocks, 6)
	r.want(r.ib(get, extendedSpeeds, "0001"), 48, "00000003")
	r.chip.UpdatePort(1, func(p *hw.Port) { p.FECActive = reedSolomon })
	reply := r.ib(get, extendedSpeeds, "0001")
	r.want(reply, 48, "00000005")
	r.want(reply, 144, "00000006")
	r.want(r.ib(set, extendedSpeeds, "0001 0000 00000000 ffffffffffffffff"), 144, "00000000")
}

// sampleRequest is for port 1, with tag 0xbeef.
func sampleRequest(startAndInterval, selects string) string {
	return "0001" + strings.Repeat("00", 26) + startAndInterval + "beef" + selects
}

func TestSampling(t *testing.T) {
	const ticks = 1024 * time.Millisecond // a million of them, at SDR
	r := newRig(t, mem.HCA(1), everyKind()...)
	reply := r.ib(set, samplesControl, sampleRequest("000f4240 001e8480", "0003 0001"))
	r.want(reply, 0, "0001 ff 04 09249249 1249 00 01")
	r.want(reply, 28, "000f4240 001e8480 beef 0003 0001 0000")

	r.count(1, hw.XmitPkts, 100) // before the interval
	r.run(ticks)
	r.count(1, hw.XmitPkts, 7)
	r.count(1, hw.XmitData, 1<<33)
	r.ib(set, extended, "0001 ffff")
	r.want(r.ib(set, samplesControl, sampleRequest("00000000 00000001", "0002")), 28, "000f4240 001e8480")
	r.run(2*ticks - time.Millisecond)
	r.want(r.ib(get, samplesResult, ""), 0, "beef 0002 00000000")

	r.run(time.Millisecond)
	r.count(1, hw.XmitPkts, 100) // after it
	r.want(r.ib(get, samplesResult, ""), 0, "beef 0000 00000007 ffffffff 00000000")
	r.want(r.ib(get, samplesResult64, ""), 0, "beef 0000 80000000 0000000000000007 0000000200000000")
	if _, ok := r.NextWake(); ok {
		t.Error("a finished sample keeps a timer")
	}
}

func TestNoAllocationPerMAD(t *testing.T) {
	for _, info := range []hw.Info{mem.Switch(4), mem.OPASwitch(4)} {
		r := newRig(t, info, everyKind()...)
		r.count(1, hw.XmitData, 5)
		ibRequest := r.unhex("0001 ffff")
		stlRequest := r.unhex(portMask("02") + "000080ff")
		allocations := testing.AllocsPerRun(5, func() {
			for id := range errorInfo + 1 {
				for _, method := range []attrs.Method{get, set} {
					_, _ = r.answer(attrs.VersionIB, method, id, 0, ibRequest)
					_, _ = r.answer(attrs.VersionSTL, method, id, 1<<24, stlRequest)
				}
			}
		})
		if allocations != 0 {
			t.Errorf("%v allocations", allocations)
		}
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add(false, true, uint16(portCounters), uint32(0), []byte{0, 0xff, 0xff, 0xff})
	f.Add(false, true, uint16(samplesControl), uint32(0), []byte{0, 1})
	f.Add(true, false, uint16(dataCounters), uint32(1<<24), append(make([]byte, 31), 2, 0, 0, 0x80, 0xff))
	f.Fuzz(func(t *testing.T, omniPath, isSet bool, id uint16, modifier uint32, data []byte) {
		info, version := mem.Switch(4), uint8(attrs.VersionIB)
		if omniPath {
			info, version = mem.OPASwitch(40), attrs.VersionSTL
		}
		method := get
		if isSet {
			method = set
		}
		r := newRig(t, info, everyKind()...)
		_, _ = r.answer(version, method, attrs.ID(id), modifier, data[:min(len(data), 192)])
		r.run(time.Hour)
		if !r.packet.MAD.Valid() {
			t.Errorf("the reply has %d bytes", len(r.packet.MAD))
		}
	})
}

func BenchmarkPortCountersExtended(b *testing.B) {
	r := newRig(b, mem.Switch(36), everyKind()...)
	request := r.unhex("0001")
	for b.Loop() {
		_, _ = r.answer(attrs.VersionIB, get, extended, 0, request)
	}
}
