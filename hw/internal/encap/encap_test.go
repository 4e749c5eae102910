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
	"github.com/smad/smad/hw/internal/ud"
)

var (
	near   = encap.LinkLocal([6]byte{2, 0, 0, 0, 0, 1}, 0xfffe000001)
	near4  = encap.Endpoint{MAC: near.MAC, IP: netip.MustParseAddr("192.0.2.1")}
	far4   = encap.Endpoint{MAC: [6]byte{2, 0, 0, 0, 0, 2}, IP: netip.MustParseAddr("192.0.2.2")}
	sample = *ud.FromMAD(&hw.Packet{MAD: attrs.NewSMP(attrs.MethodGet, attrs.IDNodeInfo, 0), SLID: 3, DLID: 0x104})
)

func performanceGet() attrs.Datagram {
	get := attrs.NewSMP(attrs.MethodGet, 1, 0)
	get.SetClass(attrs.ClassPerformance)
	return *ud.FromMAD(&hw.Packet{MAD: get, SLID: 3, DLID: 0x104, QP: 1, PKey: attrs.DefaultPKey})
}

// The headers are the ones that docs/linux-devices.md promises.
func TestHeaders(t *testing.T) {
	const (
		lrh      = "f002010400480003"
		ipv6     = "6000000001201140" + "fe80000000000000000000fffe000001" + "ff020000000000000000000000000001"
		ipv4     = "45000134000040004011b5b5c0000201c0000202"
		udp      = "c00012b701200000"
		bth      = "6400ffff0000000000000000"
		lids     = "00030104"
		fromQP0  = "00000000"
		fromQP1  = "00000001"
		smpStart = "01010101"
	)
	for _, c := range []struct {
		frame []byte
		start string
		size  int
	}{{
		frame: encap.AppendIB(nil, near.MAC, &sample),
		start: "ffffffffffff02000000000188b5" + lrh + bth + "00000000" + fromQP0 + smpStart,
		size:  304,
	}, {
		frame: encap.AppendRoCE(nil, near, encap.AllNodes, sample),
		start: "33330000000102000000000186dd" + ipv6 + udp + bth + lids + fromQP0 + smpStart,
		size:  342,
	}, {
		frame: encap.AppendRoCE(nil, near4, far4, sample),
		start: "0200000000020200000000010800" + ipv4 + udp + bth + lids + fromQP0 + smpStart,
		size:  322,
	}, {
		frame: encap.AppendRoCE(nil, near4, far4, performanceGet()),
		start: "0200000000020200000000010800" + ipv4 + udp + bth + lids + fromQP1 + "01040101",
		size:  322,
	}} {
		start, _ := hex.DecodeString(c.start)
		if !bytes.HasPrefix(c.frame, start) || len(c.frame) != c.size {
			t.Errorf("got %d bytes\n%x, want %d\n%s", len(c.frame), c.frame[:len(start)], c.size, c.start)
		}
	}
}

// A MAD with a wrong key goes to the kernel's QP 1, which counts it, and has no LIDs.
func TestPerformanceMADOverRoCE(t *testing.T) {
	for _, qkey := range []attrs.QKey{attrs.GeneralQKey, 1234} {
		want := performanceGet()
		want.QKey = qkey
		var got attrs.Datagram
		_, _, err := encap.ParseRoCE(encap.AppendRoCE(nil, near, encap.AllNodes, want), &got)
		if qkey != attrs.GeneralQKey {
			want.SLID = 0
			want.DLID = 0
		}
		if err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v, %v; want %+v", got, err, want)
		}
	}
}

func TestRoutersMayChangeTheirFields(t *testing.T) {
	const etherTypeOffset = 12
	for _, c := range []struct {
		frame   []byte
		variant []int // the offsets of the bytes that the ICRC leaves out
	}{
		{frame: encap.AppendRoCE(nil, near, encap.AllNodes, sample), variant: []int{14, 15, 16, 17, 21, 60, 61, 66}},
		{frame: encap.AppendRoCE(nil, near4, far4, sample), variant: []int{15, 22, 24, 25, 40, 41, 46}},
	} {
		var passed []int
		for i := etherTypeOffset; i < len(c.frame); i++ {
			changed := bytes.Clone(c.frame)
			changed[i] ^= 1
			var d attrs.Datagram
			_, _, err := encap.ParseRoCE(changed, &d)
			if err == nil && reflect.DeepEqual(d, sample) {
				passed = append(passed, i)
			}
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
		headers := encap.HeadersIB(frame)
		err := encap.ParseIB(frame, &d)
		if err == nil && (headers.PKey != d.PKey || headers.QKey != d.QKey) {
			t.Errorf("%+v has the headers %+v", d, headers)
		}
		headers = encap.HeadersRoCE(frame)
		_, to, err := encap.ParseRoCE(frame, &d)
		if err == nil && (headers.SourceQP != d.SourceQP || headers.DestGID != to.IP.As16()) {
			t.Errorf("%+v for %v has the headers %+v", d, to, headers)
		}
		ud.ToMAD(&d, 1, new(hw.Packet))
	})
}
