package opa_test

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestMKey(t *testing.T) {
	t.Parallel()
	f := startBench(t, 8)
	// opa-fm sends the key of a LID-routed SMP in host byte order, so only one
	// that reads the same both ways works on a little-endian machine.
	f.activate(`<SweepInterval>300`, "<MKey>0x1234567878563412</MKey><SweepInterval>300")
	f.prints(f.ask("L0", "portinfo"), "M_KEY: 0x0000000000000000 Lease: 300 s Protect: Hide")
	for node, port := range map[string]int{"L0": 0, "H2": 1} {
		f.logs(func() {
			if out, _ := f.try("H1", fmt.Sprint("opaportconfig -l ", f.lid(node), " -m 3 disable")); !strings.Contains(out, "Unable to send") {
				t.Errorf("a stranger's Set at %s was answered:\n%s", node, out)
			}
		}, fmt.Sprintf(`NODE:%s:port %d:.*BAD MKEY trap from LID 0x%08X`, node, port, f.lid(node)))
	}
	f.wantAllActive()
}

func TestAdaptiveRoutingAndCongestionControl(t *testing.T) {
	t.Parallel()
	f := startBench(t, 8)
	f.activate(`(?s)(<AdaptiveRouting>.*?<Enable>)0`, "${1}1", `(?s)(<CongestionControl>.*?<Enable>)0`, "${1}1")
	f.prints(f.ask("L0", "swinfo"), "PortGroupTop: 1 ", "AdaptiveRouting: Enable: 1 Pause: 0 Alg: 2 Freq: 0 LostRoutesOnly: 0 Thresh: 3")
	f.prints(f.ask("L0", "portgroup"), "PG: 0x0000 Egress:5, 6, 7, 8,")
	f.prints(f.ask("L0", "portgroupfdb"), fmt.Sprintf("LID 0x%08x -> PortGroup 0 ", f.lid("H31")))
	f.prints(f.ask("L0", "swcongset"), "Control Map: 0x15", "Victim Mask | 1 2 3 4 5 6 7 8 Credit Mask | Threshold: 8 ")
	f.prints(f.ask("H1", "hficongset"), "SL: 31 CCT Increase: 5 CCT Timer: 10 CCT Trigger Threshold: 8 CCT Min: 0")
	f.prints(f.ask("H1", "hficongcon -b 0,2"), "Max CCTI: 127", "Entry 2: Shift 3, Multiplier: 1 ", "Entry 127: Shift 3, Multiplier: 80 ")
}

func TestVirtualFabricsAndLMC(t *testing.T) {
	t.Parallel()
	f := startBench(t, 8)
	f.activate(`(<VirtualFabric>\s*<Name>(Networking|Compute)</Name>\s*<Enable>)0`, "${1}1", `<Lmc>0`, "<Lmc>2")
	f.prints(f.ask("H1", "slsc"), "SC: 00 01 02 15 ")
	f.prints(f.ask("H1", "pkey"), "0x8002 0x7fff 0xffff 0x8001 0x8003")
	for sl, want := range map[int]string{2: `arrived at "H9"[1]`, 3: "no operational VL"} {
		if out, _ := f.TryCtl(fmt.Sprintf(`Send "H1"[1] %d pkey=0x8003 sl=%d`, f.lid("H9")+3, sl)); !strings.Contains(out, want) {
			t.Errorf("SL %d: %s", sl, out)
		}
	}
	f.Ctl("Verify")
}

// BenchmarkActivate times opa-fm on 648 hosts and 54 switches. Its first sweep
// starts about four seconds after it does.
func BenchmarkActivate(b *testing.B) {
	number := func(pattern, text string) float64 {
		m := regexp.MustCompile(pattern).FindStringSubmatch(text)
		if m == nil {
			b.Fatalf("no %s in:\n%s", pattern, text)
		}
		v, _ := strconv.ParseFloat(m[1], 64)
		return v
	}
	for b.Loop() {
		f := startBench(b, 36)
		start := time.Now()
		f.startManager()
		f.logsSince(0, sweepEnd)
		b.ReportMetric(time.Since(start).Seconds(), "s-to-Active")
		b.ReportMetric(number(`([\d.]+) sec sweep`, f.log()), "s-sweep")
		b.ReportMetric(f.Memory("VmHWM")/(1<<20), "bench-MB")
		f.wantAllActive()
		f.fm.Kill()
		f.Kill()
	}
}
