package linux_test

import (
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/vishvananda/netlink"

	"github.com/smad/smad/cmd/smad/internal/peertest"
)

// TestRXE boots Debian's kernel once, for everything that needs a real one.
func TestRXE(t *testing.T) {
	t.Parallel()
	g := newGuest(t)
	g.addTests("rxe.test", "./hw/rxe")
	g.addTests("softswitch.test", "./hw/softswitch")
	g.addTests("linux.test", "./cmd/smad/internal/e2e/linux")
	vm := g.boot(`export SMAD_TEST_ISOLATED=1 SMAD_TEST_BINARY=/bin/smad CI=true
for tests in rxe.test softswitch.test "linux.test -test.run ^TestInGuest"; do
	$tests -test.v -test.timeout 4m
	echo "guest: status $?"
done`)
	for done := 1; done <= 3; done++ {
		// Each line shows that the guest is alive, however slow the machine.
		for strings.Count(vm.Output(), "guest: status") < done {
			vm.WaitForCount(vm.Output, `\n`, strings.Count(vm.Output(), "\n")+1)
		}
	}
	console := strings.ReplaceAll(vm.Output(), "\r", "")
	if strings.Count(console, "guest: status 0") != 3 || regexp.MustCompile(`--- SKIP|no tests to run`).MatchString(console) {
		t.Fatalf("the guest's console:\n%s", console)
	}
	t.Logf("in the guest:\n%s", strings.Join(regexp.MustCompile(`--- PASS.*`).FindAllString(console, -1), "\n"))
}

// addRXEPair makes two rxe devices on a veth, named after its ends.
func addRXEPair(t *testing.T, a, b string) {
	if os.Getenv("SMAD_TEST_ISOLATED") == "" {
		t.Skip("TestRXE runs this in a guest")
	}
	addVeth(t, a, b, 1500)
	t.Cleanup(func() { must(t, netlink.LinkDel(link(t, a))) })
	for _, name := range []string{a, b} {
		must(t, netlink.LinkSetUp(link(t, name)))
	}
	for _, name := range []string{a, b} {
		must(t, netlink.RdmaLinkAdd("rxe-"+name, "rxe", name))
	}
}

func TestInGuestOpenSMManagesRXE(t *testing.T) {
	addRXEPair(t, "near", "far")
	s := peertest.StartSim(t, "Hca 1 \"H0\"\n[1] \"S\"[1]\n\nSwitch 2 \"S\"\n[1] \"H0\"[1]\n", "--uplink=S:2=roce:far")
	daemon := startDaemon(s, daemonConfig(t, "gid-traps = true", "[rxe]\ndevice = \"rxe-near\""))
	sm := s.OpenSM("H0", "m_key 0xfeed\nm_key_protection_level 2\nsubnet_timeout 14\ntransaction_timeout 5000").WaitUp()
	query := func(what string) string { return s.Tool("H0", "smpquery -t 5000 -y 0xfeed "+what) }
	lid := peertest.Field(query("-D portinfo 0,1,2"), "Lid")
	trap := func(number int) {
		t.Helper()
		sm.WaitLog(fmt.Sprintf(`Received Generic Notice.* num:%d .*from LID:%s `, number, lid), 1)
		t.Log("trap", number)
	}
	pingpong := func(args ...string) *exec.Cmd {
		return exec.Command("ibv_rc_pingpong", append([]string{"-g", "0", "-e", "-s", "1024", "-n", "500"}, args...)...)
	}
	server := peertest.Start(t, pingpong("-d", "rxe-near"))
	peertest.Eventually(t, "ibv_rc_pingpong to listen", func() bool {
		sockets, _ := os.ReadFile("/proc/net/tcp")
		return strings.Contains(string(sockets), fmt.Sprintf(":%X ", 18515))
	})
	client := peertest.Start(t, pingpong("-d", "rxe-far", "127.0.0.1"))

	if out, err := s.Try("H0", "smpquery -t 100 -y 0xbad nodeinfo "+lid); err == nil {
		t.Errorf("a wrong M_Key was answered:\n%s", out)
	}
	trap(256)
	address, _ := netlink.ParseAddr("2001:db8::64/64")
	must(t, netlink.AddrAdd(link(t, "near"), address))
	trap(64)
	must(t, netlink.AddrDel(link(t, "near"), address))
	trap(65)
	s.Ctl(`Send "H0"[1] ` + lid + ` qkey=0x1234`)
	trap(258)
	must(t, os.WriteFile("/sys/class/infiniband/rxe-near/node_desc", []byte("renamed"), 0))
	trap(144)
	wantFields(t, query("nodedesc "+lid), "Node Description", "renamed")
	for _, p := range []*peertest.Process{client, server} {
		if err := p.Wait(); err != nil || !strings.Contains(p.Output(), "500 iters in") {
			t.Errorf("%v: %v\n%s", p.Cmd.Args, err, p.Output())
		}
	}

	devinfo := output(t, exec.Command("ibv_devinfo", "-v", "-d", "rxe-near"))
	real := func(name string) string { return find(t, devinfo, `\s`+name+`:\s+(\S+)`) }
	guid := "0x" + strings.ReplaceAll(real("node_guid"), ":", "")
	wantFields(t, query("nodeinfo "+lid), "Guid", guid, "PortGuid", guid, "VendorId", real("vendor_id"), "PartCap", real("pkey_tbl_len"))
	wantFields(t, query("portinfo "+lid), "Lid", lid, "LinkState", "Active", "PhysLinkState", "LinkUp",
		"NeighborMTU", real("active_mtu"), "LinkWidthActive", real("active_width"), "LinkSpeedActive", real("active_speed")+" Gbps", "QkeyViolations", "1")
	if real("qkey_viol_cntr") != "0x1" || real("state") != "PORT_ACTIVE" {
		t.Errorf("the kernel says:\n%s", devinfo)
	}

	daemon.Signal(syscall.SIGTERM)
	must(t, daemon.Wait())
	if left, err := netlink.FilterList(link(t, "near"), netlink.HANDLE_MIN_INGRESS); len(left) > 0 || err != nil {
		t.Errorf("the daemon left %v, %v", left, err)
	}
}
