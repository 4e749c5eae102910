package stl_test

import (
	"encoding/hex"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/attrs/stl"
)

var dumps = []struct{ id, modifier, data, summary, fields string }{
	{
		id:       "0087",
		modifier: "02000001",
		data:     "0030005400080004 000d003100000000",
		summary:  "PortStateInfo",
		fields:   "0.NeighborNormal=true 0.OfflineDisabledReason=None 0.PhysState=LinkUp 0.PortState=Active 0.DowngradeTxActive=4x 0.DowngradeRxActive=3x 1.LEDEnabled",
	},
	{
		id:       "0017",
		modifier: "00000000",
		data:     strings.Repeat("e3", 32),
		summary:  "SLtoSC",
		fields:   "To=[3 3 ",
	},
	{
		id:       "0080",
		modifier: "00000002",
		data:     "0031000101000001 8000000000000000 0011800600000000",
		summary:  "Aggregate",
		fields:   "0.LEDInfo.On=true 1.NodeInfo.Modifier=0 1.NodeInfo.Failed=true",
	},
	{
		id:       "0015",
		modifier: "01000000",
		data:     strings.Repeat("00", 112) + "1122334455667788" + strings.Repeat("00", 122),
		summary:  "PortInfo",
		fields:   "MKey=hidden",
	},
	{
		id:       "0002",
		modifier: "00000000",
		data:     "820000020100" + strings.Repeat("00", 42) + "1122334455667788" + strings.Repeat("00", 40),
		summary:  "Notice",
		fields:   "MKey=hidden",
	},
	{
		id:       "0002",
		modifier: "00000000",
		data:     "840000040801" + strings.Repeat("00", 90),
		summary:  "Notice",
		fields:   "Producer=ClassManager Trap=2049",
	},
}

func reply(id, modifier, data string) attrs.MAD {
	m, _ := hex.DecodeString("80018081000000000000000000000001" + id + "0000" + modifier + "1122334455667788" + strings.ReplaceAll(data, " ", ""))
	return m
}

func TestDump(t *testing.T) {
	for _, c := range dumps {
		m := reply(c.id, c.modifier, c.data)
		got := m.String() + " " + stl.Fields(m).String()
		if !strings.Contains(got, "GetResp("+c.summary+")") || !strings.Contains(got, c.fields) || strings.Contains(got, "11223344") {
			t.Errorf("%s\nwant %s with %s, and no key", got, c.summary, c.fields)
		}
	}
	if got := attrs.Trap(0x801).Meaning(); got != "cost matrix changed" {
		t.Errorf("trap 0x801 means %q", got)
	}
	if got := stl.Fields(attrs.NewSMP(attrs.MethodGetResp, attrs.IDLedInfo, 0)).String(); got != "On=false" {
		t.Errorf("an InfiniBand SMP decodes as %q", got)
	}
}

func FuzzFields(f *testing.F) {
	for _, c := range dumps {
		f.Add([]byte(reply(c.id, c.modifier, c.data)))
	}
	f.Fuzz(func(t *testing.T, mad []byte) {
		if text := stl.Fields(mad).String(); strings.ContainsAny(text, "\n\x1b") {
			t.Errorf("control characters in %q", text)
		}
	})
}
