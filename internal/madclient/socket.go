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
