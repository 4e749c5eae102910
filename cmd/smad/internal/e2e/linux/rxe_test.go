package linux_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/internal/peertest"
)

// addRXEPair makes two rxe devices on a veth, named after its ends.
func addRXEPair(t *testing.T, a, b string) {
	needGuest(t)
	addVeth(t, a, b, 1500)
	t.Cleanup(func() { peertest.Must(t, netlink.LinkDel(link(t, a))) })
	for _, name := range []string{a, b} {
		peertest.Must(t, netlink.LinkSetUp(link(t, name)))
	}
	for _, name := range []string{a, b} {
		peertest.Must(t, netlink.RdmaLinkAdd("rxe-"+name, "rxe", name))
	}
}

func TestInGuestOpenSMManagesRXE(t *testing.T) {
	addRXEPair(t, "near", "far")
	s := peertest.StartSim(t, "Hca 1 \"H0\"\n[1] \"S\"[1]\n\nSwitch 2 \"S\"\n[1] \"H0\"[1]\n", "--uplink=S:2=roce:far", "--trace")
	daemon := startDaemon(s, daemonConfig(t, "gid-traps = true", "[rxe]\ndevice = \"rxe-near\""))
	sm := s.OpenSM("H0", "m_key 0xfeed\nm_key_protection_level 2\nsubnet_timeout 14\ntransaction_timeout 5000").WaitUp()
	query := func(what string) string { return s.Tool("H0", "smpquery -t 5000 -y 0xfeed "+what) }
	lid := peertest.Field(query("-D portinfo 0,1,2"), "Lid")
	// opensm logs no details, but its repress repeats them.
	trap := func(number int, details string) {
		t.Helper()
		s.WaitFor(fmt.Sprintf(`TrapRepress.* dlid=%s\n.*Trap=%d\b.*%s`, lid, number, details))
		sm.WaitLog(fmt.Sprintf(`Received Generic Notice.* num:%d .*from LID:%s `, number, lid), 1)
	}
	pingpong := func(args ...string) *exec.Cmd {
		return exec.Command("ibv_rc_pingpong", append([]string{"-g", "0", "-e", "-s", "1024", "-n", "500"}, args...)...)
	}
	server := peertest.Start(t, pingpong("-d", "rxe-near"))
	peertest.Eventually(t, "ibv_rc_pingpong to listen", func() bool {
		sockets, _ := os.ReadFile("/proc/net/tcp")
		return strings.Contains(string(sockets), fmt.Sprintf(":%X 00000000:0000 0A", 18515))
	})
	client := peertest.Start(t, pingpong("-d", "rxe-far", "127.0.0.1"))

	if out, err := s.Try("H0", "smpquery -t 100 -y 0xbad nodeinfo "+lid); err == nil {
		t.Errorf("a wrong M_Key was answered:\n%s", out)
	}
	trap(256, "NodeInfo")
	address, _ := netlink.ParseAddr("2001:db8::64/64")
	peertest.Must(t, netlink.AddrAdd(link(t, "near"), address))
	trap(64, "2001:db8::64")
	peertest.Must(t, netlink.AddrDel(link(t, "near"), address))
	trap(65, "2001:db8::64")
	s.Ctl(`Send "H0"[1] ` + lid + ` qkey=1234`)
	trap(258, "Key=1234 ")
	peertest.Must(t, os.WriteFile("/sys/class/infiniband/rxe-near/node_desc", []byte("renamed"), 0))
	trap(144, "Description")
	peertest.WantFields(t, query("nodedesc "+lid), "Node Description", "renamed")
	for _, p := range []*peertest.Process{client, server} {
		if err := p.Wait(); err != nil || !strings.Contains(p.Output(), "500 iters in") {
			t.Errorf("%v: %v\n%s", p.Cmd.Args, err, p.Output())
		}
	}

	devinfo := output(t, exec.Command("ibv_devinfo", "-v", "-d", "rxe-near"))
	kernel := func(name string) string { return find(t, devinfo, `\s`+name+`:\s+(\S+)`) }
	guid := "0x" + strings.ReplaceAll(kernel("node_guid"), ":", "")
	peertest.WantFields(t, query("nodeinfo "+lid), "Guid", guid, "PortGuid", guid, "VendorId", kernel("vendor_id"), "PartCap", kernel("pkey_tbl_len"))
	peertest.WantFields(t, query("portinfo "+lid), "Lid", lid, "LinkState", "Active", "PhysLinkState", "LinkUp",
		"NeighborMTU", kernel("active_mtu"), "LinkWidthActive", kernel("active_width"), "LinkSpeedActive", kernel("active_speed")+" Gbps", "QkeyViolations", "1")
	if kernel("qkey_viol_cntr") != "0x1" || kernel("state") != "PORT_ACTIVE" {
		t.Errorf("the kernel says:\n%s", devinfo)
	}

	daemon.Signal(syscall.SIGTERM)
	peertest.Must(t, daemon.Wait())
	if left, err := netlink.FilterList(link(t, "near"), netlink.HANDLE_MIN_INGRESS); len(left) > 0 || err != nil {
		t.Errorf("the daemon left %v, %v", left, err)
	}
}
