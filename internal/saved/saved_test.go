package saved_test

import (
	"bufio"
	"bytes"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/saved"
)

// partlyKnown is a switch and an adapter of which some parts could not be read.
func partlyKnown() *saved.Fabric {
	s := saved.NewNode("S", mem.Switch(3))
	s.State.GUID = 0xa00
	s.State.Description = attrs.NewNodeDescription("a \"b\" \xff\n?")
	s.Unknown = saved.Unknown{"LinearTop"}
	s.Port(1).Known = true
	s.Port(1).State = hw.Port{State: attrs.Active, PortConfig: hw.PortConfig{MKey: 7, EnforceInbound: true}}
	s.Port(1).Unknown = saved.Unknown{"FECEnabled.HDR"}
	s.Port(1).Counters = []saved.Counter{{Counter: hw.Counter{Kind: hw.SLXmitData, Index: 3}, Value: 1 << 60}}
	s.Port(2).PeerUnknown = true
	s.AddTable(hw.Table{Kind: hw.Linear}, []byte{0xff, 0, 1, 0xff}, saved.Span{Start: 64, End: 128})

	a := saved.NewNode("host a", mem.HCA(1))
	a.Device = "mlx5_0"
	a.Off = true
	a.Port(1).OtherCountersZero = true
	a.AddTable(hw.Table{Kind: hw.PKeys, Port: 1}, []byte{0xff, 0xff, 0, 0})
	return &saved.Fabric{
		Nodes:  []*saved.Node{s, a},
		Cables: []saved.Cable{{A: saved.End{Node: "S", Port: 1}, B: saved.End{Node: "host a", Port: 1}}},
	}
}

func text(t testing.TB, f *saved.Fabric) string {
	var out strings.Builder
	peertest.Must(t, saved.Write(&out, f))
	return out.String()
}

func TestFileComesBackAsPeopleSaveIt(t *testing.T) {
	want := partlyKnown()
	clean := text(t, want)
	variants := map[string]string{
		"clean":       clean,
		"CRLF":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":         "\ufeff" + clean,
		"title":       "Our cluster\n\n" + clean,
		"blank lines": strings.ReplaceAll(clean, "\n", " \n\n# a note\n\t"),
		"edited":      strings.ReplaceAll(strings.Split(clean, " crc32=")[0], "port 1 State", "PORT 1 state"),
	}
	for name, variant := range variants {
		r := bufio.NewReader(strings.NewReader(variant))
		if !saved.Detect(r) {
			t.Errorf("%s: not detected", name)
		}
		got, err := saved.Read(name, r)
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: error %v, or another fabric than\n%s", name, err, clean)
		}
	}
}

func TestDamageIsRefusedWithItsCause(t *testing.T) {
	clean := text(t, partlyKnown())
	tests := []struct{ old, changed, cause string }{
		{old: "smad-fabric 1", changed: "smad-fabric 2", cause: `f:1: the file has version "2"`},
		{old: "\n\n", changed: "\r\r", cause: "CR alone"},
		{old: "smad-fabric 1", changed: "", cause: "no saved fabric"},
		{old: "data=ff0001", changed: "data=ff0002", cause: "checksum is wrong"},
		{old: "data=ff0001", changed: "data=ff000", cause: "f:9: the data is not pairs"},
		{old: "\nend ", changed: "\n#", cause: "cut short"},
		{old: "State=4", changed: "State=256", cause: "f:5: State is not a number of 8 bits"},
		{old: "State=4", changed: "Colour=4", cause: `unexpected "Colour"`},
		{old: "NumPorts=3", changed: "NumPorts=3 off=0", cause: `unexpected "off"`},
		{old: "State=4", changed: "State=4 peer-unknown=false", cause: `unexpected "peer-unknown"`},
		{old: "State=4", changed: "LMC=8", cause: "LMC above 7"},
		{old: "NumPorts=3", changed: "NumPorts=0", cause: "NumPorts is not from 1"},
		{old: "port 2", changed: "port 4", cause: "has no port 4"},
		{old: `node "host a"`, changed: `node "S"`, cause: "already"},
		{old: "mlx5_0", changed: "../x", cause: "not a plain name"},
		{old: "PKeys ports=1-1", changed: "PKeys ports=1-2", cause: "no such table"},
		{old: "unknown=64-127", changed: "unknown=64-49152", cause: "no such table"},
		{old: `1 "host a" 1`, changed: `1 "S" 1`, cause: "has a cable already"},
		{old: `1 "host a" 1`, changed: `1 "B" 1`, cause: "no node above"},
	}
	for _, test := range tests {
		_, err := saved.Read("f", strings.NewReader(strings.Replace(clean, test.old, test.changed, 1)))
		if err == nil || !strings.Contains(err.Error(), test.cause) {
			t.Errorf("%q as %q: got %v, want %q", test.old, test.changed, err, test.cause)
		}
	}
}

func TestEqualTablesShareALine(t *testing.T) {
	n := saved.NewNode("S", mem.Switch(36))
	odd := hw.Table{Kind: hw.SLtoVL, Port: 5, Index: 7}
	for table := range n.Info.Tables() {
		if table == odd {
			n.AddTable(table, []byte{0x11})
		} else if table.Kind == hw.SLtoVL {
			n.AddTable(table, []byte{0x01, 0x23})
		}
	}
	if len(n.Tables) != 5 {
		t.Errorf("%d ranges, want those above, below and beside the odd table: %v", len(n.Tables), n.Tables)
	}
	if got := n.Table(odd).Data; !bytes.Equal(got, []byte{0x11}) {
		t.Errorf("the odd table holds %x", got)
	}
	if n.Table(hw.Table{Kind: hw.SLtoVL, Port: 36, Index: 36}) == nil || n.Table(hw.Table{Kind: hw.Linear}) != nil {
		t.Error("a table is known that was not added, or the reverse")
	}
}

func TestWriteFileIsPrivateAndLeavesNothingElse(t *testing.T) {
	path := peertest.WriteFile(t, "fabric", "old")
	peertest.Must(t, os.Chmod(path, 0o644))
	peertest.Must(t, saved.WriteFile(path, partlyKnown()))
	info, err := os.Stat(path)
	peertest.Must(t, err)
	files, err := os.ReadDir(filepath.Dir(path))
	peertest.Must(t, err)
	if info.Mode().Perm() != 0o600 || len(files) != 1 {
		t.Errorf("the mode is %v, and the folder holds %v", info.Mode(), files)
	}
	if err := saved.WriteFile(filepath.Dir(path), partlyKnown()); err == nil {
		t.Error("a folder was replaced")
	}
}

func FuzzRead(f *testing.F) {
	unchecked, _, _ := strings.Cut(text(f, partlyKnown()), " crc32=")
	f.Add(unchecked)
	f.Fuzz(func(t *testing.T, file string) {
		read, err := saved.Read("fuzz", strings.NewReader(file))
		if err != nil {
			return
		}
		written := text(t, read)
		again, err := saved.Read("again", strings.NewReader(written))
		if err != nil || text(t, again) != written {
			t.Errorf("error %v, or another fabric, from\n%s", err, written)
		}
	})
}
