package remote

import (
	"bytes"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/peertest"
)

func TestMain(m *testing.M) { peertest.Main(m) }

// longTimeout is never reached, however busy the machine.
const longTimeout = time.Minute

// socketPath returns a new path that is short enough for a socket.
func socketPath(t testing.TB) string {
	dir, err := os.MkdirTemp("", "remote")
	peertest.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	return filepath.Join(dir, "socket")
}

func quietOptions(path string, timeout time.Duration) Options {
	return Options{Socket: path, Timeout: timeout, Log: slog.New(slog.DiscardHandler)}
}

func open(t testing.TB, path string, timeout time.Duration) *Device {
	t.Helper()
	d, err := Open(t.Context(), quietOptions(path, timeout))
	peertest.Must(t, err)
	t.Cleanup(func() { d.Close() })
	return d
}

// probeCommand runs testdata/probe.c, with the compiler's checks of memory and arithmetic.
func probeCommand(t testing.TB, path string, info hw.Info) *exec.Cmd {
	program := peertest.RemoteProgram(t, "probe", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "../testdata/probe.c")
	cmd := exec.Command(program, path)
	cmd.Env = []string{"ASAN_OPTIONS=detect_leaks=0"}
	cmd.Stdin = bytes.NewReader(infoRecord.append(nil, &info))
	return cmd
}

func startProbe(t testing.TB, path string, info hw.Info) *peertest.Process {
	t.Helper()
	p := peertest.Start(t, probeCommand(t, path, info))
	p.WaitFor("listening")
	return p
}

func awaitEvent(t testing.TB, d hw.Device, kind hw.EventKind) hw.Event {
	t.Helper()
	var e hw.Event
	peertest.Eventually(t, "an event", func() bool {
		for e.Kind != kind {
			var ok bool
			e, ok = d.NextEvent()
			if !ok {
				return false
			}
		}
		return true
	})
	return e
}

// relay stands between a Device and the other process. It records the messages,
// and can replace those for the Device.
type relay struct {
	path string

	mu       sync.Mutex
	messages []relayed
	replace  func(message []byte) [][]byte
}

type relayed struct {
	toDevice bool
	message  []byte
}

func newRelay(t testing.TB, target string) *relay {
	r := &relay{path: socketPath(t)}
	listener, err := net.Listen("unixpacket", r.path)
	peertest.Must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			daemon, err := listener.Accept()
			if err != nil {
				return
			}
			device, err := net.Dial("unixpacket", target)
			if err != nil {
				daemon.Close()
				continue
			}
			go r.copy(device, daemon, true)
			go r.copy(daemon, device, false)
		}
	}()
	return r
}

func (r *relay) copy(to, from net.Conn, toDevice bool) {
	defer to.Close()
	defer from.Close()
	buffer := make([]byte, maxMessage)
	for {
		size, err := from.Read(buffer)
		if err != nil {
			return
		}
		for _, message := range r.pass(bytes.Clone(buffer[:size]), toDevice) {
			if _, err := to.Write(message); err != nil {
				return
			}
		}
	}
}

func (r *relay) pass(message []byte, toDevice bool) [][]byte {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.messages = append(r.messages, relayed{toDevice: toDevice, message: message})
	replace := r.replace
	if toDevice || replace == nil {
		return [][]byte{message}
	}
	r.replace = nil
	return replace(message)
}

// replaceNext changes the next message for the Device into any number of others.
func (r *relay) replaceNext(replace func([]byte) [][]byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.replace = replace
}

// take returns and forgets the messages so far.
func (r *relay) take() []relayed {
	r.mu.Lock()
	defer r.mu.Unlock()
	messages := r.messages
	r.messages = nil
	return messages
}
