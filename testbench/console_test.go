package testbench_test

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/result"
)

// setFirstBlock writes the first block of a switch's table.
func (r rig) setFirstBlock(to attrs.LID, id attrs.ID, data ...byte) {
	r.Helper()
	set := attrs.NewSMP(attrs.MethodSet, id, 0)
	copy(set.Data(), data)
	r.wantStatus(attrs.StatusOK, to, set)
}

// resultOf returns a command's result, whether its verdict is good or not.
func resultOf[T result.Result](r rig, command string) (T, error) {
	r.Helper()
	answer, err := r.bench.Do(r.Context(), command, testbench.CommandOptions{})
	typed, ok := answer.(T)
	if !ok {
		r.Fatalf("%s: got %#v and error %v", command, answer, err)
	}
	return typed, err
}

func (r rig) jsonOf(command string) string {
	r.Helper()
	answer, _ := resultOf[result.Result](r, command)
	text, err := json.Marshal(answer)
	peertest.Must(r, err)
	return string(text)
}

func TestCables(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run(`UNLINK "S"[3]`)
	r.wantFailure(`Unlink "S"[3]`, `"S"[3] is not linked`)
	r.wantFailure(`Route 1 5`, `the route leaves by "S"[3], which is Down`)
	r.wantOutput(`Send "A"[1] 5`, `dropped at "S"[3]: the link is down`)

	r.run(`ReLink "T"`)
	r.wantFailure(`ReLink "T"`, "no cable was pulled")
	r.wantOutput(`Send A 5`, `dropped at "S"[3]: the port is not Active`)

	r.wantFailure(`Link "S"[4] "T"[1]`, `"T"[1] is already connected`)
	r.wantFailure(`Link "S"[4] "S"[4]`, `"S"[4] cannot take`)
	r.run(`Link "S"[4] "T"[3]`)
	r.wantOutput(`Dump T`, "[3]\t\"S\"[4]\t  4x  2.5G Init/LinkUp")
}

func TestChangesBehindTheManagersBack(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run(`Baselid "B"[1] 16 2`)
	r.wantOutput(`Send A 3`, `dropped at "B"[1]: the port does not have that LID`)
	r.wantOutput(`Dump B`, "lid 16 lmc 2")
	r.run(`Clear "B"`)
	r.wantOutput(`Dump B`, "lid 0 lmc 0 smlid 0  4x  2.5G Down/Polling")
	r.run(`Guid "S" 0x77`)
	r.wantOutput(`Dump S`, "nodeguid 77\t")
}

func TestRouteAndDumpPrintAsIBSimDoes(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.wantOutput(`route 1 5`, `From node "A" port 1 lid 1
[1] -> "S"[1]
[3] -> "T"[1]
[2] -> "C"[1]
To node "C" port 1 lid 5
`)
	r.wantOutput(`Route 5 2`, `To node "S" port 0 lid 2`)
	r.wantFailure(`Route 1 9`, "no port has LID 9")
	r.wantOutput(`Dump "B"`,
		"Ca 1 \"B\"\tnodeguid 100002\tsysimgguid 100002\n100003\t[1]\t\"S\"[2]\t lid 3 lmc 0 smlid 1  4x  2.5G Active/LinkUp\n")
	r.wantOutput(`Dump "S"`, "Forwarding table 0-5: [0]FF [1]1 [2]0 [3]2 [4]3 [5]3\n")
}

func TestResultsAsJSON(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	peertest.WantText(t, r.jsonOf("Send A C"),
		`{"from":{"node":"A","port":1},"dlid":5,"copies":[{"fate":"arrived","at":{"node":"C","port":1}}]}`)
	peertest.WantText(t, r.jsonOf("Route A S"),
		`{"from":{"node":"A","port":1},"from_lid":1,"to":{"node":"S","port":0},"to_lid":2,`+
			`"hops":[{"out":{"node":"A","port":1},"in":{"node":"S","port":1}}],"arrives":true}`)
	peertest.WantText(t, r.jsonOf("Dump S"),
		`"guid":"0x0000000000200000"`, `"type":"Switch"`, `"routes":[255,1,0,2,3,3]`,
		`"peer":{"node":"T","port":1},"state":"Active","physical_state":"LinkUp","width":"4x","speed":"SDR"`)

	r.run("Unlink T[2]")
	route, err := resultOf[*result.Route](r, "Route 1 5")
	if err == nil || route.Arrives || len(route.Hops) != 2 {
		t.Errorf("a broken route gave %+v and error %v", route, err)
	}
}

func TestMapAndShow(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.run("MKey T 0x1234abcd 2")
		counter := "PortCounters.PortRcvErrors"
		if r.omniPath {
			counter = "PortStatus.PortRcvErrors"
		}
		r.run("PerformanceSet T[2] " + counter + "=4321")
		r.run("Unlink B")
		r.wantOutput("Map", `  [2] Down/`, ` pulled from "B"[1]`, `[3] Active/LinkUp 4x`, ` to "T"[1]`)
		r.wantOutput("Show T[2]", `PortInfo of "T"[2]:`, "SwitchInfo of", "LinkWidthActive", " 4321\n")
		if shown := r.run("Show T") + r.jsonOf("Show T") + r.jsonOf("Map"); strings.Contains(shown, "1234abcd") {
			r.Error("the key is shown")
		}
		r.run("Power T off")
		r.wantFailure("Show T", "powered off")
	})
}

func TestForwardingByTheTables(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	const ports123, ports12 = 0b1110, 0b0110
	r.setFirstBlock(lidOfS, attrs.IDMulticastForwardingTable, 0, ports123)
	r.setFirstBlock(lidOfT, attrs.IDMulticastForwardingTable, 0, ports12)
	r.wantOutput("Send A 5", `arrived at "C"[1]`)
	r.wantOutput("Send A 6", `dropped at "S"[1]: the forwarding table has no route`)
	r.wantOutput("Send A 0xc000", "arrived at \"B\"[1]\narrived at \"C\"[1]\n")
	r.wantOutput("Send A 0xc001", "no route")
	r.wantOutput("Send A 5 qp=7 qkey=1", "arrived")
	r.wantOutput("Send A 5 qkey=1", `dropped at "C"[1]: bad Q_Key`)

	const towardS = 1
	r.setFirstBlock(lidOfT, attrs.IDLinearForwardingTable, byte(attrs.NoRoute), towardS, towardS, towardS, 0, towardS)
	r.wantOutput("Send A 5", "the forwarding tables loop")
	r.wantFailure("Route 1 5", `the route loops back to "S"`)
}

func TestSendFailsUnlessAsExpected(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.run("Send A C expect=arrive")
		r.wantFailure("Send A C expect=drop", `want the packet dropped, not arrived at "C"[1]`)
		r.run("Unlink C")
		r.run("Send A 5 expect=drop")
		r.wantFailure("Send A 5 expect=arrive", `want the packet arrived, not dropped at "T"[2]: the link is down`)
		r.wantFailure("Send A 5 expect=maybe", "want expect=arrive or expect=drop")
	})
}

func TestNodesByDescriptionOrGUID(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run(`Describe B "hostb mlx5_0"`)
	r.run(`Unlink "hostb mlx5_0"`)
	r.wantFailure("Unlink B", "is not linked")
	r.run("ReLink 0x0000000000200000[2]")
	r.wantOutput("Dump 0X100002", `Ca 1 "B"`, "Init/LinkUp")

	const portGUIDOfC = "0x100005"
	r.wantOutput("Send A "+portGUIDOfC, `arrived at "C"[1]`)
	r.run("Mute " + portGUIDOfC + " off")

	// An id wins over another node's description.
	r.run(`Describe C "A"`)
	r.wantOutput("Dump A", `Ca 1 "A"`)

	r.run(`Describe C "hostb mlx5_0"`)
	r.wantFailure(`Clear "hostb mlx5_0"`,
		`fits 2 nodes; give one's id: "B" (0x0000000000100002, "hostb mlx5_0"), "C" (0x0000000000100004, "hostb mlx5_0")`)
	r.wantFailure("Clear HostB", `node "HostB" not found; close to it: "B"`)
	r.wantFailure("Clear 0x999", `node "0x999" not found`)
}

func TestDescribeKeepsTheText(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	for typed, want := range map[string]string{
		`"a "big" host"`:   `a "big" host`,
		`""big" host"`:     `"big" host`,
		`"big" host`:       `"big" host`,
		`"host" # remark`:  `host`,
		"\"caf\xe9 \x1b\"": "caf\xe9 \x1b",
		`""`:               ``,
	} {
		r.run("Describe A " + typed)
		dump, _ := resultOf[*result.Dump](r, "Dump A")
		if got := dump.Nodes[0].Description; got != want {
			t.Errorf("%q became %q, want %q", typed, got, want)
		}
	}
}

func setLED() attrs.MAD {
	set := attrs.NewSMP(attrs.MethodSet, attrs.IDLedInfo, 0)
	(*attrs.LedInfo)(set.Data()).SetOn(true)
	return set
}

func getLED() attrs.MAD { return attrs.NewSMP(attrs.MethodGet, attrs.IDLedInfo, 0) }

func TestStatusRefusesAndAppliesNothing(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run(`Status "T" LedInfo 0x1c`)
	r.wantStatus(attrs.StatusInvalidField, lidOfT, setLED())
	r.run(`Status "T" 0x31 0`)
	if reply := r.wantStatus(attrs.StatusOK, lidOfT, getLED()); (*attrs.LedInfo)(reply.Data()).On() {
		t.Error("the refused Set was applied")
	}
}

func TestMutedSwitchGoesOnForwarding(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run(`Mute "T" on`)
	r.run("Inject T[1] link-integrity")
	r.wantNoReply(lidOfT, getLED())
	if len(r.host.Inbox()) > 0 {
		t.Error("a muted agent sent a trap")
	}
	r.wantStatus(attrs.StatusOK, lidOfC, getLED())
	r.run(`Mute "T" off`)
	r.wantStatus(attrs.StatusOK, lidOfT, getLED())
}

func TestDelayedReplyComesOnTime(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run(`Delay "T" 300ms`)
	r.wantNoReply(lidOfT, getLED())
	r.bench.Advance(299 * time.Millisecond)
	if len(r.host.Inbox()) > 0 {
		t.Error("the reply came early")
	}
	r.run("Wait 0.001")
	if len(r.host.Inbox()) != 1 {
		t.Error("the reply did not come")
	}
}

// lostOf sends Gets to T, and marks each lost one with an x.
func lostOf(t *testing.T, gets int, seed uint64, command string, id attrs.ID) string {
	r := newActiveRig(t, testbench.Options{Seed: seed})
	r.run(command)
	var pattern strings.Builder
	for range gets {
		if _, err := r.host.Request(lidOfT, attrs.NewSMP(attrs.MethodGet, id, 0)); err != nil {
			pattern.WriteByte('x')
		} else {
			pattern.WriteByte('.')
		}
	}
	return pattern.String()
}

func TestErrorRatesAreRepeatable(t *testing.T) {
	const gets, least, most = 400, 70, 130
	for _, command := range []string{`Error "T"[1] 25`, `Error "T" 25`, `Error "T"[0] 25`, `Error "T" 25 17`} {
		first := lostOf(t, gets, 1, command, attrs.IDNodeInfo)
		if lost := strings.Count(first, "x"); lost < least || lost > most {
			t.Errorf("%s: lost %d of %d", command, lost, gets)
		}
		if first != lostOf(t, gets, 1, command, attrs.IDNodeInfo) || first == lostOf(t, gets, 2, command, attrs.IDNodeInfo) {
			t.Errorf("%s: the losses do not follow the seed", command)
		}
	}
	if lostOf(t, 1, 1, `Error "T" 100 NodeInfo`, attrs.IDPortInfo) != "." {
		t.Error("another attribute was lost")
	}
}

// writeFiles returns a new folder that holds these files.
func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		peertest.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestCommandFiles(t *testing.T) {
	t.Chdir(writeFiles(t, map[string]string{
		"good":  "\ufeff# hello\r\n\r\nverbose 1\r\n",
		"bad":   "Help\nUnlink Z\n",
		"self":  "!self\n",
		"outer": "#before\n!inner\n#after\n",
		"inner": "Quit\n#after\n",
	}))
	r := newRig(t, line, testbench.Options{})
	r.wantOutput("!good", "# hello\nsimulator verbose level is 1\n")
	r.wantFailure("!bad", `bad:2: node "Z" not found`)
	r.wantFailure("!self", "nested deeper than 16")
	r.wantFailure("!.", "not a regular file")
	if got := r.run("!outer"); got != "#before\n" {
		t.Errorf("Quit did not end both files: %q", got)
	}
}

func TestCommandFileFromTheCallersFolder(t *testing.T) {
	dir := writeFiles(t, map[string]string{"outer": "MKey B 0x5ec2e7\n!inner\n", "inner": "\nSend A C\n"})
	r := newActiveRig(t, testbench.Options{})
	answer, err := r.bench.Do(t.Context(), "!outer", testbench.CommandOptions{Dir: dir, KeepSteps: true})
	peertest.Must(t, err)
	text, err := json.Marshal(answer)
	peertest.Must(t, err)
	if want := `{"steps":[{"file":"inner","line":2,"command":"send","result":{"from"`; !strings.HasPrefix(string(text), want) {
		t.Errorf("got %s, want %s...", text, want)
	}
	if _, err := r.bench.Do(t.Context(), "!outer", testbench.CommandOptions{Dir: dir, NoFiles: true}); err == nil {
		t.Error("a file was read despite NoFiles")
	}
}

// onWrite is an output that calls a function.
type onWrite func()

func (fn onWrite) Write(text []byte) (int, error) {
	fn()
	return len(text), nil
}

func TestCommandsEndWithTheirCaller(t *testing.T) {
	dir := writeFiles(t, map[string]string{"pull": "# started\nUnlink B\n", "wait": "# started\nWait 3600\n"})
	r := newActiveRig(t, testbench.Options{RealTime: true})

	ctx, cancel := context.WithCancel(t.Context())
	_, err := r.bench.Do(ctx, "!pull", testbench.CommandOptions{Dir: dir, Output: onWrite(cancel)})
	if !errors.Is(err, context.Canceled) || r.port("B", 1).Phys != attrs.LinkUp {
		t.Errorf("a file went on without its caller: %v", err)
	}
	if _, err := r.bench.Do(ctx, "Wait 3600", testbench.CommandOptions{}); !errors.Is(err, context.Canceled) {
		t.Errorf("Wait gave %v", err)
	}
	if _, err := r.bench.Do(t.Context(), "!wait", testbench.CommandOptions{Dir: dir, Output: onWrite(r.bench.Close)}); err == nil {
		t.Error("Wait outlived the bench")
	}
}

func TestMistakesInCommands(t *testing.T) {
	r := newRig(t, line, testbench.Options{})
	r.wantOutput("?", "PerformanceSet")
	for command, cause := range map[string]string{
		"Route 1 2":                      "no LIDs or routes are set yet",
		"Send A C":                       `"C"[1] has no LID yet`,
		"Start":                          "sockets need the RealTime option",
		`Unlink "S"[5]`:                  `"S" has no port 5`,
		`Unlink "S" 2`:                   `unexpected "2"`,
		`Send S`:                         "DLID is missing",
		`Send A 2 vl=1`:                  `unexpected "vl=1"`,
		`MKey A 0xsecret`:                "want a key: a decimal or 0x number of 64 bits",
		`MKey A 1 4`:                     "protection level 4 is out of range",
		`Inject A flow-watchdog`:         "only a switch",
		`Inject S link-integrity`:        "say which port",
		`Inject A mcast-create fe80::1`:  "not a multicast GID",
		`Delay A soon`:                   "not a duration",
		`Mute A[1] on`:                   "leave the port out",
		`Mute A on class=nothing`:        `unknown class "nothing"`,
		`Status A PortInfo 4 class=perf`: `unknown attribute "PortInfo" of class Perf`,
		`Verify routes`:                  `unknown check "routes"`,
		`Verify sl=16`:                   "sl 16 is out of range",
		`X 3`:                            "no client is in slot 3",

		`Describe A "` + strings.Repeat("x", 65) + `"`: "the description has 65 bytes",
		`PerformanceSet S[1] PortCounters.Nothing=1`:   "no counter is named",
	} {
		r.wantFailure(command, cause)
	}
}

func FuzzConsole(f *testing.F) {
	for _, command := range []string{
		`Link "S"[4] "T"[3]`,
		`Clear "S"`,
		`Send "A"[1] 0xc000 pkey=1 qp=2 qkey=3 sl=4 expect=drop`,
		`Route 1 0x100005`,
		`Error "S"[0] 50 17 class=smp`,
		`MKey "B"[1] 1 2 3`,
		`PerformanceSet "S"[1] PortCounters.PortXmitWait=3`,
		`Inject "A" mcast-create ff12::1`,
		`Baselid "S"[0] 9 7`,
		`Status "A" 17 4`,
		`Delay "S" 1s`,
	} {
		f.Add(command, "Verify")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		r := newActiveRig(t, testbench.Options{})
		// A command may ask for days of a cable's flapping.
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		for _, command := range []string{first, second, "Verify"} {
			_, _ = r.bench.Do(ctx, command, testbench.CommandOptions{NoFiles: true})
		}
		_, _ = r.host.Request(lidOfC, attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0))
		r.wantOutput("Dump", "#  dumped ")
	})
}
