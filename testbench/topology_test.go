package testbench_test

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/topo"
)

// loadWithWarnings returns a bench, and the warnings that loading gave.
func loadWithWarnings(t *testing.T, text string) (rig, string) {
	t.Helper()
	var log strings.Builder
	r := newRig(t, text, testbench.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	return r, log.String()
}

var peerInDump = regexp.MustCompile(`\[[1-9]\d*\]\t".*\]`)

// outline gives a line to each node, with its GUIDs, IDs and description and
// each port that is up. The last line has the cables.
func (r rig) outline() string {
	var out strings.Builder
	for _, id := range r.bench.Nodes() {
		peertest.Must(r, r.bench.Inspect(id, func(d hw.Device) { out.WriteString(id + outlineNode(d)) }))
	}
	return out.String() + strings.Join(peerInDump.FindAllString(r.run("Dump"), -1), " ")
}

func outlineNode(d hw.Device) string {
	info := d.Info()
	node, _ := d.Node()
	text := fmt.Sprintf(" %x/%x %x:%x %q", uint64(node.GUID), uint64(node.SystemImageGUID), info.VendorID, info.DeviceID, node.Description)
	for n := range info.Ports() {
		p, _ := d.Port(n)
		if p.WidthActive != 0 {
			text += fmt.Sprintf(" [%d] %x lid %d/%d %v%v", n, uint64(p.GUID), p.LID, p.LMC, p.WidthActive, p.SpeedActive)
		}
	}
	return text + "\n"
}

func converted(t *testing.T, text string) string {
	t.Helper()
	var out strings.Builder
	_, err := topo.Convert(&out, "topology", strings.NewReader(text), topo.ConvertOptions{})
	peertest.Must(t, err)
	return out.String()
}

// wantOutline checks a file, and what Convert makes of it.
func wantOutline(t *testing.T, text, want string) {
	t.Helper()
	for _, form := range []string{text, converted(t, text)} {
		r, warnings := loadWithWarnings(t, form)
		if got := r.outline(); got != want || warnings != "" {
			t.Errorf("got\n%s\nwant\n%s\n%sfrom\n%s", got, want, warnings, form)
		}
	}
}

func asUTF16(text string) string {
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	return string(wide)
}

// asPeopleSaveIt returns forms of a file that must all mean the same.
func asPeopleSaveIt(clean string) map[string]string {
	return map[string]string{
		"clean":            clean,
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"BOM":              "\ufeff" + clean,
		"UTF-16":           asUTF16(clean),
		"no last newline":  strings.TrimSpace(clean),
		"no blank lines":   strings.ReplaceAll(clean, "\n\n", "\n"),
		"more blank lines": strings.ReplaceAll(clean, "\n", "\n \n"),
		"indented":         strings.ReplaceAll(clean, "\n", "\n\u00a0 \t"),
		"no-break spaces":  strings.NewReplacer("enhanced ", "enhanced\u00a0", "    ", "\u00a0   ", " Ports", "\u00a0Ports", "' - '", "'\u00a0-\u00a0'", "[  ]", "[\u00a0\u00a0]").Replace(clean),
		"colors":           "\x1b[01;31m" + strings.ReplaceAll(clean, "\n", "\x1b[m\x1b[K\n\x1b[01;31m"),
		"titles":           "Switch fabric of lab 3\n=====\nDo not edit\nChassis 1 (guid 0x1)\nHostname: x\n" + clean,
		"bash":             "[root@host ~]# ibnetdiscover --node-name-map \"my map\"\n" + clean + "[root@host ~]# \n",
		"sudo":             "ca@host:~$ sudo ibnetdiscover\n[sudo] password for ca:\n" + clean + "ca@host:~$ exit\nlogout\n",
		"SUSE":             "switch01:~ # ibnetdiscover\n" + clean + "switch01:~ # ",
		"conda and zsh":    "(base) [do@login1 ib]$ ibnetdiscover\n" + clean + "rt@mac ~ % echo \"done\"\n$ \n",
		"warnings":         strings.ReplaceAll(clean, "\n", "\nsrc/query_smp.c:197; umad (DR path 0,1 Attr 0x11:0) bad status 110\n"),
	}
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
[1]	"H-b0"[2] [2]	"S-a0"[1]`
	forms := asPeopleSaveIt(cleanDump)
	otherCase := strings.NewReplacer("Switch", "SWITCH", "Ca", "hca", "vendid=0x2c9", "VendID = 0X2C9", "4xEDR", "4XEdr", "lid 3", "LID 3")
	forms["other case"] = otherCase.Replace(cleanDump)
	for name, text := range forms {
		t.Run(name, func(t *testing.T) { wantOutline(t, text, want) })
	}
}

func TestRateWithoutAComment(t *testing.T) {
	wantOutline(t, "Hca 1 \"A\"\n[1] \"B\"[1] 4xDDR\nHca 1 \"B\"\n[1] \"A\"[1]\t12xedr# remark\n",
		`A 100000/100000 0:0 "A" [1] 100001 lid 0/0 4xDDR
B 100002/100002 0:0 "B" [1] 100003 lid 0/0 4xDDR
[1]	"B"[1] [1]	"A"[1]`)
}

func TestPortLabels(t *testing.T) {
	const file = "Switch 4 \"S\"\n[3]%[1]s \"H\"[1]%[2]s\nHca 1 \"H\"\n[1]%[2]s \"S\"[3]%[1]s\n"
	for _, test := range []struct {
		onSwitch, onHost string
		want             string // as Convert prints the cable
	}{
		{onSwitch: "(3)", onHost: "(1)(b01)", want: `[3](3)	"H"[1](1)(b01)`},
		{onSwitch: "(3)", onHost: "(1)", want: `[3](3)	"H"[1](1)(100001)`},
		{onSwitch: "(1/2/1)", onHost: "(B1D0F0)(2c90300000b01)", want: `[3](1/2/1)	"H"[1](B1D0F0)(2c90300000b01)`},
		{onSwitch: " (sw2p1)", onHost: "(2c90300000b01) (ibB1s0)", want: `[3](sw2p1)	"H"[1](ibB1s0)(2c90300000b01)`},
		// The styles that ibdiagnet 2.26 explains at the top of its file, and an adapter's.
		{onSwitch: "(1/1/1/1)", onHost: "(B94D0F1/1/1)(b01)", want: `[3](1/1/1/1)	"H"[1](B94D0F1/1/1)(b01)`},
		{onSwitch: "(swB17p2pl1)", onHost: "(1)(b01)", want: `[3](swB17p2pl1)	"H"[1](1)(b01)`},
		{onSwitch: "(FNMA1P147)", onHost: "(1)(b01)", want: `[3](FNMA1P147)	"H"[1](1)(b01)`},
		{onSwitch: "(FNM1)", onHost: "(1/1)", want: `[3](FNM1)	"H"[1](1/1)(100001)`},
		{onSwitch: "[ext 17]", onHost: "(b01)", want: `[3](17)	"H"[1](b01)`},
		{onSwitch: "(N/A)", onHost: "()(b01)", want: `[3]	"H"[1](b01)`},
		{onSwitch: "(200000)", onHost: "(1)", want: `[3]	"H"[1](1)`},
	} {
		peertest.WantText(t, converted(t, fmt.Sprintf(file, test.onSwitch, test.onHost)), "\n"+test.want+"\t")
	}
}

func TestHandWrittenGrammar(t *testing.T) {
	t.Chdir(writeFiles(t, map[string]string{"leaf": `
Switch 3 "S" # the leaf base port 0 lid 4
[1] "H"
@[2] "up"
@[3] "spare"
Hca 2 "H"
[1] "S"
`}))
	wantOutline(t, `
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
`, `a#S 200000/200000 0:0 "the leaf" [0] 200000 lid 4/0 4xDDR [1] 0 lid 0/0 4xDDR [2] 0 lid 0/0 1xDDR [3] 0 lid 0/0 4xSDR
a#H 100000/100000 0:0 "a#H" [1] 100001 lid 0/0 4xDDR
b#S 200001/200001 0:0 "the leaf" [0] 200001 lid 4/0 1xFDR [1] 0 lid 0/0 1xFDR [2] 0 lid 0/0 1xDDR
b#H 510/510 0:0 "b#H" [1] 511 lid 0/0 1xFDR
R 300000/300000 0:0 "R" [1] 300001 lid 0/0 4xSDR
[1]	"a#H"[1] [2]	"b#S"[2] [3]	"R"[1] [1]	"a#S"[1] [1]	"b#H"[1] [2]	"a#S"[2] [1]	"b#S"[1] [1]	"a#S"[3]`)
}

const mixedHardware = `
mtu=1024
vls=2
partitioncap=16
enforcementcap=0
guidcap=4
linearcap=1024
mcastcap=64
without=led, SL-Mapping
device="mlx5_0"
Switch 2 "old"
[1] "H"[1] # "H" lid 1 4xSDR s=1 w=2 v=1
[2] "new"[1]
Hca 1 "H"
[1] "old"[1] v=4

MTU = default
vls=default
partitioncap=default
enforcementcap=default
guidcap=default
linearcap=default
mcastcap=default
without=default
device=""
Switch 2 "new"
[1] "old"[2]
`

func (r rig) info(node string) (info hw.Info) {
	r.Helper()
	peertest.Must(r, r.bench.Inspect(node, func(d hw.Device) { info = d.Info() }))
	return info
}

func TestHardwareLines(t *testing.T) {
	for _, text := range []string{mixedHardware, converted(t, mixedHardware)} {
		r := newRig(t, text, testbench.Options{})
		old := r.info("old")
		sizes := fmt.Sprint(old.PartitionCap, old.PartitionEnforcementCap, old.GUIDCap, old.LinearCap, old.MulticastCap)
		if sizes != "16 0 4 1024 64" || old.Features&(hw.LED|hw.SLMapping|hw.EnforceInbound) != 0 || !old.Has(hw.FEC) {
			t.Errorf("the old switch is %+v", old)
		}
		if got, want := r.info("new"), newRig(t, `Switch 2 "new"`, testbench.Options{}).info("new"); got != want {
			t.Errorf("after the defaults a switch is %+v, want %+v", got, want)
		}
		for _, want := range []struct {
			node string
			port attrs.PortNum
			mtu  attrs.MTU
			vls  attrs.VLs
		}{
			{node: "old", port: 1, mtu: attrs.MTU1024, vls: attrs.VLs1},
			{node: "old", port: 2, mtu: attrs.MTU1024, vls: attrs.VLs2},
			{node: "H", port: 1, mtu: attrs.MTU1024, vls: attrs.VLs8},
			{node: "new", port: 1, mtu: attrs.MTU4096, vls: attrs.VLs8},
		} {
			if p := r.port(want.node, want.port); p.MTUCap != want.mtu || p.VLCap != want.vls {
				t.Errorf("got MTU %v and %v, want %+v", p.MTUCap, p.VLCap, want)
			}
		}
	}
	peertest.WantText(t, converted(t, mixedHardware), "device=\"mlx5_0\"\n", "device=\"\"\n")
}

func TestWarnings(t *testing.T) {
	const pair = "Hca 1 \"A\"\n[1] \"B\"[1] %s\nHca 1 \"B\"\n%s\n"
	for text, want := range map[string]string{
		fmt.Sprintf(pair, "", ""):                           "topology:2: .*does not list its cable",
		fmt.Sprintf(pair, "w=1", `[1] "A" w=2`):             "topology:2: .*share no enabled width",
		fmt.Sprintf(pair, "# lid 1 4xGDR", `[1] "A"`):       "topology:2: .*4xGDR.* is not taken",
		fmt.Sprintf(pair, "v=9", `[1] "A"`):                 "topology:2: v= 9 is out of range",
		fmt.Sprintf(pair, "", "[1] \"A\"\nsped=4"):          "topology:5: unknown setting",
		fmt.Sprintf(pair, "", "[1] \"A\"\nmtu 1024"):        "topology:5: mtu needs an =",
		fmt.Sprintf("Speed: 7\n"+pair, "", `[1] "A"`):       "topology:1: speed needs an =",
		fmt.Sprintf(pair, "# 4x EDR", `[1] "A"`):            "topology:2: .*EDR.* is not taken",
		"Switch 1 \"A\"\nSwitch 1 \"B\"\n":                  "topology:2: nothing joins",
		strings.Replace(lstListing, "SPD=100", "SPD=??", 1): "topology:2: this link's width or speed is not given",
		"Switch 1 \"A\"\nCA 2 1 0x1 4x\n":                   "topology:2: lines of another tool's listing are ignored",
	} {
		if _, warnings := loadWithWarnings(t, text); !regexp.MustCompile(want).MatchString(warnings) {
			t.Errorf("%q: warned %q, want %q", text, warnings, want)
		}
	}
}

// wantRefusals checks that each text is refused with an error that starts so.
func wantRefusals(t *testing.T, refusals map[string]string) {
	t.Helper()
	for text, want := range refusals {
		if _, err := testbench.New(text, testbench.Options{}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %s", text, err, want)
		}
	}
}

func TestBrokenTopologies(t *testing.T) {
	t.Chdir(writeFiles(t, map[string]string{"loop": "# itself\ninclude \"loop\"\n", "saved": "smad-fabric 1\n"}))
	var tooMany strings.Builder
	for i := range testbench.MaxPorts/hw.MaxPorts + 1 {
		fmt.Fprintf(&tooMany, "Switch %d \"%d\"\n", hw.MaxPorts, i)
	}
	const a, b = "Hca 2 \"A\"\n", "Hca 2 \"B\"\n"
	wantRefusals(t, map[string]string{
		"":                                   "topology:1: no node found",
		`Switch 300 "S"`:                     "topology:1: the number of ports 300 is out of range",
		a + `[3] "A"[1]`:                     `topology:2: port 3 is out of range: "A" has ports 1 to 2`,
		a + "[1] \"B\"[3]\n" + b:             `topology:2: port 3 is out of range: "B"`,
		a + `[1] "Z"`:                        `topology:2: unknown peer "Z"`,
		b + a + "[1] \"B\"[1]\n[1] \"B\"[2]": `topology:4: port "A"[1] is cabled twice`,
		b + a + "[1] \"B\"[1]\n[2] \"B\"[1]": `topology:4: port "B"[1] is cabled twice`,
		a + `[1] "A"[1]`:                     `topology:2: port "A"[1] is cabled to itself`,
		a + a:                                `topology:2: node "A" is already defined at topology:1`,
		a + "caguid=0x100000\n" + b:          "topology:3: GUID 0x0000000000100000 already belongs",
		"caguid=0002903\n" + a:               "topology:1: GUID \"0002903\" could be octal",
		a + `Swtich 2 "S"`:                   `topology:2: unknown node type "swtich"`,
		a + "Hca 2 “B”":                      "topology:2: want a name in straight double quotes",
		a + "vendid=1\n[1] \"A\"[2]":         "topology:3: this port line follows no",
		a + `[1] "A"[2] w=32`:                "topology:2: width mask 32 is out of range",
		a + `[1] "A"[2] 4xGDR`:               `topology:2: unexpected "4xGDR"`,
		a + `[l] "A"[2]`:                     `topology:2: port "l]" is not a decimal`,
		a + `[1 "A"[2]`:                      "topology:2: a closing bracket is missing",
		a + `[1](2c9030000001g) "A"[2]`:      `topology:2: port GUID "2c9030000001g" is not a hexadecimal`,
		a + `[1](b01 "A"[2](b02)`:            "topology:2: a closing ) is missing",
		`Hca 1 "a@b"`:                        "topology:1: the name \"a@b\" may not hold",
		"mtu=1500":                           "topology:1: want an MTU of 256",
		`include "saved"`:                    "saved:1: this is a saved fabric",
		"vls=3":                              "topology:1: want 1, 2, 4, 8 or 15 data VLs",
		"guidcap=0":                          "topology:1: guidcap 0 is out of range",
		"without=traps":                      `topology:1: "traps" cannot be taken away`,
		`device="../x"`:                      `topology:1: the device name "../x" must be`,
		`include "loop"`:                     `loop:2: include loop`,
		`include "/dev/zero"`:                `topology:1: cannot include "/dev/zero": not a regular file`,
		a + `do Unlink "Z"`:                  `topology:2: node "Z" not found`,
		a + strings.Repeat("#", 5000):        "topology:2: the line is longer than 4096 bytes",
		tooMany.String():                     "topology:4129: the topology has more than",
	})
}

func FuzzTopology(f *testing.F) {
	for _, text := range []string{cleanDump, mixedHardware, portsListing, linkInfoListing, linkInfoLines, lstListing} {
		f.Add(text)
	}
	f.Add("module=\"m\"\nSwitch 2 \"S\" # x lid 1\n@[1](1/1) \"a\" w=3\n[2] \"@a\" 4xEDR\ndo Clear \"S\"\n")
	position := regexp.MustCompile(`^topology:\d+: `)
	usesFiles := regexp.MustCompile(`(?i)include|!|save|\x00`)
	f.Fuzz(func(t *testing.T, text string) {
		if usesFiles.MatchString(text) {
			t.Skip("it could use this machine's files")
		}
		bench, err := testbench.New(text, testbench.Options{Log: slog.New(slog.DiscardHandler)})
		if err != nil {
			if !position.MatchString(err.Error()) {
				t.Errorf("no position in %q", err)
			}
			return
		}
		defer bench.Close()
		peertest.Must(t, bench.Run("Dump", nil))
		_ = bench.Run("Verify", nil) // nothing has routed it
	})
}
