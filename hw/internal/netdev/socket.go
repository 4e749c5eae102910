package netdev

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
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
	file, err := socket(unix.AF_PACKET, 0, nil)
	switch {
	case errors.Is(err, os.ErrPermission):
		return nil, fmt.Errorf("opening a packet socket: %w; run as root, or with CAP_NET_RAW", err)
	case errors.Is(err, unix.EAFNOSUPPORT):
		return nil, fmt.Errorf("opening a packet socket: %w; the kernel needs CONFIG_PACKET, and a service must be allowed AF_PACKET", err)
	case err != nil:
		return nil, fmt.Errorf("opening a packet socket: %w", err)
	}
	raw, err := file.SyscallConn()
	return &Socket{file: file, raw: raw}, err
}

// Close ends a Receive that waits.
func (s *Socket) Close() error { return s.file.Close() }

// control makes a system call on the descriptor, unless it is closed.
func (s *Socket) control(call func(fd int) error) error {
	var result error
	if err := s.raw.Control(func(fd uintptr) { result = call(int(fd)) }); err != nil {
		return err
	}
	return result
}

// address takes the EtherType as it is in a frame.
func address(index int, etherType []byte) *unix.SockaddrLinklayer {
	return &unix.SockaddrLinklayer{Ifindex: index, Protocol: binary.NativeEndian.Uint16(etherType)}
}

// Send never blocks. As on a cable, a frame is lost without an error if the
// link is down or full.
func (s *Socket) Send(index int, frame []byte) error {
	const etherTypeOffset = 12
	to := address(index, frame[etherTypeOffset:])
	err := s.control(func(fd int) error { return unix.Sendto(fd, frame, 0, to) })
	for _, lost := range []error{unix.ENETDOWN, unix.ENXIO, unix.ENOBUFS, unix.EAGAIN} {
		if errors.Is(err, lost) {
			return nil
		}
	}
	return err
}

// Listen chooses the frames that Receive returns: those of one type that arrive
// on one netdev. The kernel forgets the choice if the netdev leaves the
// namespace. Making the same choice again loses no frame.
func (s *Socket) Listen(index int, etherType uint16) error {
	at := address(index, binary.BigEndian.AppendUint16(nil, etherType))
	return s.control(func(fd int) error { return unix.Bind(fd, at) })
}

// Match picks out the frames with a value in some bits of one byte.
type Match struct {
	Offset uint32
	Mask   uint8
	Value  uint8
}

// Filter keeps only the frames that match, or with keep unset only the others.
// A frame that is too short for the byte is one of the others.
func (s *Socket) Filter(m Match, keep bool) error {
	const whole = math.MaxUint32 // how much of a frame to keep
	matching := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K}
	others := matching
	if keep {
		matching.K = whole
	} else {
		others.K = whole
	}
	// Jf is how many instructions to skip if the test fails.
	program := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_LEN},
		{Code: unix.BPF_JMP | unix.BPF_JGT | unix.BPF_K, K: m.Offset, Jf: 4},
		{Code: unix.BPF_LD | unix.BPF_B | unix.BPF_ABS, K: m.Offset},
		{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: uint32(m.Mask)},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: uint32(m.Value), Jf: 1},
		matching,
		others,
	}
	filter := &unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	return s.control(func(fd int) error {
		return unix.SetsockoptSockFprog(fd, unix.SOL_SOCKET, unix.SO_ATTACH_FILTER, filter)
	})
}

// Receive waits for a frame, and cuts it to fit buffer.
func (s *Socket) Receive(buffer []byte) ([]byte, error) {
	for {
		n, err := s.file.Read(buffer)
		// The kernel reports once that the netdev went down, and goes on when it is back.
		if !errors.Is(err, unix.ENETDOWN) {
			return buffer[:n], err
		}
	}
}
