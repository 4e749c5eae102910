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
	d := dump{descriptions: map[string]string{}, ports: map[portID]dumpPort{}}
	var node string
	for line := range strings.Lines(text) {
		if m := nodeLine.FindStringSubmatch(line); m != nil {
			node = m[1]
			d.descriptions[node] = cmp.Or(m[2], node)
		} else if m := portLine.FindStringSubmatch(line); m != nil {
			d.ports[portID{node: node, port: m[1]}] = dumpPort{peer: portID{node: m[3], port: m[4]}, guid: m[2], rate: m[5]}
		}
	}
	return d
}

// cablesBy lists each end of each cable, sorted. name gives a port's name.
func (d dump) cablesBy(name func(portID) string) []string {
	var cables []string
	for from, p := range d.ports {
		cables = append(cables, name(from)+" "+name(p.peer))
	}
	slices.Sort(cables)
	return cables
}

func (d dump) byDescription(p portID) string { return d.descriptions[p.node] + "/" + p.port }

// byPortGUID names an adapter's port without its node's GUID, which most listings lack.
func (d dump) byPortGUID(p portID) string {
	return cmp.Or(d.ports[p].guid, p.node) + "/" + d.byDescription(p)
}

func (d dump) byPortGUIDAndRate(p portID) string { return d.byPortGUID(p) + "/" + d.ports[p].rate }

func wantSameList(t *testing.T, want, got []string) {
	t.Helper()
	if len(want) == 0 || len(want) != len(got) {
		t.Fatalf("found %d cable ends, want %d", len(got), len(want))
	}
	for i := range want {
		if got[i] != want[i] {
			t.Fatalf("found the cable %s, want %s", got[i], want[i])
		}
	}
}

// wantSameCables compares by description, for files that give no GUIDs.
func wantSameCables(t *testing.T, want, got dump) {
	t.Helper()
	wantSameList(t, want.cablesBy(want.byDescription), got.cablesBy(got.byDescription))
}

func wantSameDump(t *testing.T, want, got dump) {
	t.Helper()
	if len(want.ports) == 0 || len(want.ports) != len(got.ports) || !maps.Equal(want.descriptions, got.descriptions) {
		t.Errorf("found %d nodes and %d ports, want %d and %d, with the same GUIDs and descriptions",
			len(got.descriptions), len(got.ports), len(want.descriptions), len(want.ports))
	}
	for id, p := range want.ports {
		p.rate = min(p.rate, want.ports[p.peer].rate) // ends that disagree train at the lesser: 1x before 4x
		if got.ports[id] != p {
			t.Fatalf("port %v is %v, want %v", id, got.ports[id], p)
		}
	}
}

var firstAdapter = regexp.MustCompile(`(?m)^Ca\s+\d+ "([^"]+)"`)

// TestRealDumps needs dumps of real fabrics, which are not ours to ship.
func TestRealDumps(t *testing.T) {
	t.Parallel()
	for _, file := range realDumps(t) {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			peertest.Must(t, err)
			want := readDump(string(text))
			f := startBench(t, string(text))
			// A manager on an adapter binds by its real port GUID.
			adapter := firstAdapter.FindStringSubmatch(string(text))[1]
			f.OpenSM(adapter, patient, f.lstFlags()...).WaitUp().WantNoErrors()
			wantSameDump(t, want, readDump(f.Tool("", "ibnetdiscover")))
			f.Ctl("Verify lids unicast partitions")

			for _, flags := range []string{"-g", "-f", "-s -m"} {
				wantSameDump(t, want, rediscover(t, f.Tool(adapter, "ibnetdiscover "+flags)))
			}
			f.wantListingsToLoad(adapter)
		})
	}
}

// lstFlags make opensm write its opensm-subnet.lst into the bench's folder.
func (f fabric) lstFlags() []string {
	const errorsInfoAndRouting = "0x43"
	return []string{"-D", errorsInfoAndRouting, "--dump_files_dir", f.Dir}
}

// rediscover returns what ibnetdiscover finds on a bench that has loaded a listing.
func rediscover(t *testing.T, listing string) dump {
	t.Helper()
	again := startBench(t, listing)
	defer again.Kill()
	return readDump(again.Tool("", "ibnetdiscover"))
}

// wantListingsToLoad checks that what each tool prints of the fabric gives the same fabric again.
func (f fabric) wantListingsToLoad(host string) {
	f.t.Helper()
	want := readDump(f.Tool(host, "ibnetdiscover"))
	for _, tool := range []string{"ibnetdiscover -p", "iblinkinfo", "iblinkinfo -l"} {
		// These give no device IDs, and ibnetdiscover asks only Mellanox's devices about FDR10.
		got := rediscover(f.t, "devid=0xc738\n"+f.Tool(host, tool))
		wantSameList(f.t, want.cablesBy(want.byPortGUIDAndRate), got.cablesBy(got.byPortGUIDAndRate))
	}

	got := rediscover(f.t, smadPrints(f.t, "topo convert "+filepath.Join(f.Dir, "opensm-subnet.lst")))
	wantSameList(f.t, want.cablesBy(want.byPortGUID), got.cablesBy(got.byPortGUID))
	for id, p := range want.ports {
		// opensm 3.3.23 writes NDR as ??.
		if got.ports[id] != p && !strings.HasSuffix(p.rate, "NDR") {
			f.t.Fatalf("from opensm's .lst, port %v is %v, want %v", id, got.ports[id], p)
		}
	}
}

func TestListingsOfEachToolLoad(t *testing.T) {
	t.Parallel()
	peertest.Need(t, "ibdiagnet")
	f := startBench(t, `
speed=7
Hca 2 "H0" # "it's {two} ports: #1"
[1] "S"[1]
[2] "T"[3] # 1xDDR
Switch 4 "S" # "a "quoted" name"
[1] "H0"[1]
[2] "T"[1] # 12xQDR
[3] "T"[2]
Switch 8 "T"
[1] "S"[2] # 12xQDR
[2] "S"[3]
[3] "H0"[2] # 1xDDR
`)
	f.openSM("", f.lstFlags()...)
	f.wantListingsToLoad("H0")

	f.ExecTool("H0", "ibdiagnet -o "+f.Dir)
	listing, err := os.ReadFile(filepath.Join(f.Dir, "ibdiagnet.lst"))
	peertest.Must(t, err)
	wantSameDump(t, readDump(f.tool("ibnetdiscover")), rediscover(t, string(listing)))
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
	for _, want := range []string{
		`"H0" lid \d+ 4xSDR`,
		`"N" lid \d+ 4xNDR`,
		`"B" lid \d+ 4xEDR`,
		`"R" lid \d+ 12xQDR`,
		`"F" lid \d+ 4xFDR10`,
		`"W" lid \d+ 2xHDR`,
		`Rt\s2 "R-0000000000300000"`,
		`"a "quoted" #1 = name" enhanced port 0`,
	} {
		if !regexp.MustCompile(want).MatchString(first) {
			t.Errorf("%s is missing from:\n%s", want, first)
		}
	}
	wantSameDump(t, readDump(first), rediscover(t, first))
}

// realDumps lists the files that real fabrics have printed.
func realDumps(t *testing.T) []string {
	t.Helper()
	dir := cmp.Or(os.Getenv("SMAD_DUMPS"), filepath.Join(peertest.Root(), "../shared/topologies"))
	files, _ := filepath.Glob(filepath.Join(dir, "*.topo"))
	if len(files) == 0 {
		t.Skip("set SMAD_DUMPS to a folder of ibnetdiscover dumps named *.topo")
	}
	return files
}
