package agent_test

import (
	"bytes"
	"testing"

	"github.com/smad/smad/attrs"
)

const (
	get, set = attrs.MethodGet, attrs.MethodSet

	unsupported  attrs.Status = 0x0c
	invalidField attrs.Status = 0x1c
)

func TestNodeInfo(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toS, 0x11, 0), "01 01 02 11 0000000000005100 0000000000005000 0000000000005000 0008 d2f2 000000a1 01 0002c9")
		r.is(r.get(toH2, 0x11, 0), "01 01 01 02 0000000000007000 0000000000007000 0000000000007002 0080 d2f2 000000a1 02 000000")
		r.has(r.get(toR, 0x11, 0), bytesAt{2: "03"})
		r.has(r.get(route{1, 4, 1}, 0x11, 0), bytesAt{20: "0000000000005000", 36: "04"})
	})
}

func TestReplyEchoesTheRequest(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.key = 0x0102030405060708
		reply := r.exchange(r.smp(toH1, get, 0x15, 0x80000001, nil))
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
			{0x08, toS, 0x04, 0x11, 0},
			{unsupported, toS, get, 0x13, 0},
			{unsupported, toS, set, 0x11, 0},  // NodeInfo is read-only
			{unsupported, toH1, set, 0x10, 0}, // and an adapter's description
			{unsupported, toH1, get, 0x12, 0}, // switch attributes
			{unsupported, toH1, get, 0x19, 0},
			{unsupported, toH1, get, 0x1b, 0},
			{unsupported, toS, get, 0x1a, 0}, // it has a linear table
			{unsupported, toS, get, 0x1c, 0}, // no public layout
			{unsupported, toS, get, 0x1d, 0},
			{unsupported, toS, get, 0x1e, 0},
			{unsupported, toS, get, 0x32, 0},
			{unsupported, toH1, get, 0x20, 0}, // SMInfo, with no manager there
			{unsupported, toS, set, 0x30, 0},
			{invalidField, toS, get, 0x10, 1},
			{invalidField, toS, get, 0x11, 1},
			{invalidField, toS, set, 0x12, 1},
			{invalidField, toS, get, 0x14, 1},
			{invalidField, toS, get, 0x15, 18},
			{invalidField, toS, get, 0x15, 0x101},
			{invalidField, toH1, set, 0x15, 2}, // its other port
			{invalidField, toS, get, 0x16, 1},
			{invalidField, toS, get, 0x16, 18 << 16},
			{invalidField, toS, get, 0x16, 0x101 << 16},
			{invalidField, toH1, set, 0x16, 4},
			{invalidField, toS, get, 0x17, 18},
			{invalidField, toS, set, 0x17, 18 << 8},
			{invalidField, toS, get, 0x17, 0x10000}, // a wildcard
			{invalidField, toS, get, 0x18, 0x00001},
			{invalidField, toS, get, 0x18, 0x20001}, // past 8 entries
			{invalidField, toS, get, 0x18, 0x50001},
			{invalidField, toS, get, 0x18, 0x10000}, // base port 0
			{invalidField, toS, set, 0x19, 768},
			{invalidField, toS, get, 0x19, 1 << 26},
			{invalidField, toS, set, 0x1b, 256},
			{invalidField, toS, get, 0x30, 1},
			{invalidField, toS, get, 0x33, 18},
			{invalidField, toS, get, 0xff90, 18},
		} {
			r.is(r.ask(tt.status, tt.to, tt.method, tt.id, tt.modifier, bytes.Repeat([]byte{1}, 64)), "")
		}
		old := r.smp(toS, get, 0x11, 0, nil) // not H: over umad, the kernel answers this
		old.SetClassVersion(2)
		r.has(r.exchange(old), bytesAt{3: "81 8004"})
		for _, method := range []attrs.Method{0x03, 0x05, 0x06, 0x07, 0x81, 0x86, 0x99} {
			r.dropped(toS, method, 0x11, 0)
		}
	})
}

func TestSmallAttributes(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toH1, 0x10, 0), "48")
		r.is(r.set(toS, 0x10, 0, "6e6577"), "6e6577")
		r.is(r.set(toH1, 0x31, 0, "ff ff"), "80")
		r.is(r.set(toH1, 0x31, 0, "7f"), "")
		r.is(r.get(toS, 0x30, 0), "")
		r.is(r.get(toS, 0x33, 2), "00000001 0002")
		r.is(r.ask(invalidField, toS, set, 0x33, 2, unhex("00000000 0000 0000 0001")), "00000001 0002")
	})
}

func TestSwitchInfo(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toS, 0x12, 0), "c000 0000 2000 0000 00 ff ff 05 0000 0020 f0 00 0000")
		r.has(r.get(toE, 0x12, 0), bytesAt{16: "f8"})
		// Capacities are ignored; a PortStateChange of 0 changes nothing.
		r.is(r.set(toS, 0x12, 0, "1111 1111 1111 bfff 01 02 03 90 1111 1111 08 00 dfff"), "c000 0000 2000 bfff 01 02 03 95 0000 0020 f0 00 dfff")
		r.has(r.set(toS, 0x12, 0, "0000 0000 0000 0007 00 00 00 04 0000 0000 00 00 bfff"), bytesAt{6: "0007", 11: "01", 18: "bfff"})
		r.has(r.ask(invalidField, toS, set, 0x12, 0, unhex("0000 0000 0000 c000 09 00 00 00 0000 0000 00 00 c000")), bytesAt{6: "0007 09", 18: "c000"})
		r.has(r.ask(invalidField, toS, set, 0x12, 0, unhex("0000 0000 0000 0008 00 00 00 00 0000 0000 00 00 e000")), bytesAt{6: "0008", 18: "c000"})
	})
}

func TestTables(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.set(toH2, 0x14, 0, "1111111111111111 2222222222222222"), "0000000000007002 2222222222222222")
		r.is(r.get(toH1, 0x14, 0), "0000000000007001")
		r.is(r.set(toS, 0x14, 0, "1111111111111111 2222222222222222"), "0000000000005000") // GUIDCap is 1

		r.is(r.get(toH1, 0x16, 0), "ffff")
		r.is(r.set(toH1, 0x16, 7<<16|3, "8001 0002"), "8001 0002") // an adapter ignores the port
		r.is(r.get(toH2, 0x16, 3), "")
		r.is(r.set(toS, 0x16, 0, "ffff 0001 0002 0003 0004 0005 0006 0007 0008"), "ffff 0001 0002 0003 0004 0005 0006 0007")
		r.is(r.set(toS, 0x16, 17<<16, "8009"), "8009")
		r.is(r.get(toS, 0x16, 16<<16), "ffff")

		r.is(r.set(toH1, 0x17, 0x1234, "0123456789abcdef ff"), "0123456789abcdef")
		r.is(r.set(toS, 0x17, 0x0002, "11"), "11")
		r.is(r.ask(0, toS, set, 0x17, 0x2ff03, unhex("22")), "22") // all inputs
		r.is(r.ask(0, toS, set, 0x17, 0x105ff, unhex("33")), "33") // all outputs
		for modifier, want := range map[uint32]string{0x0002: "11", 0x0103: "22", 0x1103: "22", 0x0003: "", 0x0503: "33", 0x0511: "33", 0x0500: "", 0x0104: ""} {
			r.is(r.get(toS, 0x17, modifier), want)
		}
		r.ask(0, toE, set, 0x17, 0x30000, unhex("44"))
		r.is(r.get(toE, 0x17, 0), "44") // an enhanced port 0 is one of "all"

		r.is(r.set(toS, 0x18, 0x30002, "f1ff 0202 0303 0404 0505 0606 0707 0808 0909"), "01ff 0202 0303 0404 0505 0606 0707 0808")
		r.is(r.set(toH1, 0x18, 0x10009, "0340"), "0340")
		r.is(r.get(toS, 0x18, 0x30003), "")

		if lft := r.get(toS, 0x19, 767); !bytes.Equal(lft, bytes.Repeat([]byte{0xff}, 64)) {
			r.Errorf("a fresh block has routes: %x", lft)
		}
		r.is(r.set(toS, 0x19, 767, "00 01 fe ff"), "00 01 fe ff")

		r.is(r.set(toS, 0x1b, 255, "ffff 8001"), "ffff 8001")
		r.is(r.set(toS, 0x1b, 1<<28|255, "ffff 0002"), "0003 0002") // ports 16 and 17
		r.is(r.set(toS, 0x1b, 2<<28|255, "ffff"), "")
		r.is(r.get(toS, 0x1b, 255), "ffff 8001")
	})
}
