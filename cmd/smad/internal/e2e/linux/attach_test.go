package linux_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/hw/sysfs"
	"github.com/smad/smad/internal/madcases"
	"github.com/smad/smad/internal/peertest"
)

// slowGuest is opensm's configuration for an emulated CPU.
const slowGuest = "transaction_timeout 5000\n"

// adapter is a node of the bench that `smad attach` has given to the kernel.
type adapter struct {
	*peertest.Process
	sim    *peertest.Sim
	node   string
	device string
}

func attach(t *testing.T, s *peertest.Sim, node string) *adapter {
	t.Helper()
	a := &adapter{sim: s, node: node}
	a.Process = peertest.Start(t, s.Command(peertest.Smad(t), "attach", "--node", node))
	a.WaitFor(`attached as .*\n`)
	a.device = find(t, a.Output(), `attached as (\w+)`)
	return a
}

func (a *adapter) path(name string) string { return filepath.Join(sysfs.Class, a.device, name) }

// read returns a file of the device's folder in sysfs.
func (a *adapter) read(name string) string {
	a.sim.T.Helper()
	text, err := os.ReadFile(a.path(name))
	peertest.Must(a.sim.T, err)
	return strings.TrimSpace(string(text))
}

func (a *adapter) await(name, want string) {
	a.sim.T.Helper()
	peertest.Eventually(a.sim.T, a.node+"'s "+name+" to be "+want, func() bool { return a.read(name) == want })
}

func (a *adapter) awaitGone() {
	a.sim.T.Helper()
	peertest.Eventually(a.sim.T, a.device+" to go", func() bool {
		_, err := os.Stat(a.path(""))
		return errors.Is(err, fs.ErrNotExist)
	})
}

func (a *adapter) portGUID() string {
	gid := strings.ReplaceAll(a.read("ports/1/gids/0"), ":", "")
	return "0x" + gid[16:]
}

// try runs one of the diagnostics on the kernel's own MAD layer.
func (a *adapter) try(line string) (string, error) {
	words := strings.Fields(line)
	args := append([]string{"-C", a.device, "-t", "5000"}, words[1:]...)
	out, err := exec.Command(words[0], args...).CombinedOutput()
	return string(out), err
}

func (a *adapter) tool(line string) string {
	a.sim.T.Helper()
	out, err := a.try(line)
	if err != nil {
		a.sim.T.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

// check is smad check on the kernel's own MAD layer.
func (a *adapter) check(args ...string) *exec.Cmd {
	line := []string{peertest.Smad(a.sim.T), "check", "-C", a.device, "-t", "5000"}
	return a.sim.Command(append(line, args...)...)
}

// openSM runs on the kernel's own MAD layer.
func (a *adapter) openSM(config string, flags ...string) *peertest.OpenSM {
	flags = append(flags, "--guid", a.portGUID())
	return a.sim.OpenSMUnder(a.sim.Command, a.node, slowGuest+config, flags...)
}

// smallFabric has an adapter with two ports, of which the second is its way to the manager.
const smallFabric = `
Hca 1 "H0"
[1] "S"[1]

device="two0"
Hca 2 "H1"
[2] "S"[2]

Switch 4 "S"
[1] "H0"[1]
[2] "H1"[2]
`

func TestInGuestAttachedNodes(t *testing.T) {
	needGuest(t)
	s := peertest.StartSim(t, smallFabric)
	h0 := attach(t, s, "H0")
	h1 := attach(t, s, "H1")
	if h0.read("ports/1/state") != "2: INIT" || h1.read("ports/1/state") != "1: DOWN" || h1.device != "two0" {
		t.Errorf("H0 is %s, and H1 %s as %s", h0.read("ports/1/state"), h1.read("ports/1/state"), h1.device)
	}
	sm := h0.openSM("subnet_prefix 0xfec0000000000007").WaitUp()
	h1.await("ports/2/state", "4: ACTIVE")
	lid := peertest.Field(h1.tool("smpquery -P 2 -D portinfo 0"), "Lid")
	guid := peertest.Field(h1.tool("smpquery -P 2 -D nodeinfo 0"), "PortGuid")

	// Only an event makes the kernel read the GIDs again.
	h1.await("ports/2/gids/0", "fec0:0000:0000:0007:"+guid[2:6]+":"+guid[6:10]+":"+guid[10:14]+":"+guid[14:])
	peertest.WantText(t, output(t, exec.Command("ibstat", h1.device, "2")), "State: Active", "Base lid: "+lid, "SM lid: 1")
	peertest.WantText(t, h1.tool("ibnetdiscover -P 2"), `"H0"`, `"H1"`, `"S"`)
	peertest.WantText(t, h1.tool("saquery -P 2 -N"), "H0", "H1") // several records, so by RMPP
	for _, way := range []string{"", "-D 0,2,1"} {
		peertest.WantText(t, h1.tool("sminfo -P 2 "+way), "SMINFO_MASTER")
	}
	peertest.WantText(t, h0.tool("sminfo -D 0"), "SMINFO_MASTER")
	peertest.WantFields(t, h1.tool("smpquery -P 2 nodedesc "+lid), "Node Description", "H1") // its own LID

	s.WantCheckToPass(h1.check(), "link.neighbor", "capability.manager", "performance.counters")

	// The kernel reads the counters without a packet, so they stand still.
	received := h1.read("ports/2/counters/port_rcv_packets")
	if received == "0" || h1.read("ports/2/counters/port_rcv_packets") != received {
		t.Errorf("H1 has received %s packets, then %s", received, h1.read("ports/2/counters/port_rcv_packets"))
	}
	s.Ctl(`PerformanceSet "H1"[2] PortCounters.SymbolErrorCounter=7`)
	h1.await("ports/2/counters/symbol_error", "7")
	peertest.WantFields(t, h0.tool("perfquery "+lid+" 2"), "SymbolErrorCounter", "7")

	peertest.Must(t, os.WriteFile(h1.path("node_desc"), []byte("renamed"), 0))
	sm.WaitLog(`Received Generic Notice.* num:144 .*from LID:`+lid+` `, 1)
	peertest.WantFields(t, h0.tool("smpquery nodedesc "+lid), "Node Description", "renamed")
	sm.WantNoErrors()

	// The manager's host goes, and its IsSM bit with it.
	isSM := func() bool { return strings.Contains(h1.tool("smpquery -P 2 -D portinfo 0,2,1"), "IsSM") }
	if !isSM() {
		t.Error("the bench does not know of the manager")
	}
	h0.Kill()
	h0.awaitGone()
	peertest.Eventually(t, "IsSM to clear", func() bool { return !isSM() })

	s.Ctl(`Unlink "H1"[2]`)
	h1.await("ports/2/state", "1: DOWN")
	h1.Signal(syscall.SIGTERM)
	peertest.Must(t, h1.Wait())
	h1.awaitGone()
}

// The model behind smad exec passes the same table.
func TestInGuestMADLayerCases(t *testing.T) {
	needGuest(t)
	s := peertest.StartSim(t, peertest.FatTree(2, 2))
	h0 := attach(t, s, "H0")
	peertest.Must(t, s.OpenSM("H1", slowGuest, "--once").Wait())
	h0.await("ports/1/state", "4: ACTIVE")
	madcases.Run(t, h0.device)
}

func TestInGuestAttachNamesTheCause(t *testing.T) {
	needGuest(t)
	s := peertest.StartSim(t, smallFabric+"\nHca 1 \"same name\"\n\nHca 9 \"wide\"\n")
	attach(t, s, "H1")
	for node, want := range map[string]string{
		"H1":        "attached already",
		"S":         "is a switch",
		"nobody":    `"nobody"`,
		"wide":      "the driver takes 8",
		"same name": "another RDMA device has the name",
	} {
		out, err := s.Command(peertest.Smad(t), "attach", "--node", node).CombinedOutput()
		if err == nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: %v, and it printed %q; want %q", node, err, out, want)
		}
	}
}

func TestInGuestSMPsPassedUp(t *testing.T) {
	const metricsPort = 9403
	needGuest(t)
	s := peertest.StartSim(t, peertest.FatTree(2, 2), "--external=H1=chip", "--trace")
	h1 := attach(t, s, "H1")
	peertest.WantText(t, h1.Output(), "passes SMPs up")
	config := filepath.Join(s.Dir, "chip/smad-umad.toml")
	text, err := os.ReadFile(config)
	peertest.Must(t, err)
	peertest.Must(t, os.WriteFile(config, fmt.Appendf(text, "[metrics]\nlisten = \"%d\"\n", metricsPort), 0o600))
	daemon := startDaemon(s, config)
	h0 := attach(t, s, "H0")
	sm := h0.openSM("m_key 0xfeed\nm_key_protection_level 2\nsubnet_timeout 14").WaitUp()
	h1.await("ports/1/state", "4: ACTIVE")
	portInfo := func() string { return h1.tool("smpquery -y 0xfeed -K -D portinfo 0") }
	lid := peertest.Field(portInfo(), "Lid")
	peertest.WantFields(t, portInfo(), "Mkey", "0x000000000000feed", "ProtectBits", "2", "LinkState", "Active")
	peertest.WantFields(t, h1.tool("smpquery -y 0xfeed nodedesc "+lid), "Node Description", "H1") // its own LID
	peertest.WantFields(t, h1.tool("smpquery -y 0xfeed -D nodedesc 0,1"), "Node Description", "L1")
	sm.WantNoErrors()

	wantKeyToGuard := func() {
		t.Helper()
		if out, err := h0.try("smpquery -t 300 -y 0xbad nodeinfo " + lid); err == nil {
			t.Errorf("a wrong M_Key was answered:\n%s", out)
		}
	}
	wantKeyToGuard()
	wantTrap(s, sm, lid, 256, "NodeInfo")
	peertest.Must(t, os.WriteFile(h1.path("node_desc"), []byte("renamed"), 0))
	wantTrap(s, sm, lid, 144, "Description")
	for _, trap := range []int{256, 144} {
		repressed := regexp.MustCompile(fmt.Sprintf(`smad_traps_total{trap="%d",event="repressed"} [1-9]`, trap))
		peertest.Eventually(t, "the repress to come up", func() bool { return repressed.MatchString(scrape(t, metricsPort)) })
	}

	// The driver answers no class, so the daemon has taken them.
	s.Ctl(`PerformanceSet "H1"[1] PortCounters.SymbolErrorCounter=7`)
	peertest.WantFields(t, h0.tool("perfquery "+lid+" 1"), "SymbolErrorCounter", "7")

	daemon.Kill()
	startDaemon(s, config)
	peertest.WantFields(t, portInfo(), "Mkey", "0x000000000000feed", "ProtectBits", "2", "LinkState", "Active", "Lid", lid)
	wantKeyToGuard()
	peertest.WantFields(t, h0.tool("smpquery -y 0xfeed nodedesc "+lid), "Node Description", "renamed")

	// Traps can be checked only where no manager takes them.
	sm.Signal(syscall.SIGTERM)
	peertest.Must(t, sm.Wait())
	s.WantCheckToPass(h0.check("-y", "0xfeed", "--write", lid),
		"performance.class", "reply.by-lid", "set.pkeys", "mkey.enforced", "trap.sent", "trap.repressed")
}
