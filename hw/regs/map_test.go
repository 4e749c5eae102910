package regs_test

import (
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/chip"
	"github.com/smad/smad/internal/schema"
)

// mistake is an edit of a map. It marks the line to be blamed with "#!", unless that is the first.
type mistake struct{ old, edit, want string }

func (m mistake) check(t *testing.T, path string, err error) {
	t.Helper()
	line := 1
	if before, _, isMarked := strings.Cut(readFile(t, path), "#!"); isMarked {
		line += strings.Count(before, "\n")
	}
	place := fmt.Sprintf("%s:%d: ", path, line)
	for said := range strings.Lines(fmt.Sprint(err)) {
		if strings.HasPrefix(said, place) && strings.Contains(said, m.want) {
			return
		}
	}
	t.Errorf("%q: got\n%v, want\n%s... %s", m.edit, err, place, m.want)
}

func checkMistakes(t *testing.T, original string, mistakes []mistake) {
	for _, m := range mistakes {
		path := editedMap(t, original, m.old, m.edit)
		_, err := regs.CheckMap(path)
		m.check(t, path, err)
	}
}

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	checkMistakes(t, exampleMap, []mistake{
		{old: "version = 1", edit: "version = 3 #!", want: "must be 1 or 2"},
		{old: "ports = 8", edit: "ports = = 8 #!", want: "toml: "},
		{old: "ports = 8", edit: "ports = 8\nport-count = 8 #!", want: `"port-count" is an unknown key`},
		{old: "ports = 8", edit: `ports = "8" #!`, want: "must be a whole number"},
		{old: "ports = 8\n\n", edit: "ports = 4 #!\n\n", want: "is 4, but the chip has 8"},
		{old: `byte-order = "big"`, edit: `byte-order = "middle" #!`, want: `must be "little" or "big"`},
		{old: "expect = 0x5808", edit: "expect = 0xffff #!", want: "nor all ones"},
		{old: "LifeTime = { at = 0x34, bits = \"4:0\" }", edit: "Lifespan = { at = 0x34 } #!", want: `"node.Lifespan" is an unknown key`},
		{old: `0x34, bits = "4:0" }`, edit: `0x34, bit = 4 } #!`, want: `"node.LifeTime.bit" is an unknown key`},
		{old: `0x34, bits = "4:0" }`, edit: `0x36 } #!`, want: "must be a multiple of 4"},
		{old: `0x34, bits = "4:0" }`, edit: `0x34, bits = "0:4" } #!`, want: "high bit first"},
		{old: `0x34, bits = "4:0" }`, edit: `0x30, bits = "16:12" } #!`, want: `"node.LifeTime" overlaps "node.LinearTop" (line `},
		{old: `0x34, bits = "4:0" }`, edit: `0x2000 } #!`, want: "reaches 0x2004, past the window's size of 0x2000"},
		{old: `0x34, bits = "4:0" }`, edit: `0x0, bits = 0 } #!`, want: `shares the word at 0x0 with "chip.ID"`},
		{old: `0x34, bits = "4:0" }`, edit: "0x34 }\nlifetime = 3 #!", want: "is given twice"},
		{old: `0xc, bits = "15:12" }`, edit: `0x4c, bits = "4:0" } #!`, want: `overlaps "port.HOQLife"`},
		{old: "Active = 3 } }", edit: "Active = 4 } } #!", want: "fits the field's 2 bits"},
		{old: "Active = 3 } }", edit: "Active = 2 } } #!", want: "has the same number as"},
		{old: "Active = 3 } }", edit: "Running = 3 } } #!", want: `"Running", which is not one of Down, Init, Armed, Active`},
		{old: "MTUCap = 4096", edit: "MTUCap = 4000 #!", want: "not one of 256, 512, "},
		{old: "MTUCap = 4096", edit: "MTUCap = 4096\nMKey = 5 #!", want: "must be a register"},
		{old: "[event]\nReady", edit: "[event] #!\n#Ready", want: `"event.Ready" is missing`},
		{old: "[port0]\n", edit: "[port1] #!\n", want: "unknown key"},
		{old: "[info]\nType = \"Switch\"", edit: "[info] #!\nType = 7", want: "node type must be"},
		{old: `size = 1024, order = "low-first" }`, edit: `size = 512 } #!`, want: "has 512 bytes, but the chip's capacity needs 1024"},
		{old: "port-stride = 8 }", edit: "port-stride = 7 } #!", want: "overlaps itself"},
		{old: "entry = 2, port-stride = 8 }", edit: "entry = 2 } #!", want: "has no table for port 1"},
		{old: "entry = 2, per-word = 1 }", edit: "entry = 2, per-word = 4 } #!", want: "cannot hold 4 entries"},
		{old: "select = 2, at = 0, size = 128, entry = 2, per-word = 1 }", edit: "select = 1, at = 255, size = 128 } #!", want: `overlaps "tables.Linear"`},
		{old: "ports = 8\n\n", edit: "ports = 8\nports = 8 #!\n", want: "already"},
		{old: "ports = 8\n\n", edit: "ports = 8\naccess = 32 #!\n", want: `"access" needs version = 2`},
		{old: `{ at = 0x34, bits = "4:0" }`, edit: `[{ at = 0x34 }] #!`, want: "needs version = 2"},
	})
}

func TestMistakesOfVersion2(t *testing.T) {
	checkMistakes(t, version2Map, []mistake{
		{old: "access = 64", edit: "access = 16 #!", want: "must be 32 or 64"},
		{old: `0x88, bits = "15:0" }`, edit: `0x8c } #!`, want: "must be a multiple of 8"},
		{old: `at = 0x88, bits = "15:0" }`, edit: `at = 0, bits = "63:48" } #!`, want: `by 64 bits, but "registers.Identity"`},
		{old: `at = 0x88, bits = "15:0" }`, edit: `register = "Scrach" } #!`, want: "names no register"},
		{old: `at = 0x88, bits = "15:0" }`, edit: `register = "Status", bits = 40 } #!`, want: "say which with of-port"},
		{old: `at = 0x88, bits = "15:0" }`, edit: `register = "Fan", index = 2 } #!`, want: "has no copy"},
		{old: `at = 0x88, bits = "15:0" }`, edit: `register = "Identity", bits = "47:32" } #!`, want: "past its register's 32 bits"},
		{old: `at = 0x20, bits = "1:0" }`, edit: `register = "Scratch", bits = "1:0" } #!`, want: "its register has one copy"},
		{old: `"Status", bits = 9, codes = { 1x = 0, 4x = 1 } }`, edit: `"Control", bits = 8 } #!`, want: "cannot be read"},
		{old: `bits = "11:9" }`, edit: `bits = "11:9", codes = { 256 = 1 }, default = 512 } #!`, want: "needs a code"},
		{old: `bits = "17:14" }`, edit: `bits = "17:11" } #!`, want: `overlaps "port.NeighborMTU"`},
		{old: `then-write = "Scratch"`, edit: `then-write = "Nothing" #!`, want: "names no register"},
		{old: "[chip]\n", edit: "[chip] #!\nSession = { at = 0x58 }\n", want: "not by several"},
		{old: `GUID = { at = 0x80 }`, edit: `GUID = [{ at = 0x80 }, { at = 0x90 }] #!`, want: "has copies"},
		{old: `, { at = 0x08, bits = "15:0" }]`, edit: ",\n{ at = 0x08, bist = 1 }, #!\n]", want: `"port0.LID.2.bist" is an unknown key`},
		{old: `{ at = 0x28, bits = "63:32" }]`, edit: `{ at = 0x28, bits = "47:32" }] #!`, want: "must have the width"},
		{old: `0x20, bits = "15:0", mode = "clears-on-read" }`, edit: `0x18, bits = "47:32", mode = "clears-on-read" } #!`, want: "a read of it clears"},
		{old: `, index-stride = 8 }` + "\n\n", edit: " } #!\n", want: `"counters.VLRcvPkts.index-stride" is missing`},
		{old: `per-word = 6, layout = { wire = "4:0", bits = "4:0" }, entry-codes = { 255 = 31 } }`, edit: "per-word = 6 } #!", want: "cannot hold 6"},
		{old: "bits = \"63:32\" }]\n", edit: "bits = \"63:32\" }]\n[registers.Big] #!\nat = 0x5000\nindexes = 9000\nwrite-only = true\n", want: "shadows"},
		{old: `VLCap = "VL0-7"`, edit: "VLCap = 4 #!", want: "not one of VL0, VL0-1, "},
		{old: `WidthSupported = "4x"`, edit: "WidthSupported = 4 #!", want: "not one of 1x, 2x, "},
		{old: `event = "LinkChanged" }`, edit: `event = 99 } #!`, want: "not one of LinkChanged, "},
		{old: `event = "LinkChanged" }`, edit: `event = "LinkChanged|BadPKey" } #!`, want: "has several values"},
		{old: "SLMapping = true", edit: `SLMapping = "yes" #!`, want: "neither true nor false"},
		{old: `at = 0x88, bits = "15:0" }`, edit: `register = "Fan", bits = "31:16" } #!`, want: "say which with index"},
		{old: `at = 0x88, bits = "15:0" }`, edit: `register = "IntClear", bits = "31:16" } #!`, want: "has no shadow"},
		{old: `WasReset = { register = "Health", bits = 63 }`, edit: `Running = { register = "IntBlock", bits = 9 } #!`, want: "cannot be read"},
		{old: "Scratch = { at = 0x08 }", edit: "Scratch = { at = 0x08, shadow = true } #!", want: "needs write-only"},
		{old: `then-write = "Scratch"`, edit: `then-read = "IntClear" #!`, want: "cannot be read"},
		{old: `GUID = { at = 0x80 }`, edit: `GUID = [{ go = true }, { at = 0x90 }] #!`, want: "cannot have copies"},
		{old: "all-ports = 15", edit: "all-ports = 8 #!", want: "past the last port"},
		{old: "last\nat = 0x1108", edit: "last #!\nat = 0x1130", want: `overlaps "tables.VLArbLow"`},
		{old: "2 = [1, 1, 2]", edit: "9 = [1] #!", want: "nor a port from 0 to 8"},
	})
}

func TestEveryMistakeIsNamedAtOnce(t *testing.T) {
	unknown := ""
	for i := range 30 {
		unknown += fmt.Sprintf("Unknown%d = 1\n", i)
	}
	_, err := regs.CheckMap(editedExample(t, "[node]\n", "[node]\n"+unknown, `0x34, bits = "4:0"`, "0x30, bits = 1"))
	if text := fmt.Sprint(err); strings.Count(text, "is an unknown key") != 30 || !strings.Contains(text, "overlaps") {
		t.Errorf("got\n%v", err)
	}
	_, err = regs.CheckMap(editedExample(t, "size = 1024", "size = 512", "size = 128", "size = 64"))
	if strings.Count(fmt.Sprint(err), "the chip's capacity needs") != 2 {
		t.Errorf("got\n%v", err)
	}
}

func TestMapsAsPeopleSaveThem(t *testing.T) {
	for _, original := range []string{exampleMap, version2Map} {
		clean := readFile(t, original)
		want := newRig(t, original, mem.Switch(8))
		for name, text := range map[string]string{
			"BOM and CRLF": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
			"lower case":   strings.ToLower(clean),
		} {
			got := newRig(t, editedMap(t, original, clean, text), mem.Switch(8))
			if got.chip.Info() != want.chip.Info() || readFile(t, got.Window) != readFile(t, want.Window) {
				t.Errorf("%s, %s: another chip", original, name)
			}
		}
	}
}

// The bench can show an external node only what has a register.
func TestReferenceMapHasEveryField(t *testing.T) {
	names := slices.Concat(fieldNames(schema.Info), fieldNames(schema.Node), fieldNames(schema.Port), fieldNames(schema.Event))
	names = slices.Concat(names, schema.Tables, schema.Features)
	for kind := range hw.CounterKinds() {
		names = append(names, kind.String())
	}
	for _, name := range names {
		if !strings.Contains(regs.ReferenceMap(), "\n"+name+" = {") && name != "Features" && !strings.HasSuffix(name, "NVRAM") {
			t.Errorf("reference.toml needs a line for %s", name)
		}
	}
	if saved, err := regs.CheckMap(""); saved != nil || err != nil {
		t.Errorf("reference.toml leaves out %v: %v", saved, err)
	}
}

func fieldNames[T any](fields schema.Fields[T]) (names []string) {
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return names
}

// useMap checks that a map is refused with a line number, or else is safe to use.
func useMap(t *testing.T, text string) {
	options := regs.Options{Map: "map", MapText: text + "\n", Timeout: 1, Log: slog.New(slog.DiscardHandler)}
	if _, err := regs.Check(options, false); err != nil {
		for line := range strings.Lines(err.Error()) {
			if !hasLineNumber.MatchString(line) {
				t.Errorf("no line in %q", err)
			}
		}
		return
	}
	dir := t.TempDir()
	files := chip.Options{Window: dir + "/regs", Interrupt: dir + "/irq", Map: dir + "/map", Log: options.Log}
	must(t, os.WriteFile(files.Map, []byte(text), 0o600))
	c, err := chip.Create(files, mem.New(mem.Switch(8), nodeGUID))
	if err != nil {
		return
	}
	defer c.Close()
	options.Window = files.Window
	options.Interrupt = files.Interrupt
	options.Trace = io.Discard
	d, err := regs.Open(options)
	if err != nil {
		return
	}
	defer d.Close()
	_ = regs.Dump(options, io.Discard)
	info := d.Info()
	for table, size := range info.Tables() {
		_ = d.WriteTable(table, size-1, []byte{1})
	}
	c.Raise(hw.Event{Kind: hw.LinkChanged, Port: 8})
	_, _ = d.NextEvent()
	_ = d.SetPort(8, hw.PortConfig{HOQLife: 1})
	_ = d.Control(8, hw.Arm)
	c.Step(&hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)}, func(attrs.PortNum, hw.Command) {})
}

var hasLineNumber = regexp.MustCompile(`^map:\d+: `)

func TestMapsWithARandomValueAreRefusedOrSafe(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	value := regexp.MustCompile(`= (0x\w+|\d+|"[^"]*"|true)`)
	others := strings.Fields(`0 1 2 4 8 31 32 63 64 255 0x400 0x7ff8 0x4000_0000 -1 true "" "63:0" "Status" "Fan" [] [1,2] {}`)
	for _, path := range []string{exampleMap, version2Map} {
		text := readFile(t, path)
		places := value.FindAllStringSubmatchIndex(text, -1)
		for range 150 {
			place := places[random.IntN(len(places))]
			useMap(t, text[:place[2]]+others[random.IntN(len(others))]+text[place[3]:])
		}
	}
}

func FuzzMap(f *testing.F) {
	f.Add(readFile(f, exampleMap))
	f.Add(readFile(f, version2Map))
	f.Add("version = 1\n[[port]]\n[tables.Linear]\nat.x = 1")
	f.Fuzz(useMap)
}

func BenchmarkLoadReferenceMap(b *testing.B) {
	b.ReportAllocs()
	for b.Loop() {
		_, err := regs.CheckMap("")
		must(b, err)
	}
}
