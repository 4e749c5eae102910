package kernelmsg_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/kernelmsg"
	"github.com/smad/smad/internal/peertest"
)

var packet = attrs.Datagram{
	SL:       3,
	SLID:     3,
	DLID:     0xc001,
	SourceQP: 5,
	DestQP:   0xffffff,
	QKey:     7,
	PKey:     0x8001,
	GRH: &attrs.GRH{
		TrafficClass: 2,
		HopLimit:     64,
		FlowLabel:    0x12345,
		Source:       attrs.GID{0xfe, 0x80, 15: 1},
		Dest:         attrs.GID{0xff, 0x12, 15: 2},
	},
	Payload: []byte("hi!"),
}

// version1 is what testdata/v1.hex holds. Never edit that file.
var version1 = [][]byte{
	kernelmsg.Encode(&kernelmsg.Register{
		Header:          kernelmsg.Header{Type: kernelmsg.TypeRegister},
		Version:         1,
		Ports:           2,
		PassUp:          true,
		GUIDs:           8,
		PKeys:           128,
		DeviceID:        0x1021,
		VendorID:        0x2c9,
		Revision:        0xa1,
		NodeGUID:        0x10,
		SystemImageGUID: 0x20,
		Name:            [kernelmsg.NameSize]byte{'i', 'b', '7'},
	}),
	kernelmsg.Encode(&kernelmsg.Port{
		Header:         kernelmsg.Header{Type: kernelmsg.TypePort, Port: 2},
		State:          attrs.Active,
		Phys:           attrs.LinkUp,
		MTUCap:         attrs.MTU4096,
		ActiveMTU:      attrs.MTU2048,
		VLCap:          attrs.VLs4,
		Width:          attrs.Width4x,
		Speed:          attrs.QDR,
		LID:            8,
		SMLID:          1,
		LMC:            1,
		SMSL:           6,
		SubnetTimeout:  18,
		InitTypeReply:  9,
		CapMask2:       0x30,
		CapMask:        0x10002,
		PKeyViolations: 11,
		QKeyViolations: 12,
		Prefix:         attrs.DefaultPrefix,
		GUIDs:          [kernelmsg.MaxGUIDs]attrs.GUID{0x12},
		PKeys:          [kernelmsg.MaxPKeys]attrs.PKey{0xffff, 0x8001},
	}),
	kernelmsg.Encode(&kernelmsg.Header{Type: kernelmsg.TypeReregister, Port: 2}),
	kernelmsg.Encode(&kernelmsg.LocalMAD{
		Header:  kernelmsg.Header{Type: kernelmsg.TypeAnswer, Port: 1},
		Verdict: kernelmsg.Reply,
		Serial:  9,
		MAD:     [attrs.MADSize]byte{0x01, 0x81, 0x01, 0x81},
	}),
	kernelmsg.AppendPacket(nil, 1, &packet),
	kernelmsg.Encode(&kernelmsg.Description{
		Header: kernelmsg.Header{Type: kernelmsg.TypeDescription},
		Text:   attrs.NewNodeDescription("db 1"),
	}),
	kernelmsg.Encode(&kernelmsg.Services{
		Header:  kernelmsg.Header{Type: kernelmsg.TypeServices, Port: 1},
		CapMask: attrs.CapIsSM,
	}),
}

func TestVersion1(t *testing.T) {
	fixture := framed.NewReader(bytes.NewReader(peertest.ReadHex(t, "testdata/v1.hex")))
	for _, got := range version1 {
		want, err := fixture.Next()
		peertest.Must(t, err)
		if !bytes.Equal(got, want) {
			t.Errorf("wrote\n%x, want\n%x", got, want)
		}
		if kernelmsg.Type(want[0]) != kernelmsg.TypePacket {
			continue
		}
		if d, err := kernelmsg.ParsePacket(want); !reflect.DeepEqual(d, packet) {
			t.Errorf("read %+v, %v", d, err)
		}
	}
}

func TestRequest(t *testing.T) {
	if got := kernelmsg.AppendRequest(nil, "H0"); string(got) != "\x00\x01H0" {
		t.Errorf("the request is %q", got)
	}
	if _, err := kernelmsg.ParseRequest([]byte("\x00\x02H0")); err == nil || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("another version gave %v", err)
	}
}
