package e2e_test

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/internal/peertest"
)

// dump is a topology as read by patterns that share nothing with the bench's parser.
type dump struct {
	descriptions map[string]string // by node id, which holds the GUID in ibnetdiscover's output
	ports        map[portID]dumpPort
}

type portID struct{ node, port string }

type dumpPort struct {
	peer       portID
	guid, rate string
}

var (
	nodeLine = regexp.MustCompile(`^(?:Switch|Ca|Hca|Rt)\s+\d+ "([^"]+)"(?:\s*# "(.*)")?`)
	portLine = regexp.MustCompile(`^\[(\d+)\](?:\[ext \d+\])?(?:\((\w+)\))?\s*"([^"]+)"\[(\d+)\](?:.* lid \d+ (\d+x\w+))?`)
)

func readDump(text string) dump {
	d, node := dump{map[string]string{}, map[portID]dumpPort{}}, ""
	for line := range strings.Lines(text) {
		if m := nodeLine.FindStringSubmatch(line); m != nil {
			node = m[1]
			d.descriptions[node] = cmp.Or(m[2], node)
		} else if m := portLine.FindStringSubmatch(line); m != nil {
			d.ports[portID{node, m[1]}] = dumpPort{portID{m[3], m[4]}, m[2], m[5]}
		}
	}
	return d
}

// wantSameCables compares by description, for files that give no GUIDs.
func wantSameCables(t *testing.T, want, got dump) {
	t.Helper()
	list := func(d dump) (cables []string) {
		for from, p := range d.ports {
			cables = append(cables, d.descriptions[from.node]+"/"+from.port+" "+d.descriptions[p.peer.node]+"/"+p.peer.port)
		}
		slices.Sort(cables)
		return cables
	}
	if w, g := list(want), list(got); len(w) == 0 || !slices.Equal(w, g) {
		t.Errorf("found %d cable ends, want %d:\n%v", len(g), len(w), g)
	}
}

func wantSameDump(t *testing.T, want, got dump) {
	t.Helper()
	if len(want.ports) == 0 || len(want.ports) != len(got.ports) || !maps.Equal(want.descriptions, got.descriptions) {
		t.Errorf("found %d nodes and %d ports, want %d and %d, with the same GUIDs and descriptions",
			len(got.descriptions), len(got.ports), len(want.descriptions), len(want.ports))
	}
	for id, p := range want.ports {
		if far := want.ports[p.peer].rate; far != p.rate {
			p.rate = min(p.rate, far) // ends that disagree train at the lesser: 1x before 4x
		}
		if got.ports[id] != p {
			t.Fatalf("port %v is %v, want %v", id, got.ports[id], p)
		}
	}
}

// TestRealDumps needs dumps of real fabrics, which are not ours to ship.
func TestRealDumps(t *testing.T) {
	t.Parallel()
	dir := cmp.Or(os.Getenv("SMAD_DUMPS"), filepath.Join(peertest.Root(), "../shared/topologies"))
	files, _ := filepath.Glob(filepath.Join(dir, "*.topo"))
	if len(files) == 0 {
		t.Skip("set SMAD_DUMPS to a folder of ibnetdiscover dumps named *.topo")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			f, want := startBench(t, string(text)), readDump(string(text))
			// A manager on an adapter binds by its real port GUID.
			hca := regexp.MustCompile(`(?m)^Ca\s+\d+ "([^"]+)"`).FindStringSubmatch(string(text))[1]
			f.OpenSM(hca, "").WaitUp().WantNoErrors()
			wantSameDump(t, want, readDump(f.Tool("", "ibnetdiscover")))

			for _, flags := range []string{"-g", "-f", "-s -m"} {
				again := startBench(t, f.Tool(hca, "ibnetdiscover "+flags))
				wantSameDump(t, want, readDump(again.Tool("", "ibnetdiscover")))
			}
		})
	}
}

func TestEveryKindOfNodeAndLinkComesBack(t *testing.T) {
	t.Parallel()
	f := startBench(t, `
Hca 1 "H0"
[1] "S"[1]
devid=0xc738
vendid=0x2c9
Switch 8 "S" # "a "quoted" #1 = name" enhanced port 0
[1] "H0"[1]
[2] "N"[1] s=0 w=2 e=8
[3] "B"[1] # "rows=12" lid 3 4xEDR
[4] "R"[2] # lid 0 12xQDR
[5] "F"[1] # lid 0 4xFDR10
[6] "W"[1] # lid 0 2xHDR
Hca 1 "N"
[1] "S"[2] s=0 w=2 e=8
Hca 1 "B"
[1] "S"[3] # "rows=12" lid 3 4xEDR
Rt 2 "R"
[2] "S"[4] # lid 0 12xQDR
vendid=0x2c9
Hca 1 "F"
[1] "S"[5] # lid 0 4xFDR10
Hca 1 "W"
[1] "S"[6] # lid 0 2xHDR
`)
	f.openSM("").WantNoErrors()
	first := f.tool("ibnetdiscover")
	for _, want := range []string{`"H0" lid \d+ 4xSDR`, `"N" lid \d+ 4xNDR`, `"B" lid \d+ 4xEDR`, `"R" lid \d+ 12xQDR`,
		`"F" lid \d+ 4xFDR10`, `"W" lid \d+ 2xHDR`, `Rt\s2 "R-0000000000300000"`, `"a "quoted" #1 = name" enhanced port 0`} {
		if !regexp.MustCompile(want).MatchString(first) {
			t.Errorf("%s is missing from:\n%s", want, first)
		}
	}
	wantSameDump(t, readDump(first), readDump(startBench(t, first).Tool("", "ibnetdiscover")))
}
