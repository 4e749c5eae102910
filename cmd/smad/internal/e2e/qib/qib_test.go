package qib_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/qibmodel"
)

const key = "0x1122334455667788"

const managerConfig = `m_key ` + key + `
m_key_protection_level 2
m_key_lookup FALSE
lmc 2
max_op_vls 3
qos TRUE
qos_ca_high_limit 6
qos_ca_vlarb_high 1:32
qos_ca_vlarb_low 0:64,2:16,3:8
qos_ca_sl2vl 0,1,2,3,3,2,1,0,0,0,0,0,0,0,0,0
local_phy_errors_threshold 9
overrun_errors_threshold 7
force_heavy_sweep TRUE
`

// opensm always retries: it takes a count of 0 for 3. The strict manager's first retry
// comes later than any wait here ends, so one SMP that is lost fails the test.
const (
	forgiving = "sweep_interval 1\n"
	strict    = "sweep_interval 0\ntransaction_timeout 600000\n"
)

const partitions = "Default=0x7fff : ALL=full;\nStorage=0x0123 : ALL_CAS=full;\n"

func TestOpenSMRunsBothPorts(t *testing.T) {
	r := newRig(t)
	r.waitState(attrs.Init, ports...)
	partitionFile := peertest.WriteFile(t, "partitions.conf", partitions)

	// opensm bounces a link whose VLs it changes, and loses the SMPs that follow.
	first := r.ExecOpenSM("H", managerConfig+forgiving, "-P", partitionFile)
	r.waitState(attrs.Active, ports...)
	stop(first)
	for _, n := range ports {
		r.bounces[n] = r.board.Settings(n).TimesLinkWasLost
	}

	sm := r.ExecOpenSM("H", managerConfig+strict, "-P", partitionFile).WaitUp()
	sm.WantNoErrors()

	r.runSteps(sm, r.checkSettings, r.checkCounters, r.checkKills, r.checkSettings, r.checkTraps, r.checkDump, r.checkSweep)
	stop(sm)

	// A link that goes down loses the SMPs on it.
	last := r.ExecOpenSM("H", managerConfig+forgiving, "-P", partitionFile).WaitUp()
	r.runSteps(last, r.checkDisable, r.checkReset)
}

func stop(sm *peertest.OpenSM) {
	sm.Signal(syscall.SIGTERM)
	_ = sm.Wait()
}

func (r *rig) runSteps(sm *peertest.OpenSM, steps ...func(*peertest.OpenSM)) {
	for _, step := range steps {
		step(sm)
		if r.T.Failed() {
			r.T.FailNow()
		}
	}
}

// checkSweep shows that no SMP has been lost so far, since a sweep waits for all that are out.
func (r *rig) checkSweep(sm *peertest.OpenSM) {
	sweeps := strings.Count(sm.Log(), "SUBNET UP")
	sm.Signal(syscall.SIGHUP)
	sm.WaitLog("SUBNET UP", sweeps+1)
}

// checkSettings looks at the chip behind the daemon's back, and then through it.
func (r *rig) checkSettings(*peertest.OpenSM) {
	for _, n := range ports {
		peertest.Eventually(r.T, "the yellow LED", func() bool { return r.board.Settings(n).Yellow })
		got := r.board.Settings(n)
		want := qibmodel.Settings{
			State: attrs.Active, LID: got.LID, SendLID: got.LID, LIDMask: 0xfffc, SendLIDMask: 0xfffc,
			MaxPacketWords: 1055, VLs: 4, Credits: [8]int{128, 125, 125, 125},
			PhyErrorLimit: 9, OverrunLimit: 7, PKeys: [4]attrs.PKey{0xffff, 0x8123},
			VLHighLimit: 6, ArbiterEnabled: true, HeartbeatGUID: nodeGUID + attrs.GUID(n) - 1,
			Yellow: true, Green: true, TimesLinkWasLost: r.bounces[n],
		}
		copy(want.High[:], []qibmodel.Weight{{VL: 1, Weight: 32}})
		copy(want.Low[:], []qibmodel.Weight{{VL: 0, Weight: 64}, {VL: 2, Weight: 16}, {VL: 3, Weight: 8}})
		if got != want || got.LID == 0 {
			r.T.Errorf("port %d has\n%+v, want\n%+v", n, got, want)
		}
		peertest.WantFields(r.T, r.query("nodeinfo", n), "PortGuid", want.HeartbeatGUID.String(), "DevId", "0x7322")
		peertest.WantFields(r.T, r.query("portinfo", n), "LinkSpeedActive", "10.0 Gbps", "LinkWidthActive", "4X", "OperVLs", "VL0-3")
		peertest.WantText(r.T, r.query("sl2vl", n), "| 0| 1| 2| 3| 3| 2| 1| 0|")
		peertest.WantText(r.T, r.query("pkeys", n), "0xffff 0x8123")
	}
}

func (r *rig) lid(n attrs.PortNum) attrs.LID { return r.board.Settings(n).LID }

func (r *rig) query(what string, n attrs.PortNum) string {
	r.T.Helper()
	return r.tool("smpquery -t 20000 -y %s %s %d", key, what, r.lid(n))
}

func (r *rig) checkCounters(*peertest.OpenSM) {
	const port = 2
	perfquery := func(flags string) string {
		return r.tool("perfquery -t 20000 -y %s %s %d %d", key, flags, r.lid(port), port)
	}
	perfquery("-x -R")
	r.board.Count(port, qibmodel.IBSymbolErrCnt, 70000)
	r.board.Count(port, qibmodel.RxVlErrCnt, 3)
	r.board.Count(port, qibmodel.TxDwordCnt, 5_000_000_000_000)
	peertest.WantFields(r.T, perfquery(""), "SymbolErrorCounter", "65535", "PortRcvErrors", "3", "PortXmitData", "4294967295")
	extended := perfquery("-x")
	peertest.WantFields(r.T, extended, "SymbolErrorCounter", "70000")
	if data := peertest.Field(extended, "PortXmitData"); !regexp.MustCompile(`^5000000000\d\d\d$`).MatchString(data) {
		r.T.Errorf("PortXmitData is %s, want 5000000000000 and a few replies", data)
	}

	r.board.Count(port, qibmodel.RxPKeyMismatchCnt, 100_000)
	peertest.WantFields(r.T, r.query("portinfo", port), "PkeyViolations", "65535")
}

// checkKills kills the daemon during sweeps.
func (r *rig) checkKills(sm *peertest.OpenSM) {
	const kills = 9
	random := rand.New(rand.NewPCG(73, 22))
	for kill := range kills {
		sweeps := strings.Count(sm.Log(), "SUBNET UP")
		sm.Signal(syscall.SIGHUP)
		time.Sleep(time.Duration(random.Int64N(int64(10 * time.Millisecond))))
		r.daemon.Kill()
		if kill%3 == 0 { // once more while it reads the EEPROM
			r.launch()
			time.Sleep(time.Duration(random.Int64N(int64(100 * time.Millisecond))))
			r.daemon.Kill()
		}
		r.start()
		sm.WaitLog("SUBNET UP", sweeps+1)
	}
	sm.WantNoErrors()
	if noticed := regexp.MustCompile(`.*(num:256|Removed port).*`).FindAllString(sm.Log(), 5); noticed != nil {
		r.T.Errorf("opensm noticed %q", noticed)
	}
}

func (r *rig) checkTraps(sm *peertest.OpenSM) {
	if out, err := r.TryExec("H", fmt.Sprintf("smpquery -t 100 -y 1 nodeinfo %d", r.lid(1))); err == nil {
		r.T.Errorf("a wrong key was answered:\n%s", out)
	}
	sm.WaitLog(fmt.Sprintf(`num:256 .* from LID:%d `, r.lid(1)), 1)
	r.ctl("describe", "storage 7")
	sm.WaitLog(fmt.Sprintf(`num:144 .* from LID:%d `, r.lid(2)), 1)
	peertest.WantText(r.T, r.query("nodedesc", 2), "storage 7")
}

func (r *rig) checkDump(*peertest.OpenSM) {
	r.daemon.Kill() // the model's bus has room for one process
	dump := r.own("run", "--dump", "--config", r.path("qib.toml"))
	r.start()
	peertest.WantText(r.T, dump, "State = Active (0x3)", "OperationalVLs = VL0-3 (0x3, as last written)", "PKeys = (write-only)")
}

func (r *rig) checkDisable(sm *peertest.OpenSM) {
	r.tool("ibportstate -t 20000 -y %s %d 2 disable", key, r.lid(2))
	r.waitState(attrs.Down, 2)
	sm.WaitLog("Removed port", 1)
	r.daemon.Kill()
	r.start()
	peertest.WantText(r.T, r.ctl("status"), "Disabled")
	r.ctl("port", "2", "enable")
	r.waitState(attrs.Active, 2)
	if lost := r.board.Settings(1).TimesLinkWasLost - r.bounces[1]; lost != 0 {
		r.T.Errorf("port 1 has lost its link %d times", lost)
	}
}

func (r *rig) checkReset(*peertest.OpenSM) {
	r.board.Reset()
	r.daemon.WaitFor("M_Keys are gone")
	r.waitState(attrs.Active, ports...)
}

// The example is what a vendor could write in a module of their own.
func TestExampleUsesOnlyPublicPackages(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{join .Imports "\n"}}`, example, example+"/internal/qib").Output()
	must(t, err)
	for path := range strings.FieldsSeq(string(out)) {
		if strings.Contains(path, "/internal/") && !strings.HasPrefix(path, example) {
			t.Errorf("the example imports %s", path)
		}
	}
	if !strings.Contains(string(out), "smad/hw/regs") {
		t.Errorf("go list gave %q", out)
	}
}
