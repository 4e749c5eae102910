package peertest

import (
	"encoding/binary"
	"fmt"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

// Client speaks ibsim's socket protocol by itself, so that it can be fast, or
// misbehave, where the preload library cannot.
type Client struct {
	Control, Data int // descriptors; a read gives up after a while
	Slot          uint32
	sim           *Sim
	pid           uint32
}

// A client's pid is only a name; these belong to no process.
var lastPid atomic.Uint32

func (s *Sim) address(name ...any) unix.Sockaddr {
	return &unix.SockaddrUnix{Name: "@" + s.Name + ":" + fmt.Sprint(name...) + "\x00"}
}

// NewClient binds a client's sockets, and does not connect yet.
func (s *Sim) NewClient(t testing.TB) *Client {
	t.Helper()
	c := &Client{sim: s, pid: 1<<30 + lastPid.Add(1)}
	bind := func(name string) int {
		fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
		if err == nil {
			err = unix.Bind(fd, s.address(name, c.pid))
		}
		if timeout := unix.NsecToTimeval(int64(patience)); err == nil {
			err = unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout)
		}
		if err != nil {
			t.Fatal(err)
		}
		return fd
	}
	c.Control, c.Data = bind("ctl"), bind("in")
	t.Cleanup(c.Close)
	Eventually(t, "the control socket", func() bool { return unix.Connect(c.Control, s.address("ctl")) == nil })
	return c
}

// Close closes the sockets with no goodbye, as a kill does.
func (c *Client) Close() {
	for _, fd := range []*int{&c.Control, &c.Data} {
		_ = unix.Close(*fd)
		*fd = -1
	}
}

// ControlMessage returns a request of a type.
func (c *Client) ControlMessage(kind uint32, payload []byte) []byte {
	m, _ := binary.Append(nil, binary.NativeEndian, []uint32{0xdeadbeef, c.Slot, kind, uint32(len(payload))})
	return append(append(m, payload...), make([]byte, 64-len(payload))...)
}

// Call sends a control request, and returns the reply's payload.
func (c *Client) Call(kind uint32, payload []byte) ([]byte, error) {
	m := c.ControlMessage(kind, payload)
	if _, err := unix.Write(c.Control, m); err != nil {
		return nil, err
	}
	if err := Read(c.Control, m); err != nil {
		return nil, err
	}
	if got := binary.NativeEndian.Uint32(m[8:]); got != kind {
		return nil, fmt.Errorf("a request of type %d got type %d", kind, got)
	}
	return m[16:], nil
}

// Connect attaches to a node.
func (c *Client) Connect(node string, isSM bool) error {
	payload, _ := binary.Append(nil, binary.NativeEndian, []uint32{c.pid, 0, 0})
	if isSM {
		binary.NativeEndian.PutUint32(payload[8:], 1)
	}
	reply, err := c.Call(1, append(payload, node...))
	if err != nil {
		return err
	}
	c.Slot = binary.NativeEndian.Uint32(reply)
	return unix.Connect(c.Data, c.sim.address("out", c.Slot))
}

// Read reads one datagram that fills m.
func Read(fd int, m []byte) error {
	for {
		switch n, err := unix.Read(fd, m); {
		case err == unix.EINTR: // a socket with a time-out is not restarted
		case err == nil && n != len(m):
			return fmt.Errorf("read %d bytes, want %d", n, len(m))
		default:
			return err
		}
	}
}

// NodeInfoRequest returns the data message of a directed-route Get(NodeInfo).
func NodeInfoRequest(path ...byte) []byte {
	m := make([]byte, 288)
	copy(m, "\xff\xff\x00\x00\xff\xff")
	m[30] = 1 // 256 bytes
	mad := m[32:]
	copy(mad, "\x01\x81\x01\x01")
	mad[7], mad[17] = byte(len(path)), 0x11
	copy(mad[32:], "\xff\xff\xff\xff")
	copy(mad[129:], path)
	return m
}
