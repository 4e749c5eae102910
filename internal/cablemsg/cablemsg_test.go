package cablemsg_test

import (
	"bytes"
	"io"
	"net"
	"reflect"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/cablemsg"
	"github.com/smad/smad/internal/framed"
	"github.com/smad/smad/internal/peertest"
)

// version1 is what testdata/v1.hex holds. Never edit that file.
var version1 = []cablemsg.Message{
	{Type: cablemsg.Hello, Version: 1},
	{Type: cablemsg.Offer, Training: cablemsg.Training{
		Serial: 7,
		Phys:   attrs.Polling,
		Width:  attrs.Width1x | attrs.Width4x,
		Speed:  attrs.SDR | attrs.DDR | attrs.QDR,
	}},
	{Type: cablemsg.Up, Training: cablemsg.Training{Serial: 7, Phys: attrs.LinkUp, Width: attrs.Width4x, Speed: attrs.QDR}},
	{Type: cablemsg.Down, Training: cablemsg.Training{Serial: 7}},
	{Type: cablemsg.Packet, Datagram: attrs.Datagram{
		SL:       3,
		SLID:     3,
		DLID:     4,
		PKey:     0x8001,
		SourceQP: 5,
		DestQP:   6,
		QKey:     7,
		Payload:  []byte("hi!"),
	}},
}

func TestVersion1(t *testing.T) {
	stream := peertest.ReadHex(t, "testdata/v1.hex")
	reader := framed.NewReader(bytes.NewReader(stream))
	var written []byte
	for _, want := range version1 {
		written = framed.Append(written, want.Append(nil))
		b, err := reader.Next()
		peertest.Must(t, err)
		var got cablemsg.Message
		peertest.Must(t, got.Parse(b))
		if !reflect.DeepEqual(got, want) {
			t.Errorf("read %+v, want %+v", got, want)
		}
	}
	if !bytes.Equal(written, stream) {
		t.Errorf("wrote\n%x, want\n%x", written, stream)
	}
}

func TestGreetNamesTheCause(t *testing.T) {
	for greeting, want := range map[string]string{
		"\x00\x0d\x01smad-cable\x00\x02": "speaks version 2",
		"\x00\x0d\x01smad-table\x00\x01": "does not speak the protocol",
		"\x00\x01\x09":                   "does not speak the protocol",
		"\x00\x00":                       "empty",
	} {
		near, far := net.Pipe()
		go io.Copy(io.Discard, far)      //nolint:errcheck // it ends when the pipe does
		go io.WriteString(far, greeting) //nolint:errcheck // likewise
		if _, err := cablemsg.Greet(near); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", greeting, err, want)
		}
	}
}

// What is parsed can be written, and reads the same again.
func FuzzStream(f *testing.F) {
	f.Add(peertest.ReadHex(f, "testdata/v1.hex"))
	f.Fuzz(func(t *testing.T, stream []byte) {
		reader := framed.NewReader(bytes.NewReader(stream))
		for {
			b, err := reader.Next()
			if err != nil {
				return
			}
			var first, second cablemsg.Message
			if first.Parse(b) != nil {
				continue
			}
			err = second.Parse(first.Append(nil))
			if err != nil || !reflect.DeepEqual(first, second) {
				t.Errorf("%+v came back as %+v, %v", first, second, err)
			}
		}
	})
}
