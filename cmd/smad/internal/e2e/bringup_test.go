package e2e_test

import (
	"fmt"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// Directed routes from H0, which work whatever the LIDs.
const (
	toSwitch = "0,1"
	toHCA    = "0,1,2"
)

// Settings for opensm. With sweeps off, only a trap makes it look again.
const (
	noSweeps   = "sweep_interval 0\n"
	quickTraps = "subnet_timeout 13\n"
	// A daemon behind a register window answers slowly on a busy machine.
	patient = "transaction_timeout 2000\n"
)

func (f fabric) openSM(config string, flags ...string) *peertest.OpenSM {
	f.t.Helper()
	return f.OpenSM("H0", patient+config, flags...).WaitUp()
}

// sweepOnce has opensm bring the subnet up and exit.
func (f fabric) sweepOnce() {
	f.t.Helper()
	peertest.Must(f.t, f.openSM("", "--once").Wait())
}

func (f fabric) tool(format string, args ...any) string {
	f.t.Helper()
	return f.Tool("H0", fmt.Sprintf(format, args...))
}

func (f fabric) lid(node string) int {
	f.t.Helper()
	return int(f.status(node).Ports[0].LID)
}

func TestSubnetComesUpTwice(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		var lids [2]int
		for run := range lids {
			sm := f.openSM("", "--once")
			peertest.Must(t, sm.Wait())
			sm.WantNoErrors()
			lids[run] = f.lid(theHCA)
		}
		if lids[0] == 0 || lids[0] != lids[1] {
			t.Errorf("the LID was %d, then %d", lids[0], lids[1])
		}
		// 64 cables, seen from both ends.
		if active := strings.Count(f.tool("iblinkinfo"), "Active/  LinkUp"); active != 128 {
			t.Errorf("%d ports are Active, want 128", active)
		}
	})
}

func TestPartitionsQoSLMCAndPrefixReadBack(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		partitions := peertest.WriteFile(t, "partitions.conf", `
Default=0x7fff : ALL=full ;
Blue=0x0123 : 0x100001=full, 0x100003=limited ;
`)
		f.openSM(`lmc 2
subnet_prefix 0xfec0000000001234
qos TRUE
qos_high_limit 6
qos_sl2vl 0,1,2,3,0,1,2,3,3,2,1,0,15,15,15,15
qos_vlarb_low 0:10,1:20,2:30,3:40
qos_vlarb_high 3:7
partition_config_file ` + partitions).WantNoErrors()

		peertest.WantFields(t, f.tool("smpquery -D portinfo %s 1", toHCA), "LMC", "2", "GidPrefix", "0xfec0000000001234", "VLHighLimit", "6")
		peertest.WantFields(t, f.tool("smpquery -D portinfo %s 0", toSwitch), "LMC", "0", "GidPrefix", "0xfec0000000001234")
		peertest.WantFields(t, f.tool("smpquery -D portinfo %s 2", toSwitch), "PartEnforceInb", "1", "PartEnforceOutb", "1")
		lid := f.lid(theHCA)
		peertest.WantText(t, f.tool("smpquery nodedesc %d", lid+3), theHCA)
		peertest.WantText(t, f.tool("smpquery pkeys %d", lid), "0: 0xffff 0x0123 0x0000")
		peertest.WantText(t, f.tool("smpquery -D pkeys %s 2", toSwitch), "0: 0xffff 0x0123 0x0000")
		const lanes = "| 0| 1| 2| 3| 0| 1| 2| 3| 3| 2| 1| 0|15|15|15|15|"
		peertest.WantText(t, f.tool("smpquery sl2vl %d", lid), lanes)
		peertest.WantText(t, f.tool("smpquery -D sl2vl %s 5", toSwitch), "in  1, out  5: "+lanes, "in  8, out  5: "+lanes)
		for _, port := range []string{toHCA + " 1", toSwitch + " 5"} {
			peertest.WantText(t, f.tool("smpquery -D vlarb %s", port),
				"VL    : |0x0 |0x1 |0x2 |0x3 |", "WEIGHT: |0xA |0x14|0x1E|0x28|", "VL    : |0x3 |", "WEIGHT: |0x7 |")
		}
		peertest.WantText(t, f.Ctl(fmt.Sprintf("Send H0 %d pkey=0x8123 sl=3", lid)), `arrived at "H1"[1]`)
		peertest.WantText(t, f.Ctl(fmt.Sprintf("Send H0 %d sl=12", lid)), `dropped at "H0"[1]: the SL maps to no`)
		peertest.WantText(t, f.Ctl(fmt.Sprintf("Send H2 %d pkey=0x8123", lid)), `dropped at "L0"[3]: bad P_Key`)
	})
}

// opensm bounces an adapter's link in the Set that gives it its LID and fewer VLs.
func TestFewerVLsThanThePortsHave(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	f.openSM(noSweeps + "max_op_vls 2").WantNoErrors()
	peertest.WantFields(t, f.tool("smpquery portinfo %d", f.lid(theHCA)), "OperVLs", "VL0-1", "LinkState", "Active")
}

func TestOptimizedSLtoVLProgramming(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		f.openSM("qos TRUE\nuse_optimized_slvl TRUE\nqos_sl2vl 7,6,5,4,3,2,1,0,0,0,0,0,0,0,0,0").WantNoErrors()
		peertest.WantText(t, f.tool("smpquery -D sl2vl %s 6", toSwitch), "in  3, out  6: | 7| 6| 5| 4| 3| 2| 1| 0|")
	})
}

func TestStandbyTakesOver(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		master := f.openSM(quickTraps + "sm_priority 5")
		standby := f.OpenSM("H31", patient+quickTraps+"sm_priority 1\nsminfo_polling_timeout 300\npolling_retry_number 2")
		standby.WaitLog("Entering STANDBY state", 1)
		peertest.WantText(t, f.Tool("H5", fmt.Sprint("sminfo ", f.lid("H31"))), "priority 1 state 2 SMINFO_STANDBY")
		master.Signal(syscall.SIGTERM)
		standby.WaitUp()
		peertest.WantText(t, f.Tool("H5", "sminfo"), "priority 1 state 3 SMINFO_MASTER")
		peertest.WantFields(t, f.tool("smpquery -D portinfo %s 1", toHCA), "SMLid", fmt.Sprint(f.lid("H31")))
	})
}

func TestToolsAgreeWithTheTopology(t *testing.T) {
	onEveryPath(t, func(t *testing.T, f fabric) {
		f.openSM("")
		wantSameCables(t, readDump(peertest.FatTree(8, 2)), readDump(f.tool("ibnetdiscover")))

		routes := f.tool("ibroute %d", f.lid(theSwitch))
		peertest.WantText(t, routes, "44 valid lids dumped")
		egressPorts := map[string]string{
			"L0":  "000",
			"H0":  "001",
			"H1":  "002",
			"H3":  "004",
			"C0":  "005",
			"C3":  "008",
			"H31": "00[5-8]",
		}
		for name, port := range egressPorts {
			route := regexp.MustCompile(fmt.Sprintf(`0x%04x %s : .*'%s'`, f.lid(name), port, name))
			if !route.MatchString(routes) {
				t.Errorf("the route to %s does not leave by port %s:\n%s", name, port, routes)
			}
		}
		trace := f.tool("ibtracert %d %d", f.lid(theHCA), f.lid("H31"))
		if !regexp.MustCompile(`(?s)"H1".*\[2\] lid.*"L0".*\[1\] lid.*"C\d".*"L7"\n\[4\] -> ca.*"H31"`).MatchString(trace) {
			t.Errorf("unexpected path:\n%s", trace)
		}

		lid := fmt.Sprint(f.lid(theHCA))
		peertest.WantFields(t, f.tool("saquery PIR %s", lid), "EndPortLid", lid, "PortNum", "1", "Lid", lid,
			"LinkState", "Active", "LinkWidthActive", "4X", "LinkSpeedActive", "10.0 Gbps", "MtuCap", "4096", "GuidCap", "8")
		// LID-routed to a switch, then directed.
		peertest.WantText(t, f.tool("smpquery -c nodedesc %d 0,5", f.lid(theSwitch)), ".C0")
		peertest.WantText(t, f.tool("smpquery -c nodedesc %d 0,1,2", f.lid("C0")), ".H1")
	})
}
