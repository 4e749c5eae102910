package window

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// DoorbellSuffix makes the name of a doorbell from that of an interrupt.
//
// A window in a plain file has no wires, so two named pipes stand in for them.
// The chip writes to the interrupt, and the driver to the doorbell after it has
// written a register that the chip should act on.
const DoorbellSuffix = ".doorbell"

// OpenNonblocking opens a named pipe or a UIO device. It is opened both ways, so
// that a pipe neither blocks nor ends when the other side is away.
func OpenNonblocking(path string) (*os.File, error) {
	fd, err := openNonblocking(path)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}

func openNonblocking(path string) (int, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return -1, fmt.Errorf("open %s: %w", path, err)
	}
	return fd, nil
}

// Line is a named pipe that one side waits on.
type Line struct {
	*os.File
	fd int
}

// OpenLine opens a line.
func OpenLine(path string) (*Line, error) {
	fd, err := openNonblocking(path)
	if err != nil {
		return nil, err
	}
	return &Line{File: os.NewFile(uintptr(fd), path), fd: fd}, nil
}

// Ring wakes the reader. A pipe that is full will wake it anyway.
func (l *Line) Ring() {
	one := [1]byte{1}
	_, _ = unix.Write(l.fd, one[:])
}

// Lock takes the line for this process until it is closed.
func (l *Line) Lock() error { return unix.Flock(l.fd, unix.LOCK_EX|unix.LOCK_NB) }
