package agent_test

import (
	"fmt"
	"testing"

	"github.com/smad/smad/attrs"
)

func TestPortInfoAtPowerOn(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.is(r.get(toH1, portInfo, 0), `0000000000000000 fe80000000000000 0000 0000 2660ca4c 0000 0000 01 13 13 02
			72 52 00 47 50 30 00 08 08 05 00 30 0000 0000 0000 08 00 10 00 0000 00 000000 0432 8f 0f`)
		r.is(r.get(toS, portInfo, 2), `0000000000000000 0000000000000000 0000 0000 00000000 0000 0000 01 13 13 02
			72 52 00 47 50 40 00 08 08 05 00 40 0000 0000 0000 00 00 00 00 0000 00 000000 0000 8f 0f`)
		r.has(r.get(toS, portInfo, 0), bytesAt{atCapMask: "6460da4c", atState: "74 52", atArbitrationCap: "0000", atGUIDCap: "01", atCapMask2: "1c33"})
		r.has(r.get(toS, portInfo, 4), bytesAt{atExtSpeeds2: "29", atExtSpeedActive: "8f0f"}) // XDR
		r.has(r.get(toS, portInfo, 17), bytesAt{atState: "71 22"})
		r.has(r.get(toE, portInfo, 0), bytesAt{atState: "72 52"})
		r.has(r.get(toH1, portInfo, 2), bytesAt{atLocalPort: "01", atSpeedEnabled: "47", atExtSpeedActive: "0000"}) // its other port, at FDR10
		r.is(r.get(toH2, mellanoxPortInfo, 0), "00000000 00000001 00000001 00000001")
	})
}

// every field that a manager can write, at some value other than its first.
var everyField = bytesAt{atMKey: "0000000000000000 fec0000000001234 0040 0009", atLease: "0102", atWidthEnabled: "02", atPhysState: "01 43 03 37 00 21", atInitTypeReply: "f0 b2 1f", atSubnetTimeout: "33 00 9a"}

func TestPortInfoStoresWhatAppliesToThePort(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.has(r.editPort(success, toH1, 1, everyField), bytesAt{atPrefix: "fec0000000001234 0040 0009", atLease: "0102", atWidthEnabled: "02", atPhysState: "51 43 43 37 30 21", atInitTypeReply: "75 00 10", atSubnetTimeout: "33 10 9a"})
		r.has(r.editPort(success, toS, 2, everyField), bytesAt{atPrefix: "0000000000000000 0000 0000", atLease: "0000", atWidthEnabled: "02", atPhysState: "51 00 43 30 40 21", atInitTypeReply: "05 b2 1f", atSubnetTimeout: "00 00 9a"})
		r.has(r.editPort(success, toS, 0, everyField), bytesAt{atPrefix: "fec0000000001234 0040 0009", atLease: "0102", atWidthEnabled: "13", atPhysState: "52 40 47 57 30 00", atInitTypeReply: "75 00 30", atSubnetTimeout: "33 13 00"})
		r.has(r.editPort(success, toR, 1, bytesAt{atLID: "0001 0001", atHOQLife: "b2"}), bytesAt{atHOQLife: "12"})
		r.has(r.get(toH2, portInfo, 0), bytesAt{atLID: "0000"})
	})
}

func TestInvalidFieldStaysWhileTheOthersApply(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		for i, bad := range []bytesAt{
			{atLID: "0000", atProtect: "02"}, {atLID: "c000"}, // LID, which takes LMC with it
			{atSMLID: "0000", atMTU: "5f"}, {atSMLID: "ffff"}, // MasterSMLID, which takes its SL
			{atWidthEnabled: "08"}, {atWidthEnabled: "20"}, // widths
			{atSpeedEnabled: "08"}, {atExtEnabled: "10"}, // speeds
			{atPhysState: "03"},          // LinkDownDefaultState
			{atMTU: "00"}, {atMTU: "60"}, // NeighborMTU
			{atOperationalVLs: "40"}, // OperationalVLs
			{atPhysState: "52"},      // the echo of LinkUp
		} {
			want := r.get(toH1, portInfo, 0)
			want[atVLHighLimit] = byte(i + 1)
			bad[atVLHighLimit] = fmt.Sprintf("%02x", i+1)
			r.is(r.editPort(invalidField, toH1, knowsExtendedSpeeds|1, bad), fmt.Sprintf("%x", want))
		}
		r.has(r.editPort(invalidField, toS, 17, bytesAt{atPhysState: "32", atMTU: "00"}), bytesAt{atPhysState: "32"}) // a Down port can still be disabled
	})
}

func TestEnabledCodes(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		const port = knowsExtendedSpeeds | 4
		r.has(r.editPort(success, toS, port, bytesAt{atWidthEnabled: "01", atSpeedEnabled: "01", atExtEnabled: "02"}), bytesAt{atWidthEnabled: "01", atSpeedEnabled: "41", atExtSpeeds2: "29", atExtEnabled: "02"})
		r.has(r.editPort(success, toS, port, bytesAt{atWidthEnabled: "00", atSpeedEnabled: "00", atOperationalVLs: "00", atExtSpeeds2: "00", atExtEnabled: "00"}), bytesAt{atWidthEnabled: "01", atSpeedEnabled: "41", atOperationalVLs: "40", atExtSpeeds2: "29", atExtEnabled: "02"})
		r.has(r.editPort(success, toS, 4, bytesAt{atExtEnabled: "1e"}), bytesAt{atExtEnabled: "02"}) // from a manager that does not know the field
		r.has(r.editPort(success, toS, port, bytesAt{atExtEnabled: "1e"}), bytesAt{atExtSpeeds2: "28", atExtEnabled: "1e"})
		r.has(r.editPort(success, toS, port, bytesAt{atWidthEnabled: "ff", atSpeedEnabled: "0f", atExtEnabled: "1f"}), bytesAt{atWidthEnabled: "13", atSpeedEnabled: "47", atExtSpeeds2: "29", atExtEnabled: "0f"})

		r.is(r.set(toS, mellanoxPortInfo, 3, "00000001 00000000 00000000"), "00000001 00000001 00000000 00000001")
		r.is(r.ask(invalidField, toS, set, mellanoxPortInfo, 2, unhex("00000000 00000000 00000001")), "")
		r.editPort(success, toS, 3, bytesAt{atPhysState: "22"})
		r.waitForState(toS, 3, "2 5")
		r.has(r.get(toH2, mellanoxPortInfo, 0), bytesAt{15: "00"})
	})
}

// state returns a port's logical and physical state, as two digits.
func state(data []byte) string { return fmt.Sprint(data[atState]&15, " ", data[atPhysState]>>4) }

func (r *rig) waitForState(to route, port uint32, want string) {
	r.Helper()
	r.eventually("state "+want, func() bool { return state(r.get(to, portInfo, port)) == want })
}

func TestLogicalStates(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		for _, step := range []struct {
			port   uint32
			ask    string // the logical state, then the physical one
			status attrs.Status
			want   string
		}{
			{port: 17, ask: "0100", want: "1 2"},
			{port: 17, ask: "0200", status: invalidField, want: "1 2"},
			{port: 17, ask: "0300", status: invalidField, want: "1 2"},
			{port: 17, ask: "0400", status: invalidField, want: "1 2"},
			{port: 2, ask: "0200", status: invalidField, want: "2 5"},
			{port: 2, ask: "0400", status: invalidField, want: "2 5"},
			{port: 2, ask: "0500", status: invalidField, want: "2 5"},
			{port: 2, ask: "0320", status: invalidField, want: "2 5"},
			{port: 2, ask: "0040", status: invalidField, want: "2 5"},
			{port: 2, ask: "0300", want: "3 5"},
			{port: 2, ask: "0300", want: "3 5"},
			{port: 2, ask: "0200", status: invalidField, want: "3 5"},
			{port: 2, ask: "0400", want: "4 5"},
			{port: 2, ask: "0400", want: "4 5"},
			{port: 2, ask: "0300", status: invalidField, want: "4 5"},
		} {
			if got := state(r.editPort(step.status, toS, step.port, bytesAt{atState: step.ask})); got != step.want {
				r.Errorf("%+v: the state is %s", step, got)
			}
		}
		r.waitForState(toH1, 0, "2 5") // each end is set apart
		r.has(r.editPort(success, toS, 0, bytesAt{atLID: "0002 0001", atState: "0130"}), bytesAt{atState: "74 52"})
		r.has(r.editPort(success, toE, 0, bytesAt{atLID: "0005 0001", atState: "0300"}), bytesAt{atState: "73 52"})
	})
}

func TestPhysicalStates(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		changed := func(to route) bool { return r.get(to, switchInfo, 0)[atStateChange]&stateChange != 0 }
		r.editPort(success, toS, 4, bytesAt{atPhysState: "30"})
		r.waitForState(toS, 4, "1 3")
		r.has(r.editPort(success, toS, 4, bytesAt{atState: "0100"}), bytesAt{atPhysState: "32"}) // Down does not enable it
		if changed(toS) {
			r.Error("a Set latched PortStateChange on its own switch")
		}
		r.editPort(success, toS, 4, bytesAt{atPhysState: "10"}) // asleep, but the partner polls
		r.waitForState(toS, 4, "2 5")
		if !changed(toS) || !changed(toE) {
			r.Error("training did not latch PortStateChange on both switches")
		}

		// The reply crosses the link that the Set drops, and settings outlive the drop.
		if got := state(r.editPort(success, toH1, 0, bytesAt{atWidthEnabled: "10", atState: "0020"})); got != "1 2" {
			r.Errorf("the reply shows state %s", got)
		}
		r.waitForState(toS, 2, "2 5")
		r.has(r.get(toH1, portInfo, 0), bytesAt{atLID: "0003", atWidthActive: "10"})

		// A bare Down is a bounce, and an end port answers with where it is headed.
		if got := state(r.editPort(success, toH1, 0, bytesAt{atWidthEnabled: "01", atState: "0100"})); got != "2 5" {
			r.Errorf("the reply shows state %s", got)
		}
		r.eventually("the link to train at 1x", func() bool { return r.get(toS, portInfo, 2)[atWidthActive] == 1 })

		// Two ends that sleep never train.
		r.editPort(success, toH2, 0, bytesAt{atPhysState: "01"})
		r.editPort(success, toS, 3, bytesAt{atPhysState: "10"})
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
		r.has(r.editPort(success, toH1, 0, bytesAt{atMKeyViolations: "0007 0007 0007", atSubnetTimeout: "80"}), bytesAt{atMKeyViolations: "0000 0001 0002", atSubnetTimeout: "80"})
		r.has(r.get(toH1, portInfo, 0), bytesAt{atSubnetTimeout: "00"})
		r.has(r.editPort(success, toH1, 0, bytesAt{atPKeyViolations: "0000"}), bytesAt{atPKeyViolations: "0000 0002"})
		r.has(r.editPort(success, toH1, 0, bytesAt{atQKeyViolations: "0000"}), bytesAt{atPKeyViolations: "0000 0000"})
	})
}
