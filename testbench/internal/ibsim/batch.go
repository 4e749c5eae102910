package ibsim

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	batchSize = 64
	// smallBatch is the most requests whose replies are sent one by one, so that
	// a client with few in flight works on each while the bench makes the next.
	smallBatch = 4
	// maxOutbox bounds what waits for a client that does not read.
	maxOutbox = 1 << 13
)

// mmsghdr is the kernel's struct of that name.
type mmsghdr struct {
	header unix.Msghdr
	length uint32
}

// vector describes a batch of messages to recvmmsg and sendmmsg.
type vector struct {
	headers [batchSize]mmsghdr
	iovecs  [batchSize]unix.Iovec
}

func (v *vector) point(at []message) {
	for i := range at {
		v.iovecs[i].Base = &at[i][0]
		v.iovecs[i].SetLen(len(at[i]))
		v.headers[i].header.Iov = &v.iovecs[i]
		v.headers[i].header.SetIovlen(1)
	}
}

type inbox struct {
	vector
	buffers [batchSize]message
	count   int
}

func newInbox() *inbox {
	in := new(inbox)
	in.point(in.buffers[:])
	return in
}

// receive takes the datagrams that wait. If there are none it sleeps until one
// comes or the socket is shut down, and returns that one alone: a client with
// one request in flight should not wait for the kernel to look for a second.
func (in *inbox) receive(fd int) error {
	n, _, errno := unix.RawSyscall6(unix.SYS_RECVMMSG, uintptr(fd), uintptr(unsafe.Pointer(&in.headers)), batchSize, unix.MSG_DONTWAIT|unix.MSG_TRUNC, 0, 0)
	if errno == unix.EAGAIN {
		var length uintptr
		length, _, errno = unix.Syscall6(unix.SYS_RECVFROM, uintptr(fd), uintptr(unsafe.Pointer(&in.buffers)), unsafe.Sizeof(message{}), unix.MSG_TRUNC, 0, 0)
		in.headers[0].length = uint32(length)
		n = 1
	}
	in.count = int(n)
	if errno != 0 {
		in.count = 0
	}
	if errno != 0 && errno != unix.EINTR {
		return errno
	}
	return nil
}

// messages yields the datagrams that have a message's size.
func (in *inbox) messages(yield func(*message) bool) {
	for i := range in.count {
		if int(in.headers[i].length) != len(message{}) {
			continue
		}
		if !yield(&in.buffers[i]) {
			return
		}
	}
}

type outbox struct {
	vector
	queue  []message
	sent   int // from the front of queue
	stalls int // flushes in a row that left something
}

// add returns room for one more message, not cleared, or nil if the box is full.
func (o *outbox) add() *message {
	if len(o.queue) == maxOutbox {
		if o.sent == 0 {
			return nil
		}
		o.queue = slices.Delete(o.queue, 0, o.sent)
		o.sent = 0
	}
	o.queue = slices.Grow(o.queue, 1)[:len(o.queue)+1]
	return &o.queue[len(o.queue)-1]
}

// flush sends without blocking.
func (o *outbox) flush(fd int) error {
	for o.sent < len(o.queue) {
		end := min(o.sent+batchSize, len(o.queue))
		n, errno := o.send(fd, o.queue[o.sent:end])
		switch errno {
		case 0:
			o.sent += n
			o.stalls = 0
		case unix.EAGAIN, unix.ENOBUFS, unix.EINTR:
			o.stalls++
			return nil
		default:
			return errno
		}
	}
	o.queue = o.queue[:0]
	o.sent = 0
	return nil
}

func (v *vector) send(fd int, batch []message) (int, unix.Errno) {
	const flags = unix.MSG_DONTWAIT | unix.MSG_NOSIGNAL
	if len(batch) == 1 { // which is cheaper without headers
		_, _, errno := unix.RawSyscall6(unix.SYS_SENDTO, uintptr(fd), uintptr(unsafe.Pointer(&batch[0])), unsafe.Sizeof(message{}), flags, 0, 0)
		return 1, errno
	}
	v.point(batch)
	n, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, uintptr(fd), uintptr(unsafe.Pointer(&v.headers)), uintptr(len(batch)), flags, 0, 0)
	return int(n), errno
}
