// Package seccomp receives and answers the system calls that a seccomp filter
// has stopped. Any process that holds the filter's listener can do so.
package seccomp

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Listener is the descriptor on which stopped calls arrive.
type Listener int

// Notification is struct seccomp_notif.
type Notification struct {
	ID     uint64
	Thread uint32
	_      uint32
	Number uint32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	id    uint64
	value int64
	errno int32
	flags uint32
}

// newDescriptor is struct seccomp_notif_addfd.
type newDescriptor struct {
	id        uint64
	flags     uint32
	from      uint32
	number    uint32
	openFlags uint32
}

// Call is a system call that waits for its answer.
type Call struct {
	Notification
	Listener Listener
}

// Bytes returns a kernel structure as it lies in memory.
func Bytes[T any](v *T) []byte { return unsafe.Slice((*byte)(unsafe.Pointer(v)), unsafe.Sizeof(*v)) }

func (l Listener) ioctl(request uintptr, arg unsafe.Pointer) (int, error) {
	for {
		result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(l), request, uintptr(arg))
		if errno == 0 {
			return int(result), nil
		}
		if errno != unix.EINTR {
			return 0, errno
		}
	}
}

// Receive takes the next call. Use it once the listener polls readable. It fails
// if a signal has taken the caller away meanwhile.
func (l Listener) Receive(c *Call) bool {
	*c = Call{Listener: l}
	_, err := l.ioctl(unix.SECCOMP_IOCTL_NOTIF_RECV, unsafe.Pointer(&c.Notification))
	return err == nil
}

func (c *Call) respond(r response) {
	r.id = c.ID
	_, _ = c.Listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_SEND, unsafe.Pointer(&r)) // fails only if no caller waits
}

// Proceed lets the kernel carry the call out.
func (c *Call) Proceed() { c.respond(response{flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) }

// Finish ends the call with a result, or with err's errno.
func (c *Call) Finish(result int, err error) {
	if err == nil {
		c.respond(response{value: int64(result)})
		return
	}
	c.respond(response{errno: -int32(Errno(err))})
}

// Errno returns the errno that err wraps, or else EIO.
func Errno(err error) unix.Errno {
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		return unix.EIO
	}
	return errno
}

// Alive reports whether the caller still waits, so that its thread ID is its own.
func (c *Call) Alive() bool {
	_, err := c.Listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ID_VALID, unsafe.Pointer(&c.ID))
	return err == nil
}

// Int returns an argument that is a C int.
func (c *Call) Int(i int) int { return int(int32(c.Args[i])) }

// DescriptorPath names one of the caller's descriptors.
func (c *Call) DescriptorPath(fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", c.Thread, fd) }

// DescriptorInfo returns the position and the flags of one of the caller's descriptors.
func (c *Call) DescriptorInfo(fd int) Fields {
	return ReadFields(fmt.Sprintf("/proc/%d/fdinfo/%d", c.Thread, fd))
}

// DescriptorLink returns what /proc says that one of the caller's descriptors is,
// or "" if it is not open.
func (c *Call) DescriptorLink(fd int) string {
	link, _ := os.Readlink(c.DescriptorPath(fd))
	return link
}

// DescriptorFlags returns the flags of one of the caller's descriptors, O_CLOEXEC among them.
func (c *Call) DescriptorFlags(fd int) int { return int(c.DescriptorInfo(fd).Number("flags", 8)) }

// Blocks reports whether one of the caller's descriptors lacks O_NONBLOCK.
func (c *Call) Blocks(fd int) bool { return c.DescriptorFlags(fd)&unix.O_NONBLOCK == 0 }

// FinishOpen ends the call with a copy of one of our descriptors, at the caller's
// lowest free number. After an error the call still waits.
func (c *Call) FinishOpen(fd, openFlags int) error {
	_, err := c.addDescriptor(newDescriptor{flags: unix.SECCOMP_ADDFD_FLAG_SEND, from: uint32(fd)}, openFlags)
	return err
}

// GiveAt copies one of our descriptors into the caller, in the place of whatever
// has that number.
func (c *Call) GiveAt(fd, number, openFlags int) (int, error) {
	request := newDescriptor{flags: unix.SECCOMP_ADDFD_FLAG_SETFD, from: uint32(fd), number: uint32(number)}
	return c.addDescriptor(request, openFlags)
}

func (c *Call) addDescriptor(request newDescriptor, openFlags int) (int, error) {
	request.id = c.ID
	request.openFlags = uint32(openFlags & unix.O_CLOEXEC)
	return c.Listener.ioctl(unix.SECCOMP_IOCTL_NOTIF_ADDFD, unsafe.Pointer(&request))
}
