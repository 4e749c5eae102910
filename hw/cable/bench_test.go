package cable_test

import (
	"net"
	"path/filepath"
	"strings"
	"testing"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/hw/cable"
	"github.com/smad/smad/hw/mem"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/testbench"
)

func startBench(t *testing.T, path string) *testbench.Bench {
	b, err := testbench.New("speed=7\nHca 1 \"H\"", testbench.Options{RealTime: true, Log: testLog(t)})
	peertest.Must(t, err)
	t.Cleanup(b.Close)
	peertest.Must(t, b.UplinkSocket("H", 1, path))
	return b
}

func awaitBenchPort(t *testing.T, b *testbench.Bench, want attrs.PhysState) {
	t.Helper()
	peertest.Eventually(t, "the bench's port to be "+want.String(), func() bool {
		var p hw.Port
		peertest.Must(t, b.Inspect("H", func(d hw.Device) { p, _ = d.Port(1) }))
		return p.Phys == want
	})
}

// recorder is a chip's port that tells what it is told.
type recorder chan string

func (r recorder) LinkUp(w attrs.Width, s attrs.Speed) { r <- w.String() + " " + s.String() }
func (r recorder) LinkDown()                           { r <- "down" }
func (r recorder) Receive(*attrs.Datagram)             {}

func (r recorder) want(t *testing.T, want string) {
	t.Helper()
	if got := peertest.Await(t, want, r); got != want {
		t.Fatalf("the port was told %q, want %q", got, want)
	}
}

func TestTrainingWithTheBench(t *testing.T) {
	path := filepath.Join(t.TempDir(), "s")
	port := make(recorder, 10)
	end := cable.Dial(path, port, testLog(t))
	defer end.Close()
	end.Offer(attrs.Polling, attrs.Width1x|attrs.Width12x, attrs.SDR|attrs.QDR)
	b := startBench(t, path)
	port.want(t, "1x QDR")
	awaitBenchPort(t, b, attrs.LinkUp)

	end.Offer(attrs.Disabled, attrs.Width4x, attrs.SDR)
	awaitBenchPort(t, b, attrs.Polling)
	end.Offer(attrs.Polling, attrs.Width12x, attrs.SDR) // which the bench's port lacks
	end.Offer(attrs.Sleep, attrs.Width4x, attrs.DDR)
	port.want(t, "4x DDR")

	peertest.Must(t, b.Run(`Clear "H"[1]`, nil))
	port.want(t, "down")
	port.want(t, "4x DDR")

	b.Close()
	port.want(t, "down")
	b = startBench(t, path)
	port.want(t, "4x DDR")
	peertest.Must(t, end.Close())
	awaitBenchPort(t, b, attrs.Polling)
}

func TestBenchOutlivesNonsense(t *testing.T) {
	const hello = "\x00\x0d\x01smad-cable\x00\x01"
	path := filepath.Join(t.TempDir(), "s")
	startBench(t, path)
	for _, nonsense := range []string{"\x00\x03GET", hello + "\x00\x02\x02\x00", hello + "\x00\x02\x05\x00\xff\xffcut short"} {
		socket, err := net.Dial("unix", path)
		peertest.Must(t, err)
		_, err = socket.Write([]byte(nonsense))
		peertest.Must(t, err)
		peertest.Must(t, socket.(*net.UnixConn).CloseWrite())
		defer socket.Close()
	}
	port := make(recorder, 10)
	end := cable.Dial(path, port, testLog(t))
	defer end.Close()
	end.Offer(attrs.Polling, attrs.Width4x, attrs.SDR)
	port.want(t, "4x SDR")
}

func TestPlugNamesTheCause(t *testing.T) {
	omniPath := mem.HCA(1)
	omniPath.Features |= hw.OmniPath
	for want, c := range map[string]struct {
		info hw.Info
		port attrs.PortNum
	}{
		"has ports 1 to 2": {info: mem.HCA(2), port: 3},
		"port 0 cannot":    {info: mem.Switch(2), port: 0},
		"only InfiniBand":  {info: omniPath, port: 1},
	} {
		_, err := cable.Plug(mem.New(c.info, deviceGUID), map[attrs.PortNum]string{c.port: "unused"}, nil)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
