package e2e_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestPulledCableIsRoutedAround(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		sm := f.openSM(noSweeps)
		from := f.lid(theHCA)
		to := f.lid("H31")
		route := f.Ctl(fmt.Sprintf("Route %d %d", from, to))
		uplink := regexp.MustCompile(`"L0"\[2\]\n\[(\d)\]`).FindStringSubmatch(route)[1]
		f.Ctl("Unlink", theSwitch+"["+uplink+"]")
		sm.WaitLog(`num:128 \(Link state change\)`, 1)
		sm.WaitLog("SUBNET UP", 2)
		peertest.Eventually(t, "a new route", func() bool {
			return strings.Contains(f.Ctl(fmt.Sprintf("Send %s %d", theHCA, to)), `arrived at "H31"[1]`)
		})
		if trace := f.tool("ibtracert %d %d", from, to); strings.Contains(trace, "\"L0\"\n["+uplink+"]") {
			t.Errorf("the path still leaves by port %s:\n%s", uplink, trace)
		}

		f.Ctl("ReLink", theSwitch)
		f.waitForPort(theSwitch, int(uplink[0]-'0'), "Active/LinkUp 4xQDR")
	})
}

func TestOpenSMDecodesEveryTrap(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		sm := f.openSM(noSweeps + quickTraps + "log_flags 0x07")
		sw := f.lid(theSwitch)
		hca := f.lid(theHCA)
		h0 := f.lid("H0")
		// expect waits for a trap from a LID whose dump has these fields, in order.
		expect := func(trap, from int, fields ...any) {
			t.Helper()
			pattern := fmt.Sprintf(`num:%d .* from LID:%d .*\n(?:.*\n){0,4}?.*Generic Notice dump:`, trap, from)
			for i := 0; i < len(fields); i += 2 {
				pattern += fmt.Sprintf(`(?:\n\t.*)*?\n\t+%s\.+%v`, fields[i], fields[i+1])
			}
			sm.WaitLog(pattern+`\n`, 1)
		}
		expect(64, hca, "src_gid", "fe80::10:3")

		f.Ctl(`Inject L0[3] link-integrity`)
		expect(129, sw, "lid", sw, "port_num", 3)
		f.Ctl(`Inject H1[1] buffer-overrun`)
		expect(130, hca, "lid", hca, "port_num", 1)
		f.Ctl(`Inject L0[7] flow-watchdog`)
		expect(131, sw, "lid", sw, "port_num", 7)
		f.Ctl(`Inject H1 mcast-create ff12:401b::7`)
		expect(66, hca, "src_gid", "ff12:401b::7")
		f.Ctl(`Inject H1 mcast-delete ff12:401b::7`)
		expect(67, hca, "src_gid", "ff12:401b::7")

		f.Ctl(`Describe "H1" "renamed"`)
		expect(144, hca, "lid", hca, "local_changes", 1, "change_flags", "0x1")
		peertest.Eventually(t, "the SA to have the new name", func() bool { return strings.Contains(f.tool("saquery NR %d", hca), "renamed") })
		f.Ctl(`SysImageGuid "L0" 0xabcdef`)
		expect(145, sw, "lid", sw, "new_sys_guid", "0x0000000000abcdef")

		f.Ctl(fmt.Sprintf("Send H0 %d qkey=0x1111 sl=2", hca))
		expect(258, hca, "lid1", h0, "lid2", hca, "key", "0x1111", "sl", 2, "qp1", "0x1", "qp2", "0x1")
		f.Ctl(fmt.Sprintf("Send H0 %d pkey=0x8123 qp=9", hca))
		expect(259, sw, "lid1", h0, "lid2", hca, "pkey", "0x8123", "qp2", "0x9", "sw_lid", sw, "port_no", 1)
		f.Ctl(fmt.Sprintf("Send C0 %d pkey=0x8124", sw)) // links between switches do not enforce
		expect(257, sw, "lid1", f.lid("C0"), "lid2", sw, "key", "0x8124")

		f.Ctl("MKey H1 0x55 2")
		_, _ = f.Try("H0", "smpquery -t 100 -y 0x66 -D nodeinfo "+toHCA)
		expect(256, hca, "method", "0x1", "attr_id", "0x11", "m_key", "0x0000000000000066", "dr_notice", 1)
		f.Ctl("MKey H1 0")

		// A new prefix takes the old GID out of service.
		sm.Kill()
		sm = f.openSM(noSweeps + quickTraps + "log_flags 0x07\nsubnet_prefix 0xfec0000000000000")
		expect(65, hca, "src_gid", "fe80::10:3")
	}, "--gid-traps")
}

func TestErrorThresholdsRaiseTraps(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		sm := f.openSM(noSweeps + quickTraps)
		sw := f.lid(theSwitch)
		f.Ctl("PerformanceSet L0[4] PortCounters.ExcessiveBufferOverrunErrors=8")
		sm.WaitLog(fmt.Sprintf(`num:130 .* from LID:%d Port 4 `, sw), 1)
		f.Ctl("Error L0[3] 100")
		for range 8 {
			peertest.WantText(t, f.Ctl(fmt.Sprint("Send H2 ", sw)), `dropped at "L0"[3]`)
		}
		sm.WaitLog(fmt.Sprintf(`num:129 .* from LID:%d Port 3 `, sw), 1)
		peertest.WantFields(t, f.tool("perfquery %d 3", sw), "PortRcvErrors", "8", "LocalLinkIntegrityErrors", "1")
	})
}
