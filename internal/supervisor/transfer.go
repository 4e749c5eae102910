package supervisor

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/seccomp"
	"github.com/smad/smad/internal/umadsock"
)

// transfer is a read or write of one buffer.
type transfer func(d *device, buffer, size uint64) (int, error)

func (c *call) read() (int, error)   { return c.transferOne(c.readBuffer) }
func (c *call) write() (int, error)  { return c.transferOne(c.writeBuffer) }
func (c *call) readv() (int, error)  { return c.transferEach(c.readBuffer) }
func (c *call) writev() (int, error) { return c.transferEach(c.writeBuffer) }

// currentPosition is the offset with which preadv2 is readv, and pwritev2 writev.
const currentPosition = -1

func (c *call) preadv2() (int, error) {
	switch c.Int(3) {
	case currentPosition:
		return c.readv()
	case 0:
		return c.rewind()
	}
	return 0, errNotOurs
}

func (c *call) pwritev2() (int, error) {
	if c.Int(3) != currentPosition {
		return 0, errNotOurs
	}
	return c.writev()
}

func (c *call) transferOne(move transfer) (int, error) {
	d, err := c.device()
	if err != nil {
		return 0, err
	}
	return move(d, c.Args[1], c.Args[2])
}

// iovec is the C structure of that name, with an address that is not ours.
type iovec struct{ base, size uintptr }

// transferEach moves each buffer by itself, up to the first that fails or is not
// filled, as do_loop_readv_writev does for a driver with only read and write.
func (c *call) transferEach(move transfer) (int, error) {
	const maxVectors = 1024 // UIO_MAXIOV
	d, err := c.device()
	if err != nil {
		return 0, err
	}
	if c.Args[2] > maxVectors {
		return 0, unix.EINVAL
	}
	total := 0
	for i := range c.Args[2] {
		var v iovec
		if err := c.Peek(c.Args[1]+i*uint64(unsafe.Sizeof(v)), seccomp.Bytes(&v)); err != nil {
			return 0, err
		}
		if v.size == 0 {
			continue
		}
		n, err := move(d, uint64(v.base), uint64(v.size))
		if err != nil && total == 0 {
			return 0, err
		}
		total += n
		if err != nil || n != int(v.size) {
			break
		}
	}
	return total, nil
}

func (c *call) readBuffer(d *device, buffer, size uint64) (int, error) {
	data, result := d.Read(size)
	if errors.Is(result, unix.EAGAIN) && c.Blocks(c.Int(0)) {
		return 0, c.awaitReadable(d)
	}
	if uint64(len(data)) > size {
		return 0, unix.EIO
	}
	if err := c.Poke(buffer, data); err != nil {
		d.Unread()
		return 0, err
	}
	if result != nil {
		return 0, result
	}
	return len(data), nil
}

// awaitReadable prepares a read to be parked.
func (c *call) awaitReadable(d *device) error {
	if c.readEnd == nil {
		// If this fails, the call is still tried again now and then.
		c.readEnd, _ = os.Open(fmt.Sprintf("/proc/self/fd/%d", d.pipe))
	}
	return errBlocks
}

func (c *call) writeBuffer(d *device, buffer, size uint64) (int, error) {
	if size > umadsock.MaxMessage {
		return 0, unix.EINVAL
	}
	data := make([]byte, size)
	if err := c.Peek(buffer, data); err != nil {
		return 0, err
	}
	var err error
	if d.kind == umadsock.Verbs {
		err = c.verbsCommand(d.node, data)
	} else {
		err = d.Write(data)
	}
	if err != nil {
		return 0, err
	}
	return len(data), nil
}

// ioctl passes on RDMA's requests. The kernel answers the rest, such as FIONBIO,
// for the pipe.
func (c *call) ioctl() (int, error) {
	const rdmaType, sizeMask = 0x1b, 0x1fff
	request := uint32(c.Args[1])
	if byte(request>>8) != rdmaType {
		return 0, errNotOurs
	}
	d, err := c.device()
	if err != nil {
		return 0, err
	}
	arg := make([]byte, request>>16&sizeMask)
	if err := c.Peek(c.Args[2], arg); err != nil {
		return 0, err
	}
	after, err := d.Ioctl(request, arg)
	if len(after) != len(arg) || bytes.Equal(after, arg) {
		return 0, err // the argument may be read-only
	}
	return 0, errors.Join(c.Poke(c.Args[2], after), err)
}
