package testbench_test

import (
	"encoding/binary"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/result"
	"github.com/smad/smad/testbench/topo"
)

// change alters a device behind its agent's back, as a faulty manager might have.
func (r rig) change(node string, change func(hw.Device) error) {
	r.Helper()
	var changeErr error
	peertest.Must(r, r.bench.Inspect(node, func(d hw.Device) { changeErr = change(d) }))
	peertest.Must(r, changeErr)
}

func (r rig) writeTable(node string, table hw.Table, offset int, data ...byte) {
	r.Helper()
	r.change(node, func(d hw.Device) error { return d.WriteTable(table, offset, data) })
}

func (r rig) setRoute(node string, lid attrs.LID, port attrs.PortNum) {
	r.Helper()
	r.writeTable(node, hw.Table{Kind: hw.Linear}, int(lid), byte(port))
}

// setGroup says which of a switch's first ports get the first multicast LID.
func (r rig) setGroup(node string, ports ...attrs.PortNum) {
	r.Helper()
	var mask uint16
	for _, port := range ports {
		mask |= 1 << port
	}
	r.writeTable(node, hw.Table{Kind: hw.Multicast}, 0, binary.BigEndian.AppendUint16(nil, mask)...)
}

func (r rig) setPKeys(node string, port attrs.PortNum, keys ...attrs.PKey) {
	r.Helper()
	var table []byte
	for _, key := range keys {
		table = binary.BigEndian.AppendUint16(table, uint16(key))
	}
	r.writeTable(node, hw.Table{Kind: hw.PKeys, Port: port}, 0, table...)
}

func (r rig) enforce(node string, port attrs.PortNum, inbound, outbound bool) {
	r.Helper()
	config := r.port(node, port).PortConfig
	config.EnforceInbound = inbound
	config.EnforceOutbound = outbound
	r.change(node, func(d hw.Device) error { return d.SetPort(port, config) })
}

// wantFindings runs a check that must fail, and looks for texts in what it prints.
func (r rig) wantFindings(command string, parts ...string) {
	r.Helper()
	var out strings.Builder
	if err := r.bench.Run(command, &out); err == nil {
		r.Errorf("%s passed:\n%s", command, &out)
	}
	peertest.WantText(r, out.String(), parts...)
}

func generated(t testing.TB, shape string, options topo.Options) string {
	t.Helper()
	var text strings.Builder
	peertest.Must(t, topo.Generate(&text, shape, options))
	return text.String()
}

func newRoutedRig(t *testing.T, topology string, options testbench.Options) rig {
	t.Helper()
	r := newRig(t, topology, options)
	peertest.Must(t, r.host.BringUp())
	return r
}

func TestVerifyPassesAGoodFabric(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.wantOutput("Verify", `lids: ok: 5 LIDs on 5 end ports
unicast: ok: 0 of 20 routes fail
  2 hops between hosts: 2 routes (2 if all were shortest)
  3 hops between hosts: 4 routes (4 if all were shortest)
  routes per link between switches: 2 to 2, mean 2.0; most on "S"[3] -> "T"[1]
credit-loops: ok: 0 channels, 0 dependencies; SL 0 assumed, since no SA answers
multicast: ok: 0 groups
partitions: ok: `)
		peertest.WantText(r, r.jsonOf("Verify lids"), `{"ok":true,"lids":{"ok":true,"end_ports":5,"lids":5}}`)
	})
}

func TestVerifyFailsAFabricWithNoManager(t *testing.T) {
	r := newRig(t, line, testbench.Options{})
	r.wantFindings("Verify", `lid-missing: "A"[1] has no LID`, "unicast: FAILED: 20 of 20 routes fail")
}

func TestVerifyTwoHostsBackToBack(t *testing.T) {
	r := newRoutedRig(t, "Hca 2 \"A\"\n[1] \"B\"[1]\nHca 1 \"B\"\n[1] \"A\"[1]\n", testbench.Options{})
	r.wantOutput("Verify", "0 of 2 routes fail", "1 hop between hosts: 2 routes")
}

func TestVerifyNamesEachBrokenRoute(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		for port, want := range map[attrs.PortNum]string{
			attrs.NoRoute: `black-hole: "A"[1] to "C"[1] (LID 5): "T" has no route to it (4 routes in all)`,
			0:             `wrong-host: "A"[1] to "C"[1] (LID 5): "T" keeps it for itself`,
			1:             `routing-loop: "A"[1] to "C"[1] (LID 5): it goes round by "T"[1], "S"[3]`,
			3:             `link-down: "A"[1] to "C"[1] (LID 5): "T"[3] is Down`,
		} {
			r.setRoute("T", lidOfC, port)
			r.wantFindings("Verify unicast", "4 of 20 routes fail", want)
		}
		r.setRoute("T", lidOfC, 2)
		r.setRoute("S", lidOfC, 2)
		r.wantFindings("Verify unicast", `wrong-host: "A"[1] to "C"[1] (LID 5): "S"[2] hands it to "B"[1]`)
		peertest.WantText(r, r.jsonOf("Verify unicast"),
			`"at":{"node":"S","port":2},"from":{"node":"A","port":1},"to":{"node":"C","port":1},"lid":5,"routes":3}`)
	})
}

func TestVerifyLeavesOutWhatIsCutOff(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run("Unlink S[3]")
	r.wantOutput("Verify", `cut off, and not judged: "T"[0] "C"[1]`, "0 of 6 routes fail")
	r.run("ReLink S[3]")
	r.wantFindings("Verify unicast", `"S"[3] is Init`)
}

func TestVerifyJudgesEachSubnetByItself(t *testing.T) {
	r := newRig(t, line, testbench.Options{})
	r.run("Unlink S[3]")
	peertest.Must(t, r.host.BringUp())
	second, err := r.bench.Attach("C")
	peertest.Must(t, err)
	peertest.Must(t, second.BringUp())
	r.wantOutput("Verify", "lids: ok: 5 LIDs on 5 end ports", "0 of 8 routes fail")
}

func TestVerifyWithinWaitsForTheManager(t *testing.T) {
	r := newRig(t, line, testbench.Options{RealTime: true})
	r.wantFindings("Verify lids within=10ms", "lids: FAILED")
	verdict := make(chan error)
	go func() { verdict <- r.bench.Run("Verify within=60s", nil) }()
	peertest.Must(t, r.host.BringUp())
	peertest.Must(t, <-verdict)
}

func TestVerifyLIDs(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.run("Baselid C 3")
		r.wantFindings("Verify lids", `lid-doubled: "B"[1] and "C"[1] both have LID 3`)
		r.run("Baselid C 8 2")
		r.run("Baselid B 10")
		r.wantFindings("Verify lids", `lid-overlapping: "B"[1] (LID 10, LMC 0) and "C"[1] (LID 8, LMC 2) both answer to LID 10`)
		r.run("Baselid C 17 1")
		r.wantFindings("Verify lids", `lid-invalid: "C"[1] has LID 17, and LMC 1 needs a multiple of 2`)
	})
}

func TestVerifyFindsTheCreditLoopOfARing(t *testing.T) {
	for _, omniPath := range []bool{false, true} {
		r := newRoutedRig(t, generated(t, "ring 5", topo.Options{}), testbench.Options{OmniPath: omniPath})
		report, err := resultOf[*result.Verify](r, "Verify credit-loops")
		if err == nil || report.OK || len(report.CreditLoops.Cycle) != 5 {
			t.Errorf("got %+v and error %v", report.CreditLoops, err)
		}
		r.wantFindings("Verify credit-loops sl=0", "credit-loop: 5 channels wait for each other", "SL 0 as stated", "VL 0, and on to the next")
	}
}

func TestVerifyFindsAnSLWithoutAVL(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	const sl2ToVL15 = 0xf0
	r.writeTable("S", hw.Table{Kind: hw.SLtoVL, Port: 3, Index: 2}, 1, sl2ToVL15)
	r.run("Verify credit-loops sl=3")
	r.wantFindings("Verify credit-loops sl=2", `no-vl: "B"[1] to "C"[1] (LID 5): "S"[3] gives SL 2 VL 15`)
}

func TestVerifyAssumesSL0OfAManagerWithoutAnSA(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.host.SetSM(true)
	r.wantOutput("Verify credit-loops", "SL 0 assumed, since no SA answers")
}

func TestVerifyMulticast(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.setGroup("S", 1, 2, 3)
		r.setGroup("T", 1, 2)
		r.wantOutput("Verify multicast", "multicast: ok: 1 group")
		peertest.WantText(r, r.jsonOf("Verify multicast"), `"mlid":49152,"members":[{"node":"A","port":1},{"node":"B","port":1},{"node":"C","port":1}]`)

		r.setGroup("T", 2)
		r.wantFindings("Verify multicast", `member-missed: group 0xc000, from "C"[1] to "A"[1]: no copy gets to "S"`)

		r.run("Link S[4] T[3]")
		peertest.Must(r, r.host.BringUp())
		r.setGroup("S", 1, 2, 3, 4)
		r.setGroup("T", 1, 2)
		r.wantFindings("Verify multicast", `"S"[4] brings "T" a second copy`)
	})
}

func TestVerifyPartitions(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	const full, limited attrs.PKey = 0x8005, 0x0005
	r.setPKeys("A", 1, attrs.DefaultPKey, full)
	r.setPKeys("B", 1, attrs.LimitedPKey, limited)
	r.setPKeys("C", 1, attrs.LimitedPKey, limited)
	r.wantOutput("Verify partitions", `0x0005: full: "A"[1]; limited: "B"[1] "C"[1]`)

	r.enforce("T", 2, false, true)
	r.wantFindings("Verify partitions",
		`pkey-blocked: "A"[1] to "C"[1] (LID 5): "T"[2] enforces partitions, and its table does not pass P_Key 0x8005`)
	r.setPKeys("T", 2, attrs.LimitedPKey, limited)
	r.run("Verify partitions")

	r.setPKeys("B", 1, 0, 0x8006)
	r.wantFindings("Verify partitions", `no partition lets "B"[1] talk to the manager at "A"[1]`)
}
