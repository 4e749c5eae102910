package state_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/state"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/peertest"
)

var (
	must  = peertest.Must
	lft   = hw.Table{Kind: hw.Linear}
	pkeys = hw.Table{Kind: hw.PKeys}
)

func tryOpen(o state.Options) (*state.Device, error) {
	return state.Open(mem.New(mem.Switch(8), 0x100), o)
}

func open(t testing.TB, o state.Options) *state.Device {
	t.Helper()
	d, err := tryOpen(o)
	must(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

// withFile returns the options of a file that holds data.
func withFile(t testing.TB, data []byte) state.Options {
	o := state.Options{Path: filepath.Join(t.TempDir(), "state"), Epoch: "first"}
	if data != nil {
		must(t, os.WriteFile(o.Path, data, 0o600))
	}
	return o
}

func setKey(p *hw.Port) {
	p.MKey = 0xfeedface12345678
	p.MKeyProtect = 2
	p.MKeyLease = 60
}

// configure makes the changes that testdata/v1.state holds.
func configure(t testing.TB, d hw.Device) {
	node, _ := d.Node()
	node.Description = attrs.NewNodeDescription("leaf\n1")
	node.LinearTop = 70
	node.LED = true
	must(t, d.SetNode(node.NodeConfig))
	must(t, d.WriteTable(lft, 62, []byte{1, 2, 3}))
	must(t, d.WriteTable(pkeys, 2, []byte{0x80, 0x01}))
	must(t, d.WriteTable(hw.Table{Kind: hw.SLtoVL, Port: 3, Index: 2}, 0, []byte{1, 2, 3, 4, 5, 6, 7, 0}))
	p, _ := d.Port(0)
	setKey(&p)
	p.LID = 7
	p.SMLID = 1
	p.FECEnabled.HDR = 4
	must(t, d.SetPort(0, p.PortConfig))
	must(t, d.Control(5, hw.Disable))
}

func dump(d hw.Device) string {
	var out strings.Builder
	info := d.Info()
	node, _ := d.Node()
	fmt.Fprintf(&out, "%+v\n", node)
	for n := range info.Ports() {
		p, _ := d.Port(n)
		fmt.Fprintf(&out, "%+v %x\n", p, uint64(p.MKey))
	}
	for table, size := range info.Tables() {
		data := make([]byte, size)
		_ = d.ReadTable(table, 0, data)
		fmt.Fprintf(&out, "%x ", crc32.ChecksumIEEE(data))
	}
	return out.String()
}

func version1(t testing.TB) []byte {
	data, err := os.ReadFile("testdata/v1.state")
	must(t, err)
	return data
}

func TestRestartRestoresEverything(t *testing.T) {
	want := mem.New(mem.Switch(8), 0x100)
	configure(t, want)
	written := withFile(t, nil)
	first := open(t, written)
	configure(t, first)
	first.Close()
	for name, o := range map[string]state.Options{"just written": written, "version 1": withFile(t, version1(t))} {
		d := open(t, o)
		if !d.Restored || dump(d) != dump(want) {
			t.Errorf("%s: Restored is %v, with\n%s, want\n%s", name, d.Restored, dump(d), dump(want))
		}
	}
	if info, err := os.Stat(written.Path); err != nil || info.Mode() != 0o600 {
		t.Errorf("the file is %v, %v", info, err)
	}
}

func TestPowerCycleKeepsOnlyKeysAndOnlyIfAsked(t *testing.T) {
	for _, keep := range []bool{false, true} {
		want := mem.New(mem.Switch(8), 0x100)
		if keep {
			want.UpdatePort(0, setKey)
			must(t, want.WriteTable(pkeys, 2, []byte{0x80, 0x01}))
		}
		o := withFile(t, version1(t))
		o.Epoch = "second"
		o.KeepKeys = keep
		for _, restored := range []bool{false, true} {
			d := open(t, o)
			if dropped := !keep && !restored; d.DroppedKey != dropped {
				t.Errorf("DroppedKey is %v, want %v", d.DroppedKey, dropped)
			}
			info := d.Info()
			if d.Restored != restored || dump(d) != dump(want) || info.Has(hw.MKeyNVRAM|hw.PKeyNVRAM) != keep {
				t.Errorf("KeepKeys %v: Restored is %v, features %#x, with\n%s", keep, d.Restored, info.Features, dump(d))
			}
			d.Close()
		}
	}
}

func TestWritesOnlyChanges(t *testing.T) {
	o := withFile(t, version1(t))
	// The link keeps the inode's number from being used again.
	must(t, os.Link(o.Path, o.Path+".old"))
	before, _ := os.Stat(o.Path)
	d := open(t, o)
	configure(t, d)
	d.UpdatePort(0, func(p *hw.Port) { p.PKeyViolations++ })
	must(t, d.Commit())
	if after, _ := os.Stat(o.Path); !os.SameFile(before, after) {
		t.Error("repeating the settings replaced the file")
	}
	must(t, d.WriteTable(lft, 0, []byte{4}))
	must(t, d.Commit())
	if after, _ := os.Stat(o.Path); os.SameFile(before, after) {
		t.Error("a new route did not replace the file")
	}
}

func TestKeyThatCannotBeSavedIsNotInForce(t *testing.T) {
	o := withFile(t, nil)
	d := open(t, o)
	must(t, os.MkdirAll(o.Path+".new/in the way", 0o700))
	err := d.SetPort(0, hw.PortConfig{MKey: 1})
	if p, _ := d.Port(0); err == nil || p.MKey != 0 {
		t.Errorf("SetPort returned %v, and the key is %v", err, p.MKey)
	}
	must(t, os.RemoveAll(o.Path+".new"))
	must(t, d.SetPort(0, hw.PortConfig{MKey: 1}))
}

func TestFailedSaveFailsOnlyWhatNeedsTheFile(t *testing.T) {
	o := withFile(t, version1(t))
	d := open(t, o)
	before := dump(d)
	must(t, os.MkdirAll(o.Path+".new/in the way", 0o700))
	must(t, d.WriteTable(lft, 60, []byte{9, 9, 9, 9, 9, 9}))
	must(t, d.WriteTable(lft, 62, []byte{8}))
	if err := d.Commit(); err == nil || dump(d) != before {
		t.Errorf("Commit returned %v, and left\n%s", err, dump(d))
	}

	d.UpdateNode(func(n *hw.Node) { n.PortStateChange = true })
	if d.Save() == nil {
		t.Error("Save hid its failure")
	}
	configure(t, d) // as it is already
	must(t, d.Commit())

	must(t, os.RemoveAll(o.Path+".new"))
	must(t, d.Commit())
	d.Close()
	if node, _ := open(t, o).Node(); !node.PortStateChange {
		t.Error("the latch was not saved once the disk had room")
	}
}

func TestSymbolicLinkStaysAndItsTargetIsSaved(t *testing.T) {
	target := withFile(t, nil) // which does not exist yet
	dir := t.TempDir()
	relative, err := filepath.Rel(dir, target.Path)
	must(t, err)
	linked := target
	linked.Path = filepath.Join(dir, "first")
	must(t, os.Symlink(filepath.Join(dir, "second"), linked.Path))
	must(t, os.Symlink(relative, filepath.Join(dir, "second")))

	d := open(t, linked)
	configure(t, d)
	if _, err := tryOpen(target); !strings.Contains(fmt.Sprint(err), "in use") {
		t.Errorf("opening the target gave %v", err)
	}
	d.Close()
	if _, err := os.Readlink(linked.Path); err != nil || dump(open(t, target)) != dump(d) {
		t.Errorf("the link is gone, or its target is stale: %v", err)
	}
}

func TestVersion2LoadsAndIsWrittenAgain(t *testing.T) {
	fixture, err := os.ReadFile("testdata/v2.state")
	must(t, err)
	o := withFile(t, fixture)
	info := mem.Switch(8)
	info.Features |= hw.CongestionManagement
	d, err := state.Open(mem.New(info, 0x100), o)
	must(t, err)
	defer d.Close()
	const name, value = "shadow.0x1560", 0x8000000000000518
	if got, _ := d.Value(name); got != value {
		t.Errorf("the value is %#x", got)
	}
	d.SetValue(name, 1)
	d.SetValue(name, value)
	must(t, os.Remove(o.Path))
	must(t, d.Save())
	if written, _ := os.ReadFile(o.Path); !bytes.Equal(written, fixture) {
		t.Errorf("it was written as\n%s", written)
	}
}

func sealed(body string) []byte {
	return fmt.Appendf([]byte(body), "crc32 %08x\n", crc32.ChecksumIEEE([]byte(body)))
}

const head = "smad-state 1\nguid 0x0000000000000100\nepoch \"first\"\n"

func TestRefusalsNameTheCauseAndTheWayOut(t *testing.T) {
	good := version1(t)
	for _, tt := range []struct {
		data []byte
		want string
	}{
		{data: []byte{}, want: "damaged"},
		{data: good[:len(good)/2], want: "damaged"},
		{data: bytes.Replace(good, []byte("feedface"), []byte("feedfacf"), 1), want: "damaged"},
		{data: bytes.ReplaceAll(good, []byte("\n"), []byte("\r\n")), want: "damaged"},
		{data: sealed("smad-state 3\n"), want: "version 3"},
		{data: sealed(strings.Replace(head, "100", "200", 1)), want: "another device"},
		{data: sealed(strings.Replace(head, "first", "other", 1)), want: "another state file"},
		{data: sealed(head + "port 9 MKey 0xfeedface\n"), want: "line 4"},
		{data: sealed(head + "port 0 Unheard 0x1\n"), want: "line 4"},
		{data: sealed(head + "table Linear 0 0 49152 01\n"), want: "line 4"},
		{data: nil, want: "missing"},
	} {
		o := withFile(t, tt.data)
		o.Running = tt.want != "another device"
		_, err := tryOpen(o)
		text := fmt.Sprint(err)
		hasWayOut := strings.Contains(text, "echo reset > '"+o.Path)
		showsKey := strings.Contains(text, "feedfac")
		if !strings.Contains(text, tt.want) || !hasWayOut || showsKey {
			t.Errorf("%q: got %v, want %q and the way out", tt.data, err, tt.want)
		}
		must(t, os.WriteFile(o.Path, []byte("reset\n"), 0o644))
		if p, _ := open(t, o).Port(0); p.MKey != 0 {
			t.Error("a key survived the reset")
		}
	}
}

func TestSecondProcessIsRefused(t *testing.T) {
	o := withFile(t, nil)
	open(t, o)
	if _, err := tryOpen(o); !strings.Contains(fmt.Sprint(err), "in use") {
		t.Errorf("got %v", err)
	}
}

// FuzzFile checks that whatever is accepted can be saved and read again.
func FuzzFile(f *testing.F) {
	good := string(version1(f))
	f.Add(good[len(head):strings.LastIndex(good, "crc32")])
	f.Add("table Linear 0 0 -1 0102\n")
	f.Fuzz(func(t *testing.T, lines string) {
		o := withFile(t, sealed(head+lines))
		d, err := tryOpen(o)
		if err != nil {
			return
		}
		must(t, d.Control(1, hw.Disable))
		d.Close()
		if got := dump(open(t, o)); got != dump(d) {
			t.Errorf("read back\n%s, want\n%s", got, dump(d))
		}
	})
}

// BenchmarkSaveFullLFT is the worst case: a forwarding table that lives in the file.
func BenchmarkSaveFullLFT(b *testing.B) {
	d := open(b, withFile(b, nil))
	must(b, d.WriteTable(lft, 0, make([]byte, 49152)))
	for i := 0; b.Loop(); i++ {
		must(b, d.WriteTable(lft, 0, []byte{byte(i)}))
		must(b, d.Commit())
	}
}
