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

// The types of ibsim's control messages.
const (
	ControlConnect     = 1
	ControlDisconnect  = 2
	ControlGetPort     = 3
	ControlGetVendor   = 4
	ControlGetGID      = 5
	ControlGetGUID     = 6
	ControlGetPKeys    = 10
	controlMagic       = 0xdeadbeef
	controlTypeOffset  = 8
	controlHeaderSize  = 16
	controlPayloadSize = 64
)

// A data message is a header and a MAD. These are its offsets and size.
const (
	DataStatus = 16
	dataLength = 30 // the low two bytes
	DataMAD    = 32
	DataSize   = 288
)

// Offsets in an SMP.
const (
	MADMethod      = 3
	madHopCount    = 7
	MADTID         = 8
	MADAttribute   = 16
	madDrSLID      = 32
	MADData        = 64
	madInitialPath = 128
	MADReturnPath  = 192
)

// A client's pid is only a name; these belong to no process.
var lastPid atomic.Uint32

func (s *Sim) address(name ...any) unix.Sockaddr {
	return &unix.SockaddrUnix{Name: "@" + s.Name + ":" + fmt.Sprint(name...) + "\x00"}
}

// NewClient binds a client's sockets, and does not connect yet.
func (s *Sim) NewClient(t testing.TB) *Client {
	t.Helper()
	c := &Client{sim: s, pid: 1<<30 + lastPid.Add(1)}
	c.Control = bind(t, s.address("ctl", c.pid))
	c.Data = bind(t, s.address("in", c.pid))
	t.Cleanup(c.Close)
	Eventually(t, "the control socket", func() bool { return unix.Connect(c.Control, s.address("ctl")) == nil })
	return c
}

func bind(t testing.TB, address unix.Sockaddr) int {
	t.Helper()
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	Must(t, err)
	Must(t, unix.Bind(fd, address))
	timeout := unix.NsecToTimeval(int64(patience))
	Must(t, unix.SetsockoptTimeval(fd, unix.SOL_SOCKET, unix.SO_RCVTIMEO, &timeout))
	return fd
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
	m := make([]byte, controlHeaderSize+controlPayloadSize)
	copy(m, NativeWords(controlMagic, c.Slot, kind, uint32(len(payload))))
	copy(m[controlHeaderSize:], payload)
	return m
}

// NativeWords returns 32-bit words in this machine's byte order.
func NativeWords(words ...uint32) []byte {
	var data []byte
	for _, word := range words {
		data = binary.NativeEndian.AppendUint32(data, word)
	}
	return data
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
	if got := binary.NativeEndian.Uint32(m[controlTypeOffset:]); got != kind {
		return nil, fmt.Errorf("a request of type %d got type %d", kind, got)
	}
	return m[controlHeaderSize:], nil
}

// Connect attaches to a node.
func (c *Client) Connect(node string, isSM bool) error {
	const qp = 0
	var smFlag uint32
	if isSM {
		smFlag = 1
	}
	payload := append(NativeWords(c.pid, qp, smFlag), node...)
	reply, err := c.Call(ControlConnect, payload)
	if err != nil {
		return err
	}
	c.Slot = binary.NativeEndian.Uint32(reply)
	return unix.Connect(c.Data, c.sim.address("out", c.Slot))
}

// Read reads one datagram that fills m.
func Read(fd int, m []byte) error {
	for {
		n, err := unix.Read(fd, m)
		if err == unix.EINTR { // a socket with a time-out is not restarted
			continue
		}
		if err == nil && n != len(m) {
			return fmt.Errorf("read %d bytes, want %d", n, len(m))
		}
		return err
	}
}

// NodeInfoRequest returns the data message of a directed-route Get(NodeInfo).
func NodeInfoRequest(path ...byte) []byte {
	const (
		permissive  = "\xff\xff"
		directedGet = "\x01\x81\x01\x01"
		nodeInfo    = "\x00\x11"
	)
	m := make([]byte, DataSize)
	copy(m, permissive+"\x00\x00"+permissive)
	mad := m[DataMAD:]
	binary.BigEndian.PutUint16(m[dataLength:], uint16(len(mad)))
	copy(mad, directedGet)
	mad[madHopCount] = byte(len(path))
	copy(mad[MADAttribute:], nodeInfo)
	copy(mad[madDrSLID:], permissive+permissive)
	copy(mad[madInitialPath+1:], path)
	return m
}
