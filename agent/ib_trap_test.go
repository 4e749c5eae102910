package agent_test

import (
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
)

func TestEachCauseRaisesItsTrap(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.editPort(success, toS, 3, bytesAt{atOperationalVLs: "04"}) // enforce outbound
		for _, tt := range []struct {
			cause  string
			notice string
		}{
			{cause: "Unlink S[4]", notice: "81 000002 0080 0002 0000 0002"},
			{cause: "Inject S[9] link-integrity", notice: "81 000002 0081 0002 0000 0000 0002 09"},
			{cause: "Inject H[2] buffer-overrun", notice: "81 000001 0082 0004 0000 0000 0004 02"},
			{cause: "Inject S[17] flow-watchdog", notice: "81 000002 0083 0002 0000 0000 0002 11"},
			{cause: `Describe S "x"`, notice: "84 000002 0090 0002 0000 0000 0002 00 01 6460da4c 0001 1c33"},
			{cause: "SysImageGuid S 0xabc", notice: "84 000002 0091 0002 0000 0000 0002 0000 0000000000000abc"},
			{cause: "Send M 3 pkey=0x8005 sl=3 qp=0x123456", notice: "82 000001 0101 0003 0000 0000 0001 0003 00008005 30 000001 00 123456"},
			{cause: "Send M 3 qkey=0x0badcafe", notice: "82 000001 0102 0003 0000 0000 0001 0003 0badcafe 00 000001 00 000001"},
			{cause: "Send M 4 pkey=0x8005 sl=3", notice: "82 000002 0103 0002 0000 fc00 0001 0004 8005 30 000001 00 000001" + strings.Repeat("00", 32) + "0002 03"},
		} {
			r.console(tt.cause)
			want := patch(make([]byte, 256), bytesAt{atData: tt.notice})
			trap := r.trap(trapNumber(want), issuer(want))
			r.has(trap, bytesAt{0: "01 01 01 05 0000 0000", 16: "0002 0000 00000000 0000000000000000"})
			r.is(trap[atData:], tt.notice)
			r.repress(trap)
		}

		r.lock(toH1, 0, 0)
		r.key = wrongKey
		r.dropped(toH1, set, portInfo, knowsExtendedSpeeds|1)
		r.is(r.trap(trapBadMKey, lidH1)[atData:], "82 000001 0100 0003 0000 0000 ffff ffff 02 00 0015 80000001 0000000000000bad 00 82 000101")
	})
}

func TestGIDTraps(t *testing.T) {
	onEveryPathWith(t, testbench.Options{GIDTraps: true}, func(r *rig) {
		r.bringUp()
		expect := func(number int, gid string) {
			r.Helper()
			trap := r.trap(number, lidH1)
			r.has(trap, bytesAt{atData: "83", atData + atDetails + 6: gid})
			r.repress(trap)
		}
		expect(trapGIDInService, "fe80000000000000 0000000000007001")
		r.set(toH1, guidInfo, 0, "0000000000000000 00000000000000a1")
		expect(trapGIDInService, "fe80000000000000 00000000000000a1")
		r.set(toH1, guidInfo, 0, "")
		expect(trapGIDOutOfService, "fe80000000000000 00000000000000a1")
		r.editPort(success, toH1, 0, bytesAt{atPrefix: "fec0"})
		expect(trapGIDOutOfService, "fe80000000000000 0000000000007001")
		expect(trapGIDInService, "fec0000000000000 0000000000007001")
		r.console("Inject H[1] mcast-create ff12::1")
		expect(trapMulticastCreated, "ff12000000000000 0000000000000001")
		r.console("Inject H[1] mcast-delete ff12::1")
		expect(trapMulticastDeleted, "ff12000000000000 0000000000000001")
	})
}

func TestTrapIsResentUntilRepressed(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.console("Inject H[1] link-integrity")
		first := r.trap(trapLinkIntegrity, lidH1)
		if again := r.trap(trapLinkIntegrity, lidH1); again.TID() != first.TID() || uint32(first.TID()) == 0 {
			r.Errorf("sent with TID %#x, then %#x", first.TID(), again.TID())
		}
		r.repress(first)
		r.eventually("ten intervals without it", func() bool {
			r.repeats = 0
			r.bench.Advance(200 * time.Millisecond)
			r.get(toH1, nodeInfo, 0)
			return r.repeats == 0
		})
		if len(r.traps) > 0 {
			r.Errorf("with GID traps off, got %v", r.traps)
		}
		r.console("Inject H[1] link-integrity")
		if r.trap(trapLinkIntegrity, lidH1).TID() == first.TID() {
			r.Error("a new trap has the old TID")
		}
	})
}

func TestFloodOfBadKeysDoesNotHoldBackTrap128(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toS, 2, 0)
		for key := range attrs.MKey(100) {
			r.key = key + 1
			r.dropped(toS, get, nodeInfo, 0)
		}
		r.console("Unlink S[4]")
		r.trap(trapLinkState, lidS)
		r.key = rightKey
		r.has(r.get(toS, portInfo, 0), bytesAt{atMKeyViolations: "0064"})
		// Eight of the hundred, and one for the links.
		if count := r.get(toS, notice, 0)[atNoticeCount]; count != 9 {
			r.Errorf("the notice queue holds %d", count)
		}
	})
}

func TestNoticeQueue(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		// It works before a manager has given the port a LID.
		r.is(r.get(toH1, notice, 0), "7f")
		r.console("Inject H[1] link-integrity")
		r.console("Inject H[1] buffer-overrun")
		r.eventually("two notices", func() bool { return r.get(toH1, notice, 0)[atNoticeCount] == 2 })
		const head = "81 000001 0081 0000 0002 0000 0000 01"
		const removeOne = "00 000000 0000 0000 0001"
		r.is(r.get(toH1, notice, 0), head)
		r.is(r.get(toH2, notice, 0), "7f")
		for range 2 { // a repeated Set has a stale toggle
			r.is(r.set(toH1, notice, 0, removeOne), "81 000001 0082 0000 8001 0000 0000 01")
		}
		r.is(r.set(toH1, notice, 0, "00 000000 0000 0000 ffff"), "7f")

		// At level 1 a stranger may read the queue, but not the keys that others tried.
		r.bringUp()
		r.lock(toH1, 1, 0)
		r.key = wrongKey
		r.dropped(toH1, set, ledInfo, 0)
		r.has(r.get(toH1, notice, 0), bytesAt{atTrapNumber: "0100", atOfferedKey: hiddenKey})
		r.key = rightKey
		r.has(r.get(toH1, notice, 0), bytesAt{atTrapNumber: "0100", atOfferedKey: wrongKeyBytes})
	})
}

func TestSMInfoGoesToTheLocalManager(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		manager, err := r.bench.Attach("S")
		if err != nil {
			r.Fatal(err)
		}
		manager.SetSM(true)
		r.has(r.trap(trapLocalChange, lidS), bytesAt{atData + atDetails + 5: "00 6460da4e 0000"})
		if err := r.host.Send(attrs.PermissiveLID, r.smp(toS, set, smInfo, 1, unhex("c0ffee"))); err != nil {
			r.Fatal(err)
		}
		r.eventually("the manager to get it", func() bool { return len(manager.Inbox()) > 0 })
		r.has(<-manager.Inbox(), bytesAt{atMethod: "02 0000 02 01", 16: "0020 0000 00000001", atData: "c0ffee"})
	})
}

func TestLIDRoutedAndMixedPaths(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		mixed := func(drSLID, drDLID attrs.LID, hops ...attrs.PortNum) attrs.MAD {
			m := r.smp(hops, get, nodeDescription, 0, nil)
			m.SetDrSLID(drSLID)
			m.SetDrDLID(drDLID)
			return m
		}
		const none = attrs.PermissiveLID
		for _, tt := range []struct {
			to   attrs.LID
			m    attrs.MAD
			want string
		}{
			{to: lidH2, m: attrs.NewSMP(get, nodeDescription, 0), want: "H"},
			{to: lidS, m: attrs.NewSMP(get, nodeDescription, 0), want: "S"},
			{to: lidM, m: attrs.NewSMP(get, nodeDescription, 0), want: "M"},
			{to: lidS, m: mixed(lidM, none, 4, 2), want: "R"}, // by LID, then directed
			{to: lidS, m: mixed(lidM, none), want: "S"},
			{to: none, m: mixed(none, lidR, 1), want: "R"}, // directed, then by LID
			{to: none, m: mixed(none, lidS, 1), want: "S"},
			{to: lidE, m: mixed(lidM, lidH1, 1), want: "H"}, // all three parts
		} {
			reply, err := r.host.Request(tt.to, tt.m)
			if err != nil || (*attrs.NodeDescription)(reply.Data()).String() != tt.want {
				r.Errorf("%v to LID %d: got %v, %v; want the reply of %s", tt.m, tt.to, reply, err, tt.want)
			}
		}
	})
}
