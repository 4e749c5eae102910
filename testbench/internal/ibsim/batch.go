package ibsim

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// batchSize is small enough that a client with many requests in flight
	// works on one batch of replies while the bench works on the next.
	batchSize = 16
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

// receive blocks until there is at least one datagram, or the socket is shut down.
func (in *inbox) receive(fd int) error {
	in.count = 0
	n, _, errno := unix.Syscall6(unix.SYS_RECVMMSG, uintptr(fd), uintptr(unsafe.Pointer(&in.headers)), batchSize, unix.MSG_WAITFORONE, 0, 0)
	switch errno {
	case 0:
		in.count = int(n)
	case unix.EINTR:
	default:
		return errno
	}
	return nil
}

// messages yields the datagrams that have a message's size.
func (in *inbox) messages(yield func(*message) bool) {
	for i := range in.count {
		if h := &in.headers[i]; int(h.length) == len(message{}) && h.header.Flags&unix.MSG_TRUNC == 0 && !yield(&in.buffers[i]) {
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

// add returns room for one more message, or nil if the box is full.
func (o *outbox) add() *message {
	if len(o.queue) == maxOutbox {
		if o.sent == 0 {
			return nil
		}
		o.queue, o.sent = o.queue[:copy(o.queue, o.queue[o.sent:])], 0
	}
	o.queue = append(o.queue, message{})
	return &o.queue[len(o.queue)-1]
}

// flush sends without blocking.
func (o *outbox) flush(fd int) error {
	for o.sent < len(o.queue) {
		batch := o.queue[o.sent:min(o.sent+batchSize, len(o.queue))]
		o.point(batch)
		n, _, errno := unix.RawSyscall6(unix.SYS_SENDMMSG, uintptr(fd), uintptr(unsafe.Pointer(&o.headers)), uintptr(len(batch)), unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL, 0, 0)
		switch errno {
		case 0:
			o.sent, o.stalls = o.sent+int(n), 0
		case unix.EAGAIN, unix.ENOBUFS, unix.EINTR:
			o.stalls++
			return nil
		default:
			return errno
		}
	}
	o.queue, o.sent = o.queue[:0], 0
	return nil
}
