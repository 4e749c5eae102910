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

// Line is a named pipe or a UIO device that one side waits on.
type Line struct {
	*os.File
	fd int
}

// OpenLine opens a line. It is opened both ways, so that a pipe neither blocks
// nor ends when the other side is away.
func OpenLine(path string) (*Line, error) {
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", path, err)
	}
	return &Line{os.NewFile(uintptr(fd), path), fd}, nil
}

// Ring wakes the reader of a pipe. A pipe that is full will wake it anyway.
func (l *Line) Ring() {
	one := [1]byte{1}
	_, _ = unix.Write(l.fd, one[:])
}

// Lock takes the line for this process until it is closed.
func (l *Line) Lock() error { return unix.Flock(l.fd, unix.LOCK_EX|unix.LOCK_NB) }
