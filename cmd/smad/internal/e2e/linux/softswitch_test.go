package linux_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/features"
	"github.com/vishvananda/netlink"

	"github.com/smad/smad/internal/peertest"
)

// isolate moves the test's goroutine, and so each program that it starts, to a
// new network namespace. That ends with the test, as the thread does.
func isolate(t *testing.T) {
	runtime.LockOSThread()
	if err := syscall.Unshare(syscall.CLONE_NEWNET); err != nil {
		peertest.Skip(t, "needs root to make a network namespace: %v", err)
	}
	if err := features.HaveProgramType(ebpf.SchedCLS); err != nil {
		peertest.Skip(t, "needs to load eBPF programs: %v", err)
	}
	peertest.Must(t, netlink.LinkSetUp(link(t, "lo")))
}

// twoSwitches is this fabric, whose hosts are on the bench:
//
//	H0 -- a1    a3 -- b3    b1 -- H2
//	         A           B
//	H1 -- a2    a4 -- b4    b2 -- H3
type twoSwitches struct {
	*peertest.Sim
	t       *testing.T
	sm      *peertest.OpenSM
	configs map[string]string
	daemons map[string]*peertest.Process
}

const (
	allPorts = 12
	jumboMTU = 4200 // fits InfiniBand's largest
)

// otherTrunk turns port 3 into 4, and 4 into 3.
func otherTrunk(port int) int { return 3 + 4 - port }

var metricsPorts = map[string]int{"a": 9401, "b": 9402}

func startTwoSwitches(t *testing.T) *twoSwitches {
	peertest.Need(t, "opensm", "ibsim-run", "smpquery", "busybox")
	peertest.Smad(t) // building may need the network
	isolate(t)
	addVeth(t, "a3", "b3", jumboMTU)
	addVeth(t, "a4", "b4", jumboMTU)
	var topology string
	var flags []string
	for i, port := range []string{"a1", "a2", "b1", "b2"} {
		addVeth(t, port, fmt.Sprint("h", i), jumboMTU)
		topology += fmt.Sprintf("caguid=0x%d0\nHca 1 \"H%d\"\n\n", i+1, i)
		flags = append(flags, fmt.Sprintf("--uplink=H%d:1=h%[1]d", i))
	}
	f := &twoSwitches{
		Sim:     peertest.StartSim(t, topology, flags...),
		t:       t,
		configs: map[string]string{},
		daemons: map[string]*peertest.Process{},
	}
	for name, port := range metricsPorts {
		f.configs[name] = daemonConfig(t, "", fmt.Sprintf(`[metrics]
listen = "%d"
[softswitch]
ports = ["%s1", "%[2]s2", "%[2]s3", "%[2]s4"]
guid = "0x%[2]s0"
description = "switch %[2]s"
`, port, name))
		f.daemons[name] = startDaemon(f.Sim, f.configs[name])
	}
	awaitPorts(f.Sim, "Initialize", allPorts)
	partitions := peertest.WriteFile(t, "partitions.conf", "Default=0x7fff: ALL=full;\nblue=0x1: 0x11=full, 0x31=full;\n")
	f.sm = f.OpenSM("H0", "transaction_timeout 2000", "-P", partitions).WaitUp()
	return f
}

// trunkTo returns the port by which opensm has told switch A to reach a LID.
func (f *twoSwitches) trunkTo(lid string) int {
	port, _ := strconv.Atoi(find(f.t, f.Tool("H0", "ibroute -n -D 0,1 "+lid), `(?m)^0x\w+ (\d+)`))
	return port
}

func (f *twoSwitches) metric(name, series string) int {
	page := scrape(f.t, metricsPorts[name])
	n, _ := strconv.Atoi(find(f.t, page, "smad_switch_"+series+` (\d+)`))
	return n
}

// wantPath checks that H0's performance queries, which are data to a switch,
// reach a host and leave A by one trunk.
func (f *twoSwitches) wantPath(lid string, trunk int) {
	f.t.Helper()
	sent := func(port int) int {
		return f.metric("a", fmt.Sprintf(`packets_total{port="%d",direction="sent"}`, port))
	}
	const queries = 5
	usedBefore := sent(trunk)
	unusedBefore := sent(otherTrunk(trunk))
	for range queries {
		f.Tool("H0", "perfquery -t 5000 "+lid)
	}
	used := sent(trunk) - usedBefore
	unused := sent(otherTrunk(trunk)) - unusedBefore
	if used < queries || unused >= queries {
		f.t.Errorf("%d packets for LID %s took port %d, and %d the other trunk", used, lid, trunk, unused)
	}
}

func TestSoftSwitchDiscoveryAndRoutes(t *testing.T) {
	t.Parallel()
	f := startTwoSwitches(t)
	awaitPorts(f.Sim, "Active", allPorts)
	fabric := f.Tool("H0", "ibnetdiscover")
	for _, node := range []string{`"S-00000000000000a0".*"switch a"`, `"S-00000000000000b0".*"switch b"`, `"H1"`, `"H2"`, `"H3"`} {
		find(t, fabric, `(?m)^(Switch|Ca).*`+node)
	}
	peertest.WantFields(t, f.Tool("H3", "smpquery portinfo "+lidOf(f.Sim, "H0")), "LinkState", "Active", "NeighborMTU", "4096")
	h2 := lidOf(f.Sim, "H2")
	h3 := lidOf(f.Sim, "H3")
	if f.trunkTo(h2) != otherTrunk(f.trunkTo(h3)) {
		t.Fatalf("opensm did not spread the hosts over the trunks:\n%s", f.Tool("H0", "ibroute -D 0,1"))
	}
	f.wantPath(h2, f.trunkTo(h2))
	f.wantPath(h3, f.trunkTo(h3))
	f.sm.WantNoErrors()
}

func TestSoftSwitchEnforcesPartitions(t *testing.T) {
	t.Parallel()
	f := startTwoSwitches(t)
	// A wrong Q_Key makes the host count each packet that reaches it.
	send := func(from string) { f.Ctl(fmt.Sprintf(`Send "%s"[1] %s pkey=0x8001 qkey=1`, from, lidOf(f.Sim, "H2"))) }
	send("H1")
	f.sm.WaitLog(`num:259 .*from LID:`+peertest.Field(f.Tool("H0", "smpquery -D portinfo 0,1 0"), "Lid")+` `, 1)
	send("H0")
	f.sm.WaitLog(`Received Generic Notice.* num:258 `, 1)
	peertest.WantFields(t, f.Tool("H2", "smpquery -D portinfo 0"), "QkeyViolations", "1", "PkeyViolations", "0")
	if n := f.metric("a", `drops_total{port="2",reason="bad_pkey"}`); n != 1 {
		t.Errorf("port 2 counted %d bad P_Keys", n)
	}
}

func TestSoftSwitchRoutesAroundALostLink(t *testing.T) {
	t.Parallel()
	f := startTwoSwitches(t)
	h2 := lidOf(f.Sim, "H2")
	trunk := f.trunkTo(h2)
	veth := link(t, fmt.Sprint("b", trunk))
	peertest.Must(t, netlink.LinkSetDown(veth))
	f.sm.WaitLog(`Received Generic Notice.* num:128 `, 1)
	peertest.Eventually(t, "a way there and back", func() bool {
		_, err := f.Try("H0", "perfquery -t 200 "+h2)
		return err == nil
	})
	f.wantPath(h2, otherTrunk(trunk))
	peertest.Must(t, netlink.LinkSetUp(veth))
	awaitPorts(f.Sim, "Active", allPorts)

	f.Tool("H0", "ibportstate -D 0,1 2 disable")
	peertest.Eventually(t, "H1 to lose its link", func() bool { return linkState(f.Sim, "H1") == "Down" })
	f.Tool("H0", "ibportstate -D 0,1 2 enable")
	awaitPorts(f.Sim, "Active", allPorts)
}

// Nothing but the test's packets and the queries themselves crosses H1's port.
func TestSoftSwitchCountsForPerfquery(t *testing.T) {
	t.Parallel()
	const packets, wordsEach = 7, 8 // without a payload
	f := startTwoSwitches(t)
	a := peertest.Field(f.Tool("H0", "smpquery -D portinfo 0,1 0"), "Lid")
	h0 := lidOf(f.Sim, "H0")
	f.sm.Kill()
	f.Tool("H0", "perfquery -t 5000 -x -R "+a+" 2")
	f.Tool("H0", "perfquery -t 5000 -R "+a+" 2")
	for range packets {
		f.Ctl(`Send "H1"[1] ` + h0)
	}
	f.Ctl(`Send "H1"[1] 999`)
	f.Ctl(`Send "H1"[1] ` + h0 + ` pkey=0x8001`)
	want := []string{
		"PortRcvPkts", fmt.Sprint(packets + 2),
		"PortRcvData", fmt.Sprint((packets + 2) * wordsEach),
		"PortXmitPkts", "0",
		"PortRcvSwitchRelayErrors", "1",
		"PortRcvConstraintErrors", "1",
	}
	peertest.WantFields(t, f.Tool("H0", "perfquery -t 5000 "+a+" 2"), want...)
	// The ibsim socket hides the extended error counters, which its library would garble.
	peertest.WantFields(t, f.ExecTool("H2", "perfquery -t 5000 -x "+a+" 2"), want...)

	f.daemons["a"].Kill()
	wantPerfqueryToTimeOut(t, f.Sim, a)
}

func TestSoftSwitchForwardsWithoutItsDaemon(t *testing.T) {
	t.Parallel()
	f := startTwoSwitches(t)
	const query = "smpquery -D portinfo 0,1,3 0"
	h2 := lidOf(f.Sim, "H2")
	before := f.Tool("H0", query)
	f.daemons["b"].Kill()
	f.wantPath(h2, f.trunkTo(h2))
	startDaemon(f.Sim, f.configs["b"])
	if after := f.Tool("H0", query); after != before {
		t.Errorf("before the restart:\n%s\nafter:\n%s", before, after)
	}
	f.wantPath(h2, f.trunkTo(h2))
}

func TestSoftSwitchPassesTheCheck(t *testing.T) {
	t.Parallel()
	f := startTwoSwitches(t)
	awaitPorts(f.Sim, "Active", allPorts)
	f.sm.Signal(syscall.SIGTERM)
	peertest.Must(t, f.sm.Wait())
	f.WantCheckToPass(f.CheckCommand("H0"), "link.ends-agree", "performance.extended")
	f.WantCheckToPass(f.CheckCommand("H0", "--write", "0,1"), "set.linear", "state.cycle", "state.disable", "mkey.enforced", "trap.sent")
}

func TestSoftSwitchRunsAManagerOnPortZero(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "opensm", "ibsim-run", "saquery")
	smad := peertest.Smad(t)
	isolate(t)
	addVeth(t, "a1", "h0", jumboMTU)
	addVeth(t, "a2", "h1", jumboMTU)
	s := peertest.StartSim(t, "Hca 1 \"H0\"\n\nHca 1 \"H1\"\n", "--uplink=H0:1=h0", "--uplink=H1:1=h1")
	startDaemon(s, peertest.WriteFile(t, "smad.toml", "control = \"@switch\"\n[softswitch]\nports = [\"a1\", \"a2\"]\n"))
	awaitPorts(s, "Initialize", 4)
	onPortZero := func(args ...string) *exec.Cmd {
		return s.Command(append([]string{smad, "exec", "--socket", "@switch", "--"}, args...)...)
	}
	sm := s.OpenSMUnder(onPortZero, "switch", "transaction_timeout 2000").WaitUp()
	awaitPorts(s, "Active", 4)
	peertest.WantText(t, s.ExecTool("H1", "saquery -N"), "H0", "H1", "smad soft switch")
	peertest.WantText(t, output(t, onPortZero("saquery", "-N")), "H0", "H1", "smad soft switch")
	sm.WantNoErrors()
}

func TestSoftSwitchWithoutPrivileges(t *testing.T) {
	t.Parallel()
	smad := peertest.Smad(t)
	peertest.Need(t, "setpriv")
	isolate(t)
	addVeth(t, "a1", "h0", 1500)
	for want, args := range map[string][]string{
		"run as root, or with CAP_NET_ADMIN": {"run", "--config", daemonConfig(t, "", "[softswitch]\nports = [\"a1\"]")},
		"run as root, or with CAP_NET_RAW":   {"sim", "--uplink=H0:1=h0", peertest.WriteFile(t, "topology", `Hca 1 "H0"`)},
	} {
		out, err := exec.Command("setpriv", append([]string{"--bounding-set=-all", smad}, args...)...).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) || strings.Count(string(out), "\n") != 1 {
			t.Errorf("smad %s: %v, and it printed %q; want one line with %q", args[0], err, out, want)
		}
	}
}

func TestUplinkFlagErrors(t *testing.T) {
	t.Parallel()
	smad := peertest.Smad(t)
	topology := peertest.WriteFile(t, "topology", peertest.FatTree(2, 2)+`Hca 1 "a:b"`)
	isolate(t)
	for flag, want := range map[string]string{
		"H0=x":                 "want NODE:PORT=NETDEV",
		"H0:1=udp:x":           "want NODE:PORT=NETDEV",
		"H0:1=unix:":           "want NODE:PORT=NETDEV",
		"H0:1=unix:x":          "not free for a cable",
		"a:b:1=unix:no/folder": "no such file or directory",
		"H9:1=x":               `"H9"`,
		"H0:2=x":               "has no port 2",
		"H0:256=x":             "no node has a port 256",
		"H0:1=x":               "not free for a cable",
		"L0:0=x":               "not free for a cable",
		"a:b:1=RoCE:nope":      `netdev "nope": no such netdev`,
	} {
		out, err := exec.Command(smad, "sim", "--uplink="+flag, topology).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v, and it printed %q; want %q", flag, err, out, want)
		}
	}
}
