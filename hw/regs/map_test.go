package regs_test

import (
	"fmt"
	"os"
	"path/filepath"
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

func TestMistakesAreNamedWithTheirLine(t *testing.T) {
	// Each edit marks the line to be blamed with "#!".
	for _, tt := range []struct{ old, edit, want string }{
		{"version = 1", "version = 3 #!", "must be 1 or 2"},
		{"ports = 8", "ports = = 8 #!", "toml: "},
		{"ports = 8", "ports = 8\nport-count = 8 #!", `"port-count" is an unknown key`},
		{"ports = 8", `ports = "8" #!`, "must be a whole number"},
		{"ports = 8\n\n", "ports = 4 #!\n\n", "is 4, but the chip has 8"},
		{`byte-order = "big"`, `byte-order = "middle" #!`, `must be "little" or "big"`},
		{"expect = 0x5808", "expect = 0xffff #!", "nor all ones"},
		{"LifeTime = { at = 0x34, bits = \"4:0\" }", "Lifespan = { at = 0x34 } #!", `"node.Lifespan" is an unknown key`},
		{`0x34, bits = "4:0" }`, `0x34, bit = 4 } #!`, `"node.LifeTime.bit" is an unknown key`},
		{`0x34, bits = "4:0" }`, `0x36 } #!`, "must be a multiple of 4"},
		{`0x34, bits = "4:0" }`, `0x34, bits = "0:4" } #!`, "high bit first"},
		{`0x34, bits = "4:0" }`, `0x30, bits = "16:12" } #!`, `"node.LifeTime" overlaps "node.LinearTop" (line `},
		{`0x34, bits = "4:0" }`, `0x2000 } #!`, "reaches 0x2004, past the window's size of 0x2000"},
		{`0x34, bits = "4:0" }`, `0x0, bits = 0 } #!`, `shares the word at 0x0 with "chip.ID"`},
		{`0x34, bits = "4:0" }`, "0x34 }\nlifetime = 3 #!", "is given twice"},
		{`0xc, bits = "15:12" }`, `0x4c, bits = "4:0" } #!`, `overlaps "port.HOQLife"`},
		{"Active = 3 } }", "Active = 4 } } #!", "fits the field's 2 bits"},
		{"Active = 3 } }", "Active = 2 } } #!", "has the same number as"},
		{"Active = 3 } }", "Running = 3 } } #!", `"running", which is neither a name of attrs.PortState nor a number`},
		{"MTUCap = 4096", "MTUCap = 4000 #!", "neither a name of attrs.MTU"},
		{"MTUCap = 4096", "MTUCap = 4096\nMKey = 5 #!", "must be a register"},
		{"[event]\nReady", "[event] #!\n#Ready", `"event.Ready" is missing`},
		{"[port0]\n", "[port1] #!\n", "unknown key"},
		{"[info]\nType = \"Switch\"", "[info] #!\nType = 7", "node type must be"},
		{`size = 1024, order = "low-first" }`, `size = 512 } #!`, "has 512 bytes, but the chip's capacity needs 1024"},
		{"port-stride = 8 }", "port-stride = 7 } #!", "overlaps itself"},
		{"entry = 2, port-stride = 8 }", "entry = 2 } #!", "has no table for port 1"},
		{"entry = 2, per-word = 1 }", "entry = 2, per-word = 4 } #!", "cannot hold 4 entries"},
		{"select = 2, at = 0, size = 128, entry = 2, per-word = 1 }", "select = 1, at = 255, size = 128 } #!", `overlaps "tables.Linear"`},
	} {
		path := editedExample(t, tt.old, tt.edit)
		text, _ := os.ReadFile(path)
		before, _, _ := strings.Cut(string(text), "#!")
		place := fmt.Sprintf("%s:%d: ", path, 1+strings.Count(before, "\n"))
		_, err := regs.CheckMap(path)
		if !slices.ContainsFunc(strings.Split(fmt.Sprint(err), "\n"), func(line string) bool {
			return strings.HasPrefix(line, place) && strings.Contains(line, tt.want)
		}) {
			t.Errorf("%q: got\n%v, want\n%s... %s", tt.edit, err, place, tt.want)
		}
	}
}

func TestMapsAsPeopleSaveThem(t *testing.T) {
	data, err := os.ReadFile(exampleMap)
	must(t, err)
	want := newRig(t, exampleMap, mem.Switch(8))
	for name, text := range map[string]string{
		"BOM and CRLF": "\ufeff" + strings.ReplaceAll(string(data), "\n", "\r\n"),
		"lower case":   strings.ToLower(string(data)),
	} {
		got := newRig(t, editedExample(t, string(data), text), mem.Switch(8))
		if got.chip.Info() != want.chip.Info() || got.peek(0, 0x2000) != want.peek(0, 0x2000) {
			t.Errorf("%s: another chip", name)
		}
	}
}

// The bench can show an external node only what has a register.
func TestReferenceMapHasEveryField(t *testing.T) {
	names := slices.Concat(fieldNames(schema.Info), fieldNames(schema.Node), fieldNames(schema.Port), fieldNames(schema.Event), schema.Tables, schema.Features)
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

// FuzzMap checks that a map is refused with a line number, or else is safe to use.
func FuzzMap(f *testing.F) {
	example, err := os.ReadFile(exampleMap)
	must(f, err)
	f.Add(string(example))
	f.Add("version = 1\n[[port]]\n[tables.Linear]\nat.x = 1")
	f.Fuzz(func(t *testing.T, text string) {
		dir := t.TempDir()
		o := chip.Options{Window: filepath.Join(dir, "regs"), Interrupt: filepath.Join(dir, "irq"), Map: filepath.Join(dir, "map")}
		must(t, os.WriteFile(o.Map, []byte(text), 0o600))
		if _, err := regs.CheckMap(o.Map); err != nil {
			if !regexp.MustCompile(`^[^:]+:\d+: `).MatchString(err.Error()) {
				t.Errorf("no line in %q", err)
			}
			return
		}
		c, err := chip.Create(o, mem.New(mem.Switch(8), nodeGUID))
		if err != nil {
			return
		}
		defer c.Close()
		if d, err := regs.Open(regs.Options{Window: o.Window, Map: o.Map, Timeout: 1}); err == nil {
			_, _ = d.Port(8)
			_ = d.Control(8, hw.Arm)
			c.Step(&hw.Packet{MAD: make(attrs.MAD, attrs.MaxMADSize)}, func(attrs.PortNum, hw.Command) {})
			d.Close()
		}
	})
}
