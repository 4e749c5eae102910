package regs_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/hw/regs"
	"github.com/smad/smad/hw/regs/chip"
	"github.com/smad/smad/internal/peertest"
)

func TestTraceNamesEachAccess(t *testing.T) {
	var trace strings.Builder
	b := newBoard(t)
	b.Trace = &trace
	d := b.open()
	trace.Reset()
	b.words[statusAt(2)] = statusInit
	changePort(t, d, 2, func(p *hw.Port) { p.NeighborMTU = attrs.MTU512 })
	must(t, d.WriteTable(hw.Table{Kind: hw.VLArbLow, Port: 2}, 2, []byte{1, 2}))
	peertest.WantText(t, trace.String(),
		" read  0x001400 0x0000000000000021 port-registers.Status[port 2] ",
		" port.State[port 2]=0x1",
		" write 0x001408 0x8000000000010418 port-registers.Control[port 2] port.NeighborMTU[port 2]=0x2",
		" write 0x000008 0x00000000000005e9 registers.Scratch\n",
		" write 0x001510 0x0000000000010002 tables.VLArbLow[port 2][1]\n",
	)
	trace.Reset()
	port(t, d, 2)
	if trace.Len() != 0 {
		t.Errorf("reads that show nothing new gave\n%s", &trace)
	}
}

// useKeys sends a key every way that it can reach the chip, and returns the trace and the dump.
func useKeys(t *testing.T, showKeys bool) (trace, dump string) {
	const key = "\x77\x77\x77\x77\x77\x77\x77\x77"
	info := mem.HCA(1)
	info.Features |= hw.CongestionManagement
	r := newRig(t, "", info)
	var traced, dumped strings.Builder
	r.Trace = &traced
	r.ShowKeys = showKeys
	d, mailbox := openMailbox(r)
	changePort(t, d, 1, func(p *hw.Port) { p.MKey = 0x7777777777777777 })
	must(t, d.WriteTable(hw.Table{Kind: hw.CongestionKey, Port: 1}, 0, []byte(key)))
	r.do(func(c *chip.Chip) { c.Deliver(&hw.Packet{MAD: attrs.MAD("\x01\x01" + strings.Repeat(key, 4))}) })
	p := receive(t, mailbox)
	must(t, mailbox.Send(&p))
	must(t, d.Do(func() error {
		d.Store(0x7000, 4, 0x77777777)
		return nil
	}))
	must(t, regs.Dump(r.Options, &dumped))
	return traced.String(), dumped.String()
}

func TestKeysAreHiddenUnlessAskedFor(t *testing.T) {
	trace, dump := useKeys(t, false)
	if strings.Contains(trace+dump, "777777") {
		t.Errorf("a key shows in\n%s%s", trace, dump)
	}
	peertest.WantText(t, trace, "(hidden) port.MKey[port 1]", "(hidden) receive.MAD\n", "(hidden) tables.CongestionKey", "0x007000 (hidden)")
	peertest.WantText(t, dump, "MKey = (hidden)", "CongestionKey = (hidden)")

	trace, dump = useKeys(t, true)
	peertest.WantText(t, trace, "0x77777777 port.MKey", "0x77777777 transmit.MAD+0x4")
	peertest.WantText(t, dump, "MKey = 0x7777777777777777", "CongestionKey[port 1][0]+0x0 = 7777777777777777")
}

func TestDumpDecodesAndDisturbsNothing(t *testing.T) {
	b := newBoard(t)
	d := b.open()
	must(t, d.SetNode(hw.NodeConfig{Description: attrs.NewNodeDescription("leaf\x1b1")}))
	b.words[statusAt(1)] = 0x2000_02e1
	b.words[0x1200] = 1234
	b.words[0x48] = 0xfeed
	b.writes = nil
	b.onLoad = func(at uint32) {
		if at == 0x118 || at == 0x1220 {
			t.Errorf("the count at %#x was cleared by a read", at)
		}
	}
	var dump strings.Builder
	must(t, regs.Dump(b.Options, &dump))
	b.wantWrites("")
	peertest.WantText(t, dump.String(),
		`Description = "leaf\x1b1"`,
		"[port 1]\n", "State = ? (0x7, which the map does not explain)", "SpeedActive = QDR (0x2)",
		"NeighborMTU = 4096 (0x5, as last written)", "QKeyViolations = (a read would clear it)", "counters.XmitData = 1234",
		"Control[port 8] = 0x8000000000010a18, as last written Enable=0x1 Period=0x18", "Vault = (hidden)",
		"SLtoVL[port 0][0]+0x0 = 0000000000000000", "Linear = (indirect",
	)
}

func TestCheckRefusesAMapThatCannotWork(t *testing.T) {
	mailbox := between(t, exampleMap, "[receive]", "[indirect]")
	for _, tt := range []mistake{
		{old: "Arm = 6, Activate = 7, ClearPortStateChange = 15 } }", edit: "Activate = 7 } } #!", want: "no code for Arm"},
		{old: ", ClearPortStateChange = 15 } }", edit: " } } #!", want: "no code for ClearPortStateChange"},
		{old: "Armed = 2, Active = 3 } }", edit: "Active = 3 } } #!", want: "no code or no room for Armed"},
		{old: "LinkChanged = 1, LinkIntegrity = 4, BufferOverrun = 5, FlowWatchdog = 6, BadPKey = 8 } }", edit: "BadPKey = 8 } } #!", want: "LinkChanged"},
		{old: ", VL0-3 = 4 } }", edit: " } } #!", want: "no code or no room for VL0-3, which is the port's VLCap"},
		{old: "DDR = 1, QDR = 0 } }", edit: "DDR = 1 } } #!", want: "no code or no room for SDR|DDR|QDR"},
		{old: mailbox, edit: "", want: "the chip has no mailbox"},
	} {
		path := editedMap(t, exampleMap, tt.old, tt.edit)
		if _, err := regs.CheckMap(path); err != nil {
			t.Errorf("a map that has always loaded no longer does: %v", err)
		}
		_, err := regs.Check(regs.Options{Map: path}, true)
		tt.check(t, path, err)
	}
	for _, path := range []string{"", exampleMap, "testdata/v1.toml", version2Map} {
		if _, err := regs.Check(regs.Options{Map: path}, true); err != nil {
			t.Error(err)
		}
	}
	if _, err := regs.Check(regs.Options{Map: editedMap(t, exampleMap, mailbox, "")}, false); err != nil {
		t.Errorf("with another transport: %v", err)
	}
}

func TestCheckPutsFirstWhatTheChipMustActOn(t *testing.T) {
	unmapped, err := regs.Check(regs.Options{Map: editedMap(t, exampleMap, "\nLinearTop =", "\n#", "\nNeighborMTU =", "\n#")}, true)
	must(t, err)
	want := []string{"node.LinearTop", "node.DefaultMulticastPrimaryPort", "node.DefaultMulticastNotPrimaryPort", "port.LMC", "port.NeighborMTU"}
	if !slices.Equal(unmapped.Hardware, want) || !slices.Contains(unmapped.Others, "port.SMLID") {
		t.Errorf("got %q, want %q first", unmapped, want)
	}
	if text := fmt.Sprint(unmapped); !strings.HasPrefix(text, "The chip must act on") {
		t.Errorf("it prints as %q", text)
	}
}

func TestCheckNamesMissingTablesAndWhatIsNotAdvertised(t *testing.T) {
	unmapped, err := regs.Check(regs.Options{Map: editedMap(t, version2Map, "\nPKeys =", "\n#", "[features]", "[features]\nLED = true")}, true)
	must(t, err)
	want := []string{"info.PartitionCap", "info.PartitionEnforcementCap", "features.LED"}
	if !slices.Equal(unmapped.Withheld, want) {
		t.Errorf("not advertised are %q", unmapped.Withheld)
	}
	peertest.WantText(t, unmapped.String(), " tables.PKeys tables.PortCongestion\n", "not advertised:\n  info.PartitionCap ")

	withoutQP1 := editedMap(t, version2Map, between(t, version2Map, "[receive-general]", "[transmit]"), "")
	unmapped, err = regs.Check(regs.Options{Map: withoutQP1}, true)
	if err != nil || !slices.Equal(unmapped.Withheld, []string{"counters"}) {
		t.Errorf("without QP 1, not advertised are %q: %v", unmapped.Withheld, err)
	}
}

func TestTableWithNoRoomForItsPowerOnValue(t *testing.T) {
	m := mistake{old: ", entry-codes = { 255 = 31 } }", edit: " } #!", want: "no room for 255"}
	path := editedMap(t, version2Map, m.old, m.edit)
	_, err := regs.Check(regs.Options{Map: path}, true)
	m.check(t, path, err)

	// It can still be played.
	d := newRig(t, path, mem.Switch(8)).open()
	wantError(t, d.WriteTable(hw.Table{Kind: hw.Linear}, 3, []byte{0xff}), "tables.Linear has no room for the value of entry 3")
}

func TestCheckAsksForTheStatesOfOmniPath(t *testing.T) {
	check := func(portKeys string) error {
		withoutMailbox := editedExample(t, between(t, exampleMap, "[receive]", "[indirect]"), "")
		path := editedMap(t, withoutMailbox, "[features]\n", "[features]\nOmniPath = true\n",
			"[port0]\n", "[port0]\nState = { at = 4 }\n", "[port]\n", "[port]\n"+portKeys)
		_, err := regs.Check(regs.Options{Map: path}, false)
		return err
	}
	wantError(t, check(""), `"port.ConfigurationStarted" is missing`)
	wantError(t, check("NeighborNormal = false\n"), `"port.NeighborNormal" is missing`)
	wantError(t, check("ConfigurationStarted = { at = 0, bits = 8 }\n"), "no code for StartConfiguration")
	wantError(t, check("DownReason = { at = 0x10 }\n"), "no code for ClearDownReason")
	must(t, check("ConfigurationStarted = true\nNeighborNormal = { at = 0, bits = 9 }\n"))
}
