package agent_test

import (
	"fmt"
	"testing"

	"github.com/smad/smad/attrs"
)

func TestPortInfoAtPowerOn(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toH1, 0x15, 0), `0000000000000000 fe80000000000000 0000 0000 2660ca4c 0000 0000 01 13 13 02
			72 52 00 47 50 30 00 08 08 05 00 30 0000 0000 0000 08 00 10 00 0000 00 000000 0432 8f 0f`)
		r.is(r.get(toS, 0x15, 2), `0000000000000000 0000000000000000 0000 0000 00000000 0000 0000 01 13 13 02
			72 52 00 47 50 40 00 08 08 05 00 40 0000 0000 0000 00 00 00 00 0000 00 000000 0000 8f 0f`)
		r.has(r.get(toS, 0x15, 0), bytesAt{20: "6460da4c", 32: "74 52", 39: "0000", 50: "01", 60: "1c33"})
		r.has(r.get(toS, 0x15, 4), bytesAt{56: "29", 62: "8f0f"}) // XDR
		r.has(r.get(toS, 0x15, 17), bytesAt{32: "71 22"})
		r.has(r.get(toE, 0x15, 0), bytesAt{32: "72 52"})
		r.has(r.get(toH1, 0x15, 2), bytesAt{28: "01", 35: "47", 62: "0000"}) // its other port, at FDR10
		r.is(r.get(toH2, 0xff90, 0), "00000000 00000001 00000001 00000001")
	})
}

// every field that a manager can write, at some value other than its first.
var everyField = bytesAt{0: "0000000000000000 fec0000000001234 0040 0009", 26: "0102", 29: "02", 33: "01 43 03 37 00 21", 41: "f0 b2 1f", 51: "33 00 9a"}

func TestPortInfoStoresWhatAppliesToThePort(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.has(r.editPort(0, toH1, 1, everyField), bytesAt{8: "fec0000000001234 0040 0009", 26: "0102", 29: "02", 33: "51 43 43 37 30 21", 41: "75 00 10", 51: "33 10 9a"})
		r.has(r.editPort(0, toS, 2, everyField), bytesAt{8: "0000000000000000 0000 0000", 26: "0000", 29: "02", 33: "51 00 43 30 40 21", 41: "05 b2 1f", 51: "00 00 9a"})
		r.has(r.editPort(0, toS, 0, everyField), bytesAt{8: "fec0000000001234 0040 0009", 26: "0102", 29: "13", 33: "52 40 47 57 30 00", 41: "75 00 30", 51: "33 13 00"})
		r.has(r.editPort(0, toR, 1, bytesAt{16: "0001 0001", 42: "b2"}), bytesAt{42: "12"})
		r.has(r.get(toH2, 0x15, 0), bytesAt{16: "0000"})
	})
}

func TestInvalidFieldStaysWhileTheOthersApply(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		for i, bad := range []bytesAt{
			{16: "0000", 34: "02"}, {16: "c000"}, // LID, which takes LMC with it
			{18: "0000", 36: "5f"}, {18: "ffff"}, // MasterSMLID, which takes its SL
			{29: "08"}, {29: "20"}, // widths
			{35: "08"}, {63: "10"}, // speeds
			{33: "03"},             // LinkDownDefaultState
			{36: "00"}, {36: "60"}, // NeighborMTU
			{43: "40"}, // OperationalVLs
			{33: "52"}, // the echo of LinkUp
		} {
			want := r.get(toH1, 0x15, 0)
			want[38] = byte(i + 1) // VLHighLimit
			bad[38] = fmt.Sprintf("%02x", i+1)
			r.is(r.editPort(invalidField, toH1, 0x80000001, bad), fmt.Sprintf("%x", want))
		}
		r.has(r.editPort(invalidField, toS, 17, bytesAt{33: "32", 36: "00"}), bytesAt{33: "32"}) // a Down port can still be disabled
	})
}

func TestEnabledCodes(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		const port = 0x80000004
		r.has(r.editPort(0, toS, port, bytesAt{29: "01", 35: "01", 63: "02"}), bytesAt{29: "01", 35: "41", 56: "29", 63: "02"})
		r.has(r.editPort(0, toS, port, bytesAt{29: "00", 35: "00", 43: "00", 56: "00", 63: "00"}), bytesAt{29: "01", 35: "41", 43: "40", 56: "29", 63: "02"})
		r.has(r.editPort(0, toS, 4, bytesAt{63: "1e"}), bytesAt{63: "02"}) // from a manager that does not know the field
		r.has(r.editPort(0, toS, port, bytesAt{63: "1e"}), bytesAt{56: "28", 63: "1e"})
		r.has(r.editPort(0, toS, port, bytesAt{29: "ff", 35: "0f", 63: "1f"}), bytesAt{29: "13", 35: "47", 56: "29", 63: "0f"})

		r.is(r.set(toS, 0xff90, 3, "00000001 00000000 00000000"), "00000001 00000001 00000000 00000001")
		r.is(r.ask(invalidField, toS, set, 0xff90, 2, unhex("00000000 00000000 00000001")), "")
		r.editPort(0, toS, 3, bytesAt{33: "22"})
		r.waitForState(toS, 3, "2 5")
		r.has(r.get(toH2, 0xff90, 0), bytesAt{15: "00"})
	})
}

// state returns a port's logical and physical state, as two digits.
func state(portInfo []byte) string { return fmt.Sprint(portInfo[32]&15, " ", portInfo[33]>>4) }

func (r *rig) waitForState(to route, port uint32, want string) {
	r.Helper()
	r.eventually("state "+want, func() bool { return state(r.get(to, 0x15, port)) == want })
}

func TestLogicalStates(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		for _, step := range []struct {
			port   uint32
			ask    string // bytes 32 and 33
			status attrs.Status
			want   string
		}{
			{17, "0100", 0, "1 2"}, {17, "0200", invalidField, "1 2"}, {17, "0300", invalidField, "1 2"}, {17, "0400", invalidField, "1 2"},
			{2, "0200", invalidField, "2 5"}, {2, "0400", invalidField, "2 5"}, {2, "0500", invalidField, "2 5"},
			{2, "0320", invalidField, "2 5"}, {2, "0040", invalidField, "2 5"},
			{2, "0300", 0, "3 5"}, {2, "0300", 0, "3 5"}, {2, "0200", invalidField, "3 5"},
			{2, "0400", 0, "4 5"}, {2, "0400", 0, "4 5"}, {2, "0300", invalidField, "4 5"},
		} {
			if got := state(r.editPort(step.status, toS, step.port, bytesAt{32: step.ask})); got != step.want {
				r.Errorf("%+v: the state is %s", step, got)
			}
		}
		r.waitForState(toH1, 0, "2 5") // each end is set apart
		r.has(r.editPort(0, toS, 0, bytesAt{16: "0002 0001", 32: "0130"}), bytesAt{32: "74 52"})
		r.has(r.editPort(0, toE, 0, bytesAt{16: "0005 0001", 32: "0300"}), bytesAt{32: "73 52"})
	})
}

func TestPhysicalStates(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		changed := func(to route) bool { return r.get(to, 0x12, 0)[11]&4 != 0 }
		r.editPort(0, toS, 4, bytesAt{33: "30"})
		r.waitForState(toS, 4, "1 3")
		r.has(r.editPort(0, toS, 4, bytesAt{32: "0100"}), bytesAt{33: "32"}) // Down does not enable it
		if changed(toS) {
			r.Error("a Set latched PortStateChange on its own switch")
		}
		r.editPort(0, toS, 4, bytesAt{33: "10"}) // asleep, but the partner polls
		r.waitForState(toS, 4, "2 5")
		if !changed(toS) || !changed(toE) {
			r.Error("training did not latch PortStateChange on both switches")
		}

		// The reply crosses the link that the Set drops, and settings outlive the drop.
		if got := state(r.editPort(0, toH1, 0, bytesAt{29: "10", 32: "0020"})); got != "1 2" {
			r.Errorf("the reply shows state %s", got)
		}
		r.waitForState(toS, 2, "2 5")
		r.has(r.get(toH1, 0x15, 0), bytesAt{16: "0003", 31: "10"})

		// A bare Down is a bounce, and an end port answers with where it is headed.
		if got := state(r.editPort(0, toH1, 0, bytesAt{29: "01", 32: "0100"})); got != "2 5" {
			r.Errorf("the reply shows state %s", got)
		}
		r.eventually("the link to train at 1x", func() bool { return r.get(toS, 0x15, 2)[31] == 1 })

		// Two ends that sleep never train.
		r.editPort(0, toH2, 0, bytesAt{33: "01"})
		r.editPort(0, toS, 3, bytesAt{33: "10"})
		r.waitForState(toH1, 2, "1 1")
		r.waitForState(toS, 3, "1 1")
	})
}

func TestViolationCountsAndReregister(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.console("Send M 3 pkey=0x8001")
		r.console("Send M 3 qkey=1")
		r.console("Send M 3 qkey=2")
		r.has(r.editPort(0, toH1, 0, bytesAt{44: "0007 0007 0007", 51: "80"}), bytesAt{44: "0000 0001 0002", 51: "80"})
		r.has(r.get(toH1, 0x15, 0), bytesAt{51: "00"})
		r.has(r.editPort(0, toH1, 0, bytesAt{46: "0000"}), bytesAt{46: "0000 0002"})
		r.has(r.editPort(0, toH1, 0, bytesAt{48: "0000"}), bytesAt{46: "0000 0000"})
	})
}
