package umadsock

import (
	"errors"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/smad/smad/internal/madlayer"
	"github.com/smad/smad/internal/seccomp"
)

// The most that a lease moves in one call. More is rare, and left to the client.
const (
	leaseBuffers = 128
	leaseBytes   = 64 << 10
)

// buffers are those of a read or write, each for one message. They lie end to
// end, so that one copy moves them all.
type buffers struct {
	sizes   []int
	address uint64
	size    int
}

// answer finishes the call, or says why the client must.
func (l *lease) answer() error {
	c := &l.call
	if !c.IsRead() && !c.IsWrite() {
		return errForClient
	}
	caller, f := l.findFile(c)
	if f == nil {
		return errOutOfSight
	}
	umad, isUmad := f.driver.(*madlayer.File)
	if !isUmad {
		return errForClient
	}
	b, err := l.findBuffers(caller)
	if err != nil {
		return err
	}
	if c.IsWrite() {
		return l.answerWrite(caller, f, b)
	}
	return l.answerRead(caller, f, umad, b)
}

func (l *lease) findBuffers(caller *thread) (buffers, error) {
	c := &l.call
	address := c.Args[1]
	count := c.Args[2] // of bytes, or of vectors
	if c.Number == unix.SYS_READ || c.Number == unix.SYS_WRITE {
		size := int(min(count, MaxMessage+1))
		return buffers{sizes: append(l.sizes[:0], size), address: address, size: size}, nil
	}
	if count == 0 || count > leaseBuffers {
		return buffers{}, errForClient
	}
	vectors := seccomp.Bytes(&l.vectors)[:uintptr(count)*unsafe.Sizeof(l.vectors[0])]
	if err := caller.peek(c, address, vectors); err != nil {
		return buffers{}, memoryFailure(err)
	}
	b := buffers{sizes: l.sizes[:0], address: uint64(l.vectors[0].Base)}
	for _, buffer := range l.vectors[:count] {
		follows := uint64(buffer.Base) == b.address+uint64(b.size)
		if !follows || buffer.Len <= 0 || buffer.Len > leaseBytes-b.size {
			return buffers{}, errForClient
		}
		b.sizes = append(b.sizes, buffer.Len)
		b.size += buffer.Len
	}
	return b, nil
}

func (l *lease) answerWrite(caller *thread, f *openFile, b buffers) error {
	if b.size > leaseBytes {
		return errForClient
	}
	l.data = slices.Grow(l.data[:0], b.size)[:b.size]
	if err := caller.peek(&l.call, b.address, l.data); err != nil {
		return memoryFailure(err)
	}
	written := 0
	result := l.do(func() error {
		for _, size := range b.sizes {
			if err := f.Write(l.data[written:][:size]); err != nil {
				return err
			}
			written += size
		}
		return nil
	})
	l.finish(written, result)
	return nil
}

func (l *lease) answerRead(caller *thread, f *openFile, umad *madlayer.File, b buffers) error {
	c := &l.call
	if f.readEnd == noDescriptor && f.openReadEnd() != nil {
		return errForClient
	}
	l.data = l.data[:0]
	read := 0
	result := l.do(func() (err error) {
		l.data, read, err = umad.ReadEach(l.data, b.sizes)
		f.showReadiness()
		return err
	})
	if read == 0 && errors.Is(result, unix.EAGAIN) && c.Blocks(c.Int(0)) {
		return errForClient
	}
	if err := caller.poke(c, b.address, l.data); err != nil {
		_ = l.server.provider.Do(f.unread) // if it has stopped, nothing can be read anyway
		return memoryFailure(err)
	}
	l.finish(read, result)
	return nil
}

// finish reports an error only if nothing was moved, as do_loop_readv_writev does.
func (l *lease) finish(moved int, err error) {
	if moved > 0 {
		err = nil
	}
	l.call.Finish(moved, err)
}

// memoryFailure leaves a bad address to the client, which can tell it from a
// process that has been replaced.
func memoryFailure(err error) error {
	if errors.Is(err, unix.EFAULT) || errors.Is(err, unix.ESRCH) {
		return errForClient
	}
	return errNoMemory
}
