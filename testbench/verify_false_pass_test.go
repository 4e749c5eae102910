package testbench_test

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/topo"
)

// These fabrics are wrong in ways that a judge could overlook.

const backToBack = "Hca 1 \"A\"\n[1] \"B\"[1]\nHca 1 \"B\"\n[1] \"A\"[1]\n"

func TestChecksOfPathsNeedRoutes(t *testing.T) {
	r := newRig(t, generated(t, "ring 5", topo.Options{}), testbench.Options{})
	r.wantFindings("Verify credit-loops within=1s", "credit-loops: FAILED", "routes-broken: not every path can be judged")
	r.wantFindings("Verify partitions", "partitions: FAILED", "routes-broken")
}

func TestVerifyFailsIfNothingIsLeftToJudge(t *testing.T) {
	r := newRoutedRig(t, "Switch 2 \"S\"\n[1] \"A\"[1]\nHca 1 \"A\"\n[1] \"S\"[1]\n", testbench.Options{})
	r.run("Unlink A")
	r.wantFindings("Verify", "no link joins any two end ports")
}

func TestVerifyLooksAtTheReceiversVLs(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	const sl0ToVL1 = 0x10
	r.writeTable("T", hw.Table{Kind: hw.SLtoVL, Port: 2, Index: 1}, 0, sl0ToVL1)
	r.run("Verify credit-loops")
	r.run("Send A C expect=arrive")

	config := r.port("C", 1).PortConfig
	config.OperationalVLs = attrs.VLs1
	r.change("C", func(d hw.Device) error { return d.SetPort(1, config) })
	r.wantFindings("Verify credit-loops", `"T"[2] gives SL 0 VL 1, and its link has only 1 in operation`)
	r.wantOutput("Send A C", `dropped at "C"[1]: the SL maps to no operational VL`)
}

func TestVerifyFaultsOfHostsBackToBack(t *testing.T) {
	r := newRoutedRig(t, backToBack, testbench.Options{})
	const sl0ToVL15 = 0xf0
	r.writeTable("B", hw.Table{Kind: hw.SLtoVL, Port: 1}, 0, sl0ToVL15)
	r.wantFindings("Verify credit-loops", `no-vl: "B"[1] to "A"[1] (LID 1)`)
	r.run("Baselid B 1")
	r.wantFindings("Verify unicast", "2 of 2 routes fail", `"A" keeps it for itself`)
}

func TestVerifyWantsASwitchsOwnPortActive(t *testing.T) {
	r := newActiveRig(t, testbench.Options{OmniPath: true})
	r.change("T", func(d hw.Device) error { return d.Control(0, hw.Poll) })
	r.wantFindings("Verify unicast", `"T"[0] cannot send: "T"[0] is Init`)
	r.wantOutput("Send A T", `dropped at "T"[0]: the port is not Active`)
}

func TestVerifyFindsTheLoopOfAGroupWithOneMember(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	r.run("Link S[4] T[3]")
	peertest.Must(r, r.host.BringUp())
	r.setGroup("S", 1, 3, 4)
	r.setGroup("T", 1, 3)
	r.wantFindings("Verify multicast", "copied-twice")
}

// serveSA answers each SA request from the manager's port until the test ends.
func (r rig) serveSA(answer func(request attrs.MAD) (to attrs.LID)) {
	r.host.SetSM(true)
	go func() {
		for {
			select {
			case <-r.Context().Done():
				return
			case m := <-r.host.Inbox():
				if m.Class() == attrs.ClassSubnAdm {
					_ = r.host.Send(answer(m), m) // a lost reply fails the command that waits for it
				}
			}
		}
	}()
}

// Offsets in the SA's MADs.
const (
	pathDLID   = 96
	pathSLID   = 98
	pathSL     = 109
	memberMLID = 92
)

func TestVerifyWantsAPathBetweenHostsThatMayTalk(t *testing.T) {
	const noRecords attrs.Status = 0x0300
	r := newActiveRig(t, testbench.Options{RealTime: true})
	r.serveSA(func(m attrs.MAD) attrs.LID {
		status := attrs.StatusOK
		if lidAt(m, pathSLID) == lidOfB && lidAt(m, pathDLID) == lidOfC {
			status = noRecords
		}
		m.Answer(status)
		return lidOfA
	})
	r.wantFindings("Verify credit-loops", `no-path: "B"[1] to "C"[1] (LID 5): they share a partition`)
	r.setPKeys("B", 1, attrs.LimitedPKey)
	r.setPKeys("C", 1, attrs.LimitedPKey)
	r.wantOutput("Verify credit-loops", "the SA has no path for 1 route")
}

func lidAt(m attrs.MAD, offset int) attrs.LID { return attrs.LID(binary.BigEndian.Uint16(m[offset:])) }

func TestVerifyWantsOneLIDForAGroup(t *testing.T) {
	const lastOfPortGID = 87
	r := newActiveRig(t, testbench.Options{RealTime: true})
	guidOfB := r.port("B", 1).GUID
	r.serveSA(func(m attrs.MAD) attrs.LID {
		member, mlid := lidOfC, attrs.FirstMulticastLID+1
		if m[lastOfPortGID] == byte(guidOfB) {
			member, mlid = lidOfB, attrs.FirstMulticastLID
		}
		binary.BigEndian.PutUint16(m[memberMLID:], uint16(mlid))
		m.Answer(attrs.StatusOK)
		return member
	})
	r.run("Join B ff12::1")
	r.run("Join C ff12::1")
	r.wantFindings("Verify multicast", `from "B"[1] to "C"[1]: both have joined ff12::1, and "C"[1] was given LID 0xc001`)
}

// twinWith returns a copy of a fabric whose file has been edited.
func (r rig) twinWith(pattern, replacement string) rig {
	r.Helper()
	_, text := r.save("")
	text, _, _ = strings.Cut(text, " crc32=")
	edited := regexp.MustCompile(pattern).ReplaceAllString(text, replacement)
	if edited == text {
		r.Fatalf("%s is not in:\n%s", pattern, text)
	}
	return newRig(r.T, edited, testbench.Options{Log: slog.New(slog.DiscardHandler)})
}

func TestVerifyDoesNotGuessWhatAFileLacks(t *testing.T) {
	r := newActiveRig(t, testbench.Options{})
	for kind, check := range map[string]string{
		"Linear":    "unicast",
		"SLtoVL":    "credit-loops",
		"Multicast": "multicast",
		"PKeys":     "partitions",
	} {
		withGap := r.twinWith(`(table `+kind+` \S+ \S+)`, "$1 unknown=0-0")
		withGap.wantFindings("Verify "+check, "table-unknown: the file lacks a ", `table of "S"`)

		twin := r.twinWith(`table `+kind+` .*\n`, "")
		twin.wantFindings("Verify "+check, "table-unknown")
		peertest.Must(t, twin.host.BringUp())
		twin.run("Verify")
	}
	r.twinWith(`(table Linear \S+ \S+)`, "$1 unknown=64-49151").run("Verify")
}

func TestVerifySaysWhereItsKnowledgeEnds(t *testing.T) {
	twin := newActiveRig(t, testbench.Options{}).twinWith(`port 4 `, "port 4 peer-unknown ")
	twin.wantOutput("Verify", `unknown, and not judged: what is behind "S"[4]`)
	twin.run("Link S[4] T[3]")
	if out := twin.jsonOf("Verify lids"); strings.Contains(out, "open_ends") {
		t.Error(out)
	}
}

func TestPacketMustArriveWhereItWasSent(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.setRoute("T", lidOfC, 0)
		r.wantFailure("Send A C expect=arrive", `dropped at "T"[0]: the port does not have that LID`)
		r.run(fmt.Sprint("Baselid C ", lidOfB))
		r.wantFailure("Send A C expect=arrive", `want the packet at "C"[1], not at "B"[1]`)
		r.wantFailure("Route A C", `the route ends at "B"[1]`)
	})
}
