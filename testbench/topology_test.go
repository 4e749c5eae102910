package testbench_test

import (
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/testbench"
)

// load returns a bench, and the warnings that loading gave.
func load(t testing.TB, text string) (*testbench.Bench, string) {
	t.Helper()
	var log strings.Builder
	b, err := testbench.New(text, testbench.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(b.Close)
	return b, log.String()
}

func run(t testing.TB, b *testbench.Bench, command string) string {
	t.Helper()
	var out strings.Builder
	if err := b.Run(command, &out); err != nil {
		t.Fatalf("%s: %v", command, err)
	}
	return out.String()
}

// outline gives each node as "id guid description", and each port that is up or has a LID.
func outline(t testing.TB, b *testbench.Bench) string {
	var out strings.Builder
	for _, id := range b.Nodes() {
		_ = b.Inspect(id, func(d hw.Device) {
			info := d.Info()
			node, _ := d.Node()
			fmt.Fprintf(&out, "%s %x/%x %x:%x %q", id, uint64(node.GUID), uint64(node.SystemImageGUID), info.VendorID, info.DeviceID, node.Description)
			for n := range info.Ports() {
				if p, _ := d.Port(n); p.WidthActive != 0 {
					fmt.Fprintf(&out, " [%d] %x lid %d/%d %v%v", n, uint64(p.GUID), p.LID, p.LMC, p.WidthActive, p.SpeedActive)
				}
			}
			out.WriteString("\n")
		})
	}
	return out.String() + strings.Join(regexp.MustCompile(`\[\d+\]\t".*\]`).FindAllString(run(t, b, "Dump"), -1), " ")
}

const cleanDump = `vendid=0x2c9
devid=0xcb20
sysimgguid=0xa3
switchguid=0xa0(a1)	# Spine 1
Switch	3 "S-a0"		# "Top # of "rack" lid 9" enhanced port 0 lid 7 lmc 1
[1][ext 4]	"H-b0"[2](b7) 		# "w=1 lid 5 1xSDR" lid 3 4xEDR s=4 w=2 v=4 e=2

caguid=0xb0
Ca	2 "H-b0"		# ""
[2](b7) 	"S-a0"[1][ext 4]		# lid 3 lmc 2 "Top" lid 7 4xEDR
`

func TestDumpAsPeopleSaveIt(t *testing.T) {
	const want = `S-a0 a0/a3 2c9:cb20 "Top # of \"rack\" lid 9" [0] a1 lid 7/1 4xEDR [1] 0 lid 0/0 4xEDR
H-b0 b0/b0 0:cb20 "" [2] b7 lid 3/2 4xEDR
[0]	"Sma Port"[0] [1]	"H-b0"[2] [2]	"S-a0"[1]`
	wide := "\xff\xfe"
	for _, unit := range utf16.Encode([]rune(cleanDump)) {
		wide += string([]byte{byte(unit), byte(unit >> 8)})
	}
	for name, text := range map[string]string{
		"clean":            cleanDump,
		"CRLF":             strings.ReplaceAll(cleanDump, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(cleanDump, "\n", "\r"),
		"BOM":              "\ufeff" + cleanDump,
		"UTF-16":           wide,
		"no last newline":  strings.TrimSpace(cleanDump),
		"no blank lines":   strings.ReplaceAll(cleanDump, "\n\n", "\n"),
		"more blank lines": strings.ReplaceAll(cleanDump, "\n", "\n \n"),
		"indented":         strings.ReplaceAll(cleanDump, "\n", "\n\u00a0 \t"),
		"titles":           "Switch fabric of lab 3\n=====\nDo not edit\n[root@host ~]# ibnetdiscover\nChassis 1 (guid 0x1)\nHostname: x\n" + cleanDump,
		"other case":       strings.NewReplacer("Switch", "SWITCH", "Ca", "hca", "vendid=0x2c9", "VendID = 0X2C9", "4xEDR", "4XEdr", "lid 3", "LID 3").Replace(cleanDump),
	} {
		if b, warnings := load(t, text); outline(t, b) != want || warnings != "" {
			t.Errorf("%s: got\n%s\n%s", name, outline(t, b), warnings)
		}
	}
}

func TestHandWrittenGrammar(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("leaf", []byte("Switch 3 \"S\" # the leaf base port 0 lid 4\n[1] \"H\"\n@[2] \"up\"\n@[3] \"spare\"\nHca 2 \"H\"\n[1] \"S\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	b, warnings := load(t, `
pdebug=0
speed=3
module="a"
include "leaf"
module="b"
hcaguids=0x500
caguid+0x10
width=1
extspeed=1
include "leaf"
do Link "@up" "a@up"
module=""
width=3
Rt 1 "R"
[1] "a@spare" w=2 s=1
`)
	const want = `a#S 200000/200000 0:0 "the leaf" [0] 200000 lid 4/0 4xDDR [1] 0 lid 0/0 4xDDR [2] 0 lid 0/0 1xDDR [3] 0 lid 0/0 4xSDR
a#H 100000/100000 0:0 "a#H" [1] 100001 lid 0/0 4xDDR
b#S 200001/200001 0:0 "the leaf" [0] 200001 lid 4/0 1xFDR [1] 0 lid 0/0 1xFDR [2] 0 lid 0/0 1xDDR
b#H 510/510 0:0 "b#H" [1] 511 lid 0/0 1xFDR
R 300000/300000 0:0 "R" [1] 300001 lid 0/0 4xSDR
`
	if got := outline(t, b); !strings.HasPrefix(got, want) || warnings != "" {
		t.Errorf("got\n%s\nwant\n%s%s", got, want, warnings)
	}
}

func TestWarnings(t *testing.T) {
	const pair = "Hca 1 \"A\"\n[1] \"B\"[1] %s\nHca 1 \"B\"\n%s\n"
	for text, want := range map[string]string{
		fmt.Sprintf(pair, "", ""):                     "topology:2: .*does not list its cable",
		fmt.Sprintf(pair, "w=1", `[1] "A" w=2`):       "topology:2: .*share no enabled width",
		fmt.Sprintf(pair, "# lid 1 4xGDR", `[1] "A"`): "topology:2: .*4xGDR.* is not taken",
		fmt.Sprintf(pair, "", "[1] \"A\"\nsped=4"):    "topology:5: unknown setting",
		"Switch 1 \"A\"\nSwitch 1 \"B\"\n":            "topology:2: nothing joins",
	} {
		if _, warnings := load(t, text); !regexp.MustCompile(want).MatchString(warnings) {
			t.Errorf("%q: warned %q, want %q", text, warnings, want)
		}
	}
}

func TestBrokenTopologies(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("loop", []byte("# itself\ninclude \"loop\"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	var tooMany strings.Builder
	for i := range testbench.MaxPorts/254 + 1 {
		fmt.Fprintf(&tooMany, "Switch 254 \"%d\"\n", i)
	}
	const a, b = "Hca 2 \"A\"\n", "Hca 2 \"B\"\n"
	for _, tt := range [][2]string{
		{"", "topology:1: no node found"},
		{`Switch 300 "S"`, "topology:1: the number of ports 300 is out of range"},
		{a + `[3] "A"[1]`, `topology:2: port 3 is out of range: "A" has ports 1 to 2`},
		{a + "[1] \"B\"[3]\n" + b, `topology:2: port 3 is out of range: "B"`},
		{a + `[1] "Z"`, `topology:2: unknown peer "Z"`},
		{b + a + "[1] \"B\"[1]\n[1] \"B\"[2]", `topology:4: port "A"[1] is cabled twice`},
		{b + a + "[1] \"B\"[1]\n[2] \"B\"[1]", `topology:4: port "B"[1] is cabled twice`},
		{a + `[1] "A"[1]`, `topology:2: port "A"[1] is cabled to itself`},
		{a + a, `topology:2: node "A" is already defined at topology:1`},
		{a + "caguid=0x100000\n" + b, "topology:3: GUID 0x0000000000100000 already belongs"},
		{"caguid=0002903\n" + a, "topology:1: GUID \"0002903\" could be octal"},
		{a + `Swtich 2 "S"`, `topology:2: unknown node type "swtich"`},
		{a + "Hca 2 “B”", "topology:2: want a name in straight double quotes"},
		{a + "vendid=1\n[1] \"A\"[2]", "topology:3: this port line follows no"},
		{a + `[1] "A"[2] w=32`, "topology:2: width mask 32 is out of range"},
		{a + `[1] "A"[2] 4xGDR`, `topology:2: unexpected "4xGDR"`},
		{`Hca 1 "a@b"`, "topology:1: the name \"a@b\" may not hold"},
		{`include "loop"`, `loop:2: include loop`},
		{`include "/dev/zero"`, `topology:1: cannot include "/dev/zero": not a regular file`},
		{a + `do Unlink "Z"`, `topology:2: node "Z" not found`},
		{a + strings.Repeat("#", 5000), "topology:2: the line is longer than 4096 bytes"},
		{tooMany.String(), "topology:4129: the topology has more than"},
	} {
		if _, err := testbench.New(tt[0], testbench.Options{}); err == nil || !strings.HasPrefix(err.Error(), tt[1]) {
			t.Errorf("%.60q: got %v, want %s", tt[0], err, tt[1])
		}
	}
}

func FuzzTopology(f *testing.F) {
	f.Add(cleanDump)
	f.Add("module=\"m\"\nSwitch 2 \"S\" # x lid 1\n@[1] \"a\" w=3\n[2] \"@a\"\ndo Clear \"S\"\n")
	where := regexp.MustCompile(`^topology:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		if lower := strings.ToLower(text); strings.Contains(lower, "include") || strings.Contains(lower, "!") {
			t.Skip("it would read this machine's files")
		}
		b, err := testbench.New(text, testbench.Options{Log: slog.New(slog.DiscardHandler)})
		if err == nil {
			run(t, b, "Dump")
			b.Close()
		} else if !where.MatchString(err.Error()) {
			t.Errorf("no position in %q", err)
		}
	})
}
