package linux_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/hw/sysfs"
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

// wantTrap needs a bench with --trace. opensm logs no details, but its repress repeats them.
func wantTrap(s *peertest.Sim, sm *peertest.OpenSM, lid string, number int, details string) {
	s.T.Helper()
	s.WaitFor(fmt.Sprintf(`TrapRepress.* dlid=%s\n.*Trap=%d\b.*%s`, lid, number, details))
	sm.WaitLog(fmt.Sprintf(`Received Generic Notice.* num:%d .*from LID:%s `, number, lid), 1)
}

// startPingpong starts verbs traffic between the two devices. wait checks that it got through.
func startPingpong(t *testing.T) (wait func()) {
	const tcpPort, listening = 18515, "0A"
	start := func(args ...string) *peertest.Process {
		common := []string{"-g", "0", "-e", "-s", "1024", "-n", "500"}
		return peertest.Start(t, exec.Command("ibv_rc_pingpong", append(common, args...)...))
	}
	server := start("-d", "rxe-near")
	peertest.Eventually(t, "ibv_rc_pingpong to listen", func() bool {
		sockets, _ := os.ReadFile("/proc/net/tcp")
		return strings.Contains(string(sockets), fmt.Sprintf(":%X 00000000:0000 %s", tcpPort, listening))
	})
	client := start("-d", "rxe-far", "127.0.0.1")
	return func() {
		for _, p := range []*peertest.Process{client, server} {
			if err := p.Wait(); err != nil || !strings.Contains(p.Output(), "500 iters in") {
				t.Errorf("%v: %v\n%s", p.Cmd.Args, err, p.Output())
			}
		}
	}
}

func keyedQuery(s *peertest.Sim, what string) string {
	return s.Tool("H0", "smpquery -t 5000 -y 0xfeed "+what)
}

func TestInGuestOpenSMManagesRXE(t *testing.T) {
	addRXEPair(t, "near", "far")
	const topology = "Hca 1 \"H0\"\n[1] \"S\"[1]\n\nSwitch 2 \"S\"\n[1] \"H0\"[1]\n"
	s := peertest.StartSim(t, topology, "--uplink=S:2=roce:far", "--trace")
	daemon := startDaemon(s, daemonConfig(t, "gid-traps = true", "[rxe]\ndevice = \"rxe-near\""))
	sm := s.OpenSM("H0", slowGuest+"m_key 0xfeed\nm_key_protection_level 2\nsubnet_timeout 14").WaitUp()
	lid := peertest.Field(keyedQuery(s, "-D portinfo 0,1,2"), "Lid")
	waitForPingpong := startPingpong(t)

	if out, err := s.Try("H0", "smpquery -t 100 -y 0xbad nodeinfo "+lid); err == nil {
		t.Errorf("a wrong M_Key was answered:\n%s", out)
	}
	wantTrap(s, sm, lid, 256, "NodeInfo")
	address, _ := netlink.ParseAddr("2001:db8::64/64")
	peertest.Must(t, netlink.AddrAdd(link(t, "near"), address))
	wantTrap(s, sm, lid, 64, "2001:db8::64")
	peertest.Must(t, netlink.AddrDel(link(t, "near"), address))
	wantTrap(s, sm, lid, 65, "2001:db8::64")
	s.Ctl(`Send "H0"[1] ` + lid + ` qkey=1234`)
	wantTrap(s, sm, lid, 258, "Key=1234 ")
	peertest.Must(t, os.WriteFile("/sys/class/infiniband/rxe-near/node_desc", []byte("renamed"), 0))
	wantTrap(s, sm, lid, 144, "Description")
	peertest.WantFields(t, keyedQuery(s, "nodedesc "+lid), "Node Description", "renamed")
	waitForPingpong()
	wantKernelsAttributes(t, s, lid)
	wantKernelsCounters(t, s, lid)

	daemon.Signal(syscall.SIGTERM)
	peertest.Must(t, daemon.Wait())
	left, err := netlink.FilterList(link(t, "near"), netlink.HANDLE_MIN_INGRESS)
	if len(left) > 0 || err != nil {
		t.Errorf("the daemon left %v, %v", left, err)
	}
	wantPerfqueryToTimeOut(t, s, lid)
}

func wantKernelsAttributes(t *testing.T, s *peertest.Sim, lid string) {
	devinfo := output(t, exec.Command("ibv_devinfo", "-v", "-d", "rxe-near"))
	kernel := func(name string) string { return find(t, devinfo, `\s`+name+`:\s+(\S+)`) }
	guid := "0x" + strings.ReplaceAll(kernel("node_guid"), ":", "")
	peertest.WantFields(t, keyedQuery(s, "nodeinfo "+lid),
		"Guid", guid,
		"PortGuid", guid,
		"VendorId", kernel("vendor_id"),
		"PartCap", kernel("pkey_tbl_len"))
	peertest.WantFields(t, keyedQuery(s, "portinfo "+lid),
		"Lid", lid,
		"LinkState", "Active",
		"PhysLinkState", "LinkUp",
		"NeighborMTU", kernel("active_mtu"),
		"LinkWidthActive", kernel("active_width"),
		"LinkSpeedActive", kernel("active_speed")+" Gbps",
		"QkeyViolations", "1")
	if kernel("qkey_viol_cntr") != "0x1" || kernel("state") != "PORT_ACTIVE" {
		t.Errorf("the kernel says:\n%s", devinfo)
	}
}

// The daemon was there before the first packet, so it counts from the kernel's 0.
func wantKernelsCounters(t *testing.T, s *peertest.Sim, lid string) {
	kernel := func(name string) string {
		count, err := sysfs.Dir(sysfs.Class+"/rxe-near").HardwareCounter(1, name)
		if count < 500 {
			t.Errorf("after the pingpong %s is %d, %v", name, count, err)
		}
		return fmt.Sprint(count)
	}
	peertest.WantFields(t, s.Tool("H0", "perfquery -t 5000 -x "+lid+" 1"),
		"PortXmitPkts", kernel("sent_pkts"),
		"PortRcvPkts", kernel("rcvd_pkts"))
}
