package agent_test

import (
	"bytes"
	"testing"

	"github.com/smad/smad/attrs"
)

func TestNodeInfo(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toS, nodeInfo, 0), "01 01 02 11 0000000000005100 0000000000005000 0000000000005000 0008 d2f2 000000a1 01 0002c9")
		r.is(r.get(toH2, nodeInfo, 0), "01 01 01 02 0000000000007000 0000000000007000 0000000000007002 0080 d2f2 000000a1 02 000000")
		r.has(r.get(toR, nodeInfo, 0), bytesAt{2: "03"})
		r.has(r.get(route{1, 4, 1}, nodeInfo, 0), bytesAt{20: "0000000000005000", 36: "04"})
	})
}

func TestReplyEchoesTheRequest(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.key = 0x0102030405060708
		reply := r.exchange(r.smp(toH1, get, portInfo, knowsExtendedSpeeds|1, nil))
		r.has(reply, bytesAt{0: "01 81 01 81 8000 00 02", 16: "0015 0000 80000001 0102030405060708 ffff ffff", 128: "000102", 192: "000101"})
	})
}

func TestRefusals(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		for _, tt := range []struct {
			status   attrs.Status
			to       route
			method   attrs.Method
			id       attrs.ID
			modifier uint32
		}{
			{status: unknownMethod, to: toS, method: noSuchMethod, id: nodeInfo},
			{status: unsupported, to: toS, method: get, id: noSuchAttribute},
			{status: unsupported, to: toS, method: set, id: nodeInfo},         // NodeInfo is read-only
			{status: unsupported, to: toH1, method: set, id: nodeDescription}, // and an adapter's description
			{status: unsupported, to: toH1, method: get, id: switchInfo},      // switch attributes
			{status: unsupported, to: toH1, method: get, id: linearTable},
			{status: unsupported, to: toH1, method: get, id: multicastTable},
			{status: unsupported, to: toS, method: get, id: randomTable},     // it has a linear table
			{status: unsupported, to: toS, method: get, id: speedWidthPairs}, // no public layout
			{status: unsupported, to: toS, method: get, id: vendorMADsTable},
			{status: unsupported, to: toS, method: get, id: hierarchyInfo},
			{status: unsupported, to: toS, method: get, id: cableInfo},
			{status: unsupported, to: toH1, method: get, id: smInfo}, // SMInfo, with no manager there
			{status: unsupported, to: toS, method: set, id: vendorDiag},
			{status: invalidField, to: toS, method: get, id: nodeDescription, modifier: 1},
			{status: invalidField, to: toS, method: get, id: nodeInfo, modifier: 1},
			{status: invalidField, to: toS, method: set, id: switchInfo, modifier: 1},
			{status: invalidField, to: toS, method: get, id: guidInfo, modifier: 1},
			{status: invalidField, to: toS, method: get, id: portInfo, modifier: 18},
			{status: invalidField, to: toS, method: get, id: portInfo, modifier: 0x101},
			{status: invalidField, to: toH1, method: set, id: portInfo, modifier: 2}, // its other port
			{status: invalidField, to: toS, method: get, id: pkeyTable, modifier: 1},
			{status: invalidField, to: toS, method: get, id: pkeyTable, modifier: 18 << 16},
			{status: invalidField, to: toS, method: get, id: pkeyTable, modifier: 0x101 << 16},
			{status: invalidField, to: toH1, method: set, id: pkeyTable, modifier: 4},
			{status: invalidField, to: toS, method: get, id: slToVL, modifier: 18},
			{status: invalidField, to: toS, method: set, id: slToVL, modifier: 18 << 8},
			{status: invalidField, to: toS, method: get, id: slToVL, modifier: 0x10000}, // a wildcard
			{status: invalidField, to: toS, method: get, id: vlArbitration, modifier: 0x00001},
			{status: invalidField, to: toS, method: get, id: vlArbitration, modifier: 0x20001}, // past 8 entries
			{status: invalidField, to: toS, method: get, id: vlArbitration, modifier: 0x50001},
			{status: invalidField, to: toS, method: get, id: vlArbitration, modifier: 0x10000}, // base port 0
			{status: invalidField, to: toS, method: set, id: linearTable, modifier: 768},
			{status: invalidField, to: toS, method: get, id: linearTable, modifier: 1 << 26},
			{status: invalidField, to: toS, method: set, id: multicastTable, modifier: 256},
			{status: invalidField, to: toS, method: get, id: vendorDiag, modifier: 1},
			{status: invalidField, to: toS, method: get, id: portInfoExtended, modifier: 18},
			{status: invalidField, to: toS, method: get, id: mellanoxPortInfo, modifier: 18},
		} {
			r.is(r.ask(tt.status, tt.to, tt.method, tt.id, tt.modifier, bytes.Repeat([]byte{1}, 64)), "")
		}
		old := r.smp(toS, get, nodeInfo, 0, nil) // not H: over umad, the kernel answers this
		old.SetClassVersion(2)
		r.has(r.exchange(old), bytesAt{atMethod: "81 8004"})
		for _, method := range []attrs.Method{attrs.MethodSend, trapMethod, attrs.MethodReport, trapRepress, getResp, attrs.MethodReportResp, 0x99} {
			r.dropped(toS, method, nodeInfo, 0)
		}
	})
}

func TestSmallAttributes(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toH1, nodeDescription, 0), "48")
		r.is(r.set(toS, nodeDescription, 0, "6e6577"), "6e6577")
		r.is(r.set(toH1, ledInfo, 0, "ff ff"), "80")
		r.is(r.set(toH1, ledInfo, 0, "7f"), "")
		r.is(r.get(toS, vendorDiag, 0), "")
		r.is(r.get(toS, portInfoExtended, 2), "00000001 0002")
		r.is(r.ask(invalidField, toS, set, portInfoExtended, 2, unhex("00000000 0000 0000 0001")), "00000001 0002")
	})
}

func TestSwitchInfo(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toS, switchInfo, 0), "c000 0000 2000 0000 00 ff ff 05 0000 0020 f0 00 0000")
		r.has(r.get(toE, switchInfo, 0), bytesAt{16: "f8"})
		// Capacities are ignored; a PortStateChange of 0 changes nothing.
		r.is(r.set(toS, switchInfo, 0, "1111 1111 1111 bfff 01 02 03 90 1111 1111 08 00 dfff"), "c000 0000 2000 bfff 01 02 03 95 0000 0020 f0 00 dfff")
		r.has(r.set(toS, switchInfo, 0, "0000 0000 0000 0007 00 00 00 04 0000 0000 00 00 bfff"), bytesAt{6: "0007", 11: "01", 18: "bfff"})
		r.has(r.ask(invalidField, toS, set, switchInfo, 0, unhex("0000 0000 0000 c000 09 00 00 00 0000 0000 00 00 c000")), bytesAt{6: "0007 09", 18: "c000"})
		r.has(r.ask(invalidField, toS, set, switchInfo, 0, unhex("0000 0000 0000 0008 00 00 00 00 0000 0000 00 00 e000")), bytesAt{6: "0008", 18: "c000"})
	})
}

func TestTables(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.set(toH2, guidInfo, 0, "1111111111111111 2222222222222222"), "0000000000007002 2222222222222222")
		r.is(r.get(toH1, guidInfo, 0), "0000000000007001")
		r.is(r.set(toS, guidInfo, 0, "1111111111111111 2222222222222222"), "0000000000005000") // GUIDCap is 1

		r.is(r.get(toH1, pkeyTable, 0), "ffff")
		r.is(r.set(toH1, pkeyTable, 7<<16|3, "8001 0002"), "8001 0002") // an adapter ignores the port
		r.is(r.get(toH2, pkeyTable, 3), "")
		r.is(r.set(toS, pkeyTable, 0, "ffff 0001 0002 0003 0004 0005 0006 0007 0008"), "ffff 0001 0002 0003 0004 0005 0006 0007")
		r.is(r.set(toS, pkeyTable, 17<<16, "8009"), "8009")
		r.is(r.get(toS, pkeyTable, 16<<16), "ffff")

		r.is(r.set(toH1, slToVL, 0x1234, "0123456789abcdef ff"), "0123456789abcdef")
		r.is(r.set(toS, slToVL, 0x0002, "11"), "11")
		r.is(r.ask(success, toS, set, slToVL, 0x2ff03, unhex("22")), "22") // all inputs
		r.is(r.ask(success, toS, set, slToVL, 0x105ff, unhex("33")), "33") // all outputs
		for modifier, want := range map[uint32]string{0x0002: "11", 0x0103: "22", 0x1103: "22", 0x0003: "", 0x0503: "33", 0x0511: "33", 0x0500: "", 0x0104: ""} {
			r.is(r.get(toS, slToVL, modifier), want)
		}
		r.ask(success, toE, set, slToVL, 0x30000, unhex("44"))
		r.is(r.get(toE, slToVL, 0), "44") // an enhanced port 0 is one of "all"

		r.is(r.set(toS, vlArbitration, 0x30002, "f1ff 0202 0303 0404 0505 0606 0707 0808 0909"), "01ff 0202 0303 0404 0505 0606 0707 0808")
		r.is(r.set(toH1, vlArbitration, 0x10009, "0340"), "0340")
		r.is(r.get(toS, vlArbitration, 0x30003), "")

		if lft := r.get(toS, linearTable, 767); !bytes.Equal(lft, bytes.Repeat([]byte{0xff}, 64)) {
			r.Errorf("a fresh block has routes: %x", lft)
		}
		r.is(r.set(toS, linearTable, 767, "00 01 fe ff"), "00 01 fe ff")

		r.is(r.set(toS, multicastTable, 255, "ffff 8001"), "ffff 8001")
		r.is(r.set(toS, multicastTable, 1<<28|255, "ffff 0002"), "0003 0002") // ports 16 and 17
		r.is(r.set(toS, multicastTable, 2<<28|255, "ffff"), "")
		r.is(r.get(toS, multicastTable, 255), "ffff 8001")
	})
}
