// Package counters_test has perfquery, ibqueryerrors, opensm and tshark judge
// performance management, on the bench and under smad run.
package counters_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

// The tools run on H0. Nothing passes the switch's port 3 unless a test sends it.
// The link of port 4 is too slow for Reed-Solomon FEC.
const topology = `
speed=7
extspeed=4
Switch 4 "S"
[1] "H0"[1]
[2] "H1"[1]
[3] "H2"[1]
[4] "H3"[1]

Hca 1 "H0"
[1] "S"[1]

Hca 1 "H1"
[1] "S"[2]

Hca 1 "H2"
[1] "S"[3]

extspeed=0
Hca 1 "H3"
[1] "S"[4]
`

// noRetries keeps a busy machine from adding packets to the counts.
const noRetries = "transaction_timeout 20000"

type fabric struct {
	*peertest.Sim
	lids    map[string]string
	daemons []*peertest.Process
	traffic int             // what wantEveryField has raised the traffic counters to
	answers strings.Builder // all that the tools have printed
}

// start brings the fabric up, with some nodes served by smad run.
func start(t *testing.T, external ...string) *fabric {
	flags := []string{"--pcap=capture.pcap"}
	for _, node := range external {
		flags = append(flags, "--external="+node+"="+node)
	}
	f := &fabric{Sim: peertest.StartSim(t, topology, flags...), lids: map[string]string{}, traffic: 10000}
	for _, node := range external {
		f.daemons = append(f.daemons, f.Daemon(node))
	}
	t.Cleanup(func() {
		if t.Failed() {
			answers := f.answers.String()
			t.Log(answers[max(0, len(answers)-2000):])
		}
	})
	peertest.Must(t, f.OpenSM("H0", noRetries, "--once").Wait())
	for node, route := range map[string]string{"S": "0,1", "H1": "0,1,2", "H2": "0,1,3"} {
		f.lids[node] = peertest.Field(f.Tool("H0", "smpquery -t 20000 -D portinfo "+route), "Lid")
	}
	return f
}

// run runs a tool on H0. The extended errors need smad exec, which costs more
// than ibsim-run.
func (f *fabric) run(line string) string {
	f.T.Helper()
	try := f.Try
	if strings.Contains(line, " -x ") || strings.HasPrefix(line, "ibqueryerrors") {
		try = f.TryExec
	}
	out, err := try("H0", line)
	if err != nil && !strings.Contains(out, "ports have errors") {
		f.T.Fatalf("%s: %v\n%s", line, err, out)
	}
	return out
}

// ask runs a tool on H0, and keeps its output for the comparison.
func (f *fabric) ask(tool, format string, args ...any) string {
	f.T.Helper()
	line := tool + " -t 20000 " + fmt.Sprintf(format, args...)
	out := f.run(line)
	fmt.Fprintf(&f.answers, "$ %s\n%s", line, out)
	return out
}

func (f *fabric) perfquery(options, node string, port int) string {
	f.T.Helper()
	return f.ask("perfquery", "%s %s %d", options, f.lids[node], port)
}

func (f *fabric) console(commands ...string) {
	f.T.Helper()
	f.Ctl("!" + peertest.WriteFile(f.T, "commands", strings.Join(commands, "\n")))
}

// counterNames returns the counters that perfquery has printed.
func counterNames(out string) []string {
	var names []string
	for _, match := range regexp.MustCompile(`(?m)^(\w+):\.*\d+$`).FindAllStringSubmatch(out, -1) {
		if match[1] != "PortSelect" {
			names = append(names, match[1])
		}
	}
	return names
}

var isTraffic = regexp.MustCompile(`Data|Pkts|Packets`)

// wantEveryField gives each counter that an option prints a value of its own, and
// reads it back. The values rise, since a chip's counters cannot fall.
func (f *fabric) wantEveryField(option, attribute string, port int) string {
	line := fmt.Sprintf("perfquery -t 20000 %s %s %d", option, f.lids["S"], port)
	names := counterNames(f.run(line))
	if len(names) == 0 {
		f.T.Fatalf("%s prints no counters", line)
	}
	f.traffic += 1000
	var commands, want []string
	for i, name := range names {
		value := i + 1
		switch {
		case attribute == "PortCounters" && name == "QP1Dropped":
			continue // libibmad reads it from the bytes of VL15Dropped
		case strings.Contains(name, "Unicast"):
			continue // a chip has no such register
		case attribute == "PortVLXmitFlowCtlUpdateErrors":
			value = 1 + i%3 // they have two bits
		case isTraffic.MatchString(name):
			value += f.traffic
		}
		commands = append(commands, fmt.Sprintf("PerformanceSet S[%d] %s.%s=%d", port, attribute, name, value))
		want = append(want, name, strconv.Itoa(value))
	}
	f.console(commands...)
	out := f.run(line)
	peertest.WantFields(f.T, out, want...)
	return out
}

// options lists perfquery's options for counters, with the attribute of each.
var options = [][2]string{
	{"", "PortCounters"},
	{"-x", "PortCountersExtended"},
	{"-X", "PortXmitDataSL"},
	{"-S", "PortRcvDataSL"},
	{"-D", "PortXmitDiscardDetails"},
	{"-E", "PortRcvErrorDetails"},
	{"-T", "PortExtendedSpeedsCounters"},
	{"--oprcvcounters", "PortOpRcvCounters"},
	{"--flowctlcounters", "PortFlowCtlCounters"},
	{"--vloppackets", "PortVLOpPackets"},
	{"--vlopdata", "PortVLOpData"},
	{"--vlxmitflowctlerrors", "PortVLXmitFlowCtlUpdateErrors"},
	{"--vlxmitcounters", "PortVLXmitWaitCounters"},
	{"--swportvlcong", "SwPortVLCongestion"},
	{"--rcvcc", "PortRcvConCtrl"},
	{"--slrcvfecn", "PortSLRcvFECN"},
	{"--slrcvbecn", "PortSLRcvBECN"},
	{"--xmitcc", "PortXmitConCtrl"},
	{"--vlxmittimecc", "PortVLXmitTimeCong"},
}

func (f *fabric) countTraffic() {
	for _, option := range []string{"", "-x", "-X", "-S", "--vloppackets", "--vlopdata"} {
		f.perfquery(option+" -R", "S", 2)
		f.perfquery(option+" -R", "H1", 1)
	}
	send := fmt.Sprintf("Send H1 %s sl=3", f.lids["H2"])
	f.console(send, send, send)
	peertest.WantFields(f.T, f.perfquery("-S", "S", 2), "RcvDataSL3", "24", "RcvDataSL2", "0")
	peertest.WantFields(f.T, f.perfquery("-X", "H1", 1), "XmtDataSL3", "24")
	for _, option := range []string{"", "-x", "--vloppackets", "--vlopdata"} {
		f.perfquery(option, "S", 2)
		f.perfquery(option, "H1", 1)
	}
}

func (f *fabric) findErrors() {
	peertest.WantText(f.T, f.ask("ibqueryerrors", "--skip-sl"), "0 ports have errors")
	f.console("PerformanceSet S[2] PortCounters.SymbolErrorCounter=500", "PerformanceSet H1[1] PortCounters.PortRcvErrors=70")
	peertest.WantText(f.T, f.ask("ibqueryerrors", "--skip-sl"), "port 2: [SymbolErrorCounter == 500", "port 1: [PortRcvErrors == 70")
	f.perfquery("-R", "S", 2)
	peertest.WantText(f.T, f.ask("ibqueryerrors", "--skip-sl -k"), "1 ports have errors")
	peertest.WantText(f.T, f.ask("ibqueryerrors", "--skip-sl"), "0 ports have errors")
}

func (f *fabric) readAndClearEverything() {
	for _, option := range options {
		out := f.wantEveryField(option[0], option[1], 3)
		if option[0] == "-T" {
			peertest.WantText(f.T, out, "RS-FEC Active")
		}
	}
	peertest.WantText(f.T, f.wantEveryField("-T", "PortExtendedSpeedsCounters", 4), "FECUncorrectableBlockCtrLane11")
	peertest.WantFields(f.T, f.perfquery("-c", "S", 3), "CounterWidth", "4", "Tick", "0xff", "CounterMask0", "0x01")

	for _, option := range options {
		f.ask("perfquery", "%s -R %s 3 0xffffffffffff", option[0], f.lids["S"])
		out := f.perfquery(option[0], "S", 3)
		for _, name := range counterNames(out) {
			peertest.WantFields(f.T, out, name, "0")
		}
	}
}

// startPerfMgr runs opensm's performance manager until it has logged a new error.
func (f *fabric) startPerfMgr() *peertest.OpenSM {
	// A later sweep would drop a dead node before perfmgr had asked it.
	const oneSweep = "sweep_interval 0\nsweep_on_trap FALSE\n"
	const perfMgr = "perfmgr TRUE\nperfmgr_sweep_time_s 1\nperfmgr_log_errors TRUE\nperfmgr_ignore_cas FALSE\n"
	sm := f.OpenSM("H0", oneSweep+perfMgr+"transaction_timeout 500").WaitUp()
	f.console("PerformanceSet S[1] PortCounters.PortRcvRemotePhysicalErrors=77", "PerformanceSet H2[1] PortCounters.VL15Dropped=5")
	sm.WaitLog(`PortRcvRemotePhysicalErrors : 77 : node "S" \(NodeGUID: \w+\) : port 1 `, 1)
	sm.WaitLog(`VL15Dropped : 5 : node "H2" `, 1)
	return sm
}

func (f *fabric) wantDecoded() {
	f.Ctl("Quit")
	peertest.Must(f.T, f.Wait())
	const (
		narrow    = "infiniband.portcounters.symbolerrorcounter == 1 && infiniband.portcounters.vl15dropped == 13 && infiniband.portcounters.portrcvpkts == 11017"
		extended  = "infiniband.portcounters_ext.portxmitdata == 12001 && infiniband.portcounters_ext.portmulticastrcvpkts == 12008"
		malformed = "_ws.malformed"
	)
	counts := f.CountFrames(filepath.Join(f.Dir, "capture.pcap"), narrow, extended, malformed)
	if counts[narrow] == 0 || counts[extended] == 0 || counts[malformed] != 0 {
		f.T.Errorf("tshark counts %v", counts)
	}
}

func (f *fabric) wantSilenceWithoutDaemons(sm *peertest.OpenSM) {
	for _, daemon := range f.daemons {
		daemon.Kill()
	}
	for _, node := range []string{"S", "H1", "H2"} {
		if out, err := f.Try("H0", "perfquery -t 100 "+f.lids[node]+" 1"); err == nil {
			f.T.Errorf("%s answers without its daemon:\n%s", node, out)
		}
	}
	if out, _ := f.Try("H0", "ibqueryerrors -t 100 --skip-sl"); strings.Contains(out, "[PortRcvRemotePhysicalErrors") {
		f.T.Errorf("ibqueryerrors reads the switch without its daemon:\n%s", out)
	}
	peertest.Eventually(f.T, "perfmgr to time out", func() bool { return strings.Contains(sm.Log(), "ERR 5402: S (") })
}

func TestADaemonAnswersAsTheBenchDoes(t *testing.T) {
	bench := start(t)
	served := start(t, "S", "H1", "H2")
	for _, f := range []*fabric{bench, served} {
		f.countTraffic()
		f.findErrors()
		f.readAndClearEverything()
	}
	wantSameLines(t, served.answers.String(), bench.answers.String())

	bench.startPerfMgr().Kill()
	served.wantSilenceWithoutDaemons(served.startPerfMgr())
	served.wantDecoded()
}

func wantSameLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines := strings.Split(got, "\n")
	var command string
	for i, line := range strings.Split(want, "\n") {
		if strings.HasPrefix(line, "$") {
			command = line
		}
		if i >= len(gotLines) || gotLines[i] != line {
			t.Fatalf("%s\nthe bench gives %q, and the daemon %q", command, line, gotLines[min(i, len(gotLines)-1)])
		}
	}
}

// A restart looks like a clear: no counter goes on from a value that it never had.
func TestARestartClearsEveryCounter(t *testing.T) {
	t.Parallel()
	f := start(t, "S")
	send := fmt.Sprintf("Send H1 %s", f.lids["H2"])
	f.console(send)
	f.perfquery("-x -R", "S", 3)
	f.console(send, "PerformanceSet S[3] PortCounters.SymbolErrorCounter=9")
	peertest.WantFields(t, f.perfquery("-x", "S", 3), "PortXmitPkts", "1", "SymbolErrorCounter", "9")

	f.daemons[0].Kill()
	f.console(send)
	f.Daemon("S")
	peertest.WantFields(t, f.perfquery("-x", "S", 3), "PortXmitPkts", "0", "SymbolErrorCounter", "0")
	f.console(send)
	peertest.WantFields(t, f.perfquery("-x", "S", 3), "PortXmitPkts", "1")
}
