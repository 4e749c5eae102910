package attrs_test

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"

	"github.com/smad/smad/attrs"
)

// The CRCs were worked out bit by bit, apart from this package.
const (
	localDatagram  = "7012375c000a17d2" + "643080010000000100000000" + "8001000000123456" + "68656c6c6f000000" + "2359e0a0" + "4263"
	globalDatagram = "7013375c001417d2" + "6000000000201b01fe800000000000000000000000000001fe800000000000000000000000000002" +
		"643080010000000100000000800100000012345668656c6c6f000000" + "d536cc5c" + "2e57"
)

var helloDatagram = attrs.Datagram{
	VL: 7, SL: 1, SLID: 0x17d2, DLID: 0x375c, PKey: 0x8001, SourceQP: 0x123456, DestQP: 1,
	QKey: attrs.GeneralQKey, Payload: []byte("hello"),
}

func TestDatagramOnTheWire(t *testing.T) {
	if got := hex.EncodeToString(helloDatagram.Append([]byte{0xaa})); got != "aa"+localDatagram {
		t.Errorf("appended\n%s, want\naa%s", got, localDatagram)
	}
	for _, text := range []string{localDatagram, localDatagram + "0000"} {
		packet, _ := hex.DecodeString(text)
		var got attrs.Datagram
		if err := got.Parse(packet); err != nil || !reflect.DeepEqual(got, helloDatagram) {
			t.Errorf("%s parsed as %+v, %v", text, got, err)
		}
	}
}

func TestDatagramWithAGlobalRouteHeader(t *testing.T) {
	want := helloDatagram
	want.GRH = &attrs.GRH{HopLimit: 1, Source: attrs.DefaultPrefix.GID(1), Dest: attrs.DefaultPrefix.GID(2)}
	if got := hex.EncodeToString(want.Append(nil)); got != globalDatagram {
		t.Errorf("appended\n%s, want\n%s", got, globalDatagram)
	}
	want.GRH.TrafficClass, want.GRH.FlowLabel = 0xab, 0x12345
	packet := want.Append(nil)
	if got := hex.EncodeToString(packet[8:12]); got != "6ab12345" {
		t.Errorf("the header starts with %s", got)
	}
	var got attrs.Datagram
	if err := got.Parse(packet); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("parsed as %+v, %v", got, err)
	}
}

func TestDamagedDatagramIsRefused(t *testing.T) {
	packet, _ := hex.DecodeString(localDatagram)
	packet = packet[:len(packet)-2]
	for i := range packet {
		var d attrs.Datagram
		if d.Parse(packet[:i]) == nil {
			t.Errorf("the first %d bytes passed", i)
		}
		changed := bytes.Clone(packet)
		changed[i] ^= 0x80
		mayChange := i == 0 || i == 12 // the VL and the congestion bits
		if err := d.Parse(changed); (err == nil) != mayChange {
			t.Errorf("byte %d changed: %v", i, err)
		}
	}
}

func FuzzDatagram(f *testing.F) {
	for _, text := range []string{localDatagram, globalDatagram} {
		packet, _ := hex.DecodeString(text)
		f.Add(packet)
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		var d, again attrs.Datagram
		if d.Parse(packet) != nil {
			return
		}
		if err := again.Parse(d.Append(nil)); err != nil || !reflect.DeepEqual(d, again) {
			t.Errorf("%+v came back as %+v, %v", d, again, err)
		}
	})
}
