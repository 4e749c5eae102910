package perf_test

import (
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// portMask pads a mask of ports to its 32 bytes.
func portMask(low string) string { return strings.Repeat("0", 64-len(low)) + low }

func newOPARig(t *testing.T) *rig {
	r := newRig(t, mem.OPASwitch(48), everyKind()...)
	r.chip.UpdatePort(3, func(p *hw.Port) { p.State = attrs.Active })
	r.count(3, hw.XmitData, 0x11)
	r.count(3, hw.MarkFECN, 0x12)
	r.count(3, hw.LocalLinkIntegrityErrors, 0x600)
	r.count(3, hw.LinkDowned, 2)
	r.count(3, hw.UncorrectableErrors, 0x300)
	r.chip.Count(3, hw.Counter{Kind: hw.VLXmitData, Index: 15}, 0x13)
	r.chip.Count(3, hw.Counter{Kind: hw.VLXmitDiscards, Index: 15}, 0x14)
	return r
}

func (r *rig) wantLength(reply []byte, want int) {
	r.Helper()
	if len(reply) != want {
		r.Fatalf("the reply has %d bytes, want %d", len(reply), want)
	}
}

func TestPortStatus(t *testing.T) {
	const vls0and15 = "03000000 00008001"
	r := newOPARig(t)
	reply := r.stl(get, portStatus, 1, vls0and15)
	r.wantLength(reply, 216+2*112)
	r.want(reply, 0, vls0and15+"0000000000000011")
	r.want(reply, 120, "0000000000000012")
	r.want(reply, 200, "00000000 00000002 ff 05")
	r.want(reply, 328, "0000000000000013")
	r.want(reply, 432, "0000000000000014")

	// This clears PortXmitData, with its VLs, and LinkDowned.
	r.stl(set, clearPortStatus, 1, portMask("08")+"80000040")
	reply = r.stl(get, portStatus, 1, vls0and15)
	r.want(reply, 8, "0000000000000000")
	r.want(reply, 200, "00000000 00000000 ff 05")
	r.want(reply, 328, "0000000000000000")
	r.want(reply, 432, "0000000000000014")
}

func TestCountersOfManyPorts(t *testing.T) {
	const vl15 = "00008000"
	ports2and3 := portMask("0c")
	r := newOPARig(t)

	reply := r.stl(get, dataCounters, 2, ports2and3+vl15+"00000010")
	r.wantLength(reply, 40+2*240)
	r.want(reply, 40, "02000000 00000000")
	r.want(reply, 280, "03000000 00000005 0000000000000011")
	r.want(reply, 408, "0000000000000104 0000000000000013") // 0x600>>9 + 2 + 0xff, and VL 15

	reply = r.stl(get, errorCounters, 2, ports2and3+vl15)
	r.wantLength(reply, 40+2*104)
	r.want(reply, 144, "03")
	r.want(reply, 224, "00000000 00000002 ff00000000000000 0000000000000014")

	reply = r.stl(get, errorInfo, 2, ports2and3)
	r.wantLength(reply, 40+2*72)
	r.want(reply, 112, "03")
}

func TestOmniPathRefusals(t *testing.T) {
	const (
		tooLarge     attrs.Status = 0x0100
		inconsistent attrs.Status = 0x0200
	)
	r := newOPARig(t)
	for _, c := range []struct {
		id    attrs.ID
		ports uint32
		data  string
		want  attrs.Status
	}{
		{id: portStatus, ports: 1, data: "31", want: attrs.StatusInvalidField},
		{id: portStatus, ports: 1, data: "01000000 ffffffff", want: tooLarge},
		{id: dataCounters, ports: 16, data: portMask("ffff"), want: tooLarge},
		{id: dataCounters, ports: 1, data: portMask("06"), want: inconsistent},
		{id: errorCounters, ports: 0, data: "", want: attrs.StatusInvalidField},
		{id: clearPortStatus, ports: 1, data: portMask("02"), want: attrs.StatusUnsupportedAttribute},
	} {
		reply, err := r.answer(attrs.VersionSTL, get, c.id, c.ports<<24, r.unhex(c.data))
		r.wantStatus(err, c.want)
		r.wantLength(reply, 0)
	}
}

func TestInfiniBandGetsOnOmniPath(t *testing.T) {
	r := newOPARig(t)
	r.want(r.ib(get, classPortInfo, ""), 0, "0101 0200")
	r.want(r.ib(get, portCounters, "0003"), 7, "02")
	r.want(r.ib(get, extended, "0003"), 8, "0000000000000011")
	r.wantRefusal(set, portCounters, "0003 ffff", attrs.StatusUnsupportedAttribute)
	r.wantRefusal(get, xmitDataSL, "0003", attrs.StatusUnsupportedAttribute)

	r.stl(set, clearPortStatus, 1, portMask("08")+"ffffffff")
	r.want(r.ib(get, portCounters, "0003"), 24, "00000000")
}
