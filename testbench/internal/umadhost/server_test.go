package umadhost_test

import (
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/peertest"
	"github.com/smad/smad/internal/umadsock"
	"github.com/smad/smad/testbench"
)

// rig is a bench of the adapter H on the switch S.
type rig struct {
	testing.TB
	name  string
	bench *testbench.Bench
}

func start(t testing.TB) rig {
	const topology = "Hca 1 \"H\"\n[1] \"S\"[1]\n\nSwitch 2 \"S\"\n[1] \"H\"[1]\n"
	name := "test-" + rand.Text()
	bench, err := testbench.New(topology, testbench.Options{RealTime: true, SocketName: name})
	peertest.Must(t, err)
	t.Cleanup(bench.Close)
	peertest.Must(t, bench.Run("Start", nil))
	return rig{TB: t, name: name, bench: bench}
}

func (r rig) connect() *umadsock.Conn {
	r.Helper()
	conn, err := umadsock.Dial(umadsock.Target{Bench: r.name, Node: "H"}, umadsock.Waiting{})
	peertest.Must(r, err)
	r.Cleanup(conn.Close)
	return conn
}

// pipe returns the write end of a pipe that lasts as long as the test.
func (r rig) pipe() int {
	r.Helper()
	readEnd, writeEnd, err := os.Pipe()
	peertest.Must(r, err)
	r.Cleanup(func() {
		readEnd.Close()
		writeEnd.Close()
	})
	return int(writeEnd.Fd())
}

func (r rig) open(kind umadsock.Kind) umadsock.File {
	r.Helper()
	f, err := r.connect().Open(kind, 0, r.pipe())
	peertest.Must(r, err)
	return f
}

// wantService sends an SMP from a new client.
func (r rig) wantService() {
	r.Helper()
	const registerAgent2, headerSize = 0xc0281b04, 64
	f := r.open(umadsock.Umad)
	_, err := f.Ioctl(registerAgent2, make([]byte, 40))
	peertest.Must(r, err)
	header := make([]byte, headerSize)
	binary.NativeEndian.PutUint32(header[8:], 60_000)
	binary.BigEndian.PutUint16(header[28:], 0xffff)
	peertest.Must(r, f.Write(append(header, attrs.NewSMP(attrs.MethodGet, attrs.IDNodeDescription, 0).Direct(1)...)))
	reply, err := f.Read(headerSize + attrs.MADSize)
	peertest.Must(r, err)
	if got := attrs.MAD(reply[headerSize:]).Data(); !bytes.HasPrefix(got, []byte("S\x00")) {
		r.Errorf("the neighbour is %q", got)
	}
}

func (r rig) dial() *net.UnixConn {
	r.Helper()
	c, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: umadsock.BenchAddress(r.name)})
	peertest.Must(r, err)
	r.Cleanup(func() { c.Close() })
	peertest.Must(r, c.SetDeadline(time.Now().Add(time.Minute)))
	return c
}

// The operations and the version, as they travel.
const (
	opHello  = 1
	opRead   = 2
	opWrite  = 3
	opIoctl  = 4
	opReply  = 5
	opOpen   = 6
	opState  = 9
	opTable  = 10
	opLease  = 13
	version2 = 2
)

func frame(op byte, arg uint32, body string) []byte {
	b := binary.BigEndian.AppendUint32([]byte{op, 0, 0, 0}, arg)
	b = binary.BigEndian.AppendUint32(b, uint32(len(body)))
	return append(b, body...)
}

var hello = frame(opHello, version2, "H")

// openFirst says hello and opens file 0, with a pipe.
func (r rig) openFirst(c *net.UnixConn, kind umadsock.Kind) {
	r.Helper()
	_, err := c.Write(hello)
	peertest.Must(r, err)
	_, err = c.Read(make([]byte, 1))
	peertest.Must(r, err)
	_, _, err = c.WriteMsgUnix(frame(opOpen, 0, string([]byte{byte(kind)})), syscall.UnixRights(r.pipe()), nil)
	peertest.Must(r, err)
}

// exchange returns all that the bench says to some bytes.
func (r rig) exchange(c *net.UnixConn, requests []byte) []byte {
	r.Helper()
	go func() {
		_, _ = c.Write(requests) // the bench may hang up first
		_ = c.CloseWrite()
	}()
	replies, err := io.ReadAll(c)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		r.Fatal("the bench did not hang up")
	}
	return replies
}

func TestAClientOfVersion1IsToldWhyItIsRefused(t *testing.T) {
	r := start(t)
	got := r.exchange(r.dial(), frame(opHello, 0, `{"Version":1,"Kind":"sysfs","Node":"H","Index":0}`))
	if want := frame(opReply, uint32(syscall.EPROTO), "the server is another version of smad"); !bytes.Equal(got, want) {
		t.Errorf("the reply is %q", got)
	}
}

// Never change these bytes: other ones are another version.
func TestVersion2(t *testing.T) {
	r := start(t)
	requests := "\x01\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x01H" + // hello
		"\x0a\x00\x00\x00\x00\x00\x00\x05\x00\x00\x00\x01\x01" + // a table of a port that H lacks
		"\x02\x00\x00\x07\x00\x00\x01\x40\x00\x00\x00\x00" // a read of a file that is not open
	want := "smad0\x00\x00H" +
		"\x05\x00\x00\x00\x00\x00\x00\x02\x00\x00\x00\x00" + // ENOENT
		"\x05\x00\x00\x00\x00\x00\x00\x09\x00\x00\x00\x00" // EBADF
	got := r.exchange(r.dial(), []byte(requests))
	if !bytes.HasPrefix(got, []byte("\x05\x00\x00\x00\x00\x00\x00\x00")) || !bytes.HasSuffix(got, []byte(want)) {
		t.Errorf("the replies are %q", got)
	}
}

func TestClientThatStopsReadingHarmsNobody(t *testing.T) {
	r := start(t)
	r.dial() // and says nothing
	c := r.dial()
	_, err := c.Write(hello)
	requests := bytes.Repeat(frame(opState, 0, ""), 1024)
	for err == nil {
		peertest.Must(t, c.SetWriteDeadline(time.Now().Add(300*time.Millisecond)))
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
	if _, err := f.Read(attrs.MaxMADSize); !errors.Is(err, syscall.EIO) {
		t.Errorf("a read gave %v", err)
	}
}

func TestOpenFilesAreBounded(t *testing.T) {
	const most = 8192 // the connection included
	var limit syscall.Rlimit
	peertest.Must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	if limit.Cur < 2*most {
		t.Skip("the limit on open files is too low")
	}
	r := start(t)
	conn := r.connect()
	pipe := r.pipe()
	var last umadsock.File
	for range most - 1 {
		var err error
		last, err = conn.Open(umadsock.Verbs, 0, pipe)
		peertest.Must(t, err)
	}
	if _, err := conn.Open(umadsock.Verbs, 0, pipe); !errors.Is(err, syscall.ENFILE) {
		t.Errorf("one file more gave %v", err)
	}
	last.Close()
	_, err := conn.Open(umadsock.Verbs, 0, pipe)
	peertest.Must(t, err)
}

func TestAnotherUserIsHungUpOn(t *testing.T) {
	if os.Geteuid() != 0 {
		peertest.Skip(t, "changing user needs root")
	}
	r := start(t)
	dialled := make(chan *net.UnixConn)
	go func() {
		runtime.LockOSThread() // for good: only this thread changes its user
		const unchanged, nobody = ^uintptr(0), 65534
		_, _, _ = syscall.RawSyscall(syscall.SYS_SETRESUID, unchanged, nobody, unchanged)
		c, _ := net.DialUnix("unix", nil, &net.UnixAddr{Name: umadsock.BenchAddress(r.name)})
		dialled <- c
	}()
	c := <-dialled
	defer c.Close()
	if replies := r.exchange(c, hello); len(replies) != 0 {
		t.Errorf("the bench answered %q", replies)
	}
}

// FuzzGarbage wants the bench to serve others, and to free issm, whatever a client
// sends, at first or once it has a file.
func FuzzGarbage(f *testing.F) {
	const nothing = 0
	registration := frame(opIoctl, 0x1b04, string(make([]byte, 40)))
	f.Add(uint8(nothing), []byte("GET / HTTP/1.1\r\n\r\n"))
	f.Add(uint8(nothing), hello[:10])
	f.Add(uint8(nothing), frame(opRead, 320, ""))
	f.Add(uint8(umadsock.IsSM), hello)
	f.Add(uint8(umadsock.IsSM), []byte{opWrite, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff, 0xff, 0xff})
	f.Add(uint8(umadsock.IsSM), frame(opOpen, 0, "\x01"))
	f.Add(uint8(umadsock.Events), frame(opRead, 0xffffffff, ""))
	f.Add(uint8(umadsock.Umad), frame(opTable, 0, "\xff"))
	f.Add(uint8(umadsock.Umad), frame(opLease, 0, string(make([]byte, 80))))
	f.Add(uint8(umadsock.Umad), slices.Concat(registration, frame(opWrite, 0, string(make([]byte, 320)))))
	f.Fuzz(func(t *testing.T, kind uint8, garbage []byte) {
		r := start(t)
		c := r.dial()
		if kind != nothing {
			r.openFirst(c, umadsock.Kind(kind))
		}
		r.exchange(c, garbage)
		peertest.Eventually(t, "issm to be free", func() bool {
			_, err := r.connect().Open(umadsock.IsSM, 0, r.pipe())
			return err == nil
		})
		r.wantService()
	})
}
