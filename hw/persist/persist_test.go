package persist_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/linktest"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/persist"
	"github.com/smad/smad/internal/peertest"
)

var (
	must   = peertest.Must
	pkeys  = hw.Table{Kind: hw.PKeys}
	linear = hw.Table{Kind: hw.Linear}
	slToVL = hw.Table{Kind: hw.SLtoVL, Port: 2, Index: 1}
)

// chip is a switch whose power-on values are not those of package mem.
type chip struct {
	*mem.Device
	writes int
	broken error // what SetPort returns
}

func newChip(t *testing.T) *chip {
	c := &chip{}
	c.powerOn(t)
	return c
}

func (c *chip) powerOn(t *testing.T) {
	c.Device = mem.New(mem.Switch(4), 0x100)
	c.UpdateNode(func(n *hw.Node) { n.LifeTime = 9 })
	must(t, c.Device.WriteTable(slToVL, 0, []byte{0x77, 0x77}))
}

func (c *chip) SetPort(n attrs.PortNum, config hw.PortConfig) error {
	if c.broken != nil {
		return c.broken
	}
	c.writes++
	return c.Device.SetPort(n, config)
}

func (c *chip) WriteTable(t hw.Table, offset int, src []byte) error {
	c.writes++
	return c.Device.WriteTable(t, offset, src)
}

func (c *chip) setLink(n attrs.PortNum, up bool) {
	linktest.SetLink(c, n, up)
}

func newOptions(t *testing.T) persist.Options {
	return persist.Options{Path: filepath.Join(t.TempDir(), "state")}
}

func open(t *testing.T, c *chip, options persist.Options) *persist.Device {
	t.Helper()
	d, err := persist.Open(c, options)
	must(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

func setKey(d hw.Device, key attrs.MKey) error {
	p, err := d.Port(0)
	if err != nil {
		return err
	}
	p.MKey = key
	p.LID = 7
	return d.SetPort(0, p.PortConfig)
}

func configure(t *testing.T, d *persist.Device) {
	t.Helper()
	must(t, setKey(d, 0xfeed))
	must(t, d.WriteTable(pkeys, 2, []byte{0x80, 0x05}))
	must(t, d.WriteTable(linear, 1, []byte{3}))
	set := hw.TableSet{Kind: hw.SLtoVL}
	set.Ports.Add(slToVL.Port)
	set.Indexes.Add(attrs.PortNum(slToVL.Index))
	must(t, hw.WriteTables(d, set, 0, []byte{0}))
	must(t, d.Control(3, hw.Disable))
	must(t, d.Commit())
}

// settings describes what configure changes.
func settings(t *testing.T, d hw.Device) string {
	t.Helper()
	node, err := d.Node()
	must(t, err)
	end, err := d.Port(0)
	must(t, err)
	third, err := d.Port(3)
	must(t, err)
	text := fmt.Sprintf("life %d key %x LID %d %v", node.LifeTime, uint64(end.MKey), end.LID, third.Phys)
	for _, table := range []hw.Table{pkeys, linear, slToVL} {
		data := make([]byte, 4)
		must(t, d.ReadTable(table, 0, data))
		text += fmt.Sprintf(" %x", data)
	}
	return text
}

const (
	blank      = "life 9 key 0 LID 0 Polling ffff0000 ffffffff 77770000"
	keysOnly   = "life 9 key feed LID 0 Polling ffff8005 ffffffff 77770000"
	configured = "life 9 key feed LID 7 Disabled ffff8005 ff03ffff 00770000"
)

func expect(t *testing.T, d hw.Device, want string) {
	t.Helper()
	if got := settings(t, d); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestContract(t *testing.T) {
	hwtest.Run(t, func(t *testing.T) hwtest.Fixture {
		c := &chip{Device: mem.New(mem.Switch(4), 0x100)}
		return hwtest.Fixture{Device: open(t, c, newOptions(t)), SetLink: c.setLink}
	})
}

func TestRestartRestoresWhatWasLostAndNothingElse(t *testing.T) {
	options := newOptions(t)
	c := newChip(t)
	d := open(t, c, options)
	expect(t, d, blank)
	configure(t, d)
	d.Close()

	c.writes = 0
	d = open(t, c, options)
	expect(t, d, configured)
	if c.writes != 0 {
		t.Errorf("a device that had lost nothing got %d writes", c.writes)
	}
	d.Close()

	expect(t, open(t, newChip(t), options), configured)
}

func TestNewEpochAndReset(t *testing.T) {
	for _, tt := range []struct {
		keepKeys, surviveReset bool
		afterEpoch, afterReset string
	}{
		{afterEpoch: blank, afterReset: blank},
		{keepKeys: true, afterEpoch: keysOnly, afterReset: keysOnly},
		{surviveReset: true, afterEpoch: blank, afterReset: configured},
	} {
		options := newOptions(t)
		options.KeepKeys = tt.keepKeys
		options.SurviveReset = tt.surviveReset
		c := newChip(t)
		d := open(t, c, options)
		configure(t, d)
		c.powerOn(t)
		c.Raise(hw.Event{Kind: hw.Reset})
		if e, _ := d.NextEvent(); e.Kind != hw.Reset {
			t.Errorf("the agent got the event %+v", e)
		}
		expect(t, d, tt.afterReset)
		d.Close()

		d = open(t, newChip(t), options)
		expect(t, d, tt.afterReset)
		configure(t, d)
		d.Close()
		options.Epoch = "later"
		expect(t, open(t, newChip(t), options), tt.afterEpoch)
	}
}

func TestWhatCannotBeSavedIsTakenBack(t *testing.T) {
	options := newOptions(t)
	options.InHardware = []hw.TableKind{hw.Linear}
	d := open(t, newChip(t), options)
	must(t, os.MkdirAll(options.Path+".new/in the way", 0o700))

	must(t, d.WriteTable(slToVL, 0, []byte{1}))
	for what, err := range map[string]error{"table": d.Commit(), "key": setKey(d, 1), "command": d.Control(3, hw.Disable)} {
		if err == nil {
			t.Errorf("the %s was not refused", what)
		}
	}
	expect(t, d, blank)
	must(t, d.WriteTable(linear, 1, []byte{3}))
	must(t, d.Commit())
	must(t, d.Control(1, hw.Poll))

	must(t, os.RemoveAll(options.Path+".new"))
	configure(t, d)
	expect(t, d, configured)
}

func TestDeviceIsNotServedWithoutItsKey(t *testing.T) {
	options := newOptions(t)
	options.KeepKeys = true
	c := newChip(t)
	d := open(t, c, options)
	configure(t, d)
	c.powerOn(t)
	c.broken = errors.New("still starting")
	c.Raise(hw.Event{Kind: hw.Reset})
	d.NextEvent()
	if _, err := d.Port(0); !errors.Is(err, c.broken) || !errors.Is(d.EventErr(), c.broken) {
		t.Errorf("Port returned %v", err)
	}
	c.broken = nil
	expect(t, d, keysOnly)
}

func TestOnlySoftLinksAreActivatedAgain(t *testing.T) {
	for soft, want := range map[bool]attrs.PortState{true: attrs.Active, false: attrs.Init} {
		options := newOptions(t)
		options.SoftLinks = soft
		c := newChip(t)
		c.setLink(1, true)
		d := open(t, c, options)
		must(t, d.Control(1, hw.Arm))
		must(t, d.Control(1, hw.Activate))
		d.Close()

		c = newChip(t)
		c.setLink(1, true)
		if p, _ := open(t, c, options).Port(1); p.State != want {
			t.Errorf("with SoftLinks %v the port is %v, want %v", soft, p.State, want)
		}
	}
}
