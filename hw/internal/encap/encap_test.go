package encap_test

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"reflect"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/internal/encap"
)

var (
	near   = encap.LinkLocal([6]byte{2, 0, 0, 0, 0, 1}, 0xfffe000001)
	near4  = encap.Endpoint{MAC: near.MAC, IP: netip.MustParseAddr("192.0.2.1")}
	far4   = encap.Endpoint{MAC: [6]byte{2, 0, 0, 0, 0, 2}, IP: netip.MustParseAddr("192.0.2.2")}
	sample = *encap.FromSMP(&hw.Packet{MAD: attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0), SLID: 3, DLID: 0x104})
)

// The headers are the ones that docs/linux-devices.md promises.
func TestHeaders(t *testing.T) {
	const bth, roceDETH, mad = "6400ffff0000000000000000", "0003010400000000", "01010101"
	for _, c := range []struct {
		frame []byte
		start string
		size  int
	}{
		{encap.AppendIB(nil, near.MAC, &sample), "ffffffffffff02000000000188b5" + "f002010400480003" + bth + "0000000000000000" + mad, 304},
		{encap.AppendRoCE(nil, near, encap.AllNodes, sample), "33330000000102000000000186dd" + "6000000001201140" +
			"fe80000000000000000000fffe000001" + "ff020000000000000000000000000001" + "c00012b701200000" + bth + roceDETH + mad, 342},
		{encap.AppendRoCE(nil, near4, far4, sample), "0200000000020200000000010800" + "45000134000040004011b5b5c0000201c0000202" +
			"c00012b701200000" + bth + roceDETH + mad, 322},
	} {
		if start, _ := hex.DecodeString(c.start); !bytes.HasPrefix(c.frame, start) || len(c.frame) != c.size {
			t.Errorf("got %d bytes\n%x, want %d\n%s", len(c.frame), c.frame[:len(start)], c.size, c.start)
		}
	}
}

func TestRoutersMayChangeTheirFields(t *testing.T) {
	for _, c := range []struct {
		frame   []byte
		variant []int
	}{
		{encap.AppendRoCE(nil, near, encap.AllNodes, sample), []int{14, 15, 16, 17, 21, 60, 61, 66}},
		{encap.AppendRoCE(nil, near4, far4, sample), []int{15, 22, 24, 25, 40, 41, 46}},
	} {
		var passed []int
		for i := 12; i < len(c.frame); i++ {
			var d attrs.Datagram
			c.frame[i] ^= 1
			if _, _, err := encap.ParseRoCE(c.frame, &d); err == nil && reflect.DeepEqual(d, sample) {
				passed = append(passed, i)
			}
			c.frame[i] ^= 1
		}
		if !reflect.DeepEqual(passed, c.variant) {
			t.Errorf("bytes %v may change, want %v", passed, c.variant)
		}
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(encap.AppendIB(nil, near.MAC, &sample))
	f.Add(encap.AppendRoCE(nil, near, encap.AllNodes, sample))
	f.Add(encap.AppendRoCE(nil, near4, far4, sample))
	f.Fuzz(func(t *testing.T, frame []byte) {
		var d attrs.Datagram
		if headers := encap.HeadersIB(frame); encap.ParseIB(frame, &d) == nil && (headers.PKey != d.PKey || headers.QKey != d.QKey) {
			t.Errorf("%+v has the headers %+v", d, headers)
		}
		headers := encap.HeadersRoCE(frame)
		if _, to, err := encap.ParseRoCE(frame, &d); err == nil && (headers.DestQP != d.DestQP || headers.DestGID != to.IP.As16()) {
			t.Errorf("%+v for %v has the headers %+v", d, to, headers)
		}
		encap.ToSMP(&d, 1, new(hw.Packet))
	})
}
