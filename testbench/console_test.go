package testbench_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
)

// The LIDs are A 1, S 2, B 3, T 4, C 5.
const small = `
Hca 1 "A"
[1] "S"[1]
Switch 4 "S"
[1] "A"[1]
[2] "B"[1]
[3] "T"[1]
Hca 1 "B"
[1] "S"[2]
Switch 3 "T"
[1] "S"[3]
[2] "C"[1]
Hca 1 "C"
[1] "T"[2]
`

func activeBench(t testing.TB, options testbench.Options) (*testbench.Bench, *testbench.Host) {
	t.Helper()
	b, err := testbench.New(small, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	h, err := b.Attach("")
	if err == nil {
		err = h.BringUp()
	}
	if err != nil {
		t.Fatal(err)
	}
	return b, h
}

// script runs lines in pairs: a command, and a part of what it prints or, after
// "error: ", of how it fails.
func script(t *testing.T, b *testbench.Bench, lines ...string) {
	t.Helper()
	for i := 0; i < len(lines); i += 2 {
		var out strings.Builder
		if err := b.Run(lines[i], &out); err != nil {
			out.WriteString("error: " + err.Error())
		}
		if got, want := out.String(), lines[i+1]; !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", lines[i], got, want)
		}
	}
}

func setTable(t *testing.T, h *testbench.Host, to attrs.LID, id attrs.ID, data string) {
	t.Helper()
	m := attrs.NewSMP(attrs.MethodSet, id, 0)
	copy(m.Data(), data)
	if reply, err := h.Request(to, m); err != nil || reply.Status() != 0 {
		t.Fatal(reply, err)
	}
}

func TestCables(t *testing.T) {
	b, _ := activeBench(t, testbench.Options{})
	script(t, b,
		`route 1 5`, "From node \"A\" port 1 lid 1\n[1] -> \"S\"[1]\n[3] -> \"T\"[1]\n[2] -> \"C\"[1]\nTo node \"C\" port 1 lid 5\n",
		`Route 5 2`, `To node "S" port 0 lid 2`,
		`Route 1 9`, "error: no port has LID 9",
		`Dump "B"`, "Ca 1 \"B\"\tnodeguid 100002\tsysimgguid 100002\n100003\t[1]\t\"S\"[2]\t lid 3 lmc 0 smlid 1  4x  2.5G Active/LinkUp\n",
		`Dump "S"`, "Forwarding table 0-5: [0]FF [1]1 [2]0 [3]2 [4]3 [5]3\n",
		`UNLINK "S"[3]`, "",
		`Unlink "S"[3]`, `error: "S"[3] is not linked`,
		`Route 1 5`, `error: the route leaves by "S"[3], which is Down`,
		`Send "A"[1] 5`, `dropped at "S"[3]: the link is down`,
		`ReLink "T"`, "",
		`ReLink "T"`, "error: no cable was pulled",
		`Send A 5`, `dropped at "S"[3]: the port is not Active`,
		`Link "S"[4] "T"[1]`, `error: "T"[1] is already connected`,
		`Link "S"[4] "S"[4]`, `error: "S"[4] cannot take`,
		`Link "S"[4] "T"[3]`, "",
		`Dump T`, "[3]\t\"S\"[4]\t  4x  2.5G Init/LinkUp",
		`Baselid "B"[1] 16 2`, "",
		`Send A 3`, `dropped at "B"[1]: the port does not have that LID`,
		`Dump B`, "lid 16 lmc 2",
		`Clear "B"`, "",
		`Dump B`, "lid 0 lmc 0 smlid 0  4x  2.5G Down/Polling",
		`Guid "S" 0x77`, "",
		`Dump S`, "nodeguid 77\t",
	)
}

func TestForwardingByTheTables(t *testing.T) {
	b, h := activeBench(t, testbench.Options{})
	setTable(t, h, 2, attrs.IDMulticastForwardingTable, "\x00\x0e")
	setTable(t, h, 4, attrs.IDMulticastForwardingTable, "\x00\x06")
	script(t, b,
		"Send A 5", `arrived at "C"[1]`,
		"Send A 6", `dropped at "S"[1]: the forwarding table has no route`,
		"Send A 0xc000", "arrived at \"B\"[1]\narrived at \"C\"[1]\n",
		"Send A 0xc001", "no route",
		"Send A 5 qp=7 qkey=1", "arrived",
		"Send A 5 qkey=1", `dropped at "C"[1]: bad Q_Key`,
	)
	setTable(t, h, 4, attrs.IDLinearForwardingTable, "\xff\x01\x01\x01\x00\x01")
	script(t, b, "Send A 5", "the forwarding tables loop", "Route 1 5", `error: the route loops back to "S"`)
}

func TestFaults(t *testing.T) {
	b, h := activeBench(t, testbench.Options{})
	led := func(method attrs.Method, to attrs.LID) (attrs.MAD, error) {
		m := attrs.NewSMP(method, attrs.IDLedInfo, 0)
		m.Data()[0] = 0x80
		return h.Request(to, m)
	}
	script(t, b, `Status "T" LedInfo 0x1c`, "")
	if reply, err := led(attrs.MethodSet, 4); err != nil || reply.Status() != attrs.StatusInvalidField {
		t.Error("not refused:", reply, err)
	}
	script(t, b, `Status "T" 0x31 0`, "", `Mute "T" on`, "", "Inject T[1] link-integrity", "")
	if _, err := led(attrs.MethodGet, 4); !errors.Is(err, testbench.ErrNoReply) || len(h.Inbox()) > 0 {
		t.Error("a muted agent spoke")
	}
	if _, err := led(attrs.MethodGet, 5); err != nil {
		t.Error("a muted switch stopped forwarding:", err)
	}
	script(t, b, `Mute "T" off`, "", `Delay "T" 300ms`, "")
	_, _ = led(attrs.MethodGet, 4)
	if b.Advance(299 * time.Millisecond); len(h.Inbox()) > 0 {
		t.Error("the reply came early")
	}
	if script(t, b, "Wait 0.001", ""); len(h.Inbox()) != 1 || (<-h.Inbox()).Data()[0] != 0 {
		t.Error("the reply did not come, or the refused Set had applied")
	}
}

func TestErrorRatesAreRepeatable(t *testing.T) {
	losses := func(seed uint64, command string, id attrs.ID) (pattern string) {
		b, h := activeBench(t, testbench.Options{Seed: seed})
		run(t, b, command)
		for range 400 {
			if _, err := h.Request(4, attrs.NewSMP(attrs.MethodGet, id, 0)); err != nil {
				pattern += "x"
			} else {
				pattern += "."
			}
		}
		return pattern
	}
	for _, command := range []string{`Error "T"[1] 25`, `Error "T" 25`, `Error "T"[0] 25`, `Error "T" 25 17`} {
		first := losses(1, command, attrs.IDNodeInfo)
		if n := strings.Count(first, "x"); n < 70 || n > 130 || first != losses(1, command, attrs.IDNodeInfo) || first == losses(2, command, attrs.IDNodeInfo) {
			t.Errorf("%s: lost %d of 400, or not by the seed", command, n)
		}
	}
	if strings.Contains(losses(1, `Error "T" 100 NodeInfo`, attrs.IDPortInfo), "x") {
		t.Error("another attribute was lost")
	}
}

func TestCommandFilesAndMistakes(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"good": "\ufeff# hello\r\n\r\nverbose 1\r\n", "bad": "Help\nUnlink Z\n", "self": "!self\n"} {
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	b, _ := load(t, small)
	script(t, b,
		"!good", "# hello\nsimulator verbose level is 1\n",
		"!bad", `error: bad:2: node "Z" not found`,
		"!self", "nested deeper than 16",
		"?", "PerformanceSet",
		"Route 1 2", "error: no LIDs or routes are set yet",
		"Start", "error: sockets need the RealTime option",
		`Unlink "S"[5]`, `error: "S" has no port 5`,
		`Unlink "S" 2`, `error: unexpected "2"`,
		`Send S`, "error: DLID is missing",
		`Send A 2 vl=1`, `error: unexpected "vl=1"`,
		`MKey A 0xsecret`, "error: want a key: a decimal or 0x number of 64 bits",
		`MKey A 1 4`, "error: protection level 4 is out of range",
		`Inject A flow-watchdog`, "error: only a switch",
		`Inject S link-integrity`, "error: say which port",
		`Inject A mcast-create fe80::1`, "not a multicast GID",
		`Describe A "`+strings.Repeat("x", 65)+`"`, "error: the description has 65 bytes",
		`PerformanceSet S[1] PortCounters.Nothing=1`, "error: no counter is named",
		`Delay A soon`, "not a duration",
		`X 3`, "error: no client is in slot 3",
	)
}

func FuzzConsole(f *testing.F) {
	for _, line := range []string{
		`Link "S"[4] "T"[3]`, `Clear "S"`, `Send "A"[1] 0xc000 pkey=1 qp=2 qkey=3 sl=4`, `Route 1 5`, `Error "S"[0] 50 17`, `MKey "B"[1] 1 2 3`,
		`PerformanceSet "S"[1] PortCounters.PortXmitWait=3`, `Inject "A" mcast-create ff12::1`, `Baselid "S"[0] 9 7`, `Status "A" 17 4`, `Delay "S" 1s`,
	} {
		f.Add(line, "Dump")
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		if strings.Contains(first+second, "!") {
			t.Skip("it would read this machine's files")
		}
		b, h := activeBench(t, testbench.Options{})
		_, _ = b.Run(first, nil), b.Run(second, nil)
		_, _ = h.Request(5, attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0))
		if dump := run(t, b, "Dump"); !strings.HasSuffix(dump, "dumped 5 nodes\n") {
			t.Error(dump)
		}
	})
}
