package madclient

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/attrs"
	"github.com/smad/smad/internal/umadfile"
)

// A umad file takes each buffer of a writev or readv for one message, and stops at
// the first that fails or is not filled. See do_loop_readv_writev in Linux. So one
// call moves many MADs, which counts most under smad exec, where calls are dear.

// readAtOnce is how many messages one read can take.
const readAtOnce = 16

// newBuffers returns room for messages, end to end.
func newBuffers(count, madSize int) [][]byte {
	size := umadfile.HeaderSize + madSize
	return slices.Collect(slices.Chunk(make([]byte, count*size), size))
}

func (u *umad) Send(departures []Departure) error {
	messages := u.frame(departures)
	for len(messages) > 0 {
		written, err := u.writev(messages)
		for written > 0 {
			written -= len(messages[0])
			messages = messages[1:]
		}
		// The kernel refuses what cannot leave this port, such as a directed route
		// that starts at another. That costs only this request.
		if errors.Is(err, unix.EINVAL) {
			messages = messages[1:]
			continue
		}
		if err != nil && !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "write", Path: u.file.Name(), Err: err}
		}
	}
	return nil
}

// frame puts a header before each MAD.
func (u *umad) frame(departures []Departure) [][]byte {
	u.out = slices.Grow(u.out[:0], len(departures)*(umadfile.HeaderSize+attrs.MaxMADSize))
	messages := make([][]byte, len(departures))
	for i, d := range departures {
		var qp attrs.QP
		if !d.MAD.Class().IsSMP() {
			qp = 1
		}
		var header umadfile.Header
		header.Set(umadfile.Address{
			Agent:     u.agents[qp],
			TimeoutMS: uint32(d.Timeout.Milliseconds()),
			QP:        qp,
			LID:       d.To,
			PKeyIndex: u.pkeyIndex,
		})
		start := len(u.out)
		u.out = append(u.out, header[:]...)
		u.out = append(u.out, d.MAD...)
		messages[i] = u.out[start:]
	}
	return messages
}

func (u *umad) writev(messages [][]byte) (int, error) {
	var written int
	var writeErr error
	err := u.raw.Write(func(fd uintptr) bool {
		written, writeErr = unix.Writev(int(fd), messages)
		return true
	})
	return written, errors.Join(err, writeErr)
}

func (u *umad) Receive() (Arrival, error) {
	for {
		if len(u.arrived) == 0 {
			if err := u.readMore(); err != nil {
				return Arrival{}, &os.PathError{Op: "read", Path: u.file.Name(), Err: err}
			}
			continue
		}
		message := u.arrived[0]
		u.arrived = u.arrived[1:]
		if len(message) >= umadfile.HeaderSize+attrs.HeaderSize {
			header := (*umadfile.Header)(message)
			return Arrival{
				MAD:        message[umadfile.HeaderSize:],
				From:       header.LID(),
				Unanswered: header.Status() != 0,
			}, nil
		}
	}
}

func (u *umad) readMore() error {
	n, err := u.readv()
	// Omni-Path's MADs are longer. One that does not fit stays queued: see copy_recv_mad in Linux.
	if errors.Is(err, unix.EINVAL) && len(u.in) > 1 {
		u.in = newBuffers(1, attrs.MaxMADSize)
		return nil
	}
	if err != nil {
		return err
	}
	for _, buffer := range u.in {
		if n == 0 {
			break
		}
		size := min(n, len(buffer))
		u.arrived = append(u.arrived, buffer[:size])
		n -= size
	}
	return nil
}

// readv asks before it reads, as libibumad does. Under smad exec a read that finds
// nothing costs as much as an SMP, and a poll next to nothing.
func (u *umad) readv() (int, error) {
	var n int
	var readErr error
	err := u.raw.Read(func(fd uintptr) bool {
		ready, pollErr := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		if pollErr == nil && ready == 0 {
			return false
		}
		n, readErr = unix.Readv(int(fd), u.in)
		return !errors.Is(readErr, unix.EAGAIN)
	})
	if err == nil && errors.Is(readErr, unix.EINTR) {
		return 0, nil
	}
	return n, errors.Join(err, readErr)
}
