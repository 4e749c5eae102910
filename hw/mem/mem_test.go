package mem_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/hwtest"
	"github.com/smad/smad/hw/internal/linktest"
	"github.com/smad/smad/hw/mem"
)

// countingDevice has a counter of each mode.
type countingDevice struct {
	*mem.Device
	*mem.Counters
}

func newFixture(info hw.Info) hwtest.Fixture {
	d := countingDevice{
		Device: mem.New(info, 0x100),
		Counters: mem.NewCounters(hw.CounterSet{StartAtZero: true, Counters: []hw.CounterInfo{
			{Kind: hw.XmitData, Bits: 64},
			{Kind: hw.VLRcvPkts, Bits: 32, Indexes: 0x8003},
			{Kind: hw.SymbolErrors, Bits: 16, Mode: hw.Sticks},
			{Kind: hw.LinkDowned, Bits: 4, Mode: hw.ClearsOnRead},
		}}),
	}
	return hwtest.Fixture{Device: d, SetLink: d.setLink, Count: d.Count}
}

func (d countingDevice) setLink(n attrs.PortNum, up bool) {
	linktest.SetLink(d, n, up)
}

func TestContract(t *testing.T) {
	enhanced := mem.Switch(hw.MaxPorts)
	enhanced.Features &^= hw.SLMapping
	enhanced.Features |= hw.EnhancedPort0 | hw.CongestionManagement
	enhanced.CongestionTableCap = 2
	enhanced.HierarchyCap = 1
	random := mem.Switch(8)
	random.LinearCap = 0
	random.RandomCap = 100
	for name, info := range map[string]hw.Info{
		"HCA":        mem.HCA(2),
		"switch":     mem.Switch(36),
		"enhanced":   enhanced,
		"random":     random,
		"HFI":        mem.HFI(2),
		"OPA switch": mem.OPASwitch(48),
	} {
		t.Run(name, func(t *testing.T) {
			hwtest.Run(t, func(*testing.T) hwtest.Fixture { return newFixture(info) })
		})
	}
}

func takeEvents(d *mem.Device) []hw.Event {
	var events []hw.Event
	for {
		e, ok := d.NextEvent()
		if !ok {
			return events
		}
		events = append(events, e)
	}
}

func TestAFloodOfEventsHidesNoOther(t *testing.T) {
	const kept = 1024
	d := mem.New(mem.Switch(4), 0x100)
	want := []hw.Event{
		{Kind: hw.LinkChanged, Port: 1},
		{Kind: hw.LinkChanged, Port: 2},
		{Kind: hw.BadQKey},
		{Kind: hw.GIDAdded, GID: attrs.GID{1}},
		{Kind: hw.GIDRemoved, GID: attrs.GID{1}},
		{Kind: hw.GIDAdded, GID: attrs.GID{1}},
		{Kind: hw.Reset},
		{Kind: hw.LinkChanged, Port: 1}, // the reset makes the agent forget the first
	}
	for range 5 * kept {
		d.Raise(hw.Event{Kind: hw.BadPKey, Port: 1})
	}
	for _, e := range want {
		d.Raise(e)
	}
	d.Raise(hw.Event{Kind: hw.LinkChanged, Port: 1})
	d.Raise(hw.Event{Kind: hw.Reset})
	if got := takeEvents(d)[kept:]; !slices.Equal(got, want) {
		t.Errorf("after the flood came\n%v, want\n%v", got, want)
	}
}

func TestLostEventsAreReported(t *testing.T) {
	const kept = 65536
	d := mem.New(mem.HCA(1), 0x100)
	for range kept + 3 {
		d.Raise(hw.Event{Kind: hw.GIDAdded, Port: 1})
	}
	if got := len(takeEvents(d)); got != kept {
		t.Errorf("%d events waited, want %d", got, kept)
	}
	if err := d.EventErr(); err == nil || !strings.HasPrefix(err.Error(), "3 events") {
		t.Errorf("the loss is reported as %v", err)
	}
	if err := d.EventErr(); err != nil {
		t.Errorf("the loss is reported again: %v", err)
	}
}

func TestOutOfRangeIsAnError(t *testing.T) {
	d := mem.New(mem.HCA(1), 0x100)
	_, portErr := d.Port(0)
	for name, err := range map[string]error{
		"port 0 of an HCA": portErr,
		"setting port 2":   d.SetPort(2, hw.PortConfig{}),
		"arming port 2":    d.Control(2, hw.Arm),
		"an HCA's LFT":     d.ReadTable(hw.Table{Kind: hw.Linear}, 0, make([]byte, 1)),
		"past the end":     d.WriteTable(hw.Table{Kind: hw.PKeys, Port: 1}, 255, make([]byte, 2)),
		"before the start": d.ReadTable(hw.Table{Kind: hw.PKeys, Port: 1}, -1, make([]byte, 2)),
	} {
		if err == nil {
			t.Errorf("%s: no error", name)
		}
	}
}
