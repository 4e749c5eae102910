package attrs_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
)

func TestAccessorsTouchOnlyTheirBits(t *testing.T) {
	p := (*attrs.PortInfo)(bytes.Repeat([]byte{0xff}, 64))
	p.SetLID(0x1234)
	p.SetLMC(0xfa) // too wide: the low three bits count
	p.SetPartitionEnforcementOutbound(false)
	p.SetLinkRoundTripLatency(0x0a0b0c)
	want := bytes.Repeat([]byte{0xff}, 64)
	copy(want[16:], []byte{0x12, 0x34})
	want[34] = 0xfa
	want[43] = 0xfb
	copy(want[57:], []byte{0x0a, 0x0b, 0x0c})
	if !bytes.Equal(p[:], want) || p.LMC() != 2 || p.MKeyProtectBits() != 3 || p.LinkRoundTripLatency() != 0x0a0b0c {
		t.Errorf("got %x", p[:])
	}
	var lanes attrs.SLtoVLTable
	lanes.SetVL(0, 1)
	lanes.SetVL(15, 0xe)
	var random attrs.RandomForwardingTable
	random.SetLID(1, 0x0102)
	random.SetValid(1, true)
	random.SetLMC(1, 5)
	random.SetPort(1, 9)
	if got := fmt.Sprintf("%x %x", lanes[:], random[:8]); got != "100000000000000e 000000000102d009" {
		t.Error(got)
	}
}

func TestKeysAndTextAreSafeToPrint(t *testing.T) {
	m := attrs.NewSMP(attrs.MethodSet, attrs.IDPortInfo, 0)
	m.SetMKey(0x777777)
	(*attrs.PortInfo)(m.Data()).SetMKey(0x777777)
	trap := attrs.NewSMP(attrs.MethodTrap, attrs.IDNotice, 0)
	copy(trap.Data(), "\x82\x00\x00\x01\x01\x00")
	(*attrs.BadMKeyDetails)(trap.Data()[10:]).SetMKey(0x777777)

	var out bytes.Buffer
	key := m.MKey()
	fmt.Fprintf(&out, "%v %v %v %d %x %#v", m, m.Fields(), trap.Fields(), key, key, key)
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "key", key)
	if err := json.NewEncoder(&out).Encode(m.Fields()); err != nil {
		t.Fatal(err)
	}
	text := out.String()
	if strings.Contains(text, "777777") || strings.Contains(text, "7829367") || strings.Count(text, "hidden") != 7 {
		t.Error(text)
	}

	d := attrs.NewNodeDescription("\x1b[2J" + strings.Repeat("é", 40))
	if got, want := d.Fields().String(), `Description="\x1b[2J`+strings.Repeat("é", 30)+`"`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if cut := attrs.NewNodeDescription("a" + strings.Repeat("é", 40)).String(); len(cut) != 63 {
		t.Errorf("a character was cut in half: %q", cut)
	}
}

func TestNames(t *testing.T) {
	for got, want := range map[string]string{
		attrs.ClassSubnAdm.MethodName(0x92):       "GetTableResp",
		attrs.ClassSubnRouted.MethodName(0x12):    "0x12",
		attrs.ClassSubnAdm.StatusName(0x301):      "Busy|NoRecords",
		attrs.Status(0x30c).String():              "UnsupportedAttribute|0x0300",
		attrs.ClassSubnAdm.AttributeName(0x35):    "PathRecord",
		attrs.Class(0x07).AttributeName(0x10):     "ConnectRequest",
		attrs.Class(0x32).String():                "Vendor(0x32)",
		(attrs.Width1x | attrs.Width4x).String():  "1x|4x",
		(attrs.FDR10 | attrs.QDR).Best().String(): "FDR10",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// TestNamesAllThatLibibumadDoes reads the constants from Debian's libibumad-dev.
func TestNamesAllThatLibibumadDoes(t *testing.T) {
	var headers []byte
	for _, name := range []string{"types", "sm", "sa", "cm"} {
		text, err := os.ReadFile("/usr/include/infiniband/umad_" + name + ".h")
		if err != nil && os.Getenv("CI") == "" {
			t.Skip("libibumad-dev is not installed; make test installs it")
		}
		if err != nil {
			t.Fatal(err)
		}
		headers = append(headers, text...)
	}
	sa := attrs.ClassSubnAdm
	for prefix, name := range map[string]func(uint64) string{
		"CLASS":     func(v uint64) string { return attrs.Class(v).String() },
		"METHOD":    func(v uint64) string { return attrs.Method(v).String() },
		"STATUS":    func(v uint64) string { return attrs.Status(v).String() },
		"ATTR":      func(v uint64) string { return attrs.ID(v).String() },
		"SM_ATTR":   func(v uint64) string { return attrs.ID(v).String() },
		"SA_METHOD": func(v uint64) string { return sa.MethodName(attrs.Method(v)) },
		"SA_STATUS": func(v uint64) string { return sa.StatusName(attrs.Status(v << 8)) },
		"SA_ATTR":   func(v uint64) string { return sa.AttributeName(attrs.ID(v)) },
		"CM_ATTR":   func(v uint64) string { return attrs.Class(7).AttributeName(attrs.ID(v)) },
	} {
		constants := regexp.MustCompile(`\bUMAD_`+prefix+`_(\w+)\s*=\s*\(?(0x\w+|\d+)( << 2)?`).FindAllSubmatch(headers, -1)
		if len(constants) == 0 {
			t.Errorf("no %s constants found", prefix)
		}
		for _, c := range constants {
			value, _ := strconv.ParseUint(string(c[2]), 0, 16)
			if c[3] != nil {
				value <<= 2
			}
			if !bytes.HasSuffix(c[1], []byte("MASK")) && strings.Contains(" "+name(value), " 0x") {
				t.Errorf("%s has no name", c[0])
			}
		}
	}
}

func FuzzDump(f *testing.F) {
	f.Add([]byte(attrs.NewSMP(attrs.MethodTrap, attrs.IDNotice, 0)))
	f.Add([]byte(attrs.NewSMP(attrs.MethodGet, attrs.IDNodeDescription, 0).Direct(1, 2)))
	f.Fuzz(func(t *testing.T, data []byte) {
		m := attrs.MAD(data)
		text := m.String() + m.Fields().String()
		if strings.ContainsFunc(text, func(r rune) bool { return r < ' ' }) {
			t.Errorf("control characters in %q", text)
		}
	})
}

func TestVLCodesAreCounted(t *testing.T) {
	for code, want := range []int{0, 1, 2, 4, 8, 15, 0} {
		if got := attrs.VLs(code).Count(); got != want {
			t.Errorf("code %d stands for %d VLs, want %d", code, got, want)
		}
	}
}

// The agent stores the entries unread, so no test against a peer reaches this layout.
// The bytes are as cc_setup_mad_data in opensm writes them.
func TestCongestionControlTableLayout(t *testing.T) {
	table := attrs.CongestionControlTable{0x00, 0x45, 6: 0x80, 7: 0x66}
	if table.Limit() != 69 || table.Shift(1) != 2 || table.Multiplier(1) != 102 {
		t.Errorf("the table reads %v", table.Fields())
	}
}
