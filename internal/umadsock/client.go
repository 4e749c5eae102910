package umadsock

import (
	"bufio"
	"errors"
	"io"
	"time"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/hw"
	"github.com/smad/smad/internal/seccomp"
)

// stallTime is how long a reply may take before Waiting.Stalled is called.
const stallTime = 200 * time.Millisecond

// Waiting says what a client does while it waits for the server.
type Waiting struct {
	// Stalled, if set, is called while a reply is overdue. It must make no
	// request, and should return once the socket polls readable.
	Stalled func(socket int)
	// Dependent says that the server may be under the client's own filter, so that
	// its calls wait for the client. Then every reply is overdue at once, and there
	// are no leases. It needs Stalled.
	Dependent bool
}

// Conn is a connection to a node. Its calls block, and fail with the errno that
// the kernel would give: EIO once the server has gone. A port is named by the N
// in umadN. It is not safe for concurrent use.
type Conn struct {
	Identity
	Waiting

	fd     int
	in     *bufio.Reader
	files  map[uint16]bool
	broken bool
	leases leaseState
}

// Descriptor returns the socket. If it polls readable between two requests,
// the server has gone: call Break.
func (c *Conn) Descriptor() int { return c.fd }

// Break makes all further requests fail.
func (c *Conn) Break() { c.broken = true }

// Close returns once the server has let go of what the files held, so that the
// next client finds it free.
func (c *Conn) Close() {
	c.Waiting = Waiting{}
	if unix.Shutdown(c.fd, unix.SHUT_WR) == nil && !c.broken {
		_, _ = io.Copy(io.Discard, c.in) // an error is an end too
	}
	c.broken = true
	_ = unix.Close(c.fd)
}

// connReader reads the socket, and reports stalls.
type connReader struct{ conn *Conn }

func (r connReader) Read(b []byte) (int, error) {
	c := r.conn
	flags := 0
	if c.Dependent {
		flags = unix.MSG_DONTWAIT
	}
	for {
		n, _, err := unix.Recvfrom(c.fd, b, flags)
		switch {
		case n > 0:
			return n, nil
		case err == nil:
			return 0, io.EOF
		case errors.Is(err, unix.EAGAIN):
			if c.Stalled != nil && !c.leases.active {
				c.Stalled(c.fd)
			}
		case !errors.Is(err, unix.EINTR):
			return 0, err
		}
	}
}

func (c *Conn) send(b []byte, descriptors []int) error {
	var rights []byte
	if len(descriptors) > 0 {
		rights = unix.UnixRights(descriptors...)
	}
	for len(b) > 0 {
		n, err := unix.SendmsgN(c.fd, b, rights, nil, unix.MSG_NOSIGNAL)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		b = b[n:]
		rights = nil
	}
	return nil
}

// call returns the reply's body, also along with an error.
func (c *Conn) call(request frame, descriptors ...int) ([]byte, error) {
	if c.broken {
		return nil, unix.EIO
	}
	reply, err := c.exchange(request, descriptors)
	switch {
	case errors.Is(err, unix.ETOOMANYREFS):
		return nil, unix.ENFILE // too many descriptors are under way, so nothing was sent
	case err != nil, reply.op != opReply:
		c.broken = true
		return nil, unix.EIO
	case reply.arg != 0:
		return reply.body, unix.Errno(reply.arg)
	}
	return reply.body, nil
}

func (c *Conn) exchange(request frame, descriptors []int) (frame, error) {
	if err := c.send(request.bytes(), descriptors); err != nil {
		return frame{}, err
	}
	return readFrame(c.in, MaxMessage)
}

// fetch makes a request whose reply is a value of a fixed size.
func (c *Conn) fetch(request frame, value []byte) error {
	body, err := c.call(request)
	copy(value, body)
	return err
}

// State reads a port and its node.
func (c *Conn) State(port int) (State, error) {
	var state State
	err := c.fetch(frame{op: opState, arg: uint32(port)}, seccomp.Bytes(&state))
	return state, err
}

// Capabilities returns a port's capability mask.
func (c *Conn) Capabilities(port int) (attrs.CapMask, error) {
	var mask attrs.CapMask
	err := c.fetch(frame{op: opCapabilities, arg: uint32(port)}, seccomp.Bytes(&mask))
	return mask, err
}

// Table returns a port's table of kind hw.PKeys or hw.GUIDs.
func (c *Conn) Table(port int, kind hw.TableKind) ([]byte, error) {
	return c.call(frame{op: opTable, arg: uint32(port), body: []byte{byte(kind)}})
}

// Counters returns the data of an InfiniBand performance attribute of a port.
func (c *Conn) Counters(port int, id attrs.ID) ([]byte, error) {
	return c.call(frame{op: opCounters, arg: uint32(port), body: wire.AppendUint16(nil, uint16(id))})
}

// File is an open file of a node.
type File struct {
	conn   *Conn
	number uint16
}

// Open opens a file. pipe is the write end of a pipe, in which the server keeps
// one byte while the file is readable.
func (c *Conn) Open(kind Kind, port, pipe int) (File, error) {
	f := File{conn: c}
	for c.files[f.number] {
		f.number++
	}
	_, err := c.call(frame{op: opOpen, file: f.number, arg: uint32(port), body: []byte{byte(kind)}}, pipe)
	if err == nil {
		c.files[f.number] = true
	}
	return f, err
}

// Read reads into a buffer of size bytes. It can return data along with an error.
func (f File) Read(size uint64) ([]byte, error) {
	return f.conn.call(frame{op: opRead, file: f.number, arg: uint32(min(size, MaxMessage))})
}

// Unread puts back what the last Read took.
func (f File) Unread() {
	_, _ = f.conn.call(frame{op: opUnread, file: f.number}) // fails only if the server has gone
}

// Write writes all of b, which is at most MaxMessage bytes.
func (f File) Write(b []byte) error {
	_, err := f.conn.call(frame{op: opWrite, file: f.number, body: b})
	return err
}

// Ioctl carries out a request, and returns its argument as it has become.
func (f File) Ioctl(request uint32, arg []byte) ([]byte, error) {
	return f.conn.call(frame{op: opIoctl, file: f.number, arg: request, body: arg})
}

// Close returns once the server has let go of what the file held.
func (f File) Close() {
	_, _ = f.conn.call(frame{op: opClose, file: f.number}) // fails only if the server has gone
	delete(f.conn.files, f.number)
}
