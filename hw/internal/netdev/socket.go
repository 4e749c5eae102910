package netdev

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// Socket sends whole Ethernet frames on any netdev, and receives from one.
type Socket struct {
	file *os.File
	raw  syscall.RawConn
}

// OpenSocket returns a socket that receives nothing yet.
func OpenSocket() (*Socket, error) {
	f, err := socket(unix.AF_PACKET, 0, nil)
	switch {
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("opening a packet socket: %w; run as root, or with CAP_NET_RAW", err)
	case errors.Is(err, unix.EAFNOSUPPORT):
		return nil, fmt.Errorf("opening a packet socket: %w; the kernel needs CONFIG_PACKET, and a service must be allowed AF_PACKET", err)
	case err != nil:
		return nil, fmt.Errorf("opening a packet socket: %w", err)
	}
	raw, err := f.SyscallConn()
	return &Socket{f, raw}, err
}

// Close ends a Receive that waits.
func (s *Socket) Close() error { return s.file.Close() }

func (s *Socket) control(do func(fd int) error) (err error) {
	if closed := s.raw.Control(func(fd uintptr) { err = do(int(fd)) }); closed != nil {
		return closed
	}
	return err
}

func address(index int, etherType []byte) *unix.SockaddrLinklayer {
	return &unix.SockaddrLinklayer{Ifindex: index, Protocol: binary.NativeEndian.Uint16(etherType)}
}

// Send never blocks. As on a cable, a frame is lost without an error if the
// link is down or full.
func (s *Socket) Send(index int, frame []byte) error {
	err := s.control(func(fd int) error { return unix.Sendto(fd, frame, 0, address(index, frame[12:])) })
	for _, lost := range []error{unix.ENETDOWN, unix.ENXIO, unix.ENOBUFS, unix.EAGAIN} {
		if errors.Is(err, lost) {
			return nil
		}
	}
	return err
}

// Listen chooses the frames that Receive returns: those of one type that arrive
// on one netdev.
func (s *Socket) Listen(index int, etherType uint16) error {
	at := address(index, binary.BigEndian.AppendUint16(nil, etherType))
	return s.control(func(fd int) error { return unix.Bind(fd, at) })
}

// Receive waits for a frame, and cuts it to fit buffer.
func (s *Socket) Receive(buffer []byte) ([]byte, error) {
	for {
		// The kernel reports once that the netdev went down, and goes on when it is back.
		if n, err := s.file.Read(buffer); !errors.Is(err, unix.ENETDOWN) {
			return buffer[:n], err
		}
	}
}
