package e2e_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// congestionConfig sets every field that opensm has, and a table of two blocks.
func congestionConfig() string {
	entries := make([]string, 70)
	for i := range entries {
		entries[i] = fmt.Sprintf("%d:%d", i%4, 100+i)
	}
	return `congestion_control TRUE
cc_sw_cong_setting_control_map 0x1f
cc_sw_cong_setting_victim_mask 0x06
cc_sw_cong_setting_credit_mask 0x18
cc_sw_cong_setting_threshold 0x0f
cc_sw_cong_setting_packet_size 8
cc_sw_cong_setting_credit_starvation_threshold 0x07
cc_sw_cong_setting_credit_starvation_return_delay 1:35
cc_sw_cong_setting_marking_rate 10
cc_ca_cong_setting_port_control 0x0001
cc_ca_cong_setting_control_map 0x0002
cc_ca_cong_setting_ccti_timer 1 150
cc_ca_cong_setting_ccti_increase 1 2
cc_ca_cong_setting_trigger_threshold 1 3
cc_ca_cong_setting_ccti_min 1 4
cc_cct ` + strings.Join(entries, ",") + "\n"
}

// ccSession runs the congestion control tools on one fabric, and keeps what they print.
type ccSession struct {
	fabric
	sw, hca    int // LIDs
	capture    string
	transcript []string
}

var timestamps = regexp.MustCompile(`(?i)(timestamp:\.+)\d+`)

// query runs under smad exec, since ibsim's library garbles the last 32 bytes of a MAD, where the log ends.
func (s *ccSession) query(format string, args ...any) string {
	s.t.Helper()
	out := s.ExecTool("H0", fmt.Sprintf("ibccquery "+format, args...))
	timeless := timestamps.ReplaceAllString(out, "$1")
	s.transcript = slices.AppendSeq(s.transcript, strings.Lines(timeless))
	return out
}

func (s *ccSession) wantFailure(cause, format string, args ...any) {
	s.t.Helper()
	line := fmt.Sprintf(format, args...)
	out, err := s.Try("H0", line)
	if err == nil || !strings.Contains(out, cause) {
		s.t.Errorf("%s: got %v, want a failure with %q:\n%s", line, err, cause, out)
	}
}

// after returns a tool's output from the line of one port, SL or entry on.
func after(output, name string, number int) string {
	heading := regexp.MustCompile(fmt.Sprintf(`%s:\.+%d\n`, name, number))
	at := heading.FindStringIndex(output)
	if at == nil {
		return ""
	}
	return output[at[0]:]
}

// sweepTwice has opensm write its settings, and wants a second sweep to send none of them again.
func (s *ccSession) sweepTwice() {
	const complete = "HEAVY SWEEP COMPLETE(.|\n)*?SUBNET UP"
	const reply = "Processing received MAD status 0x0 for attr ID 2[023] "
	sm := s.openSM(noSweeps+congestionConfig(), "-D", "0x07")
	sm.WaitLog(complete, 1)
	first := len(regexp.MustCompile(reply).FindAllString(sm.Log(), -1))
	if want := 6 + 8*3; first != want { // one for each switch, and three for each adapter
		s.t.Errorf("the first sweep got %d good replies, want %d", first, want)
	}
	sm.Signal(syscall.SIGHUP)
	sm.WaitLog(complete, 2)
	if all := strings.Count(sm.Log(), "Processing received MAD status"); all != first {
		s.t.Errorf("the second sweep sent %d settings again", all-first)
	}
	sm.WantNoErrors()
	sm.Kill()
	s.sw = s.lid(theSwitch)
	s.hca = s.lid(theHCA)
}

func (s *ccSession) readWhatOpenSMWrote() {
	t := s.t
	zeros := strings.Repeat("00", 31)
	peertest.WantFields(t, s.query("SS %d", s.sw), "Control_Map", "0x0000001f", "Victim_Mask", zeros+"06", "Credit_Mask", zeros+"18",
		"Threshold", "0x0f", "Packet_Size", "8", "CS_Threshold", "0x07", "CS_ReturnDelay", "0x4023", "Marking_Rate", "10")
	setting := s.query("CS %d", s.hca)
	peertest.WantFields(t, setting, "Port_Control", "0x0001", "Control_Map", "0x0002")
	peertest.WantFields(t, after(setting, "SL", 1), "CCTI_Timer", "150", "CCTI_Increase", "2", "Trigger_Threshold", "3", "CCTI_Min", "4")
	table := s.query("CT %d", s.hca)
	peertest.WantFields(t, table, "CCTI_Limit", "69")
	peertest.WantFields(t, after(table, "Entry", 2), "CCT_Shift", "2", "CCT_Multiplier", "102")
	peertest.WantFields(t, after(table, "Entry", 69), "CCT_Shift", "1", "CCT_Multiplier", "169")
}

func (s *ccSession) readTheRest() {
	t := s.t
	peertest.WantFields(t, s.query("CP %d", s.sw), "ClassVersion", "2", "CapabilityMask", "0x0003")
	peertest.WantFields(t, s.query("CI %d", s.sw), "ControlTableCap", "0")
	if blocks, _ := strconv.Atoi(peertest.Field(s.query("CI %d", s.hca), "ControlTableCap")); blocks < 2 {
		t.Errorf("the adapter's table has %d blocks", blocks)
	}
	peertest.WantFields(t, s.query("CL %d", s.sw), "LogType", "1", "LogEventsCounter", "0")
	peertest.WantFields(t, s.query("CL %d", s.hca), "LogType", "2", "ThresholdEventCounter", "0")
	first := peertest.Field(s.query("TI %d", s.hca), "Timestamp")
	if second := peertest.Field(s.query("TI %d", s.hca), "Timestamp"); second == first {
		t.Errorf("the clock stands at %q", first)
	}
	s.wantFailure("error status 0xc", "ibccquery -e SS %d", s.hca)
	s.wantFailure("error status 0xc", "ibccquery -e CT %d", s.sw)
}

func (s *ccSession) configureByHand() {
	t := s.t
	s.tool("ibccconfig SS %d 0x10 0x0 0x0 0 0 0 0:0 77", s.sw)
	peertest.WantFields(t, s.query("SS %d", s.sw), "Marking_Rate", "77", "Packet_Size", "8")
	s.tool("ibccconfig SP %d 3 1 0 9 16 500", s.sw)
	s.tool("ibccconfig SP %d 4 1 1 2 0 0", s.sw)
	peertest.WantFields(t, s.query("SP %d 3", s.sw), "Valid", "1", "Threshold", "0x09", "Packet_Size", "16", "Cong_Parm_Marking_Rate", "500")
	peertest.WantFields(t, after(s.query("SP %d", s.sw), "Port", 4), "Control_Type", "1", "Threshold", "0x02")
	s.tool("ibccconfig CS %d 0 0x8000 9 8 7 6", s.hca)
	setting := s.query("CS %d", s.hca)
	peertest.WantFields(t, after(setting, "SL", 15), "CCTI_Timer", "9", "CCTI_Min", "6")
	peertest.WantFields(t, after(setting, "SL", 1), "CCTI_Timer", "150")
	s.tool("ibccconfig CT %d 1 0 3:5 0:6", s.hca)
	peertest.WantFields(t, s.query("CT %d", s.hca), "CCTI_Limit", "1", "CCT_Shift", "3", "CCT_Multiplier", "5")
}

const ccKey = "0x5ec4e7c0de"

func (s *ccSession) lockAndRecover() {
	for _, lid := range []int{s.sw, s.hca} {
		s.tool("ibccconfig CK %d %s 1 600 0", lid, ccKey)
		s.wantFailure("failed", "ibccquery -t 50 -c 0x1 CK %d", lid)
		info := s.tool("ibccquery -c %s CK %d", ccKey, lid)
		peertest.WantFields(s.t, info, "CC_Key", "0x0000005ec4e7c0de", "CC_KeyProtectBit", "1", "CC_KeyLeasePeriod", "600")
		if peertest.Field(info, "CC_KeyViolations") == "0" {
			s.t.Errorf("no violation was counted:\n%s", info)
		}
	}
	// Once the lease has run out, a stranger can read the key.
	s.tool("ibccconfig -c %s CK %d %s 1 1 0", ccKey, s.hca, ccKey)
	peertest.Eventually(s.t, "the lease to expire", func() bool {
		out, _ := s.Try("H0", fmt.Sprint("ibccquery -t 100 CK ", s.hca))
		return peertest.Field(out, "CC_KeyProtectBit") == "0"
	})
	if printed := s.Output() + s.Ctl("--json", "status"); strings.Contains(printed, ccKey[2:]) {
		s.t.Error("the key was printed unasked")
	}
}

// wantFrames has tshark check the headers, which is all that it knows of this class.
func (s *ccSession) wantFrames() {
	const class = "infiniband.mad.mgmtclass==0x21"
	const malformed = class + " && _ws.malformed"
	filters := []string{malformed}
	for _, attribute := range []int{0x01, 0x11, 0x12, 0x13, 0x14, 0x15, 0x16, 0x17, 0x18} {
		filters = append(filters, fmt.Sprintf("%s && infiniband.mad.classversion==2 && infiniband.mad.method==0x81 && "+
			"infiniband.mad.status==0 && infiniband.mad.attributeid==%d && infiniband.bth.destqp==1 && "+
			"infiniband.deth.q_key==0x80010000 && (infiniband.lrh.slid==%d || infiniband.lrh.slid==%d)", class, attribute, s.sw, s.hca))
	}
	for filter, frames := range s.CountFrames(s.capture, filters...) {
		if (frames > 0) == (filter == malformed) {
			s.t.Errorf("%d frames match %s", frames, filter)
		}
	}
}

// runCCSession runs every tool against theSwitch and theHCA.
func runCCSession(t *testing.T, startDaemons func(*peertest.Sim), flags ...string) *ccSession {
	capture := filepath.Join(t.TempDir(), "mads.pcap")
	flags = append(flags, "--pcap", capture, "--trace")
	s := &ccSession{fabric: startBench(t, "speed=7\n"+peertest.FatTree(4, 2), flags...), capture: capture}
	startDaemons(s.Sim)
	s.sweepTwice()
	s.readWhatOpenSMWrote()
	s.readTheRest()
	s.configureByHand()
	s.lockAndRecover()
	return s
}

func TestCongestionControlIsTheSameInTheBenchAndInTheDaemon(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "ibsim-run", "opensm", "ibccquery", "ibccconfig", "tshark")
	bench := runCCSession(t, func(*peertest.Sim) {})

	var daemons []*peertest.Process
	startDaemons := func(sim *peertest.Sim) { daemons = []*peertest.Process{sim.Daemon("switch"), sim.Daemon("hca")} }
	s := runCCSession(t, startDaemons, "--external="+theSwitch+"=switch", "--external="+theHCA+"=hca")
	if len(s.transcript) != len(bench.transcript) {
		t.Fatalf("the daemons' answers have %d lines, and the bench's %d", len(s.transcript), len(bench.transcript))
	}
	for i, line := range s.transcript {
		if line != bench.transcript[i] {
			t.Errorf("a daemon answers %q, and the bench %q", line, bench.transcript[i])
		}
	}

	for _, daemon := range daemons {
		daemon.Kill()
	}
	for _, lid := range []int{s.sw, s.hca} {
		s.wantFailure("failed", "ibccquery -t 50 -c %s CI %d", ccKey, lid)
	}

	// The settings and the key outlive the daemon.
	startDaemons(s.Sim)
	peertest.WantFields(t, s.tool("ibccquery -c %s SS %d", ccKey, s.sw), "Marking_Rate", "77")
	s.wantFailure("failed", "ibccquery -t 50 CI %d", s.sw)
	s.wantFrames()
}
