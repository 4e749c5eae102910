package testbench_test

import (
	"fmt"
	"io"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/schema"
	"github.com/smad/smad/testbench"
)

// save returns the path and the text of a new saved fabric.
func (r rig) save(options string) (path, text string) {
	r.Helper()
	path = filepath.Join(r.TempDir(), "a fabric")
	r.run(fmt.Sprintf("Save %q %s", path, options))
	data, err := os.ReadFile(path)
	peertest.Must(r, err)
	return path, string(data)
}

func wantSameLines(t *testing.T, got, want string) {
	t.Helper()
	gotLines := strings.Split(got, "\n")
	for i, wantLine := range strings.Split(want, "\n") {
		if gotLines[i] != wantLine {
			t.Fatalf("line %d is\n%s, want\n%s", i+1, gotLines[i], wantLine)
		}
	}
}

func TestSavedFabricComesBackWhole(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		r.run(`Describe B "b "1" é"`)
		r.run(`Add Hca 2 "D" device="mlx5_0" [2] "T"[3]`)
		r.run(`Add Hca 1 "E" [1] "S"[4]`)
		r.run("Power E off")
		r.run(fmt.Sprintf("Send B %d", lidOfC))
		peertest.Must(r, r.host.BringUp()) // which clears PortStateChange, so the twin has no trap to send
		_, text := r.save("")

		twin := newRig(r.T, text, testbench.Options{})
		_, again := twin.save("")
		wantSameLines(r.T, again, text)
		twin.wantOutput(fmt.Sprint("Send C ", r.port("B", 1).LID), `arrived at "B"[1]`)
		twin.run("Verify unicast")
		twin.run("Power E on")
		twin.wantState("S", 4, attrs.Init)
		twin.run("Unlink C")
		twin.wantState("T", 2, attrs.Down)
	})
}

func TestKeysAreSavedOnlyIfAsked(t *testing.T) {
	const key = uint64(0xabcdef0123)
	r := newActiveRig(t, testbench.Options{})
	r.run(fmt.Sprintf("MKey B %d 2", key))
	setCCKey := generalGet(attrs.ClassCongestion, 0x12)
	setCCKey.SetMethod(attrs.MethodSet)
	copy(setCCKey[64:], "\x00\x00\x00\xab\xcd\xef\x01\x23")
	r.wantStatus(attrs.StatusOK, lidOfB, setCCKey)

	if _, text := r.save(""); strings.Contains(text, "abcdef0123") {
		t.Error("the file holds a key")
	}
	_, text := r.save("keys")
	if count := strings.Count(text, "abcdef0123"); count != 2 {
		t.Errorf("the file holds %d keys", count)
	}
	newRig(t, text, testbench.Options{}).wantNoReply(lidOfB, attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0))
}

// The fixture is never edited: every later release must open it.
func TestVersion1Loads(t *testing.T) {
	const symbolErrors = perfData + 5
	text, err := os.ReadFile("testdata/v1.fabric")
	peertest.Must(t, err)
	r := newRig(t, string(text), testbench.Options{})
	r.run("Verify unicast")
	r.wantOutput(fmt.Sprint("Send C ", lidOfB), `arrived at "B"[1]`)
	if got := r.wantStatus(attrs.StatusOK, lidOfT, counterGet(portCounters, 2))[symbolErrors]; got != 77 {
		t.Errorf("T[2] has %d symbol errors", got)
	}
	r.wantOutput("Diff testdata/v1.fabric")
}

// partlyKnown is what a snapshot might hold of A - S - B, with a silent node at S[3].
const partlyKnown = `smad-fabric 1
node "A" Type=1 NumPorts=1 GUIDCap=? PartitionCap=1 GUID=0x100000 Description=?
port 1 GUID=0x100001 State=4 Phys=5 LID=1 WidthActive=2 SpeedActive=?
node "S" Type=2 NumPorts=4 GUIDCap=1 PartitionCap=1 LinearCap=? GUID=0x200000 Description="S" LinearTop=?
port 1 State=4 Phys=5 WidthActive=2 SpeedActive=1
port 2 State=4 Phys=5 WidthEnabled=2 SpeedEnabled=1
port 3 peer-unknown State=4 Phys=5
node "B" Type=1 NumPorts=1 GUIDCap=1 PartitionCap=1 GUID=0x100002 Description="B"
port 1 unknown
cable "A" 1 "S" 1
cable "S" 2 "B" 1
end
`

func TestUnknownPartsLoadAsAtPowerOn(t *testing.T) {
	var log strings.Builder
	r := newRig(t, partlyKnown, testbench.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	peertest.WantText(t, log.String(), "ports=3 far_ends=1 forwarding_tables=1")
	r.wantState("A", 1, attrs.Active)
	r.wantState("S", 2, attrs.Init)
	r.wantState("S", 3, attrs.Down)
}

func TestUnknownSparePortIsNoCauseForAWarning(t *testing.T) {
	var log strings.Builder
	const text = "smad-fabric 1\nnode \"A\" Type=1 NumPorts=2 GUIDCap=1 PartitionCap=1 GUID=0x100000\nport 1 State=1 Phys=2\nend\n"
	newRig(t, text, testbench.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	if log.Len() > 0 {
		t.Error(&log)
	}
}

func diffText(t *testing.T, before, after string) string {
	t.Helper()
	diff, err := testbench.Diff(before, after, testbench.DiffOptions{})
	peertest.Must(t, err)
	var out strings.Builder
	peertest.Must(t, diff.WriteText(&out))
	return out.String()
}

func TestDiffSaysWhatChanged(t *testing.T) {
	const want = `- node "B": CA 0x0000000000100002 "B"
~ node "T" description: "T" -> "spine"
+ node "D": CA 0x0000000000200100 "D"
- cable "S"[2]: "B"[1]
+ cable "S"[4]: "D"[1]
~ routes "S": 2 changed
    LID 3: ports [2] -> []
    LID 49153: ports [] -> [1 3]
~ state "T"[2]: Active/LinkUp -> Init/LinkUp
~ lid "C"[1]: 5 -> 8 lmc 1
~ state "C"[1]: Active/LinkUp -> Init/LinkUp
~ rate "C"[1]: 4xSDR -> 1xSDR
`
	r := newActiveRig(t, testbench.Options{})
	before, _ := r.save("")
	if got := diffText(t, before, before); got != "" {
		t.Errorf("a fabric differs from itself:\n%s", got)
	}
	set := func(to attrs.LID, id attrs.ID, modifier uint32, change func(data []byte)) {
		m := attrs.NewSMP(attrs.MethodSet, id, modifier)
		copy(m.Data(), r.wantStatus(attrs.StatusOK, to, attrs.NewSMP(attrs.MethodGet, id, modifier)).Data())
		change(m.Data())
		r.wantStatus(attrs.StatusOK, to, m)
	}
	set(lidOfS, attrs.IDLinearForwardingTable, 0, func(data []byte) { data[lidOfB] = byte(attrs.NoRoute) })
	set(lidOfS, attrs.IDMulticastForwardingTable, 0, func(data []byte) { data[3] = 1<<1 | 1<<3 })
	set(lidOfT, attrs.IDPortInfo, 2, func(data []byte) {
		p := (*attrs.PortInfo)(data)
		p.SetLinkWidthEnabled(attrs.Width1x)
		p.SetPortState(0)
		p.SetPhysState(attrs.Polling)
	})
	for _, command := range []string{"Remove B", `Add Hca 1 "D" [1] "S"[4]`, "Describe T spine", "Baselid C 8 1"} {
		r.run(command)
	}
	after, _ := r.save("")
	if got := diffText(t, before, after); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	r.wantFailure(fmt.Sprintf("Diff %q", before), "differs")
}

func TestDiffMatchesByGUIDAndSkipsTheUnknown(t *testing.T) {
	snapshot := peertest.WriteFile(t, "snapshot", strings.ReplaceAll(partlyKnown, `"A"`, `"H-100000"`))
	got := diffText(t, peertest.WriteFile(t, "line.topo", line), snapshot)
	peertest.WantText(t, got, `- node "T"`, `- cable "T"[2]: "C"[1]`, "# not compared")
	for _, hidden := range []string{`node "A"`, `cable "S"[3]`, "description", "rate", `"B"[1]`} {
		if strings.Contains(got, hidden) {
			t.Errorf("%s is in:\n%s", hidden, got)
		}
	}
}

func TestDiffOfATopologyLeavesTheManagersWorkOut(t *testing.T) {
	plan := peertest.WriteFile(t, "line.topo", line)
	if got := diffText(t, plan, plan); got != "" {
		t.Errorf("a topology differs from itself:\n%s", got)
	}
	r := newActiveRig(t, testbench.Options{})
	r.run(fmt.Sprintf("Diff %q", plan))

	r.run("Unlink B")
	r.run("Power C off")
	running, _ := r.save("")
	got, _, _ := strings.Cut(diffText(t, plan, running), "# not compared")
	const want = `~ node "C" power: on -> off
- cable "S"[2]: "B"[1]
~ state "T"[2]: LinkUp -> Polling
~ state "C"[1]: LinkUp -> Disabled
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func FuzzLoadSaved(f *testing.F) {
	fixture, err := os.ReadFile("testdata/v1.fabric")
	peertest.Must(f, err)
	unchecked, _, _ := strings.Cut(string(fixture), " crc32=")
	f.Add(unchecked)
	f.Add(partlyKnown)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.HasPrefix(text, "smad-fabric ") {
			exercise(t, text)
		}
	})
}

// exercise loads a file and uses its fabric. Any step may fail, and none may panic.
func exercise(t *testing.T, text string) (loaded bool) {
	b, err := testbench.New(text, testbench.Options{Log: slog.New(slog.DiscardHandler)})
	if err != nil {
		return false
	}
	defer b.Close()
	host, err := b.Attach("")
	peertest.Must(t, err)
	commands := []string{"Dump", "Verify", "Send A 5", "Send A 0xc000", "Diff testdata/v1.fabric", "Unlink B", "Power T off", "Power T on"}
	for _, command := range commands {
		_ = b.Run(command, io.Discard)
	}
	_ = host.BringUp()
	return true
}

// extremes returns each field as zero, as its largest value and as unknown.
func extremes[T any](fields schema.Fields[T]) (words []string) {
	for _, field := range fields {
		largest := uint64(math.MaxUint64) >> (64 - min(field.Bits(), 64))
		words = append(words, field.Name+"=0", fmt.Sprint(field.Name, "=", largest), field.Name+"=?")
	}
	return words
}

// A snapshot holds whatever strangers answered.
func TestOddValuesInASavedFabricDoNoHarm(t *testing.T) {
	onBothFabrics(t, func(r rig) {
		_, text := r.save("")
		text, _, _ = strings.Cut(text, " crc32=")
		lines := strings.Split(text, "\n")
		nodeWords := append(extremes(schema.Info), extremes(schema.Node)...)
		portWords := extremes(schema.Port)
		random := rand.New(rand.NewPCG(1, 2))
		loaded := 0
		for range 30 {
			odd := slices.Clone(lines)
			for i, line := range odd {
				if strings.HasPrefix(line, "node ") && random.IntN(5) == 0 {
					odd[i] += " " + nodeWords[random.IntN(len(nodeWords))]
				}
				if strings.HasPrefix(line, "port ") {
					odd[i] += " " + portWords[random.IntN(len(portWords))]
				}
			}
			if exercise(r.T, strings.Join(odd, "\n")) {
				loaded++
			}
		}
		if loaded < 10 {
			r.Errorf("only %d files loaded", loaded)
		}
	})
}
