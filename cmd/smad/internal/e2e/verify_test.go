package e2e_test

import (
	"encoding/json"
	"errors"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench/result"
)

// smadPrints runs smad with arguments that spaces separate, and returns its output.
func smadPrints(t testing.TB, args string) string {
	t.Helper()
	cmd := peertest.NewSim(t).Command(append([]string{peertest.Smad(t)}, strings.Fields(args)...)...)
	p := peertest.Start(t, cmd)
	if err := p.Wait(); err != nil {
		t.Fatalf("smad %s: %v\n%s", args, err, p.Output())
	}
	return p.Output()
}

// routeWith runs opensm until it has routed the fabric with an engine, and not
// with its fall-back.
func (f fabric) routeWith(engine, config string, flags ...string) {
	f.t.Helper()
	firstSwitch := peertest.WriteFile(f.t, "roots", "0x200000\n")
	if engine == "updn" {
		flags = append(flags, "--root_guid_file", firstSwitch) // it finds no root in a ring by itself
	}
	manager := f.openSM(config, append(flags, "--routing_engine", engine)...)
	peertest.WantText(f.t, manager.Log(), engine+" tables configured on all switches")
}

// verify returns the verdict that smad ctl --json prints, which its status must agree with.
func (f fabric) verify(what ...string) result.Verify {
	f.t.Helper()
	out, err := f.TryCtl(append([]string{"--json", "Verify"}, what...)...)
	var answer struct {
		OK     bool
		Result result.Verify
	}
	peertest.Must(f.t, json.NewDecoder(strings.NewReader(out)).Decode(&answer))
	exit, failed := errors.AsType[*exec.ExitError](err)
	if answer.OK != answer.Result.OK || answer.OK == failed || failed && exit.ExitCode() != 1 {
		f.t.Errorf("smad ctl ended with %v, and printed %s", err, out)
	}
	return answer.Result
}

func TestRingOfSeven(t *testing.T) {
	t.Parallel()
	ring := smadPrints(t, "topo ring 7")
	t.Run("minhop has a credit loop", func(t *testing.T) {
		f := startBench(t, ring)
		f.routeWith("minhop", "")
		report := f.verify()
		if !report.Unicast.OK || len(report.CreditLoops.Cycle) != 7 {
			t.Errorf("got %+v and %+v", report.Unicast, report.CreditLoops)
		}
	})
	t.Run("updn avoids it by detours", func(t *testing.T) {
		f := startBench(t, ring)
		f.routeWith("updn", "")
		if report := f.verify(); !report.OK || report.Unicast.Longer == 0 {
			t.Errorf("got %+v and %+v", report.Unicast, report.CreditLoops)
		}
	})
	t.Run("lash avoids it by SLs", func(t *testing.T) {
		f := startBench(t, ring)
		f.routeWith("lash", "", "-Q")
		report := f.verify()
		if loops := report.CreditLoops; !report.OK || loops.SLSource != result.SLFromSA || !slices.Equal(loops.SLs, []int{0, 1}) {
			t.Errorf("got %+v", loops)
		}
		if f.verify("credit-loops", "sl=0").OK {
			t.Error("the same routes have no loop on one SL")
		}
	})
}

func TestEachShapeSuitsItsEngine(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		shape, engine, flags string
		firstLines           string
	}{
		{shape: "fattree 4 3 --rate 4xEDR", engine: "ftree"},
		{shape: "fattree 4 2 --hosts 3", engine: "ftree"},
		{shape: "torus 4x3x3", engine: "torus-2QoS", flags: "-Q"},
		{shape: "mesh 3x2", engine: "torus-2QoS", flags: "-Q"},
		{shape: "mesh 4x3", engine: "dor"},
		{shape: "hypercube 4", engine: "dor"},
		{shape: "ring 5 --hosts 2", engine: "lash", flags: "-Q"},
		{shape: "dragonfly 3 1", engine: "dfsssp", flags: "-Q", firstLines: "vls=8\n"},
		{shape: "random 10 3 --seed 1", engine: "nue", flags: "-Q"},
		{shape: "random 10 3 --seed 2", engine: "updn", flags: "--lmc 2"},
	} {
		t.Run(test.shape+" "+test.engine, func(t *testing.T) {
			f := startBench(t, test.firstLines+smadPrints(t, "topo "+test.shape))
			flags := strings.Fields(test.flags)
			if test.engine == "torus-2QoS" {
				config := smadPrints(t, "topo --torus-config "+test.shape)
				flags = append(flags, "--torus_config", peertest.WriteFile(t, "torus.conf", config))
			}
			f.routeWith(test.engine, "", flags...)
			peertest.WantText(t, f.Ctl("Verify"), "unicast: ok", "credit-loops: ok", "from the SA")
		})
	}
}

func TestVerifyOpenSMsPartitions(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	const portsOfH1H2H3 = "0x100003=full, 0x100005=limited, 0x100007=limited"
	partitions := peertest.WriteFile(t, "partitions.conf", "Default=0x7fff : ALL=limited, SELF=full;\nlab=0x12 : "+portsOfH1H2H3+";\n")
	f.routeWith("minhop", "", "--Pconfig", partitions)
	peertest.WantText(t, f.Ctl("Verify"), `0x0012: full: "H1"[1]; limited: "H2"[1] "H3"[1]`, "the SA has no path for 38 routes")
	f.Ctl("Send H2 H1 pkey=0x12 expect=arrive")
	f.Ctl("Send H2 H3 pkey=0x12 expect=drop")
}

func TestVerifyOpenSMsMulticast(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	manager := f.openSM("")
	for _, host := range []string{"H1", "H2", "H7"} {
		f.Ctl("Join", host, "ff12::1")
	}
	report := f.verify("multicast", "within=60s")
	if groups := report.Multicast.Groups; !report.OK || len(groups) != 1 || len(groups[0].Members) != 3 {
		t.Errorf("got %+v", report.Multicast)
	}

	// With the manager gone, nobody mends the tree.
	manager.Kill()
	f.Ctl("Power L3 off")
	f.Ctl("Power L3 on")
	if f.verify("multicast").OK {
		t.Error("H7 has joined, and is in no table")
	}
}

// TestOpenSMCopesWithMixedHardware has it meet a switch and a host that are older than the rest.
func TestOpenSMCopesWithMixedHardware(t *testing.T) {
	t.Parallel()
	f := startBench(t, `
Hca 1 "H0"
[1] "new"[1]
Switch 4 "new"
[1] "H0"[1]
[2] "old"[1]
mtu=1024
vls=2
linearcap=64
partitioncap=4
without=sl-mapping,led
Switch 4 "old"
[1] "new"[2]
[2] "H1"[1]
Hca 1 "H1"
[1] "old"[2] # lid 0 4xSDR s=1 w=2 v=1
`)
	f.openSM("", "-Q").WantNoErrors()
	peertest.WantFields(t, f.tool("smpquery -D portinfo 0,1 2"), "MtuCap", "4096", "NeighborMTU", "1024", "OperVLs", "VL0-1")
	peertest.WantFields(t, f.tool("smpquery -D switchinfo 0,1,2"), "LinearFdbCap", "64")
	host := f.tool("smpquery -D portinfo 0,1,2,2")
	peertest.WantFields(t, host, "VLCap", "VL0", "MtuCap", "1024")
	if strings.Contains(host, "IsSLMappingSupported") || strings.Contains(host, "IsLedInfoSupported") {
		t.Errorf("a capability bit stayed:\n%s", host)
	}
	f.Ctl("Verify")
}

// BenchmarkVerify times the checks on 4,176 nodes that opensm has routed.
func BenchmarkVerify(b *testing.B) {
	s := peertest.StartSim(b, smadPrints(b, "topo fattree 24 3"))
	peertest.Must(b, s.OpenSM("H0", patient, "--routing_engine", "ftree", "--once").Wait())
	for _, checks := range []string{"unicast credit-loops", "all"} {
		b.Run(checks, func(b *testing.B) {
			for b.Loop() {
				peertest.WantText(b, s.Ctl("Verify "+checks+" sl=0"), "unicast: ok: 0 of 17434800 routes fail")
			}
		})
	}
}
