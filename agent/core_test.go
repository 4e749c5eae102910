package agent_test

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/smad/smad/agent"
	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/mem"
)

// The tests in this file call the core directly, for what a fabric cannot show.

// activeDevice returns a device whose ports are all Active and managed.
func activeDevice(info hw.Info) *mem.Device {
	d := mem.New(info, 0x100)
	for n := range info.Ports() {
		d.UpdatePort(n, func(p *hw.Port) {
			if p.State, p.Phys = attrs.Active, attrs.LinkUp; n == info.EndPort(n) {
				p.LID, p.SMLID, p.SMSL, p.SubnetTimeout = 10+attrs.LID(n), 1, 5, 18
			}
		})
	}
	return d
}

func newAgent(t testing.TB, d hw.Device, options agent.Options) *agent.Agent {
	a, err := agent.New(d, options)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// arriving returns a LID-routed packet that has come in by port 1.
func arriving(m attrs.MAD) *hw.Packet {
	return &hw.Packet{MAD: append(make(attrs.MAD, 0, attrs.MaxMADSize), m...), SLID: 1, DLID: 10, Port: 1}
}

func TestDirectedRouteSteps(t *testing.T) {
	const dropped, answered, local = 255, 254, 253
	for _, tt := range []struct {
		name               string
		info               hw.Info
		returning, origin  bool
		pointer, count     uint8
		next               byte // in both paths
		want, pointerAfter uint8
	}{
		{"an adapter starts a path", mem.HCA(2), false, true, 0, 2, 1, 1, 1},
		{"but not by its other port", mem.HCA(2), false, true, 0, 2, 2, dropped, 0},
		{"or for the wire", mem.HCA(2), false, false, 0, 2, 1, dropped, 0},
		{"an adapter does not relay", mem.HCA(2), false, false, 1, 2, 1, dropped, 0},
		{"not a reply either", mem.HCA(2), true, false, 2, 2, 1, dropped, 0},
		{"a switch relays", mem.Switch(8), false, false, 1, 3, 8, 8, 2},
		{"but not past its last port", mem.Switch(8), false, false, 1, 3, 9, dropped, 0},
		{"or to port 0", mem.Switch(8), false, false, 1, 3, 0, dropped, 0},
		{"a switch relays a reply", mem.Switch(8), true, false, 2, 3, 7, 7, 1},
		{"the end answers", mem.HCA(2), false, false, 63, 63, 2, answered, 63},
		{"a reply ends at software", mem.HCA(2), true, false, 1, 3, 1, local, 0},
		{"64 hops", mem.Switch(8), false, false, 1, 64, 2, dropped, 0},
		{"a pointer past the end", mem.Switch(8), false, false, 5, 3, 2, dropped, 0},
		{"and on the way back", mem.Switch(8), true, false, 5, 3, 2, dropped, 0},
	} {
		p := arriving(attrs.NewSMP(get, 0x11, 0).Direct())
		p.SLID, p.DLID, p.Local = attrs.PermissiveLID, attrs.PermissiveLID, tt.origin
		copy(p.MAD[128:], bytes.Repeat([]byte{tt.next}, 128))
		if p.MAD[6], p.MAD[7] = tt.pointer, tt.count; tt.returning {
			p.MAD[3], p.MAD[4] = 0x81, 0x80
		}
		got := uint8(dropped)
		switch sent := newAgent(t, activeDevice(tt.info), agent.Options{}).Handle(0, p); {
		case sent && p.Local:
			got = local
		case sent && !tt.returning && p.MAD[3] == 0x81 && p.Port == 1:
			got = answered
		case sent:
			got = uint8(p.Port)
		}
		if got != tt.want || got != dropped && p.MAD[6] != tt.pointerAfter {
			t.Errorf("%s: outcome %d with pointer %d, want %d with %d", tt.name, got, p.MAD[6], tt.want, tt.pointerAfter)
		}
	}
}

func TestMalformedPacketsAreDropped(t *testing.T) {
	a := newAgent(t, activeDevice(mem.HCA(1)), agent.Options{})
	for name, damage := range map[string]func(*hw.Packet){
		"empty":           func(p *hw.Packet) { p.MAD = nil },
		"short":           func(p *hw.Packet) { p.MAD = p.MAD[:255] },
		"long":            func(p *hw.Packet) { p.MAD = p.MAD[:257] },
		"base version 2":  func(p *hw.Packet) { p.MAD[0] = 2 },
		"another class":   func(p *hw.Packet) { p.MAD[1] = 4 },
		"permissive SLID": func(p *hw.Packet) { p.SLID = attrs.PermissiveLID },
		"permissive DLID": func(p *hw.Packet) { p.DLID = attrs.PermissiveLID },
		"no such port":    func(p *hw.Packet) { p.Port = 2 },
		"nothing":         nil,
	} {
		p := arriving(attrs.NewSMP(get, 0x11, 0))
		if damage != nil {
			damage(p)
		}
		if a.Handle(0, p) != (damage == nil) {
			t.Errorf("%s: wrongly answered or dropped", name)
		}
	}
}

func TestRandomForwardingTable(t *testing.T) {
	info := mem.Switch(4)
	info.LinearCap, info.RandomCap, info.LIDsPerPort = 0, 17, 4
	a := newAgent(t, activeDevice(info), agent.Options{})
	for _, tt := range []struct {
		method      attrs.Method
		id          attrs.ID
		modifier    uint32
		status      attrs.Status
		data, reply string
	}{
		{get, 0x12, 0, 0, "", "0000 0011 2000 0000 00 ff ff 01 0004"},
		{set, 0x1a, 1, 0, "0040 a0 03 0050 80 04", "0040 a0 03 0000 00 00"},
		{get, 0x1a, 1, 0, "", "0040 a0 03"},
		{get, 0x1a, 2, invalidField, "", "00"},
		{get, 0x19, 0, unsupported, "", "00"},
	} {
		p := arriving(attrs.NewSMP(tt.method, tt.id, tt.modifier))
		copy(p.MAD[64:], unhex(tt.data))
		if !a.Handle(0, p) || p.MAD.Status() != tt.status || !bytes.HasPrefix(p.MAD[64:], unhex(tt.reply)) {
			t.Errorf("%+v: got %v with %x", tt, p.MAD, p.MAD.Data())
		}
	}
}

func TestTrapsArePacedAndAnIdleAgentSleeps(t *testing.T) {
	const interval = 1073741824 * time.Nanosecond // SubnetTimeOut 18
	d, p := activeDevice(mem.Switch(4)), arriving(nil)
	a := newAgent(t, d, agent.Options{})
	if _, wakes := a.NextWake(); wakes || a.Poll(0, p) {
		t.Fatal("an idle agent has work")
	}
	d.Raise(hw.Event{Kind: hw.DescriptionChanged})
	d.Raise(hw.Event{Kind: hw.LinkChanged, Port: 2})
	now := time.Hour
	for _, want := range []byte{128, 144} {
		if !a.Poll(now, p) || p.MAD[69] != want || p.DLID != 1 || p.SLID != 10 || p.SL != 5 {
			t.Fatalf("want trap %d, got %+v", want, p)
		}
		repress := arriving(p.MAD)
		repress.MAD[3] = 0x07
		a.Handle(now, repress)
		if at, wakes := a.NextWake(); a.Poll(now+interval-1, p) || wakes != (want == 128) || wakes && at != now+interval {
			t.Fatalf("after trap %d, wakes is %v at %v", want, wakes, at)
		}
		now += interval
	}
}

func TestSuppressedMulticastPKeyTrap(t *testing.T) {
	d := activeDevice(mem.HCA(1))
	d.UpdatePort(1, func(p *hw.Port) { p.MulticastPKeyTrapSuppression = 1 })
	a := newAgent(t, d, agent.Options{})
	for _, dlid := range []attrs.LID{0xc001, 11} {
		d.Raise(hw.Event{Kind: hw.BadPKey, Port: 1, Packet: hw.BadPacket{DLID: dlid}})
		if sent := a.Poll(0, arriving(nil)); sent == dlid.IsMulticast() {
			t.Errorf("DLID %#x: trap sent is %v", dlid, sent)
		}
	}
}

// failing is a device whose table writes fail.
type failing struct{ *mem.Device }

func (failing) WriteTable(hw.Table, int, []byte) error { return errors.New("the bus is stuck") }

func TestDeviceErrorIsBusyAndOneLogLine(t *testing.T) {
	var log strings.Builder
	a := newAgent(t, failing{activeDevice(mem.Switch(4))}, agent.Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	for range 3 {
		if p := arriving(attrs.NewSMP(set, 0x19, 0)); !a.Handle(time.Second, p) || p.MAD.Status() != attrs.StatusBusy {
			t.Errorf("got %v", p.MAD)
		}
	}
	if strings.Count(log.String(), "the bus is stuck") != 1 {
		t.Errorf("the log is %q", log.String())
	}
}
