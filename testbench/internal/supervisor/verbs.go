package supervisor

import (
	"encoding/binary"
	"os"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/testbench/internal/umadsock"
)

// Omni-Path programs open a verbs device only to hear of port events. Its stand-in
// is /dev/null, since libibverbs wants a character device. That refuses every
// ioctl, so the library falls back to writing commands; it is read-only, so all
// but the one that we answer fail.
func openVerbs(c *call, flags int) (int, error) {
	fd, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(fd)
	return c.giveReserved(fd, flags)
}

// onVerbs answers the command that makes a context, with a file for its events.
func (s *supervisor) onVerbs(c *call, st *unix.Stat_t) (int, error) {
	const getContext = 0
	var command struct {
		Code              uint32
		InWords, OutWords uint16
		Response          uint64
	}
	raw := bytesOf(&command)
	isNull := st.Mode&unix.S_IFMT == unix.S_IFCHR && st.Rdev == unix.Mkdev(1, 3)
	if !isNull || c.Number != unix.SYS_WRITE || c.Args[2] != uint64(len(raw)) ||
		c.peek(c.Args[1], raw) != nil || command.Code != getContext || int(command.InWords)*4 != len(raw) {
		return 0, errNotOurs
	}
	at, err := s.seatOf(c)
	if err != nil || !at.sysfs.OmniPath {
		return 0, errNotOurs
	}
	fd, err := s.giveDevice(c, at, deviceName{kind: umadsock.Events}, unix.O_CLOEXEC)
	if err != nil {
		return 0, err
	}
	const completionVectors = 1
	response := binary.NativeEndian.AppendUint32(binary.NativeEndian.AppendUint32(nil, uint32(fd)), completionVectors)
	return len(raw), c.poke(command.Response, response)
}
