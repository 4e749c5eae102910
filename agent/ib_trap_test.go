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
		r.editPort(0, toS, 3, bytesAt{43: "04"}) // enforce outbound
		for _, tt := range []struct {
			cause  string
			notice string
		}{
			{"Unlink S[4]", "81 000002 0080 0002 0000 0002"},
			{"Inject S[9] link-integrity", "81 000002 0081 0002 0000 0000 0002 09"},
			{"Inject H[2] buffer-overrun", "81 000001 0082 0004 0000 0000 0004 02"},
			{"Inject S[17] flow-watchdog", "81 000002 0083 0002 0000 0000 0002 11"},
			{`Describe S "x"`, "84 000002 0090 0002 0000 0000 0002 00 01 6460da4c 0001 1c33"},
			{"SysImageGuid S 0xabc", "84 000002 0091 0002 0000 0000 0002 0000 0000000000000abc"},
			{"Send M 3 pkey=0x8005 sl=3 qp=0x123456", "82 000001 0101 0003 0000 0000 0001 0003 00008005 30 000001 00 123456"},
			{"Send M 3 qkey=0x0badcafe", "82 000001 0102 0003 0000 0000 0001 0003 0badcafe 00 000001 00 000001"},
			{"Send M 4 pkey=0x8005 sl=3", "82 000002 0103 0002 0000 fc00 0001 0004 8005 30 000001 00 000001" + strings.Repeat("00", 32) + "0002 03"},
		} {
			r.console(tt.cause)
			want := unhex(tt.notice)
			trap := r.trap(want[5], want[7])
			r.has(trap, bytesAt{0: "01 01 01 05 0000 0000", 16: "0002 0000 00000000 0000000000000000"})
			r.is(trap[64:], tt.notice)
			r.repress(trap)
		}

		r.lock(toH1, 0, 0)
		r.key = wrongKey
		r.dropped(toH1, set, 0x15, 0x80000001)
		r.is(r.trap(0, 3)[64:], "82 000001 0100 0003 0000 0000 ffff ffff 02 00 0015 80000001 0000000000000bad 00 82 000101")
	})
}

func TestGIDTraps(t *testing.T) {
	onEveryPathWith(t, testbench.Options{GIDTraps: true}, func(r *rig) {
		r.bringUp()
		expect := func(number byte, gid string) {
			r.Helper()
			trap := r.trap(number, 3)
			r.has(trap, bytesAt{64: "83", 80: gid})
			r.repress(trap)
		}
		expect(64, "fe80000000000000 0000000000007001")
		r.set(toH1, 0x14, 0, "0000000000000000 00000000000000a1")
		expect(64, "fe80000000000000 00000000000000a1")
		r.set(toH1, 0x14, 0, "")
		expect(65, "fe80000000000000 00000000000000a1")
		r.editPort(0, toH1, 0, bytesAt{8: "fec0"})
		expect(65, "fe80000000000000 0000000000007001")
		expect(64, "fec0000000000000 0000000000007001")
		r.console("Inject H[1] mcast-create ff12::1")
		expect(66, "ff12000000000000 0000000000000001")
		r.console("Inject H[1] mcast-delete ff12::1")
		expect(67, "ff12000000000000 0000000000000001")
	})
}

func TestTrapIsResentUntilRepressed(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.console("Inject H[1] link-integrity")
		first := r.trap(129, 3)
		if again := r.trap(129, 3); again.TID() != first.TID() || uint32(first.TID()) == 0 {
			r.Errorf("sent with TID %#x, then %#x", first.TID(), again.TID())
		}
		r.repress(first)
		r.eventually("ten intervals without it", func() bool {
			r.repeats = 0
			r.bench.Advance(200 * time.Millisecond)
			r.get(toH1, 0x11, 0)
			return r.repeats == 0
		})
		if len(r.traps) > 0 {
			r.Errorf("with GID traps off, got %v", r.traps)
		}
		r.console("Inject H[1] link-integrity")
		if r.trap(129, 3).TID() == first.TID() {
			r.Error("a new trap has the old TID")
		}
	})
}

func TestFloodOfBadKeysDoesNotHoldBackTrap128(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		r.lock(toS, 2, 0)
		for r.key = 1; r.key <= 100; r.key++ {
			r.dropped(toS, get, 0x11, 0)
		}
		r.console("Unlink S[4]")
		r.trap(128, 2)
		r.key = rightKey
		r.has(r.get(toS, 0x15, 0), bytesAt{44: "0064"})
		// Eight of the hundred, and one for the links.
		if count := r.get(toS, 0x02, 0)[9]; count != 9 {
			r.Errorf("the notice queue holds %d", count)
		}
	})
}

func TestNoticeQueue(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		// It works before a manager has given the port a LID.
		r.is(r.get(toH1, 0x02, 0), "7f")
		r.console("Inject H[1] link-integrity")
		r.console("Inject H[1] buffer-overrun")
		r.eventually("two notices", func() bool { return r.get(toH1, 0x02, 0)[9] == 2 })
		const head, removeOne = "81 000001 0081 0000 0002 0000 0000 01", "00 000000 0000 0000 0001"
		r.is(r.get(toH1, 0x02, 0), head)
		r.is(r.get(toH2, 0x02, 0), "7f")
		for range 2 { // a repeated Set has a stale toggle
			r.is(r.set(toH1, 0x02, 0, removeOne), "81 000001 0082 0000 8001 0000 0000 01")
		}
		r.is(r.set(toH1, 0x02, 0, "00 000000 0000 0000 ffff"), "7f")

		// At level 1 a stranger may read the queue, but not the keys that others tried.
		r.bringUp()
		r.lock(toH1, 1, 0)
		r.key = wrongKey
		r.dropped(toH1, set, 0x31, 0)
		r.has(r.get(toH1, 0x02, 0), bytesAt{4: "0100", 24: "0000000000000000"})
		r.key = rightKey
		r.has(r.get(toH1, 0x02, 0), bytesAt{4: "0100", 24: "0000000000000bad"})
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
		r.has(r.trap(144, 2), bytesAt{74 + 5: "00 6460da4e 0000"})
		if err := r.host.Send(attrs.PermissiveLID, r.smp(toS, set, 0x20, 1, unhex("c0ffee"))); err != nil {
			r.Fatal(err)
		}
		r.eventually("the manager to get it", func() bool { return len(manager.Inbox()) > 0 })
		r.has(<-manager.Inbox(), bytesAt{3: "02 0000 02 01", 16: "0020 0000 00000001", 64: "c0ffee"})
	})
}

func TestLIDRoutedAndMixedPaths(t *testing.T) {
	onEveryPath(t, func(r *rig) {
		r.bringUp()
		mixed := func(drSLID, drDLID attrs.LID, hops ...attrs.PortNum) attrs.MAD {
			m := r.smp(hops, get, 0x10, 0, nil)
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
			{4, attrs.NewSMP(get, 0x10, 0), "H"},
			{2, attrs.NewSMP(get, 0x10, 0), "S"},
			{1, attrs.NewSMP(get, 0x10, 0), "M"},
			{2, mixed(1, none, 4, 2), "R"}, // by LID, then directed
			{2, mixed(1, none), "S"},
			{none, mixed(none, 6, 1), "R"}, // directed, then by LID
			{none, mixed(none, 2, 1), "S"},
			{5, mixed(1, 3, 1), "H"}, // all three parts
		} {
			reply, err := r.host.Request(tt.to, tt.m)
			if err != nil || (*attrs.NodeDescription)(reply.Data()).String() != tt.want {
				r.Errorf("%v to LID %d: got %v, %v; want the reply of %s", tt.m, tt.to, reply, err, tt.want)
			}
		}
	})
}
