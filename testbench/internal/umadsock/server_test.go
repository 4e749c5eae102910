package umadsock_test

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/testbench"
	"github.com/smad/smad/testbench/internal/umadsock"
)

type rig struct {
	testing.TB
	name  string
	bench *testbench.Bench
}

func start(t testing.TB) rig {
	r := rig{TB: t, name: "test-" + rand.Text()}
	const topology = "Hca 1 \"H\"\n[1] \"S\"[1] # 4xFDR\n\nSwitch 2 \"S\"\n[1] \"H\"[1] # 4xFDR\n"
	var err error
	r.bench, err = testbench.New(topology, testbench.Options{RealTime: true, SocketName: r.name})
	r.must(err)
	t.Cleanup(r.bench.Close)
	r.must(r.bench.Run("Start", nil))
	return r
}

func (r rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r rig) open(kind umadsock.Kind) *umadsock.File {
	r.Helper()
	f, err := umadsock.Open(r.name, "H", kind, 0)
	r.must(err)
	r.Cleanup(f.Close)
	return f
}

// ask sends an SMP from a new client, and returns the reply's data.
func (r rig) ask(m attrs.MAD) []byte {
	r.Helper()
	f := r.open(umadsock.Umad)
	_, err := f.Ioctl(0xc0281b04, make([]byte, 40))
	r.must(err)
	header := make([]byte, 64)
	binary.NativeEndian.PutUint32(header[8:], 60_000)
	header[28], header[29] = 0xff, 0xff
	r.must(f.Write(append(header, m...)))
	reply, err := f.Read(320)
	r.must(err)
	return reply[128:192]
}

func (r rig) wantService() {
	r.Helper()
	if got := r.ask(attrs.NewSMP(attrs.MethodGet, attrs.IDNodeDescription, 0).Direct(1)); !bytes.HasPrefix(got, []byte("S\x00")) {
		r.Errorf("the neighbour is %q", got)
	}
}

func (r rig) dial() *net.UnixConn {
	r.Helper()
	c, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: umadsock.Address(r.name)})
	r.must(err)
	r.must(c.SetDeadline(time.Now().Add(time.Minute)))
	return c
}

func frame(op byte, arg uint32, body string) []byte {
	b := binary.BigEndian.AppendUint32([]byte{op, 0, 0, 0}, arg)
	return append(binary.BigEndian.AppendUint32(b, uint32(len(body))), body...)
}

func opening(kind string) []byte { return frame(1, 0, `{"Version":1,"Node":"H","Kind":"`+kind+`"}`) }

func TestSysfsShowsASetOnceItsReplyIsRead(t *testing.T) {
	r := start(t)
	sysfs := r.open(umadsock.Sysfs)
	want := func(pairs ...string) {
		t.Helper()
		var files map[string]string
		body, err := sysfs.Read(1 << 20)
		r.must(errors.Join(err, json.Unmarshal(body, &files)))
		for i := 0; i < len(pairs); i += 2 {
			if got := files["infiniband/smad0/"+pairs[i]]; got != pairs[i+1]+"\n" {
				t.Errorf("%s is %q, want %q", pairs[i], got, pairs[i+1])
			}
		}
	}
	want("node_type", "1: CA", "node_guid", "0000:0000:0010:0000", "ports/1/state", "2: INIT", "ports/1/phys_state", "5: LinkUp",
		"ports/1/rate", "56 Gb/sec (4X FDR)", "ports/1/lid", "0x0", "ports/1/gids/0", "fe80:0000:0000:0000:0000:0000:0010:0001", "ports/1/pkeys/1", "0x0000")
	set := attrs.NewSMP(attrs.MethodSet, 0x16, 0).Direct()
	copy(set.Data(), []byte{0xff, 0xff, 0x80, 0x07})
	r.ask(set)
	want("ports/1/pkeys/1", "0x8007")
}

func TestClientThatStopsReadingHarmsNobody(t *testing.T) {
	r := start(t)
	idle, c := r.dial(), r.dial()
	defer idle.Close()
	defer c.Close()
	_, err := c.Write(opening("issm"))
	for requests := bytes.Repeat(frame(4, 0, strings.Repeat("x", 1000)), 64); err == nil; {
		r.must(c.SetWriteDeadline(time.Now().Add(300 * time.Millisecond)))
		_, err = c.Write(requests)
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatal(err)
	}
	r.wantService()
	r.bench.Close() // nor does it hold the bench up
}

func TestFilesFailOnceTheBenchHasGone(t *testing.T) {
	r := start(t)
	f := r.open(umadsock.Umad)
	r.bench.Close()
	if _, err := f.Read(320); !errors.Is(err, syscall.EIO) || !f.Readable() || !f.Broken() {
		t.Errorf("read gave %v; readable %v", err, f.Readable())
	}
}

func TestAnotherUserIsHungUpOn(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("changing user needs root")
	}
	r, dialled := start(t), make(chan net.Conn)
	go func() {
		runtime.LockOSThread() // for good: only this thread changes its user
		const unchanged, nobody = ^uintptr(0), 65534
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, nobody, unchanged)
		c, _ := net.Dial("unix", umadsock.Address(r.name))
		dialled <- c
	}()
	c := <-dialled
	defer c.Close()
	_, _ = c.Write(opening("umad"))
	if n, _ := c.Read(make([]byte, 1)); n != 0 {
		t.Error("the bench answered")
	}
}

// FuzzGarbage wants the bench to serve others, and to free issm, whatever a client sends.
func FuzzGarbage(f *testing.F) {
	f.Add([]byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add(frame(1, 0, `{"Version":1,"Node":"H","Kind":"umad","Index":-1}`))
	f.Add(frame(1, 0, `{"Version":2}`))
	f.Add(frame(2, 320, ""))
	f.Add(opening("issm")[:20])
	f.Add(append(opening("issm"), opening("issm")...))
	f.Add(append(opening("issm"), 3, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff))
	f.Add(append(opening("events"), frame(2, 0xffffffff, "")...))
	f.Add(append(append(opening("umad"), frame(4, 0x1b04, string(make([]byte, 40)))...), frame(3, 0, string(make([]byte, 320)))...))
	f.Fuzz(func(t *testing.T, garbage []byte) {
		r := start(t)
		c := r.dial()
		defer c.Close()
		go func() {
			_, _ = c.Write(garbage)
			_ = c.CloseWrite()
		}()
		if _, err := io.Copy(io.Discard, c); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatal("the bench did not hang up")
		}
		r.open(umadsock.IsSM)
		r.wantService()
	})
}
