package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// snapshot copies the fabric, and returns the file's text.
func (f fabric) snapshot(args ...string) string {
	f.t.Helper()
	wantStatus(f.t, f.startClient("snapshot", append(args, "-o", "copy.fabric")...), 0)
	text, err := os.ReadFile(filepath.Join(f.Dir, "copy.fabric"))
	peertest.Must(f.t, err)
	return string(text)
}

// mixedTree has a pulled cable, two speeds and a second port on one adapter.
const mixedTree = `speed=7
Hca 2 "H0"
[1] "L0"[1]
[2] "L1"[3]

Hca 1 "H1"
[1] "L0"[2] # lid 0 1xSDR

Hca 1 "H2"
[1] "L1"[1] # lid 0 4xEDR

Switch 20 "L0"
[1] "H0"[1]
[2] "H1"[1] # lid 0 1xSDR
[19] "L1"[7]
[20] "L1"[8]

Switch 8 "L1"
[1] "H2"[1] # lid 0 4xEDR
[3] "H0"[2]
[7] "L0"[19]
[8] "L0"[20]
`

func TestTwinPrintsWhatTheOriginalDid(t *testing.T) {
	t.Parallel()
	originals := map[string]func(*testing.T, string) fabric{
		"smad":  func(t *testing.T, topology string) fabric { return startBench(t, topology) },
		"ibsim": startIBSim,
	}
	for name, start := range originals {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			original := start(t, mixedTree)
			partitions := peertest.WriteFile(t, "partitions.conf", "Default=0x7fff, ipoib : ALL=full ;\nBlue=0x123 : ALL=limited ;\n")
			config := "lmc 1\nqos TRUE\nqos_sl2vl 1,0,3,2,0,0,0,0,0,0,0,0,0,0,0,0\nqos_vlarb_low 0:9,1:8\npartition_config_file " + partitions
			peertest.Must(t, original.openSM(config, "--once").Wait())

			twin := startBench(t, original.snapshot())
			twin.wantPicture(original.picture())
			for _, query := range []string{"pkeys 0,1,2", "pkeys 0,1 2", "sl2vl 0,1 2", "sl2vl 0,1,2", "vlarb 0,1 19"} {
				// Standard error has the client's slot.
				ask := func(f fabric) string {
					out, err := f.Preload("", append([]string{"smpquery", "-D"}, strings.Fields(query)...)...).Output()
					peertest.Must(t, err)
					return string(out)
				}
				if ask(twin) != ask(original) {
					t.Errorf("smpquery %s gives\n%s\nand on the twin\n%s", query, ask(original), ask(twin))
				}
			}
			twin.Ctl("Verify", "unicast")

			// An admin tries a failed cable on the twin.
			twin.Ctl("Unlink", "L0[19]")
			if out, err := twin.TryCtl("Verify", "unicast"); err == nil {
				t.Errorf("the routes survive a pulled cable:\n%s", out)
			}
			twin.sweepOnce()
			twin.Ctl("Verify", "unicast")
		})
	}
}

func TestTwinsOfRealFabrics(t *testing.T) {
	t.Parallel()
	const largest = 100_000 // bytes, or about 200 nodes: enough for every kind of link
	for _, file := range realDumps(t) {
		topology, err := os.ReadFile(file)
		peertest.Must(t, err)
		if len(topology) > largest {
			continue
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			t.Parallel()
			original := startBench(t, string(topology))
			peertest.Must(t, original.OpenSM("", patient, "--once").Wait())
			startBench(t, original.snapshot("-C", "")).wantPicture(original.picture())
		})
	}
}

func TestSnapshotOverUmadHoldsCountersAndNoKey(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	peertest.Must(t, f.openSM("m_key 0x1234abcd\nm_key_protection_level 2", "--once").Wait())
	f.Ctl("PerformanceSet L1[2] PortCounters.SymbolErrorCounter=77")
	f.Ctl("PerformanceSet L1[2] PortCounters.LocalLinkIntegrityErrors=5")
	f.ExecTool("H0", peertest.Smad(t)+" snapshot -y 0x1234abcd -o copy.fabric")
	text, err := os.ReadFile(filepath.Join(f.Dir, "copy.fabric"))
	peertest.Must(t, err)
	if strings.Contains(string(text), "1234abcd") || strings.Contains(string(text), fmt.Sprint(0x1234abcd)) {
		t.Error("the file holds the M_Key")
	}
	counters := startBench(t, string(text)).tool("perfquery %d 2", f.lid("L1"))
	peertest.WantFields(t, counters, "SymbolErrorCounter", "77", "LocalLinkIntegrityErrors", "5", "ExcessiveBufferOverrunErrors", "0")
}

func TestSnapshotMarksWhatItCouldNotRead(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	f.sweepOnce()
	whole := peertest.WriteFile(t, "whole.fabric", f.snapshot())
	f.Ctl(`Status "L1" SwitchInfo 0xc`)
	f.Ctl(`Status "L2" LinearForwardingTable 0x1`)
	f.Ctl(`Mute "H7" on`)
	text := f.snapshot("-t", "200")
	peertest.WantText(t, text, "LinearCap=?", "peer-unknown", "table Linear ports=0-0 indexes=0-0 unknown=0-49151")
	startBench(t, text)

	diff := peertest.Start(t, f.Command(peertest.Smad(t), "diff", whole, "copy.fabric"))
	out := wantStatus(t, diff, 1)
	if !strings.Contains(out, `"H7"`) || strings.Contains(out, "routes") {
		t.Errorf("only the muted node should differ:\n%s", out)
	}
}

func TestAnonymousSnapshot(t *testing.T) {
	t.Parallel()
	f := startBench(t, "switchguid=0x2c903005ec4e70\ncaguid=0x2c903005ec4e80\n"+strings.ReplaceAll(peertest.FatTree(4, 2), `"L`, `"secret`))
	f.sweepOnce()
	if !strings.Contains(f.snapshot(), "5ec4e") {
		t.Fatal("a plain snapshot lacks the GUIDs")
	}
	text := f.snapshot("--anonymize")
	if found := regexp.MustCompile(`.*(secret|5ec4e|"H\d).*`).FindString(text); found != "" {
		t.Errorf("the file has the line %s", found)
	}
	startBench(t, text).Ctl("Verify", "unicast")
}

func TestSnapshotOutput(t *testing.T) {
	t.Parallel()
	f := startBench(t, mixedTree)
	piped, err := f.Command(peertest.Smad(t), "snapshot", "--ibsim", "-C", "H0", "-o", "-").Output()
	peertest.Must(t, err)
	if file := f.snapshot(); string(piped) != file {
		t.Errorf("standard output has\n%s\nand the file\n%s", piped, file)
	}

	// The folder is tried before the fabric, which here has no such node.
	out := wantStatus(t, f.startClient("snapshot", "-C", "nobody", "-o", "missing/copy.fabric"), 1)
	peertest.WantText(t, out, "cannot write missing/copy.fabric")
}
