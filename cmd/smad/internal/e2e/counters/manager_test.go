package counters_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// No stock tool starts a sample or takes a trap of congestion control. A small
// manager does, and the stock tools judge what comes of it.

// The first bytes of a request, and the IDs of its attributes.
const (
	performanceGet = "01 04 01 01"
	performanceSet = "01 04 01 02"
	congestionSet  = "01 21 02 02"

	classPortInfo  = "0001"
	samplesControl = "0010"
	samplesResult  = "0011"
)

func zeros(bytes int) string { return strings.Repeat("00", bytes) }

// manager runs testdata/manager.c on H0, against the switch.
type manager struct {
	*fabric
	program string
}

func (m manager) request(start, attribute, data string) string {
	m.T.Helper()
	const tid = "0000000000000001"
	mad := start + zeros(4) + tid + attribute + zeros(46) + data
	return m.ExecTool("H0", m.program+" ask "+m.lids["S"]+" "+strings.ReplaceAll(mad, " ", ""))
}

func TestWhatNoStockToolSends(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "cc", "perfquery", "ibccquery", "ibccconfig", "tshark")
	program := filepath.Join(t.TempDir(), "manager")
	compile := exec.Command("cc", "-Wall", "-Wextra", "-Werror", "-o", program, "testdata/manager.c", "-libumad", "-l:libibmad.so.5")
	if out, err := compile.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	for name, external := range map[string][]string{"bench": nil, "mailbox": {"S"}} {
		t.Run(name, func(t *testing.T) {
			m := manager{fabric: start(t, external...), program: program}
			m.sample()
			m.trapABadCCKey()
		})
	}
}

// sample counts what leaves port 1, which is only the replies to H0.
func (m manager) sample() {
	const (
		port1         = "00 01"
		startNow      = "00000000"
		millionTicks  = "000f4240"
		tag           = "beef"
		packetsOfData = "0003 0001" // PortXmitPkts in counter 0, and PortXmitData in counter 1
		wordsPerMAD   = 72
	)
	// On a busy machine a sample may end before its own reply has left, or between
	// the two counts of one packet.
	peertest.Eventually(m.T, "a sample of whole MADs", func() bool {
		m.request(performanceSet, samplesControl, port1+zeros(26)+startNow+millionTicks+tag+packetsOfData)
		result := m.awaitSample()
		peertest.WantFields(m.T, result, "Tag", "0xbeef", "Counter2", "0")
		packets, _ := strconv.Atoi(peertest.Field(result, "Counter0"))
		return packets > 0 && peertest.Field(result, "Counter1") == strconv.Itoa(packets*wordsPerMAD)
	})
	peertest.WantFields(m.T, m.perfquery("-c", "S", 1), "SampleStatus", "0", "SampleStart", "0", "SampleInterval", "1000000",
		"Tag", "0xbeef", "CounterSelect0", "0x0003", "CounterSelect1", "0x0001", "CounterSelect2", "0x0000")

	const longest = "ffffffff" // minutes
	m.request(performanceSet, samplesControl, port1+zeros(26)+startNow+longest+tag+packetsOfData)
	peertest.WantFields(m.T, m.perfquery("-c", "S", 1), "SampleStatus", "2")
}

func (m manager) awaitSample() string {
	var result string
	peertest.Eventually(m.T, "the sample to end", func() bool {
		result = m.request(performanceGet, samplesResult, "")
		return peertest.Field(result, "SampleStatus") == "0x00"
	})
	return result
}

func (m manager) trapABadCCKey() {
	const rightKey, wrongKey = "0x5ec4e7", "0xbad"
	lidH0 := peertest.Field(m.Tool("H0", "smpquery -t 20000 -D portinfo 0"), "Lid")
	from, _ := strconv.Atoi(lidH0)
	issuer, _ := strconv.Atoi(m.lids["S"])
	m.request(congestionSet, classPortInfo, zeros(60)+fmt.Sprintf("%04x ffff 00 000001 80010000", from))
	peertest.WantFields(m.T, m.ask("ibccquery", "CP %d", issuer), "TrapLID", lidH0, "TrapPKey", "0xffff", "TrapQP", "0x000001", "TrapQKey", "0x80010000")

	m.ask("ibccconfig", "CK %d %s 1 0 0", issuer, rightKey)
	if out, err := m.Try("H0", fmt.Sprintf("ibccquery -t 50 -c %s CI %d", wrongKey, issuer)); err == nil {
		m.T.Fatalf("a wrong key was answered:\n%s", out)
	}
	// The trap is sent again until it is repressed. Its details are ntc_cckey_0 of opensm's ib_types.h.
	trap := m.ExecTool("H0", m.program+" repress "+rightKey)
	want := fmt.Sprintf("82 000002 0000 %04x 0000  %04x 01 00 0011 0000 00000000 00000001 0000000000000bad", issuer, from)
	peertest.WantText(m.T, trap, strings.ReplaceAll(want, " ", "")+zeros(30))

	m.Ctl("Quit")
	peertest.Must(m.T, m.Wait())
	const notice = "infiniband.mad.mgmtclass==0x21 && infiniband.mad.classversion==2 && infiniband.mad.attributeid==2 && " +
		"infiniband.bth.destqp==1 && infiniband.bth.p_key==0xffff && infiniband.deth.q_key==0x80010000 && !_ws.malformed"
	traps := fmt.Sprintf("%s && infiniband.mad.method==5 && infiniband.lrh.slid==%d && infiniband.lrh.dlid==%d", notice, issuer, from)
	represses := fmt.Sprintf("%s && infiniband.mad.method==7 && infiniband.lrh.dlid==%d", notice, issuer)
	counts := m.CountFrames(filepath.Join(m.Dir, "capture.pcap"), traps, represses)
	if counts[traps] == 0 || counts[represses] == 0 {
		m.T.Errorf("tshark counts %v", counts)
	}
}
