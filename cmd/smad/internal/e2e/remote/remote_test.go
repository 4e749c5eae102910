// Package remote_test has opensm manage the example switch in C, through [remote].
package remote_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

const hosts = "Hca 1 \"H0\"\n\nHca 1 \"H1\"\n\nHca 1 \"H2\"\n"

// The switch has one VL, and opensm bounces the link of a host with more. An SMP
// may be lost meanwhile, as on real links, and ibsim's preload does not retry it.
const hostsWithOneVL = "vls=1\n" + hosts

// fabric is three hosts on the bench, cabled to the switch's ports 1 to 3.
type fabric struct {
	*peertest.Sim
	config string
}

// newFabric takes the lines of the daemon's configuration after the socket.
func newFabric(t *testing.T, topology, more string) fabric {
	config := peertest.WriteFile(t, "smad.toml",
		"control = \"ctl.sock\"\n[state]\nfile = \"state\"\n[remote]\nsocket = \"sdk.sock\"\n"+more)
	var flags []string
	for host := range 3 {
		flags = append(flags, fmt.Sprintf("--uplink=H%d:1=unix:%s/p%d", host, filepath.Dir(config), host+1))
	}
	return fabric{Sim: peertest.StartSim(t, topology, flags...), config: config}
}

func (f fabric) startSwitch(cables ...string) *peertest.Process {
	cmd := f.Command(append([]string{peertest.SwitchInC(f.T), "sdk.sock"}, cables...)...)
	cmd.Dir = filepath.Dir(f.config)
	return peertest.Start(f.T, cmd)
}

func (f fabric) startDaemon() *peertest.Process {
	return peertest.Start(f.T, f.Command(peertest.Smad(f.T), "run", "--config", f.config))
}

// await runs a tool on H0 until it prints a text count times.
func (f fabric) await(line, text string, count int) {
	f.T.Helper()
	peertest.Eventually(f.T, fmt.Sprintf("%s to print %q", line, text), func() bool {
		out, _ := f.Try("H0", line)
		return strings.Count(out, text) == count
	})
}

func TestOpenSMManagesTheSwitchInC(t *testing.T) {
	t.Parallel()
	const (
		key          = "0x1234"
		switchInfo   = "smpquery -y " + key + " -D portinfo 0,1 0"
		links        = "iblinkinfo -y " + key
		withWrongKey = "smpquery -t 100 -y 0x99 -D portinfo 0,1 0"
	)
	cables := []string{"1=p1", "2=p2", "3=p3"}
	f := newFabric(t, hostsWithOneVL, `timeout = "30s"`)
	daemon := f.startDaemon()
	daemon.WaitFor("waiting for the remote device")
	sdk := f.startSwitch(cables...)
	daemon.WaitFor("serving")
	f.await(links, "Initialize/", 6)
	sm := f.OpenSM("H0", "transaction_timeout 2000\nm_key "+key+"\nm_key_protection_level 2\nm_key_lease_period 0").WaitUp()
	f.await(links, "Active/", 6)
	sm.WantNoErrors()

	lid := peertest.Field(f.Tool("H0", switchInfo), "Lid")
	wantManaged := func() {
		t.Helper()
		f.await(links, "Active/", 6)
		peertest.WantFields(t, f.Tool("H0", switchInfo), "Lid", lid)
		peertest.WantText(t, f.Tool("H2", "saquery NR "+lid), "switch in C")
		if out, err := f.Try("H0", withWrongKey); err == nil {
			t.Errorf("a wrong key was answered:\n%s", out)
		}
	}
	wantManaged()

	// The switch counts the two requests of the second perfquery, and the one reply before the last.
	f.Tool("H1", "perfquery -y "+key+" -x -R "+lid+" 2")
	peertest.WantFields(t, f.Tool("H1", "perfquery -y "+key+" -x "+lid+" 2"), "PortRcvPkts", "2", "PortRcvData", "144", "PortXmitPkts", "2")

	// A daemon's death costs no link.
	daemon.Kill()
	daemon = f.startDaemon()
	daemon.WaitFor("serving")
	peertest.WantFields(t, f.Tool("H1", "smpquery -y "+key+" -D portinfo 0"), "LinkState", "Active")
	wantManaged()

	// The switch's death does, but it has its key, LID and routes back before it answers.
	sm.Signal(syscall.SIGSTOP)
	routes := f.Tool("H0", "ibroute -y "+key+" -n -D 0,1")
	sdk.Kill()
	daemon.WaitFor("lost the remote device")
	f.startSwitch(cables...)
	f.await("smpquery -y "+key+" -D nodedesc 0,1", "switch in C", 1)
	peertest.WantFields(t, f.Tool("H0", switchInfo), "Lid", lid, "ProtectBits", "2")
	if got := f.Tool("H0", "ibroute -y "+key+" -n -D 0,1"); got != routes {
		t.Errorf("the routes were\n%s\nand are\n%s", routes, got)
	}
	sm.Signal(syscall.SIGCONT)
	wantManaged()
}

func TestOpenSMBouncesEachLinkOnceToLowerItsVLs(t *testing.T) {
	t.Parallel()
	f := newFabric(t, hosts, `timeout = "30s"`)
	f.startSwitch("1=p1", "2=p2", "3=p3")
	f.startDaemon().WaitFor("serving")
	f.await("iblinkinfo", "Initialize/", 6)
	f.ExecOpenSM("H0", "transaction_timeout 2000").WaitUp()
	f.await("iblinkinfo", "Active/", 6)
	for _, host := range []string{"H0", "H1", "H2"} {
		peertest.WantFields(t, f.Tool(host, "smpquery -D portinfo 0"), "OperVLs", "VL0")
		peertest.WantFields(t, f.Tool(host, "perfquery"), "LinkDownedCounter", "1")
	}
}

// With packets on a way of their own, the manager hears Busy while the other process is away.
func TestTheManagerSeesBusy(t *testing.T) {
	t.Parallel()
	const (
		query = "smpquery -e -t 2000 -D nodedesc 0,1"
		busy  = "error status 0x1;"
	)
	f := newFabric(t, hostsWithOneVL, "[cables]\nports = { 1 = \"p1\" }")
	sdk := f.startSwitch()
	f.startDaemon().WaitFor("serving")
	f.await(query, "switch in C", 1)

	sdk.Signal(syscall.SIGSTOP)
	f.await(query, busy, 1)
	sdk.Signal(syscall.SIGCONT)
	f.await(query, "switch in C", 1)

	sdk.Kill()
	f.await(query, busy, 1)
	f.startSwitch()
	f.await(query, "switch in C", 1)
}
