package madclient

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// writeOrDrop writes one message to a non-blocking file. A message that finds no
// room is dropped, as on a wire, and its request is tried again.
func writeOrDrop(file *os.File, message []byte) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var writeErr error
	err = raw.Write(func(fd uintptr) bool {
		_, writeErr = unix.Write(int(fd), message)
		return true
	})
	if err != nil {
		return err
	}
	if writeErr == nil || errors.Is(writeErr, unix.EAGAIN) || errors.Is(writeErr, unix.EINTR) {
		return nil
	}
	return &os.PathError{Op: "write", Path: file.Name(), Err: writeErr}
}

// readWhenReady asks before it reads, as libibumad does. Under smad exec a read
// that finds nothing costs as much as an SMP, and a poll next to nothing.
func readWhenReady(file *os.File, message []byte) (int, error) {
	raw, err := file.SyscallConn()
	if err != nil {
		return 0, err
	}
	var n int
	var readErr error
	err = raw.Read(func(fd uintptr) bool {
		ready, pollErr := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if pollErr == nil && ready == 0 {
			return false
		}
		n, readErr = unix.Read(int(fd), message)
		return !errors.Is(readErr, unix.EAGAIN)
	})
	if err != nil {
		return 0, err
	}
	if readErr != nil && !errors.Is(readErr, unix.EINTR) {
		return 0, &os.PathError{Op: "read", Path: file.Name(), Err: readErr}
	}
	return max(n, 0), nil
}
