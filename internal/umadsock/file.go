package umadsock

import (
	"strconv"
	"syscall"

	"github.com/smad/smad/internal/madlayer"
)

// driver is what a kind of file does. Its methods run in Provider.Do, and fail
// with a bare errno.
type driver interface {
	Read(dst []byte, size int) ([]byte, error)
	Unread()
	Write([]byte) error
	Ioctl(request uint32, arg []byte) error
	Readable() bool
	Close()
}

// inert is a driver that can do nothing, and the base of those that do little.
type inert struct{}

func (inert) Read(dst []byte, _ int) ([]byte, error) { return dst, syscall.EINVAL }
func (inert) Unread()                                {}
func (inert) Write([]byte) error                     { return syscall.EINVAL }
func (inert) Ioctl(uint32, []byte) error             { return syscall.ENOTTY }
func (inert) Readable() bool                         { return false }
func (inert) Close()                                 {}

type issm struct {
	inert
	layer *madlayer.Port
}

func (f issm) Close() { f.layer.CloseSM() }

// noDescriptor stands for a descriptor that is not open.
const noDescriptor = -1

// openFile is a file that a program has open. The program holds a pipe in its
// place, which has one byte in it while the file is readable. So poll, select
// and epoll work unaided.
type openFile struct {
	driver
	writeEnd int
	inode    uint64
	// readEnd is open only during a lease: it hides the program's last close.
	readEnd int
	shown   bool // the byte is in the pipe
}

// newDriver opens a file of a node's port.
func (s *Server) newDriver(kind Kind, node Node, port Port, onReadable func()) (driver, error) {
	switch kind {
	case Umad:
		return s.layer(port).Open(onReadable), nil
	case IsSM:
		layer := s.layer(port)
		return issm{layer: layer}, layer.OpenSM()
	case Verbs:
		return inert{}, nil
	case Events:
		return newEvents(node.Ports, onReadable), nil
	}
	return nil, syscall.ENOENT
}

// showReadiness puts the byte into the pipe, or takes it out. If that fails,
// the next read tries again.
func (f *openFile) showReadiness() {
	if f.shown == f.Readable() {
		return
	}
	var token [1]byte
	if f.Readable() {
		_, err := syscall.Write(f.writeEnd, token[:])
		f.shown = err == nil
		return
	}
	if f.readEnd == noDescriptor {
		if f.openReadEnd() != nil {
			return
		}
		defer f.closeReadEnd()
	}
	_, _ = syscall.Read(f.readEnd, token[:]) // either way the pipe is now empty
	f.shown = false
}

func (f *openFile) openReadEnd() error {
	fd, err := Reopen(f.writeEnd, syscall.O_RDONLY|syscall.O_NONBLOCK)
	if err == nil {
		f.readEnd = fd
	}
	return err
}

func (f *openFile) closeReadEnd() {
	if f.readEnd != noDescriptor {
		_ = syscall.Close(f.readEnd)
		f.readEnd = noDescriptor
	}
}

// Reopen opens the file behind one of our descriptors anew, with other flags.
func Reopen(fd, flags int) (int, error) {
	return syscall.Open("/proc/self/fd/"+strconv.Itoa(fd), flags|syscall.O_CLOEXEC, 0)
}

func (f *openFile) read(dst []byte, size uint64) ([]byte, error) {
	defer f.showReadiness()
	return f.Read(dst, int(min(size, MaxMessage)))
}

func (f *openFile) unread() {
	f.Unread()
	f.showReadiness()
}
