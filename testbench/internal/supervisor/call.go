package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// notification is struct seccomp_notif.
type notification struct {
	ID     uint64
	Thread uint32
	_      uint32
	Number int32
	_      uint32
	_      uint64
	Args   [6]uint64
}

// response is struct seccomp_notif_resp.
type response struct {
	ID    uint64
	Value int64
	Error int32
	Flags uint32
}

// newDescriptor is struct seccomp_notif_addfd.
type newDescriptor struct {
	ID                            uint64
	Flags, From, Number, OpenFlag uint32
}

// call is a system call that waits for its answer.
type call struct {
	notification
	listener int

	// For one that is parked.
	triedAt time.Time
	awaits  *device
}

func ioctl[T any](listener int, request uintptr, arg *T) (int, error) {
	for {
		switch result, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), request, uintptr(unsafe.Pointer(arg))); errno {
		case 0:
			return int(result), nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}

// receiveCall fails if a signal has taken the caller away meanwhile.
func receiveCall(listener int) (*call, bool) {
	c := &call{listener: listener}
	_, err := ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.notification)
	return c, err == nil
}

func (c *call) respond(r response) {
	r.ID = c.ID
	_, _ = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &r) // fails only if the caller has died
}

// proceed lets the kernel carry the call out.
func (c *call) proceed() { c.respond(response{Flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}) }

// finish ends the call with a result, or with err's errno.
func (c *call) finish(result int, err error) {
	if err == nil {
		c.respond(response{Value: int64(result)})
		return
	}
	errno, ok := errors.AsType[unix.Errno](err)
	if !ok {
		errno = unix.EIO
	}
	c.respond(response{Error: -int32(errno)})
}

// alive reports whether the caller still waits, so that its thread ID is its own.
func (c *call) alive() bool {
	_, err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.ID)
	return err == nil
}

// interrupt ends a parked call whose thread has a signal to handle, as a driver
// that sleeps would.
func (c *call) interrupt() bool {
	const restart = unix.Errno(512) // ERESTARTSYS: the kernel makes it EINTR, or repeats the call
	status := readFields(fmt.Sprintf("/proc/%d/status", c.Thread))
	wanted := ^status.number("SigBlk", 16)
	own, shared := status.number("SigPnd", 16)&wanted != 0, status.number("ShdPnd", 16)&wanted != 0
	switch {
	case own, shared && status.number("Tgid", 10) == uint64(c.Thread):
		c.finish(0, restart)
	case shared:
		c.finish(0, unix.EINTR) // another thread may have been chosen for it
	}
	return own || shared
}

// peek fills b from the caller's memory.
func (c *call) peek(address uint64, b []byte) error {
	return c.transfer(unix.ProcessVMReadv, address, b)
}

// poke stores b in the caller's memory.
func (c *call) poke(address uint64, b []byte) error {
	if !c.alive() {
		return unix.ESRCH
	}
	return c.transfer(unix.ProcessVMWritev, address, b)
}

func (c *call) transfer(move func(int, []unix.Iovec, []unix.RemoteIovec, uint) (int, error), address uint64, b []byte) error {
	if len(b) == 0 {
		return nil
	}
	local := []unix.Iovec{{Base: &b[0]}}
	local[0].SetLen(len(b))
	n, err := move(int(c.Thread), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(b)}}, 0)
	if err == nil && n < len(b) {
		return unix.EFAULT
	}
	return err
}

// text reads a C string. It reads no page beyond the string's last.
func (c *call) text(address uint64) (string, error) {
	const step = 256 // divides every page size
	var text []byte
	for len(text) < unix.PathMax {
		chunk := make([]byte, step-address%step)
		if err := c.peek(address, chunk); err != nil {
			return "", err
		}
		before, _, ended := bytes.Cut(chunk, []byte{0})
		if text, address = append(text, before...), address+uint64(len(chunk)); ended {
			return string(text), nil
		}
	}
	return "", unix.ENAMETOOLONG
}

func (c *call) descriptorPath(fd int) string { return fmt.Sprintf("/proc/%d/fd/%d", c.Thread, fd) }

// give copies one of our descriptors into the caller, at its lowest free number.
func (c *call) give(fd, openFlags int) (int, error) {
	return ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &newDescriptor{ID: c.ID, From: uint32(fd), OpenFlag: uint32(openFlags & unix.O_CLOEXEC)})
}

// giveReserved is give at a number whose reads, writes and ioctls come to us.
func (c *call) giveReserved(fd, openFlags int) (int, error) {
	for number := firstDescriptor; number <= lastDescriptor; number++ {
		if _, err := os.Lstat(c.descriptorPath(number)); !errors.Is(err, os.ErrNotExist) {
			continue
		}
		_, err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD, &newDescriptor{
			ID: c.ID, Flags: unix.SECCOMP_ADDFD_FLAG_SETFD, From: uint32(fd), Number: uint32(number), OpenFlag: uint32(openFlags & unix.O_CLOEXEC),
		})
		if errors.Is(err, unix.EBADF) {
			break // past the caller's limit on open files
		}
		return number, err
	}
	return 0, fmt.Errorf("%w: it needs a descriptor from %d to %d; see ulimit -n", unix.EMFILE, firstDescriptor, lastDescriptor)
}
