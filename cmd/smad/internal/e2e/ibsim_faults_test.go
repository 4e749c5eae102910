package e2e_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// The tests in this file are things that go wrong on ibsim.

func TestToolsThatIBSimFails(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(8, 2), "-L", "30720")
	sm := f.openSM("sm_sl 3\nsubnet_timeout 17")

	t.Run("ibping leaves opensm alive", func(t *testing.T) {
		out, _ := f.Try("H5", "ibping -c 1 1")
		peertest.WantText(t, out, "1 packets transmitted")
		peertest.WantText(t, f.Tool("H5", "sminfo"), "SMINFO_MASTER")
	})
	t.Run("a PortInfo Set is stored", func(t *testing.T) {
		f.tool("ibportstate -D %s 1 mtu 3", toHCA)
		peertest.WantFields(t, f.tool("smpquery -D portinfo %s", toHCA), "SMSL", "3", "SubnetTimeout", "17", "NeighborMTU", "1024")
	})
	t.Run("ports claim only what they have", func(t *testing.T) {
		if out := f.tool("iblinkinfo"); strings.Contains(out, "Could be") {
			t.Error(out)
		}
		peertest.WantFields(t, f.tool("smpquery -D portinfo %s 0", toSwitch), "MtuCap", "4096", "LinkWidthSupported", "1X or 4X")
	})
	t.Run("attributes are answered or refused", func(t *testing.T) {
		const (
			answered    = "0x8000"
			unsupported = "0x800c"
			invalid     = "0x801c"
		)
		statuses := map[string]string{
			"0x31":     answered,    // LedInfo
			"0x30":     answered,    // VendorDiag
			"0x02":     answered,    // Notice
			"0x32":     unsupported, // LinkSpeedWidthPairsTable
			"0x7777":   unsupported,
			"0x19 479": answered, // the linear table's last block
			"0x19 700": invalid,
			"0x1b 256": invalid, // past the multicast table
		}
		for request, status := range statuses {
			peertest.WantText(t, f.tool("smpdump -D %s %s", toSwitch, request), "SMP status: "+status)
		}
		peertest.WantText(t, f.tool("ibccquery CI 2"), "ControlTableCap")
	})
	t.Run("Guid reaches NodeInfo", func(t *testing.T) {
		f.Ctl(`Guid "H3"[1] 0x4242`)
		peertest.WantFields(t, f.tool("smpquery -D nodeinfo 0,1,4"), "PortGuid", "0x0000000000004242", "Guid", "0x0000000000100006")
	})
	if !sm.Running() {
		t.Error("opensm has died")
	}
}

func TestIBPingServerAsksForItsMADs(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	f.sweepOnce()
	peertest.Need(t, "ibping")
	server := f.Preload("H3", "ibping", "-S")
	server.Env = append(server.Env, "SIM_SET_ISSM=1")
	p := peertest.Start(t, server)
	peertest.Eventually(t, "IsSM", func() bool { return f.status("H3").Ports[0].IsSM })
	peertest.Eventually(t, "a pong", func() bool {
		out, _ := f.Try("H0", fmt.Sprint("ibping -c 1 ", f.lid("H3")))
		return strings.Contains(out, "1 received")
	})
	p.Kill()
	peertest.Eventually(t, "IsSM to clear", func() bool { return !f.status("H3").Ports[0].IsSM })
}

func TestLimitedMembersCannotQueryEachOther(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	f.openSM("partition_config_file " + peertest.WriteFile(t, "partitions.conf", "Default=0x7fff : ALL=limited, SELF=full ;\n"))
	query := fmt.Sprint("perfquery ", f.lid("H5"))
	f.Tool("H0", query)
	if out, err := f.Try("H2", query); err == nil {
		t.Errorf("one limited member read another's counters:\n%s", out)
	}
}

func TestLIDRoutingCrossesManySwitches(t *testing.T) {
	t.Parallel()
	chain := "Hca 1 \"H0\"\n[1] \"S0\"[1]\nSwitch 2 \"S0\"\n[1] \"H0\"[1]\n"
	for i := 1; i < 60; i++ {
		chain += fmt.Sprintf("[2] \"S%d\"[1]\nSwitch 2 \"S%[1]d\"\n[1] \"S%d\"[2]\n", i, i-1)
	}
	f := startBench(t, chain)
	f.openSM("").WantNoErrors()
	peertest.WantText(t, f.tool("smpquery nodedesc %d", f.lid("S59")), ".S59")
}

func TestLargeFabricNeedsNoFlag(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(24, 3))
	if found := len(readDump(f.tool("ibnetdiscover -o 32")).descriptions); found != 4176 {
		t.Errorf("found %d of 4176 nodes", found)
	}
}

func TestMutedNodeCostsOnlyItself(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(8, 2))
	for _, node := range []string{"H7", "C1"} {
		f.Ctl("Mute", node, "on")
		found := readDump(f.tool("ibnetdiscover")).descriptions
		if len(found) != 43 || strings.Contains(fmt.Sprint(found), ":"+node+" ") {
			t.Errorf("with %s muted, found %d of 44 nodes: %v", node, len(found), found)
		}
		f.Ctl("Mute", node, "off")
	}
	f.Ctl("Delay H1 300ms")
	peertest.WantText(t, f.tool("smpquery -t 20000 -D nodeinfo %s", toHCA), "Channel Adapter")
	f.Ctl("Status L0 SwitchInfo 0x1c")
	peertest.WantText(t, f.tool("smpdump -D %s 0x12", toSwitch), "SMP status: 0x801c")
}

func TestClientPicksItsPort(t *testing.T) {
	t.Parallel()
	f := startBench(t, `Hca 2 "H"
[1] "A"[1]
[2] "B"[1]
Switch 2 "A"
[1] "H"[1]
Switch 2 "B"
[1] "H"[2]
`)
	peertest.WantText(t, f.Output(), `fabric.topo:1: only the ports of "H" join "A" to "B"`, "a manager will see only one part")
	f.OpenSM("H[2]", "").WaitUp().WantNoErrors()
	f.waitForPort("B", 1, "Active/LinkUp 4xSDR")
	f.waitForPort("A", 1, "Init/LinkUp 4xSDR")
	peertest.WantText(t, f.Tool("H[2]", "ibnetdiscover"), `# "B" base port 0 lid 2`)
	peertest.WantText(t, f.Tool("H", "ibnetdiscover"), `# "A" base port 0 lid 0`)
}

func TestCountersCountRealTraffic(t *testing.T) {
	t.Parallel()
	f := startBench(t, peertest.FatTree(4, 2))
	f.sweepOnce()
	leaf := f.lid("L1")
	peertest.WantText(t, f.tool("ibqueryerrors --skip-sl"), "0 ports have errors")

	f.tool("perfquery -R %d 2", leaf)
	f.tool("perfquery -x -R %d 2", leaf)
	for range 3 {
		f.Ctl("Send H2", strconv.Itoa(f.lid("H3")))
	}
	peertest.WantFields(t, f.tool("perfquery %d 2", leaf), "PortXmitPkts", "3", "PortXmitData", "24", "PortRcvPkts", "0")
	peertest.WantFields(t, f.tool("perfquery -x %d 2", leaf), "PortXmitPkts", "3", "PortUnicastXmitPkts", "3", "PortMulticastXmitPkts", "0")

	f.Ctl("Unlink L1[2]")
	f.Ctl("Send H2", strconv.Itoa(f.lid("H3")))
	f.Ctl("PerformanceSet L1[2] PortCounters.SymbolErrorCounter=70000")
	peertest.WantFields(t, f.tool("perfquery %d 2", leaf), "LinkDownedCounter", "1", "PortXmitDiscards", "1", "SymbolErrorCounter", "65535")
	peertest.WantFields(t, f.tool("perfquery -D %d 2", leaf), "PortInactiveDiscards", "1")
	out, _ := f.Try("H0", "ibqueryerrors --skip-sl")
	peertest.WantText(t, out, "port 2: [SymbolErrorCounter == 65535] [LinkDownedCounter == 1] [PortXmitDiscards == 1]")

	// For each option of perfquery: a counter's name on the console, and in the tool's output.
	counters := map[string][2]string{
		"-E":                    {"PortRcvErrorDetails.PortLoopingErrors", "PortLoopingErrors"},
		"--oprcvcounters":       {"PortOpRcvCounters.PortOpRcvData", "PortOpRcvData"},
		"--flowctlcounters":     {"PortFlowCtlCounters.PortRcvFlowPkts", "PortRcvFlowPkts"},
		"--vloppackets":         {"PortVLOpPackets.PortVLOpPackets15", "PortVLOpPackets15"},
		"--vlopdata":            {"PortVLOpData.PortVLOpData7", "PortVLOpData7"},
		"--vlxmitflowctlerrors": {"PortVLXmitFlowCtlUpdateErrors.PortVLXmitFlowCtlUpdateErrors5", "PortVLXmitFlowCtlUpdateErrors5"},
		"--vlxmitcounters":      {"PortVLXmitWaitCounters.PortVLXmitWaitCounters2", "PortVLXmitWait2"},
	}
	for flag, counter := range counters {
		f.Ctl("PerformanceSet L1[1] " + counter[0] + "=2")
		peertest.WantFields(t, f.tool("perfquery %s %d 1", flag, leaf), counter[1], "2")
	}
}
