package opa_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// The subtests share one manager, which takes seconds to start. Each needs the
// fabric as those before it leave it.
func stock(t *testing.T, f *fabric) {
	f.activate()
	for _, step := range []struct {
		name string
		run  func(fabric)
	}{
		{name: "Reports", run: reports},
		{name: "NodeAttributes", run: nodeAttributes},
		{name: "PortAttributes", run: portAttributes},
		{name: "Tables", run: tables},
		{name: "Counters", run: counters},
		{name: "PulledCable", run: pulledCable},
		{name: "PortConfig", run: portConfig},
		{name: "Traps", run: traps},
	} {
		t.Run(step.name, func(t *testing.T) { step.run(f.in(t)) })
	}
}

func TestStockManager(t *testing.T) {
	t.Parallel()
	f := startBench(t, 8)
	f.prints("opainfo", "PortState: Init (LinkUp)", "Mgmt: True", "Link Quality: 5")
	stock(t, &f)
}

// TestStockManagerWithDaemon has smad run serve L0, the switch that the tests aim at.
func TestStockManagerWithDaemon(t *testing.T) {
	t.Parallel()
	f := startBench(t, 8, "--external=L0=l0")
	if out, err := f.try("H0", "opasmaquery -o nodeinfo 1"); err == nil {
		t.Fatalf("L0 answered before its daemon ran:\n%s", out)
	}
	daemon := f.Daemon("l0")
	stock(t, &f)

	lid := f.lid("L0")
	f.logs(daemon.Kill, `PM: .*Unable to get 9 Ports on 1 Node`)
	for _, line := range []string{"opapmaquery -o getportstatus -m 4 -l %d", "perfquery -t 100 %d 4"} {
		if out, err := f.try("H0", fmt.Sprintf(line, lid)); err == nil {
			t.Errorf("L0 answered without its daemon:\n%s", out)
		}
	}
}

func reports(f fabric) {
	f.prints("opainfo", "PortGID:0xfe80000000000000:0011750100100000", "PortState: Active", "LinkSpeed Act: 25Gb", "LinkWidth Act: 4 ",
		"LID: 0x00000001-0x00000001 SM LID: 0x00000001", "QSFP Copper, 1m smad", "Link Quality: 5 (Excellent)")
	f.prints("opafabricinfo", "SM: H0 Guid: 0x0011750100100000 State: Master", "Number of HFIs: 32 ", "Number of Switches: 12 ",
		"Number of Links: 64 ", "Number of ISLs: 32 ", "Number of Degraded Links: 0 ", "Number of Omitted Links: 0 ")
	f.prints("opareport -q -o quarantinednodes", "No Quarantine Node Records")
	f.prints("opareport -q -o validateroutes", "1892 Analyzed Routes 0 Incomplete Route(s)")
	wantEveryCable(f)
}

// wantEveryCable compares the links that opareport finds with the topology.
func wantEveryCable(f fabric) {
	link := regexp.MustCompile(`100g \w+ (\d+) \w+ (\w+) <-> \w+ (\d+) \w+ (\w+)`)
	cables := map[string]bool{}
	for _, m := range link.FindAllStringSubmatch(f.tool("opareport -q -o links"), -1) {
		cables[fmt.Sprintf("%q [%s] %q[%s]", m[2], m[1], m[4], m[3])] = true
		cables[fmt.Sprintf("%q [%s] %q[%s]", m[4], m[3], m[2], m[1])] = true
	}
	var node string
	for line := range strings.Lines(peertest.FatTree(8, 2)) {
		words := strings.Fields(line)
		switch len(words) {
		case 3:
			node = words[2]
		case 2:
			end := node + " " + strings.Join(words, " ")
			if !cables[end] {
				f.T.Errorf("opareport lacks the cable %s", end)
			}
			delete(cables, end)
		}
	}
	if len(cables) > 0 {
		f.T.Errorf("opareport has other cables: %v", cables)
	}
}

func nodeAttributes(f fabric) {
	l0 := f.guid("L0")
	h1 := f.guid("H1")
	switchNode := "Type: SW Ports: 8 PortNum: 1 PartitionCap: 32 NodeGuid: " + l0 + " PortGuid: " + l0 + " SystemImageGuid: " + l0 +
		" BaseVersion: 128 SmaVersion: 128 VendorID: 0x1175 DeviceId: 0x2718 Revision: 0x11"
	switchInfo := "LinearFDBCap: 49152 LinearFDBTop: 0x0000002c MCFDBCap: 8192 MCFDBTop: 0xf0000007"
	f.prints(f.ask("L0", "desc"), "L0 ")
	f.prints(f.ask("H1", "nodedesc"), "H1 ")
	f.prints(f.ask("L0", "nodeinfo"), switchNode)
	f.prints(f.ask("L0", "ibnodeinfo"), switchNode)
	f.prints(f.ask("H1", "nodeaggr"), "Type: FI Ports: 1 PortNum: 1 PartitionCap: 16 NodeGuid: "+h1+" PortGuid: "+h1, "- H1 ")
	f.prints(f.ask("L0", "swaggr"), switchNode, switchInfo)
	f.prints(f.ask("L0", "swinfo"), switchInfo, "PartEnfCap: 32 PortStateChange: 0 SwitchLifeTime: 13", "PortGroupFDBCap: 49152 PortGroupCap: 255",
		"CollectiveMask: 1 MulticastMask: 4", "Supported: Linear Enabled: Linear", "IsAdaptiveRoutingSupported: 1", "IsExtendedSCSCSupported: 1")
	f.prints(f.ask("H0", "sminfo"), "PortGuid: 0x0011750100100000 State: Master")
}

func portAttributes(f fabric) {
	l0 := f.guid("L0")
	h1 := f.guid("H1")
	lids := fmt.Sprintf("BaseLID: 0x%08x SMLID: 0x0000000", f.lid("H1"))
	f.prints(f.ask("H1", "portinfo"), "Subnet: 0xfe80000000000000 LocalPort: 1 PortState: Active PhysicalState: LinkUp",
		"IsSMConfigurationStarted: True NeighborNormal: True "+lids+"1", "PortType: Standard LimtRsp/Subnet: 268 ms, 536 ms",
		"LinkWidth Act: 4 En: 1,2,3,4 Sup: 1,2,3,4 LinkWidthDnGrd ActTx: 4 Rx: 4 En: 3,4 Sup: 1,2,3,4 LinkSpeed Act: 25Gb En: 25Gb",
		"PortLinkMode Act: STL En: STL Sup: STL PortLTPCRCMode Act: 16-bit En: 16-bit Sup: 16-bit",
		"MgmtAllowed: Yes FWAuthBypass: Off NeighborNodeType: Switch NeighborNodeGuid: "+l0+" NeighborPortNum: 2 ",
		"Sup: 9B 16B En: 9B 16B Capability: 0x00400000: CN Capability3: 0x0008", "SA_QP: 0x1", "VLs Active: 8+1", "Cap 8+1",
		"VLFlowControlDisabledMask: 0x00008000 ArbHighCap: 16 ArbLowCap: 16", "Distance Max: 1 Enabled: 1", "PortErrorActions: 0x172000",
		"VL15Init 0x0110 VL15CreditRate 0x00 CreditAck 0x0 BufferAlloc 0x3", "(0x7) 10240 bytes", "00:10240 01: 0", "15: 2048",
		"ReplayDepth Buffer 0x80; Wire 0x0c", "OverallBufferSpace: 0x0880")
	f.prints(f.ask("L0", "portinfo -m 2"), lids, "NeighborNodeType: HFI NeighborNodeGuid: "+h1, "P_Key Enforcement: In: On Out: On",
		"ActiveOptimize: On", "PreemptCap 16", "StallCnt/VL: 7 7", "HOQLife VL[00,07]: 0x0b")
	f.prints(f.ask("L0", "portinfo -m 5,2"), "NeighborNodeGuid: "+f.guid("C0"), "NeighborNodeGuid: "+f.guid("C1"))
	f.prints(f.ask("L0", "pstateinfo"), "Port 0: PortState: Active",
		"Port 8: PortState: Active PhysState: LinkUp OfflineDisabledReason: None LedEnabled: Off IsSMConfigurationStarted True NeighborNormal: True LinkWidthDnGrd ActTx: 4 Rx: 4")

	cable := "QSFP Copper, 1m smad P/N bench cable Rev 1 Power Class 1, 1.5W max S/N " + h1[6:] + "-001"
	f.prints(f.ask("H1", "cableinfo"), cable)
	f.prints(f.ask("L0", "cableinfo -m 2"), cable)

	f.tool(fmt.Sprint("opaportconfig -m 2 -l ", f.lid("L0"), " ledon"))
	f.prints(f.ask("L0", "ledinfo -m 2"), "LedInfo: 1")
	f.prints(f.ask("L0", "ledinfo -m 3"), "LedInfo: 0")
}

func tables(f fabric) {
	const (
		oneSL = "00 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15 15"
		lanes = "00 01 02 03 04 05 06 07 00 01 02 03 04 05 06 15 00 01 02 03 04 05 06 07 00 01 02 03 04 05 06 07"
	)
	f.prints(f.ask("H1", "pkey"), "0- 7: 0x8001 0x7fff 0xffff 0x0000")
	f.prints(f.ask("L0", "pkey -m 2"), "OutputPort: 2 BlockNum: 0 0- 7: 0x8001 0x0000 0xffff 0x0000")
	f.prints(f.ask("H1", "slsc"), "SC: "+oneSL)
	f.prints(f.ask("L0", "scsl"), "SL: "+oneSL)
	f.prints(f.ask("L0", "scsc"), "8 , 7 |SC':00 01 02 03 04 05 06 07 08 09 10 11 12 13 14 15 16 17")
	f.prints(f.ask("L0", "scvlt"), "Port 8 | VLT: "+lanes)
	f.prints(f.ask("H1", "scvlnt"), "VLNT: "+lanes)
	f.prints(f.ask("L0", "scvlr"), "Port 8 | VLR: "+oneSL)
	f.prints(f.ask("L0", "vlarb"), "Port: 8 Table Type: Low Priority Indx VL Weight 0 0 160 ", "Port: 8 Table Type: Preemption Matrix")
	f.prints(f.ask("L0", "bfrctrl"), "Port: 8: Global Shared(AU): 1766 VL 0 : D: 252, S: 1766")
	f.prints(f.ask("L0", "linfdb"), fmt.Sprintf("LID 0x%08x -> Port 0 ", f.lid("L0")), fmt.Sprintf("LID 0x%08x -> Port 4 ", f.lid("H3")))
	f.prints(f.ask("L0", "mcfdb"), "LID 0xf0000007 -> PortMask 0x00000000000001e0")
	f.prints(f.ask("H1", "conginfo"), "Control Table Capacity: 2 Congestion Log Size: 96")
	f.prints(f.ask("H1", "hficonglog"), "LogType: HFI Congestion Flags: 0x0 Log Events: 0")
	f.prints(f.ask("L0", "swconglog"), "LogType: Switch Congestion Flags: 0x0 Log Events: 0")
	f.prints(f.ask("L0", "swportcong -b 1,2"), "Port 2: Valid: No")
}

func counters(f fabric) {
	port := fmt.Sprint(" -l ", f.lid("L0"))
	peertest.Eventually(f.T, "the performance manager's first sweep", func() bool {
		out, _ := f.try("H0", "opapaquery -o imageInfo")
		return strings.Contains(out, "ImageSweepStart")
	})
	f.Ctl(`PerformanceSet "L0"[4] PortStatus.PortRcvRemotePhysicalErrors=77`)
	f.prints("opapmaquery -o getportstatus -m 4"+port, "Port Number 4 ", "Rcv Rmt Phys Err 77 ")
	f.prints("opapmaquery -o geterrorcounters -n 0x18"+port, "Port Number 3 ", "Port Number 4 ", "Rcv Rmt Phys. Errors 77 ")
	f.Ctl(`PerformanceSet "L0"[4] PortStatus.PortVLMarkFECN15=31`)
	f.Ctl(`PerformanceSet "L0"[4] PortStatus.PortVLXmitDiscards1=32`)
	f.prints("opapmaquery -o getportstatus -m 4 -w 0x8002"+port, "Mark FECN 31 ", "Xmit Discards 32 ")
	f.prints("opapmaquery -o getdatacounters -n 0x10 -w 0x8002"+port, "Mark FECN 31 ")
	f.prints("opapmaquery -o geterrorcounters -n 0x10 -w 0x8002"+port, "Xmit Discards 32 ")
	f.prints(fmt.Sprint("perfquery ", f.lid("L0"), " 4"), "(CapMask: 0x200)", "PortRcvRemotePhysicalErrors:.....77 ")
	f.prints(fmt.Sprint("perfquery -x ", f.lid("L0"), " 4"), "PortMulticastRcvPkts:")

	// The manager's next sweep of the counters comes ten seconds later.
	peertest.Eventually(f.T, "the performance manager to see the errors", func() bool {
		out, _ := f.try("H0", "opapaquery -o portCounters -P 4"+port)
		return regexp.MustCompile(`Rcv Rmt Phys Err +77\b`).MatchString(out)
	})
	f.prints("opapaquery -o imageInfo", "Num SW Ports: 108 HFI Ports: 32", "Num NoResp Nodes: 0 NoResp Ports: 0 Unexpected Clear Ports: 0")

	f.tool("opapmaquery -o clearportstatus -n 0x10" + port)
	f.prints("opapmaquery -o getportstatus -m 4"+port, "Rcv Rmt Phys Err 0 ")
}

func pulledCable(f fabric) {
	usesPort5 := func() bool { return strings.Contains(f.tool(f.ask("L0", "linfdb")), "-> Port 5 ") }
	if !usesPort5() {
		f.T.Fatal("no route uses the cable")
	}
	f.logs(func() { f.Ctl(`Unlink "L0"[5]`) },
		`Port State Change Trap \(from (L0|C0) `, `inter-switch link disappeared LinkDownReason: Neigh Unknown`, sweepEnd+`.* 138 total ports`)
	if usesPort5() {
		f.T.Error("a route still uses the pulled cable")
	}
	f.prints("opareport -q -o validateroutes", "1892 Analyzed Routes 0 Incomplete Route(s)")
	f.prints(f.ask("L0", "portinfo -m 5"), "PortState: Down (Neigh Unknown) PhysicalState: Offline OfflineDisabledReason: No Loc Media")
	f.logs(func() { f.Ctl(`Relink "L0"[5]`) }, sweepEnd+`.* 140 total ports`)
	f.wantAllActive()
}

func portConfig(f fabric) {
	port := fmt.Sprint("opaportconfig -l ", f.lid("L0"), " -m 3 ")
	f.tool(port + "bounce")
	peertest.Eventually(f.T, "the link to drop", func() bool {
		return strings.Contains(f.tool(fmt.Sprint("opapmaquery -o getportstatus -m 3 -l ", f.lid("L0"))), "Link Downed 1 ")
	})
	f.waitState("H2", 0, "Active/LinkUp")

	f.tool(port + "disable")
	f.waitState("L0", 3, "Down/Disabled")
	f.waitState("H2", 0, "Down/Polling")
	f.prints(f.ask("L0", "portinfo -m 3"), "PhysicalState: Disabled OfflineDisabledReason: SMA disabled")
	f.tool(port + "enable")
	f.waitState("H2", 0, "Active/LinkUp")
}

func traps(f fabric) {
	from := func(node string, port int, what string) string {
		return fmt.Sprintf(`NODE:%s:port %d:%s.*Received an? %s trap from LID.0x%08X`, node, port, f.guid(node), what, f.lid(node))
	}
	h1 := f.lid("H1")
	causes := func(command, logged string) {
		f.logs(func() { _, _ = f.TryCtl(command) }, logged)
	}
	causes(`Inject "L0"[6] link-integrity`, from("L0", 6, "LOCAL LINK INTEGRITY"))
	causes(`Inject "H5"[1] buffer-overrun`, from("H5", 1, "EXCESSIVE BUFFER OVERRUN"))
	causes(`Inject "L0"[7] flow-watchdog`, from("L0", 7, "FLOW CONTROL UPDATE"))
	causes(`Inject "L0"[8] width-downgrade`, from("L0", 8, "LINKDOWNGRADE"))
	causes(fmt.Sprintf(`Send "H1"[1] %d pkey=0x8005 qp=7`, h1),
		from("H1", 1, "BAD PKEY")+fmt.Sprintf(`, PKEY= 0x8005 \(from LID= 0x%08x to LID= 0x%08[1]x\) on SL 0 \(QP1= \d+,QP2 =7\)`, h1))
	causes(fmt.Sprintf(`Send "H1"[1] %d qp=1 qkey=5`, f.lid("H9")), from("H9", 1, "BAD QKEY"))
	causes(fmt.Sprintf(`Send "H1"[1] %d pkey=0x8005`, f.lid("H9")), from("L0", 0, "BAD PKEY"))
	causes(`Describe "L0" "renamed"`, `(?s)CAPABILITYMASK CHANGE trap from L0 .*NodeDescription changed.*`+sweepEnd)
	causes(`SysImageGuid "H7" 0x1122334455667788`, `(?s)SYSTEMIMAGEGUID CHANGE \S+ trap from H7 .*`+sweepEnd)
	f.prints(f.ask("L0", "pstateinfo -m 8"), "ActTx: 4 Rx: 3")
	if out := f.Ctl("status", "L0"); !strings.Contains(out, "4x25G  to "+f.guid("C3")+" port 1; downgraded to 4x out and 3x in") {
		f.T.Errorf("status does not show the downgrade:\n%s", out)
	}
	f.prints("opasaquery -o node", "renamed", "SystemImageGuid: 0x1122334455667788")
}
